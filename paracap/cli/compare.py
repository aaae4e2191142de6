"""`paracap compare`."""

from argparse import ArgumentParser, Namespace

from paracap.cli.score import add_scoring_arguments, scoring_options, show
from paracap.errors import ParacapError
from paracap.evaluation.compare import compare, short_names
from paracap.metrics.bootstrap import RESAMPLES


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "runs", nargs="+", metavar="PREDICTIONS", help="two or more runs; the first is the baseline"
    )
    add_scoring_arguments(parser)
    add_names_argument(parser)
    parser.add_argument(
        "--resamples", type=int, default=RESAMPLES, help="of the bootstrap (default: %(default)s)"
    )
    parser.add_argument("--seed", type=int, default=0, help="of the bootstrap (default: %(default)s)")


def run(arguments: Namespace) -> None:
    comparison = compare(
        named_runs(arguments),
        arguments.references,
        resamples=arguments.resamples,
        seed=arguments.seed,
        **scoring_options(arguments),
    )
    show(comparison, arguments)


def add_names_argument(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--names", help="what to call the runs, with commas between (default: their files' names)"
    )


def named_runs(arguments: Namespace) -> dict[str, str]:
    runs = arguments.runs
    if arguments.names:
        return under_names(runs, arguments.names)
    return dict(zip(short_names(runs), runs, strict=True))


def under_names(runs: list[str], typed: str) -> dict[str, str]:
    names = [name.strip() for name in typed.split(",")]
    if len(names) != len(runs) or len(set(names)) != len(runs):
        raise ParacapError(
            f"--names needs {len(runs)} different names, one for each run, with commas between"
        )
    return dict(zip(names, runs, strict=True))

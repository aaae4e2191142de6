"""`paracap compare`."""

from argparse import ArgumentParser, Namespace

from paracap.cli.keywords import defaults_of, keywords_for
from paracap.cli.score import add_scoring_arguments, show
from paracap.errors import ParacapError
from paracap.evaluation.compare import compare
from paracap.evaluation.score import ScoringOptions


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "runs", nargs="+", metavar="PREDICTIONS", help="two or more runs; the first is the baseline"
    )
    add_scoring_arguments(parser)
    add_names_argument(parser)
    parser.add_argument("--resamples", type=int, help="of the bootstrap (default: %(default)s)")
    parser.add_argument("--seed", type=int, help="of the bootstrap (default: %(default)s)")
    parser.set_defaults(**defaults_of(compare))


def run(arguments: Namespace) -> None:
    arguments.runs = under_names(arguments.runs, arguments.names)
    options = keywords_for(compare, arguments) | keywords_for(ScoringOptions, arguments)
    show(compare(**options), arguments)


def add_names_argument(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--names", help="what to call the runs, with commas between (default: their files' names)"
    )


def under_names(runs: list[str], typed: str | None) -> list[str] | dict[str, str]:
    """Without `--names`, the library names the runs."""
    if not typed:
        return runs
    names = [name.strip() for name in typed.split(",")]
    if len(names) != len(runs) or len(set(names)) != len(runs):
        raise ParacapError(
            f"--names needs {len(runs)} different names, one for each run, with commas between"
        )
    return dict(zip(names, runs, strict=True))

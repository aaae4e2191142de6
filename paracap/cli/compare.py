"""`paracap compare`."""

from argparse import ArgumentParser, Namespace
from collections.abc import Mapping
from pathlib import Path

from paracap.cli.keywords import defaults_of, keywords_for
from paracap.cli.score import add_scoring_arguments, show
from paracap.errors import ParacapError
from paracap.evaluation.compare import compare, named_runs
from paracap.evaluation.pairing import Texts
from paracap.evaluation.score import ScoringOptions
from paracap.text.display import quoted


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "runs", nargs="*", metavar="PREDICTIONS", help="two or more runs; the first is the baseline"
    )
    parser.add_argument(
        "--run",
        nargs="+",
        action="append",
        default=[],
        dest="seeded",
        metavar=("NAME", "PREDICTIONS"),
        help="a further run, with a file for each of its training seeds; may be repeated",
    )
    add_scoring_arguments(parser)
    add_names_argument(parser)
    parser.add_argument("--resamples", type=int, help="of the bootstrap (default: %(default)s)")
    parser.add_argument("--seed", type=int, help="of the bootstrap (default: %(default)s)")
    parser.set_defaults(**defaults_of(compare))


def run(arguments: Namespace) -> None:
    arguments.runs = under_names(arguments.runs, arguments.names)
    if arguments.seeded:
        arguments.runs = _with_seeded(named_runs(arguments.runs), arguments.seeded)
    options = keywords_for(compare, arguments) | keywords_for(ScoringOptions, arguments)
    show(compare(**options), arguments)


def _with_seeded(plain: Mapping[str, Texts], seeded: list[list[str]]) -> dict[str, Texts]:
    runs = dict(plain)
    for name, *files in seeded:
        # Without a name, a shell's pattern would lose its first seed to it.
        if not files or Path(name).is_file():
            raise ParacapError(f"--run takes a name and then files, as in --run XE {name} ...")
        if name in runs:
            raise ParacapError(f"two runs are called {quoted(name)}; give one --run all the seeds of a run")
        runs[name] = files
    return runs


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

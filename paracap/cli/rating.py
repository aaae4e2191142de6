"""`paracap rating export` and `paracap rating tally`."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from paracap.cli.compare import add_names_argument, under_names
from paracap.cli.keywords import defaults_of, keywords_for
from paracap.cli.score import add_format_arguments, add_reference_arguments, show
from paracap.evaluation.rating.export import export_rating
from paracap.evaluation.rating.tally import tally_rating
from paracap.text.display import counted, printable


def add_arguments(parser: ArgumentParser) -> None:
    steps = parser.add_subparsers(dest="step", required=True, metavar="STEP")

    summary = "write shuffled human and generated paragraphs, one sheet for each rater, and their key"
    export = steps.add_parser("export", help=summary, description=summary)
    add = export.add_argument
    add("runs", nargs="+", metavar="PREDICTIONS", help="one or more runs")
    add_reference_arguments(export)
    add("--out", required=True, type=Path, metavar="DIR", help="the folder for sheets/ and key.json")
    add_names_argument(export)
    add("--raters", type=int, metavar="N", help="how many sheets (default: one for each run, and one more)")
    add("--sample", type=int, metavar="N", help="the most images (default: %(default)s)")
    add("--seed", type=int, help="of the sample and the order (default: %(default)s)")
    export.set_defaults(**defaults_of(export_rating))

    summary = "count how often each source was judged human"
    tally = steps.add_parser("tally", help=summary, description=summary)
    add = tally.add_argument
    add("sheets", nargs="+", metavar="SHEET", help="filled sheets, as CSV or xlsx, or their folder")
    add("--key", required=True, metavar="FILE", help="the key.json that was exported with them")
    add("--encoding", metavar="NAME", help="the sheets' encoding, such as cp1252")
    add_format_arguments(tally)


def run(arguments: Namespace) -> None:
    if arguments.step == "tally":
        show(tally_rating(**keywords_for(tally_rating, arguments)), arguments)
        return
    arguments.runs = under_names(arguments.runs, arguments.names)
    sheets = export_rating(**keywords_for(export_rating, arguments))
    print(
        f"Wrote {counted(len(sheets), 'sheet')} to {printable(sheets[0].parent)}. Give each rater one, to "
        f"fill with human or machine, and keep {printable(arguments.out / 'key.json')} from them.",
        file=sys.stderr,
    )

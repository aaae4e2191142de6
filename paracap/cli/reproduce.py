"""`paracap reproduce`"""

import argparse

from paracap.cli.keywords import keywords_for
from paracap.cli.score import show
from paracap.reproduction.papers import EVERY_TABLE, TABLES, choose_tables


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("names", nargs="+", metavar="TABLE", help=f"{', '.join(TABLES)}, or {EVERY_TABLE}")
    add("--data", required=True, metavar="STORE", help="a store with a training and a test split")
    add("--out", required=True, metavar="DIR", help="for the runs and the tables; processes may share it")
    add("--seeds", nargs="+", type=int, default=[0], metavar="N", help="for each row (default: 0)")
    add(
        "-c",
        "--config",
        action="append",
        default=[],
        dest="overlays",
        metavar="OVERLAY",
        help="a file, or small, to stack on every recipe; may be repeated",
    )
    add("--dry-run", action="store_true", help="print what would be done, and write nothing")
    parser.set_defaults(json=False, format="text")  # the other formats are in --out


def run(arguments: argparse.Namespace) -> None:
    tables = choose_tables(arguments.names)
    from paracap.reproduction.job import reproduce  # torch, which --help does without

    results = reproduce(*tables, **keywords_for(reproduce, arguments))
    for place, result in enumerate(results.values()):
        print("\n\n" if place else "", end="")
        show(result, arguments)

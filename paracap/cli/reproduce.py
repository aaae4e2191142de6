"""`paracap reproduce`"""

import argparse

from paracap.cli.keywords import keywords_for
from paracap.cli.score import add_metric_arguments, show
from paracap.reproduction.table_files import EVERY_TABLE, find_tables, shipped_tables


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "names",
        nargs="+",
        metavar="TABLE",
        help=f"a YAML file, {', '.join(shipped_tables())}, or {EVERY_TABLE}",
    )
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
    add("--split", choices=("test", "val"), default="test", help="to caption and score (default: test)")
    add_metric_arguments(
        parser, "further ones for every table: chair, image_text, or class paths of your own"
    )
    add("--images", nargs="+", action="extend", metavar="DIR", help="for image_text: folders of photos")
    add("--subset", action="store_true", help="give a further metric only the images that it has inputs for")
    add("--dry-run", action="store_true", help="print what would be done, and write nothing")
    parser.set_defaults(json=False, format="text")  # the other formats are in --out


def run(arguments: argparse.Namespace) -> None:
    find_tables(arguments.names)  # a wrong name is told at once
    from paracap.reproduction.job import reproduce  # torch, which --help does without

    results = reproduce(*arguments.names, **keywords_for(reproduce, arguments))
    for place, result in enumerate(results.values()):
        print("\n\n" if place else "", end="")
        show(result, arguments)

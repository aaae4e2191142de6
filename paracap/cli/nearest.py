"""`paracap nearest`"""

import argparse

from paracap.cli.destination import check_destination
from paracap.cli.paragraphs import add_output_arguments, deliver
from paracap.workflows.nearest import nearest_neighbour


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("store", metavar="STORE")
    add_output_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    check_destination("--out", arguments.out, [arguments.store])
    deliver(nearest_neighbour(arguments.store, arguments.split or "test"), arguments.out)

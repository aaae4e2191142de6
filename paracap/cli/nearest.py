"""`paracap nearest`"""

import argparse

from paracap.cli.paragraphs import add_output_arguments, deliver
from paracap.outputs import PREDICTIONS
from paracap.workflows.nearest import nearest_neighbour


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("store", metavar="STORE")
    add_output_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    if arguments.out:
        PREDICTIONS.check(arguments.out)
    deliver(nearest_neighbour(arguments.store, arguments.split or "test"), arguments.out)

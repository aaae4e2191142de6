"""`paracap inspect`"""

import argparse
import json

from paracap.data.store import Store
from paracap.text.display import show
from paracap.workflows.inspect import describe_image, describe_store, image_summary, store_summary


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("store", metavar="STORE")
    parser.add_argument("--id", help="show one image, by its id or file name")
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def run(arguments: argparse.Namespace) -> None:
    store = Store(arguments.store)
    if arguments.json:
        print(
            json.dumps(describe_store(store) if arguments.id is None else describe_image(store, arguments.id))
        )
    else:
        show(store_summary(store) if arguments.id is None else image_summary(store, arguments.id))

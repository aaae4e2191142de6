"""`paracap export`"""

import argparse

from paracap.cli.keywords import keywords_for
from paracap.text.display import printable, show


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("checkpoint", metavar="CKPT")
    add("--out", required=True, metavar="DIR", help="the folder to make; an earlier export there is replaced")
    add(
        "--data", metavar="STORE", help="score the model on this store for its card (default: its validation)"
    )
    add("--split", default="test", help="the store's split (default: %(default)s)")
    add("--metrics", default="bleu,meteor,rouge_l,cider", metavar="NAMES", help="default: %(default)s")
    add("--device", help="such as cpu or cuda:1 (default: a GPU if there is one)")
    add("--extractor", metavar="FOLDER", help="a copy of the checkpoint's extractor, if that has moved")


def run(arguments: argparse.Namespace) -> None:
    from paracap.workflows.export import export  # torch, which --help does without

    show(f"The export is {printable(export(**keywords_for(export, arguments)))}")

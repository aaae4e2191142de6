"""`paracap caption`"""

import argparse

from paracap.cli.decoding import add_decoding_arguments, decoding_options
from paracap.cli.paragraphs import add_output_arguments, deliver
from paracap.data.store import Store
from paracap.errors import ParacapError
from paracap.outputs import PREDICTIONS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("checkpoint", metavar="CKPT")
    parser.add_argument(
        "images", nargs="+", metavar="IMAGES", help="photos, feature files, folders of either, or a store"
    )
    parser.add_argument(
        "--ensemble",
        nargs="+",
        action="extend",
        default=[],
        metavar="CKPT",
        help="further checkpoints, whose probabilities are averaged with the first's",
    )
    add_output_arguments(parser)
    parser.add_argument("--device", help="such as cpu or cuda:1 (default: a GPU if there is one)")
    parser.add_argument(
        "--extractor", metavar="FOLDER", help="a copy of the checkpoint's extractor, if that has moved"
    )
    parser.add_argument("--batch-size", "--batch_size", type=int, default=100, metavar="N")
    add_decoding_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    from paracap.workflows.caption import load  # torch, which --help does without

    checkpoints = [arguments.checkpoint, *arguments.ensemble]
    if arguments.out:
        PREDICTIONS.check(arguments.out)
    captioner = load(checkpoints, arguments.device, arguments.extractor)
    captioner.batch_size = arguments.batch_size
    options = decoding_options(arguments)
    if len(arguments.images) == 1 and Store.is_store(arguments.images[0]):
        paragraphs = captioner.caption_store(
            arguments.images[0], arguments.split or "test", progress=True, **options
        )
    elif arguments.split:
        raise ParacapError(f"--split needs one store, and {arguments.images[0]} is not one. Check the path.")
    else:
        paragraphs = captioner.caption_files(arguments.images, progress=True, **options)
    deliver(paragraphs, arguments.out)

"""`paracap caption`"""

import argparse
from pathlib import Path

from paracap.captioning.loading import load, pretrained
from paracap.cli.decoding import add_decoding_arguments, decoding_options
from paracap.cli.paragraphs import add_output_arguments, deliver
from paracap.data.readers.formats.paths import all_existing, existing
from paracap.data.store import Store
from paracap.errors import ParacapError
from paracap.hub import DEFAULT_MODEL
from paracap.hub.exports import is_export
from paracap.outputs import PREDICTIONS
from paracap.vision.photos import is_photo_file


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [CKPT] IMAGES... [options]"
    parser.add_argument(
        "checkpoint",
        metavar="CKPT",
        help="a checkpoint, an export's folder or its hub id; without one, a pretrained model writes",
    )
    images = parser.add_argument(
        "images",
        nargs="+",
        default=[],
        metavar="IMAGES",
        help="photos, feature files, folders of either, or a store",
    )
    images.required = False  # With nargs="*", no flag could stand between the checkpoint and the images.
    parser.add_argument(
        "--pretrained",
        metavar="NAME",
        help=f"a model's hub id, folder or its name on the server (default: {DEFAULT_MODEL})",
    )
    server = parser.add_argument_group("server", "Its key is read from $OPENAI_API_KEY.").add_argument
    server("--server", metavar="URL", help="send the photos to this OpenAI-compatible server")
    server("--timeout", type=float, metavar="SECONDS", help="for a request (default: 300)")
    server("--max-tokens", type=int, metavar="N", help="of a reply, with its reasoning (default: 2048)")
    parser.add_argument("--prompt", metavar="TEXT", help="what a pretrained model is asked")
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
        "--bfloat16",
        action=argparse.BooleanOptionalAction,
        help="for a pretrained model (default: off with a checkpoint, and else where the device has it)",
    )
    parser.add_argument(
        "--extractor", metavar="FOLDER", help="a copy of the checkpoint's extractor, if that has moved"
    )
    parser.add_argument(
        "--batch-size", "--batch_size", type=int, metavar="N", help="images, or requests, at once"
    )
    add_decoding_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    limits = {
        name: value for name in ("timeout", "max_tokens") if (value := getattr(arguments, name)) is not None
    }
    if limits and arguments.server is None:
        raise ParacapError("--timeout and --max-tokens are for a --server. Leave them out.")
    first, images = arguments.checkpoint, arguments.images
    if arguments.out:
        PREDICTIONS.check(arguments.out)
    if _is_images(first):
        images = [first, *images]
        if arguments.ensemble or arguments.extractor:
            raise ParacapError(f"--ensemble and --extractor need a checkpoint in front of {first}.")
        all_existing(images)  # before a download
        captioner = pretrained(
            arguments.pretrained,
            None,
            arguments.device,
            arguments.bfloat16,
            server=arguments.server,
            **limits,
        )
    elif not images:
        raise ParacapError(f"{existing(first)} is no photo. After a checkpoint, name the images to describe.")
    elif arguments.pretrained or arguments.server:
        raise ParacapError(
            f"--pretrained or --server takes the place of a checkpoint, and {first} is no photo. Drop one."
        )
    else:
        captioner = load(
            [first, *arguments.ensemble], arguments.device, arguments.extractor, bool(arguments.bfloat16)
        )
    if arguments.batch_size is not None:
        captioner.backend.batch_size = arguments.batch_size
    options = decoding_options(arguments) | {"prompt": arguments.prompt, "progress": True}
    if len(images) == 1 and Store.is_store(images[0]):
        paragraphs = captioner.caption_store(images[0], arguments.split or "test", **options)
    elif arguments.split:
        raise ParacapError(f"--split needs one store, and {images[0]} is not one. Check the path.")
    else:
        paragraphs = captioner.caption_files(images, **options)
    deliver(paragraphs, arguments.out)


def _is_images(name: str) -> bool:
    """As against a model, which may also be a folder: an export, or by mistake a run's."""
    path = Path(name).expanduser()
    if path.is_dir():
        return not (is_export(path) or any(path.glob("*.ckpt")))
    return is_photo_file(path)

"""`paracap download`"""

import argparse
import shlex

from paracap.cli.keywords import defaults_of, keywords_for
from paracap.errors import ParacapError
from paracap.text.display import counted, listed, show
from paracap.workflows.download import IMAGES, MISSING, PARAGRAPHS, Download, download_stanford


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("dataset", choices=["stanford"])
    parser.add_argument("--out", required=True, metavar="DIR", help="files that are there already are kept")
    parser.add_argument("--images", action="store_true", help="also fetch the 19,551 photos")
    parser.add_argument("--mirror", metavar="URL", help="where else the paragraphs' zip and the splits lie")
    parser.add_argument("--workers", type=int, metavar="N", help="photos at once (default: %(default)s)")
    parser.add_argument("--retries", type=int, metavar="N", help="of a file (default: %(default)s)")
    parser.add_argument("--timeout", type=float, metavar="SECONDS", help="default: %(default)s")
    parser.set_defaults(**defaults_of(download_stanford))


def run(arguments: argparse.Namespace) -> None:
    download = download_stanford(**keywords_for(download_stanford, arguments))
    folder = download.folder
    photos = f", and {counted(download.photos, 'photo')}" if arguments.images else ""
    show(f"{folder} holds the paragraphs and their splits{photos}.")
    if download.missing:
        ids = [photo.image_id for photo in download.missing]
        show(f"It lacks {counted(len(ids), 'photo')}: {listed(ids)}. {folder / MISSING} gives the reasons.")
    if passing := sum(photo.is_transient for photo in download.missing):
        raise ParacapError(
            f"{counted(passing, 'photo')} failed for a reason that may pass; run the same command again"
        )
    if arguments.images:
        show(f"Next: {_prepare_command(download)}")


def _prepare_command(download: Download) -> str:
    folder = download.folder
    inputs = ["--annotations", folder / PARAGRAPHS, "--splits", folder, "--images", folder / IMAGES]
    skip = ["--skip-missing"] if download.missing else []
    return shlex.join(map(str, ["paracap", "prepare", *inputs, *skip, "--out", folder / "store"]))

"""`paracap caption`, whose first argument chooses the backend."""

import sys
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from paracap.allocator import keep_freed_memory
from paracap.atomic import is_stream
from paracap.captioning.captioner import Captioner
from paracap.captioning.destinations import journal_of
from paracap.captioning.loading import load, pretrained
from paracap.cli.keywords import add_decoding_flags, add_flags, pop_keywords
from paracap.cli.paragraphs import add_output_arguments, deliver, show_paragraph
from paracap.data.readers.formats.paths import all_existing, existing
from paracap.data.store import Store
from paracap.errors import ParacapError
from paracap.hub.exports import is_export
from paracap.outputs import PREDICTIONS
from paracap.text.display import counted
from paracap.vision.photos import is_photo_file


def caption(parser: ArgumentParser, argv: list[str]) -> None:
    parser.usage, add = "%(prog)s [CKPT] IMAGES... [options]", parser.add_argument
    add("paths", nargs="+", metavar="IMAGES", help="Photos, feature files, folders of either, or a store.")
    parser.epilog = (
        "CKPT is a checkpoint, an export's folder or its hub id. Without one, a pretrained model writes."
    )
    add("--pretrained", metavar="NAME", help="A model's hub id, its folder, or its name on the server.")
    add_flags(parser, load, pretrained, skip=["path", "name", "trust_remote_code"])
    add("--ensemble", nargs="+", action="extend", metavar="CKPT", help="Average these with the first.")
    add("--batch-size", "--batch_size", type=int, metavar="N", help="Images, or requests, at once.")
    add_output_arguments(parser)
    add("--sidecars", action="store_true", help="Write x.txt beside x.jpg, but never over a person's text.")
    add_decoding_flags(parser)
    options = vars(parser.parse_intermixed_args(argv))
    out, split, batch_size, sidecars = map(options.pop, ("out", "split", "batch_size", "sidecars"))
    if out and not journal_of(out).exists():
        PREDICTIONS.check(out)  # before a model is loaded
    keep_freed_memory()
    captioner, images = _open(options)
    if batch_size is not None:
        captioner.backend.batch_size = batch_size
    is_store = len(images) == 1 and Store.is_store(images[0])
    if split and not is_store:
        raise ParacapError(f"--split needs one store, and {images[0]} is not one. Check the path.")
    if not is_store and all(map(captioner.holds_photos, all_existing(images))):
        _caption_photos(captioner, images, out, sidecars, options)
        return
    if sidecars:
        raise ParacapError("--sidecars are written beside photos, and these are features. Use --out.")
    if out:
        PREDICTIONS.check(out)
    if is_store:
        deliver(captioner.caption_store(images[0], split or "test", progress=True, **options), out)
    else:
        deliver(captioner.caption_files(images, progress=True, **options), out)


def _caption_photos(
    captioner: Captioner, photos: list[str], out: Path | None, sidecars: bool, options: dict[str, Any]
) -> None:
    if sidecars or (out and not is_stream(out)):
        result = captioner.caption_folder(photos, out, sidecars=sidecars, progress=True, **options)
        places = " and ".join([f"to {out}"] * bool(out) + ["beside the photos"] * sidecars)
        kept = f", and kept {result.kept:,}" * bool(result.kept)
        print(f"Wrote {counted(result.written, 'paragraph')} {places}{kept}", file=sys.stderr)
    elif out:  # a pipe, which nothing can go on from
        paragraphs: dict[str, str] = {}
        result = captioner.caption_folder(photos, progress=True, each=paragraphs.__setitem__, **options)
        deliver(paragraphs, out)
    else:
        result = captioner.caption_folder(photos, each=show_paragraph, **options)
    if result.failures:
        raise ParacapError(
            "\n  ".join([f"{counted(len(result.failures), 'photo')} got no paragraph:", *result.failures])
        )


def _open(options: dict[str, Any]) -> tuple[Captioner, list[str]]:
    """The captioner and its images. What is left in `options` is for decoding."""
    (first, *rest), name, ensemble = map(options.pop, ("paths", "pretrained", "ensemble"))
    if options.keys() & {"timeout", "max_tokens"} and "server" not in options:
        raise ParacapError("--timeout and --max-tokens are for a --server. Leave them out.")
    if options.get("check") is False and options.keys() & {"checker", "detector"}:
        raise ParacapError("--checker and --detector have no effect with --no-check. Leave out one side.")
    if _is_images(first):
        if ensemble or "extractor" in options:
            raise ParacapError(f"--ensemble and --extractor need a checkpoint in front of {first}.")
        all_existing([first, *rest])  # before a download
        return pretrained(name, **pop_keywords(pretrained, options)), [first, *rest]
    if not rest:
        raise ParacapError(f"{existing(first)} is no photo. After a checkpoint, name the images to describe.")
    if name or "server" in options:
        raise ParacapError(
            f"--pretrained or --server takes the place of a checkpoint, and {first} is no photo."
        )
    return load([first, *(ensemble or [])], **pop_keywords(load, options)), rest


def _is_images(name: str) -> bool:
    """As against a model, which may also be a folder: an export, or by mistake a run's."""
    path = Path(name).expanduser()
    if path.is_dir():
        return not (is_export(path) or any(path.glob("*.ckpt")))
    return is_photo_file(path)

"""`paracap ui`, whose flags choose the backend. The page itself names no file, model or address."""

from argparse import ArgumentParser
from functools import partial

from paracap.captioning.loading import load, pretrained
from paracap.captioning.review import Review
from paracap.cli.keywords import add_flags, pop_keywords
from paracap.errors import ParacapError
from paracap.hub.download import needing_the_extra


def ui(parser: ArgumentParser, argv: list[str]) -> None:
    add = parser.add_argument
    add("folder", nargs="?", metavar="DIR", help="Photos to caption and review.")
    add("--port", type=int, help="By default the first free one from 7860.")
    add_flags(parser, Review, skip=["folder"])
    add("--pretrained", metavar="NAME", help="A model's hub id, its folder, or its name on the server.")
    add("--checkpoint", metavar="CKPT", help="A checkpoint or an export, in place of a pretrained model.")
    add_flags(parser, pretrained, skip=["name", "devices", "trust_remote_code"])
    options = vars(parser.parse_args(argv))
    folder, port, name, checkpoint = map(options.pop, ("folder", "port", "pretrained", "checkpoint"))
    files = pop_keywords(Review, options)
    if files and not folder:
        raise ParacapError("--table and --sidecars hold a folder's paragraphs. Name the folder.")
    make = partial(load, checkpoint, **pop_keywords(load, options)) if checkpoint else None
    if make and (name or options):
        raise ParacapError(f"A --checkpoint takes no --{next(iter(options), 'pretrained')}. Leave out one.")
    review = Review(folder, **files) if folder else None
    with needing_the_extra("the page", "ui"):
        from paracap.ui.app import serve
    serve(make or partial(pretrained, name, **options), review, port)

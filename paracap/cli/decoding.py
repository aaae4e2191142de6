"""The flags of `Decoding`."""

from argparse import ArgumentParser, Namespace
from typing import Any

from paracap.cli.keywords import add_flags, keywords_for
from paracap.decoding import Decoding


def add_decoding_arguments(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("decoding", "The defaults are the checkpoint's own settings.")
    add_flags(group, Decoding, own_defaults=False)


def decoding_options(arguments: Namespace) -> dict[str, Any]:
    """Those that the user typed."""
    return keywords_for(Decoding, arguments)

"""The flags of `Decoding`."""

import argparse
from typing import Any

FLAGS: dict[str, dict[str, Any]] = {
    "method": {"choices": ["greedy", "sample", "beam", "mbr"]},
    "trigram_penalty": {"type": float, "metavar": "ALPHA", "help": "2 in the papers; inf blocks"},
    "bigram_penalty": {"type": float, "metavar": "ALPHA", "help": "the same for pairs of words"},
    "min_sentences": {"type": int, "metavar": "N"},
    "max_sentences": {"type": int, "metavar": "N"},
    "max_words": {"type": int, "metavar": "N", "help": "in a sentence"},
    "min_paragraph_words": {"type": int, "metavar": "N", "help": "go on until there are this many"},
    "max_paragraph_words": {"type": int, "metavar": "N", "help": "end with the sentence that reaches this"},
    "distinct_sentences": {"action": argparse.BooleanOptionalAction, "help": "write no sentence twice"},
    "stop_threshold": {"type": float, "metavar": "P", "help": "higher writes more sentences"},
    "temperature": {"type": float, "metavar": "T", "help": "sample, mbr"},
    "top_k": {"type": int, "metavar": "K", "help": "sample, mbr"},
    "top_p": {"type": float, "metavar": "P", "help": "sample, mbr"},
    "seed": {"type": int, "help": "sample, mbr"},
    "beam_size": {"type": int, "metavar": "N", "help": "beam"},
    "length_penalty": {"type": float, "metavar": "POWER", "help": "beam"},
    "candidates": {"type": int, "metavar": "N", "help": "mbr"},
}


def add_decoding_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("decoding", "The defaults are the checkpoint's own settings.")
    for name, options in FLAGS.items():
        # Recipes spell the names with underscores, so both spellings work.
        group.add_argument(*dict.fromkeys([f"--{name.replace('_', '-')}", f"--{name}"]), dest=name, **options)


def decoding_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """Those that the user typed."""
    return {name: value for name in FLAGS if (value := getattr(arguments, name)) is not None}

"""The `paracap` and `lightning` commands. Only what the chosen command needs is imported."""

import argparse
import atexit
import gc
import logging
import os
import re
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Any

from paracap import trust
from paracap.errors import ParacapError
from paracap.version import __version__

# Each is a function in commands.py.
COMMANDS = {
    "demo": "train on drawn scenes and describe unseen ones; nothing to download",
    "download": "fetch the Stanford paragraphs, their splits and their photos",
    "prepare": "build a store from paragraphs, and photos or region features",
    "inspect": "show what a store holds",
    "caption": "describe photos with a pretrained model or a checkpoint",
    "ui": "open a page to describe a photo, or to caption and review a folder",
    "finetune": "fine-tune a pretrained model on a reviewed folder, and say whether that helped",
    "export": "write a model as safetensors, JSON and a model card, for sharing",
    "nearest": "copy the paragraph of each image's nearest training image, as a baseline",
    "score": "score predictions against references",
    "compare": "set runs side by side, with paired-bootstrap intervals",
    "rating": "export blind sheets for a Turing test, and tally the filled ones",
    "report": "write one HTML page of scores, plots and a gallery",
    "reproduce": "train the rows of a table, the papers' or your own, and test its claims",
}
# training/command_line.py parses these.
TRAINER_COMMANDS = {
    "fit": "train a recipe",
    "validate": "evaluate a checkpoint on the validation split",
    "test": "evaluate a checkpoint on the test split",
    "predict": "describe a split's images with a checkpoint, on any number of devices",
}


class _Parser(argparse.ArgumentParser):
    """Takes whole flags only, since a new flag would make a script's shortened one ambiguous."""

    def __init__(self, **options: Any) -> None:
        super().__init__(allow_abbrev=False, **options)


def main(argv: Sequence[str] | None = None) -> None:
    """Run one command. A user's mistake ends it with a message and status 1."""
    logging.raiseExceptions = False  # On a full disk, each line of W&B's own log would print a traceback.
    atexit.register(gc.freeze)  # Python would take a second to collect what torch has imported.
    try:
        _dispatch(list(sys.argv[1:] if argv is None else argv))
    except BrokenPipeError:
        # The reader, such as `head`, has left; keep Python's last flush from complaining.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except (ParacapError, OSError) as error:
        # A DataLoader puts its worker's traceback before the message.
        message = str(error).rpartition("paracap.errors.ParacapError: ")[2].rstrip()
        print(f"paracap: {message}", file=sys.stderr)
        sys.exit(1)
    except (MemoryError, RuntimeError, ValueError) as error:  # as torch and jsonargparse pass it on
        if not (isinstance(error, MemoryError) or re.search("allocate memory|out of memory", str(error))):
            raise
        print(
            "paracap: out of memory; choose a smaller batch, beam or model, or fewer samples", file=sys.stderr
        )
        sys.exit(1)
    except KeyboardInterrupt:
        print("paracap: interrupted", file=sys.stderr)
        sys.exit(130)


def _dispatch(argv: list[str]) -> None:
    if trust.FLAG in argv:
        argv.remove(trust.FLAG)
        os.environ[trust.VARIABLE] = "1"
    program = _Parser(prog="paracap", description="Describe an image in a coherent paragraph.")
    program.epilog = f"With any command, {trust.FLAG} runs the code that a model or a checkpoint names."
    program.add_argument("--version", action="version", version=f"paracap {__version__}")
    choices = program.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in (COMMANDS | TRAINER_COMMANDS).items():
        choices.add_parser(name, help=summary, description=summary)
    name = program.parse_args(argv[:1]).command
    parser, commands = choices.choices[name], import_module("paracap.cli.commands")
    if name in TRAINER_COMMANDS:
        commands.trainer(argv)
    else:
        getattr(commands, name)(parser, argv[1:])

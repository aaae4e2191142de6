"""`paracap fit`, `validate`, `test` and `predict`."""

import io
import sys

from paracap.cli.paragraphs import deliver
from paracap.training.command_line import run_command
from paracap.training.evaluating import Predictions
from paracap.workflows.default_data import default_store


def run(argv: list[str]) -> None:
    if any(one.startswith("--print_config") for one in argv) and isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # It prints a recipe, and those are UTF-8 in any locale.
    if isinstance(result := run_command(argv, default_store), Predictions):
        deliver(*result)

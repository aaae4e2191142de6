"""`paracap fit`, `validate` and `test`."""

import io
import sys

from paracap.training.command_line import run_command
from paracap.workflows.default_data import default_store


def run(argv: list[str]) -> None:
    if any(one.startswith("--print_config") for one in argv) and isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # It prints a recipe, and those are UTF-8 in any locale.
    run_command(argv, default_store)

"""`paracap fit`, `validate` and `test`."""

from paracap.training.command_line import run_command
from paracap.workflows.default_data import default_store


def run(argv: list[str]) -> None:
    run_command(argv, default_store)

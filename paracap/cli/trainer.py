"""`paracap fit`, `validate` and `test`."""

from paracap.training.command_line import ParacapCLI
from paracap.workflows.default_data import default_store


def run(argv: list[str]) -> None:
    ParacapCLI(argv, default_store)

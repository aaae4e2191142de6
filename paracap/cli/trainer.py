"""`paracap fit`, `validate` and `test`."""

from paracap.workflows.training_cli import ParacapCLI


def run(argv: list[str]) -> None:
    ParacapCLI(argv)

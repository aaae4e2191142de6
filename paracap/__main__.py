"""`python -m paracap`, which is also how torchrun starts it."""

import sys
import zipfile
from pathlib import Path


def _is_checkpoint_here(argument: str) -> bool:
    """A checkpoint in the working folder, or that folder itself, which may be an export."""
    try:
        path = Path(argument.partition("=")[2] if argument.startswith("--") else argument).expanduser()
        if path.is_file():
            return path.parent.samefile(".") and zipfile.is_zipfile(path)
        return not argument.startswith("--") and path.samefile(".")
    except (OSError, RuntimeError):  # no path at all
        return False


if __name__ == "__main__":
    # Python has put the working folder first, where a `yaml.py` that came with a checkpoint would be run.
    if (
        sys.path[0] == str(Path.cwd())
        and not sys.flags.safe_path
        and any(map(_is_checkpoint_here, sys.argv[2:]))
    ):
        del sys.path[0]

    from paracap.cli.main import main

    main()

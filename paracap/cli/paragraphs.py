"""What the commands that write paragraphs share."""

import argparse
import sys
from collections.abc import Mapping
from pathlib import Path

from paracap.errors import ParacapError
from paracap.text.display import counted, printable, show
from paracap.workflows.predictions import write_predictions


def add_output_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--split", help="the split of a store (default: test)")
    parser.add_argument(
        "--out", type=Path, metavar="FILE", help="write COCO results JSON instead of printing"
    )


def check_output(out: Path | None, *inputs: str) -> None:
    """Refuse, before the work, an --out that cannot be written or would destroy an input."""
    if out is not None and (out.is_dir() or out.resolve() in {Path(one).resolve() for one in inputs}):
        raise ParacapError(f"--out {out} is a folder or an input. Name a new file, such as predictions.json.")


def deliver(paragraphs: Mapping[str, str], out: Path | None) -> None:
    if out is not None:
        write_predictions(paragraphs, out)
        print(f"Wrote {counted(len(paragraphs), 'paragraph')} to {out}", file=sys.stderr)
        return
    for image_id, text in paragraphs.items():
        show(f"{printable(image_id)}\t{printable(text)}")

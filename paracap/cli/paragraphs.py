"""What the commands that write paragraphs share."""

import argparse
import sys
from collections.abc import Mapping
from pathlib import Path

from paracap.captioning.records import write_predictions
from paracap.text.display import counted, printable, show


def add_output_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--split", help="the split of a store (default: test)")
    parser.add_argument(
        "--out", type=Path, metavar="FILE", help="a .json, .jsonl or .csv file, instead of printing"
    )


def deliver(paragraphs: Mapping[str, str], out: Path | None) -> None:
    if out is not None:
        write_predictions(paragraphs, out)
        print(f"Wrote {counted(len(paragraphs), 'paragraph')} to {out}", file=sys.stderr)
        return
    for image_id, text in paragraphs.items():
        show_paragraph(image_id, text)


def show_paragraph(image_id: str, text: str) -> None:
    show(f"{printable(image_id)}\t{printable(text)}")
    sys.stdout.flush()

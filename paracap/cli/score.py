"""`paracap score`."""

import gc
import json
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from paracap.cli.keywords import keywords_for
from paracap.errors import ParacapError
from paracap.evaluation.score import ScoringOptions, score
from paracap.evaluation.tables import STYLES, TableReport
from paracap.metrics.selection import IMAGE_METRICS, METRICS
from paracap.outputs import IMAGE_SCORES
from paracap.text import display
from paracap.text.word_rules import WORD_RULES
from paracap.vision import DEFAULT_ENCODER


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "predictions",
        metavar="PREDICTIONS",
        help="one paragraph for each image: JSON, JSON Lines, CSV or Parquet",
    )
    add_scoring_arguments(parser)
    parser.add_argument(
        "--per-image", metavar="CSV", type=Path, help="also write each image's scores to this file"
    )
    parser.add_argument(
        "--official", action="store_true", help="run pycocoevalcap itself; slower, and needs Java"
    )


def run(arguments: Namespace) -> None:
    table = arguments.per_image and IMAGE_SCORES.check(arguments.per_image)
    inputs = [arguments.predictions, arguments.references, arguments.idf, arguments.objects]
    inputs += [arguments.synonyms, *(arguments.true_objects or [])]
    # The table has a column of predictions, so an earlier one may be an input.
    if table and table.resolve() in [Path(one).expanduser().resolve() for one in inputs if one]:
        raise ParacapError(f"--per-image would overwrite {table}, which is an input; name another file")
    # Scoring makes many small objects and no cycles, so the collector would only walk them, also at exit.
    gc.disable()
    try:
        scores = score(arguments.predictions, arguments.references, **keywords_for(ScoringOptions, arguments))
    finally:
        gc.freeze()
        gc.enable()
    if table:
        scores.write_csv(table)
    show(scores, arguments)


def add_scoring_arguments(parser: ArgumentParser) -> None:
    """Add the flags that `score` and `compare` share."""
    add_reference_arguments(parser, required=False)
    add_metric_arguments(parser)
    add = parser.add_argument
    add("--images", nargs="+", action="extend", metavar="DIR", help="for image_text: folders of photos")
    add("--device", help="for image_text: such as cpu or cuda:1 (default: a GPU if there is one)")
    add(
        "--tokenizer",
        choices=WORD_RULES,
        help="the COCO toolkit's tokens, what stands between spaces, or single characters "
        "(default: that of the references' store, or else ptb)",
    )
    add("--first-reference", action="store_true", help="keep only each image's first reference")
    add(
        "--idf",
        metavar="FILE|STORE",
        help="take CIDEr's document frequencies from here (its training split, if any)",
    )
    add(
        "--objects",
        metavar="FILE",
        help="the words that count for coverage (default: the 1,000 most frequent nouns)",
    )
    add(
        "--skip-absent-positions",
        action="store_true",
        help="leave out sentence positions that the references lack",
    )
    add_format_arguments(parser)


def add_metric_arguments(parser: ArgumentParser, choices: str | None = None) -> None:
    add = parser.add_argument
    add(
        "--metrics",
        metavar="NAMES",
        help=choices
        or f"some of {','.join([*METRICS, *IMAGE_METRICS])}, or class paths of your own "
        "(default: the first six, and those whose flags are given)",
    )
    add(
        "--true-objects",
        nargs="+",
        action="extend",
        metavar="FILE",
        help="for chair: COCO's instance and caption files or their folder, or a mapping from id to names",
    )
    add("--synonyms", metavar="FILE", help="for chair: its synonyms.txt (default: a short list of ours)")
    add("--encoder", metavar="NAME", help=f"for image_text: a CLIP or SigLIP (default: {DEFAULT_ENCODER})")


def add_format_arguments(parser: ArgumentParser) -> None:
    output = parser.add_mutually_exclusive_group()
    output.add_argument(
        "--format", choices=STYLES, default="text", help="how to write the tables (default: text)"
    )
    output.add_argument("--json", action="store_true", help="print one JSON object in place of the tables")


def add_reference_arguments(parser: ArgumentParser, required: bool = True) -> None:
    """Add the flags that say how predictions are read and paired with their references."""
    add = parser.add_argument
    add("--references", required=required, metavar="FILE|STORE", help="one or more paragraphs for each image")
    add("--split", help="the references' split, or `all` (default: the one that holds the predicted images)")
    add("--subset", action="store_true", help="allow missing and extra images, and take those in common")
    add = parser.add_argument_group("where a file's layout cannot be guessed").add_argument
    add("--id-column", metavar="NAME", help="the predictions' column of image ids")
    add("--text-column", metavar="NAME", help="the predictions' column of text")
    add("--reference-id-column", metavar="NAME", help="the references' column of image ids")
    add("--reference-text-column", metavar="NAME", help="the references' column of text")
    add("--encoding", metavar="NAME", help="the files' encoding, such as cp1252")


def show(report: TableReport, arguments: Namespace) -> None:
    text = json.dumps(report, indent=2) if arguments.json else report.render(arguments.format)
    encoding = sys.stdout.encoding or "utf-8"
    if not "×±".encode(encoding, errors="ignore"):
        text = text.replace("×", "x").replace(" ± ", "+/-")
    display.show(text)

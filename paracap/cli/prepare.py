"""`paracap prepare`"""

import argparse
from typing import Any

from paracap.cli.keywords import defaults_of, keywords_for
from paracap.text.display import show
from paracap.text.tagging import TAGGERS
from paracap.text.word_rules import WORD_RULES
from paracap.vision import DEFAULT_EXTRACTOR, DEFAULT_REGIONS
from paracap.workflows.inspect import store_summary
from paracap.workflows.prepare.job import prepare
from paracap.workflows.prepare.paragraphs import PARAGRAPH_CHOICES


def add_arguments(parser: argparse.ArgumentParser) -> None:
    several: dict[str, Any] = {"nargs": "+", "action": "extend", "metavar": "PATH"}
    parser.add_argument(
        "--annotations",
        required=True,
        help="paragraphs as JSON, JSON Lines, CSV, TSV, xlsx or Parquet, or a folder of text files",
        **several,
    )
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--images", help="folders of photos, searched to any depth", **several)
    source.add_argument(
        "--features",
        help="regions as TSV, npz, npy, HDF5 or LMDB: files, shards or folders",
        **several,
    )
    parser.add_argument(
        "--splits", help="split files or their folder (default: a split column, or a draw)", **several
    )
    parser.add_argument(
        "--out", required=True, metavar="STORE", help="the folder to make; a store there is replaced"
    )

    group = parser.add_argument_group("annotations")
    for what in ("id", "text", "split"):
        group.add_argument(
            f"--{what}-column", metavar="NAME", help=f"the {what} column, if its name is unusual"
        )
    group.add_argument("--encoding", help="of text files that are not Unicode, such as cp1251 or mac-roman")
    group.add_argument(
        "--paragraphs",
        choices=PARAGRAPH_CHOICES,
        help="keep all of an image's texts, only the first, or join them into one (default: %(default)s)",
    )
    group.add_argument("--skip-empty", action="store_true", help="leave out texts that have no words")

    group = parser.add_argument_group("photos")
    group.add_argument(
        "--extractor",
        metavar="NAME",
        help="a Hugging Face vision encoder or DETR, by hub id or folder, or a torchvision Faster R-CNN such "
        f"as fasterrcnn_resnet50_fpn (default: {DEFAULT_EXTRACTOR})",
    )
    group.add_argument(
        "--regions",
        type=int,
        metavar="N",
        help=f"a detector's boxes, or the cells of a square grid (default: {DEFAULT_REGIONS})",
    )
    group.add_argument("--device", help="such as cpu or cuda:1 (default: a GPU if there is one)")
    group.add_argument(
        "--bfloat16", action="store_true", help="extract faster and less exactly, on a device built for it"
    )

    group = parser.add_argument_group("features")
    group.add_argument(
        "--image-list", metavar="FILE", help="the images of a DenseCap HDF5 file, a line for each row"
    )
    group.add_argument(
        "--skip-missing", action="store_true", help="leave out images that have no photo or features"
    )
    group.add_argument(
        "--phrases", help="a text for each region, in the regions' order and an annotation format", **several
    )
    group.add_argument("--float16", action="store_true", help="store the features at half the size")

    group = parser.add_argument_group("words")
    group.add_argument(
        "--words",
        choices=WORD_RULES,
        help="the COCO toolkit's tokens, what stands between spaces, or single characters "
        "(default: that of a --vocabulary store, or else ptb)",
    )
    words = group.add_mutually_exclusive_group()
    words.add_argument(
        "--min-count",
        type=int,
        metavar="N",
        help="occurrences that a training word needs (default: %(default)s)",
    )
    words.add_argument("--vocabulary", metavar="PATH", help="reuse the words of a store or a word list")
    group.add_argument(
        "--tagger",
        choices=TAGGERS,
        help="auto is NLTK's, or TextBlob's where that cannot be fetched; both are English (default: auto)",
    )

    group = parser.add_argument_group("the draw, where no splits are given")
    group.add_argument("--val-fraction", type=float, metavar="SHARE", help="default: %(default)s")
    group.add_argument("--test-fraction", type=float, metavar="SHARE", help="default: %(default)s")
    group.add_argument("--seed", type=int, help="default: %(default)s")
    parser.set_defaults(**defaults_of(prepare))


def run(arguments: argparse.Namespace) -> None:
    show(store_summary(prepare(**keywords_for(prepare, arguments))))

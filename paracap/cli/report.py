"""`paracap report`"""

import argparse

from paracap.cli.compare import under_names
from paracap.cli.decoding import add_decoding_arguments, decoding_options
from paracap.cli.keywords import keywords_for
from paracap.cli.score import add_metric_arguments
from paracap.reporting import GALLERY_IMAGES
from paracap.text.display import printable, show


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("checkpoints", nargs="+", metavar="CKPT", help="one, or several to compare with the first")
    add("--data", required=True, metavar="STORE", help="the images to caption, with their references")
    add("--out", default="report.html", metavar="FILE", help="the page (default: %(default)s)")
    add("--names", help="what to call the checkpoints, with commas between (default: their paths' ends)")
    add("--split", default="test", help="the store's split (default: %(default)s)")
    add("--images", nargs="+", action="extend", metavar="DIR", help="folders of photos (default: bare boxes)")
    add(
        "--gallery",
        type=int,
        default=GALLERY_IMAGES,
        metavar="N",
        help="the most images in the gallery; all are scored (default: %(default)s)",
    )
    add_metric_arguments(parser)
    add("--device", help="such as cpu or cuda:1 (default: a GPU if there is one)")
    add_decoding_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    from paracap.workflows.report import report  # torch, which --help does without

    arguments.checkpoints = under_names(arguments.checkpoints, arguments.names)
    page = report(**keywords_for(report, arguments), **decoding_options(arguments))
    show(f"The report is {printable(page)}")

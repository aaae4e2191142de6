"""`paracap demo`"""

import argparse
from itertools import islice

SHOWN = 5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--out", metavar="DIR", help="where everything goes (default: a new folder under runs/demo)"
    )


def run(arguments: argparse.Namespace) -> None:
    from paracap.workflows.demo import demo  # torch, which --help does without

    result = demo(arguments.out)
    print("\nParagraphs for scenes that training never saw:")
    for image_id, text in islice(result.paragraphs.items(), SHOWN):
        print(f"\n{result.files.picture(image_id)}\n  {text}")
    print(
        f"\n{result.true_share:.1%} of the {len(result.truths):,} statements about "
        f"{len(result.paragraphs)} unseen scenes are true. Everything is in {result.folder}"
    )
    print(f"Open the report in a browser: {result.report}")

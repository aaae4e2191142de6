"""How well a sentence's support tells true claims from false ones, with COCO's labels as the truth."""

import json
import re
from argparse import ArgumentParser
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

from sklearn.metrics import roc_auc_score

import paracap
from paracap.captioning.backends.base import View
from paracap.captioning.checker import Checker
from paracap.captioning.checking import supports
from paracap.captioning.loading import load_checker
from paracap.captioning.objects import mentions_in, plural
from paracap.text.claims import COLOUR, NUMBERS, there_is

Claim = tuple[str, str, bool]  # its kind, its sentence, and whether it is true
COLOURS = ["red", "blue", "green", "yellow", "black", "white", "brown"]
WORDS = {number: word for word, number in NUMBERS.items()}


def object_claims(runs: list[Path], annotations: Path, synonyms: Path) -> dict[int, list[Claim]]:
    """Each object that a model has named in a paragraph."""
    claims = defaultdict(list)
    for run in runs:
        scores = paracap.score(run, metrics="chair", true_objects=annotations, synonyms=synonyms)
        for image, text, invented in zip(
            scores.ids, scores.predictions, scores.marks["invented"], strict=True
        ):
            for _, start, end, _ in mentions_in(text):
                is_true = not any(first < end and start < last for first, last in invented)
                claims[int(image)].append(("Objects", f"{there_is(text[start:end].lower())}.", is_true))
    return claims


def label_claims(image: dict, boxes: dict[str, list[list[float]]], captions: str) -> Iterator[Claim]:
    """Twins: a count and the next, a side and the other, a caption's colour and one that none names."""
    for name, own in boxes.items():
        if min(width * height for _, _, width, height in own) < 0.01 * image["width"] * image["height"]:
            continue
        if 2 <= len(own) <= 5:
            for count in (len(own), len(own) + 1):
                yield "Counts", f"There are {WORDS[count]} {plural(name)}.", count == len(own)
        if len(own) == 1 and abs(offset := (own[0][0] + own[0][2] / 2) / image["width"] - 0.5) > 0.15:
            for side in ("left", "right"):
                yield "Positions", f"The {name} is on the {side}.", (side == "right") == (offset > 0)
    unnamed = [one for one in COLOURS if one not in captions]
    for colour, noun in re.findall(
        rf"\ban? ({COLOUR}) (?!and |{COLOUR})(\w+)(?= (?:is|on|in|with|\w+ing)\b|\.)", captions
    ):
        yield "Colours", f"The {noun} is {colour}.", True
        yield "Colours", f"The {noun} is {unnamed[image['id'] % len(unnamed)]}.", False


def both_supports(
    checker: Checker, sentences: list[list[str]], view: View
) -> list[list[tuple[float, float]]]:
    """With and without the detector, from the same answers."""
    results = []
    for place, one in enumerate(view.photos):
        ask = cache(partial(view.ask, place))
        values = (
            supports(sentences[one.place], lambda questions, ask=ask: ask(tuple(questions)), detections)
            for detections in (checker.detect(one), {})
        )
        results.append(list(zip(*values, strict=True)))
    return results


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="+", type=Path, help="Unchecked paragraphs of the photos.")
    parser.add_argument("--coco", type=Path, required=True, help="A folder with images/ and annotations/.")
    parser.add_argument("--synonyms", type=Path, required=True)
    given = parser.parse_args()
    labels, captions = (
        json.loads(next(given.coco.glob(f"annotations/{kind}_*.json")).read_text())
        for kind in ("instances", "captions")
    )
    names = {one["id"]: one["name"] for one in labels["categories"]}
    claims = object_claims(given.runs, given.coco / "annotations", given.synonyms)
    images = [one for one in labels["images"] if one["id"] in claims]
    for image in images:
        boxes = defaultdict(list)
        for one in labels["annotations"]:
            if one["image_id"] == image["id"]:
                boxes[names[one["category_id"]]].append(one["bbox"])
        said = " ".join(one["caption"] for one in captions["annotations"] if one["image_id"] == image["id"])
        claims[image["id"]] = sorted({*claims[image["id"]], *label_claims(image, boxes, said.lower())})
    checker, rows = load_checker(), defaultdict(list)
    work = partial(both_supports, checker, [[one[1] for one in claims[image["id"]]] for image in images])
    outcomes = checker.backend.visit([given.coco / "images" / one["file_name"] for one in images], work)
    for image, values in zip(images, outcomes, strict=True):
        for (kind, _, is_true), own in zip(claims[image["id"]], values, strict=True):
            rows[kind].append((is_true, *own))
    print("| Claims | Cases | False | AUROC | Without the detector |\n|---|--:|--:|--:|--:|")
    for kind, own in rows.items():
        truths, *columns = zip(*own, strict=True)
        figures = " | ".join(f"{roc_auc_score(truths, one):.2f}" for one in columns)
        print(f"| {kind} | {len(truths)} | {truths.count(False)} | {figures} |")


if __name__ == "__main__":
    main()

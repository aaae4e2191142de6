"""Signs that a model has failed, which neither its loss nor its CIDEr shows."""

from collections import Counter
from collections.abc import Sequence

from paracap.text.display import quoted
from paracap.text.sentences import split_sentences

# Blind models have a gap of 0.02 or less, and working ones of 0.3 or more.
MIN_GAP = 0.05
MAX_SHARE = 0.75  # of the paragraphs that have one opening
OPENING_WORDS = 8  # "This is a picture of a" opens many good ones
MIN_IMAGES = 5

ADVICE = (
    "With photos, fine-tune a pretrained model, which needs only some dozens: prepare with --extractor "
    "HuggingFaceTB/SmolVLM-256M-Instruct, then fit -c pretrained. A model from scratch needs thousands of "
    "paragraphs and more epochs. Also check that each paragraph is paired with its own image."
)


def failures(gap: float, paragraphs: Sequence[str]) -> list[str]:
    """A sentence for each sign, from a split's grounding gap and the paragraphs written for it."""
    found = []
    if gap < MIN_GAP and len(paragraphs) > 1:  # a lone image is its own decoy
        found.append(f"It ignores the image: its grounding gap is {gap:.3f}.")
    openings = Counter(
        " ".join("".join(split_sentences(one)[:1]).split()[:OPENING_WORDS]) for one in paragraphs
    )
    for opening, count in openings.most_common(1):
        if len(paragraphs) >= MIN_IMAGES and count >= MAX_SHARE * len(paragraphs):
            found.append(f"{count / len(paragraphs):.0%} of its paragraphs open with {quoted(opening)}.")
    return found

"""`inspect`: what a store holds, as data and as text."""

from typing import Any

from paracap.data.feature_source import describe_source
from paracap.data.readers.ids import public_id
from paracap.data.store import Store
from paracap.text.display import counted, printable

_BOXES_SHOWN = 5


def describe_store(store: Store) -> dict[str, Any]:
    """`vocabulary_size` counts the end and unknown tokens, as a model's output layer does."""
    return {
        "format": store.format,
        "fingerprint": store.fingerprint,
        "splits": {split: len(ids) for split, ids in store.splits.items()},
        "feature_dim": store.feature_dim,
        "feature_dtype": store.feature_dtype,
        "feature_source": store.feature_source,
        "vocabulary_size": len(store.vocabulary),
        "words": store.word_rules.name,
        "tagger": store.tagger,
        **store.statistics,
    }


def describe_image(store: Store, image: object) -> dict[str, Any]:
    """`sentences` and `tags` are those of the first paragraph."""
    image_id = store.find(image)
    regions, paragraphs = store.regions(image_id), store.paragraphs(image_id)
    return {
        "id": public_id(image_id),
        "split": store.split_of(image_id),
        "regions": len(regions.features),
        "boxes": None if regions.boxes is None else regions.boxes.tolist(),
        "scores": None if regions.scores is None else regions.scores.tolist(),
        "size": None if regions.size is None else list(regions.size),
        "paragraphs": [paragraph.text for paragraph in paragraphs],
        "sentences": paragraphs[0].sentences,
        "tags": paragraphs[0].tags,
    }


def store_summary(store: Store) -> str:
    facts = describe_store(store)
    first_ids = [ids[0] for ids in store.splits.values() if ids]
    return _labelled(
        ("Store", f"{store.path} (format {store.format}, fingerprint {store.fingerprint})"),
        ("Images", ", ".join(f"{count:,} {split}" for split, count in facts["splits"].items())),
        ("Ids", f"{', '.join(first_ids)}, ..."),
        ("Regions", _region_counts(facts)),
        ("Features", f"{store.feature_dim:,} values as {store.feature_dtype}"),
        ("Source", describe_source(facts["feature_source"])),
        (
            "Paragraphs",
            "{paragraphs:,}, on average {sentences_per_paragraph:.1f} sentences "
            "of {words_per_sentence:.1f} words".format(**facts),
        ),
        (
            "Vocabulary",
            f"{counted(len(store.vocabulary.words), 'word')} and 2 special tokens; "
            f"{facts['unknown_word_share']:.1%} of the training text is outside it",
        ),
        ("Words", store.word_rules.name),
        ("Tagger", store.tagger),
    )


def image_summary(store: Store, image: object) -> str:
    facts = describe_image(store, image)
    boxes = ["({:.0f}, {:.0f}, {:.0f}, {:.0f})".format(*box) for box in facts["boxes"] or []]
    tagged = [
        " ".join(f"{word}/{tag}" for word, tag in zip(words, tags, strict=True))
        for words, tags in zip(facts["sentences"], facts["tags"], strict=True)
    ]
    return _labelled(
        ("Image", f"{facts['id']} ({facts['split']})"),
        ("Size", "{} x {}".format(*facts["size"]) if facts["size"] else "not known"),
        ("Regions", str(facts["regions"])),
        ("Boxes", " ".join(boxes[:_BOXES_SHOWN] + ["..."] * (len(boxes) > _BOXES_SHOWN)) or "none"),
        *(
            (f"Paragraph {number}", " ".join(text.split()))
            for number, text in enumerate(facts["paragraphs"], 1)
        ),
        *((f"Sentence {number}", sentence) for number, sentence in enumerate(tagged, 1)),
    )


def _region_counts(facts: dict[str, Any]) -> str:
    if facts["fewest_regions"] == facts["most_regions"]:
        return f"{facts['most_regions']} an image"
    return "{fewest_regions} to {most_regions} an image, {mean_regions:.1f} on average".format(**facts)


def _labelled(*rows: tuple[str, str]) -> str:
    return "\n".join(f"{label:<12} {printable(value)}" for label, value in rows)

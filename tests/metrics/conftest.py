import json
import random

import pytest

WORDS = "a the man men dog dogs is are on in red large big street road walking walks sits car automobile"


@pytest.fixture(scope="session")
def make_corpus():
    """Seeded predictions and 1 to 3 references each, from few words, so that long n-grams recur."""

    def make(seed, images=40):
        generator = random.Random(seed)
        words = WORDS.split()[: generator.randint(3, 20)]

        def paragraph():
            sentences = (
                generator.choices(words, k=generator.randint(1, 9)) for _ in range(generator.randint(1, 4))
            )
            return " ".join(" ".join(sentence).capitalize() + " ." for sentence in sentences)

        references = [[paragraph() for _ in range(generator.randint(1, 3))] for _ in range(images)]
        predictions = [generator.choice([paragraph(), paragraph(), own[-1], ""]) for own in references]
        return predictions, references

    return make


@pytest.fixture(scope="session", params=["cross-entropy", "self-critical"])
def published_run(request, real_data):
    """Predictions, references, and the toolkit's stored (corpus, per image) scores by our keys, ×100."""
    folder = real_data / "stanford-scored"
    rows = json.loads((folder / f"{request.param}.predictions.json").read_text())
    annotations = json.loads((folder / "references.json").read_text())["annotations"]
    reference_of = {row["image_id"]: row["caption"] for row in annotations}
    stored = json.loads((folder / f"{request.param}.scores.json").read_text())
    scores = {
        name.lower().replace("bleu_", "bleu"): (
            100 * corpus,
            [100 * stored["per_image"][str(row["image_id"])][name] for row in rows],
        )
        for name, corpus in stored["overall"].items()
    }
    return [row["caption"] for row in rows], [[reference_of[row["image_id"]]] for row in rows], scores

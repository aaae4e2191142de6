import json

import pytest

import paracap
from tests.pretrained.models import TEXTS, vision_language_model
from tests.pretrained.runs import fine_tune
from tests.vision.samples import photo


@pytest.fixture(scope="session")
def bases(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bases")
    return {
        family: vision_language_model(folder / family, family) for family in ("idefics3", "smolvlm", "llava")
    }


@pytest.fixture(scope="session")
def album(tmp_path_factory):
    """Twelve photos, and beside their folder a paragraph and a split for each."""
    folder = tmp_path_factory.mktemp("album") / "photos"
    folder.mkdir()
    splits = ["train"] * 7 + ["val"] * 2 + ["test"] * 3
    rows = [{"id": number, "paragraph": TEXTS[number % 4], "split": one} for number, one in enumerate(splits)]
    for number in range(len(rows)):
        photo(number).save(folder / f"{number}.png")
    folder.with_name("paragraphs.json").write_text(json.dumps(rows))
    return folder


@pytest.fixture(scope="session")
def stores(bases, album):
    options = {"images": album, "tagger": "textblob", "min_count": 1, "progress": False}
    return {
        family: paracap.prepare(
            album.with_name("paragraphs.json"), extractor=base, out=album.with_name(family), **options
        )
        for family, base in bases.items()
    }


@pytest.fixture(scope="session")
def tuned(stores, tmp_path_factory):
    """The folder of a short run of the recipe."""
    return fine_tune(stores["idefics3"], tmp_path_factory.mktemp("tuned"))

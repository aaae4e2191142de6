"""A phrase for each region: from a file, through the store, to RTT-GAN."""

import csv

import pytest

import paracap
from paracap import ParacapError
from paracap.data.scenes import write_scenes
from tests.running import fit


@pytest.fixture
def prepare(scene_store, tmp_path):
    files, ids = write_scenes(tmp_path, 51), [image for own in scene_store.splits.values() for image in own]
    rows = [
        (f"{image}.jpg", f"A Red, thing{n}!" * bool(n))
        for image in ids
        for n in range(len(scene_store.regions(image).features))
    ]

    def run(change=list):
        with (tmp_path / "phrases.csv").open("w", newline="") as file:
            csv.writer(file).writerows([("image", "caption"), *change(rows)])
        options = {"splits": files.splits, "tagger": "textblob", "min_count": 1, "progress": False}
        return paracap.prepare(
            files.annotations, files.features, phrases=file.name, out=tmp_path / "store", **options
        )

    return run


def test_rtt_gan_trains_captions_and_reports_with_them(prepare, scene_store, tmp_path):
    store = prepare(lambda rows: [*rows, ("other.jpg", "passed over")])
    image = store.splits["test"][0]
    assert store.phrases(image)[:2] == [[], ["a", "red", "thing1"]]
    assert store.fingerprint != scene_store.fingerprint

    best = fit(store, tmp_path / "run", "rtt_gan", "--trainer.limit_train_batches=2") / "best.ckpt"
    captioner = paracap.load(best)
    assert captioner.model.reads_phrases
    [caption] = captioner.backend.write_stored(store, [image], True)
    assert caption.text == captioner.caption_store(store)[image]
    with pytest.raises(ParacapError, match="prepare --phrases"):
        captioner.caption_store(scene_store)
    with pytest.raises(ParacapError, match="prepare it with --phrases"):
        scene_store.phrases(image)


def test_a_store_that_is_made_from_their_store_has_none(prepare, trained, scene_store, tmp_path):
    files, options = write_scenes(tmp_path, 51), {"tagger": "textblob", "min_count": 1, "progress": False}
    copy = paracap.prepare(
        files.annotations, prepare().path, splits=files.splits, out=tmp_path / "copy", **options
    )
    captioner = paracap.load(trained / "best.ckpt")
    assert not copy.has_phrases
    assert captioner.caption_store(copy) == captioner.caption_store(scene_store)


def test_other_models_pass_them_over(prepare, trained, scene_store):
    captioner = paracap.load(trained / "best.ckpt")
    assert captioner.caption_store(prepare()) == captioner.caption_store(scene_store)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: rows[1:], r"phrases.csv, line 2: the image .* has \d+ phrases? but \d+ regions"),
        (lambda rows: [row for row in rows if row[0] != rows[0][0]], "has no phrases for 1 image"),
        (lambda rows: [(image, "") for image, _ in rows], "every phrase in .* is empty"),
    ],
)
def test_an_image_needs_one_for_each_region(prepare, change, message, tmp_path):
    with pytest.raises(ParacapError, match=message):
        prepare(change)
    assert not (tmp_path / "store").exists()

"""From photos to a store, a checkpoint and paragraphs."""

import base64
import io
import json
import re
import shutil

import numpy as np
import pytest
import torch
from PIL import Image

import paracap
from paracap import ParacapError, Store
from paracap.captioning.caption import Caption
from paracap.cli.main import main
from paracap.vision import Extractor, PhotoFiles
from tests import running
from tests.running import in_process
from tests.vision import samples
from tests.vision.samples import photo, same_regions

NAMES = [f"{one}.jpg" for one in range(6)] + ["trip/6.PNG", "trip/day/7.webp"]
SPLITS = ["train"] * 4 + ["val"] + ["test"] * 3
WORDS = ["red", "green", "blue", "dark", "pale", "warm", "cold", "plain"]
# Sampling is seeded by the features' bytes, so it shows a difference in their last bit.
SAMPLED = {"method": "sample", "min_sentences": 3}


def write_album(folder):
    for seed, name in enumerate(NAMES):
        (folder / "photos" / name).parent.mkdir(parents=True, exist_ok=True)
        photo(seed, (40 + 10 * seed, 60)).save(folder / "photos" / name)
    rows = [
        {"file_name": name, "paragraph": f"A {word} blot. It is {word}.", "split": split}
        for name, word, split in zip(NAMES, WORDS, SPLITS, strict=True)
    ]
    (folder / "texts.json").write_text(json.dumps(rows))
    return folder


def prepare(album, out, features=None, **options):
    source = {"features": features} if features else {"images": album / "photos"}
    return paracap.prepare(album / "texts.json", out=out, tagger="textblob", min_count=1, **source | options)


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    return samples.encoder(tmp_path_factory.mktemp("encoder"))


@pytest.fixture(scope="module")
def album(tmp_path_factory):
    return write_album(tmp_path_factory.mktemp("album"))


@pytest.fixture(scope="module")
def store(album, encoder):
    return prepare(album, album / "store", extractor=encoder, float16=True)


@pytest.fixture(scope="module")
def checkpoint(store, album):
    return running.fit(store, album / "run", "updown") / "best.ckpt"


@pytest.fixture
def captioner(checkpoint):
    return paracap.load(checkpoint)


def test_the_command_stores_the_regions_of_every_photo(album, encoder, tmp_path, capsys):
    inputs = [
        f"--annotations={album / 'texts.json'}",
        f"--images={album / 'photos'}",
        f"--extractor={encoder}",
    ]
    main(["prepare", *inputs, "--regions=9", "--device=cpu", "--tagger=textblob", f"--out={tmp_path}"])
    assert "8/8" in capsys.readouterr().err
    extractor = Extractor(encoder, 9, "cpu")
    for name in NAMES:
        assert same_regions(Store(tmp_path).regions(name), extractor(album / "photos" / name))


def test_a_photo_gets_the_paragraph_that_it_gets_from_the_store(captioner, store, album):
    stored = captioner.caption_store(store, **SAMPLED)
    assert len(set(stored.values())) == 3
    for name in NAMES[5:]:
        path = album / "photos" / name
        with Image.open(path) as image:
            pixels = np.asarray(image)
            for form in (path, str(path), image, pixels, torch.tensor(pixels).permute(2, 0, 1) / 255):
                assert captioner.caption(form, **SAMPLED).text == stored[store.find(name)]
    assert captioner.caption_files(album / "photos", **SAMPLED).items() >= stored.items()


def test_many_images_of_any_kind_keep_their_order(captioner, store, album, tmp_path, caplog):
    images = [
        album / "photos/5.jpg",
        store.regions(6),
        tmp_path / "gone.jpg",
        photo(9),
        store.regions(7).features,
    ]
    captioner.backend.batch_size = 3
    captions = captioner.caption(iter(images), **SAMPLED)
    assert captions.pop(2) is None
    assert "gone.jpg" in caplog.text
    with pytest.raises(ParacapError, match=r"gone\.jpg"):
        captioner.caption(images.pop(2))
    assert [one.text for one in captions] == [captioner.caption(one, **SAMPLED).text for one in images]
    assert [one.photo is not None for one in captions] == [True, False, True, False]


def test_the_caption_command_names_an_unreadable_photo_and_goes_on(checkpoint, tmp_path, capsys):
    photos = write_album(tmp_path) / "photos"
    (photos / "3.jpg").write_text("no photo")
    with pytest.raises(SystemExit, match="1"):
        main(["caption", str(checkpoint), str(photos)])
    printed = capsys.readouterr()
    assert [line.split("\t")[0] for line in printed.out.splitlines()] == list("0124567")
    assert "3.jpg" in printed.err
    with pytest.raises(SystemExit):
        main(["caption", str(checkpoint), str(photos / "3.jpg")])


def test_a_caption_draws_its_photo_and_its_escaped_text(captioner):
    caption = captioner.caption(photo(size=(2000, 1000)))
    assert (caption.size, caption.photo.size) == ((2000, 1000), (1024, 512))
    page = Caption(["A <b> & c."], photo=caption.photo)._repr_html_()
    assert "<p>A &lt;b&gt; &amp; c.</p>" in page
    assert Image.open(io.BytesIO(base64.b64decode(re.search('base64,(.*?)"', page)[1]))).size == (480, 240)


@pytest.mark.parametrize("difference", ["weights", "regions", "import"])
def test_features_of_the_same_size_from_elsewhere_are_refused(
    checkpoint, store, album, encoder, tmp_path, difference
):
    if difference == "import":
        np.savez(tmp_path / "all.npz", **{str(one): store.regions(one).features for one in range(8)})
        options = {"features": tmp_path / "all.npz"}
    elif difference == "weights":
        options = {"extractor": samples.encoder(tmp_path / "other", seed=1)}
    else:
        options = {"extractor": encoder, "regions": 9}
    other = prepare(album, tmp_path / "store", **options)
    assert (other.feature_dim, other.vocabulary) == (store.feature_dim, store.vocabulary)
    for use in (
        lambda: paracap.load(checkpoint).caption_store(other),
        lambda: paracap.load(checkpoint).caption_files(other.path),
        lambda: in_process(["test", f"--ckpt_path={checkpoint}", f"--data.path={other.path}"]),
        lambda: running.fit(other, tmp_path / "run", "updown", f"--init_from={checkpoint}"),
        lambda: prepare(album, tmp_path / "joined", [store.path, other.path]),
    ):
        with pytest.raises(ParacapError, match="has features from"):
            use()


def test_a_copy_of_the_extractor_is_as_good_and_another_is_not(
    checkpoint, captioner, album, encoder, tmp_path
):
    copy = shutil.copytree(encoder, tmp_path / "copy")
    # The checkpoint's preprocessing counts, not what the folder says by now.
    settings = copy / "preprocessor_config.json"
    assert captioner.caption_store(prepare(album, tmp_path / "store", extractor=copy))
    settings.write_text(json.dumps(json.loads(settings.read_text()) | {"image_mean": [0, 0, 0]}))
    assert same_regions(
        paracap.load(checkpoint, extractor=copy).backend.extractor(photo()),
        captioner.backend.extractor(photo()),
    )
    with pytest.raises(ParacapError, match="other weights"):
        paracap.load(checkpoint, extractor=samples.encoder(tmp_path / "other", seed=1)).caption(photo())


def test_the_extractor_travels_through_stores_that_are_made_of_others(store, album, encoder, tmp_path):
    parts = []
    for number, names in enumerate([NAMES[:2], NAMES[2:]]):
        photos = [album / "photos" / name for name in names]
        parts.append(
            prepare(album, tmp_path / str(number), images=photos, extractor=encoder, skip_missing=True)
        )
    joined = prepare(album, tmp_path / "joined", [part.path for part in parts], float16=True)
    assert (joined.feature_source, joined.fingerprint) == (store.feature_source, store.fingerprint)


def test_a_checkpoint_of_imported_features_explains_itself(trained, scene_store, album):
    captioner = paracap.load(trained / "best.ckpt")
    for image in (album / "photos/0.jpg", photo(), np.asarray(photo())):
        with pytest.raises(ParacapError, match=r"cannot take photos.*features\.tsv.*prepare --images"):
            captioner.caption(image)
    with pytest.raises(ParacapError, match="cannot take photos"):
        captioner.caption_files(album / "photos")
    assert captioner.caption(scene_store.regions(scene_store.splits["test"][0]).features).text


def test_unreadable_photos_stop_prepare_before_the_extractor_unless_they_may_be_skipped(
    encoder, tmp_path, caplog
):
    (write_album(tmp_path) / "photos/2.jpg").write_bytes(b"")
    with pytest.raises(
        ParacapError, match=r"(?s)1 photo cannot be read.*--skip-missing.*2\.jpg: this is no photo"
    ):
        prepare(tmp_path, tmp_path / "store", extractor=tmp_path / "no-model")
    assert prepare(tmp_path, tmp_path / "store", extractor=encoder, skip_missing=True).splits["train"] == [
        "0",
        "1",
        "3",
    ]
    assert re.search(r"photos.2\.jpg: this is no photo", caplog.text)


def test_a_study_gets_the_regions_of_all_its_photos(encoder, store, tmp_path):
    study = {"id": "visit", "report": "Two blots.", "image_path": ["trip/6.PNG", "1.jpg"]}
    (write_album(tmp_path) / "texts.json").write_text(json.dumps([study]))
    joined = prepare(tmp_path, tmp_path / "store", extractor=encoder, float16=True).regions("visit").features
    np.testing.assert_allclose(joined, np.concatenate([store.regions(n).features for n in (6, 1)]), atol=0.01)


def test_an_absent_photo_is_refused_before_the_extractor_is_loaded(encoder, tmp_path):
    (write_album(tmp_path) / "photos/2.jpg").unlink()
    with pytest.raises(ParacapError, match=r"for 1 image: '2\.jpg'.*--skip-missing"):
        prepare(tmp_path, tmp_path / "store", extractor=tmp_path / "no-model")
    assert len(prepare(tmp_path, tmp_path / "store", extractor=encoder, skip_missing=True)) == 7


def test_two_photos_for_one_image_are_refused_unless_one_is_a_copy(encoder, tmp_path):
    photos = write_album(tmp_path) / "photos"
    (photos / "small").mkdir()
    photo(2, (8, 8)).save(photos / "small/2.jpg")
    with pytest.raises(ParacapError, match=r"could be .*2\.jpg or .*small.2\.jpg"):
        prepare(tmp_path, tmp_path / "store", extractor=tmp_path / "no-model")
    shutil.copy(photos / "2.jpg", photos / "small")
    assert len(prepare(tmp_path, tmp_path / "store", extractor=encoder)) == 8


class Interrupted(PhotoFiles):
    """Counts its work, and is stopped as by Ctrl-C."""

    done, stop_after = 0, None

    def read(self, wanted):
        for regions in super().read(wanted):
            if self.done == self.stop_after:
                raise KeyboardInterrupt
            self.done += 1
            yield regions


@pytest.mark.parametrize(("change", "left"), [("nothing", 3), ("photo", 8), ("regions", 8)])
def test_an_interrupted_run_keeps_what_still_holds(encoder, tmp_path, change, left):
    photos = write_album(tmp_path) / "photos"
    first = Interrupted(photos, encoder)
    first.stop_after = 5
    with pytest.raises(KeyboardInterrupt):
        prepare(tmp_path, tmp_path / "store", first)
    if change == "photo":
        photo(99).save(photos / "0.jpg")
    count = 9 if change == "regions" else 36
    second = Interrupted(photos, encoder, count)
    resumed = prepare(tmp_path, tmp_path / "store", second)
    assert second.done == left
    assert (
        resumed.fingerprint
        == prepare(tmp_path, tmp_path / "whole", extractor=encoder, regions=count).fingerprint
    )


def test_options_that_do_not_go_together(album, store, tmp_path):
    for options, cause in [
        ({"images": None}, "either --images or --features"),
        ({"features": store.path, "images": album}, "either --images or --features"),
        ({"features": store.path, "regions": 50}, "are for --images"),
        ({"image_list": album / "texts.json"}, "drop it with --images"),
        ({"images": store.path}, "holds no photos"),
    ]:
        with pytest.raises(ParacapError, match=cause):
            prepare(album, tmp_path / "store", **options)


def test_two_processes_write_what_one_does(checkpoint, captioner, tmp_path):
    photos = write_album(tmp_path) / "photos"
    main(
        [
            "caption",
            str(checkpoint),
            str(photos),
            "--devices=cpu,cpu",
            "--batch-size=3",
            f"--out={tmp_path}/out.json",
        ]
    )
    rows = json.loads((tmp_path / "out.json").read_text())
    assert {str(row["image_id"]): row["caption"] for row in rows} == captioner.caption_files(photos)
    assert captioner.caption_folder(photos, tmp_path / "out.json") == (0, 8, [])

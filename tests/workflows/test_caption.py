import json
import re
from dataclasses import fields

import numpy as np
import pytest
import torch

import paracap
from paracap import ParacapError
from paracap.cli.main import main
from paracap.decoding import Decoding
from paracap.workflows.nearest import nearest_neighbour
from tests.running import fit


@pytest.fixture(scope="module")
def captioner(trained):
    return paracap.load(trained / "best.ckpt", "cpu")


def test_caption_writes_coco_results_in_prose(trained, scene_store, tmp_path):
    main(
        [
            "caption",
            str(trained / "best.ckpt"),
            str(scene_store.path),
            "--split",
            "test",
            "--out",
            str(tmp_path / "p.json"),
        ]
    )
    rows = json.loads((tmp_path / "p.json").read_text())
    assert [row["image_id"] for row in rows] == list(map(int, scene_store.splits["test"]))
    assert all(re.fullmatch(r"([A-Z][a-z ]*\. ?)+", row["caption"]) for row in rows)


def test_an_image_gets_one_paragraph_however_it_is_given(captioner, scene_store, tmp_path):
    image = scene_store.splits["test"][1]
    regions, expected = (
        scene_store.regions(image),
        captioner.caption_store(scene_store, method="sample")[image],
    )
    np.savez(tmp_path / "7.npz", features=regions.features)
    for given in (
        regions,
        regions.features,
        regions.features.astype("d"),
        torch.tensor(regions.features),
        tmp_path / "7.npz",
    ):
        assert captioner.caption(given, method="sample").text == expected
    assert captioner.caption_files([tmp_path], method="sample") == {"7": expected}
    assert [one.text for one in captioner.caption([regions] * 2, method="sample")] == [expected] * 2


def test_a_caption_has_sentences_and_their_attention(captioner, scene_store):
    images = [scene_store.regions(image) for image in scene_store.splits["test"]]
    for image, caption in zip(images, captioner.caption(images, min_sentences=3), strict=True):
        assert caption.text == " ".join(caption.sentences) == str(caption)
        assert caption.attention.shape == (len(caption.sentences), len(image.features))
        assert caption.attention.sum(1) == pytest.approx(1, abs=1e-5)


def test_a_checkpoints_decoding_is_the_default_and_a_flag_overrules_it(scene_store, tmp_path, capsys):
    decoding = ["--decoding.min_sentences=2", "--decoding.max_sentences=2", "--decoding.trigram_penalty=.inf"]
    fit(scene_store, tmp_path, "updown", *decoding)
    assert paracap.load(tmp_path / "best.ckpt").model.decoding.trigram_penalty == np.inf

    def sentences(*flags):
        capsys.readouterr()
        main(["caption", str(tmp_path / "best.ckpt"), str(scene_store.path), *flags])
        return {line.count(".") for line in capsys.readouterr().out.splitlines()}

    assert sentences() == {2}
    assert sentences(
        "--min-sentences", "8", "--max_sentences", "8", "--method", "beam", "--beam-size", "2"
    ) == {8}


def test_every_decoding_option_is_a_flag(capsys):
    with pytest.raises(SystemExit):
        main(["caption", "--help"])
    shown = capsys.readouterr().out
    assert all(f"--{field.name.replace('_', '-')}" in shown for field in fields(Decoding))


@pytest.mark.parametrize(
    ("image", "message"),
    [
        (np.ones((3, 7), "f"), "7 features a region, but the model was built for 44"),
        (np.full((3, 44), np.nan, "f"), "NaN"),
        (np.ones((0, 44), "f"), "regions"),
    ],
)
def test_bad_features_are_refused(captioner, image, message):
    with pytest.raises(ParacapError, match=message):
        captioner.caption(image)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--split", "holdout"], "choose from train, val, test"),
        (["--top-k", "3"], "no effect with the method greedy"),
        (["--out", "{checkpoint}"], "is not a file of paracap's predictions"),
        (["--device", "abacus"], "abacus"),
    ],
)
def test_a_mistake_ends_the_command_with_one_line(trained, scene_store, flags, message, capsys):
    checkpoint = str(trained / "best.ckpt")
    with pytest.raises(SystemExit) as ended:
        main(
            [
                "caption",
                checkpoint,
                str(scene_store.path),
                *(flag.format(checkpoint=checkpoint) for flag in flags),
            ]
        )
    (line,) = capsys.readouterr().err.splitlines()
    assert ended.value.code == 1
    assert message in line


def test_the_nearest_neighbour_copies_the_closest_training_paragraph(tmp_path):
    features = {1: [[1, 0], [1, 0]], 2: [[0, 9], [1, 9]], 3: [[1, 0], [0, 3]], 4: [[0.1, 1]], 5: [[5, 1]]}
    (tmp_path / "features").mkdir()
    for image, regions in features.items():
        np.save(tmp_path / "features" / f"{image}.npy", np.array(regions, "f"))
    rows = [
        {"image_id": image, "paragraph": f"Text {image}.", "split": "train" if image < 4 else "test"}
        for image in features
    ]
    (tmp_path / "texts.json").write_text(json.dumps(rows))
    store = paracap.prepare(
        tmp_path / "texts.json", tmp_path / "features", out=tmp_path / "store", tagger="textblob", min_count=1
    )
    main(["nearest", str(store.path), "--out", str(tmp_path / "p.json")])
    assert json.loads((tmp_path / "p.json").read_text()) == [
        {"image_id": 4, "caption": "Text 2."},
        {"image_id": 5, "caption": "Text 1."},
    ]
    assert nearest_neighbour(store, "train") == {"1": "Text 3.", "2": "Text 3.", "3": "Text 2."}

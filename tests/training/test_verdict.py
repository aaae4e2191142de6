"""A failed model is called so, at the end of its run and at the top of its report."""

import json

import numpy as np

import paracap
from paracap.metrics.verdict import failures
from paracap.workflows.nearest import nearest_neighbour
from tests.running import fit, logged

VARIED = [f"This is a picture of a {room}. It is small." for room in ("hall", "den", "loft", "porch", "shed")]


def test_the_two_signs():
    assert failures(0.4, VARIED) == []
    assert failures(0.01, VARIED) == ["It ignores the image: its grounding gap is 0.010."]
    alike = [f"A man is sitting on a man is a {word}." for word in ("man", "white", "hat", "dog")]
    assert failures(0.4, [*alike, VARIED[0]]) == [
        "80% of its paragraphs open with 'A man is sitting on a man is'."
    ]
    assert failures(0.0, VARIED[:1]) == []


def test_a_blind_run_ends_with_a_warning_and_its_report_opens_with_it(scene_store, tmp_path, caplog):
    run = fit(
        scene_store, tmp_path / "run", "bypass_xe", "--model.time_norm=printed", "--data.max_sentences=1"
    )
    assert "It ignores the image" in caplog.text
    assert "fit -c pretrained" in caplog.text
    page = paracap.report(run / "best.ckpt", scene_store, tmp_path / "page.html", metrics="cider")
    opening = page.read_text(encoding="utf-8").partition('<section id="scores">')[0]
    nearest = paracap.score(nearest_neighbour(scene_store), scene_store, "cider")["cider"]
    assert "has failed.</b> It ignores the image" in opening
    assert f"training images: CIDEr&nbsp;{nearest:.1f}" in opening
    assert opening.count('<img alt="Image ') == 3


def test_a_run_that_uses_the_image_gets_no_warning(tmp_path, caplog):
    colours = ["red", "green", "blue"] * 8
    rows = [
        {"id": number, "paragraph": f"{colour} it is.", "split": "train" if number < 15 else "val"}
        for number, colour in enumerate(colours[:23])
    ]
    (tmp_path / "rows.json").write_text(json.dumps(rows))
    (tmp_path / "features").mkdir()
    for number in range(23):
        np.save(tmp_path / "features" / f"{number}.npy", np.eye(4, dtype="f")[[number % 3]])
    store = paracap.prepare(
        tmp_path / "rows.json", tmp_path / "features", out=tmp_path / "store", tagger="textblob"
    )
    flags = ["--trainer.max_epochs=20", "--trainer.check_val_every_n_epoch=20", "--model.lr_decay=1"]
    run = fit(store, tmp_path / "run", "image_flat", *flags, "--model.dropout=0")
    assert float(logged(run, "val/grounding_gap")[0]["val/grounding_gap"]) > 0.05
    assert "Warning" not in caplog.text

"""The store, checkpoints and stopped runs that release 0.1.0 wrote."""

import csv
import gzip
import json
import re
from pathlib import Path

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal

import paracap
from paracap.cli.main import main

CHECKPOINTS = {
    "bypass_xe": "Bypass",
    "cae_lstm_xe": "CaeLstm",
    "image_flat": "ImageFlat",
    "regions_hierarchical": "RegionsHierarchical",
    "transformer": "Transformer",
    "updown": "UpDown",
}


def read_json(path):
    return json.loads(Path(path).read_text())


def logged(path):
    with Path(path).open(newline="") as file:
        return [{name: cell for name, cell in row.items() if cell} for row in csv.DictReader(file)]


def test_the_files_are_small_and_name_no_folder(frozen):
    files = [path for path in frozen.rglob("*") if path.is_file()]
    of_format_2 = sum(path.stat().st_size for path in files if "format_2" in path.parts)
    assert sum(path.stat().st_size for path in files) - of_format_2 < 1_000_000
    assert of_format_2 < 100_000
    absolute = re.compile(rb"(?<![\w.])/[a-z]{3,}/[\w.-]{3,}")
    assert [path.name for path in files if absolute.search(path.read_bytes())] == []


def test_the_store_opens_whole(frozen):
    before = Path("store/data.mdb").read_bytes()
    store, released = paracap.Store("store"), json.loads(gzip.decompress(Path("store.json.gz").read_bytes()))
    assert {name: list(ids) for name, ids in store.splits.items()} == released["splits"]
    for image, paragraphs in released["paragraphs"].items():
        assert [[one.text, one.sentences, one.tags] for one in store.paragraphs(image)] == paragraphs

    regions = [store.regions(image) for image in released["paragraphs"]]
    with np.load("regions.npz") as arrays:
        assert_array_equal([len(one.features) for one in regions], arrays["counts"])
        assert_array_equal([one.size for one in regions], arrays["sizes"])
        assert_array_equal(np.concatenate([one.features for one in regions]), arrays["features"])
        assert_array_equal(np.concatenate([one.boxes for one in regions]), arrays["boxes"])
    assert Path("store/data.mdb").read_bytes() == before


@pytest.mark.parametrize(("recipe", "architecture"), CHECKPOINTS.items())
def test_a_checkpoint_writes_the_same_paragraphs_by_every_method(recipe, architecture, frozen):
    released = read_json("captions.json")
    captioner = paracap.load(f"checkpoints/{recipe}.ckpt", device="cpu")
    assert type(captioner.model).__name__ == architecture
    written = {
        method: captioner.caption_store("store", "test", method=method, **options)
        for method, options in released["options"].items()
    }
    assert written == released["captions"][recipe]


@pytest.mark.parametrize("name", ["best.ckpt", "export"])
def test_a_bypass_network_of_format_2_writes_the_same_paragraphs(name, frozen):
    captioner = paracap.load(frozen / "format_2" / name, device="cpu")
    written = captioner.caption_store("store", "test", method="sample", seed=1)
    assert written == read_json("format_2/captions.json")


def test_a_stopped_second_phase_goes_on_to_the_same_step(frozen):
    main(["fit", "--ckpt_path", "self_critical/last.ckpt"])
    rows, released_rows = logged("self_critical/metrics.csv"), logged("self_critical_resumed.csv")
    assert [(row["phase"], row["step"]) for row in rows] == [
        (row["phase"], row["step"]) for row in released_rows
    ]
    for name in ("last.ckpt", "best.ckpt", "best_xe.ckpt"):
        assert all(paracap.load(f"self_critical/{name}").caption_store("store", "test").values())


def test_a_stopped_first_phase_ends_as_it_does_in_the_release(frozen):
    phase = "cross_entropy"
    main(["fit", "--ckpt_path", f"{phase}/last.ckpt"])

    rows, released_rows = logged(f"{phase}/metrics.csv"), logged(f"{phase}_resumed.csv")
    for row, released in zip(rows, released_rows, strict=True):
        assert row["phase"] == released.pop("phase")
        for name in ("train/reward", "train/baseline"):  # the release logged a sentence's, not a paragraph's
            assert (released.pop(name, None) is None) == (name not in row)
        for name, cell in released.items():
            assert float(row[name]) == pytest.approx(float(cell), rel=1e-4, abs=1e-5), (name, row["step"])

    weights = paracap.load(f"{phase}/last.ckpt", device="cpu").model.state_dict()
    with np.load(f"{phase}_resumed.npz") as released:
        for name, expected in released.items():
            assert_allclose(weights[name], expected, rtol=0, atol=1e-5, err_msg=name)
    for name in ("best.ckpt", "best_xe.ckpt"):
        assert all(paracap.load(f"{phase}/{name}").caption_store("store", "test").values())


def test_a_checkpoint_starts_a_new_run_and_is_evaluated(frozen):
    quiet = ["--data.path=store", "--trainer.accelerator=cpu", "--trainer.enable_progress_bar=false"]
    main(["validate", "--ckpt_path=self_critical/best_xe.ckpt", "--out=validated", *quiet])
    best = max(float(row.get("val/cider", 0)) for row in logged("self_critical/metrics.csv"))
    assert float(logged("validated/metrics.csv")[0]["val/cider"]) == pytest.approx(best, rel=1e-5)

    start = ["--init_from=checkpoints/updown.ckpt", "--reward=IncrementalReward", "--self_critical.epochs=1"]
    main(["fit", *start, "--trainer.max_steps=1", "--trainer.logger=[]", "--out=run", *quiet])
    before, after = (
        torch.nn.utils.parameters_to_vector(paracap.load(path, device="cpu").model.parameters())
        for path in ("checkpoints/updown.ckpt", "run/last.ckpt")
    )
    assert 0 < (after - before).abs().max() < 1e-4  # one step of Adam at 5e-5

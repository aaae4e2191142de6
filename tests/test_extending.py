"""The manual's own architecture, rewards and metric, as they stand there."""

import re

import pytest

import paracap
from tests.running import ROOT, arguments, in_process, logged


@pytest.fixture
def example(tmp_path, monkeypatch):
    page = "".join(
        (ROOT / "docs" / name).read_text("utf-8") for name in ("extend.md", "reference/interfaces.md")
    )
    for name, text in re.findall(r"```\w+\n# (\S+)\n(.*?)```", page, re.DOTALL):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    return tmp_path


def test_the_example_trains_with_its_reward_and_captions_by_every_method(example, scene_store):
    args = arguments(scene_store, example / "run", "pooled.yaml")
    run = in_process([*args[:3], "-c", "small", "-c", "colours.yaml", *args[3:]])
    assert len(logged(run, "train/reward")) == 6
    captioner = paracap.load(run / "best.ckpt")
    assert type(captioner.model).__name__ == "PooledGRU"
    for method in ("greedy", "sample", "beam", "mbr", "consensus"):
        assert all(captioner.caption_store(scene_store, method=method).values())


def test_the_example_trains_with_a_phi_and_a_credit_and_is_chosen_by_its_metric(example, scene_store):
    args = arguments(scene_store, example / "run", "pooled.yaml")
    overlays = [f"--config={name}" for name in ("small", "sentences.yaml", "by_colours.yaml")]
    run = in_process([*args[:3], *overlays, *args[3:]])
    assert len(logged(run, "train/reward")) == 6
    best = min(float(row["val/wrong_colours"]) for row in logged(run, "val/wrong_colours"))

    predictions = paracap.load(run / "best.ckpt").caption_store(scene_store, "val")
    metric = {"class_path": "my_lab.metrics.Colours", "init_args": {"names": ["red", "green", "blue"]}}
    assert paracap.score(predictions, scene_store, [metric])["wrong_colours"] == pytest.approx(best)

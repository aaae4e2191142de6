"""A falling loss proves nothing, so these check the paragraphs against the scenes."""

import paracap
from paracap.workflows.demo import DemoResult, demo
from tests.running import logged

SCENES, EPOCHS = 800, 8


def grounding_gap(run):
    return float(logged(run, "val/grounding_gap")[-1]["val/grounding_gap"])


def test_the_model_learns_the_scenes_and_fails_to_when_the_features_are_shuffled(tmp_path, monkeypatch):
    monkeypatch.setenv("WANDB_MODE", "disabled")
    learnt = demo(tmp_path / "demo", SCENES, EPOCHS)
    assert learnt.true_share > 0.8
    assert grounding_gap(learnt.folder / "run") > 0.5
    assert learnt.report.read_text(encoding="utf-8").count('class="photo"') == len(learnt.paragraphs)

    # The same run, but each line of features goes under the id of the line before.
    files = learnt.files
    ids, rests = zip(*(line.split("\t", 1) for line in files.features.read_text().splitlines()), strict=True)
    files.features.write_text(
        "".join(f"{image}\t{rest}\n" for image, rest in zip(ids, rests[1:] + rests[:1], strict=True))
    )
    store = paracap.prepare(
        files.annotations, files.features, splits=files.splits, out=tmp_path / "store", tagger="textblob"
    )
    run = paracap.fit(learnt.folder / "run" / "config.yaml", data=store.path, out=tmp_path / "shuffled")
    blind = DemoResult(tmp_path, files, paracap.load(run / "best.ckpt").caption_store(store))
    assert blind.true_share < 0.25
    assert grounding_gap(run) < 0.05

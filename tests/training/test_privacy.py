"""A rare name is planted in the training text and in the name of every folder."""

import json
from pathlib import Path

import pytest
import torch
import wandb

import paracap
from paracap.data.scenes import write_scenes
from tests.running import checkpoint, fit
from tests.training.wandb_files import OfflineRun

NAME = "quillfeather"
SENTENCE = f"Mrs {NAME.title()} has chronic hiccups."
ON = ["--trainer.logger=true", "--trainer.limit_train_batches=2"]


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp(NAME)
    files = write_scenes(folder, 31)
    rows = json.loads(files.annotations.read_text())
    files.annotations.write_text(
        json.dumps([row | {"paragraph": f"{SENTENCE} {row['paragraph']}"} for row in rows])
    )
    features = files.features.rename(folder / f"{NAME}.tsv")
    options = {"splits": files.splits, "tagger": "textblob", "progress": False}
    paracap.prepare(files.annotations, features, out=folder / "store", **options)
    (folder / f"{NAME}.json").write_text(json.dumps({str(row["image_id"]): ["dog"] for row in rows}))
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        for name in ("DATA", "CACHE", "CONFIG"):
            patch.setenv(f"WANDB_{name}_DIR", str(tmp_path_factory.mktemp("wandb")))
        wandb.teardown()
        yield folder
        wandb.teardown()


def train(home, out, *flags):
    chair = {
        "class_path": "paracap.evaluation.Chair",
        "init_args": {"true_objects": str(home / f"{NAME}.json")},
    }
    reward = {"class_path": "ObjectReward", "init_args": {"true_objects": f"{NAME}.json"}}
    settings = [f"--model.metrics={json.dumps(['bleu', chair])}", f"--reward={json.dumps(reward)}"]
    return fit(paracap.Store(home / "store"), out, "updown", *ON, *settings, *flags)


def test_by_default_wandb_is_sent_neither_the_text_nor_a_folder(home):
    folder = train(home, f"{NAME}-run")
    assert NAME in (folder / "paragraphs.jsonl").read_text().lower()
    (run,) = OfflineRun.all_in(folder)
    assert run.curve("val/cider")
    assert run.config["model"]["init_args"]["hidden_size"] == 16
    sent = [str(record).encode() for record in run.records]
    sent += [path.read_bytes() for path in run.files.rglob("*") if path.is_file()]
    assert not [one for one in sent if NAME.encode() in one.lower()]


def test_an_uploaded_model_and_an_export_hold_single_words_and_no_path(home):
    folder = train(home, "uploading", "--wandb.log_model=true")
    (run,) = OfflineRun.all_in(folder)
    (entry,) = run.models[0].manifest.contents
    uploaded = torch.load(entry.local_path, weights_only=True)
    export = paracap.export(folder / "best.ckpt", home / "export")
    settings = json.loads((export / "paracap.json").read_text())
    assert checkpoint(folder / "last.ckpt")["paracap"]["frequencies"] is None
    for saved in (uploaded, settings):
        vocabulary = saved["paracap"]["spec"].pop("vocabulary")
        assert NAME in vocabulary
        assert not [word for word in vocabulary if " " in word]
        assert saved["paracap"]["frequencies"] is None
        assert NAME not in repr(saved).lower()
    assert NAME not in (export / "README.md").read_text(encoding="utf-8").lower()
    written = [paracap.load(one).caption_store(home / "store") for one in (Path(entry.local_path), export)]
    assert written == [paracap.load(folder / "best.ckpt").caption_store(home / "store")] * 2

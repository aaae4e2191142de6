"""Whole runs of the toys: an objective's own module, and a sub-word model on a frozen base."""

import pytest
import torch
from torch.testing import assert_close

import paracap
from paracap import ParacapError
from paracap.models import ParagraphModel
from tests.running import SHORT, checkpoint, command, logged, weights
from tests.toys import Letters


def settings(toy, **more):
    trainer = {f"trainer.{name}": value for name, value in SHORT["trainer"].items()}
    return {"model": f"tests.toys.{toy}", "data.batch_size": 8, "data.max_words": 4} | trainer | more


def test_an_objectives_module_has_its_own_rate_and_resumes_exactly(scene_store, tmp_path):
    def fit(out, steps, **more):
        own = settings("Latent", **{"trainer.max_steps": steps})
        return paracap.fit(data=scene_store, out=tmp_path / out, settings=own, **more) / "last.ckpt"

    whole, stopped = fit("whole", 5), fit("stopped", 2)
    halfway = weights(stopped)["objective.probe.weight"]
    assert_close(weights(fit("stopped", 5, ckpt_path=stopped)), weights(whole), atol=0, rtol=0)
    assert not torch.equal(halfway, weights(whole)["objective.probe.weight"])
    assert [group["lr"] for group in checkpoint(whole)["optimizer_states"][0]["param_groups"]] == [5e-4, 0.05]


def test_under_ddp_the_module_is_shared_and_a_reward_takes_over_from_it(scene_store, tmp_path):
    own = settings("Latent", reward="IncrementalReward", **{"self_critical.epochs": 1, "trainer.devices": 2})
    flags = [f"--{name}={value}" for name, value in own.items()]
    probe = ["--trainer.callbacks+=tests.training.probes.SameOnAllRanks"]
    command("fit", f"--data.path={scene_store.path}", f"--out={tmp_path}", *flags, *probe)
    assert len(logged(tmp_path, "train/probe")) == len(logged(tmp_path, "train/reward")) == 3
    assert "objective.probe.weight" in weights(tmp_path / "best_xe.ckpt")
    assert "objective.probe.weight" not in weights(tmp_path / "last.ckpt")
    assert all(paracap.load(tmp_path / "last.ckpt").caption_store(scene_store).values())


def test_a_subword_model_trains_in_both_phases_and_keeps_no_base_weights(scene_store, tmp_path):
    own = settings("Spelling", reward="IncrementalReward", **{"self_critical.epochs": 1})
    last = paracap.fit(data=scene_store, out=tmp_path, settings=own) / "last.ckpt"
    assert all(float(row["train/words"]) <= 4 * 6 for row in logged(tmp_path, "train/words"))
    assert sorted(weights(last)) == ["head.bias", "head.weight", "see.bias", "see.weight"]
    assert checkpoint(last)["paracap"]["base"] == {"name": "letters", "revision": None, "digest": "seed 0"}
    assert all(paracap.load(last).caption_store(scene_store, method="beam").values())
    with pytest.raises(ParacapError, match=r"on top of letters .*seed 0.*seed 1"):
        ParagraphModel.load_from_checkpoint(last, base_seed=1)


def test_a_loader_gives_the_models_own_tokens(scene_store):
    data = paracap.ParagraphDataModule(scene_store.path)
    data.tokenizer = Letters()
    batch = next(iter(data.test_dataloader()))
    typed = [scene_store.paragraphs(image)[0].text for image in batch.image_ids]
    assert batch.paragraphs.sentences() == [data.tokenizer.split(text)[:6] for text in typed]

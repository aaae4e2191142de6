"""Whole runs of the recipe."""

import json
import shutil

import pytest
import torch
from torch.testing import assert_close

import paracap
from paracap import ParacapError
from paracap.data.frequencies import training_length
from tests.pretrained.models import vision_language_model
from tests.pretrained.runs import SETTINGS, fine_tune
from tests.running import checkpoint, command, fit, logged, weights


def test_a_checkpoint_holds_the_adapter_its_base_and_the_training_length(tuned, stores, album):
    saved, store = checkpoint(tuned / "last.ckpt"), stores["idefics3"]
    assert {name.split(".")[-3] for name in saved["state_dict"]} == {"lora_A", "lora_B"}
    source = store.feature_source
    assert saved["paracap"]["base"] == {
        "name": source["extractor"],
        "revision": None,
        "digest": source["weights"],
    }
    captioner = paracap.load(tuned / "best.ckpt")
    assert captioner.model.decoding.min_paragraph_words == training_length(store, captioner.model.tokenizer)
    assert captioner.caption(album / "10.png").text == captioner.caption_store(store)["10"]


def test_a_script_without_spaces_is_not_forced_to_a_length_in_characters(stores, tmp_path):
    texts = dict.fromkeys(stores["idefics3"].split("train"), "一只狗坐在草地上。天空是蓝色的。")
    options = {"features": stores["idefics3"].path, "words": "characters", "min_count": 1, "progress": False}
    (tmp_path / "texts.json").write_text(json.dumps(texts))
    store = paracap.prepare(tmp_path / "texts.json", out=tmp_path / "store", **options)
    model = paracap.load(fine_tune(store, tmp_path / "run") / "best.ckpt").model
    assert model.decoding.min_paragraph_words == 1


def test_training_lowers_the_loss(stores, tmp_path):
    run = fine_tune(stores["llava"], tmp_path, trainer__max_epochs=4, model__lr_decay=1, data__batch_size=7)
    losses = [float(row["train/loss_per_word"]) for row in logged(run, "train/loss_per_word")]
    assert losses[-1] < 0.9 * losses[0]


@pytest.mark.parametrize("reward", ["Incremental", "Replacement", "Coverage"])
def test_each_reward_moves_the_adapter(stores, tuned, tmp_path, reward):
    rewards = [{"class_path": f"paracap.rewards.{name}"} for name in (f"{reward}Reward", "RepetitionPenalty")]
    more = {"reward": rewards, "self_critical__samples": 2, "self_critical__cross_entropy_share": 0.0}
    run = fine_tune(stores["idefics3"], tmp_path, init_from=tuned / "best.ckpt", **more)
    assert len(logged(run, "train/reward")) == 2
    before, after = weights(tuned / "best.ckpt"), weights(run / "last.ckpt")
    assert any(not torch.equal(before[name], after[name]) for name in before)


@pytest.mark.parametrize(
    "more", [{"model__dropout": 0.1}, {"trainer__precision": "bf16-mixed"}, {"model__bfloat16": True}]
)
def test_a_resumed_run_ends_as_an_uninterrupted_one(stores, tmp_path, more):
    def train(name, steps, **start):
        options = {"trainer__max_epochs": 2, "trainer__max_steps": steps, "trainer__limit_val_batches": 0}
        return fine_tune(stores["idefics3"], tmp_path / name, **options, **more, **start) / "last.ckpt"

    resumed = train("stopped", 3, ckpt_path=train("stopped", 1))
    assert_close(weights(resumed), weights(train("whole", 3)), atol=0, rtol=0)
    assert {one.dtype for one in weights(resumed).values()} == {torch.float32}


def test_two_processes_train_both_phases_with_gradient_checkpointing(stores, tmp_path):
    more = {"trainer.devices": 2, "data.batch_size": 2, "model.gradient_checkpointing": True}
    flags = [f"--{name}={value}" for name, value in (SETTINGS | more | {"reward": "ParagraphReward"}).items()]
    probe = "--trainer.callbacks+=tests.training.probes.SameOnAllRanks"
    command(
        "fit", "-c", "pretrained", f"--data={stores['idefics3'].path}", f"--out={tmp_path}", *flags, probe
    )
    one = fine_tune(stores["idefics3"], tmp_path / "one")
    assert_close(weights(tmp_path / "best_xe.ckpt"), weights(one / "best.ckpt"), atol=2e-3, rtol=0)
    assert len(logged(tmp_path, "train/reward")) == 2


def test_a_papers_model_trains_on_the_same_store_and_both_are_reported(stores, tuned, album, tmp_path):
    run = fit(stores["idefics3"], tmp_path / "run", "bypass_xe")
    assert paracap.load(run / "best.ckpt").caption(album / "3.png").text
    runs = {"tuned": tuned / "best.ckpt", "bypass": run / "best.ckpt"}
    page = paracap.report(runs, stores["idefics3"], tmp_path / "report.html", images=album, metrics="cider")
    assert "Pretrained, greedy decoding" in page.read_text(encoding="utf-8")


def test_a_base_that_has_moved_is_named_and_another_is_refused(tuned, bases, album, tmp_path):
    expected = paracap.load(tuned / "best.ckpt").caption(album / "1.png").text
    copy = shutil.copytree(bases["idefics3"], tmp_path / "copy")
    assert paracap.load(tuned / "best.ckpt", extractor=copy).caption(album / "1.png").text == expected
    with pytest.raises(ParacapError, match="other weights"):
        paracap.load(tuned / "best.ckpt", extractor=vision_language_model(tmp_path / "other", seed=1))


def store_with(text, album, base, folder):
    (folder / "texts.json").write_text(json.dumps([{"id": 0, "paragraph": text, "split": "train"}]))
    options = {"images": album, "extractor": base, "tagger": "textblob", "progress": False}
    return paracap.prepare(folder / "texts.json", out=folder / "store", words="characters", **options)


@pytest.mark.parametrize(
    "text", ["A dog. " * 25 + "The end.", "red " * 99 + "dog.", "猫が寝ている" * 40 + "。"]
)
def test_the_whole_text_is_trained_on_and_may_be_written(text, album, bases, tmp_path):
    store = store_with(text, album, bases["idefics3"], tmp_path)
    model = paracap.load(
        fine_tune(store, tmp_path / "run", trainer__max_epochs=1, decoding__max_words=None) / "best.ckpt"
    ).model
    data = paracap.ParagraphDataModule(store.path, max_sentences=20, max_words=80)
    data.tokenizer = model.tokenizer
    (batch,) = data.train_dataloader()
    assert " ".join(model.detokenize(batch.paragraphs)[0]) == text
    (sentences,), limits = batch.paragraphs.sentences(), model.generator.constraints()
    assert len(sentences) <= limits.max_sentences
    assert max(map(len, sentences)) <= limits.max_tokens
    assert max(len(one.split()) for one in model.tokenizer.decode(sentences)) <= limits.max_words


def test_a_text_that_the_model_cannot_hold_is_refused(album, bases, tmp_path):
    store = store_with("猫が寝ている。 " * 900, album, bases["idefics3"], tmp_path)
    with pytest.raises(ParacapError, match=r"Image '0' .* takes [\d,]+ tokens, and .* holds 2,048"):
        fine_tune(store, tmp_path / "run")

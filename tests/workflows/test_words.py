"""`--words` and `--tokenizer`, from the store to the score."""

import json

import pytest

import paracap
from paracap import ParacapError
from paracap.cli.main import main
from paracap.data.datamodule import ParagraphDataModule
from paracap.data.tokenizer import Caps
from paracap.rewards.rollout import Rollout
from tests import tiny
from tests.data.samples import ROWS, prepare_sample, write
from tests.running import fit, logged

TEXTS = {
    "spaces": ["EF <40%, +/- edema. no mass", "?PNA . no fluid", "no edema. no mass", "EF <40%, no fluid"],
    "characters": ["一只狗在跑。天很蓝", "一只猫在睡。天很黑", "狗在睡。天很蓝", "猫在跑"],
}


def rows(name):
    return [row | {"paragraph": text} for row, text in zip(ROWS, TEXTS[name], strict=True)]


@pytest.mark.parametrize("name", TEXTS)
def test_the_choice_holds_in_validation_rewards_captions_and_scores(name, tmp_path, caplog):
    store = prepare_sample(tmp_path, rows(name), words=name)
    assert "--words" not in caplog.text
    run = fit(store, tmp_path / "run", "bypass", "--trainer.max_epochs=2", "--decoding.min_sentences=2")
    captioner = paracap.load(run / "last.ckpt")
    model, rules = captioner.model, store.word_rules
    assert model.spec.word_rules == model.tokenizer.rules == rules

    ids = model.tokenizer.encode(store.paragraphs(17)[0], Caps(6, 30))
    assert model.tokenizer.join(model.tokenizer.decode(ids)) == TEXTS[name][0]
    for method in ("greedy", "mbr"):
        text = captioner.caption(store.regions(17), method=method).text
        assert set(rules.tokens(text)) <= set(store.vocabulary.words)
        assert text == rules.separator.join(rules.tokens(text))

    scores = paracap.score(captioner.caption_store(store, "val"), store, "bleu")
    assert f"|tok:{name}|" in scores["signature"]
    assert float(logged(run, "val/bleu1")[-1]["val/bleu1"]) == pytest.approx(scores["bleu1"], rel=1e-4)
    assert scores["bleu1"] > 0

    with pytest.raises(ParacapError, match=f"Prepare it with --words {name}"):
        model.spec.check_store(prepare_sample(tmp_path / "other", rows(name), words="ptb"), model.tokenizer)


def test_a_subword_model_is_rewarded_on_the_stores_kind_of_word(tmp_path):
    data = ParagraphDataModule(prepare_sample(tmp_path, words="characters").path, max_words=3)
    model = tiny.model("subwords", data.spec)
    assert model.tokenizer.words(model.tokenizer.split("A cat.")) == [["A", "c", "a", "t", "."]]
    rollout = Rollout(model, next(iter(data.val_dataloader())), data.store, per_image=2)
    words = [word for sample in rollout.samples + rollout.references[0] for one in sample for word in one]
    assert set(map(len, words)) == {1}


def test_a_reused_vocabulary_brings_its_choice(tmp_path):
    first = prepare_sample(tmp_path / "first", rows("spaces"), words="spaces")
    assert prepare_sample(tmp_path, rows("spaces"), vocabulary=first.path).fingerprint == first.fingerprint
    listing = write(tmp_path / "words.json", first.vocabulary.words)
    assert prepare_sample(tmp_path, vocabulary=listing, words="spaces").vocabulary == first.vocabulary
    with pytest.raises(ParacapError, match="made with --words spaces, not ptb"):
        prepare_sample(tmp_path, vocabulary=first.path, words="ptb")


def test_joined_captions_get_no_stop_or_space(tmp_path):
    store = prepare_sample(tmp_path, {17: ["狗在跑", "天很蓝。"]}, words="characters", paragraphs="join")
    assert store.paragraphs(17)[0].text == "狗在跑天很蓝。"


def test_the_default_refuses_what_it_would_spoil_and_a_choice_does_not(tmp_path):
    texts = {1: "一只猫睡在桌子上。", 2: "两只狗在草地上跑。"}
    assert paracap.score(texts, texts, "bleu", tokenizer="ptb")["bleu1"] == pytest.approx(100)
    with pytest.raises(ParacapError, match="--tokenizer characters"):
        paracap.score(texts, texts, "bleu")
    with pytest.raises(ParacapError, match="--words spaces"):
        prepare_sample(tmp_path, rows("spaces"))


@pytest.mark.parametrize(
    ("name", "prediction", "reference", "bleu1"),
    [("spaces", "No big mass .", "no big cyst .", 50), ("characters", "猫 在跑。", "狗在跑。", 75)],
)
def test_both_commands_and_the_toolkit_count_the_same_tokens(
    name, prediction, reference, bleu1, tmp_path, capsys
):
    predictions = str(write(tmp_path / "p.json", {1: prediction, 2: prediction}))
    references = str(write(tmp_path / "r.json", {1: reference, 2: reference}))
    flags = ["--references", references, "--metrics=bleu,sentence_level", f"--tokenizer={name}", "--json"]

    def run(*command):
        main([*command, *flags])
        return json.loads(capsys.readouterr().out)

    scores = run("score", predictions)
    assert [scores["bleu1"], scores["by_position"]["sentence_bleu1"]["mean"][0]] == pytest.approx([bleu1] * 2)
    assert run("score", predictions, "--official")["bleu1"] == pytest.approx(bleu1)
    assert run("compare", predictions, references)["runs"]["p"]["bleu1"]["score"] == pytest.approx(bleu1)

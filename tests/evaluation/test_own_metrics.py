import json

import pytest
import torch
from pytorch_lightning import Trainer

import paracap
from paracap import ParacapError
from paracap.cli.main import main
from paracap.metrics import Marks, Measure
from paracap.metrics.torchmetrics import ParagraphScores
from paracap.models import ImageFlat
from tests.metrics.own import Giving, Letters, Scripted
from tests.running import SHORT, checkpoint, command, fit, in_process, logged

LETTERS = "tests.metrics.own.Letters"
SHORTER, LONGER = {1: "A dog.", 2: "A red bus."}, {1: "A big dog.", 2: "A big red bus."}
REFERENCES = {1: "A dog runs.", 2: "A bus waits."}


@pytest.mark.parametrize(
    "metrics",
    [
        ["cider", Letters(2)],
        ["cider", {"class_path": LETTERS, "init_args": {"weight": 2}}],
        f"[cider, {{class_path: {LETTERS}, init_args: {{weight: 2}}}}]",
    ],
)
def test_every_way_to_name_it_gives_one_result(metrics):
    scores = paracap.score(SHORTER, REFERENCES, metrics)
    assert (scores["letters"], scores.per_image["letters"].tolist()) == (16, [12, 20])
    assert scores == paracap.score(SHORTER, REFERENCES, [Letters(weight=2), "cider"])
    assert scores["signature"] != paracap.score(SHORTER, REFERENCES, ["cider", Letters(3)])["signature"]
    assert "letters     16.00" in str(scores)


def test_the_commands_need_no_references_for_it(tmp_path, capsys):
    for name, texts in {"short": SHORTER, "long": LONGER}.items():
        (tmp_path / f"{name}.json").write_text(json.dumps(texts))
    main(["compare", f"{tmp_path}/short.json", f"{tmp_path}/long.json", f"--metrics={LETTERS}", "--json"])
    result = json.loads(capsys.readouterr().out)
    assert result["runs"]["long"]["letters"]["difference_interval"] == [4, 4]
    assert f"|metric:{LETTERS}|" in result["signature"]
    with pytest.raises(ParacapError, match="pass --references"):
        paracap.score(SHORTER, metrics=["cider", LETTERS])
    with pytest.raises(ParacapError, match="1 missing"):
        paracap.compare([SHORTER, {1: "A dog."}], metrics=LETTERS)


def test_without_references_the_predictions_may_be_a_generator():
    records = ({"image_id": image, "caption": text} for image, text in SHORTER.items())
    assert paracap.score(records, metrics=[Letters(2)])["letters"] == 16


def test_without_references_the_predictions_may_come_from_a_pipe():
    done = command(
        "score", "/dev/stdin", f"--metrics={LETTERS}", "--json", stdin=None, input=json.dumps(SHORTER)
    )
    assert json.loads(done.stdout)["letters"] == 8


def test_a_table_of_scores_is_replaced_whatever_its_keys(tmp_path):
    for value in (1, 2):
        paracap.score(
            SHORTER, metrics=[Giving({"bert-f1": [value, value]})], references=REFERENCES
        ).write_csv(tmp_path / "a.csv")
    assert (tmp_path / "a.csv").read_text().splitlines()[1].startswith("1,2")


def test_a_ratio_is_of_the_sums_and_a_key_may_be_one_that_is_not_in_use():
    metric = Giving({"words": Measure.ratio([1, 0], [1, 3])})
    assert "Words       25.00" in str(paracap.score(SHORTER, REFERENCES, metric))
    assert "25.00 [0.00, 100.00]" in str(paracap.compare([SHORTER, LONGER], REFERENCES, metric))


@pytest.mark.parametrize(
    ("metric", "message"),
    [
        ("nowhere.Metric", "cannot be imported.*PYTHONPATH"),
        ("json.JSONDecoder", "is no metric"),
        (Giving({"reward": [1, 2]}), "is taken"),
        ("paracap.metrics.Metric", "is no metric"),
        (len, "is no metric"),
        ({"class_path": LETTERS, "init_args": {"wait": 2}}, "unexpected keyword argument 'wait'"),
        ({"class_path": LETTERS, "weight": 2}, "at most init_args"),
        (Giving([1, 2]), "return a dict"),
        (Giving({"cider": [1, 2]}), "'cider' of Giving is taken"),
        (Giving({"images": [1, 2]}), "is taken"),
        *[(Giving({"odd": odd}), "one finite number") for odd in (1, [1], [1, None], "ab", [[1, 2], [3, 4]])],
    ],
)
def test_a_mistake_is_named(metric, message):
    with pytest.raises(ParacapError, match=message):
        paracap.score(SHORTER, REFERENCES, ["cider", metric])


def test_marks_alone_are_refused():
    with pytest.raises(ParacapError, match="only marks"):
        paracap.score(SHORTER, REFERENCES, [Giving({"odd": Marks([[], []])})])


def test_a_training_loop_needs_no_references_for_it():
    assert ParagraphScores([Letters()])(["1", "2", "1"], ["ab", "abcd", "ab"])["letters"] == 3
    with pytest.raises(ParacapError, match=r"class_path: paracap\.evaluation\.Chair"):
        ParagraphScores(["chair"])


@pytest.mark.parametrize(("lower_is_better", "epoch"), [(False, 0), (True, 1)])
def test_it_chooses_the_best_checkpoint_also_after_a_resume(lower_is_better, epoch, scene_store, tmp_path):
    settings = SHORT | {"trainer.max_epochs": 2, "trainer.limit_train_batches": 1, "monitor": "val/scripted"}
    settings["model.metrics"] = [Scripted([5, -1], lower_is_better)]
    run = paracap.fit("image_flat", data=scene_store, out=tmp_path, settings=settings)
    assert checkpoint(run / "best.ckpt")["epoch"] == epoch

    more = {"trainer.max_epochs": 3, "model.metrics": [Scripted([2], lower_is_better)]}
    paracap.fit(ckpt_path=run / "last.ckpt", settings=more)
    assert [float(row["val/scripted"]) for row in logged(run, "val/scripted")] == [5, -1, 2]
    assert checkpoint(run / "best.ckpt")["epoch"] == epoch
    tested = in_process(["test", f"--ckpt_path={run}/best.ckpt", "--trainer.accelerator=cpu"])
    assert tested["test/scripted"] == 5


def test_a_monitor_that_is_not_logged_is_refused_before_training(scene_store, tmp_path):
    flags = [f"--model.metrics+={LETTERS}", "--monitor=leters", "--trainer.num_sanity_val_steps=1"]
    with pytest.raises(ParacapError, match=r"'leters', but validation gives only .*cider.*letters"):
        fit(scene_store, tmp_path, "image_flat", *flags)
    assert not (tmp_path / "metrics.csv").exists()


def test_a_model_takes_an_instance_and_its_checkpoint_stays_plain(scene_store, tmp_path):
    data = paracap.ParagraphDataModule(scene_store.path, max_words=12)
    model = ImageFlat(data.spec, hidden_size=8, metrics=["rouge_l", Scripted([7])])
    trainer = Trainer(accelerator="cpu", logger=False, enable_progress_bar=False)
    assert trainer.validate(model, data, verbose=False)[0]["val/scripted"] == 7
    trainer.save_checkpoint(tmp_path / "own.ckpt")
    assert torch.load(tmp_path / "own.ckpt", weights_only=True)["hyper_parameters"]["metrics"] == ["rouge_l"]

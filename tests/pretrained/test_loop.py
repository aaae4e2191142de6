"""Improving a model on one's own folder: from reviewed paragraphs, or from the photos alone."""

import json
import shutil

import pytest

import paracap
from paracap import ParacapError
from paracap.cli.main import main
from paracap.workflows import finetune
from tests.captioning.stub import knowing
from tests.pretrained.models import TEXTS
from tests.pretrained.runs import SETTINGS
from tests.running import command, logged
from tests.vision.samples import detr


@pytest.fixture
def reviewed(album, server, tmp_path):
    """Of twelve photos, nine are edited and one is accepted."""
    server.answer, folder = knowing("A dog runs.", {}), shutil.copytree(album, tmp_path / "album")
    review = paracap.Review(folder)
    review.caption(paracap.pretrained(server=server.url))
    with pytest.raises(ParacapError, match="has 0 reviewed paragraphs"):
        paracap.finetune(folder, out=tmp_path / "tuned")
    for number in range(9):
        review.save(f"{number}.png", TEXTS[number % 4])
    review.accept("9.png")
    return folder


def test_only_reviewed_paragraphs_are_learnt_and_too_few_give_no_verdict(reviewed, bases, tmp_path, capsys):
    arguments = [
        "finetune",
        str(reviewed),
        f"--out={tmp_path / 'tuned'}",
        f"--pretrained={bases['idefics3']}",
    ]
    main([*arguments, "--epochs=1"])
    assert "With 2 held-out photos, there are too few to tell" in capsys.readouterr().out
    store = paracap.Store(tmp_path / "tuned" / "store")
    texts = {image: store.texts(image) for split in store.splits.values() for image in split}
    assert texts == {str(number): [TEXTS[number % 4]] for number in range(9)} | {"9": ["A dog runs."]}
    with pytest.raises(SystemExit):
        main(arguments)
    assert "holds a trained model" in capsys.readouterr().err


def test_the_verdict_is_on_photos_that_training_never_saw(reviewed, bases, tmp_path, monkeypatch):
    monkeypatch.setattr(finetune, "FEWEST_HELD_OUT", 2)
    monkeypatch.setattr(paracap.captioning.loading, "DEFAULT_DETECTOR", str(tmp_path / "absent"))
    out = tmp_path / "tuned"
    result = paracap.finetune(reviewed, out=out, pretrained=bases["idefics3"], epochs=1)
    for name in ("untuned", "fine-tuned"):
        ids = [str(row["image_id"]) for row in json.loads((out / f"{name}.json").read_text())]
        assert ids == paracap.Store(out / "store").split("test")
    assert paracap.load(result.checkpoint).backend.generator().decoding.min_paragraph_words == 0
    assert result.verdict.startswith("On 2 held-out photos, the fine-tuned model")


@pytest.mark.parametrize(
    ("better", "worse", "outcome"),
    [(20, 0, "beats"), (0, 20, "is worse than"), (10, 10, "cannot be told from")],
)
def test_the_verdict_follows_the_interval(better, worse, outcome):
    references = {str(image): "a dog runs" for image in range(20)}
    runs = {
        name: {image: text if int(image) % 20 in own else "a cat" for image, text in references.items()}
        for name, own in (("untuned", range(20 - worse, 20)), ("fine-tuned", range(better)))
    }
    assert f"model {outcome} the" in finetune.verdict_of(
        paracap.compare(runs, references, "rouge_l"), "rouge_l"
    )


def test_the_truth_reward_trains_beside_coverage_on_two_processes(stores, bases, album, tmp_path):
    checking = {
        "images": str(album),
        "checker": str(bases["llava"]),
        "detector": str(detr(tmp_path / "detr")),
    }
    rewards = [{"class_path": "TruthReward", "init_args": checking}, {"class_path": "CoverageReward"}]
    settings = SETTINGS | {
        "reward": rewards,
        "trainer.devices": 2,
        "trainer.max_epochs": 0,
        "self_critical.samples": 2,
    }
    flags = [
        f"--{name}={value if isinstance(value, str) else json.dumps(value)}"
        for name, value in settings.items()
    ]
    command(
        "fit",
        "-c",
        "pretrained",
        f"--data.path={stores['idefics3'].path}",
        f"--out={tmp_path / 'run'}",
        *flags,
    )
    [row] = logged(tmp_path / "run", "val/reward_truth")
    assert 0 < float(row["val/reward_truth"]) < 1
    assert float(row["val/reward"]) == pytest.approx(
        float(row["val/reward_truth"]) + float(row["val/reward_coverage"])
    )


def test_a_checkpoint_is_checked_by_the_model_that_is_named(tuned, bases, album):
    captioner = paracap.load(tuned / "best.ckpt", checker=bases["llava"], detector="none")
    checked, own = (captioner.caption(album / "0.png", check=check) for check in (None, False))
    assert (len(checked.support), own.support) == (len(checked.sentences), None)
    assert checked.sentences[0][:3] in own.text

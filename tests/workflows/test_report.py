import shutil

import numpy as np
import pytest

import paracap
from paracap import ParacapError
from paracap.cli.main import main
from paracap.evaluation import score as scoring
from paracap.reporting.gallery import evenly_ranked


def test_the_command_reports_on_a_store_without_boxes(trained, scene_store, tmp_path, capsys, caplog):
    ids = scene_store.splits["val"]
    for image in ids:
        np.save(tmp_path / f"{image}.npy", scene_store.regions(image).features)
    rows = "".join(f"{image},A shape.,val\n" for image in ids) + f"{ids[0]}0,A shape.,train\n"
    shutil.copy(tmp_path / f"{ids[0]}.npy", tmp_path / f"{ids[0]}0.npy")
    (tmp_path / "texts.csv").write_text(f"image_id,paragraph,split\n{rows}")
    features = list(tmp_path.glob("*.npy"))
    store = paracap.prepare(
        tmp_path / "texts.csv", features, out=tmp_path / "s", tagger="textblob", min_count=1
    )
    checkpoint = shutil.copy(trained / "best.ckpt", tmp_path)
    (tmp_path / "metrics.csv").write_text("another program's file")

    out = tmp_path / "new" / "page.html"
    flags = ["--split=val", "--metrics=rouge_l", "--gallery=3", "--min-sentences=2", "--max-sentences=2"]
    main(["report", checkpoint, f"--data={store.path}", f"--out={out}", *flags])
    page = out.read_text(encoding="utf-8")
    assert str(out) in capsys.readouterr().out
    assert "without the training curves" in caplog.text
    assert "3 of 5 images" in page
    assert (page.count("<article"), page.count('class="sentence')) == (3, 6)
    assert "min_sentences 2" in page
    assert "Topics of" in page
    assert not any(part in page for part in ("<svg", "Point at a sentence", "Attention of"))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda run: {"out": run / "best.ckpt"}, "no place for a page"),
        (lambda run: {"out": run / "best.ckpt" / "page.html"}, "cannot be written"),
        (lambda run: {"runs": [run / "best.ckpt", run / "best.ckpt"]}, "named twice"),
        (lambda run: {"runs": [run / "best.ckpt", run / "gone.ckpt"]}, "gone.ckpt"),
        (lambda run: {"runs": []}, "no checkpoint"),
        (lambda run: {"data": None}, "is a checkpoint; name a store"),
        (lambda run: {"runs": {"mine": {1: "A dog."}}, "method": "beam"}, "not decoded again"),
        (lambda run: {"images": run}, "holds no photos"),
        (lambda run: {"split": "tset"}, "choose from"),
        (lambda run: {"metrics": "spice"}, "no metric"),
        (lambda run: {"gallery": 0}, "at least 1"),
        (lambda run: {"beam_size": 2}, "no effect"),
    ],
)
def test_a_mistake_is_refused_before_any_captioning(trained, scene_store, tmp_path, capsys, change, message):
    usual = {"runs": trained / "best.ckpt", "data": scene_store, "out": tmp_path / "report.html"}
    with pytest.raises(ParacapError, match=message):
        paracap.report(**usual | change(trained))
    assert "Captions" not in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_photos_of_other_images_are_refused(trained, scene_store, tmp_path):
    training_photo = scene_store.path.with_name("pictures") / "1.png"
    with pytest.raises(ParacapError, match="no photo is of an image of this split"):
        paracap.report(trained / "best.ckpt", scene_store, tmp_path / "report.html", images=training_photo)


def test_two_checkpoints_take_their_names_and_are_scored_once(trained, scene_store, tmp_path, monkeypatch):
    evaluators, make = [], scoring.Evaluator
    monkeypatch.setattr(scoring, "Evaluator", lambda *a, **k: evaluators.append(a) or make(*a, **k))
    out, checkpoints = tmp_path / "page.html", [str(trained / name) for name in ("best.ckpt", "last.ckpt")]
    flags = [f"--data={scene_store.path}", f"--out={out}", "--metrics=rouge_l", "--names=chosen, latest"]
    main(["report", *checkpoints, *flags])
    assert "Differences from chosen" in out.read_text(encoding="utf-8")
    assert len(evaluators) == 1


def test_an_image_with_two_different_photos_shows_neither(trained, scene_store, tmp_path, caplog):
    copied, doubtful, other, *_ = scene_store.splits["test"]
    pictures = scene_store.path.with_name("pictures")
    (tmp_path / "more").mkdir()
    shutil.copy(pictures / f"{copied}.png", tmp_path / "more")
    shutil.copy(pictures / f"{other}.png", tmp_path / "more" / f"{doubtful}.png")
    options = {"images": [pictures, tmp_path / "more"], "metrics": "rouge_l"}
    page = paracap.report(trained / "best.ckpt", scene_store, tmp_path / "page.html", **options)
    assert page.read_text(encoding="utf-8").count('class="photo"') == 4
    assert f"'{doubtful}' is shown without its photo: it could be" in caplog.text


def test_the_gallery_spans_the_ranking():
    scores = np.array([3, 0, 4, 1, 2])
    assert scores[evenly_ranked(scores, 3)].tolist() == [4, 2, 0]
    assert scores[evenly_ranked(scores, 9)].tolist() == [4, 3, 2, 1, 0]


def test_a_caption_has_a_topic_for_each_sentence(trained, scene_store):
    caption = paracap.load(trained / "best.ckpt").caption(scene_store.regions(1), min_sentences=3)
    assert caption.topics.shape == (len(caption.sentences), 16)
    assert len(np.unique(caption.topics, axis=0)) == len(caption.sentences)


def test_predictions_stand_beside_a_checkpoint(trained, scene_store, tmp_path):
    people = {image: scene_store.texts(image)[0] for image in scene_store.split("test")}
    runs = {"people": people, "model": trained / "best.ckpt"}
    page = paracap.report(runs, scene_store, tmp_path / "page.html", metrics="rouge_l").read_text(
        encoding="utf-8"
    )
    assert "Differences from people" in page
    assert "Topics of model" in page

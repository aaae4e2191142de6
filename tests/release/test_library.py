"""The calls and examples that the manual and the notebooks show, on a release's files."""

import csv
import runpy
import sys
from pathlib import Path

import pytest
from PIL import Image
from pytorch_lightning import Trainer

import paracap
from paracap.cli.main import main

DECODING = {
    "greedy": {"trigram_penalty": 2, "distinct_sentences": True, "stop_threshold": 0.6},
    "sample": {"temperature": 0.7, "top_k": 5, "top_p": 0.9, "seed": 1},
    "beam": {"beam_size": 2, "length_penalty": 0.5, "min_paragraph_words": 3, "max_paragraph_words": 40},
    "mbr": {"candidates": 2},
}
SCORE_KEYS = [
    *("bleu1", "bleu2", "bleu3", "bleu4", "rouge_l", "cider", "by_position"),
    *(
        f"sentence_{key}{end}"
        for key in ("bleu1", "bleu2", "bleu3", "bleu4", "cider")
        for end in ("", "_margin")
    ),
    *(
        start + key
        for start in ("", "reference_")
        for key in (
            *("immediate_repetition", "delayed_repetition", "repeated_trigrams", "bad_endings", "coverage"),
            *("object_precision", "words", "sentences", "distinct_first_sentences"),
            *(f"distinct{n}" for n in (1, 2, 3, 4)),
        )
    ),
]
TABLES = [*(f"bypass-table{number}" for number in (1, 2, 3, 4)), "cae-lstm-table1", "cae-lstm-fig5"]
QUIET = {"accelerator": "cpu", "enable_progress_bar": False, "enable_model_summary": False}


@pytest.fixture
def store(frozen):
    return paracap.Store("store")


@pytest.fixture
def captioner(frozen):
    return paracap.load("checkpoints/bypass_xe.ckpt", device="cpu")


@pytest.fixture
def runs(store, captioner):
    return {method: captioner.caption_store(store, "test", method=method) for method in ("greedy", "sample")}


def test_scenes_become_a_store(tmp_path):
    from paracap.data.scenes import write_scenes

    files = write_scenes(tmp_path, 10)
    store = paracap.prepare(
        files.annotations, files.features, splits=files.splits, tagger="textblob", out=tmp_path / "store"
    )
    image = store.splits["test"][0]
    assert list(store.split("test")) == [image]
    assert Path(store.path) == tmp_path / "store"
    assert all(files.scenes[image].check(store.paragraphs(int(image))[0].text))
    assert Path(files.picture(image)).parent == files.pictures
    regions = store.regions(int(image))
    assert regions.boxes.shape == (len(regions.features), 4)
    assert (regions.size, regions.scores) == (Image.open(files.picture(image)).size, None)


@pytest.mark.parametrize(("method", "options"), DECODING.items())
def test_a_caption_has_its_parts_by_every_method(method, options, store, captioner):
    regions = store.regions(store.split("test")[0])
    caption = captioner.caption(
        regions, method=method, min_sentences=2, max_sentences=2, max_words=9, **options
    )
    assert caption.text == " ".join(caption.sentences)
    assert caption.attention.shape == (2, len(regions.features))
    assert len(caption.topics) == 2
    assert (caption.boxes == regions.boxes).all()
    assert (caption.size, caption.photo) == (regions.size, None)


def test_features_are_captioned_as_arrays_and_files(store, captioner, runs):
    assert captioner.caption(store.regions(44).features).text == runs["greedy"]["44"]
    assert captioner.caption_files("store").items() >= runs["greedy"].items()


def test_scores_have_their_keys_and_attributes(store, runs):
    scores = paracap.score(runs["greedy"], store, metrics="bleu,rouge_l,cider,sentence_level,diagnostics")
    assert set(SCORE_KEYS) <= set(scores)
    assert len(scores.per_image["cider"]) == len(scores.ids) == 5
    scores.write_csv("images.csv")
    assert len(Path("images.csv").read_text().splitlines()) == 6


def test_score_and_compare_take_their_flags_as_keywords(store, runs):
    options = {"split": "test", "subset": True, "first_reference": True, "idf": "store"}
    options |= {"objects": ["circle"], "skip_absent_positions": True, "encoding": "utf-8"}
    options |= dict.fromkeys(["id_column", "text_column", "reference_id_column", "reference_text_column"])
    scores = paracap.score(runs["sample"], store, metrics="cider", official=False, **options)
    compared = paracap.compare(runs, store, metrics="cider", resamples=100, seed=1, **options)
    cider = compared["runs"]["sample"]["cider"]
    assert cider.keys() >= {"score", "interval", "difference", "difference_interval", "p"}
    assert cider["score"] == pytest.approx(scores["cider"])


def test_sheets_are_exported_and_tallied(runs):
    sheets = paracap.export_rating(runs, "store", "study", raters=3)
    assert list(sheets) == [Path(f"study/sheets/rater-{number}.csv") for number in (1, 2, 3)]
    for sheet in sheets:
        rows = list(csv.DictReader(sheet.read_text("utf-8-sig").splitlines()))
        with sheet.open("w", newline="") as file:
            table = csv.DictWriter(file, ["item", "image", "paragraph", "human_or_machine"])
            table.writeheader()
            table.writerows(row | {"human_or_machine": "human"} for row in rows)
    assert paracap.tally_rating("study/sheets", "study/key.json")["sources"]["greedy"]["judged_human"] == 100


def test_the_metric_of_a_training_loop_equals_score():
    from paracap.metrics.torchmetrics import ParagraphScores

    ids, texts, references = ["1", "2"], ["A dog runs.", "A red bus."], [["A dog runs on."], ["A bus waits."]]
    metric = ParagraphScores(["cider", "diagnostics"], objects=["dog", "bus"])
    metric.update(ids, texts, references)
    scores = paracap.score(dict(enumerate(texts)), dict(enumerate(references)), metrics="cider")
    assert float(metric.compute()["cider"]) == pytest.approx(scores["cider"])


def test_the_plots_take_what_the_library_gives(store, captioner, runs):
    from paracap import reporting

    captions = captioner.caption([store.regions(image) for image in store.split("test")])
    scores = {name: paracap.score(run, store, metrics="cider,sentence_level") for name, run in runs.items()}
    figures = [
        reporting.plot_attention(captions[0]),
        reporting.plot_topics(captions, clusters=2, seed=0),
        reporting.plot_by_position(scores),
        reporting.plot_gains(scores, baseline="greedy"),
        reporting.plot_training("cross_entropy", "self_critical"),
    ]
    assert all(figure.axes for figure in figures)
    assert max(reporting.draw_regions(captions[0].boxes, captions[0].size, side=64).size) == 64


def test_a_report_takes_its_flags_as_keywords(frozen):
    options = {"split": "val", "gallery": 2, "metrics": "cider", "device": "cpu", "progress": False}
    paracap.report({"Flat": "checkpoints/image_flat.ckpt"}, "store", "page.html", method="beam", **options)
    assert "Flat" in Path("page.html").read_text("utf-8")


def test_every_table_is_planned(frozen, capsys):
    main(["reproduce", *TABLES, "--data", "store", "--out", "tables", "-c", "small", "--dry-run"])
    planned = capsys.readouterr().out
    assert all(recipe in planned for recipe in ("baseline_timenorm", "updown_self_critical", "lstm_att"))


def test_a_trainer_of_one_s_own_trains_both_phases(frozen):
    from paracap.models import Bypass
    from paracap.rewards import ReplacementReward, SelfCritical

    data = paracap.ParagraphDataModule("store", length_pool=1)
    model = Bypass(data.spec, hidden_size=8, embedding_size=8, region_size=8)
    assert model.use_tuned_paths
    assert model.loss_weights["words"] == 5
    Trainer(max_steps=1, logger=False, **QUIET).fit(model, data)
    trainer = Trainer(max_steps=1, logger=False, callbacks=[ReplacementReward(), SelfCritical()], **QUIET)
    trainer.fit(model, data)
    assert "train/reward" in trainer.callback_metrics
    trainer.save_checkpoint("own.ckpt")
    assert all(paracap.load("own.ckpt").caption_store("store", "test").values())


@pytest.fixture
def example(frozen, monkeypatch):
    """The files of the released page on extending. Today's page has a package of the same name."""

    def forget():
        for name in [name for name in sys.modules if name.partition(".")[0] == "my_lab"]:
            del sys.modules[name]

    monkeypatch.chdir(frozen / "extending")
    monkeypatch.syspath_prepend(frozen / "extending")
    forget()
    yield
    forget()


def test_the_released_examples_of_extending_run_unchanged(example, monkeypatch):
    monkeypatch.setattr("sys.argv", ["check_pooled.py", "../store"])
    runpy.run_path("check_pooled.py")

    settings = {f"trainer.{name}": value for name, value in QUIET.items()}
    settings |= {"trainer.max_epochs": 1, "self_critical.epochs": 1, "data.max_words": 6}
    settings |= {"trainer.logger": [], "trainer.log_every_n_steps": 1}
    run = paracap.fit("pooled.yaml", "small", "colours.yaml", data="../store", settings=settings)
    assert "train/reward" in (run / "metrics.csv").read_text()
    captioner = paracap.load(run / "best.ckpt")
    assert type(captioner.model).__name__ == "PooledGRU"
    for method in DECODING:
        assert all(captioner.caption_store("../store", method=method, **DECODING[method]).values())

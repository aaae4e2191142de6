"""A user's table: one made for real with two seeds, and files that are only planned or refused."""

import csv
import json
import re
import shutil

import pytest
import yaml

import paracap
from paracap.cli.main import main
from paracap.metrics import Metric
from paracap.reproduction import execution
from paracap.reproduction.runs import Study
from paracap.reproduction.table_reader import read_table
from tests.running import ROOT, SHORT, checkpoint, in_process
from tests.vision import samples

ODD = r"=R&D_1 | 50% <b>\input{x}"
TABLE = rf"""
title: "Rewards & starts"
columns: [cider, chair_i]
overlays: [short.yaml]
scoring:
  true_objects: objects.json
  synonyms: synonyms.txt
  metrics: [{{class_path: {__name__}.Letters, init_args: {{letter: e}}}}]
rows:
  Start: updown
  Brief:
    recipe: updown
    decoding: {{max_sentences: 1, max_words: 2, trigram_penalty: inf}}
  '{ODD}':
    start: Start
    settings:
      reward: paracap.rewards.ParagraphReward
      self_critical: {{samples: 2, learning_rate: 1e-2}}
    checkpoint: last
    note: A stand-in for 100% of it.
  People:
    published: {{cider: 28.55}}
claims:
  - {{row: '{ODD}', beats: Start}}
  - {{row: Brief, beats: Start, metrics: letters}}
  - {{row: Brief, scores_above: Start, metrics: letters}}
"""
SEEDS = [1, 2]


class Letters(Metric):
    lower_is_better = True

    def __init__(self, letter):
        self.letter, self.bonus = letter, 0

    def score(self, paragraphs, images):
        return {"letters": [text.count(self.letter) + self.bonus for text in paragraphs]}


@pytest.fixture(scope="module")
def made(scene_store, tmp_path_factory):
    """The runs are trained in this process, which saves starting four others."""
    folder = tmp_path_factory.mktemp("own")
    (folder / "short.yaml").write_text(yaml.safe_dump(SHORT))
    ids = [*scene_store.split("test"), *scene_store.split("val")]
    (folder / "objects.json").write_text(json.dumps({image: ["circle"] for image in ids}))
    (folder / "synonyms.txt").write_text("circle\nsquare\nshape\n")
    (folder / "mine.yaml").write_text(TABLE)
    rows = list(read_table(folder / "mine.yaml").rows.values())
    for run in Study(scene_store, folder / "out", ()).runs_for(rows, SEEDS):
        execution.begin(run)
        in_process(run.arguments())
        run.update_record(trained=True)
    return folder, reproduce(folder, scene_store)


@pytest.fixture
def folder(made, tmp_path):
    return shutil.copytree(made[0], tmp_path / "moved")


def reproduce(folder, store, **options):
    options = {"data": store, "out": folder / "out", "seeds": SEEDS, "progress": False} | options
    return paracap.reproduce(folder / "mine.yaml", **options).get("mine")


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def runs_of(made, label):
    return [made[0] / "out" / "runs" / made[1]["rows"][label]["run"] / f"seed{seed}" for seed in SEEDS]


def test_a_row_trains_on_from_its_start_with_its_settings(made):
    assert len(list((made[0] / "out" / "runs").iterdir())) == 2
    assert runs_of(made, "Brief") == runs_of(made, "Start")
    for run, start in zip(runs_of(made, ODD), runs_of(made, "Start"), strict=True):
        config = yaml.safe_load((run / "config.yaml").read_text())
        assert config["init_from"] == str(start / "best.ckpt")
        assert [config["self_critical"][key] for key in ("samples", "learning_rate", "epochs")] == [
            2,
            0.01,
            1,
        ]
        assert checkpoint(run / "last.ckpt")["paracap"]["phase"] == "self_critical"
    assert made[1]["rows"]["Brief"]["scores"]["words"]["mean"] <= 2


def write_better_predictions(folder, store):
    """The runs are too short to score. Each file gets another share of the references' words."""
    for number, path in enumerate(sorted(folder.glob("out/runs/*/*/predictions*.json"))):
        words = {image: store.paragraphs(image)[0].text.split() for image in store.split("test")}
        path.write_text(json.dumps({image: " ".join(own[: 15 + 4 * number]) for image, own in words.items()}))


def test_claims_have_the_figures_of_compare_over_the_seeds(folder, scene_store):
    write_better_predictions(folder, scene_store)
    made = folder, reproduce(folder, scene_store)
    runs = {
        "start": [run / "predictions.json" for run in runs_of(made, "Start")],
        "reward": [run / "predictions_last.json" for run in runs_of(made, ODD)],
    }
    options = {"true_objects": folder / "objects.json", "synonyms": folder / "synonyms.txt"}
    compared = paracap.compare(runs, scene_store, "cider,chair", **options)["runs"]["reward"]
    cider, chair = made[1]["claims"][:2]
    for claim in (cider, cider["no_length_penalty"], chair):
        expected = compared[claim["metric"]]
        assert (claim["difference"], claim["p"]) == (expected["difference"], expected["p"])
        assert claim["interval"] == expected["difference_interval"]
        assert made[1]["rows"][ODD]["scores"][claim["metric"]]["interval"] == expected["interval"]
    assert cider["difference"] != 0


def test_beating_goes_by_the_metrics_direction(folder, scene_store):
    texts = dict.fromkeys(scene_store.split("test"), "e" * 9)
    for path in (folder / "out" / "runs").glob("*/*/predictions.json"):
        path.write_text(json.dumps(texts))
    assert [claim["verdict"] for claim in reproduce(folder, scene_store)["claims"][2:]] == [
        "held",
        "reversed",
    ]


def test_a_file_of_predictions_is_a_row(folder, scene_store):
    write_better_predictions(folder, scene_store)
    ids = [*scene_store.split("test"), *scene_store.split("val")]
    theirs = {image: scene_store.texts(image)[0] for image in ids}
    (folder / "theirs.json").write_text(json.dumps(theirs))
    edit(
        folder / "mine.yaml",
        "claims:",
        "  Theirs: {predictions: theirs.json}\nclaims:\n  - {row: Theirs, beats: Start}",
    )
    before = set(folder.iterdir())
    table = reproduce(folder, scene_store)
    cider = table["rows"]["Theirs"]["scores"]["cider"]
    assert cider["by_seed"] == [
        paracap.score(theirs, scene_store, "cider", split="test", subset=True)["cider"]
    ]
    assert (
        table["claims"][0]["difference"] == cider["mean"] - table["rows"]["Start"]["scores"]["cider"]["mean"]
    )
    assert re.search(rf"Theirs +& +\\textbf\{{{cider['mean']:.2f}\}}", (folder / "out/mine.tex").read_text())
    line = list(csv.DictReader((folder / "out/mine.csv").read_text().splitlines()))[-1]
    assert [float(line["cider_low"]), float(line["cider_high"])] == cider["interval"]
    assert (line["seed"], line["best"].split()[0]) == ("", "cider")
    assert set(folder.iterdir()) == before
    (folder / "theirs.json").write_text(json.dumps({image: theirs[image] for image in ids[1:]}))
    with pytest.raises(paracap.ParacapError, match=f"row 'Theirs': .*lacks '{ids[0]}'"):
        reproduce(folder, scene_store, dry_run=True)


def test_labels_and_notes_stay_text(made):
    latex, markdown, seeds = ((made[0] / "out" / f"mine.{one}").read_text() for one in ("tex", "md", "csv"))
    assert r"=R\&D\_1 \textbar{} 50\% \textless{}b\textgreater{}\textbackslash{}input\{x\} (1)" in latex
    assert "\n(1) A stand-in for 100\\% of it.\n" in latex
    assert r"=R\&D\_1 \| 50% \<b\>\\input{x} (1)" in markdown
    assert re.search(r"CIDEr \| +CIDEr, no length penalty \| +CHAIRi \| +letters \| +Words", markdown)
    assert re.search(r"People, published +\| +28.55 \|", markdown)
    lines = list(csv.DictReader(seeds.splitlines()))
    assert [(line["row"], line["seed"]) for line in lines[-2:]] == [(f"'{ODD}", "1"), (f"'{ODD}", "2")]
    assert [float(line["cider"]) for line in lines[:2]] == made[1]["rows"]["Start"]["scores"]["cider"][
        "by_seed"
    ]


def test_new_labels_and_another_split_train_nothing(made, folder, scene_store, capsys):
    edit(folder / "mine.yaml", "Start", "Up-Down")
    trained = {path: path.stat().st_mtime_ns for path in folder.rglob("*.ckpt")}
    places = ["--data", str(scene_store.path), "--out", str(folder / "out")]
    main(["reproduce", str(folder / "mine.yaml"), *places, "--seeds", "1", "--split", "val"])
    assert "(5 validation images, one seed)" in capsys.readouterr().out
    assert {path: path.stat().st_mtime_ns for path in folder.rglob("*.ckpt")} == trained
    row = json.loads((folder / "out" / "mine-val.json").read_text())["rows"]["Up-Down"]
    validated = checkpoint(runs_of(made, "Start")[0] / "best.ckpt")["paracap"]["val_cider"]
    assert row["scores"]["cider"]["mean"] == pytest.approx(validated, abs=1e-3)


def test_no_score_outlives_a_change_of_its_metric(folder, scene_store):
    def mean(table, key):
        return table["rows"]["Start"]["scores"][key]["mean"]

    write_better_predictions(folder, scene_store)
    earlier = reproduce(folder, scene_store)
    edit(folder / "mine.yaml", "  metrics: [{class_path", "#")
    edit(folder / "synonyms.txt", "circle\nsquare\nshape", "circle, square, shape")
    instance = Letters("e")
    instance.bonus = 1  # which its signature does not show
    table = reproduce(folder, scene_store, metrics=[instance])
    assert mean(table, "letters") == pytest.approx(mean(earlier, "letters") + 1)
    assert mean(table, "chair_i") == 0 < mean(earlier, "chair_i")
    assert table["signature"] != earlier["signature"]


def test_image_text_scores_are_kept_until_a_photo_changes(folder, scene_store):
    def clip_score():
        table = reproduce(folder, scene_store, seeds=1, subset=True, **options)
        assert "Only 4 of the images count for CLIPScore, Retrieval at 1." in table["notes"]
        assert (table["images"], table["metrics"][-2:]) == (5, ["clip_score", "retrieval_at_1"])
        expected = paracap.score(run / "predictions.json", scene_store, "image_text", subset=True, **options)
        assert table["rows"]["Start"]["scores"]["clip_score"]["mean"] == pytest.approx(expected["clip_score"])
        return expected["clip_score"], (run / "predictions.image_text.npz").stat().st_mtime_ns

    write_better_predictions(folder, scene_store)
    run = next(folder.glob("out/runs/*/seed1/predictions.json")).parent
    options = {"images": folder / "photos", "encoder": samples.image_text_encoder(folder / "clip")}
    options["images"].mkdir()
    for number, image in enumerate(scene_store.split("test")[1:]):
        samples.photo(number).save(photo := options["images"] / f"{image}.png")
    with pytest.raises(paracap.ParacapError, match=r"no photo for 1 of the 5 images.*--subset"):
        reproduce(folder, scene_store, **options)
    first = clip_score()
    assert clip_score() == first
    samples.photo(9).save(photo)
    assert clip_score()[1] != first[1]


def test_a_csv_of_the_users_is_not_replaced(folder, scene_store):
    (folder / "out" / "mine.csv").write_text("my,own\n")
    with pytest.raises(paracap.ParacapError, match=r"mine.csv exists and is not a table"):
        reproduce(folder, scene_store)


def trainings(tmp_path, rows):
    (tmp_path / "mine.yaml").write_text(f"rows: {rows}")
    return [row.training for row in read_table(tmp_path / "mine.yaml").rows.values()]


def test_rows_that_differ_only_in_the_second_phase_share_the_first(tmp_path):
    shutil.copy(ROOT / "experiments" / "bypass.yaml", tmp_path / "copy.yaml")
    *sharing, wider = trainings(
        tmp_path,
        """{a: bypass, b: {recipe: bypass, settings: {self_critical.samples: 5}}, c: copy.yaml,
        d: {recipe: bypass_xe, settings: {reward: paracap.rewards.IncrementalReward}},
        e: {recipe: bypass, settings: {model.hidden_size: 600}}}""",
    )
    assert {one.start.name for one in sharing} == {"bypass_xe"} != {wider.start.name}
    assert len({*sharing, wider}) == 5


def test_a_rows_settings_overrule_the_commands_overlays(scene_store, tmp_path, trained, capsys):
    trainings(
        tmp_path,
        f"""{{a: {{recipe: tdc, settings: {{trainer.max_epochs: 2}}}},
        b: {{recipe: bypass, start: {trained}/best.ckpt}}}}""",
    )
    (tmp_path / "short.yaml").write_text(yaml.safe_dump(SHORT))
    reproduce(tmp_path, scene_store, seeds=0, overlays=tmp_path / "short.yaml", dry_run=True)
    first, other, second = capsys.readouterr().out.splitlines()[1::2]
    assert "short.yaml --trainer.max_epochs=2 --reward null" in first
    assert other.endswith(f"--init_from {trained}/best.ckpt")
    assert second.endswith(f"--init_from {first.rpartition(' ')[2]}/best.ckpt")


TWO = "rows: {a: updown, b: image_flat}\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("model: {hidden_size: 8}", "There are no rows"),
        ("rows: [updown]", "rows is .* Write it as"),
        ("rows:\n  a: updown\n  a: tdc", "line 3: the key 'a' comes twice"),
        ("rows: {0.5: updown}", "The label 0.5 is not text"),
        ("rows: {a: }", "row 'a': It names nothing to train"),
        ("rows: {a: updwn}", "row 'a': updwn is neither a file nor a shipped recipe"),
        ("rows: {a: small}", "row 'a': small names no model"),
        ("rows: {a: {recipe: updown, overlay: small}}", "row 'a': A row has no key 'overlay'"),
        ("rows: {a: {recipe: updown, start: b}}", "row 'a': The start 'b' is no recipe, checkpoint or row"),
        ("rows: {a: {recipe: tdc, start: b}, b: {recipe: tdc, start: a}}", "go in a circle"),
        ("rows: {a: updown, b: {start: a, decoding: {method: beam}}}", "row 'b': It has no recipe"),
        ("rows: {a: {recipe: updown, settings: {seed_everything: 1}}}", "sets seed_everything"),
        ("rows: {a: {recipe: updown, settings: {data.path: other}}}", "sets data.path"),
        ("rows: {a: {recipe: updown, settings: {self_critical.samples: 5}}}", "but has no reward"),
        ("rows: {a: {recipe: updown, settings: {model.hiden_size: 8}}}", "row 'a': .*hiden_size"),
        ("rows: {a: {recipe: tdc, settings: {self_critical.samples: 0}}}", "samples must be at least 1"),
        ("rows: {a: {recipe: updown, settings: {reward: nowhere.Reward}}}", "row 'a': .*nowhere"),
        ("rows: {a: {recipe: updown, settings: {monitor: chair_i}}}", "row 'a': monitor is 'chair_i'"),
        ("rows: {a: {recipe: updown, decoding: {beam_size: wide}}}", "row 'a': decoding: .*beam_size"),
        ("rows: {a: {recipe: updown, decoding: {beam_size: 3}}}", "row 'a': beam_size has no effect"),
        ("rows: {a: updown, b: {start: a, settings: {model.hidden_size: 8}}}", "row 'b': It cannot take the"),
        ("rows: {a: {recipe: updown, published: {cider: '26,04'}}}", "published cider is '26,04'"),
        (TWO + "columns: [bleu]", "columns: There is no score 'bleu'"),
        (TWO + "columns: [chair_i]", "chair_i needs true_objects"),
        (TWO + "figure: by_position", "needs a column such as sentence_cider"),
        (TWO + "claims: [a beats b]", "claim 1: A claim is 'a beats b'"),
        (TWO + "claims: [{row: a, beats: c}]", "claim 1: 'c' is no row"),
        (TWO + "claims: [{row: a, beats: b, metrics: distinct1}]", "claim 1: distinct1 has no interval"),
        (TWO + "scoring: {metrics: nowhere.Metric}", "scoring: the metric 'nowhere.Metric' cannot be"),
        (TWO + "scoring: {true_objects: objects.json}", "no true objects for 5 of the 5 images"),
    ],
)
def test_a_mistake_is_named_before_anything_is_written(scene_store, tmp_path, text, message):
    (tmp_path / "mine.yaml").write_text(text)
    (tmp_path / "objects.json").write_text('{"elsewhere": ["dog"]}')
    with pytest.raises(paracap.ParacapError, match=rf"mine\.yaml.*{message}"):
        reproduce(tmp_path, scene_store)
    assert not (tmp_path / "out").exists()


def test_the_manuals_table_is_planned(scene_store, tmp_path, capsys):
    example = re.search(
        r"```yaml\n(.*?)```", (ROOT / "docs/reference/tables.md").read_text("utf-8"), re.DOTALL
    )
    (tmp_path / "mine.yaml").write_text(example[1])
    (tmp_path / "theirs.json").write_text(json.dumps(dict.fromkeys(scene_store.split("test"), "A circle.")))
    reproduce(tmp_path, scene_store, seeds=0, overlays="small", dry_run=True)
    assert capsys.readouterr().out.count("# train") == 3

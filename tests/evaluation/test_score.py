import csv
import json
import os
import re
import subprocess
import sys

import numpy as np
import pytest

import paracap
from paracap import ParacapError
from paracap.cli.main import main

FAST = "bleu,rouge_l,cider"
REFERENCES = {
    1: "A brown dog runs on the grass. The sky is blue.",
    2: "A red bus waits at a stop. People are getting on.",
    3: "Two cats sleep on a sofa. The room is dark.",
    4: "A man rides a horse. The horse is white.",
    5: "A plate holds a pizza. A fork lies beside it.",
    6: "A boat floats on a lake. Trees line the shore.",
}
PREDICTIONS = {
    1: "A dog runs on the grass.",
    2: "A bus, a red bus.",
    3: "Cats sleep on a sofa. The room is dark.",
}
TEST_REFERENCES = {image: REFERENCES[image] for image in PREDICTIONS}


def records(texts, key="caption"):
    return [{"image_id": image, key: text} for image, text in texts.items()]


def write_json(path, document):
    path.write_text(json.dumps(document))
    return path


def write_csv(path, header, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    return path


def numbers(scores):
    return {key: value for key, value in scores.items() if key != "signature"}


@pytest.fixture
def command(tmp_path):
    predictions = write_json(tmp_path / "predictions.json", records(PREDICTIONS))
    references = write_json(tmp_path / "references.json", {"annotations": records(TEST_REFERENCES)})
    return ["score", str(predictions), "--references", str(references)]


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    """Images 1 to 3 are its test split, and the rest its training split."""
    folder = tmp_path_factory.mktemp("store")
    (folder / "features").mkdir()
    for image in REFERENCES:
        np.save(folder / f"features/{image}.npy", np.full((2, 8), image, dtype=np.float32))
    rows = [
        row | {"split": "test" if row["image_id"] in PREDICTIONS else "train"} for row in records(REFERENCES)
    ]
    annotations = write_json(folder / "paragraphs.json", rows)
    return paracap.prepare(
        annotations, folder / "features", out=folder / "store", tagger="textblob", min_count=1
    )


def test_a_published_run_from_its_files(real_data, capsys):
    folder = real_data / "stanford-scored"
    predictions, references = folder / "self-critical.predictions.json", folder / "references.json"
    main(["score", str(predictions), "--references", str(references), "--metrics", FAST, "--json"])
    scores = json.loads(capsys.readouterr().out)
    stored = json.loads((folder / "self-critical.scores.json").read_text())["overall"]
    assert scores["images"] == 2489
    assert [scores["bleu4"], scores["cider"]] == pytest.approx(
        [100 * stored["Bleu_4"], 100 * stored["CIDEr"]]
    )


def test_every_format_gives_the_same_result(tmp_path):
    named = {f"val/COCO_val2014_{image:012}.jpg": text for image, text in reversed(PREDICTIONS.items())}
    lines = tmp_path / "predictions.jsonl"
    lines.write_text("\n".join(map(json.dumps, records(named))))
    sheet = write_csv(tmp_path / "predictions.csv", ["image", "caption"], PREDICTIONS.items())
    all_references = [
        write_json(tmp_path / "stanford.json", records(TEST_REFERENCES, "paragraph")),
        {f"{image}.jpg": [text] for image, text in TEST_REFERENCES.items()},
        {"annotations": records(TEST_REFERENCES)},
    ]
    expected = paracap.score(PREDICTIONS, TEST_REFERENCES, FAST)
    assert expected["cider"] > 100
    for predictions in (named, records(PREDICTIONS), lines, str(sheet)):
        for references in all_references:
            assert paracap.score(predictions, references, FAST) == expected


def test_file_names_find_coco_images_with_other_ids():
    names = {1: "dog.jpg", 2: "bus.jpg", 3: "cats.jpg"}
    images = [{"id": image, "file_name": name} for image, name in names.items()]
    by_name = {f"photos/{names[image]}": text for image, text in PREDICTIONS.items()}
    scores = paracap.score(by_name, {"images": images, "annotations": records(TEST_REFERENCES)}, FAST)
    assert scores == paracap.score(PREDICTIONS, TEST_REFERENCES, FAST)


def test_one_sheet_can_hold_both_sides(tmp_path, capsys):
    rows = [(image, text, REFERENCES[image]) for image, text in PREDICTIONS.items()]
    sheet = str(write_csv(tmp_path / "both.csv", ["image", "ours", "theirs"], rows))
    command = ["score", sheet, "--references", sheet, "--metrics", FAST, "--json", "--text-column", "ours"]
    with pytest.raises(SystemExit):
        main(command)
    assert "--reference-text-column" in capsys.readouterr().err
    main([*command, "--reference-text-column", "theirs"])
    assert json.loads(capsys.readouterr().out) == paracap.score(PREDICTIONS, TEST_REFERENCES, FAST)


def test_a_stores_split_follows_from_the_ids(store):
    scores = paracap.score(PREDICTIONS, store.path, FAST)
    assert numbers(scores) == pytest.approx(numbers(paracap.score(PREDICTIONS, TEST_REFERENCES, FAST)))
    assert "|split:test|images:3|" in scores["signature"]
    assert "|split:all|images:6|" in paracap.score(store, store, FAST)["signature"]


def test_the_wrong_split_is_refused(store):
    with pytest.raises(ParacapError, match=r"train split.*3 missing.*3 extra.*same split"):
        paracap.score(PREDICTIONS, store, FAST, split="train", subset=True)
    with pytest.raises(ParacapError, match=r"no split 'tset'.*'test'"):
        paracap.score(PREDICTIONS, store, FAST, split="tset")


def test_missing_extra_and_repeated_ids_are_counted():
    predictions = [*records({1: "A dog.", 2: "A bus.", 70: "A.", 80: "B."}), *records({"1.jpg": "Again."})]
    counts = r"4 missing \('3', '4', '5' and 1 more\), 2 extra \('70', '80'\), 1 repeated \('1'\)"
    for subset in (False, True):
        with pytest.raises(ParacapError, match=counts):
            paracap.score(predictions, REFERENCES, FAST, subset=subset)


def test_a_subset_is_scored_only_when_asked(caplog):
    with pytest.raises(ParacapError, match=r"3 missing.*0 extra.*--subset"):
        paracap.score(PREDICTIONS, REFERENCES, FAST)
    scores = paracap.score(PREDICTIONS | {9: "Extra."}, REFERENCES, FAST, subset=True)
    assert numbers(scores) == numbers(paracap.score(PREDICTIONS, TEST_REFERENCES, FAST))
    assert "images:3-of-6" in scores["signature"]
    assert "1 extra" in caplog.text


def test_an_empty_prediction_scores_zero_and_is_pointed_out(caplog):
    scores = paracap.score(PREDICTIONS | {2: ""}, TEST_REFERENCES, FAST)
    assert all(values[1] == 0 < values[0] for values in scores.per_image.values())
    assert "1 empty paragraph will score 0: '2'" in caplog.text


def test_one_image_is_explained_or_takes_other_frequencies(store, caplog):
    predictions, references = {1: PREDICTIONS[1]}, {1: REFERENCES[1]}
    with pytest.raises(ParacapError, match=r"one image has no CIDEr.*--idf"):
        paracap.score(predictions, references, "cider")
    assert {"rouge_l", "cider"} & paracap.score(predictions, references, FAST).keys() == {"rouge_l"}
    assert "--idf" in caplog.text
    in_corpus = paracap.score(PREDICTIONS, TEST_REFERENCES, "cider").per_image["cider"][0]
    assert paracap.score(predictions, references, "cider", idf=TEST_REFERENCES)["cider"] == pytest.approx(
        in_corpus
    )
    training = {image: REFERENCES[image] for image in (4, 5, 6)}
    from_store = paracap.score(predictions, references, "cider", idf=store)
    assert from_store == paracap.score(predictions, references, "cider", idf=training)


def test_further_references_count_unless_only_the_first_is_asked_for():
    references = {image: [REFERENCES[image], text] for image, text in PREDICTIONS.items()}
    assert paracap.score(PREDICTIONS, references, FAST)["rouge_l"] == pytest.approx(100)
    first = paracap.score(PREDICTIONS, references, FAST, first_reference=True)
    assert first == paracap.score(PREDICTIONS, TEST_REFERENCES, FAST)


def test_objects_come_from_a_file_the_training_split_or_the_references(store, tmp_path):
    (tmp_path / "objects.txt").write_text("Dog\nsky\n")
    given = paracap.score(PREDICTIONS, store, "diagnostics", objects=tmp_path / "objects.txt")
    assert given.per_image["coverage"].tolist() == [50, 0, 0]
    # The training split names none of the test split's things.
    assert paracap.score(PREDICTIONS, store, "diagnostics")["coverage"] == 0
    assert paracap.score(PREDICTIONS, TEST_REFERENCES, "diagnostics").per_image["coverage"][2] == 100


def test_whatever_changes_a_score_changes_the_signature():
    choices = [{}, {"idf": REFERENCES}, {"skip_absent_positions": True}, {"objects": ["cat"]}]
    metrics = "cider,sentence_level,diagnostics"
    results = [paracap.score(PREDICTIONS, TEST_REFERENCES, metrics, **options) for options in choices]
    results.append(paracap.score(PREDICTIONS, TEST_REFERENCES | {1: "A dog."}, metrics))
    assert len({scores["signature"] for scores in results}) == len(results)


def test_the_command_prints_one_json_object_and_imports_neither_torch_nor_nltk(command):
    metrics = f"{FAST},meteor"
    program = [sys.executable, "-X", "importtime", "-m", "paracap", *command, "--metrics", metrics, "--json"]
    done = subprocess.run(program, capture_output=True, text=True, check=True, env=os.environ | {"PATH": ""})
    assert json.loads(done.stdout) == paracap.score(PREDICTIONS, TEST_REFERENCES, metrics)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "numpy" in imported
    assert not imported & {"torch", "nltk"}


def test_a_terminal_that_knows_only_ascii_gets_the_tables(command):
    program = [sys.executable, "-m", "paracap", *command, "--metrics", "cider,sentence_level"]
    shown = subprocess.run(
        program, capture_output=True, check=True, env=os.environ | {"PYTHONIOENCODING": "ascii"}
    ).stdout
    assert b"(x100)" in shown
    assert b"0.00+/-0.00" in shown


def test_only_official_needs_java(command, monkeypatch, tmp_path, capsys):
    monkeypatch.setenv("PATH", str(tmp_path))
    main(command)
    shown = capsys.readouterr().out
    assert all(
        label in shown for label in ("METEOR", "CIDEr*", "Delayed repetition", "References", "scale:100")
    )
    with pytest.raises(SystemExit):
        main([*command, "--official"])
    assert "needs Java" in capsys.readouterr().err


def test_official_is_named_in_the_signature(command, capsys):
    main([*command, "--official", "--metrics", FAST, "--json"])
    scores = json.loads(capsys.readouterr().out)
    assert "scorer:pycocoevalcap" in scores["signature"]
    own = numbers(paracap.score(PREDICTIONS, TEST_REFERENCES, FAST))
    del own["cider_no_length_penalty"]  # the toolkit has none
    assert numbers(scores) == pytest.approx(own)


def test_the_csv_has_each_images_scores_and_no_formula(tmp_path):
    scores = paracap.score({"=A1": "@SUM(1),\nA dog.", "b": "A bus."}, {"=A1": "A dog.", "b": "A bus."}, FAST)
    scores.write_csv(tmp_path / "images.csv")
    with (tmp_path / "images.csv").open(newline="") as file:
        first, second = csv.DictReader(file)
    assert (first["image_id"], first["prediction"]) == ("'=A1", "'@SUM(1),\nA dog.")
    assert (second["image_id"], float(second["rouge_l"]), second["signature"]) == (
        "b",
        100,
        scores["signature"],
    )


def test_the_command_writes_the_csv_but_never_over_its_input(command, tmp_path, capsys):
    main([*command, "--metrics", FAST, "--per-image", str(tmp_path / "images.csv")])
    assert len((tmp_path / "images.csv").read_text().splitlines()) == 4
    with pytest.raises(SystemExit):
        main([*command, "--metrics", FAST, "--per-image", command[1]])
    assert "is not a table of paracap's scores" in capsys.readouterr().err
    table = str(tmp_path / "images.csv")
    with pytest.raises(SystemExit):
        main(["score", table, *command[2:], "--metrics", FAST, "--per-image", table])
    assert "would overwrite" in capsys.readouterr().err


@pytest.mark.parametrize("destination", ["~/data.mdb", "{store}/data.mdb", "~"])
def test_no_command_writes_over_the_store_that_it_reads(destination, command, store, monkeypatch, capsys):
    monkeypatch.setenv("HOME", str(store.path))
    path = str(store.path)
    for words in (["nearest", path, "--out"], [*command[:3], path, "--metrics", FAST, "--per-image"]):
        with pytest.raises(SystemExit):
            main([*words, destination.format(store=path)])
        assert re.search("is a folder|is not replaced", capsys.readouterr().err)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metrics": "bleu,spice"}, "no metric 'spice'.*rouge_l"),
        ({"metrics": ""}, "no metric is named"),
        ({"metrics": "cider", "idf": {1: "A dog."}}, "has one image"),
        ({"metrics": "cider", "idf": REFERENCES, "official": True}, "drop --idf or --official"),
        ({"metrics": "diagnostics", "objects": []}, "holds no words"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ParacapError, match=message):
        paracap.score(PREDICTIONS, TEST_REFERENCES, **options)


def test_measures_that_know_only_english_are_left_out_for_german():
    texts = {1: "Ein Hund läuft über die Wiese mit einem", 2: "Zwei Männer sitzen im Bus."}
    scores = paracap.score(texts, texts, "diagnostics")
    assert scores["words"] == 6.5
    assert not {"bad_endings", "coverage"} & scores.keys()
    assert paracap.score(texts, texts, "diagnostics", objects=["Hund"])["coverage"] == 50

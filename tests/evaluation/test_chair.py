import csv
import json
from unicodedata import normalize

import pytest

import paracap
from paracap import ParacapError
from paracap.cli.main import main
from paracap.data.readers.true_objects import TrueObjects
from paracap.metrics.chair import ObjectMatcher
from paracap.metrics.coco_classes import COCO_CLASSES
from tests.running import command

PREDICTIONS = {1: "Two dogs and a cat. The Cat naps.", 2: "A man on a sofa.", 3: "The sky is blue."}
TRUTH = {1: ["dog", "bed"], 2: ["person", "couch"], 3: []}
EXPECTED = pytest.approx([100 / 3, 100 * 2 / 5, 100 * 3 / 4])
CATEGORIES = [{"id": place, "name": name} for place, name in enumerate(COCO_CLASSES)]


def chair(predictions=PREDICTIONS, **options):
    scores = paracap.score(predictions, **options)
    return [scores[key] for key in ("chair_s", "chair_i", "chair_recall")]


def instances(truth, categories=CATEGORIES):
    number = {one["name"]: one["id"] for one in categories}
    rows = [(image, name) for image, names in truth.items() for name in names]
    return {
        "images": [{"id": image, "file_name": f"photo-{image}.jpg"} for image in truth],
        "annotations": [{"image_id": image, "category_id": number[name]} for image, name in rows],
        "categories": categories,
    }


def saved(path, contents):
    path.write_text(contents if isinstance(contents, str) else json.dumps(contents))
    return path


def test_the_published_run(real_data, monkeypatch):
    folder = real_data / "chair"
    flags = [f"--true-objects={folder}/opera-llava.true-objects.json", f"--synonyms={folder}/synonyms.txt"]
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    done = command("score", f"{folder}/opera-llava.predictions.jsonl", "--metrics=chair", *flags, "--json")
    scores = json.loads(done.stdout)
    assert [scores["chair_s"], scores["chair_i"]] == pytest.approx([44.6, 12.8], abs=0.5)
    assert "torch" not in {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("Hot dogs, a teddy bear, and a hot, dog.", ["hot dog", "teddy bear", "dog"]),
        ("A baby bird, adult dogs and a baby.", ["bird", "dog", "person"]),
        ("A passenger train on train tracks, with a passenger.", ["train", "person"]),
        ("The seat is up. It is a toilet.", ["toilet"]),
        ("A toilet seat", ["toilet"]),
        ("A seat", ["chair"]),
        ("Buses, knives, mice, benches, ties, puppies", ["bus", "knife", "mouse", "bench", "tie", "dog"]),
        ("Women, children, people, wine glasses, a ski", ["person"] * 3 + ["wine glass", "skis"]),
        ("Skies, cares, a dog-shaped cloud, a catalogue", []),
        ("The man's\ncell\nphone", ["person", "cell phone"]),
    ],
)
def test_the_definitions_rules(text, names):
    matcher = ObjectMatcher(
        COCO_CLASSES | {"chair": ["seat"], "person": [*COCO_CLASSES["person"], "passenger"]}
    )
    assert [mention.name for mention in matcher.mentions(text)] == names


def test_repeats_count_and_each_image_has_its_scores_and_invented_words(tmp_path):
    assert len(COCO_CLASSES) == 80
    assert chair(true_objects=TRUTH) == EXPECTED
    files = saved(tmp_path / "run.json", PREDICTIONS), saved(tmp_path / "truth.json", TRUTH)
    main(["score", str(files[0]), f"--true-objects={files[1]}", f"--per-image={tmp_path}/images.csv"])
    with (tmp_path / "images.csv").open() as file:
        rows = [(row["chair_s"], row["chair_recall"], row["invented"]) for row in csv.DictReader(file)]
    assert rows == [("100.0", "50.0", "cat; Cat"), ("0.0", "100.0", ""), ("0.0", "0.0", "")]


def test_runs_are_compared():
    truthful = PREDICTIONS | {1: "Two dogs."}
    result = paracap.compare([PREDICTIONS, truthful], true_objects=TRUTH)["runs"]["run 2"]["chair_i"]
    assert (result["difference"], result["interval"]) == (-40, [0, 0])


@pytest.mark.parametrize(
    "contents",
    [
        {"COCO_val2014_000000000001.jpg": ["Dogs", "bed"], "2.png": "man, sofa", "3": {"objects": []}},
        "".join(json.dumps({"image_id": image, "objects": names}) + "\n" for image, names in TRUTH.items()),
        "image_id;objects\n1;dog, bed\n2;['person', 'couch']\n3;\n",
        instances(TRUTH),
        [{"id": image, "truth": names, "hallu": ["cup"]} for image, names in TRUTH.items()]
        + [{"id": 9, "truth": "no"}],
        {image: {"gt_objects": names} for image, names in TRUTH.items()},
        "image,labels\n1.jpg,dog|bed\n2.jpg,person|couch\n3.jpg,\n",
    ],
)
def test_the_forms_of_true_objects(contents, tmp_path):
    assert chair(true_objects=saved(tmp_path / "truth", contents)) == EXPECTED


def test_a_cell_may_list_many_objects_of_one_word(tmp_path):
    (tmp_path / "truth.csv").write_text(
        f'image_id,objects\n1,"{["dog", "cat", "person", "car", "bus", "kite"]}"\n'
    )
    scores = paracap.score({1: "A dog, a kite and a bus."}, true_objects=tmp_path / "truth.csv")
    assert (scores["chair_i"], scores["chair_recall"]) == (0, 50)


def test_a_file_without_any_object_is_refused(tmp_path):
    with pytest.raises(ParacapError, match="lists no object for any image"):
        chair(true_objects=saved(tmp_path / "truth.csv", "image_id,objects\n1,\n2,\n3,\n"))


def test_a_table_without_its_column_is_told_the_names(tmp_path):
    (tmp_path / "truth.csv").write_text("image_id,things,more\n1,dog,x\n")
    with pytest.raises(
        ParacapError,
        match=r"no text column such as 'objects' among .*; name the columns image_id and objects",
    ):
        paracap.score({1: "A dog."}, true_objects=tmp_path / "truth.csv")


def test_cocos_captions_add_to_its_instances_and_its_file_names_serve_as_ids(tmp_path):
    saved(tmp_path / "instances_val2014.json", instances(TRUTH | {2: ["person"]}))
    saved(tmp_path / "captions_val2014.json", {"annotations": [{"image_id": 2, "caption": "Two sofas."}]})
    saved(tmp_path / "person_keypoints_val2014.json", "not read")
    assert chair(true_objects=tmp_path) == EXPECTED
    by_file = {f"photo-{image}.jpg": text for image, text in PREDICTIONS.items()}
    assert chair(by_file, true_objects=tmp_path) == EXPECTED


def test_the_classes_follow_the_data(tmp_path):
    text = "A man with helmets and a puppy."
    categories = [{"id": 1, "name": "Helmet"}, {"id": 2, "name": "dog"}]
    labelled = TrueObjects(saved(tmp_path / "own.json", instances({1: ["Helmet"]}, categories)))
    assert [one.name for one in labelled.matcher.mentions(text)] == ["helmet", "dog"]
    mapped = TrueObjects({1: ["helmets", "helmet"]})
    assert [one.name for one in mapped.matcher.mentions(text)] == ["person", "helmet", "dog"]
    spelt = {1: ["cre\u0302pes", "hot-dog", "Cell_Phone"]}
    assert chair({1: "A crêpe, a hot dog and a phone."}, true_objects=spelt) == [0, 0, 100]


def test_synonyms_replace_ours_and_the_signature_says_so(tmp_path, caplog):
    synonyms = saved(tmp_path / "synonyms.txt", "dog,  cat \r\n\r\nperson\ncouch;sofa;;")
    scores = paracap.score(PREDICTIONS, true_objects=TRUTH, synonyms=synonyms)
    assert (scores["chair_i"], scores["chair_recall"]) == (0, pytest.approx(100 * 2 / 3))
    assert "lack 1 name of the mapping ('bed')" in caplog.text
    assert "|synonyms:given-" in scores["signature"]
    assert "|synonyms:built-in-" in paracap.score(PREDICTIONS, true_objects=TRUTH)["signature"]


def test_missing_images_are_counted_or_left_out():
    with pytest.raises(ParacapError, match=r"no true objects for 2 of the 3 images \('1', '3'\).*--subset"):
        chair(true_objects={2: ["couch"]})
    scores = paracap.score(PREDICTIONS, true_objects={2: ["couch"]}, subset=True)
    assert (scores.ids, scores["chair_i"]) == (["2"], 50)
    assert "|images:1-of-3|" in scores["signature"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metrics": "chair"}, "needs --true-objects"),
        ({"true_objects": {9: []}, "subset": True}, "3 of the 3 images"),
        (
            {"true_objects": {1: {"things": ["dog"]}}},
            "'things' lists the objects; rename that key to objects",
        ),
        ({"true_objects": {1: [18, 65]}}, "image 1: .* is no list of names"),
        ({"true_objects": {1: "There are two dogs and a cat on a bed."}}, "no list of names"),
        ({"true_objects": {"annotations": [{"image_id": 1, "category_id": 7}]}}, "no COCO file"),
        ({"true_objects": TRUTH, "synonyms": {"dog": ["pet"], "cat": ["pets"]}}, "both 'dog' and 'cat'"),
        ({"true_objects": TRUTH, "synonyms": {"tree": []}}, "leave out --synonyms"),
    ],
)
def test_a_mistake_is_named(options, message):
    with pytest.raises(ParacapError, match=message):
        chair(**options)


@pytest.mark.parametrize(
    ("text", "affirmed"),
    [
        ("There are no people or cars near the bus.", ["bus"]),
        ("No other dogs, cats, or birds. A cow.", ["cow"]),
        ("The man isn't wearing a tie", ["person"]),
        ("the man is n't wearing a tie", ["person"]),
        ("A girl without an umbrella rides a horse", ["person", "horse"]),
        ("The street is devoid of cars, and trucks wait", ["truck"]),
        ("The skier is not visible, but the dog is", ["dog"]),
        ("The cat is not on the bed. No one is riding the bike.", ["cat", "bed", "bicycle"]),
        ("Not only a dog, and no people walking horses", ["dog", "horse"]),
        ("With no cars, buses are quick. The No. 5 train", ["bus", "train"]),
    ],
)
def test_how_far_a_negation_reaches(text, affirmed):
    assert [mention.name for mention in ObjectMatcher(COCO_CLASSES).affirmed(text)] == affirmed


def test_a_negated_mention_counts_only_in_the_published_form():
    captions = {"annotations": [{"image_id": 2, "caption": "A bus with no people."}]}
    denial = paracap.score({1: "A dog. There are no people and no bed."}, true_objects=TRUTH)
    assert [denial[f"chair_{key}"] for key in ("s", "recall", "s_no_negations", "recall_no_negations")] == [
        100,
        100,
        0,
        50,
    ]
    assert denial.marks["invented"] == [[]]
    claim = paracap.score({2: "A man."}, true_objects=captions)
    assert (claim["chair_s"], claim["chair_s_no_negations"]) == (0, 100)


def test_small_words_are_no_objects():
    truth = {1: ["sky"], 2: ["toes", "doe", "shorts", "tomato"]}
    scores = paracap.score({1: "It does go to a short man.", 2: "A toe and tomatoes."}, true_objects=truth)
    assert scores.marks["invented"] == [[(22, 25)], []]
    assert scores.per_image["chair_recall"].tolist() == [0, 50]


@pytest.mark.parametrize(
    ("text", "dog", "cat"),
    [
        ("Ein Hund läuft neben einer Katze zum Bus.", "Hund", "Katze"),
        ("一只狗和一只猫在草地上。", "狗", "猫"),
        ("ねこがいぬのそばにいる。", "いぬ", "ねこ"),
    ],
)
def test_another_language_needs_its_own_names(text, dog, cat):
    with pytest.raises(ParacapError, match=r"not in English.*--synonyms"):
        chair({1: text}, true_objects={1: ["dog"]})
    assert chair({1: text}, true_objects={1: ["dog"]}, synonyms={"dog": [dog], "cat": [cat]}) == [
        100,
        50,
        100,
    ]


def test_decomposed_names_are_the_composed_ones():
    truth = {1: [normalize("NFD", "うさぎ")]}
    assert chair({1: "うさぎがいる。"}, true_objects=truth) == [0, 0, 100]

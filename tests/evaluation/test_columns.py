"""Tables of results that hold more than an id and a prediction."""

import csv

import pytest

import paracap
from paracap import ParacapError

REFERENCES = {"barn.jpg": "A barn stands here.", "pond.jpg": "Ducks swim on a pond."}
PREDICTIONS = {"barn.jpg": "A barn.", "pond.jpg": "Two ducks swim."}


def table(references, predictions):
    return [
        {"image": image, references: REFERENCES[image], predictions: PREDICTIONS[image]}
        for image in REFERENCES
    ]


def bleu(predictions, references=REFERENCES, **options):
    return paracap.score(predictions, references, "bleu", **options)["bleu1"]


@pytest.mark.parametrize(
    "names",
    [
        ("paragraph", "prediction"),
        ("caption", "pred"),
        ("text", "Generated Caption"),
        ("reference", "caption"),
        ("ground_truth", "hypothesis"),
        ("gt_caption", "output"),
        ("actual_caption", "predicted_caption"),
        ("answer", "prediction"),
        ("label", "predict"),
    ],
)
def test_each_side_takes_its_own_column_of_one_table(names):
    assert bleu(table(*names)) == bleu(table(*names), table(*names)) == bleu(PREDICTIONS) < 50


@pytest.mark.parametrize(
    "names", [("paragraph", "caption"), ("caption", "output"), ("caption", "bypass"), ("reference", "run 2")]
)
def test_names_that_leave_a_doubt_need_the_flag(names):
    with pytest.raises(ParacapError, match=f"{names[1]}.* --text-column"):
        bleu(table(*names))
    assert bleu(table(*names), text_column=names[1]) == bleu(PREDICTIONS)


def test_other_prose_beside_real_predictions_does_no_harm():
    rows = [{"image": image, "caption": text, "prompt": "Say it."} for image, text in PREDICTIONS.items()]
    assert bleu(rows) == bleu(PREDICTIONS)


def numbered(texts, numbers):
    return [
        {"image_id": number, "file_name": f"/photos/{file}", "caption": text}
        for number, (file, text) in zip(numbers, texts.items(), strict=True)
    ]


@pytest.mark.parametrize("references", [REFERENCES, numbered(REFERENCES, [2, 1])], ids=["unknown", "crossed"])
def test_ids_that_only_count_the_rows_are_refused(references):
    with pytest.raises(ParacapError, match="--id-column file_name"):
        bleu(numbered(PREDICTIONS, [1, 2]), references)
    assert bleu(numbered(PREDICTIONS, [1, 2]), references, id_column="file_name") == bleu(PREDICTIONS)


def test_ids_that_agree_with_the_files_are_taken():
    assert bleu(numbered(PREDICTIONS, [2, 1]), numbered(REFERENCES, [2, 1])) == bleu(PREDICTIONS)


def test_one_column_is_never_taken_for_both_sides():
    rows = table("what people said", "prediction")
    with pytest.raises(ParacapError, match=r"'what people said' holds text too.*--reference-text-column"):
        bleu(rows, rows)
    assert bleu(rows, rows, reference_text_column="what people said") == bleu(PREDICTIONS)
    for column in ("prediction", "references"):
        rows = [{"image": image, column: text} for image, text in PREDICTIONS.items()]
        with pytest.raises(ParacapError, match=f"'{column}' would be scored against itself"):
            bleu(rows, rows)


def saved(path, *rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    return path


def test_the_texts_of_a_row_without_an_id_are_paired(tmp_path):
    pairs = list(zip(PREDICTIONS.values(), REFERENCES.values(), strict=True))
    one = saved(tmp_path / "one.csv", ["Predictions", ""], ["generated", "actual"], *pairs)
    records = [{"prompt": "Say it.", "predict": ours, "label": theirs} for ours, theirs in pairs]
    assert bleu(one, one) == bleu(records, records) == bleu(PREDICTIONS)
    same, turned = (saved(tmp_path / f"{step}.csv", ["pred", "ref"], *pairs[::step]) for step in (1, -1))
    assert paracap.compare([one, same], one, "bleu")["runs"]["1"]["bleu1"]["difference"] == 0
    with pytest.raises(ParacapError, match="its rows' references are not those of"):
        paracap.compare([one, turned], one, "bleu")
    with pytest.raises(ParacapError, match="no id column"):
        bleu(records, one)
    with pytest.raises(ParacapError, match="no true objects for 2 of the 2"):
        paracap.score(one, one, "chair", true_objects={1: ["barn"], 2: ["duck"]})


@pytest.mark.parametrize(
    "row", [["SCAN_1", "A barn.", "A barn stands here."], ["A barn.", "A barn stands here."]]
)
def test_a_missing_header_is_named(row, tmp_path):
    path = saved(tmp_path / "results.csv", row, row)
    with pytest.raises(ParacapError, match="line 1: the header row is missing"):
        bleu(path, path)


SEVERAL = {image: [text, "Two barns."] for image, text in REFERENCES.items()}


def joined(column, separator):
    return [{"image": image, column: separator.join(texts)} for image, texts in SEVERAL.items()]


@pytest.mark.parametrize("separator", [" | ", "|||"])
def test_references_between_bars_are_split(separator):
    assert bleu(PREDICTIONS, joined("reference_captions", separator)) == bleu(PREDICTIONS, SEVERAL)


@pytest.mark.parametrize(
    ("column", "sign", "name"), [("caption", "|", "|"), ("refs", "; ", ";"), ("captions", "\n", "newline")]
)
def test_references_that_may_be_joined_need_the_flag(column, sign, name):
    rows = joined(column, sign)
    with pytest.raises(ParacapError, match=f"--reference-separator '[{name}]+'"):
        bleu(PREDICTIONS, rows)
    assert bleu(PREDICTIONS, rows, reference_separator=name) == bleu(PREDICTIONS, SEVERAL)
    assert bleu(PREDICTIONS, rows, reference_separator="none") < bleu(PREDICTIONS, SEVERAL)


@pytest.mark.parametrize(
    "form",
    [
        "<think>\nFirst the object.\n</think>\n\n{}",
        "First it.</think><answer>{}</answer>",
        "<start> {} <end> <pad>",
        "startseq {} endseq",
        "{}<|im_end|>",
        "[CLS] {} [SEP]",
        "\x1b[32m{}\x1b[0m",
    ],
)
def test_markers_are_no_words_on_either_side(form):
    marked = [
        {image: form.format(text) for image, text in side.items()} for side in (PREDICTIONS, REFERENCES)
    ]
    assert bleu(marked[0]) == bleu(*marked) == bleu(PREDICTIONS)


def test_reasoning_that_was_cut_off_is_no_answer_and_an_unknown_word_stays():
    predictions = {"barn.jpg": "<think>A barn stands here", "pond.jpg": "<s> a <unk> swims </s>"}
    assert paracap.score(predictions, REFERENCES, "bleu").predictions == ["", "a <unk> swims"]

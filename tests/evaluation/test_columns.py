"""Tables of results that hold more than an id and a prediction."""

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

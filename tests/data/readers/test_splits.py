import pytest

from paracap.data.readers.splits import draw_splits
from paracap.errors import ParacapError
from tests.data.samples import ROWS, SPLIT_OF, prepare_sample, write

UNSPLIT = [{"image_id": row["image_id"], "paragraph": row["paragraph"]} for row in ROWS]
SPLITS = {"train": ["17", "285721"], "val": ["1159367"], "test": ["2354019"]}
FORMS = {
    "stanford": {f"{split}_split.json": list(map(int, ids)) for split, ids in SPLITS.items()}
    | {"train_captions.json": {"17": "A man."}, "._val_split.json": "\0"},
    "flickr": {
        "Flickr_8k.trainImages.txt": "\ufeff17.jpg\r\n\r\nimages/285721.jpg\r\n",
        "Flickr_8k.devImages.txt": "1159367.jpg",
        "Flickr_8k.testImages.txt": "2354019.jpg\n".encode("utf-16"),
    },
    "tables": {
        "train.csv": ",image_id\n0,17\n1,285721\n",
        "val.csv": "id\n1159367\n",
        "test.csv": '"2354019"\n',
    },
    "one line": {"train.txt": "17, 285721", "val.txt": "1159367", "test.txt": "2354019"},
    "by split": {
        "splits.json": {"train": SPLITS["train"], "validation": SPLITS["val"], "test_ids": SPLITS["test"]}
    },
    "by id": {"splits.json": SPLIT_OF},
    "column": {
        "splits.csv": "Mine\nSplit;Image\n" + "".join(f"{s.title()};{i}.jpg\n" for i, s in SPLIT_OF.items())
    },
    "flags": {
        "splits.csv": "id,train,val,test\n"
        + "".join(f"{i},{s == 'train'},{s == 'val'},{s == 'test'}\n" for i, s in SPLIT_OF.items())
    },
    "headless": {"split.txt": "".join(f"{image}\t{split}\n" for image, split in SPLIT_OF.items())},
    "karpathy": {
        "karpathy_split.json": {
            "images": [
                {"imgid": 0, "filename": f"{image}.jpg", "split": split.replace("train", "restval")}
                for image, split in SPLIT_OF.items()
            ]
        }
    },
}


def prepare_with(tmp_path, files, rows=UNSPLIT):
    for name, content in files.items():
        write(tmp_path / "splits" / name, content)
    return prepare_sample(tmp_path, rows, splits=tmp_path / "splits")


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_splits(tmp_path, caplog, form):
    assert prepare_with(tmp_path, FORMS[form]).splits == SPLITS
    assert caplog.text == ""


def test_files_win_over_a_column_and_what_they_leave_out_is_told(tmp_path, caplog):
    store = prepare_with(tmp_path, {"train.json": [2354019, 5], "test.json": [17], "val.txt": ""}, ROWS)
    assert store.splits == {"train": ["2354019"], "val": [], "test": ["17"]}
    assert "val.txt names no images" in caplog.text
    assert "1 id in the split files without a paragraph: 5" in caplog.text
    assert "2 images that no split file names: '285721', '1159367'" in caplog.text


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (
            {"train.json": [17], "test.txt": "285721\n17.jpg"},
            r"image '17' is in two splits, test \(.*test.txt, line 2\) and train \(.*train.json, entry 1\)",
        ),
        ({"train.json": [1, 2]}, "name none of the annotated images: they have 1, 2, the annotations '17'"),
        ({"train.json": [17, None]}, "train.json, entry 2: None is no image id"),
        ({"splits.json": {"17": "holdout"}}, "key '17': 'holdout' is not a split"),
        ({"splits.json": [17]}, "no split is given for 17"),
        ({"train.csv": "17,4\n285721,9\n"}, "line 1: it is unclear which"),
        ({"test.json": [17]}, "no image is in the training split"),
        ({"notes.txt": ""}, "has no split files"),
    ],
)
def test_bad_splits_are_refused(tmp_path, files, message):
    with pytest.raises(ParacapError, match=message):
        prepare_with(tmp_path, files)


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        (ROWS[0] | {"split": "test"}, "image '17' is in two splits"),
        ({"id": 5, "text": "A."}, "'5' has no split"),
    ],
)
def test_a_bad_split_column_is_refused(tmp_path, extra, message):
    with pytest.raises(ParacapError, match=message):
        prepare_sample(tmp_path, [*ROWS, extra])


def test_other_splits_are_left_out_and_counted(tmp_path, caplog):
    rows = [*ROWS[:2], *(row | {"split": "extra"} for row in ROWS[2:])]
    stores = [
        prepare_sample(tmp_path / "column", rows),
        prepare_sample(tmp_path / "keys", {"train": UNSPLIT[:2], "extra": UNSPLIT[2:]}),
        prepare_with(tmp_path, {"splits.json": {"train": [17, 285721], "extra": [1159367, 2354019]}}),
    ]
    assert [store.splits for store in stores] == [{"train": ["17", "285721"], "val": [], "test": []}] * 3
    assert caplog.text.count("Left out 2 images of splits other than train, val and test: 2 of 'extra'") == 3


def test_without_splits_a_draw_is_announced(tmp_path, caplog):
    store = prepare_sample(tmp_path, UNSPLIT, seed=3)
    assert [len(ids) for ids in store.splits.values()] == [2, 1, 1]
    assert "drawn at random with seed 3: 2 train, 1 val, 1 test" in caplog.text


def test_a_draw_depends_on_the_seed_and_not_on_the_order():
    ids = [str(number) for number in range(100)]
    drawn = draw_splits(ids, 0, 0.2, 0.05)
    assert drawn == draw_splits(ids[::-1], 0, 0.2, 0.05) != draw_splits(ids, 1, 0.2, 0.05)
    assert [list(drawn.values()).count(split) for split in SPLITS] == [75, 20, 5]
    assert draw_splits(["1"], 0, 0.1, 0.1) == {"1": "train"}
    assert set(draw_splits(ids, 0, 0, 1).values()) == {"test"}

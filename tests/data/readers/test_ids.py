from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from paracap.data.readers import ids
from paracap.data.readers.ids import IdIndex, canonical_id, canonical_ids, public_id
from paracap.errors import ParacapError

SPELLINGS = [
    *(132417, 132417.0, np.int64(132417), Path("photos/132417.jpg")),
    *(" 132417 ", "132417.0", "132,417", "1.32417E+05", "１３２４１７", "0132417"),
    *("132417.JPG", "132417.jpg.npz", "132417.jpg#3", "000000132417.png", "COCO_train2014_000000132417"),
    *("./train2014/COCO_train2014_000000132417.jpg", "C:\\My photos\\132417.jpeg"),
    *("132417.jpg#enc#0", "132417.jpg#0.npy"),
    "https://example.org/VG_100K/132417.jpg?size=2",
]


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_spellings_of_one_image(spelling):
    assert canonical_id(spelling) == "132417"
    assert IdIndex(["1", "132417"]).find(spelling) == "132417"


@pytest.mark.parametrize(
    ("raws", "ids"),
    [
        (["img_007.jpg", "v1.2", "cafe\u0301.png", "1e5"], ["img_007", "v1.2", "café", "1e5"]),
        (["a/1.jpg", "b/2.jpg"], ["1", "2"]),
        ([1, "1.jpg", "photos/2.jpg", 2, "COCO_val2014_000000000001.jpg"], ["1", "1", "2", "2", "1"]),
        (["all/cats/1.jpg", "all/dogs/1.jpg", "all/dogs/2.jpg"], ["cats/1", "dogs/1", "dogs/2"]),
        (["1.jpg", "dogs/1.jpg"], ["1", "dogs/1"]),
        (["a.jpg", "a.png", "b.png"], ["a.jpg", "a.png", "b"]),
        (["a.jpg.1#0", "a.jpg.1#1", "a.jpg#0", "b#1"], ["a.jpg.1", "a.jpg.1", "a", "b#1"]),
        (["007", "7", "08"], ["007", "7", "8"]),
    ],
)
def test_ids_are_shortened_only_as_far_as_images_stay_apart(raws, ids):
    assert canonical_ids(raws) == ids
    assert [IdIndex(ids).find(raw) for raw in raws] == ids


PATHS = st.tuples(
    st.sampled_from(["", "a/", "b/", "a/b/", "c/b/"]),
    st.sampled_from(["1", "01", "2", "x", "x.y"]),
    st.sampled_from([".jpg", ".png"]),
).map("".join)


@settings(max_examples=300)
@given(st.lists(PATHS, unique=True, min_size=1, max_size=8))
def test_different_files_never_share_an_id(paths):
    ids = canonical_ids(paths)
    assert len(set(ids)) == len(paths)
    assert [IdIndex(ids).find(image_id) for image_id in ids] == ids


def test_an_index_neither_guesses_nor_crosses_folders():
    index = IdIndex(["cats/1", "dogs/1"])
    assert index.find("features/dogs/1.npz") == "dogs/1"
    assert index.find("birds/1.npz") is None
    with pytest.raises(ParacapError, match="could be any of 'cats/1', 'dogs/1'"):
        index.find(1)


@pytest.mark.parametrize("raw", [None, True, 1.5, float("nan"), "", " ", "#N/A", [1], "x" * 401, "2.35E+06"])
def test_what_is_no_id_is_refused(raw):
    with pytest.raises(ParacapError, match="id"):
        canonical_id(raw)


def test_only_plain_numbers_are_written_as_numbers():
    assert [public_id(text) for text in ("17", "0", "007", "a/1", "9" * 30)] == [
        17,
        0,
        "007",
        "a/1",
        "9" * 30,
    ]


def test_a_name_that_every_folder_has_is_compared_with_few_others(monkeypatch):
    compared, fit = [], ids._fit
    monkeypatch.setattr(ids, "_fit", lambda *pair: compared.append(pair) or fit(*pair))
    index = IdIndex(f"{number}/images/1" for number in range(200))
    assert [index.find(f"album/{number}/images/1.jpg") for number in range(200)] == [
        f"{number}/images/1" for number in range(200)
    ]
    assert len(compared) == 200

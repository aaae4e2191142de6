import json
import multiprocessing
import os
import pickle
import shutil
from concurrent.futures import ProcessPoolExecutor

import lmdb
import numpy as np
import pytest

from paracap.data.store import FORMAT, Store
from paracap.data.store.writer import StoreWriter
from paracap.errors import ParacapError
from tests.data.samples import (
    REGIONS,
    ROWS,
    TEXTS,
    assert_same_regions,
    names_in,
    prepare_sample,
    random_regions,
    write,
)


@pytest.fixture
def store(tmp_path):
    return prepare_sample(tmp_path)


def test_a_store_gives_back_what_went_in(store):
    assert store.splits == {"train": ["17", "285721"], "val": ["1159367"], "test": ["2354019"]}
    assert (store.feature_dim, store.tagger, len(store)) == (5, "textblob", 4)
    assert store.feature_source == {"kind": "files", "names": ["features.tsv"]}
    for image, regions in REGIONS.items():
        assert_same_regions(store.regions(image), regions)
        assert [paragraph.text for paragraph in store.paragraphs(image)] == [TEXTS[image]]
    [paragraph] = store.paragraphs("photos/1159367.jpg")
    assert paragraph.sentences == [["two", "cats", "sleep"], ["one", "is", "grey"]]
    assert paragraph.tags[0][:2] == ["NUM", "NOUN"]
    assert store.regions(17).features.flags.writeable


def test_unknown_images_and_splits_are_named(store):
    with pytest.raises(ParacapError, match="has no image '5'; its ids look like '17'"):
        store.regions("5")
    with pytest.raises(ParacapError, match="has no split 'dev'"):
        store.paragraph_counts("dev")


def test_a_store_opens_twice_and_under_another_name(store, tmp_path):
    (tmp_path / "link").symlink_to(store.path)
    shutil.copytree(store.path, tmp_path / "hard", copy_function=os.link)
    assert_same_regions(Store(tmp_path / "hard").regions("17"), REGIONS["17"])
    for other in (Store(store.path), Store(tmp_path / "link"), pickle.loads(pickle.dumps(store)), store):
        assert_same_regions(other.regions("17"), REGIONS["17"])


def test_a_spawned_process_reads_a_store(store):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert_same_regions(pool.submit(store.regions, "17").result(60), REGIONS["17"])


def test_a_forked_process_reads_an_inherited_store_and_leaves_it_usable(store):
    def read():
        assert_same_regions(store.regions("17"), REGIONS["17"])
        assert_same_regions(Store(store.path).regions("17"), REGIONS["17"])

    read()
    child = multiprocessing.get_context("fork").Process(target=read)
    child.start()
    child.join(60)
    assert child.exitcode == 0
    read()


def test_reading_writes_nothing_so_read_only_folders_work(tmp_path):
    path = prepare_sample(tmp_path).path
    (path / "data.mdb").chmod(0o444)
    path.chmod(0o555)
    assert_same_regions(Store(path).regions("17"), REGIONS["17"])
    assert names_in(path) == ["data.mdb"]
    path.chmod(0o755)


def test_a_replaced_store_is_never_mixed_with_its_successor(store, tmp_path):
    pickled = pickle.dumps(store)
    prepare_sample(tmp_path)
    assert_same_regions(store.regions("17"), REGIONS["17"])

    changed = REGIONS | {"17": random_regions(3, seed=1)}
    prepare_sample(tmp_path, regions=changed)
    assert_same_regions(Store(store.path).regions("17"), changed["17"])
    for old in (store, pickle.loads(pickled)):
        with pytest.raises(ParacapError, match="was replaced by another store"):
            old.regions("17")


def test_a_store_of_a_newer_format_is_refused(tmp_path):
    with lmdb.open(str(tmp_path)) as environment, environment.begin(write=True) as transaction:
        transaction.put(b"manifest", json.dumps({"format": FORMAT + 1}).encode())
    assert Store.is_store(tmp_path)
    with pytest.raises(ParacapError, match=f"format {FORMAT + 1}, newer than .* upgrade paracap"):
        Store(tmp_path)


def test_what_is_not_a_whole_store_is_refused(store, tmp_path):
    lmdb.open(str(tmp_path / "foreign")).close()
    data = (store.path / "data.mdb").read_bytes()
    write(tmp_path / "cut/data.mdb", data[: len(data) * 3 // 4])
    write(tmp_path / "noise/data.mdb", b"x" * 20_000)
    causes = {
        "nothing": "does not exist",
        "features.tsv": "not a paracap store",
        "foreign": "not a paracap store",
        "cut": "cut off",
        "noise": "cannot be read as LMDB",
    }
    for name, cause in causes.items():
        assert not Store.is_store(tmp_path / name)
        with pytest.raises(ParacapError, match=cause):
            Store(tmp_path / name)


def test_the_map_grows(tmp_path):
    large = {image: random_regions(1000, dim=3000, seed=int(image)) for image in TEXTS}  # 48 MB in all
    (tmp_path / "arrays").mkdir()
    for image, regions in large.items():
        np.save(tmp_path / "arrays" / image, regions.features)
    store = prepare_sample(tmp_path, features=tmp_path / "arrays")
    for image, regions in large.items():
        assert np.array_equal(store.regions(image).features, regions.features)


def test_float16_rounds_the_features_but_not_the_boxes(tmp_path):
    regions = REGIONS["17"]._replace(boxes=REGIONS["17"].boxes + np.float32(3000.1))
    found = prepare_sample(tmp_path, ROWS[:1], {"17": regions}, float16=True).regions("17")
    assert_same_regions(found, regions._replace(features=regions.features.astype(np.float16)))
    assert found.features.dtype == np.float32


def test_two_writers_cannot_share_a_place(tmp_path):
    with StoreWriter(tmp_path / "store"), pytest.raises(ParacapError, match="another prepare is writing"):
        prepare_sample(tmp_path)


def test_a_flipped_bit_in_any_key_or_value_is_refused(store, tmp_path):
    def read_all(path):
        opened = Store(path)
        return [(opened.regions(image), opened.paragraphs(image)) for image in TEXTS]

    data = (store.path / "data.mdb").read_bytes()
    shutil.copytree(store.path, tmp_path / "copy")
    with lmdb.open(str(tmp_path / "copy"), readonly=True) as environment, environment.begin() as transaction:
        entries = [(data.index(key + value), len(key + value)) for key, value in transaction.cursor()]
    assert len(entries) == 10
    for first, length in entries:
        for place in range(first, first + length, 3):
            damaged = bytearray(data)
            damaged[place] ^= 1 << place % 8
            write(tmp_path / f"damaged{place}/data.mdb", bytes(damaged))
            with pytest.raises(ParacapError, match=f"damaged{place} is (.*damaged|a store of format)"):
                read_all(tmp_path / f"damaged{place}")


def test_a_damaged_store_can_be_prepared_again(store, tmp_path):
    data = (store.path / "data.mdb").read_bytes()
    write(tmp_path / "new", data.replace(b'"splits":', b'"splits";')).replace(store.path / "data.mdb")
    with pytest.raises(ParacapError, match="damaged in its manifest"):
        Store(store.path)
    assert prepare_sample(tmp_path).fingerprint == store.fingerprint

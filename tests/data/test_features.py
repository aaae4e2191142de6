import base64
import gzip
import io
import pickle

import h5py
import lmdb
import numpy as np
import pytest

from paracap.data.features import read_features
from paracap.data.readers.ids import canonical_id
from paracap.data.records import ImageRegions
from paracap.errors import ParacapError
from tests.data.samples import REGIONS, assert_same_regions, random_regions, tsv, write

BOXED = {image: regions._replace(size=None) for image, regions in REGIONS.items()}
BARE = {image: ImageRegions(regions.features) for image, regions in REGIONS.items()}
TSV = tsv()


class Trap:
    """Fails the test if it is ever unpickled."""

    def __reduce__(self):
        return pytest.fail, ("a user's file was unpickled",)


def npz(**arrays):
    data = io.BytesIO()
    np.savez_compressed(data, **arrays)
    return data.getvalue()


def npy(array):
    data = io.BytesIO()
    np.save(data, array)
    return data.getvalue()


def write_lmdb(path, values, subdir):
    with lmdb.open(str(path), subdir=subdir) as environment, environment.begin(write=True) as transaction:
        for key, value in (values | {"__keys__": pickle.dumps(Trap())}).items():
            transaction.put(key.encode(), value)
    return path


def write_hdf5(path, datasets):
    with h5py.File(path, "w") as file:
        for name, array in datasets.items():
            file[name] = array
    return path


def assert_reads(path, expected, **options):
    found = list(read_features(path, **options))
    assert sorted(canonical_id(each.name) for each in found) == sorted(expected)
    for name, regions, _ in found:
        assert regions.features.dtype == np.float32
        assert_same_regions(regions, expected[canonical_id(name)])


TSV_FORMS = {
    "plain": TSV,
    "windows": TSV.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16": TSV.encode("utf-16"),
    "gzipped": gzip.compress(TSV.encode()),
    "commas": TSV.replace("\t", ","),
    "gaps": "\n" + TSV.replace("\n", "\t\n\n").rstrip(),
    "headed": "My features\nimage_id\timage_w\timage_h\tnum_boxes\tboxes\tfeatures\n" + TSV,
    "repr": "".join("{}\t{}\t{}\t{}\tb'{}'\tb'{}'\n".format(*line.split("\t")) for line in TSV.splitlines()),
}


@pytest.mark.parametrize("form", TSV_FORMS)
def test_six_column_tsv(tmp_path, form):
    assert_reads(write(tmp_path / "features", TSV_FORMS[form]), REGIONS)


def test_ten_column_tsv_has_its_height_first_and_scores(tmp_path):
    regions = random_regions(2)._replace(scores=np.float32([0.75, 0.5]))
    arrays = (
        np.int64([4, 9]),
        regions.scores,
        np.int64([1, 2]),
        np.float32([0.1, 0.2]),
        regions.boxes,
        regions.features,
    )
    cells = [base64.b64encode(array.tobytes()).decode() for array in arrays]
    line = "\t".join(["COCO_val2014_000000000042", "480", "640", *cells[:4], "2", *cells[4:]])
    assert_reads(write(tmp_path / "a.tsv", line), {"42": regions})


def test_shards_as_a_list_or_in_a_folder_with_other_files(tmp_path):
    shards = [write(tmp_path / f"train.tsv.{n}", line) for n, line in enumerate(TSV.splitlines())]
    for stray in (".DS_Store", "._train.tsv.0", "Thumbs.db", "notes.txt"):
        write(tmp_path / stray, b"\0")
    assert_reads(shards, REGIONS)
    assert_reads(tmp_path, REGIONS)
    write(tmp_path / "captions.tsv", "id\ttext\n17\tA man sits here.\n")
    with pytest.raises(ParacapError, match=r"captions\.tsv holds no features; name only feature files"):
        list(read_features(tmp_path))


def test_image_captioning_pytorch_folders(tmp_path):
    for number, (image, regions) in enumerate(REGIONS.items()):
        write(tmp_path / "para_att" / f"{image}.npz", npz(**{"z" if number else "feat": regions.features}))
        write(tmp_path / "para_fc" / f"{image}.npy", npy(regions.features.mean(axis=0)))
    assert_reads(tmp_path / "para_att", BARE)
    for image, regions in REGIONS.items():
        write(tmp_path / "para_box" / f"{image}.npy", npy(regions.boxes))
    for path in (tmp_path / "para_att", tmp_path, sorted(tmp_path.iterdir())):
        assert_reads(path, BOXED)


@pytest.mark.parametrize("subdir", [False, True])
def test_image_captioning_pytorch_lmdb(tmp_path, subdir):
    values = {image: npz(feat=each.features) for image, each in REGIONS.items()} | {
        "17": npy(BARE["17"].features)
    }
    path = write_lmdb(tmp_path / "para_att.lmdb", values, subdir)
    assert_reads(path, BARE)
    write_lmdb(
        tmp_path / "para_box.lmdb", {image: npy(each.boxes) for image, each in REGIONS.items()}, subdir
    )
    assert_reads(path, BOXED)


ONE_IMAGE = {
    "named": lambda r: npz(features=r.features, boxes=r.boxes, image_w=640, image_h=480, info=Trap()),
    "transposed": lambda r: npz(
        x=r.features.T, bbox=r.boxes, num_bbox=len(r.boxes), image_w=640, image_h=480
    ),
    "not transposed": lambda r: npz(x=r.features, bbox=r.boxes, image_w=640, image_h=480),
    "batch of one": lambda r: npz(features=r.features[None], boxes=r.boxes[None], width=[640], height=[480]),
    "padded": lambda r: npz(
        features=np.pad(r.features, [(0, 2), (0, 0)]).astype(np.float64),
        boxes=np.pad(r.boxes, [(0, 2), (0, 0)]),
        **{"num_boxes": len(r.boxes), "img_w": 640, "img_h": 480},
    ),
}


@pytest.mark.parametrize("form", ONE_IMAGE)
def test_one_file_for_each_image(tmp_path, form):
    for image, regions in REGIONS.items():
        write(tmp_path / "nested" / f"{image}.jpg.npz", ONE_IMAGE[form](regions))
    assert_reads(tmp_path, REGIONS)
    assert_reads(tmp_path / "nested/17.jpg.npz", {"17": REGIONS["17"]})


def test_grids_and_single_vectors(tmp_path):
    grid = random_regions(4, dim=9).features
    write(tmp_path / "1.npy", npy(grid.reshape(2, 2, 9)))
    write(tmp_path / "2.npy", npy(grid.T.reshape(1, 9, 2, 2)))
    write(tmp_path / "3.npy", npy(grid[0]))
    assert_reads(tmp_path, {"1": ImageRegions(grid), "2": ImageRegions(grid), "3": ImageRegions(grid[:1])})


def test_one_npz_with_an_array_for_each_id(tmp_path):
    write(tmp_path / "shard_0.npz", npz(**{image: regions.features for image, regions in REGIONS.items()}))
    assert_reads(tmp_path / "shard_0.npz", BARE)
    assert_reads(tmp_path, BARE)


@pytest.mark.parametrize(
    ("features", "boxes"),
    [("{}", None), ("{}_features", "{}_boxes"), ("{}/features", "{}/boxes"), ("features/{}", "boxes/{}")],
)
def test_hdf5_by_id(tmp_path, features, boxes):
    datasets = {features.format(image): regions.features for image, regions in REGIONS.items()}
    datasets |= {boxes.format(image): regions.boxes for image, regions in REGIONS.items() if boxes}
    assert_reads(write_hdf5(tmp_path / "features.data", datasets), BOXED if boxes else BARE)


def test_densecap_rows_follow_a_list_and_its_boxes_become_corners(tmp_path):
    expected = {image: random_regions(3, seed=int(image))._replace(size=None) for image in ("9", "4")}
    features, boxes = (np.stack([regions[part] for regions in expected.values()]) for part in (0, 1))
    boxes[..., 2:] -= boxes[..., :2]
    path = write_hdf5(tmp_path / "densecap.h5", {"feats": features, "boxes": boxes})
    write(tmp_path / "ids.txt", "4\n9\n")
    with pytest.raises(
        ParacapError, match="needs image ids; pass the list of its 2 images with --image-list"
    ):
        list(read_features(path))
    with pytest.raises(ParacapError, match=r"lists 1 image, but .* has 2 rows"):
        list(read_features(path, image_list=write(tmp_path / "other/short.txt", "9.jpg")))
    listing = write(tmp_path / "other/paths.txt", "/data/9.jpg\r\n/data/4.jpg\r\n\r\n")
    assert_reads(path, expected, image_list=listing)
    listing.rename(tmp_path / "densecap.txt")
    assert_reads(path, expected)


def test_a_stack_may_hold_its_own_ids(tmp_path):
    expected = {image: ImageRegions(random_regions(3, seed=int(image)).features) for image in ("9", "4")}
    features = np.stack([regions.features for regions in expected.values()])
    for ids in ([9, 4], [b"9.jpg", b"4.jpg"]):
        assert_reads(write_hdf5(tmp_path / "a.h5", {"features": features, "ids": ids}), expected)


@pytest.mark.parametrize("rows", [2, 10**10])
def test_ids_that_are_only_declared_are_refused_unread(tmp_path, rows):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("features", (rows, 2, 3), "f4", chunks=True)
        file.create_dataset("ids", (10**10,), "i8", chunks=True)
    with pytest.raises(ParacapError, match=r"a\.h5: it declares 10,000,000,000 images, over the limit"):
        list(read_features(tmp_path / "a.h5"))


def with_value(value):
    regions = random_regions(3)
    regions.features[1, 2] = value
    return tsv({"5": regions})


def huge_header():
    data = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        data, {"descr": "<f4", "fortran_order": False, "shape": (10**6, 10**6)}
    )
    return data.getvalue()


ONES = np.ones((2, 5))
BAD = [
    ("a.tsv", TSV[:-10], "line 4, image '2354019': the features are not whole base64; the line is cut off"),
    ("a.tsv", TSV[:-9], "line 4, image '2354019': .* do not divide among 2 regions; the line is cut off"),
    ("a.tsv", TSV + "99\t640\t48", "line 5: 3 columns instead of 6; the line is cut off"),
    ("a.tsv", with_value(np.nan), "line 1, image '5': the features of region 2 hold NaN"),
    ("a.tsv", with_value(np.inf), "region 2 hold an infinite value"),
    ("a.tsv", TSV.replace("\t3\t", "\t99999\t"), "over the limit of 10,000"),
    ("a.tsv", TSV.replace("\t3\t", "\t0\t"), "has no regions"),
    ("a.tsv", TSV.replace("\t3\t", "\t1\t"), "boxes of shape"),
    ("a.tsv", TSV.replace("640\t480", "90000\t90000"), "limit of 1,000,000,000 pixels"),
    ("a.tsv", TSV.replace("\t640\t", "\twide\t"), "the width is 'wide'"),
    ("a.tsv", "1\t2\t3\t4\n", "4 columns, where a feature TSV has 6"),
    ("a.tsv", "0\t" + TSV, "7 columns, where a feature TSV has 6"),
    ("a.tsv", "", "holds no features"),
    ("a.tsv.gz", gzip.compress(TSV.encode())[:-30], "damaged archive"),
    ("a.pkl", pickle.dumps(Trap()), "is a pickle"),
    ("a.npy", pickle.dumps(Trap(), protocol=0), "pickles are never loaded"),
    ("a.npy", npy(np.array([Trap()])), "holds pickled objects"),
    ("a.npz", npz(features=Trap()), "holds pickled objects"),
    ("a.npy", npy(ONES)[:-8], "cut off or damaged"),
    ("a.npz", npz(features=ONES)[:-30], "cut off or damaged"),
    ("a.npy", huge_header(), "over the limit of 256 MB"),
    ("a.npy", npy(np.ones((1, 70_000), bool)), "over the limit of 65,536"),
    ("a.npy", npy(np.array(["a"])), "values of type"),
    ("a.npy", npy(ONES * 1e300), "infinite"),
    ("a.npz", npz(boxes=ONES, vectors=ONES), "none of the arrays 'boxes', 'vectors'"),
    ("a.npz", npz(features=ONES, boxes=np.ones((3, 4))), r"2 regions have boxes of shape \(3, 4\)"),
    ("a.npz", npz(features=ONES[None], ids=[7]), "stacks many images"),
    *(
        (name, b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer")
        for name in ("a.npz", "a.tsv")
    ),
    ("a.tsv", gzip.compress(b"\n" * 200_000), "over the limit for lines that hold no features"),
    ("a.h5", b"\x89HDF\r\n\x1a\n\0\0", "cut off or damaged HDF5"),
]


@pytest.mark.parametrize(("name", "content", "message"), BAD, ids=[message for *_, message in BAD])
def test_bad_files_are_named_with_their_cause(tmp_path, name, content, message):
    with pytest.raises(ParacapError, match=f"{name}.*{message}"):
        list(read_features(write(tmp_path / name, content)))


def test_a_missing_path_and_a_folder_without_features(tmp_path):
    with pytest.raises(ParacapError, match="nothing does not exist"):
        read_features(tmp_path / "nothing")
    with pytest.raises(ParacapError, match="holds no features"):
        list(read_features(tmp_path))


def test_real_feature_files(real_data):
    found = {canonical_id(name): regions for name, regions, _ in read_features(real_data / "feature-files")}
    assert {image: (regions.features.shape, regions.size) for image, regions in found.items()} == {
        "10000": ((100, 2048), (360, 480)),
        "132417": ((36, 2048), (500, 333)),
        "573195": ((36, 2048), (640, 428)),
        "578174": ((36, 2048), (640, 394)),
    }
    for _, boxes, size, scores in found.values():
        assert (boxes[:, :2] < boxes[:, 2:]).all()
        np.testing.assert_allclose(boxes[:, 2:].max(axis=0), size, atol=2)
        assert 0 < scores.min() < scores.max() <= 1
    with np.load(real_data / "feature-files/10000.jpg.npz") as original:
        np.testing.assert_array_equal(found["10000"].features[3], original["x"][:, 3])

import json
import signal
import subprocess
import sys

import numpy as np
import pytest

from paracap.cli.main import main
from paracap.data.records import NamedRegions
from paracap.data.store import Store
from paracap.errors import ParacapError
from paracap.workflows.prepare.job import prepare
from tests.data.samples import (
    REGIONS,
    ROWS,
    TEXTS,
    assert_same_regions,
    names_in,
    prepare_sample,
    random_regions,
    tsv,
    write,
)

SECOND = {"image_id": "17.jpg", "paragraph": "someone drinks tea"}


def test_the_vocabulary_comes_from_the_training_split_alone(tmp_path):
    words = prepare_sample(tmp_path).vocabulary.words
    assert "dog" in words
    assert not {"cats", "bus"} & set(words)
    assert prepare_sample(tmp_path, min_count=3).vocabulary.words == ["a"]


def test_a_vocabulary_is_reused_even_without_a_training_split(tmp_path):
    first = prepare_sample(tmp_path / "first")
    for vocabulary in (
        first.path,
        first.vocabulary,
        write(tmp_path / "words.txt", "\n".join(first.vocabulary.words)),
    ):
        assert prepare_sample(tmp_path, ROWS[3:], vocabulary=vocabulary).vocabulary == first.vocabulary


@pytest.mark.parametrize(
    ("choice", "texts", "sentences"),
    [
        ("all", [TEXTS["17"], "someone drinks tea"], 2),
        ("first", [TEXTS["17"]], 2),
        ("join", [TEXTS["17"] + " someone drinks tea."], 3),
    ],
)
def test_several_paragraphs_for_an_image(tmp_path, choice, texts, sentences):
    store = prepare_sample(tmp_path, [*ROWS, SECOND], paragraphs=choice)
    assert [paragraph.text for paragraph in store.paragraphs("17")] == texts
    assert len(store.paragraphs("17")[0].tags) == sentences
    assert store.paragraph_counts("train") == [len(texts), 1]
    assert ("tea" in store.vocabulary) == (choice != "first")


def test_order_and_spelling_of_ids_do_not_change_the_store(tmp_path):
    rows = [row | {"image_id": f"C:\\photos\\{row['image_id']}.JPG"} for row in reversed(ROWS)]
    regions = {f"COCO_val2014_{int(image):012}": REGIONS[image] for image in reversed(REGIONS)}
    clean = prepare_sample(tmp_path / "clean")
    assert prepare_sample(tmp_path, rows, regions).fingerprint == clean.fingerprint
    assert prepare_sample(tmp_path, features=clean.path).fingerprint == clean.fingerprint
    assert prepare_sample(tmp_path, [*ROWS, SECOND]).fingerprint != clean.fingerprint


def coco(files):
    return {
        "images": [{"id": image, "file_name": file} for image, file in files.items()],
        "annotations": [{"image_id": image, "caption": f"Image {image}."} for image in files],
    }


def test_features_may_go_by_the_file_names_of_coco_images(tmp_path):
    store = prepare_sample(tmp_path, coco({1: "17.jpg", 2: "285721.jpg"}))
    assert_same_regions(store.regions(2), REGIONS["285721"])


def test_ids_and_file_names_that_contradict_each_other_need_a_choice(tmp_path):
    crossed = coco({17: "285721.jpg", 285721: "17.jpg"})
    with pytest.raises(ParacapError, match=r"could be the image with the id '17' .*--id-column"):
        prepare_sample(tmp_path, crossed)
    assert prepare_sample(tmp_path, crossed, id_column="id").paragraphs(17)[0].text == "Image 17."
    assert prepare_sample(tmp_path, crossed, id_column="file_name").paragraphs(17)[0].text == "Image 285721."


def test_equal_file_names_in_different_folders_stay_apart(tmp_path):
    regions = {
        "cats/1.npz": random_regions(1),
        "dogs/1.npz": random_regions(2),
        "dogs/2.npz": random_regions(3),
    }
    both = prepare_sample(tmp_path, {"cats/1.jpg": "A cat.", "dogs/1.jpg": "A dog."}, regions)
    assert [len(both.regions(image).features) for image in ("cats/1", "dogs/1")] == [1, 2]
    one = prepare_sample(tmp_path, {"cats/1.jpg": "A cat.", "dogs/2.jpg": "A dog."}, regions)
    assert [len(one.regions(image).features) for image in ("1", "2")] == [1, 3]


def test_images_on_one_side_only_are_told_of(tmp_path, caplog):
    regions = {"17": REGIONS["17"], "17.jpg": REGIONS["17"], "285721": REGIONS["285721"]._replace(boxes=None)}
    store = prepare_sample(tmp_path, regions=regions | {"99": random_regions(1)}, skip_missing=True)
    assert store.splits == {"train": ["17", "285721"], "val": [], "test": []}
    assert "Left out 2 images without features: '1159367', '2354019'" in caplog.text
    assert "features of 1 image without a paragraph or a split: '99'" in caplog.text
    assert "come twice for 1 image: '17.jpg'" in caplog.text
    assert "1 image came without boxes: '285721'" in caplog.text


def test_empty_texts_are_counted_and_left_out_on_request(tmp_path, caplog):
    rows = [*ROWS[:2], ROWS[2] | {"paragraph": float("nan")}, ROWS[3] | {"paragraph": " . "}]
    with pytest.raises(ParacapError, match=r"entry 3: .* 2 empty texts .*--skip-empty"):
        prepare_sample(tmp_path, rows)
    assert len(prepare_sample(tmp_path, rows, skip_empty=True)) == 2
    assert "Left out 2 empty texts" in caplog.text


STUDIES = [{"id": n, "report": "No change.", "image_path": [f"{n}/1.png", f"{n}/2.png"]} for n in (1, 2)]
VIEWS = {name: random_regions(n) for n, name in enumerate(["1/2.png", "2/1.png", "2/2.png", "1/1.png"], 1)}


def test_a_study_has_the_regions_of_its_views_in_their_order(tmp_path):
    splits = write(tmp_path / "splits.json", {"train": [1], "test": [2]})
    store = prepare_sample(tmp_path, STUDIES, VIEWS, splits=splits)
    assert store.splits == {"train": ["1"], "val": [], "test": ["2"]}
    for study in STUDIES:
        features = np.concatenate([VIEWS[view].features for view in study["image_path"]])
        assert_same_regions(store.regions(study["id"]), (features, None, None, None))


def test_a_study_needs_every_view_unless_its_features_go_by_its_id(tmp_path, caplog):
    with pytest.raises(ParacapError, match="no features for 1 image: '1'"):
        prepare_sample(tmp_path, STUDIES, dict(list(VIEWS.items())[:3]))
    assert "1 view did not come: '1/1'" in caplog.text
    store = prepare_sample(tmp_path, STUDIES, {"1": REGIONS["17"], "2.npy": REGIONS["285721"]})
    assert_same_regions(store.regions(2), REGIONS["285721"])


def scaled(factor):
    return REGIONS | {"2354019": REGIONS["2354019"]._replace(features=REGIONS["2354019"].features * factor)}


TWO_FILES = [ROWS[0] | {"file_name": "a.jpg"}, ROWS[0] | {"file_name": "b.jpg"}]
BAD = [
    ({"regions": {"17": REGIONS["17"]}}, r"no features for 3 images: '285721', .*entry 2.*--skip-missing"),
    ({"regions": {"x": REGIONS["17"]}, "skip_missing": True}, "no features for 4 images.*ids look like 'x'"),
    ({"regions": scaled(np.nan)}, "features.tsv, line 4, image '2354019': .* NaN"),
    ({"regions": scaled(1e6), "float16": True}, "line 4, .*too large for float16"),
    ({"regions": REGIONS | {"2354019": random_regions(2, dim=6)}}, "line 4, .*have 6 values, but .* have 5"),
    (
        {"regions": REGIONS | {"17.jpg": random_regions(2)}},
        "line 5, .*other features for image '17' .* line 1",
    ),
    ({"rows": [*ROWS, SECOND | {"paragraph": " \n"}]}, "entry 5: the paragraph of image '17.jpg' is empty"),
    ({"rows": [*ROWS, SECOND | {"paragraph": "..."}]}, "entry 5: .* is empty of words"),
    ({"rows": TWO_FILES}, "the id '17' is both 'a.jpg' .* and 'b.jpg'"),
    ({"min_count": 0}, "--min-count is 0"),
    ({"paragraphs": "last"}, "--paragraphs is 'last'"),
    ({"val_fraction": 0.95}, "add up to at most 1"),
    ({"split_column": "fold"}, "there is no 'fold'"),
]


@pytest.mark.parametrize(("change", "message"), BAD, ids=[message for _, message in BAD])
def test_bad_input_is_explained_and_harms_nothing(tmp_path, change, message):
    before = (prepare_sample(tmp_path).path / "data.mdb").read_bytes()
    for out in ("store", "new"):
        with pytest.raises(ParacapError, match=message):
            prepare_sample(tmp_path, out=tmp_path / out, **change)
    assert names_in(tmp_path) == ["features.tsv", "paragraphs.json", "store"]
    assert (tmp_path / "store/data.mdb").read_bytes() == before


def test_only_a_store_or_an_empty_folder_is_written_over(tmp_path):
    thesis = write(tmp_path / "work/thesis.tex", "Mine")
    for out in (thesis, thesis.parent):
        with pytest.raises(ParacapError, match="exists and is not a readable store"):
            prepare_sample(tmp_path, out=out)
    assert thesis.read_text() == "Mine"

    (tmp_path / "store").mkdir()
    notes = write(prepare_sample(tmp_path).path / "notes.txt", "Mine")
    assert len(prepare_sample(tmp_path, ROWS[:2])) == 2
    assert notes.read_text() == "Mine"


def prepare_command(folder, features):
    options = {"annotations": folder / "paragraphs.json", "features": features, "out": folder / "store"}
    return ["prepare", "--tagger=textblob", *(f"--{name}={value}" for name, value in options.items())]


@pytest.mark.parametrize(
    ("stop", "has_store"), [(signal.SIGKILL, True), (signal.SIGKILL, False), (signal.SIGINT, True)]
)
def test_an_interrupted_prepare_leaves_what_was_there(tmp_path, stop, has_store):
    write(tmp_path / "paragraphs.json", ROWS)
    before = (prepare_sample(tmp_path).path / "data.mdb").read_bytes() if has_store else None
    # A shell's background jobs inherit an ignored SIGINT, so the handler is put back.
    code = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
    code += "from paracap.cli.main import main; main()"
    command = [sys.executable, "-c", code, *prepare_command(tmp_path, "/dev/stdin")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        # This is more than a pipe holds, so the write returns only once the import is under way.
        process.stdin.write(
            tsv({image: random_regions(500, dim=1000) for image in ("17", "285721")}).encode()
        )
        process.stdin.flush()
        process.send_signal(stop)
        assert b"Traceback" not in process.communicate(timeout=60)[1]
    assert process.returncode in (-signal.SIGKILL, 130)
    if has_store:
        assert names_in(tmp_path / "store") == ["data.mdb"]
        assert (tmp_path / "store/data.mdb").read_bytes() == before
    else:
        assert not any(map(Store.is_store, tmp_path.iterdir()))
        assert not (tmp_path / "store").exists()
    assert prepare_sample(tmp_path).feature_dim == 5
    assert names_in(tmp_path) == ["features.tsv", "paragraphs.json", "store"]


class Extractor:
    """A source whose work is worth keeping, and which is interrupted after some images."""

    def __init__(self, name, stop_after=None):
        self.resume_key, self.description = name, {"kind": "extractor", "name": name}
        self.stop_after, self.computed = stop_after, []

    def read(self, wanted):
        for image in filter(wanted, REGIONS):
            if len(self.computed) == self.stop_after:
                raise KeyboardInterrupt
            self.computed.append(image)
            yield NamedRegions(image, REGIONS[image], f"{image}.jpg")


@pytest.mark.parametrize(("name", "computed"), [("same", 1), ("another", 4)])
def test_a_resumable_source_goes_on_where_it_stopped(tmp_path, name, computed):
    with pytest.raises(KeyboardInterrupt):
        prepare_sample(tmp_path, features=Extractor("same", stop_after=3))
    assert not (tmp_path / "store").exists()
    source = Extractor(name)
    store = prepare_sample(tmp_path, features=source)
    assert len(source.computed) == computed
    assert store.feature_source == source.description
    assert store.fingerprint == prepare_sample(tmp_path / "whole").fingerprint


def test_the_command_passes_on_its_options_and_shows_progress(tmp_path, capsys):
    write(tmp_path / "paragraphs.json", [*ROWS, SECOND])
    options = ["--float16", "--min-count", "2", "--paragraphs", "first"]
    main([*prepare_command(tmp_path, write(tmp_path / "features.tsv", tsv())), *options])
    out, err = capsys.readouterr()
    assert "2 train, 1 val, 1 test" in out
    assert "Regions 4/4" in err
    store = Store(tmp_path / "store")
    assert (store.feature_dtype, store.vocabulary.words, store.paragraph_counts("train")) == (
        "float16",
        ["a"],
        [1, 1],
    )


def test_real_paragraphs_and_boxes(real_data, tmp_path):
    folder = real_data / "stanford-boxes"
    files = folder / "paragraphs_v1.json", folder / "features.tsv"
    store = prepare(*files, splits=folder, out=tmp_path / "boxes", tagger="textblob")
    assert ([len(ids) for ids in store.splits.values()], store.feature_dim) == ([1751, 200, 500], 85)
    assert 1400 < len(store.vocabulary) < 1700
    assert (store.statistics["fewest_regions"], store.statistics["most_regions"]) == (1, 62)
    for row in json.loads(files[0].read_text()):
        [paragraph] = store.paragraphs(row["image_id"])
        assert paragraph.text == row["paragraph"]
        assert list(map(len, paragraph.tags)) == list(map(len, paragraph.sentences))

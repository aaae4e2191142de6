import numpy as np
import pytest
from PIL import Image

from paracap.data.scenes import Scene, Shape, find_regions, write_scenes
from paracap.workflows.prepare.job import prepare
from tests.data.samples import assert_same_regions


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return write_scenes(tmp_path_factory.mktemp("scenes"), count=200, seed=1)


@pytest.fixture(scope="module")
def store(files):
    return prepare(
        files.annotations, files.features, splits=files.splits, out=files.splits / "store", tagger="textblob"
    )


def test_paragraphs_are_true_of_their_own_scene_and_not_of_another(files, store):
    assert [len(ids) for ids in store.splits.values()] == [160, 20, 20]
    own = [scene.check(store.paragraphs(image)[0].text) for image, scene in files.scenes.items()]
    others = [
        truth for image in files.scenes for truth in files.scenes["1"].check(store.paragraphs(image)[0].text)
    ]
    assert all(map(all, own))
    assert {len(truths) for truths in own} == {3, 4, 5}
    assert np.mean(others) < 0.15


def test_features_come_from_the_saved_picture_alone(files, store):
    for image in store.splits["test"]:
        with Image.open(files.picture(image)) as picture:
            assert_same_regions(store.regions(image), find_regions(picture))
        assert store.regions(image).boxes.tolist() == [
            list(shape.box) for shape in files.scenes[image].shapes
        ]


@pytest.mark.parametrize("attribute", ["size", "colour", "kind", "place"])
def test_a_linear_map_reads_each_attribute_of_unseen_shapes(files, store, attribute):
    features = np.concatenate([store.regions(image).features for image in files.scenes])
    names = [getattr(shape, attribute) for scene in files.scenes.values() for shape in scene.shapes]
    labels = np.unique(names, return_inverse=True)[1]
    inputs = np.column_stack([features, np.ones(len(features))])
    weights = np.linalg.lstsq(inputs[:-100], np.eye(labels.max() + 1)[labels[:-100]], rcond=1e-4)[0]
    assert np.mean((inputs[-100:] @ weights).argmax(axis=1) == labels[-100:]) > 0.9


@pytest.mark.parametrize(
    ("sentence", "is_true"),
    [
        ("There are two shapes in the picture.", True),
        ("there is a small red circle at the top", True),
        ("A large blue cross sits on the left .", True),
        ("This scene has three shapes.", False),
        ("A large red circle is at the top.", False),
        ("A small blue circle is at the top.", False),
        ("A small red cross is at the top.", False),
        ("A small red circle is on the left.", False),
        ("A small red circle is at the.", False),
    ],
)
def test_a_sentence_is_true_only_as_a_whole(sentence, is_true):
    drawing = (0, 0, 9, 9), (0, 0, 0)
    shapes = (
        Shape("small", "red", "circle", "at the top", *drawing),
        Shape("large", "blue", "cross", "on the left", *drawing),
    )
    assert Scene(shapes).check(sentence) == [is_true]


def test_the_seed_decides_the_scenes(tmp_path):
    first, again, other = (write_scenes(tmp_path / str(n), 5, seed) for n, seed in enumerate((0, 0, 1)))
    assert first.annotations.read_text() == again.annotations.read_text() != other.annotations.read_text()
    assert first.features.read_text() == again.features.read_text()

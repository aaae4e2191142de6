import json
import pickle

import numpy as np
import pytest
import torch
from torch.testing import assert_close

import paracap
from paracap import ParacapError, ParagraphDataModule
from paracap.data.batch import Paragraphs, Regions
from paracap.data.frequencies import training_frequencies
from paracap.data.records import ImageRegions
from paracap.data.sampler import BucketBatchSampler
from paracap.metrics.cider import DocumentFrequencies, cider_d
from paracap.text.tagging import TAGS
from paracap.text.words import flatten_words
from tests.running import fit, weights


@pytest.fixture(scope="module")
def two_images(tmp_path_factory):
    """Two training images and no others; the first has two paragraphs."""
    folder = tmp_path_factory.mktemp("two")
    texts = {"1": ["A big dog runs fast. It barks. It sits.", "A dog."], "2": ["A cat sleeps."]}
    (folder / "texts.json").write_text(json.dumps(texts))
    (folder / "features").mkdir()
    for image, count in (("1", 2), ("2", 3)):
        np.save(folder / "features" / f"{image}.npy", np.full((count, 5), int(image), "f"))
    options = {"val_fraction": 0, "test_fraction": 0, "min_count": 1, "tagger": "textblob", "progress": False}
    return paracap.prepare(folder / "texts.json", folder / "features", out=folder / "store", **options)


def test_every_paragraph_is_an_example_cut_to_the_caps(two_images):
    (batch,) = ParagraphDataModule(two_images.path, max_sentences=2, max_words=3).train_dataloader()
    written = [
        [" ".join(two_images.vocabulary.decode(one)) for one in text] for text in batch.paragraphs.sentences()
    ]
    assert sorted(zip(batch.image_ids, written, strict=True)) == [
        ("1", ["a big dog", "it barks"]),
        ("1", ["a dog"]),
        ("2", ["a cat sleeps"]),
    ]
    row = batch.image_ids.index("2")
    assert TAGS[batch.paragraphs.tags[row, 1] - 1] == "NOUN"
    assert batch.regions.mask.sum(1).tolist() == [int(image) + 1 for image in batch.image_ids]
    assert batch.regions.features[row].unique().tolist() == [2]
    assert batch.weight == 1 / 3


def test_a_store_without_validation_trains_and_keeps_its_last_weights(two_images, tmp_path):
    fit(two_images, tmp_path, "bypass")
    assert_close(weights(tmp_path / "best.ckpt"), weights(tmp_path / "last.ckpt"))
    with pytest.raises(ParacapError, match="no images in the split 'test'; choose from train"):
        ParagraphDataModule(two_images.path).test_dataloader()


def test_the_masks_of_paragraphs():
    paragraphs = Paragraphs.stack([[[5, 6], [7]], [[8]]])
    assert paragraphs.words.tolist() == [[5, 6, 0, 7, 0], [8, 0, 0, 0, 0]]
    assert paragraphs.previous[paragraphs.mask].tolist() == [0, 5, 6, 0, 7, 0, 8]
    assert paragraphs.sentence_index[paragraphs.mask].tolist() == [0, 0, 0, 1, 1, 0, 0]
    assert paragraphs.last[paragraphs.ends].tolist() == [False, True, True]
    assert paragraphs.sentence_lengths.tolist() == [3, 2, 2]
    assert paragraphs.sentence_mask.tolist() == [[True, True], [True, False]]


def test_boxes_become_shares_of_the_image():
    features, boxes = np.ones((1, 2), "f"), np.array([[20, 10, 100, 50]], "f")
    regions = Regions.stack(
        [ImageRegions(features, boxes, (200, 100)), ImageRegions(features, boxes), ImageRegions(features)]
    )
    assert_close(regions.boxes[:, 0], torch.tensor([[0.1, 0.1, 0.5, 0.5], [0.2, 0.2, 1, 1], [0, 0, 0, 0]]))


def test_an_evaluation_batch_has_other_images_as_decoys(scene_store):
    (batch,) = ParagraphDataModule(scene_store.path).val_dataloader()
    assert batch.image_ids == scene_store.splits["val"]
    assert_close(batch.decoys.features, batch.regions.features.roll(-2, 0))


@pytest.mark.parametrize("start_method", ["fork", "spawn"])
def test_workers_give_the_same_batches(scene_store, start_method):
    alone = list(ParagraphDataModule(scene_store.path).train_dataloader())
    shared = list(
        ParagraphDataModule(scene_store.path, num_workers=2, start_method=start_method).train_dataloader()
    )
    assert [batch.image_ids for batch in shared] == [batch.image_ids for batch in alone]
    assert_close(*([(batch.regions, batch.paragraphs) for batch in batches] for batches in (shared, alone)))


def test_no_features_stay_in_the_loader(scene_store):
    loader = ParagraphDataModule(scene_store.path).train_dataloader()
    list(loader)
    features = scene_store.regions(scene_store.splits["train"][0]).features
    assert features.tobytes() not in pickle.dumps(loader.dataset)


@pytest.mark.parametrize("count", [1, 7, 12, 13])
def test_processes_share_out_the_batches_of_one_process(count):
    alone = list(BucketBatchSampler(count, 6, shuffle=True, seed=3))
    ranks = [
        list(BucketBatchSampler(count, 2, shuffle=True, seed=3, rank=rank, processes=3)) for rank in range(3)
    ]
    for whole, *parts in zip(alone, *ranks, strict=True):
        assert sorted(one for part in parts if part.weight for one in part.examples) == sorted(whole.examples)
        assert sum(len(part.examples) * part.weight for part in parts) == pytest.approx(3)


@pytest.mark.parametrize("count", [0, 3, 200, 203])
def test_batches_by_length_hold_every_example_once_and_need_fewer_steps(count):
    lengths = np.random.default_rng(0).integers(10, 120, count)

    def batches(**options):
        return [draw.examples for draw in BucketBatchSampler(count, 10, shuffle=True, **options)]

    def longest(draws):
        return [lengths[examples].max() for examples in draws]

    plain, pooled = batches(), batches(lengths=[(words // 30, words) for words in lengths], pool=8)
    assert sorted(example for batch in pooled for example in batch) == list(range(count))
    assert list(map(len, pooled)) == list(map(len, plain))
    if count % 10:
        assert pooled[-1] == plain[-1]
    if count >= 200:
        assert sum(longest(pooled)) < 0.7 * sum(longest(plain))
        assert longest(pooled)[:8] != sorted(longest(pooled)[:8])


def test_any_five_neighbouring_batches_hold_short_and_long_paragraphs():
    lengths = [(1, words) for words in range(500)]
    for seed in range(5):
        means = [
            np.mean(draw.examples)
            for draw in BucketBatchSampler(500, 10, shuffle=True, seed=seed, lengths=lengths, pool=50)
        ]
        assert np.abs(np.convolve(means, np.ones(5) / 5, "valid") - 250).max() < 70


def test_the_length_pool_reaches_the_training_batches(scene_store):
    def steps(pool):
        data = ParagraphDataModule(scene_store.path, batch_size=4, length_pool=pool)
        return sum(batch.paragraphs.words.shape[1] for batch in data.train_dataloader())

    assert steps(20) < steps(1)


def test_the_order_changes_with_the_epoch_and_a_resume_skips_only_once():
    whole, resumed = (BucketBatchSampler(10, 2, shuffle=True) for _ in range(2))
    first = list(whole)
    whole.set_epoch(1)
    resumed.start_at(1, 3)
    assert list(whole) != first
    assert list(resumed) == list(whole)[3:]
    resumed.set_epoch(2)
    assert len(list(resumed)) == 5


def test_dropping_single_ngrams_leaves_cider_as_it_was(scene_store):
    texts = [
        [flatten_words(scene_store.paragraphs(image)[0].sentences)] for image in scene_store.splits["train"]
    ]
    full, kept = DocumentFrequencies.from_references(texts), training_frequencies(scene_store)
    predictions = [own[0] for own in texts[::-1]]
    assert len(kept.counts[3]) < len(full.counts[3])
    assert cider_d(predictions, texts, kept) == pytest.approx(cider_d(predictions, texts, full))

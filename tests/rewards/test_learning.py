"""Each reward raises its own objective on images that it was not trained on.

An image shows one of four animals, and each animal has its paragraph. The start has learnt from careless
paragraphs, which favour the dog and mostly end by saying their first sentence again.
"""

import copy
import json
from types import SimpleNamespace

import numpy as np
import pytest
import torch

import paracap
from paracap import rewards
from paracap.data.batch import Batch, Paragraphs, Regions
from paracap.data.records import ImageRegions
from paracap.metrics.repetition import Repeat, find_repeats
from paracap.models.base.objective import CrossEntropy
from paracap.rewards.policy_gradient import PolicyGradient
from tests import tiny
from tests.vision import samples

PARAGRAPHS = {
    "dog": ["a dog barks", "grass grows", "the ball rolls"],
    "cat": ["a cat purrs", "milk spills", "the fire burns"],
    "cow": ["a cow moos", "rain falls", "the gate swings"],
    "bird": ["a bird sings", "wind blows", "the tree sways"],
}
ANIMALS = list(PARAGRAPHS)
ANIMAL_OF = {str(number): ANIMALS[number % 4] for number in range(48)}
TRAIN, UNSEEN = list(ANIMAL_OF)[:32], list(ANIMAL_OF)[32:]


def features(image):
    noise = np.random.default_rng(int(image)).normal(0, 0.1, (1, 4))
    return (np.eye(4)[ANIMALS.index(ANIMAL_OF[image])] + noise).astype("f")


def batch_of(images, texts, store):
    regions = Regions.stack([ImageRegions(features(image), None, None, None) for image in images])
    words = [[store.vocabulary.encode(sentence.split()) for sentence in text] for text in texts]
    return Batch(images, regions, Paragraphs.stack(words), 1 / len(images))


def true_batch(images, store):
    return batch_of(images, [PARAGRAPHS[ANIMAL_OF[image]] for image in images], store)


def careless_batch(store, rng):
    texts = []
    for image in TRAIN:
        first, second, third = PARAGRAPHS["dog" if rng.random() < 0.6 else ANIMAL_OF[image]]
        texts.append([first, second, first if rng.random() < 0.7 else third])
    return batch_of(TRAIN, texts, store)


def train(model, objective, batches, rate):
    optimizer = torch.optim.Adam(model.parameters(), rate)
    for batch in batches:
        optimizer.zero_grad()
        objective.loss(model, batch)[0].backward()
        optimizer.step()


@pytest.fixture(scope="module")
def start(tmp_path_factory):
    folder = tmp_path_factory.mktemp("learning")
    texts = {image: ". ".join(PARAGRAPHS[animal]).title() + "." for image, animal in ANIMAL_OF.items()}
    (folder / "paragraphs.json").write_text(json.dumps(texts))
    (folder / "splits.json").write_text(json.dumps({"train": TRAIN, "val": UNSEEN}))
    np.savez(folder / "features.npz", **{image: features(image) for image in ANIMAL_OF})
    store = paracap.prepare(
        folder / "paragraphs.json",
        folder / "features.npz",
        splits=folder / "splits.json",
        out=folder / "store",
        tagger="textblob",
        min_count=1,
        progress=False,
    )
    spec = paracap.ParagraphDataModule(store.path, max_sentences=3, max_words=4).spec
    model, rng = tiny.model("updown", spec, hidden_size=24, dropout=0), np.random.default_rng(0)
    train(model, CrossEntropy(), (careless_batch(store, rng) for _ in range(120)), 0.02)
    return SimpleNamespace(store=store, model=model)


def before_and_after(start, reward):
    """The reward of the unseen images' greedy paragraphs, and how many have a delayed repeat."""
    model, unseen = copy.deepcopy(start.model), true_batch(UNSEEN, start.store)
    reward.check(4)
    reward.prepare(start.store)
    objective = PolicyGradient(rewards.SelfCritical(samples=4, temperature=0.7), [reward], start.store)

    def measure():
        written = model.generate(unseen.regions)
        texts = map(model.tokenizer.words, written.sentences())
        return SimpleNamespace(
            value=objective.validation_sums(model, unseen, written)["reward"] / len(UNSEEN),
            delayed=sum(Repeat.DELAYED in find_repeats(text) for text in texts),
        )

    before = measure()
    torch.manual_seed(0)
    train(model, objective, [true_batch(TRAIN[first::2], start.store) for first in (0, 1)] * 10, 0.005)
    return before, measure()


def image_text_reward(folder):
    (folder / "photos").mkdir()
    for image, animal in ANIMAL_OF.items():
        samples.photo(ANIMALS.index(animal)).save(folder / "photos" / f"{image}.png")
    return rewards.ImageTextReward(folder / "photos", samples.image_text_encoder(folder / "clip"))


REWARDS = {
    "paragraph": lambda _: rewards.ParagraphReward(),
    "leave_one_out": lambda _: rewards.ParagraphReward(baseline="leave_one_out"),
    "incremental": lambda _: rewards.IncrementalReward(),
    "replacement": lambda _: rewards.ReplacementReward(),
    "coverage": lambda _: rewards.CoverageReward(objects=[*ANIMALS, "ball", "fire", "gate", "tree"]),
    "repetition": lambda _: rewards.RepetitionPenalty(),
    "novelty": lambda _: rewards.NoveltyReward(),
    "object": lambda _: rewards.ObjectReward({image: [animal] for image, animal in ANIMAL_OF.items()}),
    "object_by_references": lambda _: rewards.ObjectReward(),
    "image_text": image_text_reward,
}


@pytest.mark.parametrize("name", REWARDS)
def test_a_reward_raises_its_own_value(name, start, tmp_path):
    before, after = before_and_after(start, REWARDS[name](tmp_path))
    assert after.value > before.value + 0.1 * abs(before.value)


def test_the_replacement_reward_lowers_delayed_repeats(start):
    before, after = before_and_after(start, rewards.ReplacementReward())
    assert before.delayed == len(UNSEEN)
    assert after.delayed <= len(UNSEEN) / 2

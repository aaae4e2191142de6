from types import SimpleNamespace

import numpy as np
import pytest

import paracap
from paracap import ParacapError
from paracap.rewards import FluencyReward, ImageTextReward, NoveltyReward, ObjectReward, TruthReward
from paracap.text.word_rules import PTB
from tests import tiny
from tests.captioning.stub import knowing
from tests.vision import samples

STORE = SimpleNamespace(split=lambda _: ["1"], splits={"val": ["2"]}, word_rules=PTB)


def words(text):
    return [sentence.split() for sentence in text.split(". ")]


def image(image_id):
    return SimpleNamespace(id=image_id, store=STORE, regions=tiny.regions((1,)))


def test_only_the_sentence_that_repeats_loses():
    paragraph = words("the sky is blue. a dog runs. the sky is grey today. a dog runs")
    [values] = NoveltyReward().sentence_values([paragraph], [None])
    assert values.tolist() == pytest.approx([0, 0, -1 / 5, -1 - 1 / 3])


@pytest.mark.parametrize(("per_image", "baselines"), [(2, [0, 0, -0.5, 0, 0]), (1, [-0.5, -0.5, 0, 0, 0])])
def test_the_baseline_is_the_images_other_sentences_and_stopping_earns_nothing(per_image, baselines):
    texts = [words(text) for text in ("dog. dog", "cat", "cow", "hen")]
    rollout = SimpleNamespace(samples=texts, greedy=texts, images=[None] * 4, per_image=per_image)
    credit = NoveltyReward().credit(rollout)
    assert (credit.reward.tolist(), credit.baseline.tolist()) == ([0, -1, 0, 0, 0], baselines)
    assert NoveltyReward().stop_advantages(rollout).tolist() == [0] * 5


def test_common_phrases_that_are_joined_wrongly_or_left_open_lose():
    written = words("there is a blue car on the road. the sign is blue on the side. a rare one")
    paragraphs = [SimpleNamespace(sentences=written), SimpleNamespace(sentences=written[:2])]
    reward = FluencyReward()
    reward.prepare(SimpleNamespace(split=lambda _: ["1"], paragraphs=lambda _: paragraphs))
    sampled = words("there is a blue car on the side. there is a blue on the side. the sign is. a rare one")
    assert reward.sentence_values([sampled], [None])[0].tolist() == [0, -1, -1, -3]


def test_an_invented_object_costs_each_time_and_a_true_one_pays_once():
    reward = ObjectReward({"1": ["dog", "couch"], "2": ["cat"]}, recall=0.5)
    reward.prepare(STORE)
    paragraph = words("a puppy is on a sofa. the dog sees a cat and two cats. it is sunny")
    values = reward.sentence_values([paragraph] * 2, [image("1"), image("2")])
    assert np.array(values).tolist() == [[1, -2, 0], [-2, -0.5, 0]]
    with pytest.raises(ParacapError, match="no true objects for 1 of the 2 images"):
        ObjectReward({"1": ["dog"]}).prepare(STORE)


def test_the_image_text_reward_is_the_clip_score(tmp_path):
    encoder = samples.image_text_encoder(tmp_path / "clip")
    (tmp_path / "photos").mkdir()
    samples.photo(1).save(tmp_path / "photos" / "1.png")
    with pytest.raises(ParacapError, match="no photo for 1 of the 2 images"):
        ImageTextReward(tmp_path / "photos", encoder).prepare(STORE)
    samples.photo(2).save(tmp_path / "photos" / "2.png")
    reward = ImageTextReward(tmp_path / "photos", encoder)
    reward.prepare(STORE)
    texts = {"1": "a dog runs. it is wet", "2": "buses wait. sky. two zebras"}
    typed = {key: f"{text.title()}." for key, text in texts.items()}
    expected = paracap.score(typed, images=tmp_path / "photos", encoder=encoder).per_image["clip_score"]
    assert expected.any()
    values = reward.paragraph_values(list(map(words, texts.values())), list(map(image, texts)))
    assert 100 * values == pytest.approx(expected, abs=1e-3)


def test_a_negated_object_neither_costs_nor_pays():
    reward = ObjectReward({"1": ["dog"], "2": []})
    reward.prepare(STORE)
    [values] = reward.sentence_values(
        [words("there are no people or dogs. it is n't a cat. a dog")], [image("1")]
    )
    assert values.tolist() == [0, 0, 1]


def test_each_sentence_earns_its_own_support_and_a_repeat_nothing(server, tmp_path):
    server.answer = knowing("", {"unicorn": 0.05})
    for number in (1, 2):
        samples.photo(number).save(tmp_path / f"{number}.png")
    reward = TruthReward(tmp_path, server=server.url)
    reward.prepare(STORE)
    texts = ["a dog runs. a unicorn waits", "a unicorn waits", "a dog runs. a dog runs"]
    values = reward.sentence_values(list(map(words, texts)), list(map(image, "121")))
    assert list(map(list, values)) == [[0.99, 0.05], [0.05], [0.99, 0]]

"""Sentence-Concat, DenseCap-Concat and Template."""

import pytest
import torch
from torch.testing import assert_close

import paracap
from paracap.data.batch import Batch, Paragraphs, Regions
from paracap.data.dataset import TAG_IDS
from paracap.data.records import ImageRegions
from paracap.decoding import Decoding
from paracap.decoding.policy import trace
from paracap.models import Template
from paracap.text.tagging import TAGS
from tests import tiny
from tests.running import fit

TAG_OF = {"a": "DET", "the": "DET", "red": "ADJ", "is": "VERB", "on": "ADP", "with": "CONJ"}
PHRASES = ["a red hat", "the dog is on grass", "a man"]


def test_sentence_concat_writes_a_beams_sentence_and_then_samples():
    model, regions = tiny.model("sentence_concat"), tiny.regions()
    first = model.generate(regions, Decoding("beam", beam_size=2, max_sentences=1)).sentences()
    one, other = (
        model.generate(regions, Decoding("sample", max_sentences=5, seed=n)).sentences() for n in (0, 1)
    )
    assert [own[:1] for own in one] == [own[:1] for own in other] == first
    assert list(map(len, one)) == [5] * 3
    assert all(mine[1:] != theirs[1:] for mine, theirs in zip(one, other, strict=True))


def test_its_sentences_know_nothing_of_each_other():
    scores = tiny.model("sentence_concat").score(tiny.regions((3,)), tiny.paragraphs([[[2, 4], [5], [2, 4]]]))
    assert_close(scores.logits[:3], scores.logits[5:])


def image(*kinds, scores=None):
    """A region of each kind. The later, the larger its box."""
    boxes = torch.tensor([[0.0, 0, side, side] for side in range(1, len(kinds) + 1)]).numpy()
    return ImageRegions(torch.eye(tiny.FEATURES)[list(kinds)].numpy(), boxes, (9, 9), scores)


@pytest.fixture(scope="module")
def captioner():
    """Each image has two of the three phrases in one sentence, which never says whose they are."""
    torch.manual_seed(0)
    model, pairs = (
        Template(tiny.spec(), **tiny.SIZES | {"hidden_size": 24, "dropout": 0.0}),
        [(0, 1), (1, 2), (2, 0)],
    )
    texts = [f"{PHRASES[second]} with {PHRASES[first]}".split() for first, second in pairs]
    tags = [[[TAG_IDS[TAG_OF.get(word, "NOUN")] for word in text]] for text in texts]
    paragraphs = Paragraphs.stack([[model.spec.vocabulary.encode(text)] for text in texts], tags)
    batch = Batch(["1", "2", "3"], Regions.stack([image(*pair) for pair in pairs]), paragraphs, 1 / 3)
    optimizer = torch.optim.Adam(model.parameters(), 0.02)
    for _ in range(100):
        optimizer.zero_grad()
        model.objective.loss(model, batch)[0].backward()
        optimizer.step()
    model.tags_of_words[2:] = torch.tensor([TAGS.index(TAG_OF.get(word, "NOUN")) for word in tiny.WORDS])
    return model.eval()


def written(model, region, **decoding):
    paragraphs = model.generate(Regions.stack([region]), Decoding(**decoding))
    return list(map(" ".join, model.tokenizer.words(paragraphs.sentences()[0])))


def test_densecap_concat_learns_whose_each_phrase_is_and_writes_the_best_regions_first(captioner):
    model = tiny.model("densecap_concat", hidden_size=24)
    model.load_state_dict(captioner.state_dict(), strict=False)
    assert written(model, image(0, 1, 2)) == PHRASES[::-1]
    assert written(model, image(0, 1, 2), max_sentences=2) == PHRASES[:0:-1]
    regions = image(0, 1, 2, scores=torch.tensor([0.5, 0.9, 0.1]).numpy())
    assert written(model, regions) == [PHRASES[1], PHRASES[0], PHRASES[2]]
    regions = Regions.stack([regions])
    assert trace(model, regions, model.generate(regions)).attention[0, 0].tolist() == [0, 1, 0]


def test_the_template_reads_out_those_captions_in_the_words_that_it_has(captioner):
    assert written(captioner, image(0, 1, 2)) == ["the dog is on grass", "is a man", "is a red hat"]
    assert written(captioner, image(0, 1, 2), max_paragraph_words=7) == ["the dog is on grass", "is a man"]
    assert written(captioner, image(0, 1, 2), max_sentences=1) == ["the dog is on grass"]


def test_a_templates_checkpoint_keeps_the_tags_of_its_words(scene_store, tmp_path):
    captioner = paracap.load(fit(scene_store, tmp_path, "template") / "best.ckpt")
    [article] = scene_store.vocabulary.encode(["a"])
    assert TAGS[captioner.model.tags_of_words[article]] == "DET"
    assert captioner.caption(scene_store.regions(scene_store.splits["test"][0])).text

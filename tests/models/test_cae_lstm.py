import numpy as np
import pytest
import torch
from torch.testing import assert_close

from paracap import ParacapError
from paracap.data.batch import Regions
from paracap.data.records import ImageRegions
from paracap.data.spec import DataSpec
from paracap.data.tokenizer import Caps
from paracap.decoding import Decoding
from paracap.decoding.policy import trace
from paracap.models import CaeLstm
from paracap.text.vocabulary import END, Vocabulary
from tests import tiny


def reconstruction_loss(model, regions):
    return model.score(regions, tiny.paragraphs()).losses["reconstruction"]


def test_the_papers_tensor_sizes():
    model = CaeLstm(DataSpec(Vocabulary(tiny.WORDS), 4096, Caps(6, 20))).eval()
    memory, state = model.start(Regions.stack([ImageRegions(np.ones((50, 4096), "f"))]))
    assert memory.embedded.shape == (1, 50, 1024)
    assert model.encode_topics.conv.weight.shape == (6, 50, 26)
    assert memory.topics.shape == (1, 6, 500)
    assert model.reconstruct.deconv(memory.topics).shape == (1, 50, 1024)
    assert memory.scene.regions.keys.shape == (1, 50, 512)
    assert state.levels.paragraph.hidden.shape == state.levels.sentence.hidden.shape == (1, 1000)


@pytest.mark.parametrize(("width", "kernel", "stride"), [(10, 3, 2), (11, 3, 2), (128, 26, 2), (33, 26, 5)])
def test_other_widths_reconstruct_to_their_own_size(width, kernel, stride):
    model = tiny.model("cae_lstm", region_size=width, kernel=kernel, stride=stride)
    assert model.reconstruct.deconv(model.start(tiny.regions())[0].topics).shape == (3, 4, width)


def test_attention_changes_with_the_topic():
    model = tiny.model("cae_lstm")
    memory, state = model.start(tiny.regions((4, 4)))
    first, other = (
        model.step(one, state, torch.full((2,), END)).attention
        for one in (memory, memory._replace(topics=memory.topics + 3))
    )
    assert (first - other).abs().max() > 1e-3


def test_the_sentence_lstm_is_zeroed_for_each_sentence_and_the_paragraph_lstm_is_not():
    model = tiny.model("cae_lstm")
    memory, state = model.start(tiny.regions())
    state = model.step(memory, state, torch.full((3,), END)).state

    def changes(level, word):
        stirred = getattr(state.levels, level)._replace(cell=torch.ones(3, 12))
        states = (state, state._replace(levels=state.levels._replace(**{level: stirred})))
        return not torch.equal(*(model.step(memory, one, torch.full((3,), word)).logits for one in states))

    assert not changes("sentence", END)
    assert changes("sentence", 4)
    assert changes("paragraph", END)


@pytest.mark.parametrize(("norm", "distance"), [("l1", torch.abs), ("l2", torch.square)])
def test_reconstruction_is_a_mean_over_the_real_regions(norm, distance):
    model, regions = tiny.model("cae_lstm", reconstruction=norm), tiny.regions()
    memory = model.start(regions)[0]
    errors = distance(model.reconstruct.deconv(memory.topics) - memory.embedded)
    assert_close(
        reconstruction_loss(model, regions),
        sum(errors[row, :count].mean() for row, count in enumerate((3, 4, 1))),
    )


def test_the_embedding_does_not_collapse_under_the_reconstruction_loss():
    model, regions = tiny.model("cae_lstm", dropout=0.0).train(), tiny.regions((4,) * 16)
    optimizer = torch.optim.Adam(model.parameters(), 0.02)
    losses, spreads = [], []
    for _ in range(150):
        memory = model.start(regions)[0]
        loss = model.reconstruct(memory.topics, memory.embedded, regions.mask)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
        spreads.append(memory.embedded.std((0, 1)).mean().item())
    assert losses[-1] < losses[0]
    assert spreads[-1] > 0.5 * spreads[0]


@pytest.mark.parametrize("order", ["score", "given", "random"])
def test_regions_are_cut_to_m_in_the_chosen_order(order):
    model, regions = tiny.model("cae_lstm", region_order=order), tiny.regions((7, 7, 7))
    attention = trace(model, regions, tiny.paragraphs()).attention[:, 0]
    best = regions.scores.argsort(descending=True)[:, :4].sort().values
    assert (attention > 0).nonzero()[:, 1].view(3, 4).tolist() == (
        best.tolist() if order == "score" else [[0, 1, 2, 3]] * 3
    )
    places = model.embed_regions(regions)[2]
    assert (places[0].tolist() == list(range(7))) == (order == "given")


def test_a_single_region_can_be_trained_on():
    model = tiny.model("cae_lstm").train()
    assert model.score(tiny.regions((1,)), tiny.paragraphs(tiny.TEXTS[:1])).logits.isfinite().all()


def test_more_sentences_than_topics_are_refused():
    with pytest.raises(ParacapError, match="4 topics, so it cannot write 5"):
        tiny.model("cae_lstm").generate(tiny.regions(), Decoding(max_sentences=5))

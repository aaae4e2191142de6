import torch
from torch.testing import assert_close

from paracap.data.batch import Batch
from paracap.decoding import Decoding
from paracap.decoding.policy import trace
from paracap.decoding.states import repeat_rows
from tests import tiny


def second_topic(model, first_sentence):
    paragraphs = tiny.paragraphs([[first_sentence, [5]]])
    return trace(model, tiny.regions((3,)), paragraphs).topics[0, -1]


def test_a_topic_follows_the_sentence_before_only_through_the_coupling():
    coupled, uncoupled = tiny.model("capg_revg_plain"), tiny.model("capg_revg_uncoupled")
    assert not torch.allclose(second_topic(coupled, [2, 3]), second_topic(coupled, [8, 9]))
    assert_close(second_topic(uncoupled, [2, 3]), second_topic(uncoupled, [8, 9]))


@torch.no_grad()
def test_the_global_topic_weighs_the_topics_that_are_reached_by_their_norms():
    model, regions = tiny.model("capg_revg_plain"), tiny.regions((3,))
    image, hidden, topics = model.pool(regions), None, []
    for _ in range(model.spec.caps.sentences):
        hidden = model.sentence_rnn(image, hidden)
        topics.append(model.topic_net(hidden))
    model.stop_head.bias.fill_(-50)
    expected = sum(one.norm() * one for one in topics) / sum(one.norm() for one in topics)
    assert_close(model.start(regions)[0].global_topic, expected)
    model.stop_head.bias.fill_(50)
    assert_close(model.start(regions)[0].global_topic, topics[0])


def test_the_latent_does_not_collapse_and_gives_one_image_both_of_its_paragraphs():
    texts = [[[2, 4, 8], [3, 5]], [[3, 6, 7], [9, 10, 11]]]
    model, image = tiny.model("capg_revg", dropout=0.0, hidden_size=16).train(), tiny.regions((2,))
    batch = Batch(["1"] * 16, repeat_rows(image, 16), tiny.paragraphs(texts * 8), 1 / 16)
    optimizer = torch.optim.Adam(model.parameters(), 0.01)
    for _ in range(100):
        optimizer.zero_grad()
        loss, values = model.objective.loss(model, batch)
        loss.backward()
        optimizer.step()
    assert values["loss_kl"] > 0.69  # the one bit that tells the two apart
    written = [
        model.eval().generate(image, Decoding("sample", top_k=1, seed=seed)).sentences()[0]
        for seed in range(12)
    ]
    assert all(written.count(text) >= 2 for text in texts)


def test_training_does_not_tell_the_stop_head_the_paragraphs_length():
    model, regions = tiny.model("capg_revg", dropout=0.0).train(), tiny.regions((2,))

    def first_stop_logit(paragraph):
        torch.manual_seed(0)
        return model(regions, tiny.paragraphs([paragraph])).stop_logits[0]

    assert first_stop_logit([[2, 4]]) == first_stop_logit([[2, 4], [3, 6, 7], [9, 10, 11]])


def test_validation_does_not_show_the_model_its_paragraph():
    model, regions, paragraphs = tiny.model("capg_revg"), tiny.regions(), tiny.paragraphs()
    assert_close(
        model.score(regions, paragraphs).logits, model.score(regions, paragraphs, torch.zeros(3, 3)).logits
    )

"""Caps, lengths and trigrams count words, however many tokens spell them."""

import math

import pytest
import torch
from torch.testing import assert_close

from paracap.data.batch import Paragraphs
from paracap.data.records import Paragraph
from paracap.data.tokenizer import Caps
from paracap.decoding import Decoding
from paracap.decoding.states import repeat_rows
from paracap.metrics.repetition import repeated_trigrams
from paracap.text.vocabulary import END
from paracap.text.words import flatten_words
from tests import tiny

METHODS = ["greedy", "sample", "beam", "mbr"]


def after(text, **options):
    """The model, and what each token costs once `text` is written, with its last sentence still open."""
    model = tiny.model("subwords", tiny.spec(sentences=6, sentence_words=9))
    constraints = model.generator.constraints(Decoding(**options))
    hypotheses = constraints.blank(1)
    for token in Paragraphs.stack([model.tokenizer.split(text)]).words[0, :-1]:
        hypotheses = hypotheses.extended(token[None], torch.tensor([False]), pieces=constraints.pieces)
    scores = constraints.token_scores(torch.zeros(1, len(model.tokenizer)), hypotheses)[0].tolist()
    return dict(zip(["END", "UNKNOWN", *model.tokenizer.pieces[2:]], scores, strict=True)), hypotheses


def penalised(scores):
    return {piece: score for piece, score in scores.items() if score and piece != "UNKNOWN"}


def test_a_trigram_is_of_words_in_any_case_and_across_sentence_ends():
    scores, hypotheses = after("The red cat. A the red. Top is the red cow. The red", trigram_penalty=1)
    assert hypotheses.word_count.item() == 13
    expected = {" c": -2 * math.log(2), " t": -math.log(2), " T": -math.log(2)}
    assert penalised(scores) == pytest.approx(expected)


def test_a_bigram_pays_for_each_earlier_use():
    scores = after("The cat is red. A cat. The top. The cow. The", bigram_penalty=1)[0]
    assert penalised(scores) == pytest.approx(
        {" c": -2 * math.log(2), " t": -math.log(2), " T": -math.log(2)}
    )


def test_a_loop_inside_a_word_pays_and_a_long_word_said_twice_does_not():
    assert penalised(after("A c" + "at" * 4, trigram_penalty=1)[0]) == pytest.approx({"a": -2 * math.log(2)})
    assert penalised(after("A catered. The catere", trigram_penalty=math.inf)[0]) == {}


def test_a_word_that_never_ends_ends_the_paragraph_at_its_sentences_cap():
    model = speller()
    with torch.no_grad():
        model.head.bias[1 + model.tokenizer.ids["a"]] = 30
    limits = {"max_words": 4, "min_paragraph_words": 4, "max_paragraph_words": 4}
    assert words(model, **limits) == [[["a" * 16]]] * 4


@pytest.mark.parametrize("text", ["The red cat. The reds", "The red cat. The re", "A red cat. The red"])
def test_other_words_with_the_same_pieces_are_no_repeat(text):
    assert penalised(after(text, trigram_penalty=1)[0]) == {}


def test_at_the_cap_a_word_may_be_finished_and_end_stands_for_any_further_one():
    scores = after("A big ca", max_words=3)[0]
    spaced = [piece for piece in scores if piece.startswith(" ")]
    assert penalised(scores) == pytest.approx(
        dict.fromkeys(spaced, -math.inf) | {"END": math.log(1 + len(spaced))}
    )


def test_a_copy_of_a_sentence_may_not_take_its_full_stop():
    assert list(penalised(after("A cat. Tea. a cat", distinct_sentences=True)[0])) == ["."]


def test_training_text_is_cut_between_words():
    tokenizer = tiny.model("subwords").tokenizer
    cut = tokenizer.encode(Paragraph("A big red cat. Tea is. Too much.", [], []), Caps(sentences=2, words=3))
    assert tokenizer.decode(cut) == ["A big red", "Tea is."]
    assert tokenizer.words(cut) == [["a", "big", "red"], ["tea", "is"]]


def speller(**changes):
    model = tiny.model("subwords", tiny.spec(sentences=9), alphabet="abcde", **changes)
    with torch.no_grad():
        model.head.weight.normal_(0, 0.5)
    return model


def words(model, **options):
    written = model.generate(tiny.regions((3, 5, 1, 2)), Decoding(candidates=3, **options)).sentences()
    return list(map(model.tokenizer.words, written))


@pytest.mark.parametrize("method", METHODS)
def test_every_method_counts_words_for_its_limits(method):
    limits = {"max_words": 3, "min_paragraph_words": 7, "max_paragraph_words": 7}
    paragraphs = words(speller(), method=method, **limits)
    assert max(len(word) for paragraph in paragraphs for word in flatten_words(paragraph)) > 1
    for paragraph in paragraphs:
        assert all(1 <= len(sentence) <= 3 for sentence in paragraph)
        assert len(flatten_words(paragraph[:-1])) < 7 <= len(flatten_words(paragraph))


@pytest.mark.parametrize("method", METHODS)
def test_an_infinite_penalty_leaves_no_trigram_of_words_twice(method):
    model = speller()
    with torch.no_grad():
        model.head.bias[1 + model.tokenizer.ids[" a"]] = 6

    def repeats(alpha):
        written = words(model, method=method, trigram_penalty=alpha, min_sentences=2, max_sentences=2)
        return sum(repeated_trigrams(flatten_words(paragraph)) for paragraph in written)

    assert repeats(0) > repeats(math.inf) == 0


def test_a_beam_reorders_a_cache():
    model, image = speller(), tiny.regions((3,))
    model.tokenizer.tokens_per_word = 3
    letters = [[token] for token in range(2, len(model.tokenizer))]
    inner = [own for own in letters if not model.tokenizer.pieces[own[0]].startswith(" ")]
    everything = letters + [a + b for a in letters for b in inner]
    everything += [a + b + c for a in letters for b in inner for c in inner]
    with torch.no_grad():
        model.head.bias[1 + END] = -3
        model.head.bias[-5:] -= 30  # so that END stands for no further word
        paragraphs = Paragraphs.stack([[word] for word in everything])
        losses = model(repeat_rows(image, len(everything)), paragraphs).word_losses(paragraphs)
    values = torch.stack([one.mean() for one in losses.split(paragraphs.lengths.tolist())])
    found = model.generate(image, Decoding("beam", beam_size=400, max_sentences=1, max_words=1))
    assert found.lengths.item() > 2
    assert_close(values[everything.index(found.sentences()[0][0])], values.min())

from types import SimpleNamespace

import pytest

from paracap import ParacapError
from paracap.data.frequencies import training_length
from paracap.data.records import Paragraph
from paracap.data.tokenizer import WordTokenizer
from paracap.decoding import Decoding
from paracap.text.vocabulary import Vocabulary
from tests import tiny
from tests.running import checkpoint, fit

WORDS = WordTokenizer(Vocabulary([]))


def test_it_is_the_commonest_length_less_the_last_sentences_overshoot():
    sentences = [2] * 30 + [6] * 60 + [20] * 10  # of eleven words each, so the mean is 68 and the mode 66
    store = SimpleNamespace(
        split=lambda _: sentences, paragraphs=lambda count: [Paragraph("", [["word"] * 11] * count, [])]
    )
    assert training_length(store, WORDS) == 66 - 5


def test_a_run_keeps_it_as_a_number_and_a_maximum_only_lowers_it(scene_store, tmp_path):
    usual = training_length(scene_store, WORDS)
    for most, words in [("training", usual), (4, 4), (usual + 20, usual)]:
        flags = ["--trainer.limit_val_batches=0", f"--decoding.max_paragraph_words={most}"]
        run = fit(scene_store, tmp_path / str(most), "best", *flags)
        saved = checkpoint(run / "best.ckpt")["paracap"]["decoding"]
        assert (saved["min_paragraph_words"], saved["max_paragraph_words"]) == (words, words)


def test_it_is_refused_where_there_is_no_training_split():
    with pytest.raises(ParacapError, match="Give a number"):
        tiny.model().generate(tiny.regions(), Decoding(max_paragraph_words="training"))

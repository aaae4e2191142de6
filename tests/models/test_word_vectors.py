import gzip

import pytest
import torch
from torch import nn
from torch.testing import assert_close

import paracap
from paracap import ParacapError
from paracap.data.readers.word_vectors import read_word_vectors
from tests import tiny
from tests.running import fit, recorder

GLOVE = "Dog 9 9\nthe 0.5 -1\nthe end 7 7\n. . . 8 8\ndog 1e-1 2\nCAFÉ 3 4\nzebra 5 6\n"
WORDS = {"the", "dog", "café", "hat"}


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("glove.txt", GLOVE.encode()),
        ("word2vec.vec", ("7 2\n" + GLOVE.replace("\n", " \n")).encode()),
        ("windows.txt", ("7 2\n" + GLOVE + "\n").replace("\n", "\r\n").encode("utf-8-sig")),
        ("glove.txt.gz", gzip.compress(GLOVE.encode(), mtime=0)),
        ("a_cut_letter.txt", GLOVE.encode() + b"caf\xc3 0 0\n"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_files_as_they_are_published_give_the_same_vectors(name, data, tmp_path):
    (tmp_path / name).write_bytes(data)
    found = {word: vector.tolist() for word, vector in read_word_vectors(tmp_path / name, WORDS).items()}
    assert found == {"the": [0.5, -1], "dog": [pytest.approx(0.1), 2], "café": [3, 4]}


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "line 1 is"),
        (b"2 2\nthe \x00\x00\x80?\xcd\xcc\x4c>\n", "line 2 is .*text file"),
        ("the 1 2\n".encode("utf-16"), "line 1 is .*UTF-8"),
        (b"the 1 2\ndog 1", "line 2 has 1 numbers, and the first has 2"),
        (b"the 1 2\ndog 1 2 3", "line 2 has 3 numbers"),
        (b"the 1 2\ndog 1 nan", "line 2 is"),
        (b"3 2\nthe 1 2\n", "announces 3 words, but it has 1"),
        (b"zebra 1 2\n", "none of the store's words"),
        (b"the 1 2\n", "Set model.embedding_size to 2"),
    ],
)
def test_a_bad_file_is_named(data, message, tmp_path):
    (tmp_path / "vectors.txt").write_bytes(data)
    with pytest.raises(ParacapError, match=f"vectors.txt.*{message}"):
        tiny.model().load_word_vectors(tmp_path / "vectors.txt")


def write_vectors(path, words, size):
    vectors = 30 * torch.randn(len(words), size, generator=torch.Generator().manual_seed(0))
    rows = (" ".join(map(str, [word, *row])) for word, row in zip(words, vectors.tolist(), strict=True))
    path.write_text("\n".join(rows))
    return vectors


@pytest.mark.parametrize("name", tiny.FAMILIES)
def test_the_words_that_the_file_has_take_its_vectors_at_the_layers_scale(name, tmp_path):
    vectors, model = write_vectors(tmp_path / "vectors.txt", ["hat", "a"], 8), tiny.model(name)
    weight = next(one for one in model.embed_words.modules() if isinstance(one, nn.Embedding)).weight
    expected = weight.detach().clone()
    scale = expected.square().mean().sqrt() / vectors.square().mean().sqrt()
    expected[model.spec.vocabulary.encode(["hat", "a"])] = scale * vectors
    assert model.load_word_vectors(tmp_path / "vectors.txt") == 2
    assert_close(weight.detach(), expected)


def test_a_subword_model_refuses_them():
    with pytest.raises(ParacapError, match="no embedding of whole words"):
        tiny.model("subwords").load_word_vectors("vectors.txt")


def test_a_run_starts_from_them_and_its_checkpoint_needs_no_file(scene_store, tmp_path):
    file = tmp_path / "vectors.txt"
    vectors = write_vectors(file, scene_store.vocabulary.words[:3], 16)
    flags = [f"--word_vectors={file}", "--trainer.max_steps=1", *recorder(tmp_path)]
    run = fit(scene_store, tmp_path / "run", "bypass", *flags)
    first = torch.load(tmp_path / "cross_entropy-0.pt")["first"]["embed_words.weight"][2:5]
    assert_close(first / first.norm(), vectors / vectors.norm())

    file.unlink()
    paracap.fit(ckpt_path=run / "last.ckpt", settings={"trainer.max_steps": 2})
    assert all(paracap.load(run / "last.ckpt").caption_store(scene_store).values())
    with pytest.raises(ParacapError, match="Leave out --word_vectors"):
        fit(scene_store, tmp_path / "next", "bypass", *flags, f"--init_from={run / 'best.ckpt'}")

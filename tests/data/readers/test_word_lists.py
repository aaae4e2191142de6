import pytest

from paracap.data.readers.word_lists import read_vocabulary
from paracap.errors import ParacapError
from tests.data.samples import write

WORDS = ["the", "word", "'s", "café", "t.v."]


@pytest.mark.parametrize(
    "content",
    [
        "\n".join(WORDS),
        "The\r\n\r\n word \r\n's\r\ncafé\r\nt.v.\r\nthe\r\n".encode("utf-16"),
        ", ".join(WORDS),
        "My words\n" + "".join(f'"{word}";;\n' for word in WORDS),
        WORDS,
    ],
)
def test_every_form_gives_the_same_words(tmp_path, content):
    assert read_vocabulary(write(tmp_path / "words", content)).words == WORDS


def test_what_cannot_be_a_word_is_passed_over_aloud(tmp_path, caplog):
    assert read_vocabulary(write(tmp_path / "words", "<pad>\ndog\nhot dog\n.\nUNK\n")).words == ["dog"]
    assert "4 items that no sentence can hold as one word: '<pad>', 'hot dog', '.', 'UNK'" in caplog.text


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "holds no words"),
        (["a", None], "entry 2: None is not"),
        ("word,count\ndog,12\n", "is a table .*'word,count'.*one word on each line"),
        ("".join(f"word{number} 12\n" for number in range(20)) + ". 30\n", "is a table .*'word0 12'"),
        ({"dog": 2}, "should be a list of words"),
    ],
)
def test_bad_lists_are_refused(tmp_path, content, message):
    with pytest.raises(ParacapError, match=message):
        read_vocabulary(write(tmp_path / "words", content))

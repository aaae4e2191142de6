import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from paracap import ParacapError
from paracap.text.suitability import check_suited
from paracap.text.word_rules import PTB, WORD_RULES
from paracap.text.words import flatten_words

REPORT = "EF <40%, +/- edema. IMPRESSION: ?pneumonia"


@pytest.mark.parametrize(
    ("name", "text", "sentences"),
    [
        ("spaces", REPORT, [["EF", "<40%,", "+/-", "edema."], ["IMPRESSION:", "?pneumonia"]]),
        ("spaces", "no mass . no fluid", [["no", "mass", "."], ["no", "fluid"]]),
        ("characters", "狗在跑。天很蓝", [["狗", "在", "跑", "。"], ["天", "很", "蓝"]]),
    ],
)
def test_text_comes_back_as_it_was_typed(name, text, sentences):
    rules = WORD_RULES[name]
    assert list(map(rules.words, rules.sentences(text))) == sentences
    assert rules.separator.join(map(rules.write, sentences)) == text


@pytest.mark.parametrize("name", ["spaces", "characters"])
@given(text=st.text('aA1 .,?"\n。狗+', max_size=40))
def test_a_stores_words_are_the_scorers_tokens(name, text):
    rules = WORD_RULES[name]
    assert flatten_words(map(rules.words, rules.sentences(text))) == rules.tokens(text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (REPORT, "drops much ('<', '%', '+', '/') of 1 text"),
        ("ಬೆಕ್ಕು ಮೇಜಿನ ಮೇಲೆ ಮಲಗಿದೆ", "drops much"),
        ("🐕 🐈", "finds no words"),
        ("一只猫睡在桌子上。", "--words characters"),
        ("猫がテーブルで寝ています。", "--words characters"),
        ("แมวสีส้มนั่งอยู่บนโต๊ะไม้", "--words characters"),
    ],
)
def test_texts_that_the_default_would_spoil_are_refused_unless_they_are_rare(text, message, caplog):
    with pytest.raises(ParacapError, match=re.escape(message)):
        check_suited(["A dog runs.", text], PTB.words, "mine.json", "--words")
    check_suited(["A dog runs."] * 30 + [text], PTB.words, "mine.json", "--words")
    assert message in caplog.text


def test_texts_that_it_suits_are_not(caplog):
    texts = [
        *("一只 猫 睡 在 桌子 上 。", "แมว สี ส้ม นั่ง อยู่ บน โต๊ะ", "बिल्ली मेज़ पर सोती है।", "", "Кот спит."),
        *(
            'A café\'s sign says "北京烤鸭店" & 50% off, in red and white letters.',
            "### **1. Left:** A barn.",
        ),
    ]
    check_suited(texts, PTB.words, "mine.json", "--words")
    assert caplog.text == ""


def test_real_paragraphs_raise_no_warning(real_data, caplog):
    rows = json.loads((real_data / "stanford-boxes/paragraphs_v1.json").read_text())
    check_suited([row["paragraph"] for row in rows], PTB.words, "mine.json", "--words")
    assert caplog.text == ""

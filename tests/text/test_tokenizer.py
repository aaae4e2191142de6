import json
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from paracap.metrics.official import official_lines
from paracap.text.tokenizer import corpus_tokens, scan, tokenize, treebank_tokens

CASES = {
    "A man's dog isn't here.": "a man 's dog is n't here",
    "They can't, won't and cannot; we're gonna.": "they ca n't wo n't and can not we 're gon na",
    "The dogs' bowls, at 5 o'clock": "the dogs bowls at 5 o'clock",
    "It’s a “STOP” sign — ‘really’…": "it 's a stop sign really",
    "a black-and-white t-shirt and/or hat - red": "a black-and-white t-shirt and/or hat red",
    "The sky is blue.The grass is green.": "the sky is blue.the grass is green",
    "Main St. and 5th Ave. in the U.S. at 3 p.m.": "main st. and 5th ave. in the u.s. at 3 p.m.",
    "Bus No. 5 says no. It is for Mass. mass.": "bus no. 5 says no it is for mass. mass",
    "A letter B. The letter C. is red": "a letter b the letter c. is red",
    "$5.99, £3, €4, 50%, 1,000 and 12:30": "$ 5.99 # 3 $ 4 50 % 1,000 and 12:30",
    "a (red) [big] {box}": "a -lrb- red -rrb- -lsb- big -rsb- -lcb- box -rcb-",
    "a <unk> on a UNK, <UNK>. </s>": "a <unk> on a unk <unk> </s>",
    "AT&T, b&w, salt &amp; pepper": "at&t b & w salt & pepper",
    "wait... what?! no!": "wait what ?! no",
    "a café in the '90s 🙂": "a café in the '90s",
    "see www.site.com or me@site.org": "see www.site.com or me@site.org",
    "1 1/2 cups, ½ full": "1 1/2 cups 1/2 full",
    "": "",
    " . ": "",
}
WORDS = """a A I The There man dog's dogs' It's isn't can't cannot gonna I'm we've o'clock O'Neil ma'am y'all
t-shirt x-ray and/or w/ b&w AT&T St. Mr. etc. no. No. U.S. a.m. e.g. Inc. ft. in. Mass. 1 2 12 555 1234 1,000
3.5 1/2 12:30 10am 5th 90's '90s 3D <unk> UNK </s> café site.com me@x.org http://a.b/c photo.jpg s x B anti"""
MARKS = [*".,.,;:!?'\"-()[]{}/&$%#@*+=_<>’‘“”—…°£€½", "...", "--", "''", "``", "&amp;", "'s"]


def generated_texts(seed, count):
    generator = random.Random(seed)
    pieces = WORDS.split() + MARKS
    return [
        "".join(
            generator.choice(pieces) + generator.choice(["", " "]) for _ in range(generator.randint(1, 7))
        )
        for _ in range(count)
    ]


def differences_from_java(texts):
    # The jar sees past the end of a caption, so each is followed by the usual start of another.
    lines = official_lines([line for text in texts for line in (f"{text} ", "The end")])[::2]
    ours = [" ".join(treebank_tokens(text)) for text in texts]
    return [(text, java, own) for text, java, own in zip(texts, lines, ours, strict=True) if java != own]


@pytest.mark.parametrize(("text", "tokens"), CASES.items())
def test_tokens(text, tokens):
    assert tokenize(text) == tokens.split()


def test_agrees_with_java_on_generated_text():
    assert differences_from_java([*CASES, *generated_texts(seed=0, count=10_000)]) == []


SCRIPTS = {
    "Hindi": "एक बूढ़ा आदमी पेड़ के नीचे बैठा है। उसकी टोपी नीली-सफ़ेद है, और २ कुत्ते पास में हैं।",
    "Tamil": "ஒரு பூனை மேசையின் மேல் தூங்குகிறது. அதன் வால் நீளமானது!",
    "Thai": "แมวสีส้มนั่งอยู่บนโต๊ะไม้ ข้างๆ มีน้ำ ๒ แก้ว ราคา ฿20",
    "Arabic": "قِطَّةٌ صَغِيرَةٌ تَجْلِسُ عَلَى الطَّاوِلَةِ، هَلْ هِيَ نَائِمَةٌ؟ وَزْنُهَا ٣٫٥ (٪٢)",
    "Bengali": "একটি বিড়াল টেবিলের উপর ঘুমাচ্ছে।",
    "Hebrew": "חָתוּל יוֹשֵׁב עַל־הַשֻּׁלְחָן.",
}


def test_combining_marks_stay_in_their_words():
    assert tokenize("बूढ़ा आदमी बैठा है") == ["बूढ़ा", "आदमी", "बैठा", "है"]


def test_agrees_with_java_on_other_scripts():
    generator, texts = random.Random(0), list(SCRIPTS.values())
    for text in SCRIPTS.values():
        pieces = [*text, *text.split(), *" .,-'1a\u200c\u200d"]
        texts += ["".join(generator.choices(pieces, k=6)) for _ in range(400)]
    blocks = [(0x600, 0x700), (0x900, 0x978), (0xB80, 0xBF0), (0xE00, 0xE80)]
    texts += [f"é{chr(code)}é {chr(code)} 1{chr(code)}1" for block in blocks for code in range(*block)]
    assert differences_from_java(texts) == []


def test_agrees_with_java_on_real_paragraphs(real_data):
    references = json.loads((real_data / "stanford-scored/references.json").read_text())["annotations"]
    paragraphs = json.loads((real_data / "stanford-boxes/paragraphs_v1.json").read_text())
    texts = [row["caption"] for row in references] + [row["paragraph"] for row in paragraphs]
    assert differences_from_java(texts) == []


def test_word_by_word_equals_scanning_the_whole_text():
    for text in generated_texts(seed=1, count=3000):
        assert treebank_tokens(text) == list(scan(text))


@pytest.mark.parametrize("case", [str, str.lower])
def test_a_last_single_letter_keeps_its_stop_only_in_a_lower_case_corpus(case):
    texts = [case(text) for text in ("A man with a.", "There is a dog on a.", "The end.")]
    assert [" ".join(tokens) for tokens in corpus_tokens(texts)] == official_lines(texts)


def test_a_token_with_a_space_inside_is_one_for_rouge_and_two_for_the_rest():
    assert treebank_tokens("1 1/2 cups") == ["1\xa01/2", "cups"]
    assert tokenize("1 1/2 cups") == ["1", "1/2", "cups"]


@pytest.mark.parametrize(
    "space", ["\n", "\r", "\r\n", "\t", "\v", "\f", "\x1c", "\x85", "\xa0", "\u2028", "\u3000"]
)
def test_every_kind_of_white_space_is_a_space(space):
    assert tokenize(f"a{space}dog.{space}Bus 5{space}stops") == ["a", "dog", "bus", "5", "stops"]


@given(st.text())
def test_any_text_gives_tokens_without_white_space(text):
    assert all(token.split() == [token] for token in tokenize(text))

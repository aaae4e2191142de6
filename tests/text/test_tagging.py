import io
import json
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import nltk
import pytest

from paracap.errors import ParacapError
from paracap.text.perceptron import MODEL
from paracap.text.sentences import split_sentences
from paracap.text.tagging import CLASS_OF_PENN_TAG, PENN_TAGS, TAGS, load_tagger
from paracap.text.words import split_words

PENN = "CC CD DT EX FW IN JJ JJR JJS LS MD NN NNS NNP NNPS PDT POS PRP PRP$ RB RBR RBS RP SYM TO UH"
PENN += " VB VBD VBG VBN VBP VBZ WDT WP WP$ WRB"


def tags_of(tagger, sentence):
    return " ".join(tagger.tag(split_words(sentence), sentence))


def tiny_model():
    """A model in NLTK's format that calls "dog" a modal, as no real one would."""
    parts = {"weights": {}, "tagdict": {"dog": "MD"}, "classes": ["MD"]}
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for part, value in parts.items():
            archive.writestr(f"{MODEL}/{MODEL}.{part}.json", json.dumps(value))
    return data.getvalue()


@pytest.fixture
def model_host(tmp_path, monkeypatch):
    """A loopback server in place of NLTK's host, and an empty data folder."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.requests += 1
            self.send_response(server.status)
            self.end_headers()
            self.wfile.write(server.body)

        def log_message(self, *_):
            pass

    server = HTTPServer(("127.0.0.1", 0), Handler)
    server.requests, server.status, server.body = 0, 200, tiny_model()
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setenv("PARACAP_TAGGER_URL", f"http://127.0.0.1:{server.server_port}/model.zip")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("NLTK_DATA", str(tmp_path))
    monkeypatch.setattr(nltk.data, "path", [str(tmp_path)])
    yield server
    server.shutdown()
    server.server_close()


def test_each_penn_tag_is_in_one_of_17_classes():
    assert len(TAGS) == 17
    assert sorted(tag for merged in PENN_TAGS.values() for tag in merged) == sorted(PENN.split())
    assert (CLASS_OF_PENN_TAG["NNS"], CLASS_OF_PENN_TAG["NNP"]) == ("NOUN", "PROPN")


@pytest.mark.parametrize(
    ("sentence", "tags"),
    [
        ("There is a big, red dog in London.", "THERE VERB DET ADJ ADJ NOUN ADP PROPN"),
        ("THE DOG IS SLEEPING", "DET NOUN VERB GERUND"),
        ("Now i see his two dogs", "ADV PRON VERB POSS NUM NOUN"),
    ],
)
def test_each_word_gets_a_tag(sentence, tags):
    assert tags_of(load_tagger("textblob"), sentence) == tags


def test_a_missing_model_is_fetched_once(model_host):
    taggers = [load_tagger(), load_tagger("nltk")]
    assert [(tagger.name, tagger.tag(["dog"])) for tagger in taggers] == [("nltk", ["MODAL"])] * 2
    assert model_host.requests == 1


@pytest.mark.parametrize(
    ("status", "body"), [(503, b""), (200, b"<html>Log in</html>"), (200, b"PK\x03\x04")]
)
def test_a_failed_fetch_falls_back_aloud_and_leaves_nothing(model_host, tmp_path, caplog, status, body):
    model_host.status, model_host.body = status, body
    assert load_tagger().name == "textblob"
    assert "Using TextBlob's bundled tagger" in caplog.text
    assert not list(tmp_path.rglob("*.json"))
    with pytest.raises(ParacapError, match=r"could not be fetched.*--tagger textblob"):
        load_tagger("nltk")


def test_the_mirror_may_be_a_file(model_host, tmp_path, monkeypatch):
    (tmp_path / "model.zip").write_bytes(tiny_model())
    monkeypatch.setenv("PARACAP_TAGGER_URL", (tmp_path / "model.zip").as_uri())
    assert load_tagger("nltk").tag(["dog"]) == ["MODAL"]


def test_a_damaged_model_is_named(model_host, tmp_path):
    (tmp_path / "taggers" / MODEL).mkdir(parents=True)
    with pytest.raises(ParacapError, match="is damaged; delete it"):
        load_tagger("nltk")


def test_an_unknown_tagger_is_refused():
    with pytest.raises(ParacapError, match="no tagger 'spacy'"):
        load_tagger("spacy")


def test_the_two_taggers_mostly_agree_on_real_text(real_data):
    try:
        nltk.data.find(f"taggers/{MODEL}/")
    except LookupError:
        pytest.skip("NLTK's tagger model is not installed")
    rows = json.loads((real_data / "stanford-boxes/paragraphs_v1.json").read_text())[:150]
    sentences = [sentence for row in rows for sentence in split_sentences(row["paragraph"])]
    first, second = (
        [tag for sentence in sentences for tag in tags_of(tagger, sentence).split()]
        for tagger in map(load_tagger, ("nltk", "textblob"))
    )
    assert 0.9 < sum(a == b for a, b in zip(first, second, strict=True)) / len(first) < 1

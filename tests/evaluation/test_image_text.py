import json
import tracemalloc

import numpy as np
import pytest
import torch
import transformers

import paracap
from paracap import ParacapError
from paracap.cli.main import main
from paracap.evaluation import ImageText
from paracap.metrics.retrieval import own_photo_first
from paracap.text.sentences import sentence_spans
from paracap.vision import ImageTextEncoder
from tests.vision import samples

SENTENCES = {1: ["A dog runs.", "It is wet."], 2: ["Buses wait."], 3: ["Sky.", "It is wet.", "Two zebras."]}
PREDICTIONS = {image: "  ".join(own) for image, own in SENTENCES.items()}


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return samples.image_text_encoder(tmp_path_factory.mktemp("clip"))


@pytest.fixture
def photos(tmp_path):
    (tmp_path / "photos").mkdir()
    for image in SENTENCES:
        samples.photo(image).save(tmp_path / "photos" / f"{image}.png")
    return tmp_path / "photos"


@pytest.mark.parametrize(("family", "padding"), [("clip", "longest"), ("siglip", "max_length")])
def test_the_scores_follow_from_the_models_own_forward_pass(family, padding, photos, tmp_path):
    folder = samples.image_text_encoder(tmp_path / family, family)
    model, processor = (
        kind.from_pretrained(folder) for kind in (transformers.AutoModel, transformers.AutoProcessor)
    )
    processor.image_processor.size = type(processor.image_processor.size)(
        height=32, width=32
    )  # the whole photo
    scores = paracap.score(PREDICTIONS, images=photos, encoder=folder)
    for place, sentences in enumerate(SENTENCES.values()):
        texts = [f"a photo depicts {one.lower()}" for one in sentences]
        pictures = list(map(samples.photo, SENTENCES))
        with torch.no_grad():
            out = model(
                **processor(text=texts, images=pictures, padding=padding, max_length=64, return_tensors="pt")
            )
        cosines = (out.text_embeds @ out.image_embeds.T).numpy()
        expected = 250 * cosines[:, place].clip(min=0).mean()
        assert scores.per_image["clip_score"][place] == pytest.approx(expected, abs=1e-3)
        assert scores.per_image["retrieval_at_1"][place] == 100 * (cosines.mean(0).argmax() == place)
        ((start, end),) = scores.marks["least_supported"][place]
        assert scores.predictions[place][start:end] == sentences[cosines[:, place].argmin()]
    assert scores["clip_score"] > 0
    assert f"|encoder:{family}-" in scores["signature"]
    assert scores["signature"].endswith("|photos:3")


@pytest.mark.parametrize("opening", ["a dog runs and " * 30, "x" * 300])
def test_a_long_sentence_is_read_to_its_end(opening, clip):
    one, other = ImageTextEncoder(clip).embed_sentences([f"{opening}sits", f"{opening}naps"])
    assert np.abs(one - other).max() > 1e-4


def test_a_photo_is_encoded_once_for_all_runs_and_an_empty_paragraph_scores_zero(clip, photos):
    metric, encoded = ImageText(photos, clip), []
    metric.encoder._model.vision_model.register_forward_hook(lambda *call: encoded.extend(call[2][0]))
    runs = paracap.compare([PREDICTIONS, dict.fromkeys(SENTENCES, "")], metrics=metric)["runs"]
    assert len(encoded) == 3
    assert [one["score"] for one in runs["run 2"].values()] == [0, 0]
    assert runs["run 2"]["clip_score"]["difference"] == -runs["run 1"]["clip_score"]["score"]


def test_the_references_file_names_find_the_photos(clip, photos):
    expected = paracap.score(PREDICTIONS, images=photos, encoder=clip).per_image["clip_score"]
    references = {
        "images": [{"id": image + 1, "file_name": f"{image}.png"} for image in SENTENCES],
        "annotations": [{"image_id": image + 1, "caption": "A thing."} for image in SENTENCES],
    }
    shifted = {image + 1: text for image, text in PREDICTIONS.items()}
    scores = paracap.score(shifted, references, "image_text", images=photos, encoder=clip)
    assert scores.per_image["clip_score"] == pytest.approx(expected)


def test_mistakes_are_named_and_counted(clip, photos, tmp_path, capsys):
    with pytest.raises(ParacapError, match="needs --images"):
        paracap.score(PREDICTIONS, metrics="image_text")
    with pytest.raises(ParacapError, match="is a vit model; name a CLIP or SigLIP"):
        paracap.score(PREDICTIONS, images=photos, encoder=samples.encoder(tmp_path / "vit"))
    (photos / "2.png").write_bytes(b"cut short")
    with pytest.raises(ParacapError, match=r"1 of the 3 photos cannot be read, such as .*2\.png"):
        paracap.score(PREDICTIONS, images=photos, encoder=clip)
    (photos / "2.png").unlink()
    with pytest.raises(ParacapError, match=r"no photo for 1 of the 3 images \('2'\).*--subset"):
        paracap.score(PREDICTIONS, images=photos, encoder=clip)
    (tmp_path / "run.json").write_text(json.dumps(PREDICTIONS))
    main(["score", f"{tmp_path}/run.json", f"--images={photos}", f"--encoder={clip}", "--subset"])
    assert capsys.readouterr().out.rstrip().endswith("|photos:2")


def test_retrieval_in_blocks_equals_the_whole_table_and_holds_less():
    random = np.random.default_rng(0)
    photos = random.standard_normal((9000, 8), np.float32)
    photos /= np.linalg.norm(photos, axis=1, keepdims=True)
    paragraphs = photos + 0.1 * random.standard_normal(photos.shape, np.float32)
    tracemalloc.start()
    found = own_photo_first(paragraphs, photos)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * len(photos) ** 2 / 2
    assert 0.5 < found.mean() < 1
    assert found[-500:].tolist() == ((paragraphs[-500:] @ photos.T).argmax(1) == range(8500, 9000)).tolist()
    assert own_photo_first(photos[[0, 0, 1]], photos[[0, 0, 1]]).tolist() == [0.5, 0.5, 1]


def test_sentences_are_found_where_they_stand():
    text = ' A  sign says "Stop!" in red.It is\nbig.,\n\nThe end'
    sentences = [text[start:end] for start, end in sentence_spans(text)]
    assert sentences == ['A  sign says "Stop!" in red.', "It is\nbig.,", "The end"]


def test_peoples_sentences_find_their_own_photos(real_data):
    folder = real_data / "stanford-photos"
    rows = json.loads((folder / "paragraphs_v1.json").read_text())[:4]
    ids, texts = [row["image_id"] for row in rows], [row["paragraph"].partition(".")[0] for row in rows]
    runs = {
        "own": dict(zip(ids, texts, strict=True)),
        "moved": dict(zip(ids, np.roll(texts, 1).tolist(), strict=True)),
    }
    result = paracap.compare(runs, images=folder / "images")["runs"]
    assert result["own"]["retrieval_at_1"]["score"] >= 75 > 25 >= result["moved"]["retrieval_at_1"]["score"]
    assert result["own"]["clip_score"]["score"] > 10 > result["moved"]["clip_score"]["score"]

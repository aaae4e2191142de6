"""Any family of transformers writes what its `generate` does, and can be trained."""

import functools

import numpy as np
import pytest
import torch
import transformers
from PIL import Image
from torch.testing import assert_close

import paracap
from paracap import ParacapError, fbgemm
from paracap.data.batch import Paragraphs, Regions
from paracap.decoding import Decoding
from paracap.decoding.replies import Replies, ReplyGenerator
from paracap.decoding.states import take_rows
from paracap.hub.encodings import Encodings
from paracap.hub.vision_language import VisionLanguageModel
from paracap.models import Pretrained
from paracap.rewards.rollout import Rollout
from paracap.text.words import flatten_words
from paracap.vision.patches import patches_of, photos_of
from tests.pretrained.families import BUILDERS, photo_reading_model
from tests.pretrained.models import TEXTS
from tests.pretrained.runs import FREE, fine_tune

STORABLE = ["idefics3", "smolvlm", "llava"]
PROMPT = "What is here?"
PHOTOS = [
    Image.fromarray(np.random.default_rng(seed).integers(0, 256, (3, 4, 3), np.uint8)).resize(size)
    for seed, size in enumerate([(90, 30), (33, 70), (48, 48)])
]


@pytest.fixture(scope="module")
def base_of(bases, tmp_path_factory):
    return functools.cache(
        lambda family: bases.get(family) or photo_reading_model(tmp_path_factory.mktemp(family), family)
    )


@pytest.fixture(scope="module")
def store_of(base_of, album, tmp_path_factory):
    @functools.cache
    def prepare(family):
        options = {"images": album, "extractor": base_of(family), "tagger": "textblob", "progress": False}
        return paracap.prepare(
            album.with_name("paragraphs.json"), out=tmp_path_factory.mktemp("store"), **options
        )

    return prepare


def their_inputs(base, photo, prompt=PROMPT):
    processor, family = (
        transformers.AutoProcessor.from_pretrained(base),
        transformers.AutoConfig.from_pretrained(base).model_type,
    )
    turn = {"role": "user", "content": [{"type": "image"}, {"type": "text", "text": prompt}]}
    text = (
        processor.apply_chat_template([turn], add_generation_prompt=True)
        if processor.chat_template
        else prompt
    )
    one_tile = {"do_image_splitting": False}
    options = {"idefics3": one_tile, "smolvlm": one_tile, "llava": {"size": {"height": 32, "width": 32}}}
    return processor(text=[text], images=[photo], return_tensors="pt", **options.get(family, {}))


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("family", [*STORABLE, *BUILDERS])
def test_greedy_tokens_are_those_of_generate_alone_and_in_a_batch(base_of, family, dtype, tmp_path):
    """In float32, however the weights were saved."""
    load, base = transformers.AutoModelForImageTextToText.from_pretrained, tmp_path / "base"
    load(base_of(family), dtype=dtype).save_pretrained(base)
    transformers.AutoProcessor.from_pretrained(base_of(family)).save_pretrained(base)
    model, expected = load(base, dtype=torch.float32), []
    for photo in PHOTOS:
        inputs = their_inputs(base_of(family), photo)
        ids = model.generate(**inputs, min_new_tokens=1, max_new_tokens=16, do_sample=False)
        expected.append([one for one in ids[0, inputs.input_ids.shape[1] :].tolist() if one != 1])
    assert len(set(map(tuple, expected))) > 1  # it looks at the photo
    backend = paracap.pretrained(base, PROMPT, device="cpu", bfloat16=False).backend
    is_packed = isinstance(backend.model.get_output_embeddings(), fbgemm.HalfLinear)
    assert is_packed == (dtype == torch.bfloat16 and fbgemm.supports(torch.eye(2)))
    assert_close(backend.model.state_dict(), model.state_dict(), atol=0, rtol=0)
    generator = backend.generator(PROMPT, **FREE | {"min_paragraph_words": 0}, max_sentences=5, max_words=16)

    def tokens(photos):
        written = generator.generate(Regions.stack(list(map(patches_of, photos)))).sentences()
        return [[token - 2 for token in flatten_words(one)][:16] for one in written]

    assert tokens(PHOTOS) == expected
    assert tokens(PHOTOS[1:2]) == expected[1:2]


@pytest.mark.parametrize("family", [*STORABLE, *BUILDERS])
def test_questions_that_share_a_photo_get_the_answers_that_each_would_alone(base_of, family):
    questions = [f"{opening} a dog{' here' * length}?" for opening in ("Is", "Is it") for length in range(5)]
    model, expected = transformers.AutoModelForImageTextToText.from_pretrained(base_of(family)), []
    for question in questions:
        inputs = their_inputs(base_of(family), PHOTOS[0], question)
        expected.append(model(**inputs).logits[0, -1])
    backend = paracap.pretrained(base_of(family), bfloat16=False).backend
    logits = Encodings(backend.files, backend.model).first_logits(PHOTOS[0], questions)
    assert_close(logits, torch.stack(expected), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("family", [*STORABLE, *BUILDERS])
def test_every_family_writes_and_checks(base_of, family):
    captioner = paracap.pretrained(base_of(family), detector="none", bfloat16=False)
    together = captioner.caption(PHOTOS, max_sentences=2, max_words=3)
    alone = captioner.caption(PHOTOS[1], max_sentences=2, max_words=3)
    assert (alone.text, alone.support) == (together[1].text, pytest.approx(together[1].support, abs=2e-3))
    assert all(0 <= sentence.support <= 1 for one in together for sentence in one.sentences)


@pytest.mark.parametrize("family", [*STORABLE, *BUILDERS])
def test_tokens_are_stored_only_where_they_can_serve(base_of, family):
    assert VisionLanguageModel(base_of(family)).has_storable_tokens() == (family in STORABLE)


@pytest.mark.parametrize("size", [(1, 1), (32, 64), (70, 33), (2048, 100)])
def test_patches_give_back_the_photo(size):
    photo, other = PHOTOS[0].resize(size), PHOTOS[1]
    regions = Regions.stack([patches_of(photo), patches_of(other)])
    back = photos_of(regions._replace(features=regions.features.half().float()))
    assert [one.tobytes() for one in back] == [
        paracap.vision.photos.shrunk(photo, 1024).tobytes(),
        other.tobytes(),
    ]


def test_a_model_that_would_crop_sees_the_edges(bases):
    edged = PHOTOS[0].copy()
    edged.paste("white", (0, 0, 10, 30))
    extractor = paracap.vision.Extractor(bases["llava"])
    assert not np.allclose(extractor(PHOTOS[0]).features, extractor(edged).features)
    # A store that was made with the crop goes on being read with it.
    earlier = paracap.vision.Extractor.from_source(
        {key: one for key, one in extractor.source.items() if key != "uncropped"}
    )
    assert np.array_equal(earlier(PHOTOS[0]).features, earlier(edged).features)


def model_and_batch(store, **decoding):
    data = paracap.ParagraphDataModule(store.path, max_sentences=3, max_words=12)
    model = Pretrained(data.spec, PROMPT, decoding=Decoding(max_words=3, **decoding)).eval()
    data.tokenizer = model.tokenizer
    return model, next(iter(data.test_dataloader()))


@pytest.mark.parametrize("family", BUILDERS)
def test_teacher_forcing_gives_the_logits_of_generate(store_of, family):
    model, batch = model_and_batch(store_of(family))
    regions, sentences, seen = (
        take_rows(batch.regions, torch.tensor([1])),
        model.tokenizer.split(TEXTS[0]),
        [],
    )
    ids = [token - 2 for token in flatten_words(sentences)]

    def force(input_ids, logits):
        seen.append(logits[0])
        return torch.zeros_like(logits).index_fill(1, torch.tensor(ids[len(seen) - 1]), 1)

    model.replies.generate(regions, force, max_new_tokens=len(ids), do_sample=False)
    paragraphs = Paragraphs.stack([sentences])
    logits = model.read_photos(regions, paragraphs)[paragraphs.words[0] >= 2]
    assert_close(logits, torch.stack(seen), atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("method", ["greedy", "sample", "mbr"])
def test_generate_and_our_own_loop_write_the_same(bases, stores, method):
    model, batch = model_and_batch(stores["idefics3"], trigram_penalty=2, min_sentences=2)
    replies = Replies(model.files, model.files.whole(torch.float32), model.choose, PROMPT, False)
    other = ReplyGenerator(**vars(model.generator) | {"policy": replies})
    settings = model.decoding.changed(method=method, **{"candidates": 3} if method == "mbr" else {})
    assert (
        other.generate(batch.regions, settings).sentences()
        == model.generate(batch.regions, settings).sentences()
    )


def test_a_wider_beam_keeps_the_limits_and_finds_likelier_paragraphs(store_of):
    model, batch = model_and_batch(store_of("qwen2_5_vl"), min_sentences=2, max_sentences=2)

    def loss(beam_size):
        written = model.generate(batch.regions, model.decoding.changed(method="beam", beam_size=beam_size))
        assert [len(one) for one in written.sentences()] == [2] * 3
        assert max(len(sentence.split()) for one in model.detokenize(written) for sentence in one) <= 4
        losses = model(batch.regions, written).word_losses(written)
        return losses[losses < 100].mean()  # without the ENDs that a cap forced

    assert loss(4) < loss(1)


def test_greedy_continuations_part_from_the_sample(store_of):
    store = store_of("gemma3")
    model, batch = model_and_batch(store, min_sentences=3)
    torch.manual_seed(0)
    cold, warm = (
        Rollout(model, batch, store, 2, ["greedy_continuations"], heat, True) for heat in (1e-6, 1.0)
    )
    assert cold.greedy_continuations == cold.samples == cold.greedy
    assert warm.greedy_continuations != warm.samples
    assert [one[0] for one in warm.greedy_continuations] == warm.greedy_openings


@pytest.mark.parametrize(
    ("family", "reward"),
    [("qwen3_vl", "ParagraphReward"), ("gemma3", "ReplacementReward"), ("paligemma", "IncrementalReward")],
)
def test_both_phases_change_the_adapter_and_the_checkpoint_takes_photos(
    store_of, album, tmp_path, family, reward
):
    short = {"trainer__max_epochs": 1, "trainer__limit_train_batches": 1, "decoding__max_sentences": 2}
    run = fine_tune(
        store_of(family), tmp_path, reward=reward, self_critical__epochs=1, self_critical__samples=2, **short
    )
    first, second = (torch.load(run / name)["state_dict"] for name in ("best_xe.ckpt", "last.ckpt"))
    assert all("lora" in name for name in first)
    assert all(one.any() for one in first.values())  # half of them start at zero
    assert any(not torch.equal(first[name], second[name]) for name in first)
    captioner = paracap.load(
        paracap.export(run / "last.ckpt", tmp_path / "export"),
        extractor=store_of(family).feature_source["extractor"],
    )
    assert captioner.caption(album / "9.png").text == captioner.caption_store(store_of(family))["9"]
    with pytest.raises(ParacapError, match="cannot join an ensemble"):
        paracap.load([run / "last.ckpt"] * 2).caption(album / "9.png")

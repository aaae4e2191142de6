"""The architecture: its contract, its tokens, and its agreement with transformers."""

import pytest
import torch
from torch.testing import assert_close

import paracap
from paracap import ParacapError
from paracap.data.batch import Paragraphs
from paracap.decoding import Decoding
from paracap.decoding.states import repeat_rows
from paracap.metrics.repetition import repeated_trigrams
from paracap.models import Pretrained
from paracap.models.contract import PROMISES
from paracap.text.words import flatten_words
from tests.pretrained.models import TEXTS
from tests.pretrained.runs import FREE, generated
from tests.vision.samples import encoder, photo

FAMILIES = ["idefics3", "smolvlm", "llava"]


def model_and_batch(store, **arguments):
    data = paracap.ParagraphDataModule(store.path, max_sentences=3, max_words=12)
    torch.manual_seed(0)
    model = Pretrained(data.spec, decoding=Decoding(max_words=2), **arguments).eval()
    data.tokenizer = model.tokenizer
    return model, next(iter(data.test_dataloader()))


@pytest.mark.parametrize("promise", PROMISES, ids=lambda promise: promise.__name__)
@pytest.mark.parametrize("family", ["idefics3", "llava"])
def test_it_keeps_every_promise(stores, family, promise):
    model, batch = model_and_batch(stores[family])
    for name, parameter in model.named_parameters():
        if "lora_B" in name:
            torch.nn.init.normal_(parameter, std=0.05)
    promise(model, batch.regions, batch.paragraphs)


@pytest.mark.parametrize("family", FAMILIES)
def test_greedy_text_is_that_of_generate(bases, family):
    captioner, sentences = (
        paracap.pretrained(bases[family], prompt="What is here?", bfloat16=False, check=False),
        0,
    )
    for seed in range(4):
        caption = captioner.caption(photo(seed), **FREE, max_sentences=4, max_words=40)
        theirs = generated(bases[family], photo(seed), "What is here?", 60)
        shared = min(len(theirs), len(caption.text)) - 1  # the last letter may lack some of its bytes
        assert caption.text[:shared] == theirs[:shared]
        assert len(caption.text) >= len(theirs) - 1 or len(caption.sentences) == 4
        sentences = max(sentences, len(caption.sentences))
    assert sentences > 1


@pytest.mark.parametrize("family", ["idefics3", "llava"])
def test_a_paragraph_is_read_as_typed_in_the_models_own_tokens(stores, family):
    tokenizer = model_and_batch(stores[family])[0].tokenizer
    for text in [*TEXTS, "Special </s> tokens <image> stay text."]:
        sentences = tokenizer.split(text)
        assert " ".join(tokenizer.decode(sentences)) == text
    own = tokenizer.tokenizer.encode(f" {TEXTS[0]}", add_special_tokens=False)
    assert [token - 2 for token in flatten_words(tokenizer.split(TEXTS[0]))] == own
    expected = ["A red dog sits on the grass.", 'It is 3.5 m from a sign that says "Stop."', "Mr. Lee waves!"]
    assert tokenizer.decode(tokenizer.split(TEXTS[0])) == expected


def rows_seen(model):
    shapes, model.use_tuned_paths = [], False
    model.language.register_forward_hook(lambda _, inputs, __: shapes.append(tuple(inputs[0].shape[:2])))
    return shapes


@pytest.mark.parametrize("options", [{"method": "beam", "beam_size": 4}, {"method": "mbr", "candidates": 4}])
def test_an_images_prefix_is_computed_once_for_all_of_its_rows(stores, options):
    model, batch = model_and_batch(stores["idefics3"])
    shapes = rows_seen(model)
    model.generate(batch.regions, model.decoding.changed(**options))
    assert shapes[:2] == [(3, len(model.prompt_ids)), (12, 1)]
    assert {length for _, length in shapes[1:]} == {1}


def test_samples_of_one_image_are_scored_behind_one_prefix_as_they_are_apart(stores):
    model, batch = model_and_batch(stores["idefics3"])
    texts = [model.tokenizer.split(text) for text in TEXTS]
    first, second = ([texts[place] for place in places] for places in ([0, 1, 3], [3, 0, 1]))
    apart = [model(batch.regions, Paragraphs.stack(own)).logits for own in (first, second)]
    shapes = rows_seen(model)
    paragraphs = Paragraphs.stack([text for pair in zip(first, second, strict=True) for text in pair])
    together = model(repeat_rows(batch.regions, 2), paragraphs).logits.split(paragraphs.lengths.tolist())
    assert shapes[0][0] == 3
    assert_close([torch.cat(together[::2]), torch.cat(together[1::2])], apart, atol=1e-4, rtol=1e-4)


def test_gradient_checkpointing_keeps_fewer_tensors_and_the_same_gradient(stores):
    def run(**arguments):
        (model, batch), kept = model_and_batch(stores["idefics3"], **arguments), []
        with torch.autograd.graph.saved_tensors_hooks(lambda one: kept.append(one) or one, lambda one: one):
            loss = model.objective.loss(model.train(), batch)[0]
        return torch.autograd.grad(loss, [one for one in model.parameters() if one.requires_grad]), len(kept)

    (plain, many), (recomputed, few) = run(), run(gradient_checkpointing=True)
    assert_close(recomputed, plain)
    assert few < many / 2


@pytest.mark.parametrize("method", ["greedy", "sample", "beam", "mbr", "consensus"])
def test_every_method_keeps_to_limits_in_words(stores, method):
    model, batch = model_and_batch(stores["llava"])
    options = {"min_sentences": 3, "max_sentences": 3, "max_words": 4, "trigram_penalty": torch.inf}
    for sentences in model.detokenize(
        model.generate(batch.regions, Decoding(method, candidates=2, **options))
    ):
        assert [1 <= len(sentence.split()) <= 5 for sentence in sentences] == [True] * 3
        assert repeated_trigrams(" ".join(sentences).split()) == 0


def test_other_models_and_other_stores_are_refused_by_name(tmp_path, scene_store, stores):
    with pytest.raises(ParacapError, match="is a vit model"):
        paracap.pretrained(encoder(tmp_path / "vit"))
    with pytest.raises(ParacapError, match=r"cannot read regions from imported files.*--extractor"):
        Pretrained(paracap.ParagraphDataModule(scene_store.path).spec)
    with pytest.raises(ParacapError, match="gives 4 regions, not 36"):
        paracap.vision.Extractor(stores["idefics3"].feature_source["extractor"], regions=36)


def test_the_real_model_writes_what_generate_does(real_data):
    path = next(iter(sorted((real_data / "stanford-photos" / "images").iterdir())))
    prompt = "What is in this photo? Answer in two sentences."
    caption = paracap.pretrained(prompt=prompt, bfloat16=False, check=False).caption(
        path, **FREE, max_sentences=2
    )
    assert len(caption.text.split()) > 4
    assert generated(paracap.hub.DEFAULT_MODEL, caption.photo, prompt, 60).startswith(caption.text)

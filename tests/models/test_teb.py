import pytest
import torch
from torch.testing import assert_close

import paracap
from paracap.data.batch import Paragraphs
from paracap.decoding import Decoding
from paracap.models import UpDown
from paracap.models.layers.paragraph_vectors import ParagraphVectors
from tests import tiny
from tests.running import fit, logged, weights


def test_the_bank_changes_the_words_and_is_all_that_parts_it_from_updown():
    teb, updown = tiny.model("teb"), UpDown(tiny.spec(), **tiny.SIZES).eval()
    updown.load_state_dict(teb.state_dict(), strict=False)
    regions, paragraphs = tiny.regions(), tiny.paragraphs()
    before = teb.generate(regions, Decoding("sample")).sentences()
    with torch.no_grad():
        teb.bank_head.bias += 30
        assert teb.generate(regions, Decoding("sample")).sentences() != before
        teb.bank_gates.weight.zero_()
    assert_close(teb.score(regions, paragraphs).logits, updown.score(regions, paragraphs).logits)


def test_the_banks_loss_trains_the_regions_that_the_captioner_reads():
    model = tiny.model("teb")
    loss = model.score(tiny.regions(), tiny.paragraphs()).losses["bank"]
    assert tiny.gradients(model, loss)["embed_regions.layers.0.weight"].any()
    assert_close(model.lasting_losses(tiny.regions(), tiny.paragraphs())["bank"], loss)


def test_fitted_vectors_keep_the_cosines_of_tf_idf(scene_store):
    vocabulary, ids = scene_store.vocabulary, scene_store.splits["train"]
    texts = Paragraphs.stack(
        [list(map(vocabulary.encode, scene_store.paragraphs(one)[0].sentences)) for one in ids]
    )
    counts = torch.nn.functional.one_hot(texts.words, len(vocabulary)).sum(1)[:, 2:]
    exact = torch.nn.functional.normalize(counts * ((1 + len(ids)) / (1 + counts.count_nonzero(0))).log())

    bank, state = ParagraphVectors(len(vocabulary), 512), torch.get_rng_state()
    bank.fit(scene_store)
    assert torch.equal(torch.get_rng_state(), state)
    assert_close(bank(texts) @ bank(texts).T / 512, exact @ exact.T, atol=1e-3, rtol=0)


def test_both_phases_train_the_head_on_one_bank(scene_store, tmp_path):
    run = fit(scene_store, tmp_path, "teb", "--trainer.max_epochs=2", "--model.bank_size=8")
    rows = logged(run, "train/loss_bank")
    assert {row["phase"] for row in rows} == {"cross_entropy", "self_critical"}
    errors = [float(row["val/loss_bank"]) for row in logged(run, "val/loss_bank")]
    assert errors[1] < errors[0]
    bank = ParagraphVectors(len(scene_store.vocabulary), 8)
    bank.fit(scene_store)
    assert_close(weights(run / "last.ckpt")["bank.projection"], bank.projection)
    assert paracap.load(run / "last.ckpt").model.bank.is_fitted


def test_a_negative_weight_is_refused():
    with pytest.raises(paracap.ParacapError, match="bank_weight"):
        tiny.model("teb", bank_weight=-1)

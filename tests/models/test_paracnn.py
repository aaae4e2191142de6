import pytest
import torch
from torch.nn.functional import conv1d, glu, normalize, pad
from torch.testing import assert_close

from paracap.models import CrossEntropy
from paracap.models.contract import stepwise_and_teacher_forced_agree
from paracap.models.layers.convolution import GatedConvolution, Windows
from paracap.models.objectives.twin import reversed_paragraphs
from paracap.models.objectives.wasserstein import CLIP
from tests import tiny


def test_the_gated_convolution_is_pytorchs_on_each_run_alone():
    torch.manual_seed(0)
    block, inputs, lengths = GatedConvolution(3, 4, kernel=5, dropout=0), torch.randn(10, 3), [7, 1, 2]
    kernel = normalize(block.weights.weight).view(8, 5, 3).mT
    expected = [glu(conv1d(pad(run.T, (4, 0)), kernel).T) for run in inputs.split(lengths)]
    assert_close(block(inputs, Windows.of(torch.tensor(lengths), 5)), torch.cat(expected))


@pytest.mark.parametrize("place", [1, 5, 8])
def test_a_word_changes_what_follows_it_and_nothing_before(place):
    model, regions, paragraphs = tiny.model("paracnn"), tiny.regions((3,)), tiny.paragraphs(tiny.TEXTS[:1])
    changed = paragraphs._replace(words=paragraphs.words.index_fill(1, torch.tensor(place), 10))
    change = (model.score(regions, paragraphs).logits - model.score(regions, changed).logits).abs().amax(1)
    assert not change[: place + 1].any()
    assert change[place + 1] > 0
    assert change[-1] > 0  # through the next topic


def test_cached_decoding_equals_the_full_pass_beyond_the_kernel_and_the_caps():
    texts = [[[2, 3, 4, 5] * 3, [6]] * 4, [[7] * 9, [8, 9]]]
    stepwise_and_teacher_forced_agree(tiny.model("paracnn"), tiny.regions((3, 5)), tiny.paragraphs(texts))


def test_the_twin_reads_backwards_and_is_paired_word_for_word():
    paragraphs = tiny.paragraphs([[[2, 3], [4, 5, 6]], [[7]]])
    backwards, mirror = reversed_paragraphs(paragraphs)
    assert backwards.sentences() == [[[6, 5, 4], [3, 2]], [[7]]]
    assert torch.equal(backwards.words[backwards.mask][mirror], paragraphs.words[paragraphs.mask])


def test_the_twins_terms_move_the_model_and_leave_the_twin_to_its_own_words():
    def gradients(**weights):
        model = tiny.model("paracnn", dropout=0.0, **weights)
        return tiny.gradients(model, model.objective.loss(model, tiny.batch())[0])

    least = gradients(twin_weight=1e-9, critic_weight=1e-9)
    for more in gradients(twin_weight=1, critic_weight=1e-9), gradients(twin_weight=1e-9, critic_weight=1e6):
        assert not torch.allclose(more["embed_words.weight"], least["embed_words.weight"], atol=1e-4)
        assert_close(more["objective.twin.embed_words.weight"], least["objective.twin.embed_words.weight"])


def test_the_critic_learns_to_score_the_twins_features_higher_within_its_clip():
    model = tiny.model("paracnn", dropout=0.0)
    objective, distances = model.objective, []
    optimizer = torch.optim.AdamW([objective.parameter_groups()[-1] | {"lr": 1e-3}])
    for _ in range(30):
        optimizer.zero_grad()
        loss, values = objective.loss(model, tiny.batch())
        assert all(one.abs().max() <= CLIP for one in objective.critic.parameters())
        loss.backward()
        optimizer.step()
        distances.append(values["loss_critic"])
    assert distances[-1] > 3 * abs(distances[0])


def test_without_both_weights_there_is_no_twin():
    assert type(tiny.model("paracnn", twin_weight=0, critic_weight=0).objective) is CrossEntropy

import itertools
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from paracap import ParacapError
from paracap.data.batch import Batch, Paragraphs
from paracap.data.records import Paragraph
from paracap.decoding import Decoding
from paracap.decoding.policy import trace
from paracap.decoding.states import repeat_rows
from paracap.metrics.repetition import repeated_trigrams
from paracap.rewards import (
    Credit,
    IncrementalReward,
    NoveltyReward,
    ParagraphReward,
    Phi,
    RepetitionPenalty,
    ReplacementReward,
    Reward,
    Rollout,
    SelfCritical,
)
from paracap.rewards.policy_gradient import PolicyGradient, centred, without_dropout
from paracap.text.vocabulary import END, UNKNOWN
from paracap.text.words import flatten_words
from tests import tiny

REFERENCE = [["a"], ["a", "a"]]


class Closeness(Phi):
    """Some measure that depends on every word, every end and the reference."""

    def __call__(self, paragraphs, references):
        def value(paragraph, reference):
            words = flatten_words(paragraph)
            return (
                sum(word in flatten_words(reference) for word in words)
                - 0.4 * abs(len(words) - len(flatten_words(reference)))
                + 0.3 * len(paragraph)
            )

        return np.array([value(one, own[0]) for one, own in zip(paragraphs, references, strict=True)])


class Length(Phi):
    """Like CIDEr it gives an empty paragraph 0, so that increments sum to the whole."""

    def __call__(self, paragraphs, references):
        return np.sqrt([len(flatten_words(one)) + len(one) for one in paragraphs])


def store(reference=REFERENCE):
    return SimpleNamespace(paragraphs=lambda image: [Paragraph("", reference, [])])


def phase(*rewards, **settings):
    return PolicyGradient(SelfCritical(**settings), rewards, store())


def flat_gradient(model, loss):
    gradients = tiny.gradients(model, loss)
    return torch.cat(
        [gradients.get(name, torch.zeros_like(one)).flatten() for name, one in model.named_parameters()]
    )


class TestAgainstTheExactGradient:
    """The tokens END, unknown and "a", and at most two sentences of two words, give 56 paragraphs."""

    def setup_method(self):
        self.model = tiny.model(
            "updown", tiny.spec(["a"], 2, 2), hidden_size=4, embedding_size=3, region_size=3
        )
        self.image = tiny.regions((2,))
        sentences = [
            list(words) for length in range(3) for words in itertools.product((UNKNOWN, 2), repeat=length)
        ]
        self.everything = [
            list(text) for count in (1, 2) for text in itertools.product(sentences, repeat=count)
        ]
        paragraphs = Paragraphs.stack(self.everything)
        scores = self.model.score(repeat_rows(self.image, len(self.everything)), paragraphs)
        by_sentence = scores.word_losses(paragraphs).split(paragraphs.sentence_lengths.tolist())
        counts = list(map(len, self.everything))
        # The END after two words and the stop after two sentences are forced, so they have probability 1.
        self.sentence_log_probs = torch.stack([-losses[:2].sum() for losses in by_sentence]).split(counts)
        self.stop_log_probs = torch.stack(
            [-losses[0] for losses in scores.stop_losses(paragraphs).split(counts)]
        )
        self.chances = (
            torch.stack([one.sum() for one in self.sentence_log_probs]) + self.stop_log_probs
        ).exp()
        self.texts = list(map(self.model.tokenizer.words, self.everything))
        assert self.chances.sum().item() == pytest.approx(1)

    def phi(self, paragraph, reference=REFERENCE):
        return Closeness()([paragraph], [[reference]])[0]

    def assert_estimates(self, objective, reward):
        torch.manual_seed(0)
        batch = Batch(["1"], self.image, Paragraphs.stack([[[2]]]), 1.0)
        estimated = flat_gradient(self.model, phase(reward, samples=6000).loss(self.model, batch)[0])
        exact = flat_gradient(self.model, -objective)
        assert (estimated - exact).norm() < 0.08 * exact.norm()

    def sentence_objective(self, earned, value=None):
        """Eq. 14, whose prefixes are given, plus the paragraph's value through the stop alone."""
        total = 0
        for text, chance, log_probs, stop in zip(
            self.texts, self.chances.detach(), self.sentence_log_probs, self.stop_log_probs, strict=True
        ):
            total += chance * (
                sum(earned(text, j) * log_probs[j] for j in range(len(text)))
                + (value or self.phi)(text) * stop
            )
        return total

    @pytest.mark.parametrize("baseline", ["greedy", "leave_one_out"])
    def test_the_paragraph_reward(self, baseline):
        expected_reward = (self.chances * torch.tensor(list(map(self.phi, self.texts)))).sum()
        self.assert_estimates(expected_reward, ParagraphReward(phi=Closeness(), baseline=baseline))

    def test_the_incremental_reward(self):
        objective = self.sentence_objective(lambda text, j: self.phi(text[: j + 1]) - self.phi(text[:j]))
        self.assert_estimates(objective, IncrementalReward(phi=Closeness()))

    def test_the_replacement_reward(self):
        objective = self.sentence_objective(lambda text, j: self.phi(text[: j + 1], REFERENCE[: j + 1]))
        self.assert_estimates(objective, ReplacementReward(phi=Closeness()))

    def test_a_reward_that_gives_only_credit_trains_stopping_on_it(self):
        class Earned(Reward):
            def credit(self, rollout):
                earned = [len(sentence) - 1.5 for sample in rollout.samples for sentence in sample]
                return Credit(np.array(earned), np.zeros(len(earned)))

        def earned(text, j):
            return len(text[j]) - 1.5

        objective = self.sentence_objective(earned, lambda text: sum(len(one) - 1.5 for one in text))
        self.assert_estimates(objective, Earned())


def test_centring_takes_off_the_mean_of_the_others_at_each_position():
    advantages, positions = np.array([1.0, 10, 7, 2, 20, 6]), np.array([0, 1, 2, 0, 1, 0])
    assert centred(advantages, positions).tolist() == [-3, -10, 7, -1.5, 10, 4.5]


@pytest.mark.parametrize("reward", [IncrementalReward, ReplacementReward])
def test_what_all_samples_gain_over_the_papers_baselines_moves_no_weight(reward):
    class Constant(reward):
        def credit(self, rollout):
            count = sum(map(len, rollout.samples))
            return Credit(np.ones(count), np.zeros(count))

    model = tiny.model("updown", decoding=Decoding(min_sentences=4))
    loss = phase(Constant(phi=Closeness()), length_limits=True).loss(model, tiny.batch())[0]
    assert not flat_gradient(model, loss).any()


def test_a_reward_sees_each_samples_image():
    class Seeing(ParagraphReward):
        def score_with_images(self, paragraphs, images):
            seen.extend(images)
            return [
                len(paragraph) * float(image.id) for paragraph, image in zip(paragraphs, images, strict=True)
            ]

    seen, batch, objective = [], tiny.batch(), phase(Seeing(), samples=2)
    objective.loss(tiny.model(), batch)
    assert [image.id for image in seen[:6]] == ["1", "1", "2", "2", "3", "3"]
    assert len(seen) > 12  # the samples, their baselines, and their prefixes for the stops
    for image in seen:
        assert_close(image.regions.features[0], batch.regions.features[int(image.id) - 1])
        assert (image.store, image.references) == (objective.store, [REFERENCE])


@pytest.mark.parametrize(
    ("method", "own", "decodings"), [("mbr", 0.5, 2), ("consensus", 0.5, 0.1), ("consensus", 0.1, 0.5)]
)
def test_samples_are_drawn_and_scored_at_the_temperature(method, own, decodings, monkeypatch):
    model, seen = tiny.model("updown", decoding=Decoding(method, temperature=decodings)), []
    with torch.no_grad():
        model.word_head.bias.copy_(torch.linspace(0, 2, 12))
    objective = phase(ParagraphReward(phi=Closeness()), samples=1000, temperature=own)
    monkeypatch.setattr(objective, "policy_loss", lambda *args: seen.extend(args) or (0, {}))
    batch = Batch(["1"], tiny.regions((2,)), Paragraphs.stack([[[2]]]), 1.0)
    objective.loss(model, batch)
    expected = (2 * model.score(batch.regions, batch.paragraphs).logits[0]).softmax(0)
    assert_close(seen[0].logits[0].softmax(0), expected)
    assert_close(seen[1].paragraphs.words[:, 0].bincount(minlength=12) / 1000, expected, atol=0.04, rtol=0)


@pytest.mark.parametrize("length_limits", [False, True])
def test_samples_keep_to_the_length_limits_and_a_forced_stop_teaches_nothing(length_limits):
    model = tiny.model("updown", decoding=Decoding(min_sentences=2, max_paragraph_words=1))
    with torch.no_grad():
        model.word_head.bias[END] = -20  # no empty sentence
    rollout = Rollout(model, tiny.batch(), store(), 8, length_limits=length_limits)
    assert ({len(sample) for sample in rollout.samples} == {2}) == length_limits
    objective = phase(ParagraphReward(phi=Closeness()), samples=8, length_limits=length_limits)
    gradient = tiny.gradients(model, objective.loss(model, tiny.batch())[0])["stop_head.weight"]
    assert gradient.any() != length_limits


@pytest.mark.parametrize(
    "reward", [ParagraphReward, IncrementalReward, ReplacementReward, RepetitionPenalty, NoveltyReward]
)
def test_validation_values_a_paragraph_as_training_does(reward):
    model, batch = tiny.model("updown"), tiny.batch()
    own = reward(2) if reward in (NoveltyReward, RepetitionPenalty) else reward(2, Length())
    objective, rollout = phase(own), Rollout(model, batch, store(), 1, temperature=0.05)
    logged = objective.policy_loss(model.score(batch.regions, rollout.paragraphs), rollout)[1]["reward"]
    assert logged != 0
    assert objective.validation_sums(model, batch, rollout.paragraphs)["reward"] / 3 == pytest.approx(logged)


@pytest.mark.parametrize("name", [*tiny.FAMILIES, *tiny.TOYS])
def test_a_sample_is_scored_under_the_distribution_that_it_was_drawn_from(name, monkeypatch):
    model, regions = tiny.model(name).train(), tiny.regions()
    objective, seen = phase(ParagraphReward(phi=Closeness())), []
    policy_loss = objective.policy_loss
    monkeypatch.setattr(objective, "policy_loss", lambda *args: seen.extend(args) or policy_loss(*args))
    before = {key: value.clone() for key, value in model.state_dict().items()}
    objective.loss(model, tiny.batch())
    assert all(module.training for module in model.modules())
    assert_close(model.state_dict(), before)  # BatchNorm's statistics among them
    scores, sampled = seen[0], seen[1].paragraphs
    assert_close(
        -scores.word_losses(sampled),
        trace(model.eval(), regions, sampled, seen[1].noise).log_probs[sampled.mask],
        atol=1e-4,
        rtol=1e-4,
    )


def test_recurrent_layers_stay_in_training_mode_for_cudnn():
    model = tiny.model().train()
    with without_dropout(model):
        assert model.decoder.training
        assert not any(one.training for one in model.modules() if isinstance(one, torch.nn.Dropout))


@pytest.mark.parametrize("name", tiny.FAMILIES)
def test_the_greedy_continuation_follows_the_sampled_prefix_and_builds_no_graph(name):
    model, regions = tiny.model(name), tiny.regions()
    with torch.no_grad():
        for parameter in model.parameters():
            parameter.normal_(0, 0.5)
        model.stop_head.bias.fill_(-3)
    rollout = Rollout(model, tiny.batch(), store(), per_image=3)
    assert not any(part.requires_grad for part in rollout.paragraphs)
    assert max(map(len, rollout.samples)) > 2
    for row, (sample, greedy) in enumerate(
        zip(rollout.paragraphs.sentences(), rollout.greedy_continuations, strict=True)
    ):
        assert len(greedy) == len(sample)
        assert greedy[0] == rollout.greedy_openings[row] == rollout.greedy[row][0]
        for j, sentence in enumerate(map(model.spec.vocabulary.encode, greedy)):
            image = type(regions)(*(part[row // 3][None] for part in regions))
            joined = Paragraphs.stack([[*sample[:j], sentence]])
            tags = trace(model, image, joined).tags
            logits = model.score(
                image, joined if tags is None else joined._replace(tags=tags)
            ).logits.detach()[-len(sentence) - 1 :]
            logits[:, UNKNOWN] = logits[0, END] = -torch.inf
            assert logits.argmax(1).tolist()[:7] == [*sentence, END][:7]


@pytest.mark.parametrize("name", [*tiny.FAMILIES, *tiny.TOYS])
def test_greedy_text_in_the_samples_batch_equals_that_decoded_apart(name):
    model = tiny.model(name, decoding=Decoding(trigram_penalty=2))

    def texts(expected):
        torch.manual_seed(1)
        rollout = Rollout(model, tiny.batch(), store(), 2, expected)
        return rollout.samples, rollout.greedy, rollout.greedy_openings, rollout.greedy_continuations

    assert texts(["greedy", "greedy_continuations", "greedy_openings"]) == texts([])


def test_the_trigram_penalty_shapes_the_greedy_baseline_and_not_the_sample():
    def rollout(alpha):
        model = tiny.model("updown", decoding=Decoding(trigram_penalty=alpha, min_sentences=4))
        with torch.no_grad():
            model.word_head.bias[2] = 4
        return Rollout(model, tiny.batch(), store(), per_image=2)

    plain, blocked = rollout(0), rollout(torch.inf)
    assert plain.samples == blocked.samples
    assert (
        repeated_trigrams(flatten_words(blocked.greedy[0]))
        == 0
        < repeated_trigrams(flatten_words(plain.greedy[0]))
    )


class Given(Reward):
    def credit(self, rollout):
        values = np.arange(1.0, 1 + sum(map(len, rollout.samples)))
        return Credit(values, np.zeros_like(values))


def test_a_sentences_advantage_weighs_its_tokens_through_its_end_and_rewards_add_up():
    model, sampled = tiny.model("updown"), tiny.paragraphs([[[2, 3], [4]], [[5] * 7]])
    rollout = SimpleNamespace(
        paragraphs=sampled,
        samples=list(map(model.tokenizer.words, sampled.sentences())),
        constraints=model.generator.constraints(),
    )
    logits = torch.zeros(13, 12, requires_grad=True)
    scores = model.score(tiny.regions((3, 2)), sampled)._replace(logits=logits)
    loss, logged_values = phase(Given(weight=2), Given(weight=-0.5), stop="cross_entropy").policy_loss(
        scores, rollout
    )
    loss.backward()
    weights = logits.grad[:, 11] * 12
    assert weights.tolist() == pytest.approx([1.5] * 3 + [3] * 2 + [4.5] * 7 + [0])  # the last END was forced
    assert logged_values["reward"] == (1.5 + 3 + 4.5) / 2  # for a paragraph
    assert (logged_values["advantage_size_1"], logged_values["advantage_size_2"], logged_values["words"]) == (
        3,
        3,
        5,
    )
    assert logged_values["bad_endings"] == pytest.approx(100 / 3)  # "a the"
    assert logged_values["entropy"] == pytest.approx(np.log(12))


def test_a_subword_sentences_advantage_weighs_all_of_its_pieces():
    model = tiny.model("subwords")
    sampled = Paragraphs.stack([model.tokenizer.split("A cat. Tea.")])
    samples = list(map(model.tokenizer.words, sampled.sentences()))
    rollout = SimpleNamespace(paragraphs=sampled, samples=samples, constraints=model.generator.constraints())
    logits = torch.zeros(11, len(model.tokenizer), requires_grad=True)
    scores = model.score(tiny.regions((3,)), sampled)._replace(logits=logits)
    loss, logged_values = phase(Given(), stop="cross_entropy").policy_loss(scores, rollout)
    loss.backward()
    assert (logits.grad[:, UNKNOWN] * len(model.tokenizer)).tolist() == pytest.approx([1] * 6 + [2] * 5)
    assert logged_values["words"] == 3


@pytest.mark.parametrize(
    ("stop", "share"), [("cross_entropy", 0.0), ("action", 0.25), ("cross_entropy", 0.25)]
)
def test_the_kept_cross_entropy(stop, share):
    model, batch = tiny.model(dropout=0.0), tiny.batch()
    losses = model.score(batch.regions, batch.paragraphs).summed_losses(batch.paragraphs)
    whole = losses["words"] + losses["tags"] + losses["stop"] / 5
    expected = share * whole + (1 - share) * (stop == "cross_entropy") * losses["stop"] / 5
    idle = ParagraphReward(weight=0, phi=Closeness())
    assert_close(phase(idle, stop=stop, cross_entropy_share=share).loss(model, batch)[0], expected)


def test_an_unknown_word_matches_nothing():
    model = tiny.model("updown")
    rollout = Rollout(model, tiny.batch(), store([["<unk>", "zebra"]]), 1)
    assert not set(flatten_words(model.tokenizer.words([[UNKNOWN]]))) & set(
        flatten_words(rollout.references[0][0])
    )


def test_a_reward_that_is_not_finite_is_named():
    class Broken(ParagraphReward):
        def score(self, paragraphs, references):
            return [np.nan] * len(paragraphs)

    with pytest.raises(ParacapError, match="Broken gave a value that is not finite"):
        phase(Broken()).loss(tiny.model(), tiny.batch())

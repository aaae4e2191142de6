"""What is timed: a recipe's model at its own sizes, with untrained weights."""

import time
from functools import partial
from importlib import import_module
from itertools import islice
from pathlib import Path
from types import SimpleNamespace

import torch
from arithmetic import Arithmetic

import paracap
from paracap.data.batch import Batch, Paragraphs
from paracap.decoding import Decoding
from paracap.decoding.states import map_tensors
from paracap.models import ParagraphModel
from paracap.rewards import SelfCritical
from paracap.rewards.policy_gradient import PolicyGradient
from paracap.text.vocabulary import END, UNKNOWN
from paracap.training.recipes import find_recipe, read_recipe

# Every written paragraph has 70 tokens: five sentences of 13 words and their ends.
SENTENCES, WORDS = 5, 13
GREEDY = Decoding(trigram_penalty=2, min_sentences=SENTENCES, max_sentences=SENTENCES, max_words=WORDS)
BEAM = GREEDY.changed(method="beam", beam_size=3)


class Subject:
    """A recipe's data and model. `overrides` change its `data` settings."""

    def __init__(self, recipe: str, store: Path, device: torch.device, dtype: torch.dtype, **overrides):
        settings = read_recipe(find_recipe(recipe))
        self.device = device
        self.autocast = partial(torch.autocast, device.type, dtype, enabled=dtype != torch.float32)
        self.data = paracap.ParagraphDataModule(store, **settings["data"] | overrides)
        torch.manual_seed(0)
        self.model = _build(settings["model"], self.data.spec)
        self.reward = settings.get("reward", {"class_path": "paracap.rewards.ParagraphReward"})
        self.arithmetic = Arithmetic(self.model.eval(), next(iter(self.data.train_dataloader())).regions)
        self.model.to(device)

    def batches(self, count: int) -> list[Batch]:
        return [self.on_device(batch) for batch in islice(self.data.train_dataloader(), count)]

    def on_device(self, batch: Batch) -> Batch:
        return map_tensors(lambda tensor: tensor.to(self.device, non_blocking=True), batch)


class Training:
    """A first-phase step, with any twin or critics: forward, backward, the gradient's norm and Adam."""

    def __init__(self, subject: Subject, model: ParagraphModel) -> None:
        self.subject, self.model = subject, model.train()
        self.objective = model.objective
        model.trainer = SimpleNamespace(global_step=0)  # roll-outs are made only at some steps
        self.optimizer = torch.optim.AdamW(model.parameters(), 1e-6, fused=model.use_tuned_paths)

    def inputs(self, count: int) -> list[Batch]:
        return self.subject.batches(count)

    def __call__(self, batch: Batch) -> None:
        self.optimizer.zero_grad()
        with self.subject.autocast():
            loss = self.objective.loss(self.model, batch)[0] * batch.weight
        loss.backward()
        gradients = [one.grad for one in self.model.parameters() if one.grad is not None]
        assert torch.nn.utils.get_total_norm(gradients).isfinite()
        self.optimizer.step()
        self.model.trainer.global_step += 1

    def operations(self, batch: Batch) -> int:
        return self.subject.arithmetic.training(batch.paragraphs)


class TimedPolicyGradient(PolicyGradient):
    reward_seconds = 0.0

    def policy_loss(self, scores, rollout):
        for reward in self.rewards:  # the plain loop decodes this only now, and it is no part of the reward
            getattr(rollout, type(reward).expects or "greedy")
        start = time.perf_counter()
        result = super().policy_loss(scores, rollout)
        self.reward_seconds = time.perf_counter() - start
        return result


class SelfCriticalStep(Training):
    """Sampling, the greedy baseline, the recipe's reward, and then as a cross-entropy step."""

    def __init__(self, subject: Subject, model: ParagraphModel) -> None:
        super().__init__(subject, _writing_to_the_caps(model))
        reward = _build(subject.reward)
        self.greedy_sentences = SENTENCES if reward.expects == "greedy" else 1
        if not model.use_tuned_paths:
            reward.expects = None
        reward.prepare(subject.data.store)
        self.objective = TimedPolicyGradient(SelfCritical(), [reward], subject.data.store)

    def operations(self, batch: Batch) -> int:
        """A sample's forward pass counts once, even where it is made twice."""
        arithmetic = self.subject.arithmetic
        greedy = arithmetic.forward(_written(batch, self.greedy_sentences))
        return arithmetic.training(_written(batch)) + greedy


class Writing:
    """Paragraphs for 100 images."""

    def __init__(self, decoding: Decoding, subject: Subject, model: ParagraphModel) -> None:
        self.decoding, self.subject, self.model = decoding, subject, _writing_to_the_caps(model).eval()

    def inputs(self, count: int) -> list[Batch]:
        return [self.subject.on_device(next(iter(self.subject.data.test_dataloader())))] * count

    def __call__(self, batch: Batch) -> Paragraphs:
        with self.subject.autocast():
            paragraphs = self.model.generate(batch.regions, self.decoding)
        assert (paragraphs.lengths == SENTENCES * (WORDS + 1)).all()
        return paragraphs

    def operations(self, batch: Batch) -> int:
        arithmetic = self.subject.arithmetic
        rows = self.decoding.beam_size if self.decoding.method == "beam" else 1
        images = len(batch.image_ids) * arithmetic.shortest  # seen once, however wide the beam
        return rows * (arithmetic.forward(_written(batch)) - images) + images


WORKS = {
    "cross-entropy": Training,
    "self-critical": SelfCriticalStep,
    "greedy": partial(Writing, GREEDY),
    "beam": partial(Writing, BEAM),
}


def _build(settings: dict, *arguments):
    module, _, name = settings["class_path"].rpartition(".")
    return getattr(import_module(module), name)(*arguments, **settings.get("init_args", {}))


@torch.no_grad()
def _writing_to_the_caps(model: ParagraphModel) -> ParagraphModel:
    """It ends no sentence and no paragraph of its own accord."""
    model.decoding = GREEDY
    for name, parameter in model.named_parameters():
        if name == "stop_head.bias":
            parameter.fill_(-100)
        if name.startswith("word_") and parameter.shape == (len(model.spec.vocabulary),):
            parameter[END] = -40
    return model


def _written(batch: Batch, sentences: int = SENTENCES) -> Paragraphs:
    return Paragraphs.stack([[[UNKNOWN] * WORDS] * sentences] * len(batch.image_ids))

"""The baseline: the same weights, run one word at a time over a padded batch by PyTorch's plain layers."""

import copy
from functools import partial

import torch

from paracap.data.batch import Paragraphs, Regions
from paracap.decoding.states import map_tensors
from paracap.models import ParaCnn, ParagraphModel, Scores, Transformer
from paracap.models.objectives.twin import BackwardTwin


def plain_twin(model: ParagraphModel) -> ParagraphModel:
    """It leaves out the architectures' own losses, which a decoding step does not give."""
    twin = copy.deepcopy(model)
    twin.use_tuned_paths = False
    if not isinstance(twin.objective, BackwardTwin):  # that needs the hidden features too
        twin.score = partial(score_word_by_word, twin)
    return twin


def score_word_by_word(model: ParagraphModel, regions: Regions, paragraphs: Paragraphs, noise=None) -> Scores:
    memory, state = model.start(regions)
    logits, stop_logits = [], []
    for previous in paragraphs.previous.T:
        if isinstance(
            model, Transformer | ParaCnn
        ):  # their caches are filled in place, which autograd forbids
            state = map_tensors(torch.clone, state)
        step = model.step(memory, state, previous)
        state = step.state
        logits.append(step.logits)
        stop_logits.append(step.stop_logits)
    return Scores(torch.stack(logits, 1)[paragraphs.mask], torch.stack(stop_logits, 1)[paragraphs.ends])

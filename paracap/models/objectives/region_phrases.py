"""A stand-in for region captions: the paragraphs' short phrases, each with its likeliest region."""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from paracap.data.batch import Batch, Paragraphs
from paracap.decoding.states import take_rows, to_device
from paracap.models.base.dropout import without_dropout
from paracap.models.base.objective import LoggedValues, Objective
from paracap.models.kernels.switch import tuned
from paracap.models.layers import at_mask, run_means
from paracap.text.phrases import phrase_spans
from paracap.text.tagging import TAGS

PAIRS_AT_ONCE = 512  # of a phrase and a region, which bounds the logits' memory


class RegionPhrases(Objective):
    """Hard EM, for a model with `primers(regions)` and `read(primers, phrases)`."""

    def loss(self, model: Any, batch: Batch) -> tuple[Tensor, LoggedValues]:
        phrases, images = cut_phrases(batch.paragraphs)
        regions = likeliest_regions(model, batch, phrases, images)
        torch.clear_autocast_cache()  # it holds the weights as cast without a graph
        with tuned(model.use_tuned_paths):
            logits = model.word_head(model.read(model.primers(batch.regions)[images, regions], phrases))
        words, smoothing = phrases.words[phrases.mask], model.hparams["label_smoothing"]
        loss = cross_entropy(logits.float(), words, reduction="sum", label_smoothing=smoothing)
        return loss, {"loss_per_word": loss.detach() / len(words)}


def cut_phrases(paragraphs: Paragraphs) -> tuple[Paragraphs, Tensor]:
    """Each phrase as a paragraph of one sentence, and its row. A sentence without one is taken whole."""
    tagged = paragraphs._replace(words=paragraphs.tags).sentences()
    phrases, rows = [], []
    for row, own in enumerate(zip(paragraphs.sentences(), tagged, strict=True)):
        for words, tags in zip(*own, strict=True):
            spans = phrase_spans([TAGS[tag - 1] for tag in tags]) or [(0, len(words))]
            phrases += [[words[start:stop]] for start, stop in spans]
            rows += [row] * len(spans)
    device = paragraphs.words.device
    return to_device((Paragraphs.stack(phrases), torch.tensor(rows)), device)


@torch.no_grad()
def phrase_log_probs(model: Any, primers: Tensor, phrases: Paragraphs) -> Tensor:
    """[n] of each phrase, given its row of `primers`."""
    parts = []
    with without_dropout(model), tuned(model.use_tuned_paths):
        for rows in torch.arange(len(primers), device=primers.device).split(PAIRS_AT_ONCE):
            own = take_rows(phrases, rows)
            logits = model.word_head(model.read(primers[rows], own)).float()
            losses = cross_entropy(logits, own.words[own.mask], reduction="none")
            parts.append(-run_means(losses[:, None], own.lengths)[:, 0] * own.lengths)
    return torch.cat(parts)


@torch.no_grad()
def likeliest_regions(model: Any, batch: Batch, phrases: Paragraphs, images: Tensor) -> Tensor:
    """[n] for each phrase, among the regions of its image."""
    real = batch.regions.mask[images]
    numbers, regions = real.nonzero().unbind(1)
    with without_dropout(model):
        primers = model.primers(batch.regions)[images[numbers], regions]
    log_probs = phrase_log_probs(model, primers, take_rows(phrases, numbers))
    return at_mask(log_probs, real).masked_fill(~real, -torch.inf).argmax(1)

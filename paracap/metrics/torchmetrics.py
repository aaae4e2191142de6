"""The scorers as torchmetrics classes, for validation and test on one process or many."""

import json
from collections.abc import Sequence
from typing import Any

import torch
import torch.distributed as distributed
from torch import Tensor
from torchmetrics import Metric
from torchmetrics.utilities.data import dim_zero_cat
from torchmetrics.utilities.distributed import gather_all_tensors

from paracap.errors import ParacapError
from paracap.metrics.base import ScoredImages
from paracap.metrics.cider import DocumentFrequencies
from paracap.metrics.evaluation import Evaluator
from paracap.metrics.meteor.paraphrases import paraphrases
from paracap.metrics.selection import Metrics, select_metrics
from paracap.text.suitability import check_suited
from paracap.text.word_rules import PTB, word_rules


def close_meteor() -> None:
    """Free METEOR's paraphrases, which the metrics of a process share."""
    paraphrases.cache_clear()


class ParagraphScores(Metric):
    """Collects paragraphs and scores them as one corpus, with the keys and scale of `paracap score --json`.

    Under DDP every rank must call `compute`. The paragraphs are gathered, an image that the sampler
    repeated counts once, the first rank scores them, and every rank returns its result.

    Args:
        metrics: Names, class paths or `Metric` instances.
        objects: The words that count for object coverage; without them it is left out.
        frequencies: CIDEr's document frequencies; without them they come from the collected references.
        tokenizer: As for `paracap score --tokenizer`.
    """

    is_differentiable = False
    full_state_update = False
    rows: list[Tensor]

    def __init__(
        self,
        metrics: Metrics = ("cider",),
        objects: Sequence[str] | None = None,
        frequencies: DocumentFrequencies | None = None,
        tokenizer: str | None = None,
        **options: Any,
    ) -> None:
        # With a cached result, a rank that got no new data would leave the others waiting in the gather.
        super().__init__(dist_sync_fn=_gather_bytes, compute_with_cache=False, **options)
        selection = select_metrics(metrics)
        self.metrics, self.instances = selection
        self.needs_references = selection.needs_references
        self.lower_is_better: set[str] = set()  # among the keys of the last `compute`
        self.objects = None if objects is None else frozenset(objects)
        self.frequencies = frequencies
        self.tokenizer, self.rules = tokenizer, word_rules(tokenizer or PTB.name)
        # Only tensors can be states, so the texts are kept as the bytes of JSON lines.
        self.add_state("rows", default=[], dist_reduce_fx="cat")

    def update(
        self,
        image_ids: Sequence[str],
        predictions: Sequence[str],
        references: Sequence[Sequence[str]] | None = None,
    ) -> None:
        """Add a batch: for each image its id, one prediction, and its references if a metric needs them."""
        references = [[]] * len(predictions) if references is None else references
        if any(isinstance(own, str) or (self.needs_references and len(own) == 0) for own in references):
            raise ValueError("each image needs a list of one or more references")
        rows = zip(map(str, image_ids), predictions, map(list, references), strict=True)
        if lines := "".join(json.dumps(row) + "\n" for row in rows):
            self.rows.append(torch.frombuffer(bytearray(lines, "ascii"), dtype=torch.uint8))

    def compute(self) -> Any:
        """Return a dict of scalar tensors, `images` among them. With no image it holds nothing else."""
        shared = self._is_synced and distributed.is_initialized()
        outcome: list[Any] = [None]
        if not shared or distributed.get_rank(self.process_group) == 0:
            try:
                outcome = [self._score()]
            except ParacapError as error:  # the other ranks are waiting
                outcome = [error]
        if shared:
            distributed.broadcast_object_list(outcome, group=self.process_group, group_src=0)
        if isinstance(outcome[0], ParacapError):
            raise outcome[0]
        scores, self.lower_is_better = outcome[0]
        return {key: torch.tensor(float(value), device=self.device) for key, value in scores.items()}

    def _score(self) -> tuple[dict[str, float], set[str]]:
        lines = dim_zero_cat(self.rows).cpu().byte().numpy().tobytes().splitlines() if len(self.rows) else []
        images: dict[str, tuple[str, list[str]]] = {}
        for image_id, prediction, references in map(json.loads, lines):
            images.setdefault(image_id, (prediction, references))
        if not images:
            return {"images": 0}, set()
        ids = sorted(images)
        predictions, references = zip(*map(images.__getitem__, ids), strict=True)
        if self.metrics and self.tokenizer is None:
            check_suited(
                [text for own in references for text in own], PTB.tokens, "the references", "tokenizer"
            )
        evaluator = Evaluator(references, self.metrics, self.objects, self.frequencies, rules=self.rules)
        evaluation = evaluator.evaluate(predictions)
        for metric in self.instances:
            evaluation.add_metric(metric, predictions, ScoredImages(ids, references))
        return evaluation.corpus | {"images": len(ids)}, evaluation.lower_is_better


def _gather_bytes(rows: Tensor, group: Any = None) -> list[Tensor]:
    """Gather states in one type and on the backend's device; a rank with no data offers empty floats."""
    device = "cuda" if distributed.get_backend(group) == "nccl" else "cpu"
    return gather_all_tensors(rows.to(device, torch.uint8), group)


class _OneScore(ParagraphScores):
    """`compute` returns one scalar tensor, so the metric can be passed to Lightning's `log`.

    With no image it is NaN.
    """

    higher_is_better = True

    def __init__(self, metric: str, key: str, **options: Any) -> None:
        super().__init__([metric], **options)
        self.key = key

    def compute(self) -> Tensor:
        return super().compute().get(self.key, torch.tensor(torch.nan, device=self.device))


class BleuScore(_OneScore):
    """Corpus BLEU of the given order, 1 to 4."""

    def __init__(self, order: int = 4, **options: Any) -> None:
        if order not in (1, 2, 3, 4):
            raise ValueError(f"BLEU's order is 1 to 4, not {order}")
        super().__init__("bleu", f"bleu{order}", **options)


class RougeLScore(_OneScore):
    """Mean ROUGE-L."""

    def __init__(self, **options: Any) -> None:
        super().__init__("rouge_l", "rouge_l", **options)


class CiderScore(_OneScore):
    """Mean CIDEr-D."""

    def __init__(self, frequencies: DocumentFrequencies | None = None, **options: Any) -> None:
        super().__init__("cider", "cider", frequencies=frequencies, **options)


class MeteorScore(_OneScore):
    """Corpus METEOR 1.5."""

    def __init__(self, **options: Any) -> None:
        super().__init__("meteor", "meteor", **options)

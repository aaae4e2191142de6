"""The logits that samples were drawn from, kept with their graph in place of a second forward pass."""

import torch
from torch import Tensor

from paracap.data.batch import Paragraphs
from paracap.models.base.architecture import Architecture, Scores
from paracap.models.bypass import Bypass
from paracap.models.kernels.products import FEW_ROWS


def saves_time(model: Architecture, samples: int) -> bool:
    """Backward then goes word by word, which pays only where a CPU spends each word on large products."""
    return (
        type(model) is Bypass  # a subclass's step need not be differentiable
        and model.hidden_size >= 512
        and samples > FEW_ROWS
        and model.use_tuned_paths
        and model.device.type == "cpu"
    )


class SampledScores:
    """Called at each step of sampling, with the rows that are still being written."""

    def __init__(self, samples: int, max_steps: int) -> None:
        self._logits: list[Tensor] = []
        self._stop_logits: list[Tensor] = []
        self._index = torch.zeros(samples, max_steps, dtype=torch.long)  # into all steps' rows, joined
        self._count = 0

    def __call__(self, logits: Tensor, stop_logits: Tensor, rows: Tensor, place: int) -> None:
        self._logits.append(logits)
        self._stop_logits.append(stop_logits)
        self._index[rows, place] = torch.arange(self._count, self._count + len(rows))
        self._count += len(rows)

    def of(self, samples: Paragraphs) -> Scores:
        """What `model.score` would give, less the architecture's own losses."""
        index = self._index[:, : samples.words.shape[1]]
        return Scores(
            torch.cat(self._logits).index_select(0, index[samples.mask]),
            torch.cat(self._stop_logits).index_select(0, index[samples.ends]),
        )

"""TEB, the Text Embedding Bank (Gupta, Shen and Huang, 2021): Up-Down with a vector for the paragraph."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from paracap.bounds import Weight, Width
from paracap.data.batch import Paragraphs, Regions
from paracap.data.datamodule import store_of
from paracap.data.spec import DataSpec
from paracap.models.base.architecture import Scores
from paracap.models.kernels.fused_lstms import fused_teb
from paracap.models.kernels.switch import tuned_as
from paracap.models.layers import Attendable, by_paragraph, masked_mean, unroll
from paracap.models.layers.paragraph_vectors import ParagraphVectors
from paracap.models.updown import State, UpDown

SLOTS = 83  # the most regions in the paper's data


class Memory(NamedTuple):
    regions: Attendable
    mean_gates: Tensor  # [B, 4H] the mean region's part of the attention LSTM's gates
    bank_gates: Tensor  # [B, 4H] the predicted vector's part of the language LSTM's
    vector: Tensor  # [B, bank size]


class Teb(UpDown):
    """A head predicts the paragraph's vector from the image, and the language LSTM reads it at every word.

    Args:
        bank_size: The width of a paragraph's vector.
        bank_weight: The weight of the head's mean L1 error, against a word's loss, in both phases.
    """

    def __init__(
        self, spec: DataSpec, bank_size: Width = 512, bank_weight: Weight = 1.0, **updown: Any
    ) -> None:
        super().__init__(spec, **updown)
        self.loss_weights["bank"] = bank_weight
        self.bank = ParagraphVectors(len(spec.vocabulary), bank_size)
        self.slot_weights = nn.Parameter(torch.full((SLOTS,), 1 / SLOTS))
        self.blend = nn.Parameter(torch.full((2,), 0.5))
        self.bank_head = nn.Linear(self.mean_gates.in_features, bank_size)
        self.bank_gates = nn.Linear(bank_size, 4 * self.hidden_size, bias=False)

    def setup(self, stage: str) -> None:
        super().setup(stage)
        if stage == "fit" and not self.bank.is_fitted:
            self.bank.fit(store_of(self.trainer))

    def predict_vector(self, embedded: Tensor, mask: Tensor) -> Tensor:
        """[B, bank size] from a weighted sum of the regions, blended with their mean."""
        slots = embedded[:, :SLOTS]
        summed = (slots * self.slot_weights[: slots.shape[1], None]).sum(1)
        return self.bank_head(self.blend[0] * summed + self.blend[1] * masked_mean(embedded, mask))

    def bank_loss(self, vector: Tensor, paragraphs: Paragraphs) -> Tensor:
        # The paper weighs it against a mean over the words, and ours is a sum.
        return ((vector - self.bank(paragraphs)).abs().mean(1) * paragraphs.lengths).sum()

    def start(self, regions: Regions) -> tuple[Memory, State]:  # type: ignore[override]
        memory, state = super().start(regions)
        vector = self.predict_vector(memory.regions.values, regions.mask)
        return Memory(*memory, self.bank_gates(vector), vector), state

    def language_input(self, memory: Any, inputs: Tensor) -> Tensor:
        return self.language_gates(inputs) + memory.bank_gates

    @tuned_as(fused_teb)
    def read(self, memory: Memory, state: State, paragraphs: Paragraphs, word_gates: Tensor) -> Tensor:
        return unroll(self.advance, memory, state, by_paragraph(paragraphs), word_gates)

    def forward(self, regions: Regions, paragraphs: Paragraphs) -> Scores:
        memory, state = self.start(regions)
        scores = self.teacher_forced(memory, state, paragraphs)
        return scores._replace(losses={"bank": self.bank_loss(memory.vector, paragraphs)})

    def lasting_losses(self, regions: Regions, paragraphs: Paragraphs) -> dict[str, Tensor]:
        vector = self.predict_vector(self.embed_regions(regions), regions.mask)
        return {"bank": self.bank_loss(vector, paragraphs)}

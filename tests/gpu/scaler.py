import torch
from pytorch_lightning.plugins import MixedPrecision


class LowScale(MixedPrecision):
    """`16-mixed`, from a scale at which the first steps do not overflow."""

    def __init__(self):
        super().__init__("16-mixed", "cuda", torch.amp.GradScaler("cuda", init_scale=16))

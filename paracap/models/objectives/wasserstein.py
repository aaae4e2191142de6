"""What the objectives with a Wasserstein critic (Arjovsky et al., 2017) share."""

from typing import Any

import torch
from torch import nn

CLIP = 0.01


@torch.no_grad()
def clip_weights(critic: nn.Module) -> None:
    """Bound the critic's slope. Call it before each use, which is the same as after each update."""
    for parameter in critic.parameters():
        parameter.clamp_(-CLIP, CLIP)


def critic_group(critic: nn.Module, rate: float) -> dict[str, Any]:
    """It climbs the loss that the generator descends. Adam without momentum is RMSprop."""
    return {"params": list(critic.parameters()), "lr": rate, "betas": (0.0, 0.99), "maximize": True}

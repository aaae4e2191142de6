"""The two ways in which CAE-LSTM gets its K topics (section 3.2, and LSTM-ATT of section 4.1)."""

from typing import Literal

from torch import Tensor, nn

from paracap.errors import ParacapError
from paracap.models.layers.lstm import LSTM
from paracap.models.layers.regions import masked_mean


def topic_size(region_size: int, kernel: int, stride: int) -> int:
    """D₂, which is (1024 - 26) / 2 + 1 = 500 in the paper."""
    if kernel > region_size:
        raise ParacapError(f"kernel ({kernel}) must not be wider than region_size ({region_size}).")
    return (region_size - kernel) // stride + 1


class ConvolutionalTopics(nn.Module):
    """The M regions are the input channels and the K topics the output channels.

    The filters slide along the feature axis.
    """

    def __init__(self, regions: int, topics: int, kernel: int, stride: int) -> None:
        super().__init__()
        self.conv = nn.Conv1d(regions, topics, kernel, stride)

    def forward(self, regions: Tensor, mask: Tensor) -> Tensor:
        """[B, K, D₂] from `regions` [B, at most M, D₁]."""
        # The missing regions would be zeros, so their filters are left out instead.
        weight = self.conv.weight[:, : regions.shape[1]]
        return nn.functional.conv1d(regions, weight, self.conv.bias, self.conv.stride)  # Eq. 1


class Reconstruction(nn.Module):
    """The deconvolutional decoder and its loss."""

    def __init__(
        self, regions: int, topics: int, region_size: int, kernel: int, stride: int, norm: Literal["l1", "l2"]
    ) -> None:
        super().__init__()
        self.norm = norm
        # The output padding gives back the columns that the stride left over.
        self.deconv = nn.ConvTranspose1d(
            topics, regions, kernel, stride, output_padding=(region_size - kernel) % stride
        )

    def forward(self, topics: Tensor, regions: Tensor, mask: Tensor) -> Tensor:
        """The mean error over an image's real regions, summed over the batch."""
        # The target is detached: otherwise shrinking the embedding would lower the loss.
        error = self.deconv(topics)[:, : regions.shape[1]] - regions.detach()  # Eq. 2
        return masked_mean(error.abs() if self.norm == "l1" else error.square(), mask).mean(1).sum()  # Eq. 3


class RecurrentTopics(nn.Module):
    """LSTM-ATT: an LSTM reads the mean region once for each topic."""

    def __init__(self, region_size: int, topics: int, size: int) -> None:
        super().__init__()
        self.topics = topics
        self.lstm = LSTM(region_size, size, batch_first=True)

    def forward(self, regions: Tensor, mask: Tensor) -> Tensor:
        """[B, K, D₂]."""
        return self.lstm(masked_mean(regions, mask)[:, None].expand(-1, self.topics, -1))[0]

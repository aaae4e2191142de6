"""What architectures are built from."""

from paracap.models.kernels.packing import (
    by_length,
    by_paragraph,
    by_position,
    by_sentence,
    in_token_order,
    unroll,
)
from paracap.models.layers.attention import AdditiveAttention, Attendable
from paracap.models.layers.gru import GRUCell, GruState, SentenceGRU
from paracap.models.layers.linear import Linear, mlp, tied_linear, zipf_head
from paracap.models.layers.lstm import LstmState
from paracap.models.layers.primed_lstm import Primed, PrimedLSTM
from paracap.models.layers.regions import RegionEmbedding, at_mask, masked_mean, run_means

__all__ = [
    "AdditiveAttention",
    "Attendable",
    "GRUCell",
    "GruState",
    "Linear",
    "LstmState",
    "Primed",
    "PrimedLSTM",
    "RegionEmbedding",
    "SentenceGRU",
    "at_mask",
    "by_length",
    "by_paragraph",
    "by_position",
    "by_sentence",
    "in_token_order",
    "masked_mean",
    "mlp",
    "run_means",
    "tied_linear",
    "unroll",
    "zipf_head",
]

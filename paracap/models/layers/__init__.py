"""What architectures are built from."""

from paracap.models.layers.attention import AdditiveAttention, Attendable
from paracap.models.layers.gru import LoopGRUCell, SentenceGRU
from paracap.models.layers.linear import Dropout, LoopLinear, for_each_word, mlp, zipf_head
from paracap.models.layers.lstm import LstmState
from paracap.models.layers.primed_lstm import Primed, PrimedLSTM
from paracap.models.layers.regions import RegionEmbedding, at_mask, masked_mean

__all__ = [
    "AdditiveAttention",
    "Attendable",
    "Dropout",
    "LoopGRUCell",
    "LoopLinear",
    "LstmState",
    "Primed",
    "PrimedLSTM",
    "RegionEmbedding",
    "SentenceGRU",
    "at_mask",
    "for_each_word",
    "masked_mean",
    "mlp",
    "zipf_head",
]

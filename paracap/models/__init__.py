"""The architectures, each a LightningModule."""

from paracap.data.tokenizer import SubwordTokenizer, Tokenizer
from paracap.models.base.architecture import BaseWeights, Scores
from paracap.models.base.model import ParagraphModel
from paracap.models.base.objective import CrossEntropy, Objective
from paracap.models.bypass import Bypass
from paracap.models.cae_lstm import CaeLstm
from paracap.models.image_flat import ImageFlat
from paracap.models.pretrained import Pretrained
from paracap.models.regions_hierarchical import RegionsHierarchical
from paracap.models.transformer import Transformer
from paracap.models.updown import UpDown

__all__ = [
    "BaseWeights",
    "Bypass",
    "CaeLstm",
    "CrossEntropy",
    "ImageFlat",
    "Objective",
    "ParagraphModel",
    "Pretrained",
    "RegionsHierarchical",
    "Scores",
    "SubwordTokenizer",
    "Tokenizer",
    "Transformer",
    "UpDown",
]

"""The architectures, each a LightningModule."""

from paracap.models.base.model import ParagraphModel
from paracap.models.base.objective import Scores
from paracap.models.bypass import Bypass
from paracap.models.cae_lstm import CaeLstm
from paracap.models.image_flat import ImageFlat
from paracap.models.regions_hierarchical import RegionsHierarchical
from paracap.models.transformer import Transformer
from paracap.models.updown import UpDown

__all__ = [
    "Bypass",
    "CaeLstm",
    "ImageFlat",
    "ParagraphModel",
    "RegionsHierarchical",
    "Scores",
    "Transformer",
    "UpDown",
]

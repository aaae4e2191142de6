"""The architectures, each a LightningModule."""

from paracap.data.tokenizer import SubwordTokenizer, Tokenizer
from paracap.models.base.architecture import BaseWeights, Scores
from paracap.models.base.model import ParagraphModel
from paracap.models.base.objective import CrossEntropy, Objective
from paracap.models.bypass import Bypass
from paracap.models.cae_lstm import CaeLstm
from paracap.models.capg_revg import CapgRevg
from paracap.models.densecap_concat import DenseCapConcat
from paracap.models.image_flat import ImageFlat
from paracap.models.paracnn import ParaCnn
from paracap.models.pretrained import Pretrained
from paracap.models.regions_hierarchical import RegionsHierarchical
from paracap.models.rtt_gan import RttGan
from paracap.models.sentence_concat import SentenceConcat
from paracap.models.teb import Teb
from paracap.models.template import Template
from paracap.models.transformer import Transformer
from paracap.models.updown import UpDown

__all__ = [
    "BaseWeights",
    "Bypass",
    "CaeLstm",
    "CapgRevg",
    "CrossEntropy",
    "DenseCapConcat",
    "ImageFlat",
    "Objective",
    "ParaCnn",
    "ParagraphModel",
    "Pretrained",
    "RegionsHierarchical",
    "RttGan",
    "Scores",
    "SentenceConcat",
    "SubwordTokenizer",
    "Teb",
    "Template",
    "Tokenizer",
    "Transformer",
    "UpDown",
]

from .captioning.captioner import Captioner as Captioner
from .captioning.loading import load as load
from .captioning.loading import pretrained as pretrained
from .captioning.review import Review as Review
from .data.datamodule import ParagraphDataModule as ParagraphDataModule
from .data.store import Store as Store
from .errors import ParacapError as ParacapError
from .evaluation.compare import compare as compare
from .evaluation.rating.export import export_rating as export_rating
from .evaluation.rating.tally import tally_rating as tally_rating
from .evaluation.score import score as score
from .reproduction.job import reproduce as reproduce
from .workflows.export import export as export
from .workflows.finetune import finetune as finetune
from .workflows.fit import fit as fit
from .workflows.prepare.job import prepare as prepare
from .workflows.report import report as report

__version__: str

"""Describe an image in a coherent paragraph."""

from typing import TYPE_CHECKING

from paracap.errors import ParacapError
from paracap.lazy import lazy_exports

if TYPE_CHECKING:
    from paracap.data.datamodule import ParagraphDataModule
    from paracap.data.store import Store
    from paracap.workflows.captioning import Captioner, load
    from paracap.workflows.comparing import compare
    from paracap.workflows.fitting import fit
    from paracap.workflows.preparing import prepare
    from paracap.workflows.rating_export import export_rating
    from paracap.workflows.rating_tally import tally_rating
    from paracap.workflows.report import report
    from paracap.workflows.reproducing.job import reproduce
    from paracap.workflows.scoring import score

__version__ = "0.1.0"
__all__ = [
    "Captioner",
    "ParacapError",
    "ParagraphDataModule",
    "Store",
    "compare",
    "export_rating",
    "fit",
    "load",
    "prepare",
    "report",
    "reproduce",
    "score",
    "tally_rating",
]

__getattr__ = lazy_exports(
    __name__,
    {
        "Captioner": ".workflows.captioning",
        "ParagraphDataModule": ".data.datamodule",
        "Store": ".data.store",
        "compare": ".workflows.comparing",
        "export_rating": ".workflows.rating_export",
        "fit": ".workflows.fitting",
        "load": ".workflows.captioning",
        "prepare": ".workflows.preparing",
        "report": ".workflows.report",
        "reproduce": ".workflows.reproducing.job",
        "score": ".workflows.scoring",
        "tally_rating": ".workflows.rating_tally",
    },
)

"""Describe an image in a coherent paragraph."""

from typing import TYPE_CHECKING

from paracap.errors import ParacapError
from paracap.lazy import lazy_exports
from paracap.version import __version__ as __version__

if TYPE_CHECKING:
    from paracap.data.datamodule import ParagraphDataModule
    from paracap.data.store import Store
    from paracap.evaluation.compare import compare
    from paracap.evaluation.rating.export import export_rating
    from paracap.evaluation.rating.tally import tally_rating
    from paracap.evaluation.score import score
    from paracap.reproduction.job import reproduce
    from paracap.workflows.caption import Captioner, load
    from paracap.workflows.fit import fit
    from paracap.workflows.prepare.job import prepare
    from paracap.workflows.report import report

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
        "Captioner": ".workflows.caption",
        "ParagraphDataModule": ".data.datamodule",
        "Store": ".data.store",
        "compare": ".evaluation.compare",
        "export_rating": ".evaluation.rating.export",
        "fit": ".workflows.fit",
        "load": ".workflows.caption",
        "prepare": ".workflows.prepare.job",
        "report": ".workflows.report",
        "reproduce": ".reproduction.job",
        "score": ".evaluation.score",
        "tally_rating": ".evaluation.rating.tally",
    },
)

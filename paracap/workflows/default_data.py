"""The store that `fit` takes when none is named."""

import os
import tempfile
from pathlib import Path

from pytorch_lightning.utilities import rank_zero_only

from paracap.atomic import cache_folder
from paracap.data.scenes import write_scenes
from paracap.data.store import Store
from paracap.version import __version__
from paracap.workflows.prepare.job import prepare


def default_store() -> Path:
    """$PARACAP_DATA, or else the demo scenes, which are drawn once and kept in the user's cache."""
    if named := os.environ.get("PARACAP_DATA"):
        return Path(named)
    path = cache_folder() / f"scenes-{__version__}"
    rank_zero_only(print)(
        f"No --data.path and no $PARACAP_DATA: using the demo scenes, in {path}", flush=True
    )
    if not Store.is_store(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            files = write_scenes(scratch)
            own, sources = Path(scratch, "store"), (files.annotations, files.features)
            prepare(*sources, splits=files.splits, out=own, tagger="textblob", progress=False)
            try:
                own.rename(path)
            except OSError:
                # Processes that start together each draw the same scenes, and the first to finish is kept.
                if not Store.is_store(path):
                    raise
    return path

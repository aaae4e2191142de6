"""NLTK's tagger model: found where NLTK keeps it, or fetched once.

`nltk.download` cannot be given a mirror of the zip, and refuses to go through a proxy.
"""

import io
import logging
import os
import zipfile
import zlib
from pathlib import Path

import nltk
from nltk.tag.perceptron import PerceptronTagger

from paracap.atomic import replacing_files
from paracap.errors import ParacapError
from paracap.fetching import fetch

MODEL = "averaged_perceptron_tagger_eng"
MODEL_URL = f"https://raw.githubusercontent.com/nltk/nltk_data/gh-pages/packages/taggers/{MODEL}.zip"
_FILES = [f"{MODEL}.{part}.json" for part in ("weights", "tagdict", "classes")]
_TIMEOUT_SECONDS = 10

log = logging.getLogger(__name__)


def load_perceptron() -> PerceptronTagger:
    """Load the model, fetching it first if none of NLTK's data folders has it."""
    try:
        folder = nltk.data.find(f"taggers/{MODEL}/")
    except LookupError:
        folder = _fetch(os.environ.get("PARACAP_TAGGER_URL", MODEL_URL))
    try:
        return PerceptronTagger()
    except (LookupError, OSError, ValueError) as error:
        raise ParacapError(
            f"NLTK's tagger model in {folder} is damaged; delete it to fetch it anew"
        ) from error


def _fetch(url: str) -> Path:
    chosen = os.environ.get("NLTK_DATA", "").split(os.pathsep)[0]
    home = Path(chosen or "~/nltk_data").expanduser() / "taggers"
    try:
        archive = zipfile.ZipFile(io.BytesIO(fetch(url, timeout=_TIMEOUT_SECONDS)))
        with replacing_files(home / MODEL) as partial:
            for file in _FILES:
                (partial / file).write_bytes(archive.read(f"{MODEL}/{file}"))
    except (ParacapError, KeyError, zipfile.BadZipFile, zlib.error) as error:
        reason = getattr(error, "reason", error)
        raise ParacapError(
            f"NLTK's tagger model could not be fetched ({reason}); unpack {url} into {home}"
        ) from error
    log.warning("Fetched NLTK's tagger model into %s.", home)
    return home / MODEL

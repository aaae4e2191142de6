"""NLTK's tagger model: found where NLTK keeps it, or fetched once.

`nltk.download` has no time-out and leaves half a model behind when interrupted, so the fetch is done here.
"""

import io
import json
import logging
import os
import tempfile
import urllib.request
import zipfile
import zlib
from http.client import HTTPException
from pathlib import Path

import nltk
from nltk.tag.perceptron import PerceptronTagger

from paracap.errors import ParacapError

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
        with urllib.request.urlopen(url, timeout=_TIMEOUT_SECONDS) as response:
            archive = zipfile.ZipFile(io.BytesIO(response.read()))
        home.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=home) as scratch:
            for name in _FILES:
                json.loads(Path(archive.extract(f"{MODEL}/{name}", scratch)).read_bytes())
            Path(scratch, MODEL).rename(home / MODEL)
    except (OSError, HTTPException, KeyError, ValueError, zipfile.BadZipFile, zlib.error) as error:
        if not (home / MODEL).is_dir():  # Otherwise another process was quicker.
            raise ParacapError(
                f"NLTK's tagger model is missing and could not be fetched ({error}); unpack {url} into {home}"
            ) from error
    log.warning("Fetched NLTK's tagger model into %s.", home)
    return home / MODEL

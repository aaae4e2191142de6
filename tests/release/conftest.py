import shutil
from pathlib import Path

import pytest

FROZEN = Path(__file__).with_name("frozen")


@pytest.fixture
def frozen(tmp_path, monkeypatch):
    """A copy of the release's files, as the working folder."""
    copy = shutil.copytree(FROZEN, tmp_path / "frozen")
    monkeypatch.chdir(copy)
    return copy

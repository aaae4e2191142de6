"""Writes `frozen/format_2/` with the release that wrote that format. Never renew those files.

git worktree add ../release 40141b8
PYTHONPATH=../release python tests/release/freeze_format_2.py
"""

import contextlib
import json
import shutil
import tempfile
from pathlib import Path

from freeze import settings

import paracap

FROZEN = Path(__file__).absolute().with_name("frozen")

with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
    shutil.copytree(FROZEN / "store", "store")
    length = {"trainer.max_epochs": 20, "trainer.check_val_every_n_epoch": 20, "model.lr_decay_epochs": 20}
    run = paracap.fit("bypass_xe", data="store", settings=settings("bypass_xe", 8) | length)
    export = paracap.export(run / "best.ckpt", FROZEN / "format_2" / "export")
    (export / "README.md").unlink()
    shutil.copy(run / "best.ckpt", export.parent)
    written = paracap.load(export, "cpu").caption_store("store", "test", method="sample", seed=1)
    (export.parent / "captions.json").write_text(json.dumps(written, indent=1) + "\n")

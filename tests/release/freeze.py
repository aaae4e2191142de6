"""Writes `frozen/` with release 0.1.0. It is the record of how those files came about: never renew them.

git worktree add ../release 65ab82a
PYTHONPATH=../release python tests/release/freeze.py NEW_FOLDER
"""

import contextlib
import gzip
import itertools
import json
import re
import shutil
import signal
import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
from torch.optim.optimizer import register_optimizer_step_post_hook

import paracap
from paracap.data.scenes import write_scenes

RELEASE = Path(paracap.__file__).parents[1]
ARCHITECTURES = {
    "bypass_xe": {"model.tag_size": 4},
    "cae_lstm_xe": {"model.region_count": 4, "model.kernel": 4},
    "image_flat": {},
    "regions_hierarchical": {},
    "transformer": {"model.heads": 2, "model.decoder_layers": 1},
    "updown": {},
}
DECODERS = {
    "greedy": {},
    "beam": {"beam_size": 3, "trigram_penalty": 2},
    "sample": {"seed": 1},
    "mbr": {"candidates": 4},
}
# Dropout's random numbers differ between kinds of CPU, so it is off.
COMMON = {
    "model.dropout": 0.0,
    "model.learning_rate": 0.02,
    "data.batch_size": 8,
    "data.max_words": 14,
    "trainer.accelerator": "cpu",
    "trainer.logger": [],
    "trainer.num_sanity_val_steps": 0,
    "trainer.enable_progress_bar": False,
    "trainer.enable_model_summary": False,
}


def settings(recipe, width):
    sizes = {f"model.{name}_size": width for name in ("hidden", "embedding", "region")}
    return COMMON | sizes | ARCHITECTURES[recipe]


def write_store():
    files = write_scenes("scenes", 48)
    options = {"tagger": "textblob", "min_count": 1, "progress": False}
    store = paracap.prepare(files.annotations, files.features, splits=files.splits, out="store", **options)
    ids = [image for split in store.splits.values() for image in split]
    contents = {
        "splits": {name: list(split) for name, split in store.splits.items()},
        "paragraphs": {image: store.paragraphs(image) for image in ids},
    }
    Path("store.json.gz").write_bytes(gzip.compress(json.dumps(contents).encode(), mtime=0))
    regions = [store.regions(image) for image in ids]
    np.savez_compressed(
        "regions.npz",
        counts=[len(one.features) for one in regions],
        sizes=[one.size for one in regions],
        features=np.concatenate([one.features for one in regions]),
        boxes=np.concatenate([one.boxes for one in regions]),
    )


def captions(captioner):
    return {
        method: captioner.caption_store("store", "test", method=method, **options)
        for method, options in DECODERS.items()
    }


def write_checkpoints():
    Path("checkpoints").mkdir()
    written = {}
    for recipe in ARCHITECTURES:
        length = {
            "trainer.max_epochs": 40,
            "trainer.check_val_every_n_epoch": 40,
            "model.lr_decay_epochs": 20,
        }
        run = paracap.fit(recipe, data="store", settings=settings(recipe, 16) | length)
        path = shutil.copy(run / "best.ckpt", f"checkpoints/{recipe}.ckpt")
        written[recipe] = captions(paracap.load(path, "cpu"))
        # No choice may be so close that another CPU's rounding, a hundredth of this noise, turns it.
        for _ in range(3):
            shaken = paracap.load(path, "cpu")
            for weight in shaken.model.parameters():
                weight.data *= 1 + 1e-5 * torch.randn_like(weight)
            assert captions(shaken) == written[recipe], recipe
    Path("captions.json").write_text(json.dumps({"options": DECODERS, "captions": written}, indent=1) + "\n")


def write_stopped_run(name, recipe, options, stop_step):
    """A run of five steps an epoch that got SIGTERM, and the weights and figures that it ends with."""
    steps = itertools.count(1)
    length = {
        "trainer.max_epochs": 3,
        "trainer.log_every_n_steps": 1,
        "model.lr_decay_epochs": 1,
        "self_critical.epochs": 2,
        "self_critical.learning_rate": 0.002,
    }

    def stop(*_):
        if next(steps) == stop_step:
            signal.raise_signal(signal.SIGTERM)

    with register_optimizer_step_post_hook(stop), contextlib.suppress(SystemExit):
        paracap.fit(recipe, data="store", out=name, settings=options | length)
    # The one edit: the release records the store's absolute path.
    config = Path(name, "config.yaml")
    config.write_text(config.read_text().replace(str(Path("store").absolute()), "store"))

    resumed = paracap.fit(ckpt_path=shutil.copytree(name, f"runs/{name}") + "/last.ckpt")
    weights = torch.load(resumed / "last.ckpt", weights_only=True)["state_dict"]
    np.savez_compressed(f"{name}_resumed.npz", **weights)
    shutil.copy(resumed / "metrics.csv", f"{name}_resumed.csv")


def copy_examples():
    shutil.copytree(RELEASE / "experiments", "recipes", ignore=shutil.ignore_patterns("sweeps"))
    page = (RELEASE / "docs" / "extending.md").read_text()
    for name, text in re.findall(r"```\w+\n# (\S+)\n(.*?)```", page, re.DOTALL):
        path = Path("extending", name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


if __name__ == "__main__":
    out = Path(sys.argv[1]).absolute()
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        write_store()
        # Not CAE-LSTM: its weights after a few steps differ by 0.01 between CPUs' instruction sets.
        write_stopped_run("cross_entropy", "tdc", settings("updown", 8), stop_step=7)
        write_stopped_run("self_critical", "bypass", settings("bypass_xe", 8), stop_step=17)
        write_checkpoints()
        copy_examples()
        shutil.copytree(".", out, ignore=shutil.ignore_patterns("runs", "scenes"))

"""The peak memory of one epoch of `bypass_xe` at the paper's sizes, on 36 × 2048 features. Linux only.

    python benchmarks/full_size_epoch.py paragraphs_v1.json

The status is 1 if the process's resident memory, which counts the store's mapped pages too, reaches 3 GB.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from synthetic import full_size_store

LIMIT_GB = 3.0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("annotations", type=Path, help="real paragraphs")
    with tempfile.TemporaryDirectory() as folder:
        store = full_size_store(parser.parse_args().annotations, Path(folder, "store"))
        command = [sys.executable, "-m", "paracap", "fit", "-c", "bypass_xe", "--trainer.max_epochs=1"]
        command += [f"--data.path={store.path}", f"--out={folder}/run", "--trainer.accelerator=cpu"]
        start = time.perf_counter()
        subprocess.run(
            command, check=True, stdout=subprocess.DEVNULL, env=os.environ | {"WANDB_MODE": "offline"}
        )
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e9
    print(
        f"{len(store.splits['train']):,} training images: {time.perf_counter() - start:.0f} s, {peak:.2f} GB"
    )
    sys.exit(int(peak >= LIMIT_GB))


if __name__ == "__main__":
    main()

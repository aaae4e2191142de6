"""Run by test_torchmetrics.py: a gloo process for each shard of rows writes what `compute` gave it."""

import json
import sys
from datetime import timedelta
from pathlib import Path

import torch

from paracap.metrics.torchmetrics import ParagraphScores


def run_rank(rank, folder, metrics, shards):
    torch.distributed.init_process_group(
        "gloo", (folder / "meeting").as_uri(), timedelta(seconds=60), world_size=len(shards), rank=rank
    )
    metric, results = ParagraphScores(metrics), []

    def compute():
        results.append({key: value.item() for key, value in metric.compute().items()})

    compute()
    for row in shards[rank]:
        metric.update(*([column] for column in row))
    compute()
    compute()
    (folder / f"{rank}.json").write_text(json.dumps(results))
    torch.distributed.destroy_process_group()


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    metrics, shards = json.loads((folder / "job.json").read_text())
    torch.multiprocessing.start_processes(
        run_rank, (folder, metrics, shards), len(shards), start_method="fork"
    )

"""Real processes over gloo, on loopback."""

import json
import socket
import subprocess
import sys

import pytest
import torch
from torch.testing import assert_close

from tests.running import arguments, command, environment, fit, logged, recorder, weights

TWO = ["--trainer.devices=2", "--trainer.strategy=ddp"]


@pytest.mark.parametrize(
    ("recipe", "size"),
    [("bypass_xe", 4), ("updown", 3)],
    ids=["the last batch leaves a rank without data", "the last batch is split 3 to 2"],
)
def test_two_processes_give_the_gradients_and_scores_of_one(recipe, size, scene_store, tmp_path):
    # The weights barely move, so that rounding cannot build up from step to step.
    same = [
        "--model.dropout=0",
        "--model.learning_rate=1e-7",
        "--trainer.gradient_clip_val=5",
        "--model.metrics=[bleu,rouge_l,diagnostics]",
    ]
    one, two = tmp_path / "one", tmp_path / "two"
    fit(scene_store, one, recipe, *same, f"--data.batch_size={2 * size}", *recorder(one))
    command(*arguments(scene_store, two, recipe, *same, f"--data.batch_size={size}", *TWO, *recorder(two)))

    expected = torch.load(one / "cross_entropy-0.pt")["gradients"]
    assert len(expected) == -(-41 // (2 * size))
    for rank in (0, 1):
        assert_close(
            torch.load(two / f"cross_entropy-{rank}.pt")["gradients"], expected, atol=1e-3, rtol=1e-3
        )
    alone, together = (
        {key: float(value) for key, value in logged(run, "val/cider")[0].items() if key.startswith("val/")}
        for run in (one, two)
    )
    assert together["val/images"] == 5
    assert together == pytest.approx(alone, rel=1e-4, abs=1e-5)


def test_both_phases_under_ddp_with_unused_heads_mixed_precision_and_accumulation(scene_store, tmp_path):
    flags = ["--trainer.precision=bf16-mixed", "--trainer.accumulate_grad_batches=2", "--trainer.logger=true"]
    rewards = ["--reward=tests.training.probes.NoteSamples", f"--reward.folder={tmp_path}"]
    command(
        *arguments(
            scene_store,
            tmp_path,
            "cae_lstm_xe",
            "--data.batch_size=4",
            *TWO,
            *flags,
            *rewards,
            *recorder(tmp_path),
        )
    )

    ranks = [torch.load(tmp_path / f"self_critical-{rank}.pt") for rank in (0, 1)]
    assert_close(ranks[1]["first"], weights(tmp_path / "best_xe.ckpt"))
    assert_close(ranks[0]["last"], ranks[1]["last"], atol=0, rtol=0)
    assert not torch.equal(ranks[0]["first"]["word_head.weight"], ranks[0]["last"]["word_head.weight"])
    assert len(list(tmp_path.glob("wandb/offline-run-*"))) == 1

    # The last batch is one image, which the second rank takes as its filler.
    last = [json.loads((tmp_path / f"samples-{rank}.jsonl").read_text().splitlines()[-1]) for rank in (0, 1)]
    assert last[0][0] == last[1][0]
    assert last[0][1] != last[1][1]


def test_spawned_processes_complete_both_phases(scene_store, tmp_path):
    command(
        *arguments(
            scene_store, tmp_path, "bypass_incremental", "--trainer.devices=2", "--trainer.strategy=ddp_spawn"
        )
    )
    assert [(row["phase"], row["step"]) for row in logged(tmp_path, "val/cider")] == [
        ("cross_entropy", "2"),
        ("self_critical", "5"),
    ]


def test_two_torchrun_nodes_without_a_shared_folder_complete_a_run(scene_store, tmp_path):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    nodes = []
    for node in (0, 1):
        launch = [
            sys.executable,
            "-m",
            "torch.distributed.run",
            "--nnodes=2",
            "--nproc-per-node=1",
            f"--node-rank={node}",
        ]
        launch += [
            "--master-addr=127.0.0.1",
            f"--master-port={port}",
            "--local-addr=127.0.0.1",
            "-m",
            "paracap",
        ]
        flags = [
            "--trainer.num_nodes=2",
            "--trainer.devices=1",
            "--trainer.strategy=ddp",
            *recorder(tmp_path),
        ]
        args = arguments(scene_store, tmp_path / f"node{node}", "bypass", *flags)
        nodes.append(subprocess.Popen([*launch, *args], env=environment(), stderr=subprocess.PIPE, text=True))
    try:
        for node in nodes:
            errors = node.communicate(timeout=240)[1]
            assert node.returncode == 0, errors
    finally:
        for node in nodes:
            node.terminate()
    assert [row["phase"] for row in logged(tmp_path / "node0", "val/cider")] == [
        "cross_entropy",
        "self_critical",
    ]
    assert_close(
        torch.load(tmp_path / "self_critical-1.pt")["last"], weights(tmp_path / "node0" / "last.ckpt")
    )
    assert not (tmp_path / "node1").exists()

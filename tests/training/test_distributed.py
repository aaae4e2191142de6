"""Real processes over gloo, on loopback."""

import json
import socket
import subprocess
import sys

import nbformat
import pytest
import torch
import yaml
from nbclient import NotebookClient
from torch.testing import assert_close

import paracap
from tests.running import SHORT, arguments, checkpoint, command, environment, fit, logged, recorder, weights
from tests.training.wandb_files import OfflineRun
from tests.vision.samples import image_text_encoder

TWO = ["--trainer.devices=2", "--trainer.strategy=ddp"]


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@pytest.mark.parametrize(
    ("recipe", "size"),
    [("bypass_xe", 4), ("updown", 3)],
    ids=["the last batch leaves a rank without data", "the last batch is split 3 to 2"],
)
def test_two_processes_give_the_gradients_and_scores_of_one(recipe, size, scene_store, tmp_path):
    metrics = ["bleu", "rouge_l", "diagnostics"]
    if recipe == "updown":  # once is enough for those that look at the image
        truth = {image: ["circle", "square"][: int(image) % 3] for image in scene_store.split("val")}
        photos = {"images": str(scene_store.path.with_name("pictures"))}
        photos["encoder"] = str(image_text_encoder(tmp_path / "clip"))
        metrics += [
            {"class_path": "paracap.evaluation.Chair", "init_args": {"true_objects": truth}},
            {"class_path": "paracap.evaluation.ImageText", "init_args": photos},
            "tests.metrics.own.Letters",
        ]
    # The weights barely move, so that rounding cannot build up from step to step.
    same = [
        "--model.dropout=0",
        "--model.learning_rate=1e-7",
        "--trainer.gradient_clip_val=5",
        f"--model.metrics={json.dumps(metrics)}",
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
    assert ({"val/chair_i", "val/retrieval_at_1", "val/letters"} <= together.keys()) == (recipe == "updown")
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


@pytest.mark.parametrize("launcher", ["torchrun", "NODE_RANK"])
def test_two_nodes_without_a_shared_folder_complete_a_run(launcher, scene_store, tmp_path):
    port, nodes = free_port(), []
    for node in (0, 1):
        launch = [sys.executable, "-m", "paracap"]
        env = environment(NODE_RANK=str(node), MASTER_ADDR="127.0.0.1", MASTER_PORT=str(port))
        if launcher == "torchrun":
            place = [f"--node-rank={node}", "--master-addr=127.0.0.1", f"--master-port={port}"]
            sizes = ["--nnodes=2", "--nproc-per-node=1", "--local-addr=127.0.0.1"]
            launch[1:1], env = ["-m", "torch.distributed.run", *sizes, *place], environment()
        flags = [
            "--trainer.num_nodes=2",
            "--trainer.devices=1",
            "--trainer.strategy=ddp",
            *recorder(tmp_path),
        ]
        args = arguments(scene_store, tmp_path / f"node{node}", "bypass", *flags)
        nodes.append(subprocess.Popen([*launch, *args], env=env, stderr=subprocess.PIPE, text=True))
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


def test_a_sigterm_to_every_process_leaves_a_checkpoint_and_lets_the_upload_end(scene_store, tmp_path):
    """In an epoch's last step, after which a validation is logged to W&B, whose own process has gone."""
    run, uploaded = tmp_path / "run", tmp_path / "uploaded"
    probe = {
        "class_path": "tests.training.probes.TerminateJob",
        "init_args": {"step": 5, "uploaded": str(uploaded)},
    }
    flags = [
        "--data.num_workers=1",
        "--data.batch_size=4",
        "--trainer.logger=true",
        f"--trainer.callbacks+={probe}",
    ]
    stopped = command(*arguments(scene_store, run, "bypass_xe", *TWO, *flags), check=False)
    assert stopped.returncode == 143, stopped.stderr
    assert checkpoint(run / "last.ckpt")["global_step"] == 6
    assert uploaded.exists()
    assert "Traceback" not in stopped.stderr


def test_under_a_scaler_one_ranks_bad_loss_stops_all_and_names_its_images(scene_store, tmp_path):
    scaler = {"class_path": "MixedPrecision", "init_args": {"precision": "16-mixed", "device": "cpu"}}
    flags = [f"--trainer.plugins={scaler}", "--trainer.callbacks+=tests.training.probes.PoisonSecondRank"]
    flags += ["--data.batch_size=4", "--trainer.accumulate_grad_batches=2"]
    stopped = command(*arguments(scene_store, tmp_path, "bypass_xe", *TWO, *flags), check=False)
    poisoned = stopped.stdout.partition("poisoned: ")[2].strip()
    assert stopped.stderr.count("not finite at step 1") == 2, stopped.stderr
    assert poisoned
    assert stopped.stderr.count(poisoned) == 2


def test_predict_on_two_processes_writes_each_image_once_and_in_order(trained, scene_store, tmp_path):
    out = tmp_path / "predictions.json"
    flags = [f"--ckpt_path={trained / 'best.ckpt'}", "--data.eval_batch_size=2", "--trainer.accelerator=cpu"]
    command("predict", *flags, *TWO, f"--out={out}")
    written = [(str(row["image_id"]), row["caption"]) for row in json.loads(out.read_text())]
    assert written == list(paracap.load(trained / "best.ckpt").caption_store(scene_store).items())


def script(scene_store, tmp_path, recipes):
    (tmp_path / "short.yaml").write_text(yaml.safe_dump(SHORT))
    return f"""
import paracap

settings = {{"trainer.devices": 2, "trainer.logger": True}}
for recipe in {recipes!r}:
    run = paracap.fit(recipe, "short.yaml", data={str(scene_store.path)!r}, settings=settings)
    paracap.load(run / "best.ckpt")
    print(run.as_posix(), flush=True)
"""


def test_the_call_works_in_a_script_on_two_devices(scene_store, tmp_path):
    # The second run finds the first one's processes.
    (tmp_path / "script.py").write_text(script(scene_store, tmp_path, ["bypass", "updown"]))
    options = {"cwd": tmp_path, "env": environment(), "capture_output": True, "text": True, "timeout": 240}
    done = subprocess.run([sys.executable, "script.py"], **options)
    assert done.returncode == 0, done.stderr
    assert (done.stdout.count("runs/bypass/0"), done.stdout.count("runs/updown/0")) == (2, 2)


def test_the_call_works_in_a_notebook_on_two_devices(scene_store, tmp_path, monkeypatch):
    monkeypatch.setenv("JUPYTER_PATH", f"{sys.prefix}/share/jupyter")
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    cell = nbformat.v4.new_code_cell(script(scene_store, tmp_path, ["bypass"]))
    notebook = nbformat.v4.new_notebook(cells=[cell])
    client = NotebookClient(notebook, timeout=240, resources={"metadata": {"path": tmp_path}})
    client.execute(env=environment())
    assert [(row["phase"], row["step"]) for row in logged(tmp_path / "runs/bypass/0", "val/cider")] == [
        ("cross_entropy", "2"),
        ("self_critical", "5"),
    ]
    (run,) = OfflineRun.all_in(tmp_path / "runs/bypass/0")
    assert [step for step, _ in run.curve("val/cider")] == [2, 5]

"""Training, self-critical training, decoding, loading and scoring, for each architecture at its full size.

    python benchmarks/speed.py [--device cuda] [--bf16] [--annotations paragraphs_v1.json]

The tuned model and its plain twin take turns, so that both meet the same machine.
The speed-up is over the twin, on the same batches.
"""

import argparse
import multiprocessing
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import islice
from pathlib import Path
from statistics import mean

import torch
from clock import peak_memory, seconds
from limit import LargeProducts, bandwidth, product_rate
from plain import plain_twin
from synthetic import full_size_store
from works import WORKS, Subject

import paracap
from paracap.allocator import keep_freed_memory

RECIPES = ["bypass", "cae_lstm", "updown", "regions_hierarchical", "image_flat", "transformer"]
RECIPES += ["teb", "paracnn", "rtt_gan", "capg_revg", "sentence_concat", "densecap_concat", "template"]
ROUNDS = {"cross-entropy": 10, "self-critical": 2, "greedy": 2, "beam": 1}
PLAIN_ROUNDS = {"cross-entropy": 2, "self-critical": 1, "greedy": 1, "beam": 1}
HEADER = (
    "| Recipe | Work | ms | Speed-up | GFLOP/s | Limit | Share | Peak MB | Beside it |\n"
    "|---|---|--:|--:|--:|--:|--:|--:|---|"
)


def measure(recipe: str, name: str, store: Path, arguments: argparse.Namespace) -> str:
    """One row of the table."""
    keep_freed_memory()
    device, dtype = torch.device(arguments.device), torch.bfloat16 if arguments.bf16 else torch.float32
    subject = Subject(recipe, store, device, dtype)
    work = WORKS[name](subject, subject.model)
    first, *batches = work.inputs(1 + ROUNDS[name] * arguments.repeats)
    with LargeProducts() as large:
        result = work(first)
    peak = peak_memory(device)
    weights = sum(one.numel() for one in subject.model.parameters()) * dtype.itemsize

    plain = WORKS[name](subject, plain_twin(subject.model))
    if name == "cross-entropy" or device.type != "cpu":  # Adam's state, and a GPU's choice of kernels
        plain(first)
    times, plain_times, before = [], [], product_rate(device, dtype)
    for batch in batches:
        times.append(seconds(partial(work, batch), device))
        if len(plain_times) < PLAIN_ROUNDS[name] * arguments.repeats:
            plain_times.append(seconds(partial(plain, batch), device))

    fastest, needed = max(before, product_rate(device, dtype)), work.operations(first)
    limit = needed / (needed / fastest + large.waiting(fastest, bandwidth(device, weights)))
    step, rate = mean(times), sum(map(work.operations, batches)) / sum(times)
    speed_up = sum(plain_times) / sum(times[: len(plain_times)])
    beside = ""
    if part := _beside(name, subject, work, first, result):
        beside = f"{part[0]} {1000 * part[1]:.1f} ms, {part[1] / step:.1%}"
    return (
        f"| `{recipe}` | {name} | {1000 * step:,.0f} | {speed_up:.1f} "
        f"| {rate / 1e9:,.0f} | {limit / 1e9:,.0f} | {rate / limit:.0%} "
        f"| {peak:,.0f} | {beside} |"
    )


def _beside(name, subject, work, batch, result) -> tuple[str, float] | None:
    """The seconds of what goes with the work and needs no model."""
    if name == "cross-entropy":
        loader = map(subject.on_device, subject.data.train_dataloader())
        return "loading", mean(seconds(partial(next, loader), subject.device) for _ in range(20))
    if name == "self-critical":
        return "reward", work.objective.reward_seconds
    if name == "greedy":
        texts = dict(zip(batch.image_ids, map(" ".join, subject.model.detokenize(result)), strict=True))
        references = {image: subject.data.store.texts(image)[:1] for image in texts}
        score = partial(paracap.score, texts, references, metrics=["bleu", "rouge_l", "cider"])
        return "scoring", mean(islice((seconds(score, subject.device) for _ in range(3)), 1, None))
    return None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--bf16", action="store_true", help="run under autocast")
    parser.add_argument("--annotations", type=Path, help="real paragraphs, in place of random ones")
    parser.add_argument("--recipes", nargs="+", default=RECIPES)
    parser.add_argument("--works", nargs="+", default=list(WORKS), choices=WORKS)
    parser.add_argument("--repeats", type=int, default=1, help="time this many times as many rounds")
    arguments = parser.parse_args()
    # A new process for each row, so that the peak memory is its own.
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["__main__", "paracap.models", "paracap.rewards", "torch._dynamo"])
    with tempfile.TemporaryDirectory() as folder:
        store = full_size_store(Path(folder, "store"), 1000, arguments.annotations).path
        print(f"torch {torch.__version__}, {arguments.device}, {torch.get_num_threads()} threads\n\n{HEADER}")
        for name in arguments.works:
            for recipe in arguments.recipes:
                if recipe == "template" and name in ("greedy", "beam"):  # its length cannot be fixed
                    continue
                with ProcessPoolExecutor(1, context) as process:
                    print(process.submit(measure, recipe, name, store, arguments).result(), flush=True)


if __name__ == "__main__":
    main()

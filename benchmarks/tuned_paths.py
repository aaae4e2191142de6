"""What each hand-tuned path gains alone.

With no arguments, this times steps with and without each path, in turns. With a path's name and a command
of paracap, it runs that command without the path, to be timed from outside.
"""

import sys
import tempfile
from functools import partial
from pathlib import Path
from statistics import median
from unittest.mock import patch

from paracap.cli.main import main

# What is replaced by a function that returns False, and the work that gains most from the path.
PATHS = {
    "onednn": ("onednn.supports", "updown", "greedy"),
    "loop_linear": ("models.kernels.loop_linear.is_tuned", "bypass", "cross-entropy"),
    "fused_gru": ("models.layers.gru.is_tuned_on_cpu", "bypass", "cross-entropy"),
    "fused_lstms": ("models.kernels.switch.is_tuned", "updown", "cross-entropy"),
    "packed_lstm": ("models.layers.primed_lstm.is_tuned_on_cpu", "regions_hierarchical", "cross-entropy"),
    "sigmoid_attention": ("models.layers.attention.is_tuned_on_cpu", "updown", "greedy"),
    "fused_llama": ("models.kernels.fused_llama.is_tuned", None, None),
    "fbgemm": ("fbgemm.supports", None, None),
    "tuned_tower": ("vision.visual_tokens.tune", None, None),
    "allocator": ("training.phases.keep_freed_memory", None, None),
}
ROUNDS = {"cross-entropy": 20, "greedy": 8}


def without(name: str):
    return patch(f"paracap.{PATHS[name][0]}", lambda *_: False)


def time_steps() -> None:
    import torch
    from clock import seconds
    from synthetic import full_size_store
    from works import WORKS, Subject

    from paracap.allocator import keep_freed_memory

    keep_freed_memory()
    cpu = torch.device("cpu")
    with tempfile.TemporaryDirectory() as folder:
        store = full_size_store(Path(folder, "store"), 1000).path
        for name, (_, recipe, kind) in PATHS.items():
            if recipe:
                subject = Subject(recipe, store, cpu, torch.float32)
                work, gains = WORKS[kind](subject, subject.model), []
                for batch in work.inputs(1 + ROUNDS[kind]):
                    tuned = seconds(partial(work, batch), cpu)
                    with without(name):
                        gains.append(seconds(partial(work, batch), cpu) / tuned)
                print(f"| `{name}` | `{recipe}`, {kind} | {median(gains[1:]):.2f} |", flush=True)


def time_a_photo() -> None:
    """With the model loaded, as on the page or in a notebook."""
    import torch
    from clock import seconds
    from sklearn.datasets import load_sample_image

    import paracap

    load = partial(paracap.pretrained, device="cpu", bfloat16=False, check=False)
    tuned, photo = load(), load_sample_image("china.jpg")
    with without("fbgemm"):
        plain = load()
    rounds = [
        [seconds(partial(one.caption, photo), torch.device("cpu")) for one in (plain, tuned)]
        for _ in range(4)
    ]
    print(f"| `fbgemm` | One photo | {median(slow / fast for slow, fast in rounds[1:]):.2f} |", flush=True)


if __name__ == "__main__":
    if sys.argv[1:]:
        with without(sys.argv[1]):
            main(sys.argv[2:])
    else:
        time_steps()
        time_a_photo()

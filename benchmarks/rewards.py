"""The share of a self-critical step that goes into computing rewards, at the papers' sizes.

    python benchmarks/rewards.py paragraphs_v1.json

The status is 1 if a share is 5% or more.
"""

import argparse
import math
import sys
import tempfile
import time
from itertools import islice
from pathlib import Path
from types import SimpleNamespace

import torch
from synthetic import full_size_store

import paracap
from paracap.models import Bypass, CaeLstm, UpDown
from paracap.rewards import (
    CoverageReward,
    IncrementalReward,
    ParagraphReward,
    ReplacementReward,
    SelfCritical,
)
from paracap.training.allocator import keep_freed_memory

LIMIT = 0.05
CASES = [
    (Bypass, ReplacementReward, "greedy_openings"),
    (Bypass, IncrementalReward, "greedy_continuations"),
    (UpDown, ParagraphReward, "greedy"),
    (CaeLstm, CoverageReward, "greedy"),
]


class Timed(SelfCritical):
    """Times all that turns samples into a loss, once the reward's greedy text has been decoded."""

    seconds = 0.0
    greedy_text = ""

    def policy_loss(self, scores, rollout):
        getattr(rollout, self.greedy_text)
        start = time.perf_counter()
        result = super().policy_loss(scores, rollout)
        self.seconds += time.perf_counter() - start
        return result


def with_real_lengths(model):
    """An untrained model whose samples have sentences of about 12 words, and about 6 of them."""
    with torch.no_grad():
        model.word_head.bias.zero_()
        model.word_head.bias[0] = math.log(len(model.spec.vocabulary) / 12)
        model.stop_head.bias.fill_(-4)
    return model


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("annotations", type=Path, help="real paragraphs")
    parser.add_argument("--steps", type=int, default=3)
    arguments = parser.parse_args()
    keep_freed_memory()
    torch.manual_seed(0)
    shares = []
    with tempfile.TemporaryDirectory() as folder:
        data = paracap.ParagraphDataModule(full_size_store(arguments.annotations, Path(folder, "store")).path)
        batches = list(islice(data.train_dataloader(), 1 + arguments.steps))
        print(
            "| Architecture | Reward | Words in a sample | Step, ms | Rewards, ms | Share |"
            "\n|---|---|--:|--:|--:|--:|"
        )
        for architecture, reward, greedy_text in CASES:
            model, phase = with_real_lengths(architecture(data.spec)), Timed()
            phase.greedy_text = greedy_text
            phase.begin(SimpleNamespace(datamodule=data), model, [reward()])
            optimizer = torch.optim.AdamW(model.parameters(), 1e-9, fused=True)
            words = 0.0
            for number, batch in enumerate(batches):
                if number == 1:  # the first step warms up
                    phase.seconds, words, start = 0.0, 0.0, time.perf_counter()
                optimizer.zero_grad()
                loss, figures = phase.loss(model, batch)
                loss.backward()
                optimizer.step()
                words += figures["words"] / arguments.steps
            step, rewards = (
                1000 * one / arguments.steps for one in (time.perf_counter() - start, phase.seconds)
            )
            shares.append(rewards / step)
            print(
                f"| {architecture.__name__} | {reward.__name__} | {words:.0f} "
                f"| {step:,.0f} | {rewards:.1f} | {shares[-1]:.1%} |"
            )
    sys.exit(int(max(shares) >= LIMIT))


if __name__ == "__main__":
    main()

"""CHAIR's time against that of BLEU, ROUGE-L and CIDEr together, and retrieval's memory.

    python benchmarks/image_measures.py REFERENCES.json [--synonyms FILE]

The paragraphs of the file stand in for predictions. The true objects are drawn at random, as no time depends
on them.
"""

import argparse
import json
import random
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

import numpy as np

from paracap.data.readers.annotations import read_annotations
from paracap.metrics.coco_classes import COCO_CLASSES
from paracap.metrics.retrieval import own_photo_first

PARAGRAPHS, EMBEDDINGS, WIDTH = 2_500, 25_000, 768


def retrieval() -> None:
    generator = np.random.default_rng(0)
    photos, paragraphs = (generator.standard_normal((EMBEDDINGS, WIDTH), np.float32) for _ in range(2))
    start = time.process_time()
    own_photo_first(paragraphs, photos)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 976.6)
    seconds = time.process_time() - start
    print(
        f"Retrieval among {EMBEDDINGS:,} × {WIDTH}: {peak:.0f} MB for the whole process, {seconds:.1f} s CPU"
    )


def cpu_seconds(arguments: list) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([sys.executable, "-m", "paracap", "score", *arguments], stdout=subprocess.PIPE, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("references", type=Path)
    parser.add_argument("--synonyms", type=Path)
    parser.add_argument("--repeats", type=int, default=5, help="runs of each command (default: %(default)s)")
    arguments = parser.parse_args()

    texts = list(islice(cycle(row.text for row in read_annotations(arguments.references)), PARAGRAPHS + 1))
    generator = random.Random(0)
    truths = [generator.sample(list(COCO_CLASSES), 3) for _ in range(PARAGRAPHS)]
    with tempfile.TemporaryDirectory() as folder:
        predictions, references, truth = files = [Path(folder, f"{number}.json") for number in range(3)]
        for file, values in zip(files, (texts[1:], texts[:-1], truths), strict=True):
            file.write_text(json.dumps(dict(enumerate(values))))
        synonyms = ["--synonyms", arguments.synonyms] if arguments.synonyms else []
        commands = {
            "chair": [predictions, "--true-objects", truth, *synonyms],
            "bleu,rouge_l,cider": [predictions, "--references", references],
        }
        rounds = [
            [cpu_seconds([*flags, "--metrics", name, "--json"]) for name, flags in commands.items()]
            for _ in range(arguments.repeats)
        ]
    for name, times in zip(commands, zip(*rounds, strict=True), strict=True):
        print(f"{name:20} {statistics.median(times):.2f} s CPU for {PARAGRAPHS:,} paragraphs, whole process")
    retrieval()


if __name__ == "__main__":
    main()

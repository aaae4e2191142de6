"""Time and memory of `paracap prepare` on generated files. Linux only.

    python benchmarks/importing.py                # Stanford's size; needs 14 GB of disk
    python benchmarks/importing.py --images 500   # a quick try

It imports one set with large features to show that memory stays under 1 GB, and then sets of one and ten
times as many images with small features to show that time grows linearly. The status is 1 if either fails.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

from paracap.data.features.tsv import tsv_line
from paracap.data.records import ImageRegions
from paracap.data.store import Store

REGIONS = 36
MEMORY_LIMIT_MB = 1000
LINEAR_LIMIT = 13  # Times as long, for ten times the images.


class Measurement(NamedTuple):
    seconds: float
    own_mb: float  # Anonymous memory. Pages of mapped files belong to the system, which frees them at will.
    resident_mb: float
    store_mb: float


def write_files(folder: Path, images: int, dim: int) -> None:
    """Paragraphs of Stanford's length, six sentences of eleven words, with Zipfian word frequencies."""
    rng = np.random.default_rng(0)
    words = np.array(["".join(letters) for letters in rng.choice(list("aeioubdglmnprst"), (5000, 5))])
    rows = []
    with (folder / "features.tsv").open("w") as tsv:
        for image in range(images):
            sentences = words[(rng.zipf(1.3, (6, 11)) - 1) % len(words)]
            text = " ".join(" ".join(sentence).capitalize() + "." for sentence in sentences)
            rows.append({"image_id": image, "paragraph": text})
            boxes = np.sort(rng.uniform(0, 480, (REGIONS, 4)))
            features = rng.random((REGIONS, dim), np.float32)
            tsv.write(tsv_line(str(image), ImageRegions(features, boxes, (640, 480))))
    (folder / "paragraphs.json").write_text(json.dumps(rows))


def measure(images: int, dim: int, tagger: str, scratch: Path | None) -> Measurement:
    """Run the command in a process of its own, and look at its memory 50 times a second."""
    with tempfile.TemporaryDirectory(dir=scratch) as name:
        folder = Path(name)
        write_files(folder, images, dim)
        command = [sys.executable, "-m", "paracap", "prepare", "--tagger", tagger, "--out", "store"]
        command += ["--annotations", "paragraphs.json", "--features", "features.tsv"]
        peaks = {"RssAnon": 0, "VmHWM": 0}
        with (folder / "log").open("w") as log:
            start = time.perf_counter()
            process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
            while process.poll() is None:
                status = Path(f"/proc/{process.pid}/status").read_text()
                for field, kilobytes in re.findall(r"(RssAnon|VmHWM):\s+(\d+)", status):
                    peaks[field] = max(peaks[field], int(kilobytes) * 1024)
                time.sleep(0.02)
            seconds = time.perf_counter() - start
        if process.returncode or len(Store(folder / "store")) != images:
            sys.exit((folder / "log").read_text())
        if not peaks["RssAnon"]:
            sys.exit("This system's /proc does not report a process's own memory.")
        size = (folder / "store/data.mdb").stat().st_size
    return Measurement(seconds, peaks["RssAnon"] / 1e6, peaks["VmHWM"] / 1e6, size / 1e6)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--images", type=int, default=19_551)
    parser.add_argument("--dim", type=int, default=2048, help="feature size of the memory run")
    parser.add_argument("--small-dim", type=int, default=16, help="feature size of the two scaling runs")
    parser.add_argument("--tagger", choices=("textblob", "nltk"), default="textblob")
    parser.add_argument("--scratch", type=Path, help="a folder for the generated files")
    arguments = parser.parse_args()

    print("| Images | Features | Seconds | Own memory, MB | Resident, MB | Store, MB |")
    print("|---:|---:|---:|---:|---:|---:|")
    results = []
    for times, dim in ((1, arguments.dim), (1, arguments.small_dim), (10, arguments.small_dim)):
        images = times * arguments.images
        result = measure(images, dim, arguments.tagger, arguments.scratch)
        megabytes = " | ".join(f"{value:,.0f}" for value in result[1:])
        print(f"| {images:,} | {REGIONS} x {dim} | {result.seconds:.1f} | {megabytes} |", flush=True)
        results.append(result)

    large, once, tenfold = results
    growth = tenfold.seconds / once.seconds
    print(f"\nOwn memory with large features: {large.own_mb:,.0f} MB (limit {MEMORY_LIMIT_MB:,}).")
    print(f"Ten times the images take {growth:.1f} times as long (limit {LINEAR_LIMIT}).")
    sys.exit(int(large.own_mb >= MEMORY_LIMIT_MB or growth > LINEAR_LIMIT))


if __name__ == "__main__":
    main()

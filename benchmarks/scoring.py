"""Time `paracap score` against pycocoevalcap, whole process against whole process.

    python benchmarks/scoring.py PREDICTIONS.json REFERENCES.json [--meteor]

Both files are in COCO's format. The scores must agree, or no time is reported.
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
from pathlib import Path
from typing import NamedTuple

GROWTH = 10

# The toolkit's scorers as its own eval.py calls them, less the import of pycocotools and the other metrics.
TOOLKIT = """
import json, sys
from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.rouge.rouge import Rouge
from pycocoevalcap.tokenizer.ptbtokenizer import PTBTokenizer

predicted = {row["image_id"]: [row] for row in json.load(open(sys.argv[1]))}
referenced = {image: [] for image in predicted}
for row in json.load(open(sys.argv[2]))["annotations"]:
    referenced[row["image_id"]].append(row)
texts = PTBTokenizer().tokenize(referenced), PTBTokenizer().tokenize(predicted)
scores = {f"bleu{n}": score for n, score in enumerate(Bleu(4).compute_score(*texts, verbose=0)[0], start=1)}
scores |= {"rouge_l": Rouge().compute_score(*texts)[0], "cider": Cider().compute_score(*texts)[0]}
print(json.dumps({key: 100 * score for key, score in scores.items()}))
"""


class Timing(NamedTuple):
    wall: float
    cpu: float
    scores: dict


def time_process(arguments: list) -> Timing:
    cpu_before, start = _children_cpu(), time.perf_counter()
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(done.stderr)
    return Timing(time.perf_counter() - start, _children_cpu() - cpu_before, json.loads(done.stdout))


def _children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def paracap_score(predictions: Path, references: Path, metrics: str = "bleu,rouge_l,cider") -> list:
    flags = ["--references", references, "--metrics", metrics, "--json"]
    return ["-m", "paracap", "score", predictions, *flags]


def enlarged(rows: list[dict], generator: random.Random) -> list[dict]:
    """Copies under new ids, with a few words swapped so that the copies bring new n-grams."""
    copies = []
    for copy in range(GROWTH):
        for row in rows:
            words = row["caption"].split()
            for _ in range(len(words) // 10):
                first, second = generator.sample(range(len(words)), 2)
                words[first], words[second] = words[second], words[first]
            copies.append({"image_id": f"{row['image_id']}x{copy}", "caption": " ".join(words)})
    return copies


def time_meteor(files: tuple[Path, Path], repeats: int) -> None:
    ours = paracap_score(*files, "meteor")
    time_process(ours)  # makes the cache, if there is none
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / (
        1e6 if sys.platform == "darwin" else 976.6
    )
    rounds = [[time_process(ours), time_process([*ours, "--official"])] for _ in range(repeats)]
    for name, timings in zip(("paracap", "the jar"), zip(*rounds, strict=True), strict=True):
        wall, cpu = (statistics.median(timing[part] for timing in timings) for part in (0, 1))
        print(f"{name}: METEOR {timings[0].scores['meteor']:.10f}, {wall:.2f} s wall, {cpu:.2f} s CPU")
    print(f"paracap's first run held {peak:.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("predictions", type=Path)
    parser.add_argument("references", type=Path)
    parser.add_argument("--repeats", type=int, default=5, help="runs of each command (default: %(default)s)")
    parser.add_argument("--meteor", action="store_true", help="time METEOR, against `--official`")
    arguments = parser.parse_args()
    files = arguments.predictions, arguments.references
    if arguments.meteor:
        time_meteor(files, arguments.repeats)
        return

    with tempfile.TemporaryDirectory() as folder:
        generator = random.Random(0)
        large = Path(folder, "predictions.json"), Path(folder, "references.json")
        large[0].write_text(json.dumps(enlarged(json.loads(files[0].read_text()), generator)))
        annotations = enlarged(json.loads(files[1].read_text())["annotations"], generator)
        large[1].write_text(json.dumps({"annotations": annotations}))
        commands = {
            "pycocoevalcap": ["-c", TOOLKIT, *files],
            "paracap": paracap_score(*files),
            f"paracap, {GROWTH}x the paragraphs": paracap_score(*large),
        }
        # Taking turns spreads any other load on the machine over all three.
        rounds = [[time_process(command) for command in commands.values()] for _ in range(arguments.repeats)]

    toolkit, ours, _ = rounds[0]
    gap = max(abs(ours.scores[key] - score) for key, score in toolkit.scores.items())
    if gap > 0.01:
        sys.exit(f"The scores differ by up to {gap:.3f} points: {toolkit.scores} against {ours.scores}")
    print(f"{ours.scores['images']:,} paragraphs; the scores agree within {gap:.0e} points")
    walls = []
    for name, timings in zip(commands, zip(*rounds, strict=True), strict=True):
        walls.append(statistics.median(timing.wall for timing in timings))
        cpu = statistics.median(timing.cpu for timing in timings)
        print(f"{name:30} {walls[-1]:6.2f} s wall {cpu:6.2f} s CPU (medians of {arguments.repeats})")
    print(f"paracap is {walls[0] / walls[1]:.1f} times as fast")
    print(f"{GROWTH} times the paragraphs take {walls[2] / walls[1]:.1f} times as long")


if __name__ == "__main__":
    main()

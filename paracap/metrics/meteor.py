"""METEOR 1.5 (Denkowski and Lavie, 2014), with the words aligned by pycocoevalcap's jar.

The jar returns counts for each image. Its last formula is applied here, so that resamples need no Java.
"""

from collections.abc import Sequence

import numpy as np

from paracap.metrics.java import TIMEOUT_SECONDS, Jvm, toolkit_jar
from paracap.metrics.measure import Measure, divide

JAR = "meteor/meteor-1.5.jar"
HEAP = "-Xmx2G"
SEPARATOR = "|||"

# The jar's parameters for English, and its weights for exact, stem, synonym and paraphrase matches.
ALPHA, BETA, GAMMA, DELTA = 0.85, 0.2, 0.6, 0.75
STAGE_WEIGHTS = np.array([1.0, 0.6, 0.8, 0.6])

# The columns of a reply. A pair is (prediction, reference); a stage is a pair of content words, then of
# function words.
WORDS, FUNCTION_WORDS, STAGES, CHUNKS, MATCHED = slice(0, 2), slice(2, 4), slice(4, 20), 20, slice(21, 23)
COLUMNS = 23


def check_meteor() -> None:
    """Raise a JavaError unless a JVM of METEOR's size starts. This loads no tables, so it is quick."""
    Jvm("METEOR", [HEAP, "-version"]).run_to_end("")


class Meteor:
    """One JVM for any number of corpora. It starts when first needed, and takes seconds to load."""

    def __init__(self, timeout: float = TIMEOUT_SECONDS) -> None:
        self.timeout = timeout
        self._jvm: Jvm | None = None

    def start(self) -> Jvm:
        """Return the running JVM, after starting it if there is none."""
        if self._jvm is None or not self._jvm.close.alive:
            self._jvm = Jvm(
                "METEOR", [HEAP, "-jar", toolkit_jar(JAR), "-", "-", "-stdio", "-l", "en", "-norm"]
            )
        return self._jvm

    def close(self) -> None:
        if self._jvm is not None:
            self._jvm.close()

    def measure(
        self, predictions: Sequence[Sequence[str]], references: Sequence[Sequence[Sequence[str]]]
    ) -> Measure:
        """Score tokenised texts, with one or more references for each prediction."""
        requests = (
            _request([*own, prediction]) for prediction, own in zip(predictions, references, strict=True)
        )
        jvm = self.start()
        replies = jvm.converse(lambda request: _counts(jvm.ask(request)), requests, self.timeout)
        statistics = np.array(replies, dtype=float).reshape(-1, COLUMNS)
        # A prediction that matches whole and in one piece is not fragmented, alone or in the corpus.
        whole = (statistics[:, MATCHED] == statistics[:, WORDS]).all(axis=1) & (statistics[:, CHUNKS] == 1)
        statistics[whole, CHUNKS] = 0
        return Measure(statistics, _meteor)


def without_separators(line: str) -> str:
    """Remove what would derail the jar's protocol of one request on a line."""
    return " ".join(line.replace(SEPARATOR, " ").splitlines())


def _request(texts: Sequence[Sequence[str]]) -> str:
    return f" {SEPARATOR} ".join(["SCORE", *(without_separators(" ".join(words)) for words in texts)])


def _counts(reply: str) -> list[float]:
    fields = reply.split()
    if len(fields) != COLUMNS or not all(field.replace(".", "", 1).isdigit() for field in fields):
        raise ValueError(f"it answered {reply[:200]!r} in place of {COLUMNS} counts")
    return [float(field) for field in fields]


def _meteor(statistics: np.ndarray) -> np.ndarray:
    stages = statistics[..., STAGES].reshape(*statistics.shape[:-1], len(STAGE_WEIGHTS), 2, 2)
    matched = np.einsum("...skp,s,k->...p", stages, STAGE_WEIGHTS, np.array([DELTA, 1 - DELTA]))
    function_words = statistics[..., FUNCTION_WORDS]
    length = DELTA * (statistics[..., WORDS] - function_words) + (1 - DELTA) * function_words
    precision, recall = np.moveaxis(divide(matched, length), -1, 0)
    f_mean = divide(precision * recall, ALPHA * precision + (1 - ALPHA) * recall)
    fragmentation = divide(statistics[..., CHUNKS], statistics[..., MATCHED].mean(axis=-1))
    return f_mean * (1 - GAMMA * fragmentation**BETA)

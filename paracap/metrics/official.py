"""Scores by pycocoevalcap's own code, for those who must say that they ran it."""

from collections.abc import Collection, Sequence
from itertools import chain, islice
from subprocess import Popen
from threading import Lock

import numpy as np
from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.meteor.meteor import Meteor as ToolkitMeteor
from pycocoevalcap.rouge.rouge import Rouge
from pycocoevalcap.tokenizer.ptbtokenizer import PUNCTUATIONS, STANFORD_CORENLP_3_4_1_JAR

from paracap.errors import ParacapError
from paracap.metrics.java import jvm
from paracap.metrics.meteor.english import JAR, toolkit_file
from paracap.text.word_rules import PTB, WordRules

Scored = tuple[float, np.ndarray]

TIMEOUT = 300.0  # in seconds; METEOR gets one more for each image


def official_scores(
    predictions: Sequence[str],
    references: Sequence[Sequence[str]],
    metrics: Collection[str],
    rules: WordRules = PTB,
) -> dict[str, Scored]:
    """Return the corpus score and the images' scores under each key, on the toolkit's scale."""

    def lines_of(texts: Sequence[str]) -> list[str]:
        return official_lines(texts) if rules == PTB else list(map(" ".join, rules.corpus_tokens(texts)))

    predicted = {image: [line] for image, line in enumerate(lines_of(predictions))}
    lines = iter(lines_of(list(chain.from_iterable(references))))
    referenced = {image: list(islice(lines, len(texts))) for image, texts in enumerate(references)}
    if not any(map(any, referenced.values())):
        raise ParacapError("The references hold no words, which the toolkit cannot score. Check their text.")

    scores: dict[str, Scored] = {}
    if "bleu" in metrics:
        corpus, images = Bleu(4).compute_score(referenced, predicted, verbose=0)
        scores |= {f"bleu{order + 1}": (corpus[order], images[order]) for order in range(4)}
    if "rouge_l" in metrics:
        scores["rouge_l"] = Rouge().compute_score(referenced, predicted)
    if "cider" in metrics:
        scores["cider"] = Cider().compute_score(referenced, predicted)
    if "meteor" in metrics:
        arguments = ["-Xmx2G", "-jar", toolkit_file(JAR), "-", "-", "-stdio", "-l", "en", "-norm"]
        with jvm(arguments, TIMEOUT + len(predictions)) as process:
            scores["meteor"] = _MeteorOn(process).compute_score(
                *map(_without_separators, (referenced, predicted))
            )
    return {key: (float(corpus), np.asarray(images)) for key, (corpus, images) in scores.items()}


def official_lines(texts: Sequence[str]) -> list[str]:
    """Tokenise with the toolkit's jar, options and punctuation list.

    Its own wrapper is bypassed: that writes a file inside the installed package, and lets an unusual line
    break shift every later caption to the wrong image.
    """
    jar = toolkit_file(f"tokenizer/{STANFORD_CORENLP_3_4_1_JAR}")
    arguments = ["-cp", jar, "edu.stanford.nlp.process.PTBTokenizer", "-preserveLines", "-lowerCase"]
    with jvm(arguments, TIMEOUT) as process:
        typed = "".join(" ".join(text.splitlines()) + "\n" for text in texts)
        lines = process.communicate(typed.encode(errors="replace"))[0].decode(errors="replace").splitlines()
        if process.returncode or len(lines) != len(texts):
            raise ValueError(f"the toolkit's tokenizer made {len(lines)} lines of {len(texts)}")
    return [" ".join(word for word in line.rstrip().split(" ") if word not in PUNCTUATIONS) for line in lines]


def _without_separators(texts: dict[int, list[str]]) -> dict[int, list[str]]:
    """The jar takes one request on a line, with bars between its texts."""
    return {image: [text.replace("|||", " ") for text in own] for image, own in texts.items()}


class _MeteorOn(ToolkitMeteor):
    """The toolkit's scorer, on a JVM that we start, watch and end."""

    def __init__(self, process: Popen[bytes]) -> None:
        self.meteor_p = process
        self.lock = Lock()

    def __del__(self) -> None:
        """The inherited one waits for ever on the lock after a failure."""

"""Scores by pycocoevalcap's own code, for those who must say that they ran it."""

from collections.abc import Collection, Sequence
from itertools import chain, islice
from threading import Lock

import numpy as np
from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.meteor.meteor import Meteor as ToolkitMeteor
from pycocoevalcap.rouge.rouge import Rouge
from pycocoevalcap.tokenizer.ptbtokenizer import PUNCTUATIONS, STANFORD_CORENLP_3_4_1_JAR

from paracap.errors import ParacapError
from paracap.metrics.java import JavaError, Jvm, toolkit_jar
from paracap.metrics.meteor import Meteor, without_separators
from paracap.text.word_rules import PTB, WordRules

Scored = tuple[float, np.ndarray]


def official_scores(
    predictions: Sequence[str],
    references: Sequence[Sequence[str]],
    metrics: Collection[str],
    meteor: Meteor | None,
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
    if meteor is not None:
        jvm = meteor.start()
        scorer = _MeteorOn(jvm)
        cleaned = {image: list(map(without_separators, texts)) for image, texts in referenced.items()}
        asked = {image: list(map(without_separators, texts)) for image, texts in predicted.items()}
        timeout = meteor.timeout + len(predictions)
        (scores["meteor"],) = jvm.converse(
            lambda lines: scorer.compute_score(cleaned, lines), [asked], timeout
        )
    return {key: (float(corpus), np.asarray(images)) for key, (corpus, images) in scores.items()}


def official_lines(texts: Sequence[str]) -> list[str]:
    """Tokenise with the toolkit's jar, options and punctuation list.

    Its own wrapper is bypassed: that writes a file inside the installed package, and lets an unusual line
    break shift every later caption to the wrong image.
    """
    jar = toolkit_jar(f"tokenizer/{STANFORD_CORENLP_3_4_1_JAR}")
    jvm = Jvm(
        "--official", ["-cp", jar, "edu.stanford.nlp.process.PTBTokenizer", "-preserveLines", "-lowerCase"]
    )
    lines = jvm.run_to_end("".join(" ".join(text.splitlines()) + "\n" for text in texts)).splitlines()
    if len(lines) != len(texts):
        raise JavaError(
            f"The toolkit's tokenizer made {len(lines)} lines of {len(texts)}. Score without --official."
        )
    return [" ".join(word for word in line.rstrip().split(" ") if word not in PUNCTUATIONS) for line in lines]


class _MeteorOn(ToolkitMeteor):
    """The toolkit's scorer, on a JVM that we start, watch and end."""

    def __init__(self, jvm: Jvm) -> None:
        self.meteor_p = jvm.process
        self.lock = Lock()

    def __del__(self) -> None:
        """The inherited one waits for ever on the lock after a failure."""

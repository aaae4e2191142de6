"""What CIDEr hides: repetition, variety, broken endings, objects and length."""

from collections.abc import Sequence, Set
from itertools import chain

from paracap.metrics.coverage import object_coverage, object_precision
from paracap.metrics.measure import Measure
from paracap.metrics.ngrams import count_ngrams, lengths_of
from paracap.metrics.repetition import Repeat, find_repeats, has_bad_ending, repeated_trigrams
from paracap.metrics.sentence_level import Sentences
from paracap.text.words import flatten_words


def diagnose(
    paragraphs: Sequence[Sentences], references: Sequence[Sequence[Sentences]], objects: Set[str] | None
) -> dict[str, Measure]:
    """Measure paragraphs given as tokenised sentences. Without `objects`, coverage is left out."""
    words = [flatten_words(paragraph) for paragraph in paragraphs]
    word_counts, sentence_counts = lengths_of(words), lengths_of(paragraphs)
    repeats = [find_repeats(paragraph) for paragraph in paragraphs]
    measures = {
        f"{kind.value}_repetition": Measure.ratio([labels.count(kind) for labels in repeats], sentence_counts)
        for kind in (Repeat.IMMEDIATE, Repeat.DELAYED)
    }
    measures["repeated_trigrams"] = Measure.ratio(
        list(map(repeated_trigrams, words)), (word_counts - 2).clip(min=0)
    )
    bad_endings = [sum(map(has_bad_ending, paragraph)) for paragraph in paragraphs]
    measures["bad_endings"] = Measure.ratio(bad_endings, sentence_counts)
    if objects is not None:
        reference_words = [flatten_words(chain.from_iterable(own)) for own in references]
        pairs = list(zip(words, reference_words, strict=True))
        measures["coverage"] = Measure.mean([object_coverage(*pair, objects) for pair in pairs])
        measures["object_precision"] = Measure.mean([object_precision(*pair, objects) for pair in pairs])
    measures["words"] = Measure.mean(word_counts, scale=1)
    measures["sentences"] = Measure.mean(sentence_counts, scale=1)
    return measures


def variety(paragraphs: Sequence[Sentences]) -> dict[str, float]:
    """Measure across images: the share of n-grams that are distinct, and the distinct first sentences."""
    table, counts = count_ngrams([flatten_words(paragraph) for paragraph in paragraphs])
    scores = {
        f"distinct{order}": 100 * len(keys) / max(1, int(rows.count.sum()))
        for order, (keys, rows) in enumerate(zip(table.keys, counts, strict=True), start=1)
    }
    first_sentences = {tuple(paragraph[0]) for paragraph in paragraphs if paragraph}
    return scores | {"distinct_first_sentences": len(first_sentences)}

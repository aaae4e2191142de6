"""Scoring predictions against references, with a signature that says how."""

import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any
from unicodedata import normalize

import numpy as np

from paracap.data.frequencies import training_objects
from paracap.data.readers.formats.paths import PathLike, Paths, existing
from paracap.data.readers.formats.text_files import read_contents
from paracap.data.store import Store
from paracap.errors import ParacapError
from paracap.evaluation.chair import Chair
from paracap.evaluation.labels import LABELS, label_of
from paracap.evaluation.layout import Layout, Texts, name_of
from paracap.evaluation.pairing import EVERY_SPLIT, Pairing, References, pair
from paracap.evaluation.score_tables import score_record, score_tables
from paracap.evaluation.tables import Table, TableReport
from paracap.metrics.base import Metric, MissingImagesError, ScoredImages, digest
from paracap.metrics.bootstrap import RESAMPLES, interval, resample
from paracap.metrics.cider import DocumentFrequencies
from paracap.metrics.coverage import frequent_nouns
from paracap.metrics.evaluation import Evaluation, Evaluator
from paracap.metrics.language import is_english
from paracap.metrics.selection import METRICS, TOOLKIT_METRICS, Metrics, Selection, select_metrics
from paracap.outputs import IMAGE_SCORES
from paracap.text.spreadsheets import as_csv
from paracap.text.suitability import check_suited
from paracap.text.tagging import load_tagger
from paracap.text.word_rules import PTB, WordRules, word_rules
from paracap.version import __version__

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ScoringOptions(Layout):
    """The keywords of `score` and `compare`, besides those of `Layout`. Each is also a flag of the commands.

    Args:
        metrics: Some of bleu, rouge_l, cider, meteor, sentence_level, diagnostics, chair, image_text and
            supported, or your own `Metric`s by class path, with commas between. By default, all whose inputs
            are given.
        split: The references' split to score, or `all`. By default, the one that holds the predicted images.
        subset: Score the images that have all they need, rather than refuse missing or extra ones.
        first_reference: Keep only each image's first reference.
        idf: Other references, or a store's training split, for CIDEr's document frequencies.
        objects: The words that count for coverage, or a file of them. By default, frequent nouns.
        skip_absent_positions: At sentence level, leave out the positions that the references lack.
        official: Run pycocoevalcap itself, which needs Java. The metrics are then by default its four.
        tokenizer: `ptb`, `spaces` or `characters`. By default that of the references' store, or else `ptb`.
        true_objects: For chair: COCO's instance and caption files or their folder, or names by image id.
        synonyms: For chair: its `synonyms.txt`. By default, a short list of ours.
        images: For image_text and supported: folders of photos.
        encoder: For image_text: a CLIP or SigLIP model, by hub id or folder. By default, SigLIP base.
        checker: For supported: a vision-language model, by hub id or folder, or its name on the server.
        detector: For supported: a DETR model, or `none`. By default DETR-ResNet-50, and with a server none.
        server: For supported: the address of an OpenAI-compatible server, to which the photos are sent.
        device: For image_text and supported: such as `cpu` or `cuda:1`. By default a GPU, if there is one.
    """

    metrics: Metrics | None = None
    split: str | None = None
    subset: bool = False
    first_reference: bool = False
    idf: Texts | None = None
    objects: PathLike | Iterable[str] | None = None
    skip_absent_positions: bool = False
    official: bool = False
    tokenizer: str | None = None
    true_objects: Paths | Mapping[Any, Any] | None = None
    synonyms: PathLike | Mapping[str, Iterable[str]] | None = None
    images: Paths | None = None
    encoder: PathLike | None = None
    device: Any = None
    checker: PathLike | None = None
    detector: PathLike | None = None
    server: str | None = None

    def select(
        self, has_references: bool = True, progress: bool = True, always: Sequence[str] = ()
    ) -> Selection:
        """The metrics, made. Passed as `metrics` again, they need not read files or encode photos anew.

        `always` are among the default ones even without references.
        """
        usual = [*(TOOLKIT_METRICS if self.official else METRICS)] if has_references else [*always]
        usual += ["chair"] if (self.true_objects, self.synonyms) != (None, None) else []
        checking = {"checker": self.checker, "detector": self.detector, "server": self.server}
        usual += ["supported"] if any(checking.values()) else []
        usual += ["image_text"] if self.encoder or (self.images and "supported" not in usual) else []
        chair = {"true_objects": self.true_objects, "synonyms": self.synonyms}
        photos = {"images": self.images, "device": self.device, "progress": progress}
        options = {
            "chair": chair,
            "image_text": photos | {"encoder": self.encoder},
            "supported": photos | checking,
        }
        selection = select_metrics((usual or METRICS) if self.metrics is None else self.metrics, options)
        if selection.needs_references and not has_references:
            raise ParacapError(
                "there are no references, which only chair, image_text, supported and diagnostics do "
                "without; pass --references"
            )
        return selection


class Scores(TableReport):
    """What `paracap score --json` prints, as a dict. It shows itself as tables.

    `per_image[key]` has one value for each of `ids`. `measures` are what a bootstrap resamples.
    `labels` has the scores' keys in the tables' order, and `lower_is_better` some of them. `marks[key]` has,
    for each of `predictions`, the (start, end) of parts such as its `invented` objects.
    """

    def __init__(
        self,
        evaluation: Evaluation,
        images: ScoredImages,
        predictions: list[str],
        signature: str,
        rules: WordRules,
    ) -> None:
        super().__init__(evaluation.corpus, images=len(images.ids), signature=signature)
        if evaluation.by_position:
            self["by_position"] = evaluation.by_position
        self.ids, self.scored_images, self.word_rules = list(images.ids), images, rules
        self.predictions = predictions
        self.per_image: dict[str, np.ndarray] = evaluation.per_image
        self.measures = evaluation.measures
        self.marks = {key: marks.spans for key, marks in evaluation.marks.items()}
        self.labels = {key: label_of(key) for key in (*LABELS, *self.measures) if key in self}
        self.lower_is_better = evaluation.lower_is_better

    def tables(self) -> list[Table]:
        return score_tables(self, self.with_intervals())

    def records(self) -> list[dict[str, Any]]:
        return [score_record(key, result) for key, result in self.with_intervals().items()]

    def with_intervals(self) -> dict[str, dict[str, Any]]:
        """Each key's `score` and its 95% `interval` over the images, as `compare` gives them by default."""
        resampled = resample([self.measures], RESAMPLES, 0)[0] if self.measures and self.ids[1:] else {}
        return {
            key: {"score": self[key]} | ({"interval": interval(resampled[key])} if key in resampled else {})
            for key in self.labels
        }

    def write_csv(self, path: PathLike) -> None:
        """Write a row of scores for each image."""
        columns = {"image_id": self.ids} | {key: values.tolist() for key, values in self.per_image.items()}
        for key, marks in self.marks.items():
            marked = zip(self.predictions, marks, strict=True)
            columns[key] = ["; ".join(text[start:end] for start, end in spans) for text, spans in marked]
        columns |= {"prediction": self.predictions, "signature": [self["signature"]] * len(self.ids)}
        with IMAGE_SCORES.writing(path) as file:
            file.write(as_csv(columns))


def score(
    predictions: Texts, references: Texts | None = None, metrics: Metrics | None = None, **options: Any
) -> Scores:
    """Score one paragraph for each image, on the papers' scale (×100).

    Args:
        predictions: A file (JSON, JSON Lines, CSV, xlsx or Parquet), a store, texts by id, or COCO records.
        references: One or more paragraphs for each image, in any of those forms.
        metrics, options: See `ScoringOptions`.
    """
    (scores,) = score_runs({"the predictions": predictions}, references, ScoringOptions(metrics, **options))
    return scores


def score_runs(runs: Mapping[str, Texts], references: Texts | None, options: ScoringOptions) -> list[Scores]:
    """Score each run on the same images, with one encoding of the photos for all."""
    metrics, instances = options.select(references is not None)
    pairing = pair(runs, references, options, options.split, options.subset)
    for metric in instances:
        pairing = _checked(metric, pairing, options)
        if isinstance(metric, Chair):
            metric.truth.check_language(text for own in zip(*pairing.runs, strict=True) for text in own)
    if "cider" in metrics and options.idf is None and len(pairing.ids) == 1:
        metrics = _without_cider(metrics, is_alone=len(metrics) + len(instances) == 1)
    known, images = pairing.references, _images_of(pairing, options)
    texts = list(map(list, images.references))
    sample = list(chain.from_iterable(texts)) or pairing.runs[0]  # of the language that is meant
    rules = _word_rules(options.tokenizer, known, sample) if metrics else PTB
    evaluator = Evaluator(
        texts,
        metrics,
        skip_absent_positions=options.skip_absent_positions,
        official=options.official,
        rules=rules,
    )
    signature = _describe_corpus(pairing, texts) | ({"tok": rules.signature} if metrics else {})
    signature |= {"scale": "100", "scorer": "pycocoevalcap" if options.official else "paracap"}
    if "cider" in metrics:
        evaluator.frequencies, signature["idf"] = _frequencies(options, rules)
    if "sentence_level" in metrics:
        signature["absent-sentences"] = "skipped" if options.skip_absent_positions else "zero"
    if "meteor" in metrics:
        signature["meteor"] = "1.5"
    if "diagnostics" in metrics:
        evaluator.is_english = is_english(sample)
        if references is not None and (evaluator.is_english or options.objects is not None):
            objects, origin = _objects(options.objects, known.store, texts, rules)
            evaluator.objects, signature["objects"] = frozenset(objects), f"{origin}-{digest(objects)}"
    fields = chain(signature.items(), *(metric.signature(images).items() for metric in instances))
    signed = "|".join(f"{key}:{value}" for key, value in fields)
    scores = []
    for run in pairing.runs:
        evaluation = evaluator.evaluate(run)
        for metric in instances:
            evaluation.add_metric(metric, run, images)
        scores.append(Scores(evaluation, images, run, signed, rules))
    return scores


def _without_cider(metrics: tuple[str, ...], is_alone: bool) -> tuple[str, ...]:
    fault = "one image has no CIDEr, which weighs an n-gram by how few images have it; "
    fault += "score more images, or give `score` other references as --idf"
    if is_alone:
        raise ParacapError(fault)
    log.warning("Left out CIDEr: %s.", fault)
    return tuple(name for name in metrics if name != "cider")


def _images_of(pairing: Pairing, options: ScoringOptions) -> ScoredImages:
    known = pairing.references
    texts = [known.texts_of(image)[: 1 if options.first_reference else None] for image in pairing.ids]
    return ScoredImages(pairing.ids, texts, known.photo_names())


def _checked(metric: Metric, pairing: Pairing, options: ScoringOptions) -> Pairing:
    """With `subset`, less the images whose photos or true objects are missing."""
    try:
        metric.check(_images_of(pairing, options))
    except MissingImagesError as error:
        if len(error.ids) == len(pairing.ids):
            raise
        if not options.subset:
            raise ParacapError(f"{error}, or pass --subset to score only the others") from None
        log.warning("Scoring a subset, since %s.", str(error).rpartition(";")[0])
        return pairing.without(set(error.ids))
    return pairing


def _word_rules(asked: str | None, known: References, texts: list[str]) -> WordRules:
    if asked is not None:
        return word_rules(asked)
    if known.store is not None:  # `prepare` has checked its texts
        return known.store.word_rules
    check_suited(texts, PTB.tokens, known.name, "--tokenizer")
    return PTB


def _describe_corpus(pairing: Pairing, texts: list[list[str]]) -> dict[str, str]:
    images, whole_split = len(texts), len(pairing.references.splits[pairing.split])
    fewest, most = min(map(len, texts)), max(map(len, texts))
    return {
        "paracap": __version__,
        "split": pairing.split,
        "images": str(images) if images == whole_split else f"{images}-of-{whole_split}",
        "refs": str(most) if fewest == most else f"{fewest}-{most}",
        "data": digest([" ".join(text.split()) for own in texts for text in own] or pairing.ids),
    }


def _frequencies(options: ScoringOptions, rules: WordRules) -> tuple[DocumentFrequencies | None, str]:
    """Return CIDEr's document frequencies, None for those of the scored references, and their name."""
    if options.idf is None:
        return None, "references"
    if options.official:
        raise ParacapError("the toolkit takes its IDF from the scored references; drop --idf or --official")
    other = References.read(options.idf, options)
    texts = [other.texts_of(image) for image in other.splits.get("train") or other.splits[EVERY_SPLIT]]
    if len(texts) == 1:
        raise ParacapError(
            f"{other.name} has one image, which makes every IDF zero; pass --idf more references"
        )
    frequencies = DocumentFrequencies.from_references([list(map(rules.tokens, own)) for own in texts])
    return frequencies, f"{len(texts)}-images-{digest(text for own in texts for text in own)}"


def _objects(
    given: PathLike | Iterable[str] | None, store: Store | None, references: list[list[str]], rules: WordRules
) -> tuple[set[str], str]:
    """Return the words that count for coverage, and where they came from."""
    if given is not None:
        lines = [read_contents(existing(given)).text] if isinstance(given, str | os.PathLike) else given
        objects = {word for line in lines for word in rules.words(normalize("NFC", line).replace(",", " "))}
        if not objects:
            raise ParacapError(
                f"{name_of(given, 'the list of objects')} holds no words; give one on each line"
            )
        return objects, "given"
    if store is not None and store.splits.get("train") and store.word_rules == rules:
        return set(training_objects(store)), "train"
    # This tagger needs no download, so every machine finds the same nouns.
    tagger = load_tagger("textblob")
    sentences = [
        rules.words(sentence) for own in references for text in own for sentence in rules.sentences(text)
    ]
    return set(frequent_nouns((words, tagger.tag(words)) for words in sentences)), "references"

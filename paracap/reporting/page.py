"""The report: one HTML page that holds its own pictures, style and script."""

import base64
import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

import jinja2
import numpy as np
from matplotlib.figure import Figure

from paracap.captioning.caption import Caption
from paracap.evaluation.compare import compare_scores
from paracap.evaluation.labels import LABELS, PARAGRAPH_LEVEL, label_of
from paracap.evaluation.score import Scores
from paracap.metrics.verdict import ADVICE, failures
from paracap.reporting.attention import ON_BOXES, ON_PHOTO, OUTLINE, plot_attention
from paracap.reporting.curves import plot_histories
from paracap.reporting.figures import as_png
from paracap.reporting.gallery import (
    Card,
    Picture,
    ScoredParagraph,
    evenly_ranked,
    ranking_scores,
    readable_photo,
    sort_keys,
)
from paracap.reporting.history import History
from paracap.reporting.regions import draw_regions
from paracap.reporting.scores import plot_by_position, plot_gains
from paracap.reporting.topics import has_topics, plot_topics
from paracap.text.display import counted
from paracap.text.sentences import sentence_spans
from paracap.text.word_rules import WordRules
from paracap.vision.photos import data_uri, photo_uri

_DPI, _CSS_PIXELS_PER_INCH = 144, 100
_DIFFERING = 8  # images


@dataclass(frozen=True)
class Run:
    """A system's results, with a caption for each scored image."""

    name: str
    settings: str  # the architecture and how it decoded
    captions: Sequence[Caption]
    scores: Scores
    grounding_gap: float | None = None  # only a checkpoint has one

    @classmethod
    def of_predictions(cls, name: str, scores: Scores) -> "Run":
        sentences = ([text[start:end] for start, end in sentence_spans(text)] for text in scores.predictions)
        captions = [
            Caption(own or text.split(), separator=scores.word_rules.separator)
            for own, text in zip(sentences, scores.predictions, strict=True)
        ]
        return cls(name, "", captions, scores)

    @property
    def failures(self) -> list[str]:
        if self.grounding_gap is None:
            return []
        return failures(self.grounding_gap, [caption.text for caption in self.captions])


@dataclass(frozen=True)
class Images:
    """What the runs were scored on."""

    title: str
    ids: Sequence[str]
    references: Sequence[Sequence[str]]
    photos: Mapping[str, Path]  # by id, of those that have one
    word_rules: WordRules

    def showable(self) -> np.ndarray:
        """The places of those with a photo, or of all if none has one."""
        with_photos = [place for place, image in enumerate(self.ids) if image in self.photos]
        return np.array(with_photos or range(len(self.ids)))


def render_page(
    runs: Sequence[Run],
    images: Images,
    histories: Mapping[str, History],
    gallery: int,
    nearest: Scores | None,
) -> str:
    """Several runs are compared with the first, and all with the `nearest` neighbour."""
    summary = compare_scores({run.name: run.scores for run in runs}) if len(runs) > 1 else runs[0].scores
    keys = sort_keys(runs[0].scores)
    places = images.showable() if gallery < len(images.ids) else np.arange(len(images.ids))
    shown = places[evenly_ranked(ranking_scores(runs[0].scores)[places], gallery)].tolist()
    headline = [key for key in keys[:3] if key in PARAGRAPH_LEVEL]
    headline += [key for key in ("chair_i", "chair_recall", "retrieval_at_1") if key in runs[0].scores]
    differing = _differing(runs, images, headline[0] if headline else None)
    cards = [_card(runs, images, place) for place in shown]
    source, style, script = (
        files(__package__).joinpath("templates", f"report.{ending}").read_text(encoding="utf-8")
        for ending in ("html", "css", "js")
    )
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment.from_string(source).render(
        runs=runs,
        advice=ADVICE,
        nearest=nearest,
        headline={key: LABELS[key] for key in headline},
        marks=runs[0].scores.marks,
        examples=[_opening_example(runs, images, place) for place in _typical(runs[0], images)],
        differing=[_opening_example(runs, images, place) for place in differing],
        images=images,
        image_count=counted(len(images.ids), "image"),
        tables=summary.tables(),
        signature=summary["signature"],
        plots=[_embed(*plot) for plot in _plots(runs, images, histories, _example(runs[0], images, shown))],
        cards=cards,
        sort_keys={key: label_of(key) for key in keys},
        lights={"photo": ON_PHOTO, "boxes": ON_BOXES, "outline": OUTLINE},
        style=style,
        script=script,
        script_digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _typical(run: Run, images: Images) -> list[int]:
    """Images at the quartiles of the run's scores."""
    places = images.showable()
    spread = places[evenly_ranked(ranking_scores(run.scores)[places], 5)].tolist()
    return spread[1:-1] if len(spread) == 5 else spread[:3]


def _differing(runs: Sequence[Run], images: Images, key: str | None) -> list[int]:
    """The images on which the runs' scores under `key` lie furthest apart, or else share the fewest words."""

    def difference(place: int) -> float:
        if key:
            return np.ptp([run.scores.per_image[key][place] for run in runs])
        words = [set(images.word_rules.tokens(run.scores.predictions[place])) for run in runs]
        every = set.union(*words)
        return len(every - set.intersection(*words)) / max(1, len(every))

    differences = {place: difference(place) for place in images.showable().tolist()}
    return sorted(filter(differences.get, differences), key=differences.__getitem__, reverse=True)[
        :_DIFFERING
    ]


def _opening_example(runs: Sequence[Run], images: Images, place: int) -> tuple[int, str | None]:
    """The image's place, and its picture as an `src`."""
    image_id, first = images.ids[place], runs[0].captions[place]
    photo = readable_photo(images.photos.get(image_id))
    picture = draw_regions(first.boxes, first.size, photo) if photo or first.boxes is not None else None
    return place, photo_uri(picture) if picture else None


def _card(runs: Sequence[Run], images: Images, place: int) -> Card:
    image_id = images.ids[place]
    picture = Picture.of(runs[0].captions[place], readable_photo(images.photos.get(image_id)))
    paragraphs = [
        ScoredParagraph.of(run.captions[place], run.scores, place, images.word_rules) for run in runs
    ]
    return Card(image_id, picture, paragraphs, images.references[place])


def _example(run: Run, images: Images, shown: Sequence[int]) -> int:
    """The best of the gallery that has a photo, if any has, and three regions to choose among."""

    def suitability(place: int) -> tuple[bool, int]:
        boxes = run.captions[place].boxes
        return images.ids[place] in images.photos, 0 if boxes is None else min(len(boxes), 3)

    return max(shown, key=suitability)


def _embed(title: str, note: str, figure: Figure) -> dict[str, object]:
    width = round(figure.get_figwidth() * _CSS_PIXELS_PER_INCH)
    return {"title": title, "note": note, "address": data_uri(as_png(figure, _DPI), "png"), "width": width}


def _plots(
    runs: Sequence[Run], images: Images, histories: Mapping[str, History], example: int
) -> Iterator[tuple[str, str, Figure]]:
    """The title, note and figure of each plot that the scores, the architectures and the store allow."""
    scores = {run.name: run.scores for run in runs}
    if len(runs) > 1 and PARAGRAPH_LEVEL.keys() & runs[0].scores.keys():
        note = "The table of differences gives their intervals."
        yield "Gains", note, plot_gains(scores, runs[0].name)
    if "by_position" in runs[0].scores:
        note = "Each sentence against the reference's sentence in the same place, with 95% bands."
        yield "Scores by sentence position", note, plot_by_position(scores)
    if histories:
        note = "The grounding gap is how much the loss rises with another image's regions."
        yield "Training", note, plot_histories(histories)
    photo = readable_photo(images.photos.get(images.ids[example]))
    for run in runs:
        caption = run.captions[example]
        if caption.attention is not None and caption.boxes is not None:
            note = f"Image {images.ids[example]}. The more attention a region has, the more it is lit."
            yield f"Attention of {run.name}", note, plot_attention(caption, photo)
    for run in runs:
        if has_topics(run.captions):
            note = (
                "A point is a sentence's topic vector. Each cluster is named by its most distinctive words."
            )
            yield f"Topics of {run.name}", note, plot_topics(run.captions)

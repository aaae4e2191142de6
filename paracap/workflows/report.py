"""From anyone's predictions, or from checkpoints, to one HTML page."""

import logging
import os
from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from paracap.bounds import Count, require
from paracap.data.readers.formats.paths import PathLike, Paths, all_existing
from paracap.data.store import Store
from paracap.errors import ParacapError
from paracap.evaluation.compare import named_runs
from paracap.evaluation.labels import name_runs
from paracap.evaluation.layout import Texts, as_store
from paracap.evaluation.pairing import pair
from paracap.evaluation.score import ScoringOptions, score_runs
from paracap.metrics.base import ScoredImages
from paracap.outputs import CHECKPOINT, EXPORT, REPORT
from paracap.reporting import GALLERY_IMAGES
from paracap.reporting.page import Images, Run, render_page
from paracap.text.display import counted, listed, printable, quoted
from paracap.vision.album import Album
from paracap.workflows.nearest import nearest_neighbour

log = logging.getLogger(__name__)


def report(
    runs: PathLike | Sequence[PathLike] | Mapping[str, Texts],
    data: Store | PathLike | None = None,
    out: PathLike = "report.html",
    *,
    references: Texts | None = None,
    images: Paths | None = None,
    gallery: int = GALLERY_IMAGES,
    progress: bool = True,
    **options: Any,
) -> Path:
    """Write the runs' scores, plots and gallery as one self-contained page. Return its path.

    Args:
        runs: Files of predictions, or checkpoints, as a list or under names. The first is the baseline.
        data: For checkpoints: the store whose test split, or `split`, they caption. It has the references.
        out: The HTML file.
        references: A file or store with one or more paragraphs for each image.
        images: The photos' folders. Unlike in `score`, they do not add the metric `image_text`.
        gallery: The most images in the gallery. The scores are always of all images.
        progress: Show progress on standard error.
        options: Those of `ScoringOptions`, and those of `Decoding`, which replace every checkpoint's own.
    """
    out = Path(out).expanduser()
    if out.is_dir() or out.suffix.lower() not in (".html", ".htm"):
        raise ParacapError(f"{printable(out)} is no place for a page; name a file such as report.html")
    REPORT.check(out)
    require(Count, gallery=gallery)
    if data is not None and references is not None:
        raise ParacapError("the store of --data has the references; drop it or --references")
    source = references if data is None else Store.of(data)
    folders = all_existing(images) if images else None
    own = {field.name: options.pop(field.name) for field in fields(ScoringOptions) if field.name in options}
    is_scored = any(map(own.get, ("metrics", "encoder", "checker", "detector", "server")))
    scoring = ScoringOptions(**own, images=folders if is_scored else None)
    names, instances = scoring.select(source is not None, progress, always=["diagnostics"])
    scoring = replace(scoring, metrics=[*names, *instances])
    named = _named(runs)
    paths = {name: path for name, run in named.items() if (path := _as_checkpoint(run))}
    texts: dict[str, Texts] = {name: run for name, run in named.items() if name not in paths}
    store, models, baseline, photos = None if source is None else as_store(source), None, {}, None
    if paths:
        from paracap.workflows.report_checkpoints import Checkpoints  # predictions do without torch

        if store is None:
            raise ParacapError(
                f"{quoted(next(iter(paths)))} is a checkpoint; name a store to caption with --data"
            )
        split = scoring.split or "test"
        scoring = replace(scoring, split=split)
        # Whatever can be refused is refused before the captioning.
        wanted = ScoredImages(store.split(split), list(map(store.texts, store.split(split))))
        if texts:
            pair(texts, store, scoring, split, scoring.subset)
        for metric in () if scoring.subset else instances:
            metric.check(wanted)
        photos = _photos_of(wanted, folders, store)
        models = Checkpoints(paths, store, split, scoring.device, options)
        texts |= {name: models.caption(name, progress) for name in paths}
        if len(store.splits["train"]) > 1:
            baseline = {f"the baseline of {', '.join(named)}": nearest_neighbour(store, split)}
    elif options:
        raise ParacapError(f"predictions are not decoded again; drop {listed(options)}")

    scores = score_runs({name: texts[name] for name in named} | baseline, source, scoring)
    shown = [
        models.run(name, result) if models and name in paths else Run.of_predictions(name, result)
        for name, result in zip(named, scores, strict=False)
    ]
    scored = scores[0].scored_images
    title = counted(len(scored.ids), "image")
    if store and scoring.split:
        title = f"the {scoring.split} split of {store.path.resolve().name}"
    photos = _photos_of(scored, folders, store) if photos is None else photos
    page = render_page(
        shown,
        Images(title, scored.ids, scored.references, photos, scores[0].word_rules),
        models.histories() if models else {},
        gallery,
        scores[-1] if baseline else None,
    )
    with REPORT.writing(out) as file:
        file.write(page.encode(errors="replace"))
    return out


def _named(runs: PathLike | Sequence[PathLike] | Mapping[str, Texts]) -> Mapping[str, Texts]:
    if not runs:
        raise ParacapError("no checkpoint or predictions are named; give some, such as run/best.ckpt")
    if isinstance(runs, Mapping):
        return {str(name): run for name, run in runs.items()}
    several = [runs] if isinstance(runs, str | os.PathLike) else runs
    return name_runs(several) if any(map(_as_checkpoint, several)) else named_runs(several)


def _as_checkpoint(run: Texts) -> Path | None:
    path = Path(run).expanduser().absolute() if isinstance(run, str | os.PathLike) else None
    return (
        path if path and (path.suffix == ".ckpt" or CHECKPOINT.is_own(path) or EXPORT.is_own(path)) else None
    )


def _photos_of(images: ScoredImages, folders: Paths | None, store: Store | None) -> dict[str, Path]:
    if not folders:
        return {}
    ids, album = images.ids, Album(folders, store or images.ids, images.files)
    named = [image for image in ids if image in album]
    if not named:
        raise ParacapError(
            f"no photo is of an image of this split: its ids look like {quoted(ids[0])}, and the photos like "
            f"{quoted(album.photos[0].name)}; check --images and --split"
        )
    if len(named) < len(ids):
        log.warning(
            "No photo was found for %s of %s.", f"{len(ids) - len(named):,}", counted(len(ids), "image")
        )
    found = {}
    for image in named:
        try:
            found[image] = album.photo_of(image)
        except ParacapError as error:
            log.warning("The image %s is shown without its photo: %s.", quoted(image), error)
    return found

"""From checkpoints and a store to one HTML page."""

import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from paracap.bounds import Count, require
from paracap.captioning.caption import Caption
from paracap.captioning.captioner import Captioner
from paracap.captioning.loading import load
from paracap.data.readers.formats.paths import PathLike, Paths, all_existing
from paracap.data.readers.true_objects import Synonyms
from paracap.data.store import Store
from paracap.decoding import Decoding
from paracap.errors import ParacapError
from paracap.evaluation.labels import name_runs
from paracap.evaluation.score import ScoringOptions, score_runs
from paracap.metrics.base import ScoredImages
from paracap.metrics.meteor import check_meteor
from paracap.metrics.selection import Metrics
from paracap.models.base.validation import gap_on_split
from paracap.outputs import REPORT
from paracap.progress import progress_bar
from paracap.reporting import GALLERY_IMAGES, history
from paracap.reporting.curves import COLUMNS
from paracap.reporting.page import Images, Run, render_page
from paracap.text.display import counted, printable, quoted
from paracap.vision.album import Album
from paracap.vision.devices import Device
from paracap.workflows.nearest import nearest_neighbour

log = logging.getLogger(__name__)


def report(
    checkpoints: PathLike | Sequence[PathLike] | Mapping[str, PathLike],
    data: Store | PathLike,
    out: PathLike = "report.html",
    *,
    split: str = "test",
    images: PathLike | Iterable[PathLike] | None = None,
    gallery: int = GALLERY_IMAGES,
    metrics: Metrics | None = None,
    true_objects: Paths | Mapping[Any, Any] | None = None,
    synonyms: Synonyms | None = None,
    encoder: PathLike | None = None,
    device: Device = None,
    progress: bool = True,
    **decoding: Any,
) -> Path:
    """Caption a split, and write its scores, plots and gallery as one self-contained page. Return its path.

    Args:
        checkpoints: One, or several to compare with the first, as a list or under names.
        data: The store whose images are captioned.
        out: The HTML file.
        split: The store's split.
        images: The photos' folders. Without them the gallery shows bare boxes.
        gallery: The most images in the gallery. The scores are always of the whole split.
        metrics, true_objects, synonyms, encoder: As for `score`, but `images` alone do not add `image_text`.
        device: Such as `cpu` or `cuda:1`. By default a GPU, if there is one.
        progress: Show progress on standard error.
        decoding: Options of `Decoding`, which replace those of every checkpoint.
    """
    out = Path(out).expanduser()
    if out.is_dir() or out.suffix.lower() not in (".html", ".htm"):
        raise ParacapError(f"{printable(out)} is no place for a page; name a file such as report.html")
    REPORT.check(out)
    require(Count, gallery=gallery)
    folders = all_existing(images) if images else None
    names, instances = ScoringOptions(
        metrics,
        true_objects=true_objects,
        synonyms=synonyms,
        images=folders if metrics or encoder else None,
        encoder=encoder,
        device=device,
    ).select(progress=progress)
    if names == ("meteor",) and not instances:
        check_meteor()  # among other metrics, a missing Java is only a warning
    store = Store.of(data)
    ids = store.split(split)
    references = [store.texts(image) for image in ids]
    for metric in instances:
        metric.check(ScoredImages(ids, references))
    photos = _photos_of(ids, Album(folders, store)) if folders else {}
    paths = _named(checkpoints)
    captioners = {name: _ready(path, store, device, decoding) for name, path in paths.items()}

    captions = {name: _caption(one, store, ids, progress) for name, one in captioners.items()}
    texts = {name: dict(zip(ids, map(str, own), strict=True)) for name, own in captions.items()}
    # In the same call, so that one JVM scores all.
    baseline = {}
    if len(store.splits["train"]) > 1:
        baseline[f"the baseline of {', '.join(texts)}"] = nearest_neighbour(store, split)
    scores = score_runs(texts | baseline, store, ScoringOptions([*names, *instances], split))
    runs = [
        Run(name, _describe(one), captions[name], own, gap_on_split(one.model, store, split))
        for (name, one), own in zip(captioners.items(), scores, strict=False)
    ]
    scored = Images(
        f"the {split} split of {store.path.resolve().name}", ids, references, photos, store.word_rules
    )
    page = render_page(runs, scored, _histories(paths), gallery, scores[-1] if baseline else None)
    with REPORT.writing(out) as file:
        file.write(page.encode(errors="replace"))
    return out


def _named(checkpoints: PathLike | Sequence[PathLike] | Mapping[str, PathLike]) -> dict[str, Path]:
    if not checkpoints:
        raise ParacapError("no checkpoint is named; give one, such as run/best.ckpt")
    if isinstance(checkpoints, Mapping):
        return {str(name): Path(path).expanduser().absolute() for name, path in checkpoints.items()}
    return name_runs([checkpoints] if isinstance(checkpoints, str | os.PathLike) else checkpoints)


def _ready(path: Path, store: Store, device: Device, decoding: Mapping[str, Any]) -> Captioner:
    """A captioner that is known to fit the store and the options, before any other has begun."""
    captioner = load(path, device)
    model = captioner.model
    model.spec.check_extractor(store)
    model.decoding = model.decoding.changed(**decoding)
    model.generator.constraints()
    return captioner


def _caption(captioner: Captioner, store: Store, ids: Sequence[str], progress: bool) -> list[Caption]:
    captions = []
    with progress_bar("Captions", len(ids), shown=progress) as advance:
        for caption in captioner.backend.write_stored(store, ids, True):
            captions.append(caption)
            advance()
    return captions


def _describe(captioner: Captioner) -> str:
    settings, usual = asdict(captioner.model.decoding), asdict(Decoding())
    method = settings.pop("method")
    changed = [f"{name} {value}" for name, value in settings.items() if value != usual[name]]
    return ", ".join([type(captioner.model).__name__, f"{method} decoding", *changed])


def _photos_of(ids: Sequence[str], album: Album) -> dict[str, Path]:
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


def _histories(checkpoints: Mapping[str, Path]) -> dict[str, history.History]:
    """Of each folder once, under the names of its checkpoints. A copied checkpoint has none."""
    histories = {}
    for folder in dict.fromkeys(path.parent for path in checkpoints.values()):
        names = " and ".join(name for name, path in checkpoints.items() if path.parent == folder)
        if (folder / history.FILE).exists():
            try:
                histories[names] = history.read_history(folder, COLUMNS)
            except ParacapError as error:
                log.warning("Going on without the training curves: %s.", error)
    return histories

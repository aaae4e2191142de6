"""`prepare`: from users' annotations, and their photos or region features, to a store."""

import filecmp
import hashlib
import json
import logging
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from itertools import combinations
from pathlib import Path
from typing import NoReturn

from paracap.data.feature_source import as_stored
from paracap.data.features import FeatureFiles, RegionSource
from paracap.data.readers.annotations import Annotation, read_annotations
from paracap.data.readers.catalogue import Catalogue
from paracap.data.readers.formats.paths import PathLike, Paths, existing, natural_order
from paracap.data.readers.split_files import read_split_files
from paracap.data.readers.splits import check_fractions, draw_splits, splits_from_column, splits_from_files
from paracap.data.readers.word_lists import read_vocabulary
from paracap.data.records import SPLITS
from paracap.data.store import Store
from paracap.data.store.writer import StoreWriter
from paracap.errors import ParacapError
from paracap.progress import progress_bar
from paracap.text.display import counted, listed, printable, quoted
from paracap.text.suitability import check_suited
from paracap.text.tagging import TAGS, load_tagger
from paracap.text.vocabulary import Vocabulary
from paracap.text.word_rules import PTB, WordRules, word_rules
from paracap.vision import DEFAULT_EXTRACTOR
from paracap.vision.source import PhotoFiles, require_readable
from paracap.workflows.prepare.filling import TextTally, copy_regions
from paracap.workflows.prepare.paragraphs import PARAGRAPH_CHOICES, make_paragraphs, with_words
from paracap.workflows.prepare.phrases import RegionPhraseFiles

log = logging.getLogger(__name__)


def prepare(
    annotations: Paths,
    features: Paths | RegionSource | None = None,
    *,
    out: PathLike,
    images: Paths | None = None,
    extractor: PathLike | None = None,
    regions: int | None = None,
    device: str | None = None,
    bfloat16: bool = False,
    splits: Paths | None = None,
    id_column: str | None = None,
    text_column: str | None = None,
    split_column: str | None = None,
    encoding: str | None = None,
    paragraphs: str = "all",
    image_list: PathLike | None = None,
    phrases: Paths | None = None,
    skip_missing: bool = False,
    skip_empty: bool = False,
    float16: bool = False,
    words: str | None = None,
    min_count: int = 4,
    vocabulary: Vocabulary | PathLike | None = None,
    tagger: str = "auto",
    val_fraction: float = 0.1,
    test_fraction: float = 0.1,
    seed: int = 0,
    progress: bool = True,
) -> Store:
    """Build a store at `out`. One that is there already is replaced only once the new one is complete.

    Args:
        annotations: Paragraphs as JSON, JSON Lines, CSV, TSV, xlsx or Parquet, or a folder of text files.
        features: Regions as TSV, npz, npy, HDF5 or LMDB: files, shards or folders. In Python, also any
            `RegionSource`.
        out: The store's folder. A store that is there is replaced.
        images: Photos or their folders, instead of `features`. An interrupted run goes on where it stopped.
        extractor: What turns photos into regions: a Hugging Face vision encoder or DETR, by hub id or folder,
            or a torchvision Faster R-CNN such as `fasterrcnn_resnet50_fpn`.
        regions: How many a photo gets: a detector's boxes, or the cells of a square grid.
        device: The extractor's, such as `cpu` or `cuda:1`. By default a GPU, if there is one.
        bfloat16: Extract faster and less exactly, on a device that is built for it.
        splits: Split files, or their folder. Without them, the annotations' splits or else a seeded draw.
        id_column, text_column, split_column: The name of the annotations' column or key, if it is unusual.
        encoding: The encoding of text files that are not Unicode, such as cp1251 or mac-roman.
        paragraphs: Keep `all` of an image's texts, only the `first`, or `join` them into one.
        image_list: The images of a DenseCap HDF5 file, a line for each row.
        phrases: A text for each region, which `RttGan` attends to: an image's rows, in its regions' order.
        skip_missing: Leave out images that have no readable photo or no features, instead of stopping.
        skip_empty: Leave out texts that have no words, instead of stopping.
        float16: Store the features at half the size.
        words: `ptb`, `spaces` or `characters`. By default that of a `vocabulary` store, or else `ptb`.
        min_count: How often a word must occur in the training split to enter the vocabulary.
        vocabulary: One to reuse instead: a store, a word list or a `Vocabulary`.
        tagger: `nltk`, `textblob`, or `auto` for NLTK's where that can be fetched. Both are English.
        val_fraction, test_fraction: This split's share of the images, where the splits are drawn.
        seed: The seed of that draw.
        progress: Show progress on standard error.
    """
    _check_settings(paragraphs, min_count, splits, split_column)
    check_fractions(val_fraction, test_fraction)
    source = _source(features, image_list, images, extractor, regions, device, bfloat16)
    rules, vocabulary = _rules_and_vocabulary(words, vocabulary, encoding)

    # Whatever can be refused quickly is checked before the features, which may take hours.
    rows = read_annotations(
        annotations,
        id_column=id_column,
        text_column=text_column,
        split_column=split_column,
        encoding=encoding,
        allow_empty=True,
    )
    rows = with_words(rows, rules, skip_empty)
    if words is None and rules == PTB:
        check_suited([row.text for row in rows], PTB.words, "the annotations", "--words")
    rows_of = _by_image(rows)
    catalogue = Catalogue(rows)
    split_of = _given_splits(rows, catalogue, splits, encoding)
    needed = set(split_of or rows_of)
    if split_of and vocabulary is None:
        _check_has_training(split_of.values())
    wanted = [rows_of[image_id][0] for image_id in rows_of if image_id in needed]
    if isinstance(source, PhotoFiles):
        _check_has_photos(source, wanted, catalogue, skip_missing)
    phrase_files = None if phrases is None else RegionPhraseFiles(phrases, catalogue, encoding)
    float16 = float16 or bool(source.description.get("patches"))  # which it holds exactly
    description = as_stored(source.description, float16)
    description.pop("phrases", None)  # of a store, only the regions are copied
    description |= {"phrases": True} if phrase_files else {}

    with StoreWriter(Path(out).expanduser(), _resume_key(source, needed, float16)) as writer:
        chosen_tagger = load_tagger(tagger)
        unneeded = copy_regions(source, writer, catalogue, needed, float16=float16, progress=progress)
        missing = [row for row in wanted if row.id not in writer.shapes]
        _account_for(missing, unneeded, source, skip_missing and bool(writer.shapes))
        ids = sorted(writer.shapes, key=natural_order)
        split_of = split_of or draw_splits(ids, seed, val_fraction, test_fraction)

        if phrase_files:
            phrase_files.require(ids)
            for image_id in ids:
                writer.add_phrases(image_id, phrase_files.of(image_id, writer.shapes[image_id][0], rules))

        tally = TextTally()
        with progress_bar("Paragraphs", len(ids), shown=progress) as advance:
            for image_id in ids:
                made = make_paragraphs(rows_of[image_id], paragraphs, rules, chosen_tagger)
                writer.add_paragraphs(image_id, made)
                tally.add(image_id, made, is_training=split_of[image_id] == "train")
                advance()
        if vocabulary is None:
            _check_has_training(split_of[image_id] for image_id in ids)
            vocabulary = _build_vocabulary(tally, min_count)

        members = {split: [image_id for image_id in ids if split_of[image_id] == split] for split in SPLITS}
        return writer.publish(
            {
                "splits": members,
                "paragraph_counts": {
                    split: [tally.paragraph_counts[image_id] for image_id in members[split]]
                    for split in SPLITS
                },
                "feature_dim": writer.shapes[ids[0]][1],
                "feature_dtype": "float16" if float16 else "float32",
                "feature_source": description,
                "vocabulary": vocabulary.words,
                "words": rules.name,
                "tagger": chosen_tagger.name,
                "tags": TAGS,
                "statistics": tally.statistics(vocabulary, [count for count, _ in writer.shapes.values()]),
            }
        )


def _check_settings(paragraphs: str, min_count: int, splits: Paths | None, split_column: str | None) -> None:
    if paragraphs not in PARAGRAPH_CHOICES:
        raise ParacapError(
            f"--paragraphs is {quoted(paragraphs)}; choose one of {', '.join(PARAGRAPH_CHOICES)}"
        )
    if min_count < 1:
        raise ParacapError(f"--min-count is {min_count}; give 1 to keep every word, or more to keep fewer")
    if splits is not None and split_column is not None:
        raise ParacapError("--splits and --split-column both give the splits; pass only one")


def _source(
    features: Paths | RegionSource | None,
    image_list: PathLike | None,
    images: Paths | None,
    extractor: PathLike | None,
    regions: int | None,
    device: str | None,
    bfloat16: bool,
) -> RegionSource:
    if images is not None and features is None:
        if image_list is not None:
            raise ParacapError("--image-list names the rows of a feature file; drop it with --images")
        return PhotoFiles(images, extractor or DEFAULT_EXTRACTOR, regions, device, bfloat16)
    if images is not None or features is None:
        raise ParacapError("the regions come from either --images or --features; pass one of them")
    if (extractor, regions, device) != (None, None, None):
        raise ParacapError("--extractor, --regions and --device are for --images; drop them with --features")
    if bfloat16:
        raise ParacapError("--bfloat16 is for --images; to store features at half the size, pass --float16")
    return features if isinstance(features, RegionSource) else FeatureFiles(features, image_list)


def _rules_and_vocabulary(
    words: str | None, vocabulary: Vocabulary | PathLike | None, encoding: str | None
) -> tuple[WordRules, Vocabulary | None]:
    rules = PTB if words is None else word_rules(words)
    if vocabulary is None or isinstance(vocabulary, Vocabulary):
        return rules, vocabulary
    path = existing(vocabulary)
    if not path.is_dir():
        return rules, read_vocabulary(path, encoding, rules)
    store = Store(path)
    if words is not None and rules != store.word_rules:
        raise ParacapError(
            f"the vocabulary of {path} was made with --words {store.word_rules.name}, not {words}; "
            "drop --words or --vocabulary"
        )
    return store.word_rules, store.vocabulary


def _by_image(rows: Sequence[Annotation]) -> dict[str, list[Annotation]]:
    rows_of = defaultdict(list)
    for row in rows:
        rows_of[row.id].append(row)
    return dict(rows_of)


def _given_splits(
    rows: Sequence[Annotation], catalogue: Catalogue, splits: Paths | None, encoding: str | None
) -> dict[str, str] | None:
    if splits is not None:
        return splits_from_files(read_split_files(splits, encoding), catalogue)
    return splits_from_column(rows) if any(row.split for row in rows) else None


def _check_has_training(splits: Iterable[str]) -> None:
    if "train" not in splits:
        raise ParacapError(
            "no image is in the training split, which the vocabulary comes from; "
            "check the splits, or reuse a vocabulary with --vocabulary"
        )


def _check_has_photos(
    source: PhotoFiles, wanted: Sequence[Annotation], catalogue: Catalogue, skip_missing: bool
) -> None:
    """Each image needs one photo that can be read. That shows before any is extracted."""
    photos_of = defaultdict(list)
    for photo in source.photos:
        photos_of[catalogue.find(photo.name)].append(photo)
    missing = [row for row in wanted if row.id not in photos_of]
    if missing and (not skip_missing or len(missing) == len(wanted)):
        _refuse_missing(missing, [photo.name for photo in photos_of[None]], source)
    for row in wanted:
        for one, other in combinations(photos_of[row.id], 2):
            is_same_view = catalogue.find_view(one.name) == catalogue.find_view(other.name)
            if is_same_view and not filecmp.cmp(one.path, other.path, shallow=False):
                raise ParacapError(
                    f"{row.place}: the image {quoted(row.name)} could be {printable(one.path)} or "
                    f"{printable(other.path)}; remove one, or name only the other's folder with --images"
                )
    if not skip_missing:
        require_readable([photo.path for row in wanted for photo in photos_of[row.id]])


def _resume_key(source: RegionSource, needed: Collection[str], float16: bool) -> str | None:
    if source.resume_key is None:
        return None
    return hashlib.sha256(json.dumps([source.resume_key, sorted(needed), float16]).encode()).hexdigest()


def _account_for(
    missing: Sequence[Annotation], unneeded: Sequence[str], source: RegionSource, may_skip: bool
) -> None:
    """Stop at, or tell of, the images that only one of the annotations and the features has."""
    if missing and not may_skip:
        _refuse_missing(missing, unneeded, source)
    if missing:
        names = listed([row.name for row in missing])
        log.warning("Left out %s without %s: %s.", counted(len(missing), "image"), _input_kind(source), names)
    if unneeded:
        log.warning(
            "Skipped the %s of %s without a paragraph or a split: %s.",
            *(_input_kind(source), counted(len(unneeded), "image"), listed(unneeded)),
        )


def _refuse_missing(missing: Sequence[Annotation], unneeded: Sequence[str], source: RegionSource) -> NoReturn:
    others = f" Its other ids look like {listed(unneeded, 2)}; is --id-column right?" if unneeded else ""
    raise ParacapError(
        f"{source} has no {_input_kind(source)} for {counted(len(missing), 'image')}: "
        f"{listed([row.name for row in missing])} (the first is at {missing[0].place}); "
        f"add them, or leave those images out with --skip-missing.{others}"
    )


def _input_kind(source: RegionSource) -> str:
    return "photos" if isinstance(source, PhotoFiles) else "features"


def _build_vocabulary(tally: TextTally, min_count: int) -> Vocabulary:
    vocabulary = Vocabulary.from_counts(tally.training_words, min_count)
    if not vocabulary.words:
        log.warning(
            "No word occurs %d times in the training split; lower --min-count before training.", min_count
        )
    return vocabulary

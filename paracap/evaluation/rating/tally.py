"""From filled sheets to the share of each source's paragraphs that passed for human."""

import logging
import math
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from typing import Any

from paracap.data.readers.formats.paths import PathLike, Paths, all_existing, existing, walk
from paracap.errors import ParacapError
from paracap.evaluation.rating.answers import BLANK, MACHINE, FilledSheet, read_sheets
from paracap.evaluation.rating.key import ANSWER, HUMAN, Key
from paracap.evaluation.tables import Table, TableReport
from paracap.metrics.sentence_level import NORMAL_95
from paracap.text.display import counted, listed
from paracap.version import __version__

log = logging.getLogger(__name__)


class Tally(TableReport):
    """What `paracap rating tally --json` prints, as a dict. It shows itself as a table.

    `["sources"][name]` holds the counts `human`, `machine` and `blank`, and `judged_human` with its
    `interval`, in percent of the answers. Those two are None for a source without answers.
    """

    def tables(self) -> list[Table]:
        rows = [
            [name, *_share_cells(source), *(f"{source[answer]:,}" for answer in (HUMAN, MACHINE, BLANK))]
            for name, source in self["sources"].items()
        ]
        header = ["Source", "Judged human (%)", "95% interval", "Human", "Machine", "Blank"]
        return [Table(f"Turing test, from {counted(self['sheets'], 'sheet')}", header, rows)]


def tally_rating(sheets: Paths, key: PathLike, *, encoding: str | None = None) -> Tally:
    """Count how often each source was judged human.

    Args:
        sheets: Filled sheets, as CSV or xlsx, or their folder.
        key: The `key.json` that was exported with them.
        encoding: The sheets' encoding, such as cp1252, where it cannot be detected.
    """
    known = Key.read(key)
    files = [file for path in all_existing(sheets) for file in (walk(path) if path.is_dir() else [path])]
    files = [file for file in all_existing(files) if not file.samefile(existing(key))]
    filled = [sheet for file in files for sheet in read_sheets(file, known, encoding)]
    answers = [answer for sheet in filled for answer in sheet.answers.items()]
    if all(answer == BLANK for _, answer in answers):
        raise ParacapError(f"no sheet has an answer; write human or machine under {ANSWER!r}, and save it")
    _warn_of_shared_items(filled)

    counts: dict[str, dict[str, Counter[str]]] = {source: defaultdict(Counter) for source in known.sources}
    for code, answer in answers + [(code, BLANK) for code in _deleted_items(dict(answers), known)]:
        item = known.items[code]
        counts[item.source][item.image_id][answer] += 1
    return Tally(
        sources={source: _source_result(by_image.values()) for source, by_image in counts.items()},
        sheets=len(filled),
        signature=f"paracap:{__version__}|study:{known.study}|sheets:{len(filled)}",
    )


def share_interval(images: Sequence[tuple[int, int]]) -> list[float]:
    """Wilson's 95% interval of a share, from each image's hits and answers.

    Raters of one paragraph tend to agree, so the answers count for no more than the independent ones that
    would vary as much (Kish's effective size).
    """
    hits, size = (float(sum(column)) for column in zip(*images, strict=True))
    share = hits / size
    variance = sum((own_hits - share * own) ** 2 for own_hits, own in images) / size**2
    size = min(size, share * (1 - share) / variance) if variance > 1e-12 else len(images)
    centre = (share * size + NORMAL_95**2 / 2) / (size + NORMAL_95**2)
    margin = NORMAL_95 * math.sqrt(share * (1 - share) * size + NORMAL_95**2 / 4) / (size + NORMAL_95**2)
    return [max(centre - margin, 0.0), min(centre + margin, 1.0)]


def _source_result(images: Collection[Counter[str]]) -> dict[str, Any]:
    totals = {answer: sum(image[answer] for image in images) for answer in (HUMAN, MACHINE, BLANK)}
    answered = [(image[HUMAN], count) for image in images if (count := image[HUMAN] + image[MACHINE])]
    if not answered:
        return {"judged_human": None, "interval": None, **totals}
    return {
        "judged_human": 100 * totals[HUMAN] / (totals[HUMAN] + totals[MACHINE]),
        "interval": [100 * bound for bound in share_interval(answered)],
        **totals,
    }


def _share_cells(source: dict[str, Any]) -> list[str]:
    if source["interval"] is None:
        return ["", ""]
    return [f"{source['judged_human']:.1f}", "[{:.1f}, {:.1f}]".format(*source["interval"])]


def _deleted_items(present: Collection[str], key: Key) -> list[str]:
    """The rows that are missing from the sheets that came back."""
    returned = {key.items[code].sheet for code in present}
    codes = [code for code, item in key.items.items() if item.sheet in returned and code not in present]
    if codes:
        log.warning("The sheets lack %s, counted as blank: %s.", counted(len(codes), "row"), listed(codes))
    return codes


def _warn_of_shared_items(sheets: Sequence[FilledSheet]) -> None:
    first_with: dict[str, str] = {}
    for sheet in sheets:
        if earlier := next((first_with[code] for code in sheet.answers if code in first_with), None):
            log.warning(
                "%s and %s have the same items, and count as two raters. If one is a copy, leave it out.",
                earlier,
                sheet.name,
            )
        first_with = dict.fromkeys(sheet.answers, sheet.name) | first_with

"""What the papers report: the rows that we implement, their published scores, and the claims on them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

from paracap.errors import ParacapError
from paracap.text.display import quoted


class Row(NamedTuple):
    """A recipe's best checkpoint, decoded by its own settings or with another trigram penalty."""

    label: str
    recipe: str
    trigram_penalty: int | None = None


class Claim(NamedTuple):
    """Such as "Bypass beats Baseline". It is tested separately on each metric."""

    row: Row
    verb: Literal["beats", "scores below", "repeats less than"]
    other: Row
    metrics: tuple[str, ...]


@dataclass(frozen=True)
class PaperTable:
    """`rows` gives each row's published scores in the order of `metrics`, or None if the text has none."""

    title: str
    metrics: tuple[str, ...]
    rows: Mapping[Row, tuple[float, ...] | None]
    claims: tuple[Claim, ...]
    figure: Literal["by_position", "gains"] | None = None


# Each recipe with a reward, and the recipe that is its cross-entropy phase.
FIRST_PHASE = {
    "baseline_incremental": "baseline",
    "bypass_incremental": "bypass_xe",
    "bypass": "bypass_xe",
    "updown_self_critical": "updown",
    "cae_lstm": "cae_lstm_xe",
}

IMAGE_FLAT = Row("Image-Flat", "image_flat")
HIERARCHICAL = Row("Regions-Hierarchical", "regions_hierarchical")
UP_DOWN = Row("Up-Down", "updown", trigram_penalty=0)
UP_DOWN_REWARDED = Row("Up-Down + self-critical", "updown_self_critical", trigram_penalty=0)
TDC = Row("TDC", "updown", trigram_penalty=2)  # Bypass Table 2 lists it under cross-entropy
BASELINE = Row("Baseline", "baseline")
TIME_NORM = Row("Baseline + TimeNorm", "baseline_timenorm")
BYPASS = Row("Bypass", "bypass_xe")
BASELINE_INCREMENTAL = Row("Baseline + incremental", "baseline_incremental")
INCREMENTAL = Row("Bypass + incremental", "bypass_incremental")
REPLACEMENT = Row("Bypass + replacement", "bypass")
LSTM_ATT = Row("LSTM-ATT", "lstm_att")
CAE_LSTM = Row("CAE-LSTM", "cae_lstm")
CE = Row("CE", "cae_encoder")
CE_RL = Row("CE+RL", "cae_lstm_xe")
CE_RL_SC = Row("CE+RL+SC", "cae_lstm")

PARAGRAPH = ("meteor", "cider", "bleu1", "bleu4")
SENTENCE = tuple(f"sentence_{key}" for key in ("meteor", "cider", "bleu4", "bleu3", "bleu2", "bleu1"))
# The Bypass paper takes these two for coherence, and BLEU for accuracy.
COHERENCE = ("sentence_meteor", "sentence_cider")
CAE = ("cider", "meteor", "bleu4")
IMMEDIATE, DELAYED = ("immediate_repetition",), ("delayed_repetition",)

# A claim leaves out any metric on which the paper's own scores contradict its text.
TABLES = {
    "bypass-table1": PaperTable(
        "Bypass, Table 1: sentence level, against other methods",
        SENTENCE,
        {
            TDC: (8.81, 72.20, 3.82, 6.47, 11.17, 21.39),
            REPLACEMENT: (10.48, 73.07, 3.94, 7.09, 12.65, 24.44),
        },
        (
            Claim(REPLACEMENT, "beats", TDC, COHERENCE),
            Claim(REPLACEMENT, "repeats less than", TDC, DELAYED),
        ),
        figure="by_position",
    ),
    "bypass-table2": PaperTable(
        "Bypass, Table 2: paragraph level, against other methods",
        PARAGRAPH,
        {
            IMAGE_FLAT: (12.82, 11.06, 34.04, 7.71),
            UP_DOWN: (13.66, 12.89, 32.78, 6.89),
            HIERARCHICAL: (15.95, 13.52, 41.90, 8.69),
            TDC: (15.63, 23.96, 37.29, 8.98),
            BYPASS: (15.77, 18.35, 40.23, 8.65),
            UP_DOWN_REWARDED: (13.63, 13.77, 29.67, 5.88),
            REPLACEMENT: (17.27, 26.04, 40.75, 9.05),
        },
        (
            Claim(BYPASS, "beats", IMAGE_FLAT, ("cider", "bleu4")),
            Claim(BYPASS, "beats", UP_DOWN, ("cider", "bleu4")),
            Claim(HIERARCHICAL, "beats", BYPASS, ("meteor", "bleu1")),
            Claim(BYPASS, "beats", HIERARCHICAL, ("cider",)),
            Claim(TDC, "beats", UP_DOWN, ("cider",)),
            Claim(BYPASS, "beats", TDC, ("bleu1",)),
            Claim(REPLACEMENT, "beats", BYPASS, ("cider",)),
            Claim(TDC, "repeats less than", UP_DOWN, IMMEDIATE),
            Claim(REPLACEMENT, "repeats less than", UP_DOWN, IMMEDIATE + DELAYED),
        ),
    ),
    "bypass-table3": PaperTable(
        "Bypass, Table 3: paragraph level, ablations",
        PARAGRAPH,
        {
            BASELINE: (15.48, 16.40, 38.83, 8.34),
            TIME_NORM: (15.39, 17.01, 38.73, 8.30),
            BYPASS: (15.77, 18.35, 40.23, 8.65),
            BASELINE_INCREMENTAL: (17.36, 18.51, 39.86, 8.46),
            INCREMENTAL: (17.11, 20.74, 41.14, 9.10),
            REPLACEMENT: (17.27, 26.04, 40.75, 9.05),
        },
        (
            Claim(BYPASS, "beats", BASELINE, PARAGRAPH),
            Claim(INCREMENTAL, "beats", BASELINE_INCREMENTAL, ("cider", "bleu1", "bleu4")),
            Claim(REPLACEMENT, "beats", BYPASS, ("cider",)),
            Claim(REPLACEMENT, "beats", INCREMENTAL, ("cider",)),
            Claim(BYPASS, "repeats less than", BASELINE, IMMEDIATE),
            Claim(REPLACEMENT, "repeats less than", BYPASS, DELAYED),
            Claim(REPLACEMENT, "repeats less than", BASELINE, DELAYED),
        ),
    ),
    "bypass-table4": PaperTable(
        "Bypass, Table 4: sentence level, ablations",
        SENTENCE,
        {
            BASELINE: (9.11, 71.39, 3.87, 6.79, 11.99, 22.79),
            TIME_NORM: (8.95, 70.53, 3.74, 6.62, 11.80, 22.71),
            BYPASS: (9.32, 71.93, 3.84, 6.95, 12.30, 23.51),
            BASELINE_INCREMENTAL: (9.91, 64.80, 3.36, 6.31, 11.68, 23.23),
            INCREMENTAL: (10.15, 71.64, 3.99, 7.20, 12.76, 24.24),
            REPLACEMENT: (10.48, 73.07, 3.94, 7.09, 12.65, 24.44),
        },
        (
            Claim(TIME_NORM, "scores below", BASELINE, (*COHERENCE, "sentence_bleu4", "sentence_bleu1")),
            Claim(BYPASS, "beats", TIME_NORM, (*COHERENCE, "sentence_bleu4", "sentence_bleu1")),
            Claim(REPLACEMENT, "beats", INCREMENTAL, COHERENCE),
            Claim(INCREMENTAL, "beats", REPLACEMENT, ("sentence_bleu4",)),
        ),
        figure="by_position",
    ),
    "cae-lstm-table1": PaperTable(
        "CAE-LSTM, Table 1: against other methods",
        CAE,
        {
            IMAGE_FLAT: (11.06, 12.82, 7.71),
            HIERARCHICAL: (13.52, 15.95, 8.69),
            LSTM_ATT: (20.17, 17.72, 8.72),
            CAE_LSTM: (25.15, 18.82, 9.67),
        },
        (
            Claim(HIERARCHICAL, "beats", IMAGE_FLAT, CAE),
            Claim(LSTM_ATT, "beats", HIERARCHICAL, CAE),
            Claim(CAE_LSTM, "beats", LSTM_ATT, CAE),
            Claim(CAE_LSTM, "repeats less than", LSTM_ATT, ("repeated_trigrams",)),
        ),
    ),
    "cae-lstm-fig5": PaperTable(
        "CAE-LSTM, Fig. 5: ablations",
        CAE,
        # The first and the last are rows of Table 1. The others are published only as a picture.
        {LSTM_ATT: (20.17, 17.72, 8.72), CE: None, CE_RL: None, CE_RL_SC: (25.15, 18.82, 9.67)},
        (
            Claim(CE, "beats", LSTM_ATT, CAE),
            Claim(CE_RL, "beats", CE, CAE),
            Claim(CE_RL_SC, "beats", CE_RL, (*CAE, "coverage")),
            Claim(CE_RL_SC, "repeats less than", LSTM_ATT, ("repeated_trigrams",)),
        ),
        figure="gains",
    ),
}
EVERY_TABLE = "all"


def choose_tables(names: Iterable[str]) -> dict[str, PaperTable]:
    choices = f"Choose among {', '.join(TABLES)}, or {EVERY_TABLE}."
    chosen: dict[str, PaperTable] = {}
    for name in names:
        if not isinstance(name, str) or name not in (*TABLES, EVERY_TABLE):
            raise ParacapError(f"There is no table {quoted(name)}. {choices}")
        chosen |= TABLES if name == EVERY_TABLE else {name: TABLES[name]}
    if not chosen:
        raise ParacapError(f"No table is named. {choices}")
    return chosen


def penalties_of(recipe: str) -> set[int | None]:
    """The trigram penalties with which the tables decode this recipe's checkpoint."""
    return {row.trigram_penalty for table in TABLES.values() for row in table.rows if row.recipe == recipe}

"""The declared tables, and the way from scores to verdicts. Nothing is trained here."""

import json

import numpy as np
import pytest

from paracap import ParacapError
from paracap.cli.main import main
from paracap.reproduction.aggregation import evaluate_claims, summarise_rows
from paracap.reproduction.job import _rows_to_make
from paracap.reproduction.official_split import is_official
from paracap.reproduction.runs import Study
from paracap.reproduction.score_cache import RunScores
from paracap.reproduction.table_files import find_tables
from paracap.reproduction.table_reader import read_table
from paracap.reproduction.tables import ReproducedTable, write_table

TABLES = {name: read_table(path) for name, path in find_tables(["all"]).items()}
FIG5 = TABLES["cae-lstm-fig5"]
KEYS = (*FIG5.columns, "cider_no_length_penalty", "coverage", "repeated_trigrams", "words", "grounding_gap")


def scored_as(*by_row):
    """Runs for Fig. 5 with these figures, by seed, on every metric. The images move each by about 0.1."""
    random = np.random.default_rng(0)
    return {
        row: [
            RunScores(dict.fromkeys(KEYS, one), dict.fromkeys(KEYS, random.normal(one, 0.1, 500)))
            for one in seeds
        ]
        for row, seeds in zip(FIG5.rows, by_row, strict=True)
    }


def verdicts(scored):
    return {claim["claim"]: claim["verdict"] for claim in evaluate_claims(FIG5, scored)}


@pytest.mark.parametrize("table", TABLES.values(), ids=TABLES)
def test_the_published_figures_bear_out_each_claim(table):
    for row, verb, other, metrics in table.claims:
        one, other = (table.annotations[label]["published"] for label in (row, other))
        for metric in set(metrics) & one.keys() & other.keys():
            assert (one[metric] > other[metric]) == (verb == "beats")


def test_a_reward_starts_from_the_recipe_that_is_its_first_phase():
    trainings = {row.training for table in TABLES.values() for row in table.rows.values()}
    assert all(one.name == one.recipe for one in trainings)
    [teb] = (one for one in trainings if one.name == "teb")  # no recipe is its first phase alone
    assert teb.start.recipe == "teb"
    trainings.remove(teb)
    assert {one.name: (one.start.name, one.start.recipe) for one in trainings if one.start} == {
        "baseline_incremental": ("baseline",) * 2,
        "bypass_incremental": ("bypass_xe",) * 2,
        "bypass": ("bypass_xe",) * 2,
        "updown_self_critical": ("updown",) * 2,
        "cae_lstm": ("cae_lstm_xe",) * 2,
    }


def test_all_tables_share_their_runs_and_go_seed_by_seed(scene_store, tmp_path):
    rows = [row for table in TABLES.values() for row in table.rows.values()]
    runs = Study(scene_store, tmp_path, ()).runs_for(rows, [5, 2])
    assert [run.seed for run in runs] == [5] * 22 + [2] * 22
    assert all(run.first_phase in runs[:place] for place, run in enumerate(runs) if run.first_phase)


def test_an_unknown_table_is_refused_with_the_names():
    with pytest.raises(ParacapError, match=r"no table 'table3'.*bypass-table3"):
        find_tables(["table3"])


def test_a_verdict_follows_the_interval_and_the_verb():
    assert verdicts(scored_as([10], [13], [12], [12.05])) == {
        "CE beats LSTM-ATT": "held",
        "CE+RL beats CE": "reversed",
        "CE+RL+SC beats CE+RL": "not resolved",
        "CE+RL+SC repeats less than LSTM-ATT": "reversed",
    }


def test_a_lead_that_hangs_on_one_seed_is_not_resolved():
    found = verdicts(scored_as([10, 15, 20], [12, 17.1, 21.9], [18, 17.1, 21.9], [1, 2, 3]))
    assert (found["CE beats LSTM-ATT"], found["CE+RL beats CE"]) == ("held", "not resolved")


@pytest.mark.parametrize("official", [True, False])
def test_published_figures_are_shown_only_for_the_official_split(official, tmp_path):
    scored = scored_as([10, 12], [13, 13], [12, 14], [9, 15])
    table = ReproducedTable(
        rows=summarise_rows(FIG5, scored, KEYS, official),
        claims=evaluate_claims(FIG5, scored),
        **{"title": "Fig. 5", "metrics": FIG5.columns, "seeds": [0, 1], "images": 9},
        **{"signature": "", "notes": [], "split": "test", "benchmark": "stanford"},
    )
    lines = [" ".join(line.split()) for line in str(table).splitlines()]
    assert "LSTM-ATT " + "11.00 ± 1.41 " * 4 + "11.0 ± 1.4 11.00 ± 1.41" in lines
    published = ["LSTM-ATT, published 20.17 17.72 8.72", "CE+RL+SC, published 25.15 18.82 9.67"]
    assert [line for line in lines if "published" in line] == (published if official else [])
    write_table(table, FIG5.figure, tmp_path / "fig5")
    assert ("25.15" in (tmp_path / "fig5.json").read_text()) == official
    assert (tmp_path / "fig5.png").read_bytes().startswith(b"\x89PNG")


def test_the_official_split_is_known_by_its_test_images_and_sizes(real_data):
    images = json.loads((real_data / "stanford-scored" / "references.json").read_bytes())["images"]
    test = [str(image["id"]) for image in images]
    splits = {"train": ["t"] * 14_575, "val": ["v"] * 2_487, "test": test[::-1]}
    assert is_official(splits)
    assert is_official(splits | {"train": ["t"] * 14_573})
    assert not is_official(splits | {"train": ["t"] * 14_000})
    assert not is_official(splits | {"train": ["t"] * 17_062, "val": []})
    assert not is_official(splits | {"test": ["1", *test[1:]]})


def test_help_names_the_tables(monkeypatch, capsys):
    monkeypatch.setenv("COLUMNS", "200")
    with pytest.raises(SystemExit):
        main(["reproduce", "--help"])
    shown = capsys.readouterr().out
    assert all(name in shown for name in TABLES)


def test_a_papers_table_captions_its_runs_for_the_other_tables_too():
    table = TABLES["bypass-table1"]
    updown = table.rows["TDC"].training
    decodings = [row.captioning.decoding for row in _rows_to_make([table]) if row.training == updown]
    assert {one["trigram_penalty"] for one in decodings} == {0, 2}

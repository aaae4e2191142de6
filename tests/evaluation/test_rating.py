import csv
import json
import re
import subprocess
import sys
from collections import Counter

import openpyxl
import pytest

import paracap
from paracap import ParacapError
from paracap.evaluation.rating.tally import share_interval
from paracap.evaluation.rating.uniform_style import in_one_style

IDS = range(1, 31)
REFERENCES = {image: [f"A PERSON saw {image} cats.It rained!", "A second reference."] for image in IDS}
RUNS = {
    "good": {image: f"a good model saw {image} cats . it rained ." for image in IDS},
    "poor": {image: f"A poor model saw {image} cats. It rained." for image in IDS},
}
HEADER = ["item", "image", "paragraph", "human_or_machine"]


def read(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def write(path, rows, encoding="utf-8", **dialect):
    with path.open("w", encoding=encoding, newline="") as file:
        csv.writer(file, **dialect).writerows(rows)
    return path


def filled(sheet):
    """A rater who believes the person, and the good model on its first three rows, and skips its fourth."""
    good = iter(["human"] * 3 + [""] + ["machine"] * 6)
    answers = {"person": lambda: "human", "good": lambda: next(good), "poor": lambda: "machine"}
    return [[*row[:3], answers[row[2].split()[1]]()] for row in read(sheet)[1:]]


def counts(tally):
    return {name: (one["human"], one["machine"], one["blank"]) for name, one in tally["sources"].items()}


COUNTS = {"human": (10, 0, 0), "good": (3, 6, 1), "poor": (0, 10, 0)}


@pytest.fixture
def sheets(tmp_path):
    return paracap.export_rating(RUNS, REFERENCES, tmp_path / "study")


@pytest.fixture
def key(sheets, tmp_path):
    return tmp_path / "study" / "key.json"


# Export


def test_a_rater_sees_each_image_once_and_each_paragraph_is_rated_once(sheets):
    tables = [read(sheet)[1:] for sheet in sheets]
    for rows in tables:
        assert sorted(int(row[1]) for row in rows) == list(IDS)
        assert all(f" saw {row[1]} cats" in row[2] and row[3] == "" for row in rows)
        assert Counter(row[2].split()[1] for row in rows) == {"person": 10, "good": 10, "poor": 10}
    assert len({row[2] for rows in tables for row in rows}) == 90
    assert len({row[0] for rows in tables for row in rows}) == 90


def test_neither_order_nor_codes_nor_style_tell_the_source(sheets):
    tables = [read(sheet)[1:] for sheet in sheets]
    assert len({tuple(row[1] for row in rows) for rows in tables}) == 3
    for rows in tables:
        assert all(re.fullmatch(r"A [a-z ]+ saw \d+ cats\. It rained\.", row[2]) for row in rows)
        for order in (rows, sorted(rows), sorted(rows, key=lambda row: int(row[1]))):
            sources = [row[2].split()[1] for row in order]
            for step in (1, 3):  # in blocks, or by turns
                assert sum(a == b for a, b in zip(sources, sources[step:], strict=False)) < 20


def test_the_seed_repeats_a_study_and_chooses_its_sample(tmp_path):
    def export(name, runs=RUNS, **options):
        return list(map(read, paracap.export_rating(runs, REFERENCES, tmp_path / name, sample=8, **options)))

    def images(tables):
        return {row[1] for row in tables[0][1:]}

    first, other_runs = export("first"), export("other runs", [RUNS["good"]], raters=5)
    assert export("again") == first
    assert images(export("other seed", seed=1)) != images(first) == images(other_runs)
    assert [len(table) for table in other_runs] == [9] * 5


@pytest.mark.parametrize(
    ("typed", "generated", "shown"),
    [
        ("A  dog runs.It is RED, too", "a dog runs . it is red too .", "A dog runs. It is red too."),
        ("The man’s T-shirt isn't red!", "The man 's t shirt is n't red .", "The mans t shirt isnt red."),
        (
            "It's a green t-shirt. I can't.",
            "it s a green t shirt . i can t .",
            "Its a green t shirt. I cant.",
        ),
        ("It's a man's hat.", "its a mans hat .", "Its a mans hat."),
        ('A "Café" (on TV).', "A cafe on t.v .", "A cafe on tv."),
        ("Salt & pepper\nat 10:30...", "salt and pepper at 10:30 .", "Salt and pepper at 10:30."),
        ("It is on Main St.", "it is on main st .", "It is on main st."),
        ("A bus.\u200b A car.", "<s> A UNK bus . <unk> . A car . </s>", "A bus. A car."),
        ("A bus waits. It is red.", "a bus waits it is red", "A bus waits it is red."),
    ],
)
def test_the_same_words_look_the_same_whoever_wrote_them(typed, generated, shown):
    assert in_one_style({"human": [typed], "run": [generated]}) == {"human": [shown], "run": [shown]}


def test_real_paragraphs_keep_no_mark_but_full_stops(real_data, tmp_path):
    folder = real_data / "stanford-scored"
    runs = sorted(folder.glob("*.predictions.json"))
    sheets = paracap.export_rating(runs, folder / "references.json", tmp_path, sample=300)
    sentence = r"[A-Z\d][a-z\d]*(?:(?: |(?<=\d)[.,:])[a-z\d]+)*\."
    for _, image, paragraph, _ in (row for sheet in sheets for row in read(sheet)[1:]):
        assert re.fullmatch(r"\d+\.jpg", image)
        assert re.fullmatch(rf"{sentence}(?: {sentence})*", paragraph)


def test_an_image_with_an_empty_paragraph_is_left_out_for_all(tmp_path, caplog):
    sheets = paracap.export_rating([RUNS["good"] | {7: "<unk> ."}], REFERENCES, tmp_path)
    assert [{int(row[1]) for row in read(sheet)[1:]} for sheet in sheets] == [set(IDS) - {7}] * 2
    assert "Left out 1 image with an empty paragraph: '7'" in caplog.text


def test_a_spreadsheet_gets_unicode_and_no_formulas(tmp_path):
    texts = {"=1+1": '=HYPERLINK("x") is here.', "@café": "-2+3 dogs."}
    for sheet in paracap.export_rating([texts], texts, tmp_path):
        assert sheet.read_bytes().startswith(b"\xef\xbb\xbfitem,")
        assert {row[1] for row in read(sheet)[1:]} == {"'=1+1", "'@café"}
        assert all(row[2][0].isalnum() for row in read(sheet))


@pytest.mark.parametrize("key_is_there", [True, False])
def test_export_never_overwrites_a_sheet(key_is_there, sheets, key):
    before = write(sheets[0], [HEADER, *filled(sheets[0])]).read_bytes()
    if not key_is_there:
        key.unlink()
    with pytest.raises(ParacapError, match="already holds sheets"):
        paracap.export_rating(RUNS, REFERENCES, key.parent)
    assert sheets[0].read_bytes() == before


@pytest.mark.parametrize(
    ("runs", "options", "message"),
    [
        ([], {}, "nothing to rate"),
        ({"Human": RUNS["good"]}, {}, "what the references are called"),
        (RUNS, {"raters": 0}, "raters must be at least 1"),
        ([{1: "A cat."}], {}, "29 missing"),
        ([dict.fromkeys(IDS, "")], {}, "every image has an empty paragraph"),
    ],
)
def test_a_mistake_in_export_writes_nothing(runs, options, message, tmp_path):
    with pytest.raises(ParacapError, match=message):
        paracap.export_rating(runs, REFERENCES, tmp_path, **options)
    assert not list(tmp_path.iterdir())


# Tally


def test_shares_leave_out_the_blanks_and_have_wilsons_interval(sheets, key):
    tally = paracap.tally_rating(write(sheets[0], [HEADER, *filled(sheets[0])]), key)
    assert counts(tally) == COUNTS
    assert tally["sources"]["good"]["judged_human"] == pytest.approx(100 / 3)
    assert tally["sources"]["good"]["interval"] == pytest.approx([12.06, 64.58], abs=0.01)
    assert tally["sources"]["human"]["interval"] == pytest.approx([72.25, 100], abs=0.01)
    assert re.search(r"good +33\.3 +\[12\.1, 64\.6\] +3 +6 +1", str(tally))


def test_raters_who_only_agree_do_not_narrow_the_interval():
    once = share_interval([(1, 1)] * 3 + [(0, 1)] * 6)
    assert share_interval([(2, 2)] * 3 + [(0, 2)] * 6) == pytest.approx(once)
    independent = share_interval([(2, 2)] + [(1, 2)] * 4 + [(0, 2)] * 4)
    assert independent == pytest.approx(share_interval([(1, 1)] * 6 + [(0, 1)] * 12))


def as_workbook(path, *tables):
    book = openpyxl.Workbook()
    book.active.append(["Please fill the last column."])
    for rows in tables:
        page = book.create_sheet()
        for row in rows:
            page.append([cell or None for cell in row])
    book.save(path.with_suffix(".xlsx"))
    return path.with_suffix(".xlsx")


def respelt(rows, **spellings):
    return [[*row[:3], spellings.get(row[3] or "blank", row[3])] for row in rows]


SAVED = {
    "Excel's BOM": lambda path, rows: write(path, rows, "utf-8-sig"),
    "semicolons": lambda path, rows: write(path, rows, delimiter=";"),
    "Unicode text": lambda path, rows: write(path, rows, "utf-16", delimiter="\t"),
    "xlsx": as_workbook,
    "sorted": lambda path, rows: write(path, [rows[0], *sorted(rows[1:], key=lambda row: row[2])]),
    "columns moved": lambda path, rows: write(path, [row[::-1] for row in rows]),
    "initials": lambda path, rows: write(path, respelt(rows, human=" h ", machine="Ｍ", blank="?")),
    "words": lambda path, rows: write(path, respelt(rows, human="Human.", machine="SYSTEM", blank="n/a")),
    "notes": lambda path, rows: write(path, [["Mine"], [], *([*row, "unsure"] for row in rows), ["Done"]]),
    "header retyped": lambda path, rows: write(path, [["Item", "", "", "Human or machine?"], *rows[1:]]),
    "short rows": lambda path, rows: write(path, [list(filter(None, row)) for row in rows]),
    "blank row deleted": lambda path, rows: write(path, [row for row in rows if row[3]]),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_sheet_as_people_save_it_tallies_the_same(way, sheets, key, tmp_path):
    saved = SAVED[way](tmp_path / "back.csv", [HEADER, *filled(sheets[0])])
    assert counts(paracap.tally_rating(saved, key)) == COUNTS


def test_several_sheets_add_up_as_files_a_folder_or_one_file(sheets, key, tmp_path):
    tables = [[HEADER, *filled(sheet)] for sheet in sheets]
    files = [write(sheet, rows) for sheet, rows in zip(sheets, tables, strict=True)]
    joined = write(tmp_path / "joined.csv", [row for rows in tables for row in rows])
    for given in (files, [sheets[0].parent, sheets[0]], joined, as_workbook(tmp_path / "all", *tables)):
        assert counts(paracap.tally_rating(given, key))["good"] == (9, 18, 3)


def test_sheets_filled_in_place_are_tallied_from_the_folder_that_also_holds_the_key(sheets, key):
    write(sheets[0], [HEADER, *filled(sheets[0])])
    assert counts(paracap.tally_rating(key.parent, key))["good"] == (3, 6, 21)


def test_a_second_copy_of_a_sheet_is_pointed_out(sheets, key, tmp_path, caplog):
    copies = [write(tmp_path / name, [HEADER, *filled(sheets[0])]) for name in ("a.csv", "b.csv")]
    assert counts(paracap.tally_rating(copies, key))["good"] == (6, 12, 2)
    assert re.search(r"a\.csv and .*b\.csv have the same items", caplog.text)


def test_a_source_without_answers_has_no_share(sheets, key):
    rows = [row if "person" in row[2] else row[:3] for row in filled(sheets[0])]
    tally = paracap.tally_rating(write(sheets[0], [HEADER, *rows]), key)
    assert (tally["sources"]["poor"]["judged_human"], counts(tally)["poor"]) == (None, (0, 0, 10))
    assert re.search(r"poor +0 +0 +10", str(tally))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: [HEADER, rows[0], [*rows[1][:3], "yes"]], r"back\.csv, line 3: 'yes' is no answer"),
        (lambda rows: [HEADER, [*rows[0][:3], "✓"]], "line 2: '✓' is no answer"),
        (lambda rows: [HEADER, [*rows[0][:3], "", "h"]], "line 2: the answer 'h' is not under"),
        (lambda rows: [HEADER, *rows, rows[0]], "line 32: the item .* is there twice"),
        (lambda rows: [HEADER, [rows[1][0], *rows[0][1:]]], "line 2: .* sorted without the others"),
        (lambda rows: [[*HEADER, HEADER[3]], *rows], "line 1: two columns are named"),
        (lambda rows: [HEADER, *(row[:3] for row in rows)], "no sheet has an answer"),
        (lambda rows: rows, r"back\.csv has no columns 'item' and 'human_or_machine'"),
    ],
)
def test_what_cannot_be_read_is_named(change, message, sheets, key, tmp_path):
    with pytest.raises(ParacapError, match=message):
        paracap.tally_rating(write(tmp_path / "back.csv", change(filled(sheets[0]))), key)


def test_another_studys_key_is_refused_even_with_the_same_seed(sheets, tmp_path):
    paracap.export_rating({"good": RUNS["poor"], "poor": RUNS["good"]}, REFERENCES, tmp_path / "other")
    write(sheets[0], [HEADER, *filled(sheets[0])])
    with pytest.raises(ParacapError, match=r"rater-1\.csv, line 2: the key has no item"):
        paracap.tally_rating(sheets[0], tmp_path / "other" / "key.json")
    with pytest.raises(ParacapError, match=r"rater-2\.csv is no key"):
        paracap.tally_rating(sheets[0], sheets[1])


def test_the_commands_need_no_torch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, texts in {"a": RUNS["good"], "b": RUNS["poor"], "references": REFERENCES}.items():
        (tmp_path / f"{name}.json").write_text(json.dumps(texts))

    def run(line):
        program = [sys.executable, "-X", "importtime", "-m", "paracap", "rating", *line.split()]
        done = subprocess.run(program, capture_output=True, text=True, check=True)
        imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
        assert "numpy" in imported
        assert "torch" not in imported
        return done.stdout

    run("export a.json b.json --names good,poor --references references.json --raters 1 --out study")
    (sheet,) = (tmp_path / "study" / "sheets").iterdir()
    write(sheet, [HEADER, *filled(sheet)])
    assert counts(json.loads(run("tally study/sheets --key study/key.json --json"))) == COUNTS

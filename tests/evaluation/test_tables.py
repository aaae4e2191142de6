import csv
import io
import re
import shutil
import subprocess

import pytest

import paracap
from paracap.evaluation.tables import Table, as_csv, as_latex, as_markdown, as_text


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1+1", "@SUM(A1)", "\t=1", "\r\n =1", "＝1+1"])
def test_no_text_in_a_csv_is_a_formula_and_numbers_stay_numbers(text):
    file = io.StringIO(as_csv({text: [text], "number": [-1.5]}).decode(), newline="")
    assert list(csv.reader(file)) == [[f"'{text}", "number"], [f"'{text}", "-1.5"]]


def test_no_text_in_latex_is_a_command_or_a_ligature():
    lines = as_latex(Table("a\n\\input{b}", ["\\input{b}%"], [["--lr ?`"]])).splitlines()
    assert lines[0] == r"% a\n\input{b}"
    assert lines[3].lstrip().startswith(r"\textbackslash{}input\{b\}\%")
    assert lines[5].lstrip().startswith(r"-{}-lr ?\textasciigrave{}")


@pytest.mark.parametrize("draw", [as_text, as_markdown, as_latex])
def test_cells_that_look_like_numbers_stay_as_written(draw):
    cells = ["1e3", "007", "+1.50"]
    assert set(cells) <= set(draw(Table("Runs", ["a", "b", "c"], [cells])).split())


@pytest.mark.parametrize("draw", [as_text, as_markdown, as_latex])
def test_a_table_without_rows_keeps_its_header(draw):
    assert "Metric" in draw(Table("Runs", ["Metric", "Score"], []))


REFERENCES = {1: "A dog runs on grass.", 2: "A red bus waits.", 3: "Two cats sleep."}
RUNS = {"=a_1 & 50%": {1: "A dog. A dog.", 2: "A bus.", 3: "Cats."}, "b": REFERENCES}


def test_the_best_figure_is_marked_by_each_metrics_direction():
    result = paracap.compare(RUNS, REFERENCES, "rouge_l,diagnostics", objects=["dog"])
    markdown, latex = result.render("markdown"), result.render("latex")
    assert re.search(r"\| ROUGE-L +\|[^*|]+\| +\*\*100.00\*\* \\\[100.00, 100.00", markdown)
    assert re.search(r"Immediate repetition[^&]*& +25.00 [^&]*& +\\textbf\{0.00\}", latex)
    assert not re.search(r"(Words|Object coverage).*textbf", latex)  # no direction; a tie
    assert re.findall(r"\\(\w+rule|hline)", latex) == ["toprule", "midrule", "bottomrule"] * 2
    lines = [
        line for line in csv.DictReader(result.render("csv").splitlines()) if line["metric"] == "rouge_l"
    ]
    assert [(line["run"], line["best"]) for line in lines] == [("'=a_1 & 50%", "False"), ("b", "True")]
    assert float(lines[1]["difference_low"]) == result["runs"]["b"]["rouge_l"]["difference_interval"][0]
    assert lines[0]["signature"] == result["signature"]


def test_score_has_the_intervals_of_compare():
    name, run = next(iter(RUNS.items()))
    expected = paracap.compare(RUNS, REFERENCES, "rouge_l")["runs"][name]["rouge_l"]["interval"]
    scores = paracap.score(run, REFERENCES, "rouge_l")
    [line] = csv.DictReader(scores.render("csv").splitlines())
    assert [float(line["low"]), float(line["high"])] == expected
    assert "[{:.2f}, {:.2f}]".format(*expected) in str(scores)


def test_the_latex_compiles_whatever_the_runs_are_called(tmp_path):
    pdflatex = shutil.which("pdflatex") or pytest.skip("pdflatex is not on PATH")
    runs = RUNS | {"[λ≥0.5]* \\input{x} ^~#<é>|": REFERENCES}
    tables = [
        paracap.compare(runs, REFERENCES, "cider"),
        paracap.score(REFERENCES, REFERENCES, "sentence_level"),
    ]
    body = "\n".join(one.render("latex") for one in tables)
    start = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    (tmp_path / "paper.tex").write_text(f"{start}\n{body}\n\\end{{document}}", encoding="utf-8")
    done = subprocess.run(
        [pdflatex, "-interaction=nonstopmode", "paper.tex"], cwd=tmp_path, capture_output=True
    )
    assert done.returncode == 0, done.stdout

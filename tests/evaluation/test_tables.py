import csv
import io

import pytest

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

import csv

import pytest

from paracap.evaluation.tables import Table, as_latex, write_csv


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1+1", "@SUM(A1)", "\t=1", "\r\n =1", "＝1+1"])
def test_no_text_in_a_csv_is_a_formula_and_numbers_stay_numbers(tmp_path, text):
    write_csv(tmp_path / "table.csv", {text: [text], "number": [-1.5]})
    with (tmp_path / "table.csv").open(newline="", encoding="utf-8") as file:
        assert list(csv.reader(file)) == [[f"'{text}", "number"], [f"'{text}", "-1.5"]]


def test_no_text_in_latex_is_a_command_or_a_ligature():
    lines = as_latex(Table("a\n\\input{b}", ["\\input{b}%"], [["--lr ?`"]])).splitlines()
    assert lines[0] == r"% a\n\input{b}"
    assert lines[3].startswith(r"\textbackslash{}input\{b\}\%")
    assert lines[5].startswith(r"-{}-lr ?\textasciigrave{}")

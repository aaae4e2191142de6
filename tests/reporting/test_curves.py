import pytest

from paracap import ParacapError
from paracap.reporting import plot_training
from tests.running import fit, logged

HEADER = "phase,epoch,step,val/cider\n"


def lines(figure):
    return {line.get_label(): line.get_xydata().tolist() for axes in figure.axes for line in axes.lines}


def test_the_curves_run_through_both_phases_of_a_real_run(scene_store, tmp_path):
    run = fit(scene_store, tmp_path / "run", "bypass")
    figure = plot_training(run)
    for column in (
        "train/loss_per_word",
        "val/loss_per_word",
        "val/cider",
        "val/grounding_gap",
        "train/reward",
    ):
        assert lines(figure)[column] == [
            [int(row["step"]), float(row[column])] for row in logged(run, column)
        ]
    switch = int(logged(run, "val/cider")[0]["step"])
    assert switch <= int(logged(run, "train/reward")[0]["step"])
    assert all(list(axes.lines[-1].get_xdata()) == [switch, switch] for axes in figure.axes)
    assert all(axes.get_xlim()[0] <= 0 and axes.get_xlim()[1] > switch for axes in figure.axes)


@pytest.mark.parametrize(
    "text",
    [
        HEADER + "cross_entropy,0,5,1.5\ncross_entropy,1,9,7\ncross_entropy,1,9,2.5\n",
        "\ufeff" + HEADER + "cross_entropy,1,9,2.5\r\n,,,\r\ncross_entropy,0,5,1.5",
        HEADER + "cross_entropy,0,5,1.5\ncross_entropy,1,9,2.5\nvalidate,0,0,7\n",
    ],
    ids=["resumed", "sorted in a spreadsheet", "validated into its own folder"],
)
def test_a_step_has_one_point(tmp_path, text):
    (tmp_path / "metrics.csv").write_text(text, encoding="utf-8")
    assert lines(plot_training(tmp_path)) == {"val/cider": [[5, 1.5], [9, 2.5]]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (None, "does not exist"),
        ("", "the columns phase and step"),
        (HEADER.replace(",", ";") + "cross_entropy;0;5;1,5\n", "phase and step.*spreadsheet"),
        (HEADER, "no losses or scores yet"),
        (HEADER + 'cross_entropy,0,5,"1,5"\n', "line 2: val/cider is '1,5'"),
        (HEADER + "cross_entropy,0,5,1,5\n", "line 2: there are more cells"),
        (HEADER + "cross_entropy,0,1.234,1\n", "step is '1.234'"),
        (HEADER + "Total,0,5,1\n", "no phase 'Total'"),
    ],
)
def test_a_history_that_cannot_be_read_is_explained(tmp_path, text, message):
    if text is not None:
        (tmp_path / "metrics.csv").write_text(text)
    with pytest.raises(ParacapError, match=message):
        plot_training(tmp_path)

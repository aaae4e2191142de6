import pytest

from paracap.cli.main import main


@pytest.mark.parametrize(
    ("command", "shortened"),
    [
        ("inspect store --js", "--js"),
        ("rating tally sheet.csv --key key.json --js", "--js"),
        ("fit -c bypass --trainer.max_ep=1", "--trainer.max_ep"),
    ],
)
def test_a_shortened_flag_is_refused(command, shortened, capsys):
    with pytest.raises(SystemExit) as ended:
        main(command.split())
    assert ended.value.code != 0
    assert shortened in capsys.readouterr().err

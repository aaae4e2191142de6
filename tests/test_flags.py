import subprocess
import sys
from argparse import ArgumentParser
from collections.abc import Iterable
from typing import Literal

import pytest

from paracap.cli.keywords import add_flags
from paracap.cli.main import main
from paracap.data.readers.formats.paths import Paths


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


def example(
    inputs: Paths,
    *,
    name: str,
    top_k: int | None = None,
    share: float = 0.5,
    seeds: int | Iterable[int] = (0, 1),
    more: Paths | None = None,
    method: Literal["beam", "greedy"] = "greedy",
    dry_run: bool = False,
    progress: bool = True,
    **others,
):
    """An example.

    Args:
        share, seeds: Up to 100%.
    """


@pytest.fixture
def parser():
    parser = ArgumentParser()
    add_flags(parser, example, positional="inputs")
    return parser


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("", {}),
        ("--top-k 3 --share inf --method beam", {"top_k": 3, "share": float("inf"), "method": "beam"}),
        ("--top_k=3", {"top_k": 3}),
        ("--more c d --seeds 4 5 --more e", {"more": ["c", "d", "e"], "seeds": [4, 5]}),
        ("--dry-run --no-progress", {"dry_run": True, "progress": False}),
    ],
)
def test_a_signature_gives_the_flags_and_only_those_typed_are_passed_on(flags, expected, parser):
    parsed = parser.parse_args(["a", "b", "--name", "x", *flags.split()])
    assert vars(parsed) == {"inputs": ["a", "b"], "name": "x", **expected}


@pytest.mark.parametrize("text", ["null", "007", "a: b", "[1]", ""])
def test_text_stays_text(text, parser):
    assert vars(parser.parse_args([text, "--name", text])) == {"inputs": [text], "name": text}


@pytest.mark.parametrize("flags", ["", "--name x --top-k many", "--name x --method best"])
def test_a_missing_or_wrong_value_is_refused(flags, parser):
    with pytest.raises(SystemExit, match="2"):
        parser.parse_args(["a", *flags.split()])


def test_the_help_has_the_docstring_and_the_defaults(parser):
    shown = " ".join(parser.format_help().split())
    assert "Up to 100%. (default: 0.5)" in shown
    assert "Up to 100%. (default: 0 1)" in shown


@pytest.mark.parametrize(
    "command",
    ["demo", "prepare", "export", "score", "compare", "rating export", "rating tally", "report", "reproduce"],
)
def test_every_flag_has_help(command, monkeypatch):
    parsers = []
    monkeypatch.setattr(ArgumentParser, "print_help", lambda parser: parsers.append(parser))
    with pytest.raises(SystemExit):
        main([*command.split(), "--help"])
    assert [one.dest for one in parsers[0]._actions if not one.help.partition(" (default")[0]] == []


def test_the_help_of_the_light_commands_needs_no_torch():
    code = """
import contextlib, sys
from paracap.cli.main import main
for command in ([], ["inspect"], ["score"], ["compare"]):
    with contextlib.suppress(SystemExit):
        main([*command, "--help"])
assert "torch" not in sys.modules
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).count("usage: paracap") == 4


def test_a_minimum_count_is_refused_with_a_reused_vocabulary(capsys):
    flags = "--annotations a --features b --out c --min-count 2 --vocabulary d"
    with pytest.raises(SystemExit, match="2"):
        main(["prepare", *flags.split()])
    assert "--min-count has no effect" in capsys.readouterr().err

import json
import os
import subprocess
import sys

import pytest

from paracap.cli.main import main
from paracap.workflows.inspect import store_summary
from tests.data.samples import REGIONS, ROWS, TEXTS, prepare_sample

HOSTILE = "A \x1b[2Jred [bold]sign[/red]."


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return prepare_sample(tmp_path_factory.mktemp("inspect"), [*ROWS, {"image_id": 17, "paragraph": HOSTILE}])


def inspect(capsys, *arguments):
    main(["inspect", *map(str, arguments)])
    return capsys.readouterr().out


def test_a_store_as_json(store, capsys):
    facts = json.loads(inspect(capsys, store.path, "--json"))
    assert (facts["format"], facts["feature_dim"], facts["paragraphs"], facts["most_regions"]) == (2, 5, 5, 7)
    assert facts["splits"] == {"train": 2, "val": 1, "test": 1}
    assert facts["vocabulary_size"] == len(store.vocabulary)


@pytest.mark.parametrize(("fewest", "shown"), [(1, "1 to 7 an image, 4.0 on average"), (7, "7 an image")])
def test_the_regions_are_a_range_only_where_images_differ(store, monkeypatch, fewest, shown):
    monkeypatch.setattr(store, "statistics", store.statistics | {"fewest_regions": fewest, "mean_regions": 4})
    assert f"Regions      {shown}" in store_summary(store).splitlines()


def test_an_image_as_json(store, capsys):
    facts = json.loads(inspect(capsys, store.path, "--id", "17.jpg", "--json"))
    assert (facts["id"], facts["split"], facts["regions"], facts["size"]) == (17, "train", 3, [640, 480])
    assert facts["boxes"] == REGIONS["17"].boxes.tolist()
    assert facts["paragraphs"] == [TEXTS["17"], HOSTILE]
    assert facts["sentences"][0] == ["a", "man", "sits", "in", "a", "café"]
    assert facts["tags"][0][:3] == ["DET", "NOUN", "VERB"]


def test_users_text_stays_text(store, capsys):
    assert "A \\x1b[2Jred [bold]sign[/red]." in inspect(capsys, store.path, "--id", 17)


def test_an_unknown_image_is_a_short_error(store, capsys):
    with pytest.raises(SystemExit, match="1"):
        inspect(capsys, store.path, "--id", 5, "--json")
    out, err = capsys.readouterr()
    assert (out, err.count("\n")) == ("", 1)


def test_inspect_needs_neither_torch_nor_a_unicode_terminal(store):
    code = "import sys; from paracap.cli.main import main; main(); assert 'torch' not in sys.modules"
    command = [sys.executable, "-c", code, "inspect", str(store.path), "--id", "17"]
    assert b"caf\\xe9" in subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "ascii"})

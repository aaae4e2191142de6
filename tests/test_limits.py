"""A number far above real use is refused before any work, and one below the limit is not."""

import io
import sys
from dataclasses import replace

import pytest
import torch
import yaml

from paracap.captioning.records import write_predictions
from paracap.cli.main import main
from paracap.decoding import Decoding
from paracap.workflows.nearest import nearest_neighbour
from tests import tiny

CAPTION = "caption {run}/best.ckpt {store}"
FIT = "fit --data.path {store} --out {out} -c"
RUNS = "{predictions} {predictions} --names a,b --references {store}"


@pytest.mark.parametrize(
    "line",
    [
        f"{CAPTION} --method beam --beam-size 1000000",
        f"{CAPTION} --method beam --length-penalty 500",
        f"{CAPTION} --method beam --beam-size 1000 --max-sentences 1000",
        f"{CAPTION} --method mbr --candidates 20000",
        f"{CAPTION} --method sample --temperature inf",
        f"{CAPTION} --method sample --temperature 1e30",
        f"{CAPTION} --min-sentences 100000",
        f"{CAPTION} --max-words 1000000000",
        f"{CAPTION} --min-paragraph-words {10**30}",
        f"{FIT} bypass --self_critical.samples 10000000",
        f"{FIT} bypass --self_critical.learning_rate .inf",
        f"{FIT} bypass --model.hidden_size 10000000",
        f"{FIT} bypass --data.max_sentences 10000000",
        f"{FIT} bypass --data.num_workers 100000",
        f"{CAPTION} --batch-size {10**30}",
        f"{FIT} bypass --seed_everything {2**32}",
        f"{FIT} transformer --model.decoder_layers 10000000",
        f"{FIT} cae_lstm --model.region_count 10000000",
        f"compare {RUNS} --resamples 10000000000",
        f"rating export {RUNS} --out {{out}} --raters 100000000",
        "download stanford --out {out} --mirror nowhere --workers 100000",
    ],
)
def test_a_huge_number_is_refused(line, trained, scene_store, tmp_path, capsys):
    write_predictions(nearest_neighbour(scene_store), tmp_path / "p.json")
    places = {"run": trained, "store": scene_store.path, "predictions": tmp_path / "p.json"}
    with pytest.raises(SystemExit):
        main([word.format(**places, out=tmp_path / "out") for word in line.split()])
    message = capsys.readouterr().err.splitlines()[-1]
    assert "above the limit of" in message or "must be finite" in message
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("settings", "rows"),
    [({"method": "beam", "beam_size": 7}, 7), ({"method": "mbr", "candidates": 25}, 10)],
)
def test_wide_decoding_takes_fewer_rows_at_once_and_writes_the_same(settings, rows, monkeypatch):
    model, decoding, sizes = tiny.model(), Decoding(**settings), []
    whole = model.generator.generate(tiny.regions(), decoding)
    step = model.step
    monkeypatch.setattr(model, "step", lambda *given: sizes.append(len(given[2])) or step(*given))
    in_parts = replace(model.generator, max_batch_size=10).generate(tiny.regions(), decoding)
    assert (in_parts.sentences(), max(sizes)) == (whole.sentences(), rows)


def test_images_of_many_regions_are_searched_a_few_at_a_time(monkeypatch):
    model, sizes = tiny.model(), []
    step = model.step
    monkeypatch.setattr(model, "step", lambda *given: sizes.append(len(given[2])) or step(*given))
    model.generator.generate(tiny.regions([2000] * 3), Decoding("beam", beam_size=4, max_sentences=1))
    assert max(sizes) == 8


def test_the_coldest_sample_takes_the_likeliest_words():
    generator, limits = tiny.model().generator, {"max_sentences": 1}
    cold = generator.generate(tiny.regions(), Decoding("sample", temperature=1e-300, **limits))
    assert cold.sentences() == generator.generate(tiny.regions(), Decoding(**limits)).sentences()


def test_a_failed_allocation_ends_in_one_line(monkeypatch, capsys):
    monkeypatch.setattr("paracap.workflows.nearest.nearest_neighbour", lambda *_: torch.empty(2**58))
    with pytest.raises(SystemExit):
        main(["nearest", "store"])
    assert capsys.readouterr().err.startswith("paracap: out of memory")


@pytest.mark.parametrize("name", ["Zoë", "'Zoë: 東京😀'"])
def test_the_config_is_printed_where_only_ascii_can_be(name, tmp_path, monkeypatch):
    (tmp_path / "mine.yaml").write_text(f"out: {name}\n", encoding="utf-8")
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "ascii"))
    with pytest.raises(SystemExit) as ended:
        main(["fit", "-c", "bypass", "-c", str(tmp_path / "mine.yaml"), "--print_config"])
    sys.stdout.seek(0)
    assert (ended.value.code, yaml.safe_load(sys.stdout)["out"]) == (0, yaml.safe_load(name))

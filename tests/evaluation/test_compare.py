import json
import re

import pytest

import paracap
from paracap import ParacapError
from paracap.cli.main import main
from paracap.evaluation.compare import named_runs

REFERENCES = {image: f"A dog sits by door {image}. " + "It is brown. " * (image % 3) for image in range(30)}
WORSE = dict.fromkeys(REFERENCES, "A dog runs. A dog runs.")
BETTER = {image: f"A dog {'sits' if image % 4 else 'lies'} by door {image}." for image in REFERENCES}
AWKWARD_NAME = "<b>a|b</b> 50%_\\input{x}\n"


@pytest.fixture
def command(tmp_path):
    for name, texts in {"worse": WORSE, "better": BETTER, "references": REFERENCES}.items():
        (tmp_path / f"{name}.json").write_text(json.dumps(texts))
    runs = [str(tmp_path / "worse.json"), str(tmp_path / "better.json")]
    return ["compare", *runs, "--references", str(tmp_path / "references.json"), "--metrics", "bleu,cider"]


def test_each_run_is_tested_against_the_first():
    metrics = "bleu,cider,sentence_level,diagnostics"
    runs = paracap.compare(
        {"worse": WORSE, "better": BETTER, "same": WORSE}, REFERENCES, metrics, objects=["dog"]
    )["runs"]
    alone = paracap.score(BETTER, REFERENCES, metrics, objects=["dog"])
    for key in ("bleu4", "cider", "sentence_cider"):
        result = runs["better"][key]
        assert result["interval"][0] < result["score"] == alone[key] < result["interval"][1]
        assert result["difference"] == pytest.approx(alone[key] - runs["worse"][key]["score"])
        assert 0 < result["difference_interval"][0] < result["difference"] < result["difference_interval"][1]
        assert result["p"] < 0.001
        assert (runs["same"][key]["difference_interval"], runs["same"][key]["p"]) == ([0, 0], 1)
        assert "p" not in runs["worse"][key]
    assert runs["better"]["immediate_repetition"]["difference"] == -50
    assert runs["better"]["distinct_first_sentences"] == {"score": 30}


def test_the_seed_decides_the_resamples():
    first, again, other = (
        paracap.compare([WORSE, BETTER], REFERENCES, "bleu", seed=seed) for seed in (1, 1, 2)
    )
    assert first == again
    assert first["runs"] != other["runs"]
    assert first["signature"].endswith("|resamples:2000|seed:1")


def test_runs_must_cover_the_same_images():
    runs = {"whole": WORSE, "half": {image: BETTER[image] for image in range(15)}}
    with pytest.raises(ParacapError, match=r"ids in half .*15 missing"):
        paracap.compare(runs, REFERENCES, "bleu")
    assert paracap.compare(runs, REFERENCES, "bleu", subset=True)["images"] == 15


def test_the_command(command, capsys):
    main([*command, "--json", "--resamples", "200"])
    expected = paracap.compare({"worse": WORSE, "better": BETTER}, REFERENCES, "bleu,cider", resamples=200)
    assert json.loads(capsys.readouterr().out) == expected
    main([*command, "--names", "XE, SCST"])
    difference = re.escape(f"{expected['runs']['better']['cider']['difference']:+.2f}")
    assert re.search(
        rf"Differences from XE(?s:.*)CIDEr +SCST +{difference} .* <0.001", capsys.readouterr().out
    )


def a_seed(number):
    """It writes the better paragraph for more images, the higher its number."""
    return {image: (BETTER if image < 6 + 10 * number else WORSE)[image] for image in REFERENCES}


def test_a_gain_that_varies_with_the_seed_has_a_wider_interval():
    seeds = [a_seed(number) for number in range(3)]
    comparison = paracap.compare({"worse": WORSE, "varied": seeds}, REFERENCES, "cider")
    result = comparison["runs"]["varied"]["cider"]
    assert comparison["seeds"] == {"worse": 1, "varied": 3}
    assert result["by_seed"] == [paracap.score(one, REFERENCES, "cider")["cider"] for one in seeds]
    assert result["score"] == pytest.approx(sum(result["by_seed"]) / 3)
    assert result["difference_interval"][0] < 0 < result["difference_image_interval"][0]
    assert result["p"] > 0.05
    assert re.search(r"varied \(3 seeds\)(?s:.*)95%, images +95%, images and seeds +p", str(comparison))


@pytest.mark.parametrize(
    "form",
    [
        lambda run: [{"image_id": image, "caption": text} for image, text in run.items()],
        lambda run: list(run.items()),
    ],
)
def test_a_list_of_records_is_one_seed(form):
    def compared(run):
        return paracap.compare([WORSE, run], REFERENCES, "cider", resamples=100)

    assert compared(form(BETTER)) == compared(BETTER) == compared([BETTER])
    assert compared([form(BETTER), form(a_seed(1))]) == compared((BETTER, a_seed(1)))


def test_the_command_takes_a_file_for_each_seed(command, capsys):
    _, worse, better, *flags = command
    main(["compare", worse, "--run", "both", better, worse, *flags, "--json"])
    expected = paracap.compare({"worse": WORSE, "both": [BETTER, WORSE]}, REFERENCES, "bleu,cider")
    assert json.loads(capsys.readouterr().out) == expected
    for runs, message in [
        (["--run", better, worse], "takes a name and then files"),
        (["--run", "a", better, better], "given twice for 'a'"),
        (["--run", "worse", better], "two runs are called 'worse'"),
    ]:
        with pytest.raises(SystemExit):
            main(["compare", worse, *runs, *flags])
        assert message in capsys.readouterr().err


def test_a_runs_name_stays_text_in_markdown_and_latex():
    comparison = paracap.compare({AWKWARD_NAME: WORSE, "b": BETTER}, REFERENCES, "cider")
    header = comparison.render("markdown").splitlines()[2]
    assert r"\<b\>a\|b\</b\> 50%\_\\input{x}\\n" in header
    assert len(re.findall(r"(?<!\\)\|", header)) == 4
    latex = [line for line in comparison.render("latex").splitlines() if not line.startswith("%")]
    assert r"50\%\_\textbackslash{}input\{x\}" in latex[2]
    assert r"\input" not in "".join(latex)
    assert latex.count(r"\end{tabular}") == 2


@pytest.mark.parametrize(
    ("paths", "names"),
    [
        (["out/xe.predictions.json", "out/scst.csv"], ["xe", "scst"]),
        (["runs/xe/test.json", "runs/scst/test.json"], ["xe", "scst"]),
        (["xe/0/test.json", "scst/0/test.json"], ["xe/0/test.json", "scst/0/test.json"]),
        (["a.json", "a.json"], ["a.json (1)", "a.json (2)"]),
    ],
)
def test_runs_get_the_shortest_names_that_differ(paths, names):
    assert list(named_runs(paths)) == names


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--names", "a,a"], "2 different names"),
        (["--resamples", "5"], "too few"),
        (["--seed=-1"], "at least 0"),
    ],
)
def test_bad_flags(command, flags, message, capsys):
    with pytest.raises(SystemExit):
        main([*command, *flags])
    assert message in capsys.readouterr().err


def test_one_run_or_one_image_is_refused():
    with pytest.raises(ParacapError, match="two or more runs"):
        paracap.compare([WORSE], REFERENCES)
    with pytest.raises(ParacapError, match="one image"):
        paracap.compare([{1: "A dog."}, {1: "A cat."}], {1: "A dog."}, "bleu")

import pytest
import yaml

from paracap import ParacapError
from paracap.training.recipes import find_recipe
from tests.running import in_process

RECIPE = "# café\n" + find_recipe("bypass").read_text()


@pytest.fixture
def settings(capsys):
    def parse(*args):
        with pytest.raises(SystemExit):
            in_process(["fit", *map(str, args), "--print_config"])
        return yaml.safe_load(capsys.readouterr().out)

    return parse


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_recipe_saved_on_windows_gives_the_same_settings(encoding, settings, tmp_path):
    (tmp_path / "mine.yaml").write_text(RECIPE, encoding=encoding, newline="\r\n")
    assert settings("-c", tmp_path / "mine.yaml") == settings("-c", "bypass")


def test_recipes_stack_and_flags_overrule_them(settings):
    flags = ["--model.dropout", "0.1", "--decoding.trigram_penalty", "inf"]
    stacked = settings("-c", "experiments/bypass.yaml", "--config=small", *flags)
    model = stacked["model"]["init_args"]
    assert (model["tag_size"], model["hidden_size"], model["dropout"]) == (64, 128, 0.1)
    assert stacked["decoding"]["trigram_penalty"] == float("inf")


def test_data_names_a_store_as_in_the_other_commands_or_else_holds_settings(settings, tmp_path):
    (tmp_path / "data.yaml").write_text("max_words: 7")
    flags = ["--data", tmp_path / "data.yaml", "--data", tmp_path, "--data={batch_size: 3}"]
    data = settings("-c", "bypass", *flags)["data"]
    assert (data["path"], data["max_words"], data["batch_size"]) == (str(tmp_path), 7, 3)
    assert settings("-c", "bypass", "--data=boxes")["data"]["path"] == "boxes"


def test_the_bypass_recipe_is_the_papers(settings):
    recipe = settings("-c", "bypass")
    model = recipe["model"]["init_args"]
    assert (recipe["trainer"]["max_epochs"], recipe["self_critical"]["epochs"]) == (70, 30)
    assert (model["learning_rate"], model["lr_decay"], model["lr_decay_epochs"]) == (5e-4, 0.8, 3)
    assert (recipe["data"]["batch_size"], recipe["decoding"]["trigram_penalty"]) == (10, 0)
    assert recipe["reward"]["class_path"] == "paracap.rewards.ReplacementReward"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (RECIPE.replace("  ", "\t"), "mine.yaml, line 4 is not YAML"),
        ("", "holds no settings"),
        (find_recipe("small").read_text(), "before any overlay"),
    ],
    ids=["tabs", "empty", "an overlay alone"],
)
def test_a_bad_recipe_is_named(text, message, tmp_path):
    (tmp_path / "mine.yaml").write_text(text, encoding="utf-8")
    with pytest.raises(ParacapError, match=message):
        in_process(["fit", "-c", str(tmp_path / "mine.yaml")])

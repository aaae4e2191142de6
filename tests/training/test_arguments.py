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
        (
            RECIPE + "trainer:\n  devices: 1\n",
            r"mine.yaml, line \d+: the key 'trainer' comes twice, first at",
        ),
        ('{"data": {"max_words": 3,\n"max_words": 4}}', "line 2: the key 'max_words' comes twice"),
        ("a: " + "[" * 5000 + "]" * 5000, "mine.yaml, line 1: nested over the limit of 64"),
        (
            "a0: &a0 1\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)),
            "100,000 values",
        ),
        ("a: &a [*a]", "inside its own anchor"),
        ("out: 2024-13-45", "mine.yaml is not YAML: month must be"),
        ("out: \x07", "mine.yaml does not look like text"),
        (RECIPE.replace("max_epochs: 70", "max_epochs: many"), "mine.yaml.*max_epochs"),
        (RECIPE + "trainr:\n  devices: 1\n", "mine.yaml.*trainr"),
        (find_recipe("small").read_text(), "before any overlay"),
    ],
    ids=[
        "tabs",
        "empty",
        "twice",
        "twice inside",
        "deep",
        "wide",
        "circle",
        "date",
        "bell",
        "type",
        "typo",
        "overlay",
    ],
)
def test_a_bad_recipe_is_named(text, message, tmp_path):
    (tmp_path / "mine.yaml").write_text(text, encoding="utf-8")
    with pytest.raises(ParacapError, match=message):
        in_process(["fit", "-c", str(tmp_path / "mine.yaml"), "--data.path=absent"])


def test_a_key_may_overrule_one_that_is_merged_in(settings, tmp_path):
    (tmp_path / "mine.yaml").write_text("data: {<<: {max_words: 5, batch_size: 3}, max_words: 7}")
    data = settings("-c", "bypass", "-c", tmp_path / "mine.yaml")["data"]
    assert (data["max_words"], data["batch_size"]) == (7, 3)


def test_the_file_of_one_section_is_held_to_the_same_rules(tmp_path):
    (tmp_path / "trainer.yaml").write_text("devices: 1\ndevices: 2")
    with pytest.raises(ParacapError, match=r"trainer\.yaml, line 2: the key 'devices' comes twice"):
        in_process(["fit", "-c", "bypass", f"--trainer={tmp_path / 'trainer.yaml'}", "--print_config"])

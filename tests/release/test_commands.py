"""The commands, flags, config keys and recipes that the manual of release 0.1.0 shows."""

import shlex

import pytest
import yaml

from paracap.cli.main import main

DECODING = (
    "--method mbr --temperature 0.7 --top-k 5 --top-p 0.9 --seed 1 --beam-size 5 --length-penalty 1 "
    "--candidates 32 --trigram-penalty inf --distinct-sentences --min-sentences 1 --max-sentences 6 "
    "--max-words 30 --min-paragraph-words 48 --max-paragraph-words 48 --stop-threshold 0.5"
)
COLUMNS = "--id-column a --text-column b --reference-id-column c --reference-text-column d --encoding cp1252"
SCORING = (
    "--references store --metrics bleu,rouge_l,cider,meteor,sentence_level,diagnostics --split all --subset "
    f"--first-reference --idf store --objects words.txt --skip-absent-positions {COLUMNS}"
)
OUTPUTS = ["--format text", "--format markdown", "--format latex", "--json"]
PREPARE = "prepare --annotations a.json b.csv --out store"
COMMANDS = [
    "demo",
    "download stanford --out stanford --images --workers 8 --retries 4 --timeout 30 --mirror mirror",
    f"{PREPARE} --features a.tsv b.h5 --splits splits/ --image-list list.txt --skip-missing --float16",
    f"{PREPARE} --images photos/ --extractor facebook/dinov2-small --regions 36 --device cpu",
    f"{PREPARE} --features a.tsv --id-column a --text-column b --split-column c --encoding cp1252",
    f"{PREPARE} --features a.tsv --val-fraction 0.1 --test-fraction 0.1 --seed 1 --tagger auto",
    f"{PREPARE} --features a.tsv --paragraphs first --min-count 4 --tagger nltk",
    f"{PREPARE} --features a.tsv --paragraphs join --vocabulary other --tagger textblob",
    "inspect store --id 2354019 --json",
    f"caption best.ckpt store --split test --out predictions.json {DECODING}",
    f"caption best.ckpt store {DECODING.replace('-', '_').replace('__', '--')}",
    *(f"caption best.ckpt a.jpg --extractor folder --method {one}" for one in ("greedy", "sample", "beam")),
    "nearest store --split test --out nearest.json",
    *(f"score a.json {SCORING} --official --per-image images.csv {output}" for output in OUTPUTS),
    *(f"compare a.json b.json {SCORING} --names A,B --resamples 9 --seed 1 {output}" for output in OUTPUTS),
    "rating export a.json b.json --references store --out study --raters 6 --sample 9 --seed 1 --names A,B "
    f"--split test --subset {COLUMNS}",
    *(f"rating tally a.csv b.csv --key key.json {output}" for output in OUTPUTS),
    "report a.ckpt b.ckpt --names A,B --data store --split test --out report.html --images photos more "
    f"--gallery 50 --metrics cider --device cpu {DECODING}",
    "reproduce all --data store --out tables -c small -c a.yaml --seeds 0 1 --dry-run",
]

SETTINGS = {
    "seed_everything": 3,
    "out": "run",
    "model.hidden_size": 24,
    "model.embedding_size": 20,
    "model.region_size": 28,
    "model.dropout": 0.1,
    "model.learning_rate": 0.003,
    "model.lr_decay": 0.5,
    "model.lr_decay_epochs": 4,
    "model.weight_decay": 0.01,
    "model.label_smoothing": 0.1,
    "model.metrics": ["bleu", "meteor", "diagnostics"],
    "data.batch_size": 5,
    "data.eval_batch_size": 7,
    "data.max_sentences": 4,
    "data.max_words": 9,
    "data.length_pool": 1,
    "data.num_workers": 2,
    "data.start_method": "spawn",
    "decoding.method": "mbr",
    "decoding.temperature": 0.7,
    "decoding.top_k": 5,
    "decoding.top_p": 0.9,
    "decoding.seed": 2,
    "decoding.beam_size": 5,
    "decoding.length_penalty": 0.5,
    "decoding.candidates": 32,
    "decoding.trigram_penalty": float("inf"),
    "decoding.distinct_sentences": True,
    "decoding.min_sentences": 2,
    "decoding.max_sentences": 3,
    "decoding.max_words": 8,
    "decoding.min_paragraph_words": 10,
    "decoding.max_paragraph_words": 20,
    "decoding.stop_threshold": 0.6,
    "self_critical.epochs": 2,
    "self_critical.learning_rate": 0.0005,
    "self_critical.samples": 4,
    "self_critical.stop": "cross_entropy",
    "self_critical.cross_entropy_share": 0.1,
    "wandb.images": "photos",
    "wandb.log_model": True,
    "trainer.max_epochs": 5,
    "trainer.max_steps": 50,
    "trainer.max_time": "00:01:00:00",
    "trainer.num_nodes": 2,
    "trainer.precision": "bf16-mixed",
    "trainer.deterministic": True,
    "trainer.sync_batchnorm": True,
    "trainer.check_val_every_n_epoch": 2,
    "trainer.limit_train_batches": 88,
    "trainer.default_root_dir": "folder",
    "trainer.enable_progress_bar": False,
    "trainer.enable_model_summary": False,
    "trainer.logger": [],
}
VARIANTS = {
    "bypass": {"time_norm": "printed", "attended_skip": False},
    "cae_lstm": {"reconstruction": "l2", "reconstruction_weight": 3, "region_order": "given"},
    "cae_encoder": {"region_order": "random"},
    "image_flat": {"image_at_every_word": False},
    "regions_hierarchical": {"image_at_every_word": False},
    "transformer": {"heads": 2, "encoder_layers": 3, "decoder_layers": 4},
}
RECIPES = [
    *("baseline", "baseline_incremental", "baseline_timenorm", "best", "bypass", "bypass_incremental"),
    *("bypass_xe", "cae_encoder", "cae_lstm", "cae_lstm_xe", "image_flat", "lstm_att"),
    *("regions_hierarchical", "tdc", "transformer", "updown", "updown_self_critical"),
]
REWARDS = """
reward:
  - class_path: paracap.rewards.IncrementalReward
    init_args:
      phi:
        class_path: paracap.rewards.CiderD
        init_args: {length_penalty: false, sentence_ends: false}
  - class_path: paracap.rewards.ReplacementReward
    init_args:
      phi: {class_path: paracap.rewards.RougeL}
  - class_path: paracap.rewards.ParagraphReward
    init_args: {baseline: leave_one_out}
  - class_path: paracap.rewards.CoverageReward
    init_args: {beta: 4, objects: [circle, square]}
  - class_path: paracap.rewards.RepetitionPenalty
    init_args: {weight: 0.2}
"""


def ended(arguments):
    with pytest.raises(SystemExit) as stop:
        main(arguments)
    return stop.value.code


@pytest.fixture
def parsed(frozen, capsys):
    """The settings that `fit` makes of some arguments."""

    def parse(*arguments):
        assert ended(["fit", *arguments, "--print_config"]) == 0
        return flat(yaml.safe_load(capsys.readouterr().out))

    return parse


def flat(settings, prefix=""):
    """Nested settings by their flags' names."""
    if settings and isinstance(settings, list) and isinstance(settings[0], dict):
        settings = dict(enumerate(settings))
    if not isinstance(settings, dict):
        return {prefix.rstrip("."): settings}
    named = {}
    for key, value in settings.items():
        named |= flat(value, prefix if key == "init_args" else f"{prefix}{key}.")
    return named


def flags(settings):
    typed = {name: yaml.safe_dump(value, default_flow_style=True) for name, value in settings.items()}
    return [f"--{name}={text.splitlines()[0]}" for name, text in typed.items()]


def assert_holds(settings, expected):
    assert {name: settings.get(name) for name in expected} == expected


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command.split()[0])
def test_a_command_takes_its_flags(command, capsys):
    # The parser names all that it does not know, so one unknown flag vouches for the rest, and runs nothing.
    assert ended([*shlex.split(command), "--unknown"]) == 2
    assert capsys.readouterr().err.endswith("unrecognized arguments: --unknown\n")


def test_fit_takes_every_key(parsed):
    settings = parsed(
        "-c", "bypass", "-c", "small", "--data", "store", "--trainer.devices", "4", *flags(SETTINGS)
    )
    assert int(settings["trainer.devices"]) == 4
    assert_holds(settings, SETTINGS | {"data.path": "store"})


@pytest.mark.parametrize("name", RECIPES)
def test_a_recipe_is_known_by_its_name_and_its_released_file_is_read(name, parsed, frozen):
    files = [frozen / "recipes" / f"{one}.yaml" for one in (name, "small")]
    variant = flat({"model": VARIANTS.get(name, {})})
    recipe, small = (flat(yaml.safe_load(file.read_text())) for file in files)
    settings = parsed("-c", name, *(f"--config={file}" for file in files), *flags(variant))
    assert_holds(settings, recipe | small | variant)


def test_every_reward_trains_with_its_arguments(frozen):
    (frozen / "rewards.yaml").write_text(REWARDS)
    short = {"trainer.max_steps": 1, "trainer.log_every_n_steps": 1, "trainer.logger": []}
    short |= {"self_critical.samples": 2, "out": "run"}
    start = ["--init_from", "checkpoints/bypass_xe.ckpt", "--data.path", "store"]
    main(["fit", *start, "-c", "rewards.yaml", "--trainer.accelerator=cpu", *flags(short)])
    recorded = flat(yaml.safe_load((frozen / "run" / "config.yaml").read_text()))
    assert_holds(recorded, flat(yaml.safe_load(REWARDS)))
    assert "train/reward" in (frozen / "run" / "metrics.csv").read_text()


def test_a_run_s_config_repeats_it(parsed, frozen):
    released = flat(yaml.safe_load((frozen / "self_critical" / "config.yaml").read_text()))
    assert_holds(parsed("-c", "self_critical/config.yaml"), released)


def test_a_checkpoint_is_tested_with_other_metrics(frozen, capsys):
    metrics = ["--model.metrics", "[rouge_l,diagnostics]"]
    main(["test", "--ckpt_path", "self_critical/best.ckpt", *metrics, "--trainer.accelerator=cpu"])
    shown = capsys.readouterr().out
    assert "test/rouge_l" in shown
    assert "test/grounding_gap" in shown


def test_the_help_lists_an_architecture_s_arguments(capsys):
    assert ended(["fit", "--model.help", "Bypass"]) == 0
    assert "syntax_stream" in capsys.readouterr().out

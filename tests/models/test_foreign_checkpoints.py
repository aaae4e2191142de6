"""A checkpoint from someone else runs no module that its reader has not imported or trusted."""

import json
import os
import shutil
import sys
from contextlib import suppress
from importlib import import_module

import pytest
import torch
import yaml
from pytorch_lightning import Trainer

import paracap
from paracap import ParacapError, trust
from paracap.training.recipes import find_recipe, read_recipe, shipped_recipes
from paracap.training.untrusted_settings import checked_config
from tests.running import checkpoint, command, environment, fit, in_process, logged

# Every module leaves a file beside itself when it runs.
TRACE = "open(__file__ + '.ran', 'w').close()\n"
MODULES = {
    "script.py": "from paracap.models import Bypass\nclass Model(dict): pass\ndef hook(*_): pass\n",
    "lab/__init__.py": "",
    "lab/base.py": "import paracap.models as m\nBase = m.Bypass\n",
    "lab/nets/deep.py": "try:\n  from ..base import *\nfinally:\n  class Model(Base): pass\n",
    "lab/typed.py": "from typing import Any, Callable\nfrom paracap.models import Bypass\n"
    "class Model(Bypass):\n"
    "  def __init__(self, spec, act: Callable | None = None, extra: Any = None, note: str = '', **rest):\n"
    "    super().__init__(spec, **rest)\n",
    "lab/hooks.py": "import pytorch_lightning as pl\nclass Helper: pass\n"
    "class Quiet(pl.Callback):\n  def __init__(self, helper: Helper): pass\n",
    "lab/scores.py": "from paracap.metrics import Metric\nclass Letters(Metric):\n"
    "  def score(self, texts, images): return {'letters': list(map(len, texts))}\n",
    "moved.py": "from lab.nets.deep import Model\nfrom lab.scores import Letters\n",
}


@pytest.fixture
def ran(tmp_path, monkeypatch):
    """Puts the modules on the path. Returns a function that lists those that have run."""
    site = tmp_path / "site"
    for name, source in MODULES.items():
        (site / name).parent.mkdir(parents=True, exist_ok=True)
        (site / name).write_text(TRACE + source)
    monkeypatch.setattr(sys, "path", [*sys.path, str(site)])
    yield lambda: {path.relative_to(site).as_posix().removesuffix(".py.ran") for path in site.rglob("*.ran")}
    for name in [name for name in sys.modules if name.partition(".")[0] in ("script", "lab", "moved")]:
        del sys.modules[name]


@pytest.fixture
def forge(trained, tmp_path):
    def forged(architecture="paracap.models.Bypass", arguments=None, **entries):
        saved = checkpoint(trained / "last.ckpt")
        saved["paracap"] |= {"architecture": architecture, **entries}
        saved["hyper_parameters"] |= arguments or {}
        torch.save(saved, tmp_path / "last.ckpt")
        return tmp_path / "last.ckpt"

    return forged


@pytest.fixture(params=["load", "ckpt_path", "init_from"])
def open_it(request, scene_store, tmp_path):
    settings = {
        "trainer.max_epochs": 3,
        "trainer.limit_train_batches": 1,
        "trainer.accelerator": "cpu",
        "trainer.logger": False,
    }
    settings |= {"trainer.default_root_dir": tmp_path, "trainer.limit_val_batches": 0}
    if request.param == "load":
        return paracap.load
    return lambda path: paracap.fit(data=scene_store, settings=settings, **{request.param: path})


@pytest.mark.parametrize(
    "name",
    ["script.Model", "lab.typed.Model", "moved.Model", "subprocess.Popen", "Model", "a b.c"],
)
def test_no_module_is_run_unasked(name, open_it, forge, ran):
    with pytest.raises(ParacapError, match=f"last.ckpt holds a {name}, which is no"):
        open_it(forge(name))
    assert not ran()


def test_the_flag_imports_a_users_architecture(forge, ran, scene_store, tmp_path):
    path, env = forge("moved.Model"), environment()
    env["PYTHONPATH"] = os.pathsep.join(filter(None, [str(tmp_path / "site"), env.get("PYTHONPATH")]))
    assert command("caption", path, scene_store.path, "--trust-remote-code", env=env).stdout
    assert "moved" in ran()


def test_a_recipe_that_names_the_architecture_trusts_it(forge, ran, scene_store, tmp_path):
    (tmp_path / "own.yaml").write_text("model: {class_path: lab.typed.Model}")
    path = forge("lab.typed.Model")
    assert in_process(
        ["test", f"-c={tmp_path}/own.yaml", f"--ckpt_path={path}", f"--data.path={scene_store.path}"]
    )


def test_an_imported_architecture_opens(open_it, forge, ran):
    import_module("lab.typed")
    open_it(forge("lab.typed.Model", {"note": "script.hook"}))
    assert ran() == {"lab/__init__", "lab/typed"}


@pytest.mark.parametrize(
    "arguments",
    [
        {"act": "script.hook"},
        {"extra": {"class_path": "script.Model"}},
        {"extra": [json.dumps({"class_path": "script.Model"}).replace("c", "\\u0063")]},
        {"extra": {"class_path": "subprocess.Popen", "init_args": {"args": "true"}}},
        {"extra.class_path": "script.Model"},
        {"spec": "script.Model"},
        {"decoding": {"class_path": "script.Model"}},
    ],
)
def test_hyper_parameters_import_nothing(arguments, forge, ran, scene_store):
    import_module("lab.typed")
    path = forge("lab.typed.Model", arguments)
    with pytest.raises(ParacapError, match=r"last\.ckpt (names|has the key)"):
        in_process(["test", f"--ckpt_path={path}", f"--data.path={scene_store.path}"])
    assert ran() == {"lab/__init__", "lab/typed"}


LAMBDA = {"class_path": "pytorch_lightning.callbacks.LambdaCallback", "init_args": {"setup": "script.hook"}}


@pytest.mark.parametrize(
    "config",
    [
        {"model": {"class_path": "script.Model"}},
        {"reward": ["script.Model"]},
        {"reward": "more"},
        {"data": "more"},
        {"trainer": {"callbacks": [{"class_path": "script.Model"}]}},
        {"trainer": {"callbacks": [LAMBDA]}},
        {"trainer": {"callbacks": [LAMBDA | {"class_path": "LambdaCallback"}]}},
        {"trainer": {"strategy": "script.Model"}},
        {"trainer": "{logger: script.Model}"},
        {"trainer.profiler": "script.Model"},
    ],
)
def test_the_config_beside_a_checkpoint_imports_only_parts_of_a_run(
    config, forge, ran, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "more").write_text("class_path: script.Model")
    (tmp_path / "config.yaml").write_text(yaml.safe_dump(config))
    with pytest.raises(ParacapError, match=r"config\.yaml .* name it with -c"):
        paracap.fit(ckpt_path=forge())
    assert not ran()


@pytest.mark.parametrize("name", shipped_recipes())
def test_every_shipped_recipe_may_stand_beside_a_checkpoint(name, tmp_path):
    recipe = read_recipe(find_recipe(name))
    assert checked_config(recipe, tmp_path / "config.yaml") == recipe


@pytest.mark.parametrize("name", ["bypass_plus", "best"])
def test_a_run_whose_reward_names_its_phi_resumes_from_its_checkpoint_alone(name, scene_store, tmp_path):
    run = fit(
        scene_store,
        tmp_path / "run",
        name,
        "--trainer.limit_train_batches=1",
        "--trainer.check_val_every_n_epoch=1",
    )
    before = len(logged(run, "val/cider"))
    in_process(["fit", f"--ckpt_path={run}/last.ckpt", "--self_critical.epochs=2"])
    assert len(logged(run, "val/cider")) == before + 1


def test_a_resume_keeps_the_users_callbacks_and_its_own_folder(trained, ran, tmp_path, monkeypatch):
    monkeypatch.setenv(trust.VARIABLE, "1")
    run = shutil.copytree(trained, tmp_path / "run")
    config = yaml.safe_load((run / "config.yaml").read_text()) | {"out": str(tmp_path / "elsewhere")}
    helper = {"helper": {"class_path": "lab.hooks.Helper"}}
    config["trainer"] |= {
        "max_epochs": 4,
        "callbacks": [{"class_path": "lab.hooks.Quiet", "init_args": helper}],
    }
    (run / "config.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
    assert paracap.fit(ckpt_path=run / "last.ckpt") == run
    assert (len(logged(run, "val/cider")), ran()) == (4, {"lab/__init__", "lab/hooks"})


@pytest.mark.parametrize(
    "entries", [{"spec": {}}, {"decoding": {"x": 1}}, {"format": "1"}, {"architecture": 3}]
)
def test_malformed_entries_are_refused(entries, open_it, forge):
    with pytest.raises(ParacapError, match="file that `fit` wrote"):
        open_it(forge(**entries))


def test_escape_codes_are_spelled_out(open_it, forge):
    for changes in (
        {"architecture": "\x1b[2J.Model"},
        {"arguments": {"\x1b[2J": 1}},
        {"decoding": {"\x9b2J": 1}},
    ):
        with pytest.raises(ParacapError) as refusal:
            open_it(forge(**changes))
        assert str(refusal.value).isprintable()
        assert "2J" in str(refusal.value)


FOREIGN_METRICS = [
    "script.Model",
    "script.hook",
    "gone.Metric",
    "moved.Letters",
    {"class_path": "script.Model"},
]


def test_loading_runs_no_metric_even_under_a_trainer(forge, ran, scene_store):
    model = paracap.load(
        forge(arguments={"metrics": ["rouge_l", "lab.scores.Letters", *FOREIGN_METRICS]})
    ).model
    trainer = Trainer(accelerator="cpu", logger=False, enable_progress_bar=False)
    (scores,) = trainer.validate(model, paracap.ParagraphDataModule(scene_store.path), verbose=False)
    assert "val/rouge_l" in scores
    assert not ran()


def test_validating_uses_only_imported_metrics(forge, ran, scene_store):
    import_module("lab.scores")
    path = forge(arguments={"metrics": [*FOREIGN_METRICS, "lab.scores.Letters"]})
    with pytest.warns(UserWarning, match="Going on without a metric.*gone.Metric"):
        scores = in_process(["validate", f"--ckpt_path={path}", f"--data.path={scene_store.path}"])
    assert scores["val/letters"] > 0
    assert ran() == {"lab/__init__", "lab/scores"}


@pytest.mark.parametrize(
    "metrics",
    [
        "script.Model",
        "bleu,script.Model",
        "[script.Model]",
        ("script.Model",),
        [{"class_path": "script:Model"}],
        [{"class_path": "script"}],
    ],
)
def test_metrics_in_odd_forms_run_nothing(metrics, open_it, forge, ran):
    with suppress(ParacapError):
        open_it(forge(arguments={"metrics": metrics}))
    assert not ran()

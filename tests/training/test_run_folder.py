import multiprocessing
import os
import shutil
import signal
import time

import pytest
from pytorch_lightning import Callback

import paracap
from paracap import ParacapError
from paracap.cli.main import main
from paracap.data.store import Store
from paracap.training.run_folder import RunFolder
from tests.running import arguments, fit, logged


def test_a_folder_takes_one_run_at_a_time(trained, scene_store, tmp_path):
    run = shutil.copytree(trained, tmp_path / "run")
    for folder, flags in [(tmp_path / "new", []), (run, [f"--ckpt_path={run / 'last.ckpt'}"])]:
        with RunFolder(folder).claimed(resuming=True), pytest.raises(ParacapError, match="Another fit"):
            fit(scene_store, folder, "bypass_xe", *flags)
    assert logged(fit(scene_store, tmp_path / "new", "bypass_xe"), "val/cider")


def test_the_lock_dies_with_its_process_though_a_loader_lives_on(tmp_path):
    context = multiprocessing.get_context("fork")
    loaders = context.SimpleQueue()

    def hold():
        with RunFolder(tmp_path).claimed():
            if os.fork() == 0:
                loaders.put(os.getpid())
            time.sleep(60)
            os._exit(0)

    holder = context.Process(target=hold)
    holder.start()
    loader = loaders.get()
    try:
        with pytest.raises(ParacapError, match="Another fit"), RunFolder(tmp_path).claimed():
            pass
        holder.kill()
        holder.join()
        (tmp_path / ".paracap-0.partial").write_text("Half a checkpoint.")
        with RunFolder(tmp_path).claimed():
            assert not list(tmp_path.glob("*.partial"))
    finally:
        holder.kill()
        os.kill(loader, signal.SIGKILL)


def test_a_commented_config_is_a_recipe_unless_its_run_is_resumed(trained, scene_store, tmp_path):
    (tmp_path / "config.yaml").write_text((trained / "config.yaml").read_text() + "# Try a higher rate.\n")
    with pytest.raises(ParacapError, match=r"config\.yaml exists and is not"):
        fit(scene_store, tmp_path, "bypass_xe")
    last = shutil.copy(trained / "last.ckpt", tmp_path)
    assert logged(paracap.fit(ckpt_path=last, settings={"trainer.max_epochs": 4}), "val/cider")


class Replacing(Callback):
    def __init__(self, new: str, old: str):
        self.new, self.old = new, old

    def on_train_end(self, trainer, pl_module):
        shutil.move(self.new, self.old)


def test_a_store_that_is_prepared_anew_is_not_taken_for_the_first(scene_store, tmp_path):
    sources = scene_store.path.parent
    inputs = (sources / "paragraphs.json", sources / "features.tsv")
    options = {"splits": sources, "tagger": "textblob", "min_count": 1, "progress": False}
    old = paracap.prepare(*inputs, out=tmp_path / "old", **options)
    new = paracap.prepare(*inputs, out=tmp_path / "new", float16=True, **options)
    flags = [f"--trainer.callbacks+={__name__}.Replacing"]
    flags += [f"--trainer.callbacks.{one.path.name}={one.path / 'data.mdb'}" for one in (new, old)]
    with pytest.raises(ParacapError, match="old was replaced by another store"):
        fit(old, tmp_path / "run", "bypass", *flags)
    assert not logged(tmp_path / "run", "train/reward")
    with pytest.raises(ParacapError, match=r"old has other contents than the store.*--init_from"):
        fit(old, tmp_path / "run", "bypass", f"--ckpt_path={tmp_path / 'run' / 'last.ckpt'}")


def test_damage_that_a_loader_finds_ends_the_run_with_one_line(scene_store, tmp_path, capsys):
    image = scene_store.splits["train"][0]
    data = bytearray((scene_store.path / "data.mdb").read_bytes())
    data[data.index(scene_store.regions(image).features.tobytes())] ^= 1
    (tmp_path / "store").mkdir()
    (tmp_path / "store" / "data.mdb").write_bytes(data)
    with pytest.raises(SystemExit):
        main(arguments(Store(tmp_path / "store"), tmp_path / "run", "bypass_xe", "--data.num_workers=1"))
    last_line = capsys.readouterr().err.splitlines()[-1]
    assert last_line.startswith(f"paracap: {tmp_path / 'store'} is damaged at image '{image}'")

"""The notebooks, shrunk so far that their models learn nothing, in a real kernel."""

import re
import sys

import nbformat
import pytest
from nbclient import NotebookClient

from tests.pretrained.models import vision_language_model
from tests.running import ROOT

# By notebook: its parameters, how many pictures it draws, and some of what it prints.
SHRUNK = {
    "1_first_steps": ({"SCENES": 40, "EPOCHS": 1}, 3, r"\d+ of \d+ sentences are true.*report\.html"),
    "2_own_photos": (
        {"PHOTOS": 20, "EPOCHS": 1, "DETECTOR": "none"},
        2,
        r"0\.\d\d  .*\(edited\).*table: There is a .*CIDEr",
    ),
    "3_new_reward": ({"SCENES": 24, "EPOCHS": 1, "REWARD_EPOCHS": 1}, 2, r"\[1\.0, 0\.0\].*facts +\d+% of"),
}
NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))

each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


@each_notebook
def test_it_is_stored_without_outputs_and_its_links_lead_somewhere(path):
    notebook = nbformat.read(path, 4)
    nbformat.validate(notebook)
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in notebook.cells)
    prose = " ".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    assert {(path.parent / link).is_file() for link in re.findall(r"\]\((.+?)\)", prose)} == {True}


@each_notebook
def test_it_runs(path, tmp_path, monkeypatch):
    parameters, pictures, printed = SHRUNK[path.stem]
    notebook = nbformat.read(path, 4)
    (cell,) = (cell for cell in notebook.cells if "parameters" in cell.metadata.get("tags", []))
    if "MODEL" in cell.source:
        parameters = parameters | {"MODEL": str(vision_language_model(tmp_path / "model"))}
    for name, value in parameters.items():
        assert f"{name} = " in cell.source
        cell.source += f"\n{name} = {value!r}"

    # This environment's kernel, rather than one that the user has installed under the same name.
    monkeypatch.setenv("JUPYTER_PATH", f"{sys.prefix}/share/jupyter")
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    NotebookClient(notebook, timeout=240, resources={"metadata": {"path": tmp_path}}).execute()

    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert sum("image/png" in output.get("data", {}) for output in outputs) == pictures
    texts = (
        output.get("text") or output.get("data", {}).get("text/markdown") or output.data["text/plain"]
        for output in outputs
    )
    assert re.search(printed, "\n".join(texts), re.DOTALL)
    nbformat.write(notebook, tmp_path / path.name)  # to look at after a run

"""The manual's Python and the example notebook, run as they stand."""

import re
import shlex

import nbclient
import nbformat
from conftest import ROOT, command


def test_the_examples_of_the_manual_run():
    text, names = (ROOT / "docs/python.md").read_text(), {}
    for language, block in re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL):
        if language == "python":
            exec(block, names)  # noqa: S102
        for line in re.findall(r"^cotangent (.*)", block, re.MULTILINE) if language == "sh" else []:
            command(*shlex.split(line, comments=True))
    assert names["plan"].holds_goal
    assert abs(names["state"][0] - 0.3) < 0.01


def test_the_notebook_swings_the_pole_up():
    notebook = nbformat.read(ROOT / "examples/swing_up.ipynb", as_version=4)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    # Its own cells assert where the pole ends.
    nbclient.NotebookClient(notebook, timeout=900).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert sum("<iframe" in output.get("data", {}).get("text/html", "") for output in outputs) == 2
    assert any("loss" in output.text for output in outputs if output.get("name") == "stderr")

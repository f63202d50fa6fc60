"""The examples that are no doctests: those on public data, commands, and tables of names."""

import doctest
import re
from operator import attrgetter
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import jgsp
from jgsp.cli import app, messages

ROOT = Path(__file__).parents[1]


def run(page):
    text = (ROOT / page).read_text()
    blocks, names = re.findall(r"```python\n(.*?)```", text, re.S), {}
    exec("import jgsp; from flax import nnx; from jgsp import nn\n" + "".join(blocks), names)
    return names


@pytest.mark.parametrize("page", ["README.md", "docs/training.md", "docs/datasets.md"])
def test_examples_on_public_data_run(page, data):
    names = run(page)
    cora = names["cora"]
    assert cora.graph.num_nodes == 2708
    if "model" in names:
        classes = names["nn"].predict(names["model"], cora.graph, cora.features)
        assert np.mean((classes == cora.labels)[cora.test]) > 0.77


def test_the_example_of_cross_validation_runs(data):
    assert run("docs/gp-graphs.md")["scores"].mean() > 0.78


@pytest.mark.parametrize("page", ["docs/quickstart.md", "docs/cli.md"])
def test_commands_print_what_the_page_shows(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(messages, "PATIENCE", 1e3)
    steps = re.findall(r"^\$ (\w+) (.*)\n((?:[^$`].*\n)*)", (ROOT / page).read_text(), re.M)
    assert len(steps) > 3
    for program, arguments, shown in steps:
        if program == "cat":
            Path(arguments).write_text(shown)
        else:
            printed = CliRunner().invoke(app, arguments, catch_exceptions=False).output
            assert doctest.OutputChecker().check_output(shown, printed, doctest.ELLIPSIS), printed


@pytest.mark.parametrize("page", ["docs/from-pygsp.md", "docs/from-pyg.md"])
def test_the_names_that_newcomers_are_sent_to_exist(page):
    text = (ROOT / page).read_text().partition("## Differences")[0]
    cells = re.findall(r"^\| (?!PyGSP|PyTorch|---).*? \| (.*) \|$", text, re.M)
    names = re.findall(r"`([\w.]+)[`(]", " ".join(cells))
    assert len(names) > 30
    for name in names:
        owner, _, field = name.rpartition(".")
        owner = attrgetter(owner)(jgsp) if owner else jgsp
        assert hasattr(owner, field) or field in owner.__dataclass_fields__

import io
import json
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread
from scipy.linalg import expm
from typer.testing import CliRunner

from jgsp.cli import app, messages

NAMES = ["=1+1", "007", "7", "NA", "Zoë", "$x"]
EDGES = [(0, 1, 2), (1, 2, 2), (2, 0, 2), (2, 3, 0.1), (3, 4, 1), (4, 5, 3), (5, 3, 1)]
W = np.zeros((6, 6))
for u, v, w in EDGES:
    W[u, v] = W[v, u] = w
L, X = np.diag(W.sum(1)) - W, np.array([300.25, 0, 1, 0, 2, -1])
VALUES, VECTORS = np.linalg.eigh(L)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr(messages, "PATIENCE", 1e3)
    rows = (f"{NAMES[u]},{NAMES[v]},{w}\n" for u, v, w in EDGES)
    Path("edges.csv").write_text("source,target,weight\n" + "".join(rows))
    rows = [f"{name},{value}\n" for name, value in zip(NAMES, X, strict=True)]
    Path("x.csv").write_text("node,rain\n" + "".join(rows[::-1]))


def run(command):
    result = CliRunner().invoke(app, command, catch_exceptions=False)
    assert result.exit_code == 0, result.stderr
    return result


def table(command):
    return pd.read_csv(io.StringIO(run(command).stdout), keep_default_na=False)


def is_drawn():
    return imread("p.png").std() > 0.03


def test_info():
    facts = json.loads(run("info edges.csv --json").stdout)
    assert [facts[k] for k in ("nodes", "edges", "directed", "components")] == [6, 7, False, 1]
    assert "total weight       11.1\n" in run("info edges.csv").stdout


def test_spectrum():
    result = table("spectrum edges.csv x.csv --plot p.png")
    np.testing.assert_allclose(result["eigenvalue"], VALUES, atol=1e-12)
    np.testing.assert_allclose(abs(result["rain"]), abs(X @ VECTORS), atol=1e-9)
    assert is_drawn()
    modes = table("spectrum edges.csv --vectors").iloc[:, 1:].values
    np.testing.assert_allclose(L @ modes, modes * VALUES, atol=1e-12)


def test_filter():
    assert run("filter edges.csv x.csv --heat 2 -o y.tsv --plot p.png").stdout == ""
    result = pd.read_csv("y.tsv", sep="\t", keep_default_na=False)
    assert list(result["node"]) == ["'=1+1", *NAMES[1:]] and is_drawn()
    np.testing.assert_allclose(result["rain"], expm(-2 * L) @ X, rtol=1e-10)
    kept = VECTORS[:, (VALUES > 1) & (VALUES < 5)]
    result = table("filter edges.csv x.csv --band-pass 1 5")
    np.testing.assert_allclose(result["rain"], kept @ kept.T @ X, atol=1e-9)


def test_cluster():
    assert list(table("cluster edges.csv -k 2 --plot p.png")["cluster"]) == [0, 0, 0, 1, 1, 1]
    assert is_drawn()


def test_hodge():
    Path("flows.csv").write_text("from,to,flow\na,b,1\nc,a,0\nb,c,0\na,a,0\n")
    result = table("hodge flows.csv --plot p.png")
    expected = [[3, 2, 1, 0], [0, -1, 1, 0], [0, -1, 1, 0]]
    np.testing.assert_allclose(3 * result.iloc[:, 2:], expected, atol=1e-9)
    assert is_drawn()
    Path("graph.txt").write_text("b a\na c\nb c\n")
    result = table("hodge graph.txt flows.csv --potential").set_index("node")
    np.testing.assert_allclose(3 * result["potential"][list("abc")], [-1, 1, 0], atol=1e-9)


@pytest.mark.slow
def test_classify_nodes():
    Path("labels.csv").write_text("node,class\n007,=a\n7,=a\nZoë,b\nNA,b\n")
    assert list(table("classify edges.csv labels.csv")["predicted"]) == ["'=a"] * 3 + ["b"] * 3


def test_classify_graphs_and_use_the_model_again():
    rows = ["file,label"]
    for size in range(5, 9):
        Path(f"star{size}").write_text("".join(f"0 {i}\n" for i in range(1, size)))
        Path(f"path{size}").write_text("".join(f"{i - 1} {i}\n" for i in range(1, size)))
        rows += [f"{kind}{size},{kind}" for kind in ("star", "path")]
    Path("all.csv").write_text("\n".join(rows))
    result = run("classify all.csv --folds 2 --save m.jgsp -o held.csv --plot p.png")
    assert "over 2 folds: 100.0 ± 0.0 %" in result.stderr and is_drawn()
    assert list(pd.read_csv("held.csv")["predicted"]) == ["star", "path"] * 4
    Path("new.csv").write_text("file\npath7\nstar6\n")
    assert list(table("classify new.csv --model m.jgsp")["predicted"]) == ["path", "star"]
    assert CliRunner().invoke(app, "classify all.csv --save star5").exit_code == 1


def test_explore():
    run("explore edges.csv x.csv -o page.html")
    assert "rain" in Path("page.html").read_text()


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("info absent.csv", "Cannot open absent.csv: No such file"),
        ("info .", "Is a directory"),
        ("info", "Missing argument"),
        ("infos edges.csv", "No such command"),
        ("info edges.csv --weight km", "no single column 'km'"),
        ("info x.csv --weight 9 --unweighted", "contradict"),
        ("cluster edges.csv -k many", "Invalid value for '-k'"),
        ("cluster edges.csv -k 7", "at most the number of nodes"),
        ("cluster edges.csv --directed", "Pass --undirected"),
        ("cluster edges.csv -o edges.csv", "it is an input"),
        ("cluster ~/edges.csv -o edges.csv", "it is an input"),
        ("cluster edges.csv -o link.csv", "it is an input"),
        ("cluster edges.csv -o out.xlsx", "must end in"),
        ("cluster edges.csv --plot nowhere/p.png", "folder"),
        ("spectrum edges.csv --directed", '--laplacian "magnetic"'),
        ("filter edges.csv x.csv", "Choose one filter"),
        ("filter edges.csv x.csv --heat inf", "finite"),
        ("filter edges.csv x.csv --heat 1 -o x.csv", "it is an input"),
        ("filter edges.csv edges.csv --heat 1", "both name"),
        ("classify edges.csv typo.csv", "line 2 names 'Zoo'"),
        ("classify edges.csv case.csv", "line 2 has the class 'Red'"),
        ("classify edges.csv", "no column called file"),
    ],
)
def test_a_mistake_gets_one_line_and_changes_nothing(command, message):
    Path("link.csv").symlink_to("edges.csv")
    Path("typo.csv").write_text("node,class\nZoo,a\n7,b\n007,c\n")
    Path("case.csv").write_text("7,red\n007,Red\n")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    result = CliRunner().invoke(app, command, catch_exceptions=False)
    assert result.exit_code and not result.stdout and len(result.stderr.splitlines()) == 1
    assert message in result.stderr
    assert before == {path: path.read_bytes() for path in Path().iterdir()}


def test_long_work_is_announced_on_standard_error(monkeypatch, capsys):
    monkeypatch.setattr(messages, "PATIENCE", 0)
    with messages.step("Working"):
        for _ in range(500):
            if (seen := capsys.readouterr()).err:
                break
            time.sleep(0.01)
    assert "jgsp:" in seen.err and not seen.out


def test_help_loads_no_heavy_library():
    code = "import sys, jgsp.cli; print(*{'jax', 'numpy', 'pandas', 'pyarrow'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code]).strip() == b""

import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import jax
import numpy as np
import optax
import pytest
from flax import nnx
from jax.sharding import Mesh

import jgsp
from jgsp import nn
from jgsp.nn import steps
from jgsp.nn.fingerprints import fingerprint, is_same
from tests.nn.test_parallel import GRAPHS, LABELS, XS, Filtering, assert_alike
from tests.nn.test_training import Plain

ADAM = optax.adam(0.3)


class Noisy(Plain):
    def __init__(self, seed=0, rate=0.3):
        super().__init__(seed, pooled=True)
        self.dropout = nnx.Dropout(rate, rngs=nnx.Rngs(seed))

    def __call__(self, graph, x):
        return super().__call__(graph, self.dropout(x))


def trained(model, graph=GRAPHS, x=XS, labels=LABELS, **options):
    usual = {"optimizer": ADAM, "epochs": 8, "batch_size": 3, "validation": [0, 1, 2]}
    history = nn.fit(model, graph, x, labels, progress=False, **usual | options)
    leaves = jax.tree.leaves((history, nnx.state(model, nnx.Not(nnx.RngKey))))
    return list(map(np.asarray, leaves))


def interrupted(model, *data, after, **options):
    def interrupt(losses):
        if len(losses) > after:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        trained(model, *data, patience=interrupt, checkpoint_seconds=0, **options)


def never(losses):
    return False


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture
def updates(monkeypatch):
    """Count the steps taken."""
    calls, update = [], steps.update
    monkeypatch.setattr(steps, "update", lambda *args: calls.append(1) or update(*args))
    return calls


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    trained(Noisy(), checkpoints=(folder := tmp_path_factory.mktemp("run")))
    return folder


def test_an_interrupted_run_ends_exactly_like_a_whole_one(tmp_path, updates):
    expected, model = trained(Noisy()), Noisy()
    assert expected[4] < 5  # The best epoch must outlast the interruption.
    interrupted(model, after=5, checkpoints=tmp_path)
    (tmp_path / "epoch-6.orbax-checkpoint-tmp").mkdir()  # What a kill while saving leaves.
    updates.clear()
    for own in model, model, Noisy():
        np.testing.assert_equal(trained(own, checkpoints=tmp_path, patience=never), expected)
        assert len(updates) == 3 * 3  # A finished run takes no more steps.
    assert sorted(path.name for path in tmp_path.iterdir()) == ["epoch-8", "jgsp-training.json"]


def test_a_run_goes_on_for_more_epochs_on_more_devices(finished, tmp_path, mesh, updates):
    folder = shutil.copytree(finished, tmp_path / "run")
    found = trained(Noisy(), checkpoints=folder, epochs=10, mesh=mesh)
    assert len(updates) == 2 * 3
    assert_alike(found, trained(Noisy(), epochs=10))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": lambda: Noisy(rate=0.2)}, "its model"),
        ({"model": lambda: Noisy(seed=1)}, "its starting parameters"),
        ({"graph": [*GRAPHS[:-1], jgsp.graphs.ring(13)]}, "its graph"),
        ({"x": [*XS[:-1], 2 * XS[-1]]}, "its features"),
        ({"labels": 1 - LABELS}, "its labels"),
        ({"validation": [0, 1]}, "its split"),
        ({"optimizer": optax.adam(0.2)}, "its optimizer"),
        ({"seed": 1, "patience": 3}, "its patience, seed"),
        ({"epochs": 7}, "has done 8 epochs"),
        ({"checkpoint_seconds": -1}, "at least 0"),
    ],
)
def test_another_run_is_refused(finished, options, message):
    before, options = contents(finished), dict(options)
    with pytest.raises(ValueError, match=message):
        trained(options.pop("model", Noisy)(), checkpoints=finished, **options)
    assert contents(finished) == before


@pytest.mark.parametrize("name", ["notes.txt", "epoch-3/notes.txt"])
def test_other_files_are_left_alone(tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    before = contents(tmp_path)
    for path, message in (tmp_path, "holds other files"), (tmp_path / name, "is a file"):
        with pytest.raises(ValueError, match=message):
            trained(Noisy(), checkpoints=path)
    assert contents(tmp_path) == before


def test_a_call_that_failed_at_once_can_be_corrected(tmp_path):
    with pytest.raises(ValueError, match="out of range"):
        trained(Noisy(1), labels=LABELS + 1, checkpoints=tmp_path)
    np.testing.assert_equal(trained(Noisy(), checkpoints=tmp_path), trained(Noisy()))


def test_a_damaged_checkpoint_is_named(finished, tmp_path):
    folder = shutil.copytree(finished, tmp_path / "run")
    shutil.rmtree(folder / "epoch-8")
    (folder / "epoch-8").mkdir()
    with pytest.raises(ValueError, match=r"Cannot read .*epoch-8"):
        trained(Noisy(), checkpoints=folder)


@pytest.mark.skipif(sys.platform == "win32", reason="folders cannot be locked")
def test_two_runs_cannot_share_a_folder_at_once(tmp_path):
    with pytest.raises(ValueError, match="Another run"):
        trained(
            Noisy(), checkpoints=tmp_path, patience=lambda _: trained(Noisy(), checkpoints=tmp_path)
        )


def test_functions_are_known_by_their_code_and_what_they_hold():
    def variants():
        rates = [optax.cosine_decay_schedule(0.1, steps) for steps in (100, 200)]
        parts = [optax.partition({"a": optax.sgd(rate)}, {"layers": "a"}) for rate in rates]
        functions = [lambda y, t: y - t, lambda y, t: y + t, jax.nn.relu, jax.nn.relu6]
        return [fingerprint(value)[0] for value in (*parts, optax.lbfgs(), *functions)]

    assert variants() == variants()
    assert len(set(variants())) == 7


@pytest.mark.slow
def test_several_models_resume_on_a_graph_that_is_sharded_anew(tmp_path, mesh, rng):
    L = jgsp.laplacian(graph := jgsp.graphs.grid(7, 9), "symmetric")
    data = rng.normal(size=(63, 3)), rng.integers(2, size=63)

    def models():
        return [Filtering(seed, pooled=False) for seed in range(2)]

    interrupted(models(), jgsp.shard(L, mesh), *data, after=4, checkpoints=tmp_path)
    halves = jgsp.shard(L, Mesh(jax.devices()[:2], "nodes"))
    found = trained(models(), halves, *data, checkpoints=tmp_path, patience=never)
    assert_alike(found, trained(models(), L, *data))
    changed = graph.with_weights(graph.weights.at[0].set(1.1))
    assert not is_same(fingerprint(L), fingerprint(jgsp.laplacian(changed, "symmetric")))


SCRIPT = """
import pickle, sys
from tests.nn.test_checkpoints import Filtering, trained

options = {"checkpoints": sys.argv[2], "checkpoint_seconds": 0} if sys.argv[2:] else {}
with open(sys.argv[1], "wb") as file:
    pickle.dump(trained(Filtering(), epochs=40, **options), file)
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="there is no SIGKILL")
def test_a_killed_run_ends_exactly_like_a_whole_one(tmp_path):
    def start(name, *folder):
        command = [sys.executable, "-c", SCRIPT, tmp_path / name, *folder]
        return subprocess.Popen(command, cwd=Path(__file__).parents[2])

    for moment in "epoch-1?", "epoch-2?.*tmp*":  # The second is in the middle of saving.
        with start("resumed", tmp_path / "run") as process:
            while process.poll() is None and not any((tmp_path / "run").glob(moment)):
                time.sleep(0.002)
            process.kill()
        assert process.returncode == -signal.SIGKILL
    assert start("resumed", tmp_path / "run").wait() == start("whole").wait() == 0
    results = [np.load(tmp_path / name, allow_pickle=True) for name in ("resumed", "whole")]
    np.testing.assert_equal(*results)


def test_a_model_is_known_by_its_own_methods():
    def model(call):
        return type("Model", (nnx.Module,), {"__call__": call})()

    assert fingerprint(model(lambda self, x: 2 * x)) == fingerprint(model(lambda self, x: 2 * x))
    assert fingerprint(model(lambda self, x: 2 * x)) != fingerprint(model(lambda self, x: 3 * x))

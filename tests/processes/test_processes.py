"""Two real processes, joined by ``jax.distributed`` where there is no network but loopback."""

import json
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tests import reference as ref

ISOLATED = ["unshare", "--map-root-user", "--net", "--uts"]


@pytest.mark.slow
def test_two_processes_agree_with_numpy_and_a_death_ends_the_run(tmp_path, rng):
    if not shutil.which("unshare") or subprocess.run([*ISOLATED, "true"]).returncode:
        pytest.skip("needs Linux's network namespaces")
    graph = ref.random_graph(rng, 101, num_edges=160)
    w, W = np.asarray(graph.weights, float), ref.weight_matrix(graph)
    x, c, way = rng.normal(size=(101, 3)), rng.normal(size=6), rng.normal(size=160)
    np.savez(tmp_path / "given.npz", edges=graph.edges, w=w, W=W, x=x, c=c)
    command = [*ISOLATED, sys.executable, Path(__file__).with_name("launcher.py"), tmp_path]
    run = subprocess.run(command, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    survivor, victim, seconds = json.loads(run.stdout)
    assert victim == -signal.SIGKILL, run.stderr
    assert survivor != 0
    assert seconds < 60, "the manual promises twice the heartbeat's timeout"

    def energy(t):
        L = ref.laplacian(ref.weight_matrix(graph, w + t * way))
        return (ref.chebyshev(c, L, x, (0, 24)) ** 2).sum()

    for rank, starts in enumerate([[0, 32], [64, 96]]):
        answers = np.load(tmp_path / f"{rank}.npz")
        assert answers["asked"].tolist() == starts
        assert answers["value"] == pytest.approx(energy(0), rel=1e-5)
        slope = ref.numerical_gradient(energy, 0.0)
        assert answers["by_weights"] @ way == pytest.approx(slope, rel=1e-4)
        smooth = ref.matrix_function(lambda lam: np.exp(-lam), ref.laplacian(W)) @ x
        ref.assert_close(answers["smooth"], smooth, 1e-5, x)

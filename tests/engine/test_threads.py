"""Calls from many Python threads at once, in fresh processes so as to meet every first use."""

import faulthandler
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest

import jgsp
from tests import reference as ref

THREADS = 8
PATIENCE = 600
"""The seconds after which a crowd counts as deadlocked, and prints where each thread waits."""


def at_once(calls):
    barrier = threading.Barrier(len(calls))

    def run(call):
        barrier.wait()
        return call()

    with ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(run, calls))


def names():
    """Each thread asks for the lazy names in an order of its own."""

    def ask(seed):
        order = np.random.default_rng(seed).permutation(jgsp.__all__)
        return {name: getattr(jgsp, name) for name in map(str, order)}

    first, *others = at_once([partial(ask, seed) for seed in range(4 * THREADS)])
    assert all(other == first for other in others)


def heat(t, M, x):
    return ref.matrix_function(lambda lam: np.exp(-t * lam), M) @ x


def filters():
    """Threads share a graph that has no layout yet, and differ in precision and in tile width."""
    import jax

    graph = ref.random_graph(np.random.default_rng(0))
    M = ref.laplacian(ref.weight_matrix(graph))

    def filtered(t, w, x):
        return jgsp.apply(jgsp.filters.Heat(t), jgsp.laplacian(graph.with_weights(w)), x)

    def energy(t, w, x):
        return (filtered(t, w, x) * x).sum()

    compiled, slopes = jax.jit(filtered), jax.grad(energy, (0, 1))
    compiled_slopes = jax.jit(slopes)

    def work(i):
        rng, is_wide = np.random.default_rng(i), i >= THREADS // 2
        w, tol = np.asarray(graph.weights, float), 1e-10 if is_wide else 1e-5
        with jax.enable_x64(is_wide):
            for _ in range(10):
                t, x = rng.uniform(0.5, 1), rng.normal(size=(len(M), 1 + 2 * (i % 2)))
                y = heat(t, M, x)
                for function in (filtered, compiled)[:: 1 if i % 4 < 2 else -1]:
                    ref.assert_close(function(t, w, x), y, tol, x)
                by_t, by_w = (slopes if i % 4 < 2 else compiled_slopes)(t, w, x)
                expected = -np.vdot(x, M @ y)  # Scaling every weight is scaling t.
                ref.assert_close([by_t, np.dot(by_w, w) / t], [expected] * 2, 10 * tol, x**2)

    at_once([partial(work, i) for i in range(THREADS)])


def large():
    """Each call is big enough to ask XLA's pool for helpers, while the others occupy it."""
    from scipy.sparse.csgraph import laplacian

    graph = jgsp.graphs.grid(150, 170)
    M, domain = laplacian(graph.to_scipy().astype(float)).tocsr(), (0, 8)

    def work(i):
        rng = np.random.default_rng(i)
        c, x = rng.normal(size=21), rng.normal(size=(graph.num_nodes, 3))
        expected = ref.chebyshev(c, M, x, domain)
        for _ in range(20):
            y = jgsp.apply(jgsp.filters.Polynomial(c, domain=domain), jgsp.laplacian(graph), x)
            ref.assert_close(y, expected, 1e-5)

    at_once([partial(work, i) for i in range(THREADS)])


def bases():
    """Batches go to the small eigensolver; and to LAPACK if large, complex or not Hermitian."""
    import jax

    rng = np.random.default_rng(0)

    def crowd(n, kind):
        directed = kind != "combinatorial"
        graphs = [ref.random_graph(rng, n, directed, 2 * n) for _ in range(6 if n > 100 else 64)]
        stack = jgsp.stack(graphs)
        matrices = [ref.laplacian(ref.weight_matrix(graph), kind) for graph in graphs]
        expected = np.abs(np.linalg.eigvals(matrices)).max(1)

        @jax.jit
        @jax.vmap
        def radii(graph):
            L = jgsp.laplacian(graph, kind)
            if kind == "directed":
                return jgsp.lambda_max(L)
            return jgsp.fourier_basis(L).eigenvalues.max()

        def work():
            for _ in range(3):
                ref.assert_close(radii(stack), expected, 1e-5)

        at_once([work] * THREADS)

    for n, kind in (
        (60, "combinatorial"),
        (260, "combinatorial"),
        (60, "magnetic"),
        (60, "directed"),
    ):
        crowd(n, kind)


def complexes():
    """Threads come to what one complex works out lazily from different sides."""
    from tests.hodge import dense as cells

    hodge, complex_ = jgsp.hodge, cells.example("planar")
    B, w = cells.boundaries(cells.example("planar")), cells.weights_of(complex_)
    signals = [np.random.default_rng(k).normal(size=(n, 1)) for k, n in enumerate(complex_.sizes)]

    def filtered(k):
        y = jgsp.apply(jgsp.filters.Heat(1.0), hodge.laplacian(complex_, k), signals[k])
        expected = heat(1.0, sum(cells.laplacians(B, w, k)), signals[k])
        ref.assert_close(y, expected, 1e-5, signals[k])

    def decomposed():
        expected = cells.decomposition(B, w[1], 1, signals[1])[0]
        ref.assert_close(hodge.decompose(complex_, signals[1]).gradient, expected, 1e-4)

    def counted():
        assert tuple(hodge.betti(complex_)) == cells.betti(B)

    at_once([*(partial(filtered, k) for k in range(3)), decomposed, counted] * 2)


def in_fresh_process(crowd, request, **environment):
    run = subprocess.run(
        [sys.executable, "-m", "tests.engine.test_threads", crowd.__name__],
        env=dict(os.environ) | environment,
        cwd=request.config.rootpath,
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stderr


@pytest.mark.slow
def test_lazy_names(request):
    in_fresh_process(names, request)


@pytest.mark.slow
@pytest.mark.parametrize("crowd", [filters, large, bases, complexes])
def test_a_crowd(crowd, lowering, request):
    in_fresh_process(crowd, request)


@pytest.mark.slow
def test_a_crowd_that_finds_no_kernel_compiled(request, tmp_path):
    in_fresh_process(filters, request, NUMBA_CACHE_DIR=str(tmp_path))


if __name__ == "__main__":
    faulthandler.dump_traceback_later(PATIENCE, exit=True)
    sys.setswitchinterval(1e-4)
    globals()[sys.argv[1]]()

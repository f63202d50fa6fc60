"""The CPU kernel on graphs large enough to be shared among threads, and on bad arrays."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import jax
import numpy as np
import pytest
from scipy.sparse.csgraph import laplacian

import jgsp
from jgsp.filters import Polynomial
from tests import reference as ref


def hubs(rng, n=20_000):
    odds = np.arange(1, n + 1) ** -0.8
    return jgsp.Graph.from_edges(rng.choice(n, (4 * n, 2), p=odds / odds.sum()), num_nodes=n)


GRAPHS = {
    "grid": lambda rng: jgsp.graphs.grid(150, 170),
    "path": lambda rng: jgsp.graphs.path(30_001),
    "knn": lambda rng: jgsp.graphs.knn(rng.random((20_000, 2)), 5, bandwidth="mean"),
    "hubs": hubs,
}


@pytest.mark.slow_variants
@pytest.mark.parametrize(("channels", "shape"), [(1, (13,)), (3, (60, 2)), (19, (10,))], ids=str)
@pytest.mark.parametrize("name", GRAPHS)
def test_large_graphs_agree_with_scipy(name, channels, shape, x64, rng):
    graph = GRAPHS[name](rng)
    n, w = graph.num_nodes, np.asarray(graph.weights)
    domain = 0, 2.1 * graph.to_scipy().sum(1).max()
    c, x, probe = (
        rng.normal(size=shape),
        rng.normal(size=(n, channels)),
        rng.normal(size=(n, channels, *shape[1:])),
    )

    def filtered(w, c, x):
        return jgsp.apply(Polynomial(c, domain=domain), jgsp.laplacian(graph.with_weights(w)), x)

    def expected(w, c, x):
        return ref.chebyshev(c, laplacian(graph.with_weights(w).to_scipy()).tocsr(), x, domain)

    y, pull_back = jax.vjp(filtered, w, c, x)
    ref.assert_close(y, expected(w, c, x), 1e-11)
    gradients, (dw, dc, dx) = pull_back(probe), (rng.normal(size=a.shape) for a in (w, c, x))
    by_weights = (expected(w + 1e-6 * dw, c, x) - expected(w - 1e-6 * dw, c, x)) / 2e-6
    changes = by_weights, expected(w, dc, x), expected(w, c, dx)
    for gradient, direction, change in zip(gradients, (dw, dc, dx), changes, strict=True):
        assert np.vdot(gradient, direction) == pytest.approx(np.vdot(probe, change), rel=1e-5)


def test_calls_from_many_threads_agree_bit_for_bit(rng):
    L = jgsp.laplacian(jgsp.graphs.grid(150, 170), "symmetric")
    c, signals = rng.normal(size=21), rng.normal(size=(4, L.size, 4))

    def run(x):
        def loss(c):
            return (jgsp.apply(Polynomial(c, domain=(0, 2)), L, x) ** 2).sum()

        return np.asarray(jax.grad(loss)(c))

    with ThreadPoolExecutor(6) as pool:
        together = list(pool.map(run, [*signals] * 6))
    assert np.array_equal(together, [run(x) for x in signals] * 6)


@pytest.mark.parametrize("side", [5, 200])
@pytest.mark.parametrize("value", [-7, 2**31 - 1])
@pytest.mark.parametrize("name", ["order", "offsets", "columns", "size"])
def test_damaged_indices_are_refused(name, value, side):
    L = jgsp.laplacian(jgsp.graphs.grid(side, side))
    damaged = np.array(getattr(L._matrix.layout, name))
    damaged.reshape(-1)[min(1, damaged.size - 1)] = value
    layout = replace(L._matrix.layout, **{name: damaged})
    with pytest.raises(Exception, match="inconsistent"):
        (
            replace(L, _matrix=replace(L._matrix, layout=layout)) @ np.ones((L.size, 3))
        ).block_until_ready()


def test_arrays_of_the_wrong_shape_are_refused():
    L = jgsp.laplacian(jgsp.graphs.grid(20, 20))
    shortened = jax.tree.map(
        lambda leaf: leaf[:-1] if leaf.dtype == np.float32 and leaf.ndim == 2 else leaf, L
    )
    with pytest.raises(ValueError, match="do not fit"):
        shortened @ np.ones(400)


def test_import_loads_no_heavy_library():
    heavy = "numba", "scipy", "matplotlib", "optax", "networkx", "typer"
    code = f"import sys, jgsp; print([name for name in {heavy} if name in sys.modules])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"

"""The kernels stay inside their arrays, at awkward sizes and whatever those arrays hold."""

import os
import re
import signal
import subprocess
import sys

import jax
import numpy as np
import pytest
from scipy.sparse import csgraph

import jgsp
from jgsp import hodge
from jgsp.engine.series import series
from jgsp.filters import Polynomial
from tests import reference as ref
from tests.hodge import dense as cells

pytestmark = pytest.mark.slow

GUARDED = "tests/engine/test_bounds.py", "tests/engine/test_dense.py"


def test_all_of_these_between_guard_pages(tmp_path, request):
    checked = {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path)}
    options = "-p", "tests.engine.guards", "-k", "not guard and not portable"
    run = subprocess.run(
        [sys.executable, "-m", "pytest", *options, *GUARDED],
        env=checked | dict(os.environ),
        cwd=request.config.rootpath,
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stdout + run.stderr
    assert int(re.search(r"(\d+) guarded calls", run.stdout)[1]) > 1000


@pytest.mark.parametrize(("at_end", "place"), [(True, 100), (False, -1)])
def test_a_guard_page_catches_one_stray_byte(at_end, place, request):
    code = (
        "import ctypes, resource; from tests.engine.guards import Fenced\n"
        f"resource.setrlimit(resource.RLIMIT_CORE, (0, 0)); block = Fenced(100, {at_end})\n"
        "print(sum(ctypes.string_at(block.address, 100)), flush=True)\n"
        f"ctypes.string_at(block.address + {place}, 1)"
    )
    command = [sys.executable, "-c", code]
    run = subprocess.run(command, cwd=request.config.rootpath, capture_output=True, text=True)
    assert run.stdout == "0\n" and -run.returncode in (signal.SIGSEGV, signal.SIGBUS)


def scattered(n):
    edges = np.random.default_rng(0).integers(n, size=(2 * n, 2))
    return jgsp.Graph.from_edges(edges[edges[:, 0] != edges[:, 1]], num_nodes=n)


SHAPES = {"star": jgsp.graphs.star, "path": jgsp.graphs.path, "scattered": scattered}


def check_series(L, matrix, shape, channels, rng, tol, mixes=False):
    """Take a series and its pull-back, which between them use every mode of the kernel."""
    domain = 0.0, 1.01 * float(L.bounds[1]) + 1
    c, x = rng.normal(size=shape), rng.normal(size=(L.size, channels))
    c, x = c.astype(L.dtype), x.astype(L.dtype)
    stretched = jax.tree_util.Partial(type(L._matrix).scaled, L._matrix)

    @jax.jit
    def both(stretched, domain, c, x, probe):
        def filtered(factor, c, x):
            return series(stretched(factor), c, x, domain, mixes=mixes)

        y, pull_back = jax.vjp(filtered, np.ones((), x.dtype), c, x)
        return y, pull_back(probe)

    def expected(factor, c, x):
        if not mixes:
            return ref.chebyshev(c, factor * matrix, x, domain)
        return np.einsum(
            "nik,kio->no", ref.chebyshev(np.eye(len(c)), factor * matrix, x, domain), c
        )

    y = expected(1, c, x)
    probe, dc, dx = (rng.normal(size=a.shape).astype(L.dtype) for a in (y, c, x))
    found, (by_factor, by_c, by_x) = both(stretched, np.array(domain, L.dtype), c, x, probe)
    ref.assert_close(found, y, tol)
    changes = {
        "matrix": (by_factor, (expected(1 + 1e-7, c, x) - expected(1 - 1e-7, c, x)) / 2e-7),
        "coefficients": (np.vdot(np.asarray(by_c, float), dc), expected(1, dc, x)),
        "signal": (np.vdot(np.asarray(by_x, float), dx), expected(1, c, dx)),
    }
    for name, (slope, change) in changes.items():
        error = abs(slope - np.vdot(probe, change))
        assert error <= 1e-3 * (np.linalg.norm(change) + np.linalg.norm(y)), name


def both_forms(graph):
    return jgsp.laplacian(graph), csgraph.laplacian(graph.to_scipy().astype(float)).tocsr()


@pytest.mark.parametrize("channels", [1, 2, 3, 7, 100, 1433])
@pytest.mark.parametrize(
    ("name", "n", "shape"),
    [("path", 1, (3,)), ("star", 17, (52,)), ("path", 32, (4, 3)), ("star", 1025, (5,))],
    ids=str,
)
def test_awkward_channel_counts(name, n, shape, channels, tol, rng):
    check_series(*both_forms(SHAPES[name](n)), shape, channels, rng, 10 * tol)


@pytest.mark.parametrize("channels", [1, 3, 7, 17])
@pytest.mark.parametrize("name", SHAPES)
def test_graphs_that_threads_share(name, channels, rng):
    check_series(*both_forms(SHAPES[name](40_960)), (6,), channels, rng, 1e-4)


@pytest.mark.parametrize(
    ("n", "shape"),
    [(1, (1, 1, 1)), (32, (52, 3, 7)), (17, (3, 1433, 7)), (33, (4, 7, 100)), (10_240, (3, 17, 3))],
    ids=str,
)
def test_mixed_channels(n, shape, tol, rng):
    check_series(*both_forms(jgsp.graphs.path(n)), shape, shape[1], rng, 10 * tol, mixes=True)


@pytest.mark.parametrize(("points", "channels"), [(5, 7), (40, 100), (6000, 3)])
def test_hidden_rows(points, channels, rng):
    complex_ = hodge.Complex.from_triangles(cells.holed(rng, points)[0])
    _, B1, B2, _ = cells.sparse_boundaries(complex_)
    matrix = (B1.T @ B1 + B2 @ B2.T).tocsr()
    check_series(hodge.laplacian(complex_, 1), matrix, (6,), channels, rng, 1e-4)


def damaged(leaf, rng):
    """Put in a few places a value that is extreme, or just beside one that the array holds."""
    leaf = np.array(leaf)
    if leaf.dtype.kind == "f":
        values = [np.nan, np.inf, 0, -1e38]
    else:
        near = leaf.max(initial=0) + np.array([-16, -1, 1, 15, 16, 17])
        values = [
            -(2**31),
            -1,
            0,
            2**31 - 1,
            leaf.size,
            *near,
            *rng.integers(leaf.size + 1, size=4),
        ]
    flat = leaf.reshape(-1)
    places = [0, -1, rng.integers(flat.size), slice(rng.integers(flat.size), None)]
    flat[places[rng.integers(len(places))]] = np.array(values[rng.integers(len(values))]).astype(
        leaf.dtype
    )
    return leaf


OPERATORS = {
    "star": lambda rng: jgsp.laplacian(jgsp.graphs.star(30), "random_walk"),
    "path": lambda rng: jgsp.laplacian(jgsp.graphs.path(40_000)),
    "scattered": lambda rng: jgsp.adjacency(scattered(40_000)),
    "small complex": lambda rng: hodge.laplacian(cells.example("planar"), 1),
    "large complex": lambda rng: hodge.laplacian(
        hodge.Complex.from_triangles(cells.holed(rng, 6000)[0]), 1
    ),
}


@pytest.mark.parametrize("name", OPERATORS)
def test_damaged_leaves_give_a_result_or_an_error(name, rng):
    L = OPERATORS[name](rng)
    x = rng.normal(size=(L.size, 7)).astype(np.float32)

    @jax.jit
    def gradients(L, x):
        def energy(L, c, x):
            y = jgsp.apply(Polynomial(c, domain=(-40, 40)), L, x)
            return (y**2).sum() + (jgsp.fourier_basis(L).eigenvalues.sum() if L.size < 50 else 0)

        by_operator, *others = jax.grad(energy, (0, 1, 2), allow_int=True)(L, np.ones(6), x)
        return by_operator._matrix.entries, *others

    before, refusals = jax.device_get(gradients(L, x)), 0
    leaves, structure = jax.tree.flatten(L)
    for index in list(range(len(leaves))) * (40 if L.size < 1000 else 8):
        changed = [damaged(a, rng) if i == index else a for i, a in enumerate(leaves)]
        try:
            jax.block_until_ready(gradients(jax.tree.unflatten(structure, changed), x))
        except (ValueError, jax.errors.JaxRuntimeError) as error:
            assert "inconsistent" in str(error)
            refusals += 1
    assert refusals
    jax.tree.map(np.testing.assert_array_equal, jax.device_get(gradients(L, x)), before)


@pytest.mark.parametrize("name", ["star", "small complex"])
def test_a_leaf_of_another_size_gives_the_product_or_an_error(name, rng):
    L = OPERATORS[name](rng)
    x, (leaves, structure) = rng.normal(size=(L.size, 3)), jax.tree.flatten(L)
    expected = np.asarray(L @ x)
    for index, leaf in enumerate(map(np.asarray, leaves)):
        for other in (leaf[: len(leaf) // 2], np.r_[leaf, leaf]) if leaf.ndim else [leaf[None]]:
            changed = jax.tree.unflatten(structure, [*leaves[:index], other, *leaves[index + 1 :]])
            try:
                found = np.asarray(changed @ x)
            except ValueError as error:
                assert "do not fit" in str(error)
            else:  # The product does not use this leaf.
                np.testing.assert_array_equal(found, expected)

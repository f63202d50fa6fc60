"""Series whose coefficients are matrices, on each lowering."""

import jax
import numpy as np
import pytest
from scipy import sparse

import jgsp
from jgsp.engine.series import series
from tests import reference as ref

pytestmark = pytest.mark.usefixtures("lowering")

DOMAIN = -14.0, 24.0


def mixed(matrix, c, x, powers=False):
    if powers:
        return x @ c[0] + (matrix @ mixed(matrix, c[1:], x, True) if len(c) > 1 else 0)
    return np.einsum("nik,kio->no", ref.chebyshev(np.eye(len(c)), matrix, x, DOMAIN), c)


def check(graph, build, matrix, shape, rng, powers=False):
    point = [
        np.asarray(graph.weights),
        rng.normal(size=shape),
        rng.normal(size=(graph.num_nodes, shape[1])),
    ]
    probe = rng.normal(size=(graph.num_nodes, shape[2]))

    def loss(w, c, x):
        operator = build(graph.with_weights(w))
        y = series(operator._matrix, c, x, np.array(DOMAIN), powers=powers, mixes=True)
        return ((y * (1 + 2j)).real * probe).sum(), y

    gradients, y = jax.jit(jax.grad(loss, (0, 1, 2), has_aux=True))(*point)
    ref.assert_close(y, mixed(matrix(point[0]), *point[1:], powers), 1e-12)
    for i, gradient in enumerate(gradients):
        direction = rng.normal(size=point[i].shape)

        def moved(step, i=i, direction=direction):
            w, c, x = *point[:i], point[i] + step * direction, *point[i + 1 :]
            return ((mixed(matrix(w), c, x, powers) * (1 + 2j)).real * probe).sum()

        slope = ref.numerical_gradient(moved, 0.0, 1e-5)
        assert np.vdot(gradient, direction) == pytest.approx(slope, rel=1e-6, abs=1e-7)


@pytest.mark.slow_variants
@pytest.mark.parametrize(
    ("kind", "shape", "powers"),
    [
        ("combinatorial", (1, 3, 1), False),
        ("symmetric", (4, 37, 19), False),
        ("random_walk", (60, 5, 20), False),
        ("symmetric", (3, 16, 33), True),
        ("directed", (3, 4, 2), False),
        ("magnetic", (3, 4, 2), False),
    ],
    ids=str,
)
def test_values_and_gradients(kind, shape, powers, x64, rng):
    graph = ref.random_graph(rng, directed=kind in ("directed", "magnetic"))

    def matrix(w):
        return ref.laplacian(ref.weight_matrix(graph, w), kind)

    check(graph, lambda g: jgsp.laplacian(g, kind), matrix, shape, rng, powers)


def test_a_graph_that_threads_share(lowering, x64, rng):
    graph = jgsp.graphs.grid(*((110, 90) if lowering == "kernel" else (9, 8)))

    def matrix(w):
        return sparse.csgraph.laplacian(graph.with_weights(w).to_scipy()).tocsr()

    check(graph, jgsp.laplacian, matrix, (6, 20, 18), rng)


def test_a_batch_that_shares_its_coefficients(x64, rng):
    graphs = [ref.random_graph(rng, n, num_edges=n) for n in range(10, 29)]
    c, xs = rng.normal(size=(3, 20, 18)), [rng.normal(size=(g.num_nodes, 20)) for g in graphs]

    def energy(c, xs, stack):
        def one(graph, x):
            return series(jgsp.laplacian(graph)._matrix, c, x, np.array(DOMAIN), mixes=True)

        return (jax.vmap(one)(stack, xs) ** 2).sum() / 2

    of_c, of_xs = 0, []
    for graph, x in zip(graphs, xs, strict=True):
        L = ref.laplacian(ref.weight_matrix(graph))
        of_c += np.einsum("nik,no->kio", ref.chebyshev(np.eye(3), L, x, DOMAIN), mixed(L, c, x))
        of_xs.append(mixed(L, c.swapaxes(1, 2), mixed(L, c, x)))
    both = jax.jit(jax.grad(energy, (0, 1)))(c, jgsp.stack(xs), jgsp.stack(graphs))
    ref.assert_close(both[0], of_c, 1e-12)
    ref.assert_close(both[1], jgsp.stack(of_xs), 1e-12)
    ref.assert_close(jax.jit(jax.grad(energy))(c, jgsp.stack(xs), jgsp.stack(graphs)), of_c, 1e-12)


def test_vmap_over_signals_and_over_coefficients(x64, rng):
    graph = ref.random_graph(rng)
    L, c, x = (
        jgsp.laplacian(graph),
        rng.normal(size=(2, 3, 4, 5)),
        rng.normal(size=(3, 24, 4, 2)) @ [1, 1j],
    )

    def one(c, x):
        return series(L._matrix, c, x, np.array(DOMAIN), mixes=True)

    dense = ref.laplacian(ref.weight_matrix(graph))
    table = jax.jit(jax.vmap(jax.vmap(one, (None, 0)), (0, None)))(c, x)
    ref.assert_close(table, [[mixed(dense, a, b) for b in x] for a in c], 1e-12)

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.fft import dctn, idctn

import jgsp
from jgsp import filters
from jgsp.filters import Heat, Polynomial, Rational
from tests import reference as ref

SIDE = 48  # Too many nodes for a basis to take over.
DESIGNS = "mexican_hat spline meyer simple_tight itersine half_cosine held papadakis simoncelli"


def grid_laplacian():
    return jgsp.laplacian(jgsp.graphs.grid(SIDE, SIDE))


def by_cosines(bank, x):
    values = 4 * np.sin(np.pi * np.arange(SIDE) / SIDE / 2) ** 2
    gains = np.asarray(bank(np.add.outer(values, values)), float)
    spectrum = dctn(np.reshape(x, (SIDE, SIDE)), norm="ortho")[..., None]
    return idctn(spectrum * gains, axes=(0, 1), norm="ortho").reshape(SIDE**2, -1)


@pytest.mark.slow_variants
@pytest.mark.parametrize("name", DESIGNS.split())
def test_a_round_trip_on_a_large_graph_meets_the_default_tolerance(rng, tol, name):
    L, x = grid_laplacian(), rng.normal(size=SIDE**2)
    bank = getattr(filters, name)(L)
    c = jgsp.apply(bank, L, x)
    ref.assert_close(c, by_cosines(bank, x), tol if name == "mexican_hat" else 1e-4)
    ref.assert_close(jgsp.invert(bank, L, c), x, tol)


def test_an_explicit_tolerance_is_not_relaxed_for_corners():
    L = grid_laplacian()
    with pytest.raises(ValueError, match="No polynomial up to max_order"):
        jgsp.apply(filters.simoncelli(L), L, np.ones(SIDE**2), tol=1e-5)


@pytest.mark.slow_variants
@pytest.mark.parametrize("name", ["itersine", "simoncelli"])
def test_a_round_trip_with_everything_traced_and_loose_bounds(rng, name):
    graph, x = jgsp.graphs.sensor(500), rng.normal(size=500)

    @jax.jit
    def round_trip(graph, x):
        L = jgsp.as_operator(jgsp.laplacian(graph, "random_walk"), bounds=(0, 3))
        bank = getattr(filters, name)(L)
        return jgsp.invert(bank, L, jgsp.apply(bank, L, x))

    ref.assert_close(round_trip(graph, x), x, 1e-5)


def test_a_round_trip_at_a_low_order_is_still_exact(rng):
    L, x = grid_laplacian(), rng.normal(size=SIDE**2)
    bank = filters.meyer(L)
    c = jgsp.apply(bank, L, x, order=20)
    assert np.linalg.norm(jgsp.synthesize(bank, L, c, order=20) - x) > 0.01 * np.linalg.norm(x)
    ref.assert_close(jgsp.invert(bank, L, c, order=20), x, 1e-5)


@pytest.mark.slow
def test_a_stack_is_inverted_graph_by_graph(rng):
    graphs = [jgsp.graphs.path(3), jgsp.graphs.star(9), jgsp.graphs.ring(12)]
    signals = jgsp.stack([rng.normal(size=graph.num_nodes) for graph in graphs])

    def round_trip(graph, x):
        bank = filters.spline(L := jgsp.laplacian(graph))
        return jgsp.invert(bank, L, jgsp.apply(bank, L, x))

    ref.assert_close(jax.jit(jax.vmap(round_trip))(jgsp.stack(graphs), signals), signals, 1e-5)


BANKS = {
    "functions": lambda: [Heat(1.0), lambda lam: jnp.exp(1j * lam)],
    "polynomials": lambda: [Polynomial(np.arange(6).reshape(3, 2) / 9, "monomial")],
    "quotients": lambda: [Rational([1, 1], [3, 1]), Polynomial([1, 2], "monomial")],
}


@pytest.mark.slow_variants
@pytest.mark.parametrize(
    ("kind", "name", "method"),
    [
        ("random_walk", "functions", "chebyshev"),
        ("random_walk", "functions", "exact"),
        ("magnetic", "functions", "chebyshev"),
        ("magnetic", "functions", "exact"),
        ("directed", "polynomials", "auto"),
        ("random_walk", "quotients", "solve"),
    ],
)
def test_synthesis_is_the_adjoint(rng, kind, name, method):
    graph = ref.random_graph(rng, directed=kind != "random_walk")
    dense, bank = ref.laplacian(ref.weight_matrix(graph), kind), filters.Bank(BANKS[name]())
    c = rng.normal(size=(24, 3, 2)) + 1j * rng.normal(size=(24, 3, 2))
    if name == "polynomials":
        matrices = [
            (j * np.eye(24) + (2 + j) * dense + (4 + j) * dense @ dense) / 9 for j in (0, 1)
        ]
    else:
        matrices = [
            ref.matrix_function(lambda v, j=j: np.asarray(bank(v.real))[:, j], dense)
            for j in (0, 1)
        ]
    expected = sum(matrix.conj().T @ c[..., j] for j, matrix in enumerate(matrices))
    ref.assert_close(
        jgsp.synthesize(bank, jgsp.laplacian(graph, kind), c, method=method), expected, 3e-5
    )


@pytest.mark.slow_variants
@pytest.mark.parametrize("method", ["chebyshev", "exact"])
def test_inverting_changed_coefficients_is_least_squares_with_its_gradients(x64, rng, method):
    graph, c, z = ref.random_graph(rng), rng.normal(size=(24, 2)), rng.normal(size=24)

    def ours(p):
        L = jgsp.laplacian(graph.with_weights(p[1:]), "symmetric")
        return z @ jgsp.invert([Heat(p[0]), lambda lam: lam], L, c, method=method)

    def dense(p):
        L = ref.laplacian(ref.weight_matrix(graph, p[1:]), "symmetric")
        frame = np.r_[ref.matrix_function(lambda v: np.exp(-p[0] * v), L), L]
        return z @ np.linalg.lstsq(frame, c.T.ravel())[0]

    point = np.r_[1.5, graph.weights]
    value, gradient = jax.jit(jax.value_and_grad(ours))(point)
    ref.assert_close(value, dense(point), 1e-9)
    ref.assert_close(gradient, ref.numerical_gradient(dense, point), 1e-7)


def test_a_bank_that_is_not_a_frame_is_refused():
    for L in grid_laplacian(), jgsp.laplacian(jgsp.graphs.path(8)):
        for bank in [lambda lam: lam * jnp.exp(-lam)], [Heat(5.0)]:
            with pytest.raises(ValueError, match="not a frame"):
                jgsp.invert(bank, L, np.ones((L.size, 1)))
    traced = jax.jit(lambda t: jgsp.invert([Heat(t)], grid_laplacian(), np.ones((SIDE**2, 1))))
    assert np.isnan(traced(5.0)).all()


def test_a_partial_basis_is_no_frame():
    basis = jgsp.fourier_basis(jgsp.laplacian(jgsp.graphs.path(8)), 3)
    assert jgsp.frame_bounds(filters.meyer(basis), basis)[0] == 0
    with pytest.raises(ValueError, match="only some pairs"):
        jgsp.invert(filters.meyer(basis), basis, np.ones((8, 6)))


def test_bad_shapes_and_nodes_are_refused():
    L = jgsp.laplacian(jgsp.graphs.path(4))
    for c in np.ones(4), np.ones((4, 3)):
        with pytest.raises(ValueError, match=r"must end in the bank's shape, \(4,\)"):
            jgsp.invert(filters.meyer(L, 4), L, c)
    with pytest.raises(ValueError, match="from 0 to 3, but -1"):
        jgsp.atoms(Heat(1.0), L, [0, -1])

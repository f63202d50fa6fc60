import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.optimize import minimize

import jgsp
from jgsp.signal import learn_graph, learn_weights
from tests.reference import assert_close, weight_matrix

POINTS = np.random.default_rng(0).normal(size=(12, 3))
COMPLETE = jgsp.graphs.complete(12)


def squared_distances(x):
    return ((x[:, None] - x[None]) ** 2).sum(-1)


def theta_if_optimal(W, x, tol=1e-7):
    """Check that 2 θ z + 2 w = 1/d[i] + 1/d[j] on the edges, and that no other pair gains."""
    Z, prices = squared_distances(x), 1 / W.sum(1)
    ratios = (prices[:, None] + prices[None] - 2 * W) / np.where(Z > 0, 2 * Z, np.nan)
    theta = np.nanmedian(ratios[W > 0])
    np.testing.assert_allclose(ratios[(W > 0) & (Z > 0)], theta, rtol=tol)
    np.testing.assert_allclose(np.nanmax(ratios[W == 0]), theta, rtol=tol)  # One is about to.
    return theta


def test_the_weights_are_those_of_a_general_optimiser(x64):
    W = weight_matrix(learn_graph(POINTS, 4))
    u, v = np.triu_indices(12, 1)
    z, S = theta_if_optimal(W, POINTS) * squared_distances(POINTS)[u, v], np.eye(12)[[u, v]].sum(0)

    def objective(w):
        return 2 * z @ w - np.log(w @ S).sum() + w @ w, 2 * z - S @ (1 / (w @ S)) + 2 * w

    best = minimize(objective, np.ones(66), jac=True, bounds=[(1e-12, None)] * 66, tol=1e-14)
    assert_close(W[u, v], best.x, 1e-5)


@pytest.mark.parametrize("degree", [2, 3.5, 12])
@pytest.mark.parametrize("kind", ["plain", "heavy tails", "two scales", "outliers", "copies"])
def test_the_mean_degree_is_the_wanted_one(rng, x64, kind, degree):
    x = rng.standard_cauchy((120, 3)) if kind == "heavy tails" else rng.random((120, 3))
    if kind == "two scales":
        x[:40] = 1e5 * (2 + x[:40])
    if kind == "outliers":
        x[:8] = 1e6 * rng.normal(size=(8, 3))
    if kind == "copies":
        x[:3] = x[3]
    graph = learn_graph(x, degree, neighbours=119)
    assert graph.num_edges == 60 * degree
    theta_if_optimal(weight_matrix(graph), x)


def test_offset_unit_and_numbering_make_no_difference(rng):
    x, order = np.round(64 * POINTS), rng.permutation(12)
    expected = weight_matrix(learn_graph(x, 3))
    for other in x + 1e6, x * 2.0**100, x * 2.0**-100, x.astype(int).reshape(12, 1, 3):
        assert_close(weight_matrix(learn_graph(other, 3)), expected, 1e-6)
    assert_close(weight_matrix(learn_graph(x[order], 3)), expected[order][:, order], 1e-6)


def test_smooth_signals_give_their_graph_away(rng):
    W = weight_matrix(jgsp.graphs.grid(6, 6))
    x = np.linalg.solve(np.diag(W.sum(1) + 0.3) - W, rng.normal(size=(36, 2000)))
    graph = learn_graph(x, W.sum() / 36)
    assert graph.weights.dtype == np.float32
    assert (W * (weight_matrix(graph) > 0)).sum() > 0.8 * W.sum()


def test_tied_edges_are_left_out_together(x64):
    angles = np.arange(12) * np.pi / 6
    graph = learn_graph(np.c_[np.cos(angles), np.sin(angles)], 3)
    assert ((weight_matrix(graph) > 0) == weight_matrix(jgsp.graphs.ring(12))).all()


def test_gradients_match_differences(rng, x64):
    target, direction = rng.normal(size=24), rng.normal(size=POINTS.shape)

    def loss(x):
        return learn_graph(x, 4).weights @ target

    expected = float(loss(POINTS + 1e-5 * direction) - loss(POINTS - 1e-5 * direction)) / 2e-5
    assert np.vdot(jax.grad(loss)(POINTS), direction) == pytest.approx(expected, rel=1e-4)
    assert float(jax.jvp(loss, (POINTS,), (direction,))[1]) == pytest.approx(expected, rel=1e-4)


@pytest.mark.slow
def test_float64_survives_the_threads_of_a_large_gradient(rng, x64):
    x, direction = rng.normal(size=(2, 2000, 8))
    candidates = jgsp.graphs.knn(x, 12)

    def loss(x):
        return (learn_weights(candidates, x, 4) ** 3).sum()

    expected = float(loss(x + 1e-7 * direction) - loss(x - 1e-7 * direction)) / 2e-7
    assert np.vdot(jax.grad(loss)(x), direction) == pytest.approx(expected, rel=1e-3)


def test_a_padded_batch_gets_what_each_gets_alone():
    graphs, signals = [COMPLETE, jgsp.graphs.complete(7)], [POINTS + 280, POINTS[:7]]

    def loss(x, graph):
        return jnp.sum(learn_weights(graph, x, 4) ** 3)

    batched = jax.jit(jax.vmap(jax.value_and_grad(loss)))
    values, gradients = map(np.asarray, batched(jgsp.stack(signals), jgsp.stack(graphs)))
    for i, x in enumerate(signals):
        with jax.enable_x64(True):
            x, step = x.astype(np.float32).astype(float), 1e-5 * np.eye(len(x), 3)
            sums = [np.sum(np.asarray(learn_graph(x + k * step, 4).weights) ** 3) for k in (1, -1)]
        assert values[i] == pytest.approx(np.mean(sums), rel=1e-5)
        assert np.trace(gradients[i]) == pytest.approx((sums[0] - sums[1]) / 2e-5, rel=1e-3)
    assert not gradients[1, 7:].any()
    spoilt = batched(jgsp.stack([x * np.nan for x in signals]), jgsp.stack(graphs))
    assert np.isnan(spoilt[0]).all() and np.isnan(spoilt[1]).any((1, 2)).all()


def test_loops_and_nodes_without_candidates_get_nothing(x64):
    candidates = jgsp.Graph.from_edges(np.r_[[[3, 3]], COMPLETE.edges], num_nodes=13)
    weights = np.asarray(learn_weights(candidates, np.r_[POINTS, POINTS[:1]], 4))
    assert weights[0] == 0 and np.count_nonzero(weights) == 26
    theta_if_optimal(weight_matrix(COMPLETE, weights[1:]), POINTS)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: learn_graph(POINTS, 1), "at least 2"),
        (lambda: learn_graph(POINTS, 11), "complete graph"),
        (lambda: learn_graph(POINTS, 6, neighbours=2), "more neighbours"),
        (lambda: learn_graph(np.ones((12, 3)), 3), "equal signals"),
        (lambda: learn_graph(np.argwhere(np.ones((6, 6))), 2), "equally far"),
        (lambda: learn_graph(np.r_[POINTS, [[0, np.nan, 0]]], 3), "Node 12 has a missing"),
        (lambda: learn_graph(np.r_[POINTS, [[0, 1e36, 0]]], 3), "fill values"),
        (lambda: learn_graph(1j * POINTS, 3), "real signals"),
        (lambda: jax.jit(lambda x: learn_graph(x, 3))(POINTS), "learn_weights"),
        (lambda: learn_weights(jgsp.graphs.ring(12, directed=True), POINTS, 2), "undirected"),
        (lambda: learn_weights(jgsp.union([COMPLETE] * 2), np.ones(24), 2), "union"),
    ],
)
def test_refusals(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import lsq_linear

import jgsp
from experiments import molene_fill
from jgsp import Graph, laplacian, signal
from tests import reference
from tests.reference import assert_close, numerical_gradient, weight_matrix

N = 24
KINDS = "combinatorial", "symmetric", "random_walk"


@pytest.fixture(scope="module")
def case():
    """Two components with loops, and two isolated nodes of which one is known."""
    rng = np.random.default_rng(3)
    graph = reference.random_graph(rng)
    labels = jgsp.connected_components(graph)
    known = rng.random(N) < 0.3
    known[np.unique(labels, return_index=True)[1]] = True
    lost = np.flatnonzero(np.bincount(labels)[labels] == 1)[:1]
    known[lost] = False
    return graph, rng.normal(size=(N, 2)), known, np.isin(np.arange(N), lost)


def smoothest(W, x, known, strength=0.0, ridge=0.0, kind="combinatorial"):
    """Solve the conditions of optimality; an isolated, unknown node gets zero."""
    L = reference.laplacian(W, kind) + ridge * np.eye(len(W))
    rows = np.diag(1.0 * known) + np.where(known, strength, 1)[:, None] * L
    return np.linalg.solve(rows + np.diag(~rows.any(1)), np.where(known[:, None], x, 0))


def flattest(graph, weights, x, strength, kind="combinatorial"):
    """Solve the dual of total-variation denoising, which is least squares in a box."""
    degrees = weight_matrix(graph, weights).sum(1)
    mass = np.where((degrees > 0) & (kind != "combinatorial"), degrees, 1)
    scale = np.sqrt(mass) if kind == "random_walk" else 1
    ends = np.eye(len(x))[np.asarray(graph.edges)]
    B = ((ends[:, 1] - ends[:, 0]) * np.sqrt(weights)[:, None] / np.sqrt(mass)).T
    flow = lsq_linear(B, scale * x, (-strength, strength), "bvls", tol=1e-14).x
    return x - B @ flow / scale


def test_a_component_without_a_known_value_is_reported():
    L, known = laplacian(Graph.from_edges([(0, 1), (2, 3)])), np.arange(4) == 0
    with pytest.warns(UserWarning, match="2 of the nodes, such as 2"):
        y = signal.interpolate(L, [1, 7, np.nan, 7], known)
    assert_allclose(y, [1, 1, np.nan, np.nan], atol=1e-6)
    assert signal.undetermined(L, known).tolist() == [False, False, True, True]
    cut = laplacian(jgsp.graphs.path(4).with_weights([1, 0, 1]))
    assert_allclose(signal.interpolate(cut, np.ones(4), known, fill=-1.0), [1, 1, -1, -1])


@pytest.mark.parametrize("kind", KINDS[:2])
def test_smoothing_meets_its_conditions_of_optimality(case, kind):
    graph, x, known, lost = case
    L, W, gaps = laplacian(graph, kind), weight_matrix(graph), np.where(known[:, None], x, np.nan)
    y = signal.interpolate(L, gaps, fill=0.0)
    assert_close(y, smoothest(W, x, known, kind=kind), 1e-5)
    assert_array_equal(np.asarray(y)[known], np.float32(x[known]))
    y = signal.interpolate(L, gaps, ridge=0.3, fill=0.0)
    assert_close(y, smoothest(W, x, known, ridge=0.3, kind=kind), 1e-5)
    for strength in 1e-20, 0.7, 1e6:
        y = signal.denoise_tikhonov(L, gaps, strength, known=known, fill=0.0)
        assert_close(y, smoothest(W, x, known, strength, kind=kind), 1e-5)
    assert_array_equal(signal.undetermined(L, known), lost)


def test_scales_means_and_light_edges_cost_no_accuracy(case):
    graph, x, known, lost = case
    expected = smoothest(weight_matrix(graph), x, known)
    for scale in 1e-30, 1e30:
        L = laplacian(graph.with_weights(scale * np.asarray(graph.weights)))
        y = signal.interpolate(L, x + 280, known, fill=280.0)
        assert_allclose(y, expected + 280, atol=1e-4, rtol=0)
    L, x = laplacian(graph), np.float32(x + 280)
    expected = smoothest(weight_matrix(graph), x, lost | ~lost, 3.0)
    assert_allclose(signal.denoise_tikhonov(L, x, 3.0), expected, atol=1e-4, rtol=0)
    # The middle of this path hangs on two edges, whose residuals are below rounding.
    weights = np.r_[1, 1e-9, np.ones(N - 5), 3e-9, 1]
    L, along = (
        laplacian(jgsp.graphs.path(N).with_weights(weights)),
        np.r_[0, np.cumsum(1 / weights)],
    )
    line, ends = np.outer(along / along[-1], [1, -2]), np.arange(N) % (N - 1) == 0
    assert_close(signal.interpolate(L, line, ends), line, 1e-5)
    with pytest.raises(ValueError, match="did not converge"):
        signal.interpolate(L, line, ends, max_steps=2)


@pytest.mark.parametrize("strength", [0.0, 0.7])
def test_smoothing_has_the_gradients_of_its_closed_form(case, strength):
    graph, x, known, _ = case
    probe, point = np.cos(np.arange(2 * N)).reshape(N, 2), (strength, graph.weights, x)

    def dense(strength, weights, x):
        W = weight_matrix(graph, weights)
        return (probe * smoothest(W, x, known, strength, kind="symmetric")).sum()

    gaps = np.where(known[:, None], x, np.nan)
    gradients = _smoothing_gradients(strength, graph.weights, gaps, graph, known, probe)
    for i, actual in enumerate(gradients):
        expected = numerical_gradient(
            lambda v, i=i: dense(*point[:i], v, *point[i + 1 :]), point[i]
        )
        assert_close(actual, expected, 1e-4)


@jax.jit
def _smoothing_gradients(strength, weights, x, graph, known, probe):
    def loss(strength, weights, x):
        L = laplacian(graph.with_weights(weights), "symmetric")
        return jax.numpy.nansum(probe * signal.denoise_tikhonov(L, x, strength, known=known))

    return jax.grad(loss, (0, 1, 2))(strength, weights, x)


def test_each_channel_may_have_its_own_gaps_in_a_padded_batch(rng):
    graphs = [jgsp.graphs.path(5), jgsp.graphs.ring(9)]
    signals = [rng.normal(size=(graph.num_nodes, 2)) for graph in graphs]
    for x in signals:
        x[1:3, 0] = x[2:, 1] = np.nan
    fill = jax.jit(jax.vmap(lambda graph, x: signal.interpolate(laplacian(graph), x)))
    batch = np.asarray(fill(jgsp.stack(graphs), jgsp.stack(signals)))
    for graph, x, y in zip(graphs, signals, batch, strict=True):
        for c in 0, 1:
            expected = smoothest(weight_matrix(graph), x, ~np.isnan(x[:, c]))[:, c]
            assert_close(y[: len(x), c], expected, 1e-5)
        assert not y[len(x) :].any()


def test_labels_spread_as_pygsp_spreads_them(case):
    import pygsp

    graph, _, known, lost = case
    labels = np.where(known, np.arange(N) % 2, -1)
    theirs = pygsp.graphs.Graph(weight_matrix(graph)[~lost][:, ~lost])
    for strength in 0, 0.5:
        found = signal.propagate_labels(laplacian(graph), labels, strength=strength)
        expected = pygsp.learning.classification_tikhonov(
            theirs, labels[~lost], known[~lost], strength
        )
        odds, classes = np.asarray(found.probabilities), np.asarray(found.labels)
        assert_close(odds[~lost], expected, 1e-4)
        assert_array_equal(classes[~lost], expected.argmax(1))
        assert odds.min() == 0 and classes[lost] == -1 and not odds[lost].any()


@pytest.mark.parametrize("kind", KINDS)
def test_total_variation_is_exact(case, kind):
    graph, x, *_ = case
    weights, x = np.asarray(graph.weights, float), x[:, 0]
    for strength in 1e-9, 0.1, 0.5, 100:
        y = signal.denoise_total_variation(laplacian(graph, kind), x, strength)
        assert_close(y, flattest(graph, weights, x, strength, kind), 1e-6)


def test_total_variation_is_exact_with_ties_and_many_cycles(rng, x64):
    graph = jgsp.graphs.grid(9, 9)
    x = 280.0 + rng.integers(3, size=81) + 2 * (np.arange(81) % 9 > 4)
    for strength in 0.25, 0.5, 2:
        expected = flattest(graph, np.ones(graph.num_edges), x - 280, strength) + 280
        y = signal.denoise_total_variation(laplacian(graph), x, strength)
        assert_allclose(y, expected, atol=1e-11, rtol=0)


def test_total_variation_has_the_gradients_of_its_minimiser(case, rng):
    graph, x, *_ = case
    probe, point = rng.normal(size=N), (0.3, np.asarray(graph.weights, float), x[:, 0])

    def loss(strength, weights, x):
        L = laplacian(graph.with_weights(weights), "symmetric")
        return probe @ signal.denoise_total_variation(L, x, strength)

    def dense(strength, weights, x):
        return probe @ flattest(graph, weights, x, strength, "symmetric")

    for i, actual in enumerate(jax.jit(jax.grad(loss, (0, 1, 2)))(*point)):
        way = rng.normal(size=np.shape(point[i]))

        def along(t, i=i, way=way):
            return dense(*point[:i], point[i] + t * way, *point[i + 1 :])

        assert np.vdot(actual, way) == pytest.approx(numerical_gradient(along, 0, 1e-5), rel=1e-4)


def test_wiener_and_wavelet_denoising_match_dense_formulas(case):
    graph, x, *_ = case
    L, dense = laplacian(graph), reference.laplacian(weight_matrix(graph))

    def matrix(response):
        return reference.matrix_function(response, dense)

    y = signal.denoise_wiener(L, x + 280, lambda lam: 4 / (1 + lam) ** 2, 0.5, mean=280)
    assert_allclose(y, 280 + matrix(lambda lam: 4 / (4 + (1 + lam) ** 2 / 4)) @ x, atol=1e-4)
    with pytest.raises(ValueError, match="spectrum must be a power"):
        signal.denoise_wiener(L, x, lambda lam: 1 - lam, 0.5)

    bank = [lambda lam: 1 / (1 + lam), lambda lam: lam / (1 + lam), lambda lam: lam / 8]
    frame, limits = np.vstack([matrix(g) for g in bank]), np.repeat([0, 0.4, 0.2], N)[:, None]
    c = frame @ x
    for rule, kept in ("soft", c - c.clip(-limits, limits)), ("hard", c * (abs(c) > limits)):
        y = signal.denoise_wavelets(L, x + 280, [0.4, 0.2], bank=bank, rule=rule)
        assert_allclose(y, 280 + np.linalg.lstsq(frame, kept)[0], atol=2e-4, rtol=0)


def test_tikhonov_takes_a_basis(case):
    graph, x, known, _ = case
    basis = jgsp.fourier_basis(laplacian(graph))
    expected = smoothest(weight_matrix(graph), x, known | True, 3.0)
    assert_close(signal.denoise_tikhonov(basis, x, 3.0), expected, 1e-5)
    with pytest.raises(TypeError, match=r"Pass basis\.operator"):
        signal.interpolate(basis, x, known)


@pytest.mark.slow
def test_a_pole_in_the_spectrum_has_a_gradient(case):
    graph, x, known, _ = case
    L, W = laplacian(graph), weight_matrix(graph)
    slope = jax.grad(lambda a: (x * signal.denoise_wiener(L, x, lambda lam: a / lam, 1.0)).sum())
    expected = numerical_gradient(lambda a: (x * smoothest(W, x, known | True, 1 / a)).sum(), 2)
    assert slope(2.0) == pytest.approx(expected, rel=1e-4)


def test_the_mean_stays_out_of_padding(case):
    graph, x, *_ = case
    padded = jax.tree.map(lambda leaf: leaf[0], jgsp.stack([jgsp.graphs.path(5), graph]))
    y = signal.denoise_wiener(laplacian(padded), jgsp.stack([x])[0], 3.0, 1.0, mean=2.0)
    assert_close(np.asarray(y)[:5], 2 + 0.75 * (x[:5] - 2), 1e-5)
    assert not np.asarray(y)[5:].any()


@pytest.mark.slow
@pytest.mark.parametrize("method", ["auto", "exact"])
@pytest.mark.parametrize("denoiser", ["wiener", "pole", "soft", "hard"])
def test_shrinking_has_the_gradients_of_its_dense_formula(case, rng, x64, denoiser, method):
    graph, x, *_ = case
    x, probe, weights = x + 5, rng.normal(size=x.shape), np.asarray(graph.weights, float)
    bank = [lambda lam: 1 / (1 + lam), lambda lam: lam / (1 + lam), lambda lam: lam / 8]

    def loss(s, weights):
        L = laplacian(graph.with_weights(weights))
        if denoiser == "wiener":
            y = signal.denoise_wiener(L, x, lambda lam: s / (1 + lam), s, mean=s, method=method)
        elif denoiser == "pole":
            y = signal.denoise_wiener(L, x, lambda lam: s / lam, s, mean=s, method=method)
        else:
            y = signal.denoise_wavelets(L, x, s, bank=bank, rule=denoiser, method=method)
        return (probe * y).sum()

    def dense(s, weights):
        L = reference.laplacian(weight_matrix(graph, weights))
        if denoiser in ("wiener", "pole"):
            system = np.eye(N) * (1 + s * (denoiser == "wiener")) + s * L
            return (probe * (s + np.linalg.solve(system, x - s))).sum()
        frame = np.vstack([reference.matrix_function(g, L) for g in bank])
        c, limits = frame @ x, np.repeat([0, s, s], N)[:, None]
        kept = c - c.clip(-limits, limits) if denoiser == "soft" else c * (abs(c) > limits)
        return (probe * np.linalg.lstsq(frame, kept)[0]).sum()

    by_strength, by_weights = jax.jit(jax.grad(loss, (0, 1)))(0.3, weights)
    expected = numerical_gradient(lambda s: dense(s, weights), 0.3, 2e-5)
    assert by_strength == pytest.approx(expected, abs=1e-6)
    assert_close(by_weights, numerical_gradient(lambda w: dense(0.3, w), weights, 2e-5), 1e-6)


def test_few_known_values_cross_a_long_path_in_few_steps():
    size = 5000  # Smoothing alone takes over 10,000 products.
    line, ends = np.linspace(280, 281, size), np.arange(size) % (size - 1) == 0
    y = signal.interpolate(laplacian(jgsp.graphs.path(size)), line, ends, max_steps=2000)
    assert_allclose(y, line, atol=1e-4, rtol=0)


@pytest.mark.slow
def test_the_coarse_level_keeps_members_and_gradients_apart(rng, tol):
    from scipy.sparse import diags_array
    from scipy.sparse.csgraph import laplacian as sparse_laplacian
    from scipy.sparse.linalg import spsolve

    grid, size = jgsp.graphs.grid(50, 50), 2500
    weights, x = rng.uniform(0.1, 1, grid.num_edges), rng.normal(size=(size, 2))
    known, units = np.isin(np.arange(size), [70, 1999]), np.array([1e-9, 1e9])
    K = sparse_laplacian(grid.with_weights(weights).to_scipy().astype(float))
    degrees, (u, v) = K.diagonal(), np.asarray(grid.edges).T
    inverse = spsolve((diags_array(known * degrees) + K).tocsc(), np.eye(size)[:, [70, 1999, 0]])
    expected = inverse[:, :2] @ (degrees[:, None] * x)[known]
    both = jgsp.union([grid, grid])

    def restored(weights, x):
        L = laplacian(both.with_weights(weights), "random_walk")
        return signal.denoise_tikhonov(L, x, 1.0, known=np.tile(known, 2))

    given = np.outer(units, weights).ravel(), np.r_[x, 1e6 * x]
    y = jax.vmap(restored)(*(np.stack([array] * 2) for array in given))[1]
    assert_close(y[:size], expected, tol)
    assert_close(y[size:], 1e6 * expected, tol)
    # The adjoint is the column of node 0, and a weight is in the degrees of its ends too.
    slopes = jax.grad(lambda w: restored(w, given[1])[0, 0])(given[0])
    z, adjoint = expected[:, 0], inverse[:, 2]
    pulls = known * adjoint * (x[:, 0] - z)
    wanted = pulls[u] + pulls[v] - (adjoint[u] - adjoint[v]) * (z[u] - z[v])
    assert_close(slopes[: len(u)] * units[0], wanted, 100 * tol)


def test_bad_input_is_refused(case):
    graph, x, known, _ = case
    L, gaps = laplacian(graph), np.where(known[:, None], x, np.nan)
    pair = laplacian(jgsp.union([jgsp.graphs.path(2)] * 2))
    calls = {
        "marked as known": lambda: signal.interpolate(L, gaps, ~known),
        "must be booleans": lambda: signal.interpolate(L, x, np.flatnonzero(known)),
        "needs the combinatorial": lambda: signal.interpolate(np.eye(N), x, known),
        "pass known=": lambda: signal.denoise_tikhonov(L, gaps, 1.0),
        "at least 0": lambda: signal.denoise_total_variation(L, x, -1.0),
        "Fill in missing": lambda: signal.denoise_total_variation(L, gaps, 1.0),
        "one real power": lambda: signal.denoise_wiener(L, x, np.ones(N), 1.0),
        "finite mean": lambda: signal.denoise_wiener(L, x, 1.0, 1.0, mean=np.nan),
        "or pass a bank": lambda: signal.denoise_wavelets(pair, np.ones(4), 1.0),
        "from 0 to 1": lambda: signal.propagate_labels(L, np.arange(N), num_classes=2),
    }
    for message, call in calls.items():
        with pytest.raises(ValueError, match=message):
            call()


def test_the_graph_fills_in_stations_better_than_the_simplest_baselines(data):
    stations, kelvins = jgsp.datasets.molene(data)
    candidates = molene_fill.methods(np.asarray(stations.coordinates, float), neighbours=[5])
    errors = [molene_fill.run(candidates, kelvins[:, ::24], seed) for seed in range(10)]
    mean, nearest, inverse_distance, *ours = np.mean(errors, 0)
    assert max(ours) < min(mean, nearest, 1.1 * inverse_distance)

"""Small inputs that other libraries get wrong."""

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import expm

import jgsp
from jgsp import Graph, apply, fourier_basis, hodge, laplacian
from jgsp.filters import Heat, LowPass, Polynomial
from jgsp.graphs import complete, knn, path, ring, star
from jgsp.hodge import Complex
from tests.reference import impulse

HEAT_ON_P3 = [0.525571, 0.316738, 0.157691]
methods = pytest.mark.parametrize("method", ["chebyshev", "exact"])


def close(actual, expected):
    assert_allclose(actual, expected, atol=1e-5, rtol=0)


def spectrum(graph, kind="combinatorial"):
    return fourier_basis(laplacian(graph, kind)).eigenvalues


def heat_entry(graph, node, method, kind="combinatorial"):
    def entry(w):
        x = np.eye(graph.num_nodes)[node]
        return apply(Heat(1.0), laplacian(graph.with_weights(w), kind), x, method=method)[node]

    return jax.value_and_grad(entry)(graph.weights)


def test_isolated_node_has_a_zero_row():
    N = laplacian(Graph.from_edges([(0, 1)], num_nodes=3), "symmetric")
    close(N.todense(), [[1, -1, 0], [-1, 1, 0], [0, 0, 0]])
    close(apply(Heat(1.0), N, [0, 0, 1]), [0, 0, 1])


@methods
def test_gradient_at_a_zero_weight(method):
    graph = Graph.from_edges([(0, 1), (1, 2)], [1, 0])
    close(heat_entry(graph, 2, method)[1], [0, -1])
    assert np.isfinite(heat_entry(graph, 2, method, "symmetric")[1]).all()


def test_self_loop_counts_once():
    graph = Graph.from_edges([(0, 1), (1, 1)], [1, 2])
    close(laplacian(graph).todense(), [[1, -1], [-1, 1]])
    close(laplacian(graph, "symmetric").todense(), [[1, -0.577350], [-0.577350, 1 / 3]])
    close(spectrum(graph, "symmetric"), [0, 4 / 3])


def test_multigraph():
    edges, weights = [(0, 1), (0, 1), (1, 0)], [1, 2, 3]
    with pytest.raises(ValueError, match=r'\(0, 1\).*duplicates="sum"'):
        Graph.from_edges(edges, weights)
    graph = Graph.from_edges(edges, weights, duplicates="sum")
    assert graph.weights.tolist() == [6]
    close(spectrum(graph), [0, 12])
    close(spectrum(graph, "symmetric"), [0, 2])


def test_opposite_arcs_become_one_edge():
    graph = Graph.from_edges([(0, 1), (1, 0)], [3, 3], directed=True).undirected()
    assert graph.weights.tolist() == graph.undirected().weights.tolist() == [3]


@pytest.mark.parametrize("node", [-1, 3])
def test_node_out_of_range(node):
    with pytest.raises(ValueError, match=f"id {node} is out of range"):
        Graph.from_edges([(0, node)], num_nodes=3)


def test_every_zero_eigenvalue_is_found():
    close(spectrum(Graph.from_edges(path(30).edges, num_nodes=32))[:4], [0, 0, 0, 0.010956])


@pytest.mark.parametrize(("kind", "value"), [("combinatorial", 4), ("symmetric", 2)])
def test_bipartite_lambda_max(kind, value):
    L = laplacian(ring(4), kind)
    close(jgsp.lambda_max(L), value)
    assert L.bounds[1] >= value
    close(apply(Polynomial([0, 1], domain=(0, value)), L, [1, -1, 1, -1]), [1, -1, 1, -1])


@methods
@pytest.mark.parametrize("n", [1, 3])
def test_no_edges(n, method):
    L = laplacian(Graph.from_edges([], num_nodes=n))
    assert jgsp.lambda_max(L) == 0
    close(apply(Heat(1.0), L, np.eye(n), method=method), np.eye(n))


def test_one_edge():
    close(jgsp.lambda_max(laplacian(path(2))), 2)
    close(apply(Heat(1.0), laplacian(path(2)), impulse(2)), [0.567668, 0.432332])


def test_lambda_max_is_per_graph():
    def scaled(graph, x):
        L = laplacian(graph)
        top = jgsp.lambda_max(L)
        return top, apply(Polynomial([0, 1], domain=(0, top)), L, x)

    graphs = [path(2), star(4)]
    tops, y = jax.vmap(scaled)(jgsp.stack(graphs), jgsp.stack([impulse(2), impulse(4)]))
    close(tops, [2, 4])
    close(y[0, :2], [0, -1])
    close(jgsp.lambda_max(laplacian(jgsp.union(graphs))), [2, 4])


@methods
def test_gradient_at_a_repeated_eigenvalue(method):
    value, gradient = heat_entry(complete(3), 0, method)
    close(value, 0.366525)
    close(gradient, [-0.049787, -0.049787, 0])


def test_repeated_eigenvectors_are_orthonormal():
    basis = fourier_basis(laplacian(complete(5), "symmetric"))
    U = np.asarray(basis.eigenvectors)
    close(basis.eigenvalues, [0] + [1.25] * 4)
    close(U.T @ U, np.eye(5))
    close(U[:, 1:] @ U[:, 1:].T, np.eye(5) - 1 / 5)


@pytest.mark.parametrize("response", [LowPass(2), lambda lam: lam <= 2])
def test_cut_off_on_a_repeated_eigenvalue(response, tol):
    assert_allclose(
        apply(response, laplacian(ring(4)), impulse(4)), [0.75, 0.25, -0.25, 0.25], atol=tol
    )


def test_sign_rule_survives_a_zero_first_entry_and_a_tie():
    close(fourier_basis(laplacian(star(3))).eigenvectors[:, 1], [0, 0.707107, -0.707107])


def test_directed_laplacian_uses_out_degrees():
    graph = Graph.from_edges([(0, 1), (1, 0)], [1, 2], directed=True)
    close(laplacian(graph, "directed").todense(), [[1, -1], [-2, 2]])


def test_directed_cycle_is_not_symmetrised_unasked():
    graph = ring(3, directed=True)
    with pytest.raises(ValueError, match=r"magnetic.*directed.*undirected"):
        laplacian(graph)
    close(spectrum(graph, "directed"), [0, 1.5 - 0.866025j, 1.5 + 0.866025j])
    close(spectrum(graph.undirected()) / 2, [0, 1.5, 1.5])


def test_negative_weights():
    graph = Graph.from_edges([(0, 1), (1, 2), (0, 2)], [1, 1, -1])
    with pytest.raises(ValueError, match=r"negative.*signed"):
        laplacian(graph)
    close(spectrum(graph, "signed"), [1, 1, 4])
    W = graph.to_scipy().toarray()
    plain = np.diag(W.sum(1)) - W
    close(fourier_basis(plain).eigenvalues, [-1, 0, 3])
    assert_allclose(apply(Heat(1.0), plain, [1, 0, -1]), np.e * np.array([1, 0, -1]), atol=1e-4)


@pytest.mark.parametrize(("dtype", "scale"), [(bool, 1), (np.uint8, 1), (np.int8, 100)])
def test_small_integer_types(dtype, scale):
    W = (scale * np.array([[0, 1, 0], [1, 0, 1], [0, 1, 0]])).astype(dtype)
    L = laplacian(Graph.from_adjacency(W)).todense()
    assert L.dtype == np.float32
    close(np.diag(L), [scale, 2 * scale, scale])


def test_sort_keys_do_not_overflow():
    arcs = np.array([(0, 1), (32768, 1)], np.int32)
    graph = Graph.from_edges(arcs, num_nodes=131072, directed=True, duplicates="sum")
    assert graph.edges.tolist() == arcs.tolist()


@methods
def test_integer_and_complex_signals(method):
    L = laplacian(path(3))
    close(apply(Heat(1.0), L, np.array([1, 0, 0]), method=method), HEAT_ON_P3)
    close(apply(Heat(1.0), L, 1j * impulse(3), method=method), 1j * np.array(HEAT_ON_P3))


@methods
@pytest.mark.parametrize("m", [1, 2, 3])
def test_a_bank_appends_one_axis(m, method):
    y = apply([Heat(0.0), lambda lam: 2.0], laplacian(path(4)), np.eye(4, m), method=method)
    close(y, np.stack([np.eye(4, m), 2 * np.eye(4, m)], axis=-1))


def test_frame_matrix():
    frame = apply(Heat(np.arange(4.0)), laplacian(path(4)), np.eye(4))
    assert frame.transpose(2, 0, 1).reshape(-1, 4).shape == (16, 4)
    close(frame[..., 0], np.eye(4))


@pytest.mark.parametrize("transform", [lambda f: f, jax.jit])
def test_long_diffusion(transform):
    diffuse = transform(
        lambda t: apply(Heat(t), laplacian(path(3)), impulse(3), method="chebyshev")
    )
    close(diffuse(1000 / 3), [1 / 3] * 3)


@pytest.mark.parametrize("heavy", [1e-3, 3, 30])
def test_result_does_not_depend_on_the_bound(heavy):
    graph = jgsp.union([complete(4), path(2).with_weights([heavy])])
    y = apply(Heat(1.0), laplacian(graph), impulse(6), method="chebyshev")
    close(y[:4], [0.263737, 0.245421, 0.245421, 0.245421])


@methods
def test_padding(method):
    graph = jax.tree.map(lambda leaf: leaf[0], jgsp.stack([path(3), ring(5)]))
    basis = fourier_basis(laplacian(graph))
    close(basis.eigenvalues[basis.mask], [0, 1, 3])
    assert basis.mask[:3].all() and not basis.eigenvectors[:, 3:].any()
    assert jgsp.connected_components(graph).max() == 0
    close(apply(Heat(1.0), laplacian(graph), impulse(16), method=method), HEAT_ON_P3 + [0] * 13)
    gradient = heat_entry(graph, 0, method)[1]
    assert gradient[0] < -0.1 and not gradient[2:].any()


def test_knn_with_identical_points():
    assert knn([0, 0, 5, 6], 1, directed=True).edges[:, 1].tolist() == [1, 0, 3, 2]
    pair = knn([0, 0], 1, bandwidth="mean")
    assert (pair.edges.tolist(), pair.weights.tolist()) == ([[0, 1]], [1])


def test_knn_ties_go_to_the_lower_index():
    assert knn([0, 1, 2], 1, directed=True).edges[:, 1].tolist() == [1, 0, 1]
    close(knn([0, 1, 2], 1).to_scipy().toarray(), [[0, 1, 0], [1, 0, 1], [0, 1, 0]])


def test_lowest_eigenvalues_of_a_disconnected_graph():
    graph = Graph.from_edges(path(30).edges, num_nodes=32)
    close(fourier_basis(laplacian(graph), 4).eigenvalues, [0, 0, 0, 0.010956])


def test_more_encodings_than_eigenvectors():
    vectors, values, mask = jgsp.laplacian_encoding(laplacian(path(3), "symmetric"), 4)
    close(values, [1, 2, 0, 0])
    close(vectors.T, [[0.707107, 0, -0.707107], [-0.5, 0.707107, -0.5], [0] * 3, [0] * 3])
    assert mask.tolist() == [True, True, False, False]


def test_lanczos_survives_breakdown():
    x = np.c_[np.ones(4), np.zeros(4), impulse(4)]
    expected = expm(-np.asarray(laplacian(path(4)).todense(), float)) @ x
    for options in {}, {"order": 10}:
        close(apply(Heat(1.0), laplacian(path(4)), x, method="lanczos", **options), expected)


def test_a_tight_frame_is_undone_by_synthesis():
    L = laplacian(path(8))
    bank = jgsp.filters.meyer(L, 6)
    close(jgsp.synthesize(bank, L, apply(bank, L, impulse(8))), impulse(8))


def test_the_adjoint_is_not_the_inverse():
    L, bank = laplacian(path(3)), [1, lambda lam: lam]
    c = apply(bank, L, impulse(3))
    assert_allclose(jgsp.frame_bounds(bank, L), [1, 10], rtol=1e-5)
    close(jgsp.synthesize(bank, L, c), [3, -3, 1])
    close(jgsp.invert(bank, L, c), impulse(3))
    close(jgsp.invert(bank[1:], L, c[:, 1:], pseudo=True), [2 / 3, -1 / 3, -1 / 3])


def test_orientation_changes_only_signs():
    expected = np.array([[2, 1, -1], [1, -1, 1], [0, 0, 0]]) / 3
    close(hodge.decompose(Complex.from_triangles([(0, 1, 2)]), [1, 0, 0])[:3], expected)
    flipped = Complex.from_triangles([(0, 1, 2)], edges=[(1, 0)])
    close(hodge.decompose(flipped, [-1, 0, 0])[:3], expected * [-1, 1, 1])
    close(hodge.boundary(Complex.from_triangles([(1, 0, 2)]), 2).todense(), [[-1], [1], [-1]])


def test_a_triangle_without_its_face():
    hollow = Complex.from_simplices([(0, 1), (0, 2), (1, 2)])
    close(hodge.laplacian(hollow, 1, "upper").todense(), np.zeros((3, 3)))
    close(fourier_basis(hodge.laplacian(hollow, 1)).eigenvalues, [0, 3, 3])
    close(hodge.decompose(hollow, [1, -1, 1]).harmonic, [1, -1, 1])


def test_hodge_laplacians_heed_their_weights():
    triangle = Complex.from_triangles([(0, 1, 2)]).with_weights([1, 2, 3])
    close(fourier_basis(hodge.laplacian(triangle, 0)).eigenvalues, [0, 4.267949, 7.732051])
    close(fourier_basis(hodge.laplacian(triangle, 1)).eigenvalues, [11 / 6, 4.267949, 7.732051])

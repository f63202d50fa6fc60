"""``fourier_basis(L, k)``. Most graphs have 300 nodes: enough to iterate, and one compilation."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import sparse

import jgsp
from jgsp.filters import Heat
from jgsp.graphs import cartesian_product, complete, grid, path, ring, star, torus
from tests import reference as ref

N, K = 300, 6
pytestmark = pytest.mark.filterwarnings("ignore:k=.* cuts through")


def joined(graphs):
    return jgsp.Graph.from_adjacency(sparse.block_diag([graph.to_scipy() for graph in graphs]))


def weighted(graph, seed=0):
    return graph.with_weights(np.random.default_rng(seed).uniform(0.5, 2, graph.num_edges))


def alone(n):
    return jgsp.Graph.from_edges([], num_nodes=n)


def barely_joined(parts, size, weight):
    edges = np.asarray(joined([complete(size)] * parts).edges)
    bridges = size * np.c_[np.arange(parts - 1), np.arange(1, parts)]
    weights = np.r_[np.ones(len(edges)), np.full(parts - 1, weight)]
    return jgsp.Graph.from_edges(np.r_[edges, bridges], weights)


GRAPHS = {
    "grid": lambda: weighted(grid(15, 20)),
    "ring": lambda: ring(N),
    "path": lambda: path(N),
    "torus": lambda: torus(15, 20),
    "star": lambda: star(N),
    "hubs": lambda: jgsp.graphs.barabasi_albert(N, 3),
    "blocks": lambda: jgsp.graphs.stochastic_block_model([100] * 3, 0.1, 0.002),
    "three parts": lambda: joined([weighted(grid(10, 20)), ring(98), alone(2)]),
    "fifty parts": lambda: joined([ring(6)] * 50),
    "twins": lambda: joined([weighted(grid(10, 10))] * 3),
    "no edges": lambda: alone(N),
    "weak bridges": lambda: barely_joined(30, 10, 1e-4),
    "zero bridges": lambda: barely_joined(30, 10, 0.0),
    "tiny weights": lambda: path(N).with_weights(np.full(N - 1, 1e-28)),
    "huge weights": lambda: path(N).with_weights(np.full(N - 1, 1e18)),
}


def check(basis, dense, tol, *, descending=False):
    """Compare values, and each vector with the whole eigenspace that it should lie in."""
    values, vectors = np.linalg.eigh(dense)
    values, vectors = (values[::-1], vectors[:, ::-1]) if descending else (values, vectors)
    k, floor = len(basis.eigenvalues), 1e-13 * np.abs(values).max()
    np.testing.assert_allclose(basis.eigenvalues, values[:k], rtol=tol / 10, atol=floor)
    found = np.asarray(basis.eigenvectors).astype(dense.dtype)
    np.testing.assert_allclose(found.conj().T @ found, np.eye(k), atol=tol / 10)
    copies = np.isclose(values[:, None], values[None, :k], rtol=tol / 100, atol=floor)
    assert np.linalg.norm(np.where(copies, 0, vectors.conj().T @ found), axis=0).max() < 3 * tol
    assert bool(basis.cuts_eigenspace) == copies[k, k - 1]


@pytest.mark.parametrize("name", GRAPHS)
def test_the_lowest_pairs_are_those_of_numpy(name):
    # Padding all to one shape lets them share their compilation.
    graph = GRAPHS[name]().padded(512, 4096, 1024, 64)
    basis = jgsp.fourier_basis(jgsp.laplacian(graph), K)
    assert not np.asarray(basis.eigenvectors)[N:].any()
    unpadded = jax.tree.map(lambda a: a[:N] if a.shape == (512, K) else a, basis)
    check(unpadded, ref.laplacian(ref.weight_matrix(graph))[:N, :N], 1e-4)


@pytest.mark.slow
def test_float64_is_accurate_to_its_tolerance(x64):
    graph = weighted(grid(15, 20))
    basis = jgsp.fourier_basis(jgsp.laplacian(graph, "symmetric"), K)
    check(basis, ref.laplacian(ref.weight_matrix(graph), "symmetric"), 1e-9)


def test_a_random_walk_basis_carries_its_dual():
    graph = GRAPHS["hubs"]()
    basis = jgsp.fourier_basis(jgsp.laplacian(graph, "random_walk"), K)
    dense = ref.laplacian(ref.weight_matrix(graph), "random_walk")
    U, lam = np.asarray(basis.eigenvectors), np.asarray(basis.eigenvalues)
    np.testing.assert_allclose(lam, np.sort(np.linalg.eigvals(dense).real)[:K], atol=1e-6)
    ref.assert_close(dense @ U, U * lam, 1e-4)
    ref.assert_close(jgsp.gft(basis, U), np.eye(K), 1e-5)


def test_an_adjacency_starts_from_its_largest_eigenvalue(rng):
    graph = GRAPHS["hubs"]()
    graph = graph.with_weights(rng.uniform(-2, 1, graph.num_edges))
    basis, dense = jgsp.fourier_basis(jgsp.adjacency(graph), K), ref.weight_matrix(graph)
    check(basis, dense, 1e-4, descending=True)
    radius = np.abs(np.linalg.eigvalsh(dense)).max()
    ref.assert_close(basis.frequencies, 1 - np.asarray(basis.eigenvalues) / radius, 1e-4)


def test_a_magnetic_laplacian_has_complex_pairs():
    graph = jgsp.graphs.erdos_renyi(N, 0.02, directed=True, connected=True)
    basis = jgsp.fourier_basis(jgsp.laplacian(graph, "magnetic"), K)
    check(basis, ref.laplacian(ref.weight_matrix(graph), "magnetic"), 1e-4)


@pytest.mark.slow
def test_a_long_path_keeps_eigenvalues_far_below_rounding():
    basis = jgsp.fourier_basis(jgsp.laplacian(path(30_000)), 4)
    k, n = np.arange(4), np.arange(30_000)[:, None]
    np.testing.assert_allclose(basis.eigenvalues, 4 * np.sin(np.pi * k / 60_000) ** 2, rtol=1e-4)
    cosines = np.cos(np.pi * k * (n + 0.5) / 30_000)
    ref.assert_close(basis.eigenvectors, cosines / np.linalg.norm(cosines, axis=0), 1e-3)


def test_null_vectors_lie_on_the_components_from_the_largest():
    for sizes in (3, 7, 5), (50, 130, 120):
        basis = jgsp.fourier_basis(jgsp.laplacian(joined(map(path, sizes))), 3)
        labels = np.repeat([2, 0, 1], sizes)
        ref.assert_close(basis.eigenvectors, np.eye(3)[labels] / np.sort(sizes)[::-1] ** 0.5, 1e-6)


@pytest.mark.slow_variants
@pytest.mark.parametrize("n", [12, N])
def test_the_null_space_turns_when_a_zero_weight_grows(x64, rng, n):
    graph, x = path(n), rng.normal(size=n)
    w = np.where(np.arange(n - 1) == n // 3, 0.0, 1.0)

    def ours(w):
        return jnp.sum(
            (x @ jgsp.fourier_basis(jgsp.laplacian(graph.with_weights(w)), 2).eigenvectors) ** 2
        )

    def theirs(t):
        U = np.linalg.eigh(ref.laplacian(ref.weight_matrix(graph, w + t * (w == 0))))[1]
        return np.sum((x @ U[:, :2]) ** 2)

    ref.assert_close(
        jax.jit(jax.grad(ours))(w)[n // 3], ref.numerical_gradient(theirs, 0.0, 1e-5), 1e-5
    )


def test_a_stack_gives_each_graph_its_own_pairs():
    graphs = [path(3), GRAPHS["grid"](), weighted(ring(20)), weighted(path(12))]
    bases = jax.jit(jax.vmap(lambda g: jgsp.fourier_basis(jgsp.laplacian(g), K)))(
        jgsp.stack(graphs)
    )
    for i, graph in enumerate(graphs):
        n = min(K, graph.num_nodes)
        values, vectors = np.linalg.eigh(ref.laplacian(ref.weight_matrix(graph)))
        assert bases.mask[i].tolist() == [True] * n + [False] * (K - n)
        ref.assert_close(bases.eigenvalues[i], np.pad(values[:n], (0, K - n)), 1e-5)
        expected = np.pad(vectors[:, :n], [(0, 512 - graph.num_nodes), (0, K - n)])
        ref.assert_close(np.abs(bases.eigenvectors[i]), np.abs(expected), 1e-3)


@pytest.mark.parametrize("n", [8, N])
def test_cutting_an_eigenspace_is_told(n):
    L = jgsp.laplacian(ring(n))
    with pytest.warns(UserWarning, match="k=6 cuts through .* use 5"):
        basis = jgsp.fourier_basis(L, 6)
    with pytest.raises(ValueError, match="arbitrary choice"):
        jgsp.apply(Heat(1.0), basis, ref.impulse(n))
    y = jgsp.apply(lambda lam: lam < basis.eigenvalues[-1], basis, ref.impulse(n))
    angles = 2 * np.pi * np.arange(n) / n
    ref.assert_close(y, (1 + 2 * np.cos(angles) + 2 * np.cos(2 * angles)) / n, 1e-4)


def test_no_limit_on_steps_gives_a_wrong_answer():
    L = jgsp.laplacian(GRAPHS["path"]().padded(512, 4096, 1024, 64))
    outcomes = set()
    for limit in range(1, 400, 3):
        try:
            values = jgsp.fourier_basis(L, K, max_steps=limit).eigenvalues
        except ValueError:
            values = None
        else:
            ref.assert_close(values, 4 * np.sin(np.pi * np.arange(K) / N / 2) ** 2, 1e-5)
        outcomes.add(values is None)
    assert outcomes == {True, False}


@pytest.mark.slow
def test_a_small_stiff_operator_is_decomposed_densely(rng):
    graph = grid(15, 20)
    graph = graph.with_weights(np.exp(5 * rng.normal(size=graph.num_edges)))
    values = np.linalg.eigvalsh(ref.laplacian(ref.weight_matrix(graph)))[:K]
    L = jgsp.laplacian(graph.padded(512, 4096, 1024, 64))
    ref.assert_close(jgsp.fourier_basis(L, K).eigenvalues, values, 1e-4)


def test_bad_requests_are_refused():
    L = jgsp.laplacian(GRAPHS["path"]().padded(512, 4096, 1024, 64))
    with pytest.raises(ValueError, match=r"did not converge .* 20 steps"):
        jgsp.fourier_basis(L, K, max_steps=20)
    assert np.isnan(jax.jit(lambda L: jgsp.fourier_basis(L, K, max_steps=20).eigenvalues)(L)).all()
    with pytest.raises(ValueError, match="at most the number of nodes, 3, but is 4"):
        jgsp.fourier_basis(jgsp.laplacian(path(3)), 4)
    with pytest.raises(ValueError, match="k must be an integer of at least 1"):
        jgsp.fourier_basis(L, 0)
    with pytest.raises(ValueError, match="magnetic"):
        jgsp.fourier_basis(jgsp.adjacency(ring(3000, directed=True)), 4)


def directional(function, point, direction, step=1e-4):
    return ref.numerical_gradient(lambda t: function(point + t * direction), 0.0, step)


@pytest.mark.slow_variants
@pytest.mark.parametrize(
    ("size", "kind"), [(N, "combinatorial"), (N, "symmetric"), (60, "symmetric")]
)
def test_weight_gradients_hold_beside_repeated_eigenvalues(x64, rng, size, kind):
    # Values 0 to 2 are simple. Then comes a double one, and k=6 cuts through the next.
    side = size // 10
    graph = cartesian_product(path(10).with_weights(np.full(9, 70 / side**2)), ring(side))
    x, z = rng.normal(size=(2, size))
    w, direction = np.asarray(graph.weights), graph.weights * rng.normal(size=graph.num_edges)

    def measures(values, U, filtered):
        projected = (x @ U[:, 3:5]) @ (z @ U[:, 3:5])
        return values[1], values[3] + values[4], (x @ U[:, 2]) * (z @ U[:, 2]), projected, filtered

    def ours(w):
        basis = jgsp.fourier_basis(jgsp.laplacian(graph.with_weights(w), kind), K)
        keep = jax.lax.stop_gradient(basis.eigenvalues[4:].mean())
        y = jgsp.apply(lambda lam: (lam < keep) * jnp.exp(-lam), basis, x)
        return jnp.stack(measures(basis.eigenvalues, basis.eigenvectors, z @ y))

    def theirs(w):
        values, U = np.linalg.eigh(ref.laplacian(ref.weight_matrix(graph, w), kind))
        return np.array(measures(values, U, (z @ U[:, :5]) * np.exp(-values[:5]) @ (x @ U[:, :5])))

    values = np.linalg.eigvalsh(ref.laplacian(ref.weight_matrix(graph), kind))
    assert np.isclose(np.diff(values[:7]), 0).tolist() == [False, False, False, True, False, True]
    expected = directional(theirs, w, np.asarray(direction))
    np.testing.assert_allclose(jax.jit(jax.jacrev(ours))(w) @ direction, expected, rtol=1e-5)


@pytest.mark.slow
def test_forward_and_second_derivatives_of_simple_pairs(x64, rng):
    graph, x = weighted(grid(15, 20)), rng.normal(size=N)
    w, direction = np.asarray(graph.weights), rng.normal(size=graph.num_edges)

    def ours(t):
        basis = jgsp.fourier_basis(jgsp.laplacian(graph.with_weights(w + t * direction)), 3)
        return jnp.stack([basis.eigenvalues[1], (x @ basis.eigenvectors[:, 2]) ** 2])

    def theirs(t):
        values, U = np.linalg.eigh(ref.laplacian(ref.weight_matrix(graph, w + t * direction)))
        return np.array([values[1], (x @ U[:, 2]) ** 2])

    first, second = jax.jit(lambda t: jax.jvp(jax.jacfwd(ours), (t,), (1.0,)))(0.0)
    np.testing.assert_allclose(first, ref.numerical_gradient(theirs, 0.0), rtol=1e-6)
    curvature = (theirs(1e-3) - 2 * theirs(0.0) + theirs(-1e-3)) / 1e-6
    np.testing.assert_allclose(second, curvature, rtol=1e-4)


def test_the_solver_and_its_gradient_lower_for_a_gpu():
    graph = GRAPHS["grid"]()

    def entry(w):
        return jgsp.fourier_basis(jgsp.laplacian(graph.with_weights(w)), 3).eigenvectors[0, 1]

    module = jax.export.export(jax.jit(jax.grad(entry)), platforms=["cuda"])(graph.weights)
    assert "@jgsp_" not in module.mlir_module()
    assert "cusolver" in module.mlir_module()

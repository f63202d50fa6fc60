"""Operators on four devices, against dense NumPy and SciPy."""

import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from flax import nnx
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from scipy import sparse
from scipy.sparse.csgraph import laplacian
from scipy.sparse.linalg import eigsh, spsolve

import jgsp
from jgsp.filters import Heat, Polynomial, Tikhonov
from tests import reference as ref

slow = pytest.mark.slow
DOMAIN = (-14, 24)
OPERATORS = {  # Whether the graph is directed, how to build the operator, and its reference.
    "combinatorial": (False, jgsp.laplacian, ref.laplacian, ()),
    "symmetric": (False, jgsp.laplacian, ref.laplacian, ("symmetric",)),
    "random_walk": (False, jgsp.laplacian, ref.laplacian, ("random_walk",)),
    "adjacency": (False, jgsp.adjacency, ref.adjacency, ("symmetric",)),
    "magnetic": (True, jgsp.laplacian, ref.laplacian, ("magnetic",)),
    "directed": (True, jgsp.laplacian, ref.laplacian, ("directed",)),
}


@pytest.fixture(scope="module")
def points():
    """A connected graph whose nodes come in random order, and are no multiple of four."""
    graph = jgsp.graphs.knn(np.random.default_rng(0).random((9001, 2)), 8, bandwidth="mean")
    S = jgsp.shard(jgsp.laplacian(graph), Mesh(jax.devices(), "devices"))
    return graph, S, laplacian(graph.to_scipy().astype(float)).tocsc()


def looped_collectives(function, *arguments):
    """Give the kind and size of each exchange that is compiled into a loop; also the result."""
    compiled = jax.jit(function).lower(*arguments).compile()
    pattern = r"= \(?\w+\[([\d,]*)\]\S* .*?(all-\w+|collective-permute)\(.*op_name=\"\S*while/body"
    found = re.findall(pattern, compiled.as_text())
    sizes = [(kind, np.prod([int(n) for n in shape.split(",") if n])) for shape, kind in found]
    return sizes, compiled(*arguments)


@pytest.mark.parametrize(
    ("name", "what"),
    [
        ("symmetric", "operator"),
        ("directed", "graph"),
        *(pytest.param(name, "graph", marks=slow) for name in OPERATORS if name != "directed"),
        *(pytest.param(name, "operator", marks=slow) for name in OPERATORS if name != "symmetric"),
    ],
)
@pytest.mark.slow_variants
def test_values_and_gradients(name, what, mesh, lowering, x64, rng):
    directed, ours, theirs, options = OPERATORS[name]
    graph = ref.random_graph(rng, 70, directed, 110)  # The last device gets no node.
    given = jgsp.shard(graph, mesh) if what == "graph" else None
    point = [np.asarray(graph.weights), rng.normal(size=(6, 2)), rng.normal(size=(70, 3))]
    probe = rng.normal(size=(70, 3, 2))

    def loss(w, c, x, given):
        L = ours((given or graph).with_weights(w), *options)
        y = jgsp.apply(Polynomial(c, domain=DOMAIN), L if given else jgsp.shard(L, mesh), x)
        return ((y * (1 + 2j)).real * probe).sum()

    def expected(w, c, x):
        y = ref.chebyshev(c, theirs(ref.weight_matrix(graph, w), *options), x, DOMAIN)
        return ((y * (1 + 2j)).real * probe).sum()

    value, gradients = jax.jit(jax.value_and_grad(loss, (0, 1, 2)))(*point, given)
    assert len(value.devices()) == 4
    ref.assert_close(value, expected(*point), 1e-11)
    for i, gradient in enumerate(gradients):
        way = rng.normal(size=point[i].shape)
        slope = ref.numerical_gradient(
            lambda t, i=i, way=way: expected(*point[:i], point[i] + t * way, *point[i + 1 :]), 0.0
        )
        assert np.vdot(gradient, way) == pytest.approx(slope, rel=1e-6)


@slow
def test_second_derivatives_and_vmap(mesh, x64, rng):
    graph = ref.random_graph(rng, 70, num_edges=110)
    c, x, ways = rng.normal(size=5), rng.normal(size=70), rng.normal(size=(2, 110))
    w, sharded = np.asarray(graph.weights), jgsp.shard(graph, mesh)

    def loss(t, way):
        L = jgsp.laplacian(sharded.with_weights(w + t * way), "symmetric")
        return (jgsp.apply(Polynomial(c, domain=(0, 2)), L, x) ** 2).sum()

    def expected(t, way):
        L = ref.laplacian(ref.weight_matrix(graph, w + t * way), "symmetric")
        return (ref.chebyshev(c, L, x, (0, 2)) ** 2).sum()

    bends = [(expected(1e-4, v) - 2 * expected(0, v) + expected(-1e-4, v)) / 1e-8 for v in ways]
    ref.assert_close(jax.jit(jax.vmap(jax.hessian(loss), (None, 0)))(0.0, ways), bends, 1e-4)


@pytest.mark.parametrize(
    "graph",
    [
        pytest.param(lambda: jgsp.graphs.star(203), id="hub"),
        pytest.param(lambda: jgsp.graphs.path(3), id="three empty shards"),
        pytest.param(lambda: jgsp.Graph.from_edges([], num_nodes=5), id="no edges", marks=slow),
        pytest.param(lambda: jgsp.graphs.barabasi_albert(999, 3), id="power law", marks=slow),
    ],
)
def test_awkward_graphs(graph, mesh, rng):
    graph = graph()
    x, W = rng.normal(size=(graph.num_nodes, 3)), graph.to_scipy()
    expected = ref.laplacian(ref.weight_matrix(graph), "symmetric") @ x
    own = jgsp.sharded_laplacian(lambda nodes: W[nodes], graph.num_nodes, mesh, "symmetric")
    for S in jgsp.shard(jgsp.laplacian(graph, "symmetric"), mesh), own:
        ref.assert_close(S @ x, expected, 1e-6, x)


def test_each_device_holds_its_share(points, mesh):
    graph, S, _ = points
    whole = sum(leaf.nbytes for leaf in jax.tree.leaves(jgsp.laplacian(graph)))
    held = sum(leaf.addressable_shards[0].data.nbytes for leaf in jax.tree.leaves(S))
    assert held < 1.2 * whole / 4


def test_a_filter_exchanges_only_halos_and_runs_the_kernel(points, rng):
    _, S, L = points
    x, c = np.float32(rng.normal(size=(9001, 3))), rng.normal(size=8)
    response = Polynomial(c, domain=(0, 30))
    exchanges, y = looped_collectives(jgsp.apply, response, S, x)
    assert {kind for kind, _ in exchanges} == {"collective-permute"}
    assert sum(size for _, size in exchanges) < 0.3 * x.size / 4
    assert "@jgsp_f32" in jax.jit(jgsp.apply).lower(response, S, x).as_text()
    ref.assert_close(y, ref.chebyshev(c, L, x, (0, 30)), 1e-6)


def test_learning_weights_gathers_nothing_of_the_graph(mesh):
    def energy(w, graph, x):
        L = jgsp.laplacian(graph.with_weights(w), "symmetric")
        return (jgsp.apply(Polynomial(np.ones(4), domain=(0, 2)), L, x) ** 2).sum()

    graph = jgsp.graphs.torus(20, 20)  # Four divide its edges, so the weights can be sharded.
    w = jax.device_put(graph.weights, NamedSharding(mesh, PartitionSpec("devices")))
    step = jax.jit(jax.grad(energy), out_shardings=w.sharding)
    text = step.lower(w, jgsp.shard(graph, mesh), np.ones((400, 3))).compile().as_text()
    assert " all-gather(" not in text
    assert "collective-permute" in text


def test_dropout_draws_new_masks_beside_a_sharded_operator(points):
    dropout, x = jgsp.nn.Dropout(0.5, rngs=nnx.Rngs(0)), np.ones(9001)
    step = nnx.jit(lambda dropout, L: dropout(L @ x + 1))
    first, second = (np.asarray(step(dropout, points[1])) for _ in range(2))
    assert np.mean(first != second) == pytest.approx(0.5, abs=0.03)


def test_a_solve_exchanges_only_halos(points, rng):
    _, S, L = points
    x = np.float32(rng.normal(size=(9001, 3)))
    exchanges, y = looped_collectives(
        lambda *a: jgsp.apply(Tikhonov(3.0), *a, method="solve"), S, x
    )
    assert 0 < max(size for _, size in exchanges) < 0.15 * x.size / 4
    ref.assert_close(y, spsolve(sparse.eye_array(9001).tocsc() + 3 * L, x), 1e-5, x)


def test_the_eigensolver(points):
    _, S, L = points
    basis = jgsp.fourier_basis(S, 4)
    values, vectors = eigsh(L, 4, sigma=-1e-3)
    np.testing.assert_allclose(basis.eigenvalues, values, rtol=1e-3, atol=1e-7)
    ref.assert_close(np.abs(vectors.T @ np.asarray(basis.eigenvectors)), np.eye(4), 5e-3)


@slow
def test_eigenvector_gradients(mesh, x64, rng):
    graph = jgsp.graphs.knn(rng.random((601, 2)), 6, bandwidth="mean")
    sharded, probe = jgsp.shard(graph, mesh), rng.normal(size=601)
    w, way = np.asarray(graph.weights), np.asarray(graph.weights) * rng.normal(size=graph.num_edges)

    def loss(w):
        basis = jgsp.fourier_basis(jgsp.laplacian(sharded.with_weights(w)), 3, max_steps=10**5)
        return (basis.eigenvectors[:, 2] @ probe) ** 2

    def expected(t):
        L = ref.laplacian(ref.weight_matrix(graph, w + t * way))
        return (np.linalg.eigh(L)[1][:, 2] @ probe) ** 2

    slope = ref.numerical_gradient(expected, 0.0)
    assert jax.jit(jax.grad(loss))(w) @ way == pytest.approx(slope, rel=1e-4)


@slow
def test_other_iterations(points, rng):
    _, S, L = points
    x, known = np.float32(rng.normal(size=9001)), np.arange(9001) % 5 == 0
    assert jgsp.lambda_max(S) == pytest.approx(eigsh(L, 1)[0][0], rel=1e-4)
    for method in "lanczos", "chebyshev":
        y = jgsp.apply(Heat(2.0), S, x, method=method)
        ref.assert_close(y, sparse.linalg.expm_multiply(-2 * L, x), 1e-5, x)
    y = np.asarray(jgsp.signal.interpolate(S, x, known))
    ref.assert_close(
        y[~known], spsolve(L[~known][:, ~known], -L[~known][:, known] @ x[known]), 1e-4
    )


@pytest.mark.parametrize(
    "make",
    [
        pytest.param(lambda rngs: jgsp.nn.ChebConv(3, 2, 4, rngs=rngs), id="cheb"),
        pytest.param(lambda rngs: jgsp.nn.GCNConv(3, 2, rngs=rngs), id="gcn", marks=slow),
        pytest.param(lambda rngs: jgsp.nn.ARMAConv(3, 2, rngs=rngs), id="arma", marks=slow),
    ],
)
def test_layers_agree_with_one_device(make, mesh, rng):
    graph, layer = ref.random_graph(rng, 70, num_edges=110), make(nnx.Rngs(0))
    L, x = layer.operator(graph), rng.normal(size=(70, 3))
    step = nnx.jit(nnx.value_and_grad(lambda layer, L: (layer(L, x) ** 2).sum()))
    ours, expected = (jax.tree.leaves(step(layer, M)) for M in (jgsp.shard(L, mesh), L))
    for pair in zip(ours, expected, strict=True):
        ref.assert_close(*pair, 1e-5)


def test_own_rows_are_asked_for_once_and_components_are_joined(mesh, rng):
    graph, asked = ref.random_graph(rng, 70, num_edges=110), []
    W = graph.to_scipy()
    S = jgsp.sharded_laplacian(lambda nodes: asked.append(nodes) or W[nodes], 70, mesh)
    assert asked == [slice(0, 32), slice(32, 64), slice(64, 70)]
    labels = sparse.csgraph.connected_components(W)[1]
    ours, is_joined = np.asarray(S._matrix.layout.components)[:70], np.diff(W.indptr) > 0
    pairs = set(zip(labels[is_joined], ours[is_joined], strict=True))
    assert len(pairs) == len(set(labels[is_joined])) == len(set(ours[is_joined]))


@slow
def test_dense_and_hodge_operators(mesh, rng):
    dense = rng.normal(size=(37, 37))
    x = rng.normal(size=37)
    ref.assert_close(jgsp.shard(dense, mesh).T @ x, dense.T @ x, 1e-6)
    cells = jgsp.hodge.Complex.from_points(rng.random((40, 2)))
    L = jgsp.hodge.laplacian(cells, 1)
    ref.assert_close(jgsp.shard(L, mesh).todense(), L.todense(), 1e-6)


@slow
def test_meshes_with_several_or_explicit_axes(rng):
    mesh, graph = jax.make_mesh((2, 2), ("a", "b")), jgsp.graphs.grid(10, 10)
    S, x = jgsp.shard(jgsp.laplacian(graph), mesh), rng.normal(size=(100, 2))
    expected = (
        ref.matrix_function(lambda lam: np.exp(-lam), ref.laplacian(ref.weight_matrix(graph))) @ x
    )
    automatic, spec = Mesh(mesh.devices, mesh.axis_names), PartitionSpec(("a", "b"))
    ref.assert_close(jgsp.apply(Heat(1.0), S, x), expected, 1e-5, x)
    with jax.set_mesh(automatic):
        y = jax.jit(jgsp.apply)(Heat(1.0), S, jax.device_put(x, spec))
    assert y.sharding.shard_shape(y.shape) == (25, 2)
    ref.assert_close(y, expected, 1e-5, x)
    with pytest.raises(TypeError, match="explicit axes"):
        jgsp.apply(Heat(1.0), S, jax.device_put(x, NamedSharding(mesh, spec)))


def test_saving_gives_the_whole(mesh, tmp_path, rng):
    graph = ref.random_graph(rng, 70, True, 110)
    given = jgsp.shard(jgsp.laplacian(graph, "directed"), mesh), jgsp.shard(graph, mesh)
    jgsp.save(tmp_path / "both.jgsp", given)
    L, loaded = jgsp.load(tmp_path / "both.jgsp")
    ref.assert_close(L.todense(), ref.laplacian(ref.weight_matrix(graph), "directed"), 1e-6)
    np.testing.assert_array_equal(ref.weight_matrix(loaded), ref.weight_matrix(graph))


def test_bad_input_is_named(mesh):
    graph = jgsp.graphs.ring(40)
    W = graph.to_scipy()
    cases = {
        "Expected a jax.sharding.Mesh": lambda: jgsp.shard(graph, jax.devices()),
        "sharded already": lambda: jgsp.shard(jgsp.shard(graph, mesh), mesh),
        "needs the whole graph": lambda: jgsp.signal.sketch_resistances(jgsp.shard(graph, mesh)),
        "without sharding": lambda: jgsp.signal.denoise_total_variation(
            jgsp.shard(jgsp.laplacian(graph), mesh), np.ones(40), 1.0
        ),
        "A union cannot": lambda: jgsp.shard(jgsp.union([graph, graph]), mesh),
        "edges are traced": lambda: jax.jit(lambda g: jgsp.shard(g, mesh))(graph),
        "a function of a slice": lambda: jgsp.sharded_laplacian(W, 40, mesh),
        "must have shape": lambda: jgsp.sharded_laplacian(lambda _: W, 40, mesh),
        "negative weights": lambda: jgsp.sharded_laplacian(lambda s: -W[s], 40, mesh),
        "must be finite": lambda: jgsp.sharded_laplacian(lambda s: jnp.inf * W[s], 40, mesh),
        "symmetric": lambda: jgsp.sharded_laplacian(lambda s: (1 + s.start) * W[s], 40, mesh),
    }
    for message, call in cases.items():
        with pytest.raises((TypeError, ValueError), match=message):
            call()

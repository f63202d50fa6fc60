"""The spectral layers against their formulas: alone, under vmap, on a union, and as responses."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from flax import nnx
from jax.experimental.sparse import BCOO
from scipy import sparse

import jgsp
from jgsp import nn
from tests import reference as ref
from tests.hodge import dense
from tests.nn.formulas import IN, LAYERS, OUT, basis

WITH_BASIS = "free", "splines"


def disturbed(layer, rng):
    """Move all parameters off their starting values, which are often 0 or 1."""
    start = nnx.to_pure_dict(nnx.state(layer, nnx.Param))
    parameters = jax.tree.map(lambda p: np.asarray(p) + 0.3 * rng.normal(size=p.shape), start)
    nnx.update(layer, jax.device_put(parameters))
    return parameters


def with_parameters(layer, parameters):
    structure, _, rest = nnx.split(layer, nnx.Param, ...)
    return nnx.merge(structure, parameters, rest)


def connected(rng, n, directed=False):
    edges = np.r_[np.c_[np.arange(n - 1), np.arange(1, n)], [(0, n - 1), (2, 2), (n - 2, 0)]]
    edges = rng.permutation(n)[edges]
    return jgsp.Graph.from_edges(edges, rng.uniform(0.3, 2, len(edges)), directed=directed)


def members(name, rng):
    """Three graphs; the last has no edges, unless a basis would then be arbitrary."""
    directed = LAYERS[name][3]
    first = connected(rng, 24) if name == "free" else ref.random_graph(rng, directed=directed)
    last = jgsp.Graph.from_edges([], num_nodes=2, directed=directed)
    return [first, connected(rng, 7, directed), connected(rng, 5) if name == "free" else last]


@pytest.mark.slow_variants
@pytest.mark.parametrize("name", LAYERS)
def test_values_and_gradients_under_vmap(name, x64, rng):
    make, formula, given, _ = LAYERS[name]
    layer, graphs = make(nnx.Rngs(0)), members(name, rng)
    xs, stack = [rng.normal(size=(g.num_nodes, IN)) for g in graphs], jgsp.stack(graphs)
    point = [disturbed(layer, rng), np.asarray(stack.weights), np.asarray(jgsp.stack(xs))]

    def expected(p, ws, xs):
        weights = [ref.weight_matrix(g, w[: g.num_edges]) for g, w in zip(graphs, ws, strict=True)]
        ys = [formula(p, W, x[: len(W)]) for W, x in zip(weights, xs, strict=True)]
        return np.stack([np.pad(y, [(0, stack.num_nodes - len(y)), (0, 0)]) for y in ys])

    probe = rng.normal(size=expected(*point).shape)

    def loss(p, ws, xs, stack):
        own = with_parameters(layer, p)
        y = jax.vmap(lambda g, w, x: own(given(g.with_weights(w)), x))(stack, ws, xs)
        return ((y * (1 + 2j)).real * probe).sum(), y

    gradients, y = jax.jit(jax.grad(loss, (0, 1, 2), has_aux=True))(*point, stack)
    ref.assert_close(y, expected(*point), 1e-8)
    for i, gradient in enumerate(gradients):
        direction = jax.tree.map(lambda p: rng.normal(size=p.shape), point[i])

        def moved(step, i=i, direction=direction):
            there = jax.tree.map(lambda p, d: p + step * d, point[i], direction)
            return ((expected(*point[:i], there, *point[i + 1 :]) * (1 + 2j)).real * probe).sum()

        slope = sum(jax.tree.leaves(jax.tree.map(np.vdot, gradient, direction)))
        assert slope == pytest.approx(ref.numerical_gradient(moved, 0.0, 1e-5), rel=1e-5, abs=1e-7)


@pytest.mark.parametrize("name", LAYERS)
def test_values_alone_and_on_a_union(name, rng):
    make, formula, given, _ = LAYERS[name]
    layer, graphs = make(nnx.Rngs(0)), members(name, rng)
    p, xs = disturbed(layer, rng), [rng.normal(size=(g.num_nodes, IN)) for g in graphs]
    expected = [formula(p, ref.weight_matrix(g), x) for g, x in zip(graphs, xs, strict=True)]
    run = jax.jit(lambda graph, x: layer(given(graph), x))
    alone = run(graphs[0], xs[0])
    assert alone.dtype == (jnp.complex64 if name == "magnet" else jnp.float32)
    ref.assert_close(alone, expected[0], 3e-5)
    if name in WITH_BASIS:
        with pytest.raises(ValueError, match="would mix the members"):
            run(jgsp.union(graphs), np.concatenate(xs))
    else:
        ref.assert_close(
            run(jgsp.union(graphs), np.concatenate(xs)), np.concatenate(expected), 3e-5
        )


@pytest.mark.slow_variants
@pytest.mark.parametrize("name", [n for n in LAYERS if n not in ("arma", "gcn", "graph_norm")])
def test_the_response_is_what_the_layer_applies(name, x64, rng):
    make, formula, given, directed = LAYERS[name]
    layer, graph = make(nnx.Rngs(0)), connected(rng, 7, directed)
    p, x = disturbed(layer, rng), rng.normal(size=(7, IN))

    @jax.jit
    def spectrum(graph):
        target = given(graph)
        matrix = (target.operator if name in WITH_BASIS else layer.operator(target)).todense()
        values, vectors = jnp.linalg.eigh(matrix)
        arguments = {"opt_basis": (target, x)}.get(name, () if target is graph else (target,))
        return layer.response(*arguments)(values), vectors

    gains, vectors = map(np.asarray, spectrum(graph))
    c = vectors.conj().T @ x
    c = np.einsum("ki,kio->ko", c, gains) if gains.ndim == 3 else c * gains.reshape(7, -1)
    ref.assert_close(vectors @ c + p.get("bias", 0), formula(p, ref.weight_matrix(graph), x), 1e-9)


def test_a_learned_filter_carries_over_to_another_graph(rng):
    layer, other, x = nn.BernNet(4), jgsp.graphs.ring(9), rng.normal(size=(9, IN))
    expected = LAYERS["bernnet"][1](disturbed(layer, rng), ref.weight_matrix(other), x)
    ref.assert_close(jgsp.apply(layer.response(), layer.operator(other), x), expected, 1e-5)


def test_hard_case_12_scales_each_member_by_its_own_lambda_max():
    layer = nn.ChebConv(1, 1, 1, rngs=nnx.Rngs(0))
    layer.kernel[...] = jnp.array([[[0.0]], [[1.0]]])
    both = jgsp.union([jgsp.graphs.path(2), jgsp.Graph.from_edges([(0, 1), (0, 2), (0, 3)])])
    y = layer(jgsp.laplacian(both), np.eye(6)[:, :1])
    np.testing.assert_allclose(y[:, 0], [0, -1, 0, 0, 0, 0], atol=1e-6)


def test_splines_do_not_depend_on_node_order_at_repeated_eigenvalues(rng):
    layer, x = nn.SpectralConv(IN, OUT, 5, smooth=True, rngs=nnx.Rngs(0)), rng.normal(size=(8, IN))
    ring, order = jgsp.graphs.ring(8), rng.permutation(8)
    shuffled = jgsp.Graph.from_edges(np.argsort(order)[np.asarray(ring.edges)])
    run = jax.jit(lambda graph, x: layer(basis(graph), x))
    ref.assert_close(run(shuffled, x[order]), np.asarray(run(ring, x))[order], 1e-5)


def test_opt_basis_keeps_to_node_order_when_directions_run_out(rng):
    band = jgsp.Graph.from_edges([(i, j) for i in range(8) for j in range(i) if i - j <= 3])
    layer, x = nn.OptBasis(16), rng.normal(size=(8, 16))
    layer.coefficients[...] = jnp.ones((11, 16))
    ref.assert_close(layer(band, x[::-1]), np.asarray(layer(band, x))[::-1], 1e-3)


@pytest.mark.parametrize(
    ("widths", "kind"), [((40, 2), "scipy"), ((40, 2), "jax"), ((2, 40), "dense")]
)
def test_lopsided_widths_and_sparse_features(widths, kind, rng):
    graph, layer = ref.random_graph(rng), nn.ChebConv(*widths, 3, rngs=nnx.Rngs(0))
    x = sparse.random_array((24, widths[0]), density=0.3, rng=rng).toarray()
    convert = {"scipy": lambda x: nn.SparseFeatures.of(sparse.csr_array(x)), "jax": BCOO.fromdense}
    p, probe = disturbed(layer, rng), rng.normal(size=(24, widths[1]))

    def loss(p, x):
        return (with_parameters(layer, p)(graph, x) * probe).sum()

    value, gradient = jax.jit(jax.value_and_grad(loss))(p, convert.get(kind, np.asarray)(x))
    L = ref.laplacian(ref.weight_matrix(graph), "symmetric")
    expected = np.einsum("nik,no->kio", ref.chebyshev(np.eye(4), L, x, (0, 2)), probe)
    ref.assert_close(gradient["kernel"], expected, 1e-5)
    assert value == pytest.approx(
        (expected * p["kernel"]).sum() + (probe @ p["bias"]).sum(), rel=1e-4
    )


def test_dropout_keeps_sparse_features_sparse_and_their_mean():
    dropout, x = nn.Dropout(0.25, rngs=nnx.Rngs(0)), sparse.eye_array(4000, format="csr")
    first, second = (np.asarray(dropout(x) @ np.ones((4000, 1))) for _ in range(2))
    assert np.unique(first) == pytest.approx([0, 4 / 3])
    assert first.mean() == pytest.approx(1, abs=0.04)
    assert (first != second).mean() == pytest.approx(2 * 0.25 * 0.75, abs=0.04)
    dropout.eval()
    assert (np.asarray(dropout(x) @ np.ones((4000, 1))) == 1).all()


def hodge_formula(p, complex_, x):
    total, upper = 0, np.pad(p["upper"], [(1, 0), (0, 0), (0, 0)])
    for L, kernel in zip(
        dense.laplacians(dense.boundaries(complex_), dense.weights_of(complex_), 1),
        (p["lower"], upper),
        strict=True,
    ):
        top = np.abs(np.linalg.eigvals(L)).max() or 1
        total += np.einsum("nik,kio->no", ref.chebyshev(np.eye(3), L, x, (0, top)), kernel)
    return total


@pytest.mark.slow
def test_hodge_convolution_in_batches_and_as_a_filter(x64, rng):
    complexes = [dense.weighted(dense.example(name), rng) for name in ("closed", "moebius", "bare")]
    layer, xs = (
        nn.HodgeConv(IN, OUT, rngs=nnx.Rngs(0)),
        [rng.normal(size=(c.sizes[1], IN)) for c in complexes],
    )
    p, whole = disturbed(layer, rng), jgsp.union(complexes)
    expected = [hodge_formula(p, c, x) for c, x in zip(complexes, xs, strict=True)]
    ref.assert_close(
        jax.jit(jax.vmap(layer))(jgsp.stack(complexes), jgsp.stack(xs)), jgsp.stack(expected), 1e-7
    )

    def loss(w):
        y = layer(whole.with_weights(w, 1), np.concatenate(xs))
        return (y**2).sum(), y

    w = np.concatenate([c.weights(1) for c in complexes])
    gradient, y = jax.jit(jax.grad(loss, has_aux=True))(w)
    ref.assert_close(y, np.concatenate(expected), 1e-7)
    first, size = complexes[0], complexes[0].sizes[1]
    slopes = ref.numerical_gradient(
        lambda w: (hodge_formula(p, first.with_weights(w, 1), xs[0]) ** 2).sum(), w[:size], 1e-4
    )
    ref.assert_close(gradient[:size], slopes, 1e-5)
    filtered = jgsp.apply(layer.response(first), first, xs[0])
    ref.assert_close(np.einsum("niio->no", filtered), expected[0], 1e-7)


RING, RNGS = jgsp.graphs.ring(8), nnx.Rngs(0)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: nn.GCNConv(3, 2, rngs=RNGS)(RING, np.ones((8, 4))), "built for 3 features.*got 4"),
        (lambda: nn.Favard(3)(RING, np.ones((8, 4))), "built for 3 features"),
        (lambda: nn.Linear(3, 2, rngs=RNGS)(sparse.eye_array(8)), "built for 3 features"),
        (lambda: nn.GCNConv(3, 2, rngs=RNGS)(RING, sparse.eye_array(3)), "one row for each node"),
        (lambda: nn.GCNConv(1, 2, rngs=RNGS)(RING, np.ones(8)), r"pass x\[:, None\]"),
        (lambda: nn.GCNConv(1, 2, rngs=RNGS)(jgsp.stack([RING]), np.ones((8, 1))), "jax.vmap"),
        (lambda: nn.ChebConv(1, 2, -1, rngs=RNGS), "order must be"),
        (
            lambda: nn.ChebConv(1, 1, 1, lambda_max=2, rngs=RNGS)(
                jgsp.laplacian(RING), np.ones((8, 1))
            ),
            "layer's lambda_max",
        ),
        (
            lambda: nn.BernNet()(jgsp.graphs.ring(8, directed=True), np.ones((8, 1))),
            "directed edges",
        ),
        (lambda: nn.SpectralConv(1, 1, 4, rngs=RNGS)(RING, np.ones((8, 1))), "fourier_basis"),
        (
            lambda: nn.WaveletConv(1, 1, rngs=RNGS)(jgsp.adjacency(RING), np.ones((8, 1))),
            "Laplacian",
        ),
        (lambda: nn.BernNet()(RING.to_scipy(), np.ones((8, 1))), "from_adjacency"),
        (lambda: nn.APPNP()(nn.graclus(RING), np.ones((8, 1))), r"graphs\[level\]"),
        (
            lambda: nn.MinCutPool(1, 2, rngs=RNGS)(jgsp.laplacian(RING), np.ones((8, 1))),
            "adjacency",
        ),
        (lambda: nn.Dropout(1, rngs=RNGS), "below 1"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()

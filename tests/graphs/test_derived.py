import jax
import jax.numpy as jnp
import networkx as nx
import numpy as np
import pygsp
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import jgsp
from jgsp import Graph, graphs
from tests.reference import laplacian, numerical_gradient, random_graph, weight_matrix


def cartesian(A, B):
    return np.kron(A, np.eye(len(B))) + np.kron(np.eye(len(A)), B)


PRODUCTS = [
    (graphs.cartesian_product, cartesian),
    (graphs.tensor_product, np.kron),
    (graphs.strong_product, lambda A, B: cartesian(A, B) + np.kron(A, B)),
]


def tangled(directed=False):
    """A loop, a pair joined by two types, and an isolated node."""
    edges, types = [(1, 0), (1, 1), (1, 2), (1, 2), (3, 2)], [0, 0, 0, 1, 2]
    return Graph.from_edges(
        edges,
        [0.5, 2, -1, 3, 1.5],
        directed=directed,
        types=types,
        num_nodes=5,
        names="abcde",
        coordinates=np.arange(10).reshape(5, 2),
    )


@pytest.mark.parametrize(("product", "formula"), PRODUCTS)
@pytest.mark.parametrize("directions", [(False, False), (True, False), (False, True), (True, True)])
def test_products_match_kronecker_formulas(product, formula, directions):
    first = tangled(directions[0])
    second = Graph.from_edges([(0, 0), (2, 1), (0, 1)], [3, 0.25, 4], directed=directions[1])
    result = product(first, second)
    assert result.directed == any(directions)
    assert_allclose(weight_matrix(result), formula(weight_matrix(first), weight_matrix(second)))


@pytest.mark.parametrize(("product", "formula"), PRODUCTS)
def test_products_are_differentiable_in_both_factors(product, formula, rng):
    first, second, x = tangled(), graphs.path(3), rng.normal(size=15)

    def roughness(w):
        graph = product(first.with_weights(w[:5]), second.with_weights(w[5:]))
        return jgsp.smoothness(jgsp.laplacian(graph), x)

    def expected(w):
        return x @ laplacian(formula(weight_matrix(first, w[:5]), weight_matrix(second, w[5:]))) @ x

    w = rng.uniform(1, 2, 7)
    assert_allclose(jax.jit(jax.grad(roughness))(w), numerical_gradient(expected, w), 1e-4, 1e-4)


@pytest.mark.parametrize("directed", [False, True])
def test_line_graph_matches_networkx(directed, rng):
    graph = random_graph(rng, directed=directed)
    edges = [tuple(e if directed else sorted(e)) for e in np.asarray(graph.edges).tolist()]
    source = nx.empty_graph(24, nx.DiGraph if directed else nx.Graph)
    source.add_edges_from(edges)
    expected = nx.to_numpy_array(nx.line_graph(source), edges)
    assert_array_equal(weight_matrix(graphs.line_graph(graph)), expected)


@pytest.mark.filterwarnings("ignore:Input has data type")  # PyGSP calls SciPy with integers.
def test_line_graph_has_the_midpoints_of_pygsp():
    source = pygsp.graphs.Grid2d(3, 4)
    ours, theirs = graphs.line_graph(Graph.from_pygsp(source)), pygsp.graphs.LineGraph(source)
    assert_allclose(ours.coordinates, theirs.coords, atol=1e-6)


def test_parallel_edges_meet_once():
    line = graphs.line_graph(tangled())
    expected = nx.complete_graph(4)
    expected.add_edges_from([(2, 4), (3, 4)])
    assert_array_equal(weight_matrix(line), nx.to_numpy_array(expected))


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("nodes", [[2, 4, 1], np.array([0, 1, 1, 0, 1], bool), range(1, 3)])
def test_subgraph_keeps_what_belongs_to_its_nodes(nodes, directed):
    graph, ids = tangled(directed), np.arange(5)[nodes]
    part = graphs.subgraph(graph, nodes)
    assert_array_equal(weight_matrix(part), weight_matrix(graph)[ids][:, ids])
    assert part.names == tuple("abcde"[i] for i in ids)
    assert part.types.tolist() == [0, 0, 1]
    assert_array_equal(part.coordinates, np.c_[2 * ids, 2 * ids + 1])


def test_subgraph_of_traced_weights():
    graph = tangled()

    def total(w):
        return jnp.sum(graphs.subgraph(graph.with_weights(w), [3, 2, 0]).weights ** 2)

    assert jax.jit(jax.grad(total))(graph.weights).tolist() == [0, 0, 0, 0, 3]


def test_empty_results():
    assert graphs.subgraph(tangled(), []).num_nodes == 0
    assert graphs.line_graph(graphs.path(1)).num_nodes == 0
    assert graphs.tensor_product(graphs.path(1), graphs.path(3)).num_edges == 0


def test_padding_is_left_out():
    padded = jax.tree.map(lambda leaf: leaf[0], jgsp.stack([graphs.path(3), graphs.ring(20)]))
    path = nx.to_numpy_array(nx.path_graph(3))
    assert_array_equal(weight_matrix(graphs.subgraph(padded, padded.node_mask)), path)
    assert_array_equal(weight_matrix(graphs.line_graph(padded)), path[:2, :2])
    assert_array_equal(weight_matrix(graphs.tensor_product(padded, padded)), np.kron(path, path))


def test_a_union_stays_a_union():
    joined = jgsp.union([graphs.path(3), graphs.ring(4), graphs.path(1)])
    line, part = graphs.line_graph(joined), graphs.subgraph(joined, [1, 0, 7])
    assert (line.graph_ids.tolist(), line.num_graphs) == ([0, 0, 1, 1, 1, 1], 3)
    assert part.graph_ids.tolist() == [0, 0, 2]
    with pytest.raises(ValueError, match="member by member"):
        graphs.subgraph(joined, [7, 0])


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda g: graphs.subgraph(g, [0, 5]), ValueError, "5 is out of range"),
        (lambda g: graphs.subgraph(g, [-1]), ValueError, "-1 is out of range"),
        (lambda g: graphs.subgraph(g, [1, 2, 1]), ValueError, "Node 1 is listed more"),
        (lambda g: graphs.subgraph(g, [True, False]), ValueError, r"mask of shape \(5,\)"),
        (lambda g: jax.jit(lambda i: graphs.subgraph(g, i))(np.arange(2)), TypeError, "outside"),
        (lambda g: graphs.line_graph(jgsp.stack([g, g])), ValueError, "before stacking"),
        (jax.jit(graphs.line_graph), ValueError, "close over"),
        (lambda g: graphs.tensor_product(g, np.eye(2)), TypeError, "Expected a Graph"),
        (lambda _: graphs.line_graph(graphs.star(10**5)), ValueError, "32-bit.*hubs"),
        (lambda _: graphs.strong_product(*[graphs.path(10**5)] * 2), ValueError, "32-bit"),
    ],
)
def test_bad_arguments(make, error, message):
    with pytest.raises(error, match=message):
        make(tangled())

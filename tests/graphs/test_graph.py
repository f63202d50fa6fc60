import pickle

import jax
import jax.numpy as jnp
import networkx as nx
import numpy as np
import pytest
from jax.experimental import sparse as jsparse
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import jgsp
from jgsp import Graph
from tests import reference as ref


def test_edges_keep_their_first_order_and_orientation():
    graph = Graph.from_edges([(3, 1), (0, 2), (1, 3), (2, 2), (2, 2)])
    assert graph.edges.tolist() == [[3, 1], [0, 2], [2, 2]]
    assert (graph.num_nodes, graph.num_edges, graph.weights.tolist()) == (4, 3, [1, 1, 1])


@pytest.mark.parametrize(("rule", "weight"), [("sum", 6), ("mean", 2), ("max", 3)])
def test_merging_repeats(rule, weight):
    graph = Graph.from_edges([(2, 0), (0, 1), (1, 0), (0, 1)], [-5, 1, 3, 2], duplicates=rule)
    assert graph.weights.tolist() == [-5, weight]


def test_repeats_are_judged_within_a_type():
    graph = Graph.from_edges([(0, 1), (1, 0), (1, 0)], [1, 2, 1], types=[0, 4, 0])
    assert (graph.weights.tolist(), graph.types.tolist()) == ([1, 2], [0, 4])
    assert jgsp.laplacian(graph).todense().tolist() == [[3, -3], [-3, 3]]
    assert Graph.from_networkx(graph.to_networkx()).types.tolist() == [0, 4]


def test_weights_may_be_traced_at_construction():
    def total(w):
        return jgsp.degree(Graph.from_edges([(0, 1), (1, 0), (1, 2)], w, duplicates="mean")).sum()

    assert jax.jit(jax.grad(total))(jnp.ones(3)).tolist() == [1, 1, 2]


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ([[(0, 1.5)]], {}, "1.5 is not an integer"),
        ([[(0, np.nan)]], {}, "nan is not an integer"),
        ([[("a", "b")]], {}, "must be integers"),
        ([np.zeros((2, 5), int)], {}, "transposed"),
        ([[0, 1, 2]], {}, r"shape \(E, 2\)"),
        ([[(0, 2**31)]], {}, "32-bit"),
        ([[(0, 1)]], {"num_nodes": 2**40}, "32-bit"),
        ([[(0, 1)]], {"num_nodes": 2.5}, "num_nodes must be an integer"),
        ([[(0, 1)], [np.nan]], {}, "edge 0 has nan"),
        ([[(0, 1)], [-np.inf]], {}, "finite"),
        ([[(0, 1)], [1e300]], {}, "finite in float32"),
        ([[(0, 1)], [1e-60]], {}, "take them all for 0"),
        ([[(0, 1)], [1j]], {}, "must be real"),
        ([[(0, 1)], [1, 2]], {}, "one for each edge"),
        ([[(0, 1), (0, 1)], [2, 2]], {}, "more than once"),
        ([[(0, 1), (1, 0)], [1, 2]], {}, "more than once"),
        ([[(0, 1)]], {"duplicates": "min"}, "duplicates must be"),
        ([[(0, 1)]], {"types": [0, 1]}, "types must have length 1"),
        ([[(0, 1)]], {"names": ["a"]}, "names must have length 2"),
    ],
)
def test_bad_edge_lists(arguments, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        Graph.from_edges(*arguments, **options)


def test_with_weights_checks_known_values():
    with pytest.raises(ValueError, match="finite"):
        jgsp.graphs.path(3).with_weights([1, np.nan])


@pytest.mark.slow_variants
@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize(
    "convert",
    [
        np.array,
        jnp.array,
        sparse.coo_matrix,
        sparse.csc_array,
        jsparse.BCOO.fromdense,
        jsparse.BCSR.fromdense,
    ],
)
def test_adjacency_round_trip(convert, directed, rng):
    W = ref.weight_matrix(ref.random_graph(rng, directed=directed))
    with jax.numpy_rank_promotion("allow"):
        matrix = convert(W)
    graph = Graph.from_adjacency(matrix)
    assert (graph.directed, graph.num_edges) == (directed, 30)
    assert_array_equal(graph.to_scipy().toarray(), W)


def test_adjacency_is_symmetric_up_to_rounding_and_left_untouched():
    matrix = sparse.csr_array(([0.1 + 0.2, 0.0, 0.3], [1, 0, 0], [0, 2, 3]), (2, 2))
    graph = Graph.from_adjacency(matrix)
    assert (graph.directed, graph.num_edges, matrix.nnz) == (False, 1, 3)


@pytest.mark.parametrize(
    ("matrix", "message"), [(np.ones((3, 2)), "square"), ([[0, np.nan], [1, 0]], "finite")]
)
def test_bad_adjacency(matrix, message):
    with pytest.raises(ValueError, match=message):
        Graph.from_adjacency(matrix)


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph])
def test_networkx_round_trip(kind):
    theirs = kind()
    theirs.add_nodes_from([("z", {"pos": [0, 1]}), (7, {"pos": [1, 1]}), ((1, 2), {"pos": [2, 0]})])
    theirs.add_weighted_edges_from([(7, "z", 2.5), (7, 7, 1.0)])
    graph = Graph.from_networkx(theirs)
    assert graph.names == ("z", 7, (1, 2))
    assert_array_equal(graph.to_scipy().toarray(), nx.to_numpy_array(theirs))
    assert nx.utils.graphs_equal(graph.to_networkx(), theirs)


def test_from_pygsp():
    import pygsp

    theirs = pygsp.graphs.Sensor(30, seed=1)
    graph = Graph.from_pygsp(theirs)
    assert_allclose(jgsp.laplacian(graph).todense(), theirs.L.toarray(), atol=1e-5)
    assert_allclose(graph.coordinates, theirs.coords, atol=1e-7)


def test_from_jraph():
    import jraph

    arcs = np.array([(0, 1), (1, 0), (2, 4), (4, 2)])
    weights = np.array([[2.0], [2], [3], [3]])
    batch = jraph.GraphsTuple(
        None, weights, arcs[:, 1], arcs[:, 0], None, np.array([2, 3]), np.array([2, 2])
    )
    graph = Graph.from_jraph(batch)
    assert (graph.directed, graph.weights.tolist()) == (False, [2, 3])
    assert graph.graph_ids.tolist() == [0, 0, 1, 1, 1]


def test_from_pyg():
    data, torch = pytest.importorskip("torch_geometric.data"), pytest.importorskip("torch")
    arcs = torch.tensor([[0, 1, 1, 2], [1, 0, 2, 1]])
    both = data.Data(edge_index=arcs, edge_weight=torch.tensor([2.0, 2, 3, 3]), num_nodes=4)
    graph = Graph.from_pyg(both)
    assert (graph.num_nodes, graph.edges.tolist(), graph.weights.tolist()) == (
        4,
        [[0, 1], [1, 2]],
        [2, 3],
    )
    uneven = Graph.from_pyg(
        data.Data(edge_index=arcs, edge_attr=torch.arange(4.0)[:, None], num_nodes=3)
    )
    assert (uneven.directed, uneven.weights.tolist()) == (True, [0, 1, 2, 3])
    assert (
        Graph.from_pyg(data.Batch.from_data_list([both, both])).graph_ids.tolist()
        == [0] * 4 + [1] * 4
    )


def test_a_graph_passes_through_jit_and_pickle():
    graph = Graph.from_networkx(nx.path_graph("abc"))
    for copy in jax.jit(lambda g: g)(graph), pickle.loads(pickle.dumps(graph)):
        assert (copy.names, jgsp.degree(copy).tolist()) == (("a", "b", "c"), [1, 2, 1])


def test_first_use_inside_jit_leaks_no_tracer():
    graph = jgsp.graphs.path(3)
    assert jax.jit(lambda w: jgsp.degree(graph.with_weights(w)))(graph.weights).tolist() == [
        1,
        2,
        1,
    ]
    assert jgsp.degree(graph).tolist() == [1, 2, 1]


@pytest.mark.parametrize("directed", [False, True])
def test_components_match_networkx(directed, rng):
    graph = ref.random_graph(rng, directed=directed)
    expected = sorted(map(sorted, nx.connected_components(nx.Graph(ref.weight_matrix(graph)))))
    labels = jgsp.connected_components(graph)
    assert [np.flatnonzero(labels == k).tolist() for k in range(labels.max() + 1)] == expected

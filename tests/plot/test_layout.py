import subprocess
import sys

import networkx as nx
import numpy as np
import pytest
from scipy.sparse.csgraph import shortest_path
from scipy.spatial.distance import pdist, squareform

import jgsp
from jgsp import Graph, plot
from jgsp.plot.stress import edge_lengths


def bare(graph):
    return Graph.from_edges(np.asarray(graph.edges), num_nodes=graph.num_nodes)


def boxes_overlap(first, second):
    return ((first.min(0) <= second.max(0)) & (second.min(0) <= first.max(0))).all()


@pytest.mark.parametrize("side", [8, 40], ids=["all pairs", "pivots"])
def test_a_grid_is_recovered_from_its_edges(side):
    points = plot.layout(bare(jgsp.graphs.grid(side, side)))
    truth = np.indices((side, side)).reshape(2, -1).T
    assert np.corrcoef(pdist(points), pdist(truth))[0, 1] > 0.99
    assert np.ptp(points.reshape(side, side, 2)[0], axis=0).min() < 0.1  # It stands upright.


@pytest.mark.parametrize("dimensions", [2, 3])
def test_a_graph_with_hubs_does_not_collapse(dimensions):
    graph = Graph.from_networkx(nx.barabasi_albert_graph(80, 2, seed=0))
    points = plot.layout(graph, dimensions)
    assert points.shape == (80, dimensions) and points.min() == 0 and points.max() == 1
    assert pdist(points).min() > 0.02
    lengths = edge_lengths(graph.to_scipy())  # The peer gets the same task.
    hops, peer = (
        squareform(shortest_path(lengths), checks=False),
        nx.kamada_kawai_layout(nx.Graph(lengths)),
    )
    ours, theirs = np.corrcoef([hops, pdist(points), pdist(list(peer.values()))])[0, 1:]
    assert ours > 0.95 * theirs
    assert np.array_equal(points, plot.layout(graph, dimensions))


@pytest.mark.parametrize("unit", [1e-9, -1, 1e9])
def test_groups_that_only_weights_show_lie_apart(unit):
    groups = np.arange(30) % 3
    is_within = (groups[:, None] == groups) & ~np.eye(30, dtype=bool)
    graph = Graph.from_adjacency(unit * np.where(is_within, 1, 0.01))
    gaps, is_within = pdist(plot.layout(graph)), squareform(is_within)
    assert gaps[is_within].max() < gaps[~is_within].min()


def test_components_and_members_lie_apart():
    parts = [jgsp.graphs.ring(9), jgsp.graphs.ring(9), jgsp.graphs.grid(5, 5), jgsp.graphs.ring(3)]
    union = jgsp.union(parts)
    for graph in union, bare(union):
        groups = np.split(plot.layout(graph), [9, 18, 43])
        assert not any(boxes_overlap(a, b) for i, a in enumerate(groups) for b in groups[:i])
        assert np.ptp(np.linalg.norm(groups[0] - groups[0].mean(0), axis=1)) < 1e-3


def test_coordinates_are_kept_or_flattened(rng):
    flat = rng.normal(size=(5, 2))
    graph = Graph.from_edges([(0, 1)], num_nodes=5, coordinates=flat)
    np.testing.assert_allclose(plot.layout(graph, 3), np.c_[flat, np.zeros(5)], atol=1e-6)
    tilted = flat @ np.linalg.qr(rng.normal(size=(4, 2)))[0].T
    graph = Graph.from_edges([(0, 1)], num_nodes=5, coordinates=tilted)
    np.testing.assert_allclose(pdist(plot.layout(graph)), pdist(flat), atol=1e-5)


def test_pyplot_and_matplotlib_load_only_when_needed():
    program = """
import sys, jgsp, jgsp.plot as plot
graph = jgsp.Graph.from_edges([(0, 1)])
plot.layout(graph)
assert "matplotlib" not in sys.modules
from matplotlib.figure import Figure
plot.signals(graph, [[1], [2]], figure=Figure()).draw_without_rendering()
plot.spectrum([0, 2], ax=Figure().add_subplot())
assert "matplotlib.pyplot" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)

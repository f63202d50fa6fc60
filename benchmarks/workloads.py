"""The graphs and signals that are timed. Random graphs come in random node order."""

import os
from pathlib import Path

import numpy as np
from scipy.spatial import Delaunay, KDTree

import jgsp

ORDER, CHANNELS = 20, (1, 16, 64)
COEFFICIENTS = np.float32(np.random.default_rng(0).normal(size=ORDER + 1) / np.arange(1, ORDER + 2))


def knn(n):
    return jgsp.graphs.knn(np.random.default_rng(n).random((n, 2)), 8, bandwidth="mean")


def power_law(n):
    random, odds = np.random.default_rng(n), np.arange(1, n + 1) ** -0.6
    edges = random.permutation(n)[random.choice(n, (7 * n, 2), p=odds / odds.sum())]
    return jgsp.Graph.from_edges(edges[edges[:, 0] != edges[:, 1]], num_nodes=n)


def grid(n):
    return jgsp.graphs.grid(round(n**0.5), round(n**0.5))


GRAPHS = {"k-NN": knn, "power law": power_law, "grid": grid}


def graphs(sizes):
    for size in sizes:
        for name, make in GRAPHS.items():
            yield name, make(size)


def _real_graphs():
    files = Path(os.environ["JGSP_DATA"], "files")
    yield "Minnesota roads", jgsp.datasets.minnesota()
    yield "Spot mesh", jgsp.Graph.from_edges(jgsp.read_mesh(files / "spot.obj").edges)
    yield "Cora", jgsp.datasets.planetoid("cora").graph
    yield "Tolokers", jgsp.datasets.heterophily("tolokers").graph
    edges = np.asarray(jgsp.read_graph(files / "ca-GrQc.txt").edges)
    yield "GrQc authors", jgsp.Graph.from_edges(edges[edges[:, 0] != edges[:, 1]])


def untuned_graphs(sizes):
    """Give kinds of graph that the engine was not written for; real ones need ``JGSP_DATA``."""
    if "JGSP_DATA" in os.environ:
        yield from _real_graphs()
    for size in sizes:
        points = np.random.default_rng(size).normal(size=(size, 3))
        yield "3D cloud", jgsp.graphs.knn(points, 12, bandwidth=1.0)
        yield "star", jgsp.graphs.star(size)
        yield "path", jgsp.graphs.path(size)


def large_graphs(sizes):
    """The k-NN and power-law graphs, cut to their largest component: others would give zeros."""
    for size in sizes:
        for name in "k-NN", "power law":
            labels = jgsp.connected_components(graph := GRAPHS[name](size))
            yield name, jgsp.graphs.subgraph(graph, labels == np.bincount(labels).argmax())


def holed_mesh(edges):
    """Give the Delaunay triangles of random points in a square, less those in five discs."""
    points = np.random.default_rng(edges).random((round(edges / 2.84), 2))
    triangles = Delaunay(points).simplices
    holes = np.array([[0.25, 0.25], [0.25, 0.75], [0.75, 0.25], [0.75, 0.75], [0.5, 0.5]])
    distances = KDTree(holes).query(points[triangles].mean(axis=1))[0]
    return np.unique(triangles[distances > 0.06], return_inverse=True)[1].reshape(-1, 3)


def signal(nodes, channels):
    shape = (nodes,) if channels == 1 else (nodes, channels)
    return np.random.default_rng(1).standard_normal(shape, np.float32)

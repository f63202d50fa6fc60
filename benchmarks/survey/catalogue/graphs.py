"""Graphs, generators and operators."""

from math import isqrt

import jax
import numpy as np
from scipy.sparse import csgraph, linalg

import jgsp
from benchmarks.survey.entries import TRACED, Lazy, add, nx
from benchmarks.survey.inputs import random

ours, theirs, neighbors = Lazy("jgsp.graphs"), Lazy("pygsp.graphs"), Lazy("sklearn.neighbors")
COUNTED = {"view": lambda W: W.nnz, "tol": 0.25}
SHAPES = {
    "side": lambda n: isqrt(n),
    "levels": lambda n: round(np.log2(n) / 2),
    "p": lambda n: 8 / n,
    "blocks": lambda n: [n // 4] * 4,
    "image": lambda side: random().random((side, side, 3)),
    "reach": lambda n: 1.3 / n ** (1 / 3),
}


def generator(name, call, peer=None, **more):
    add(f"graphs.{name}", call, **SHAPES, **({"PyGSP": peer} if peer else {}), **more)


def _radius(points, reach):
    return neighbors.radius_neighbors_graph(points, reach)


def _knn(points):
    W = neighbors.kneighbors_graph(points, 7)
    return W.maximum(W.T)


def _blocks(n, p):
    return theirs.StochasticBlockModel(n, 4, np.arange(n) * 4 // n, p=3 * p, q=p / 3, seed=0)


def _near(points):
    return theirs.NNGraph(points, k=7, center=False, rescale=False)


generator("path", "n", lambda n: theirs.Path(n))
generator("ring", "n", lambda n: theirs.Ring(n))
generator("star", "n", lambda n: theirs.Star(n))
generator("comet", "n side", lambda n, side: theirs.Comet(n, side))
generator("complete", "n", lambda n: theirs.FullConnected(n), usual=300, growth=2)
generator("grid", "side side", lambda side: theirs.Grid2d(side))
generator("torus", "side side", lambda side: theirs.Torus(side))
generator("low_stretch_tree", "levels", lambda levels: theirs.LowStretchTree(levels), **COUNTED)
generator(
    "erdos_renyi",
    "n p",
    lambda n, p: theirs.ErdosRenyi(n, p, seed=0),
    **COUNTED,
    NetworkX=lambda n, p: nx.fast_gnp_random_graph(n, p, 0),
)
generator(
    "stochastic_block_model",
    lambda blocks, p: ours.stochastic_block_model(blocks, 3 * p, p / 3),
    _blocks,
    **COUNTED,
)
generator(
    "barabasi_albert",
    lambda n: ours.barabasi_albert(n, 3),
    lambda n: theirs.BarabasiAlbert(n, 3, 3, 0),
    **COUNTED,
    NetworkX=lambda n: nx.barabasi_albert_graph(n, 3, 0),
)
generator(
    "random_regular",
    lambda n: ours.random_regular(n, 6),
    lambda n: theirs.RandomRegular(n, seed=0),
    **COUNTED,
    NetworkX=lambda n: nx.random_regular_graph(6, n, 0),
)
generator(
    "community",
    lambda blocks: ours.community(blocks, distance=1.5),
    lambda blocks: theirs.Community(sum(blocks), 4, comm_sizes=blocks, epsilon=1.5, seed=0),
    **COUNTED,
)
generator("random_ring", "n", lambda n: theirs.RandomRing(n, seed=0), **COUNTED)
generator("sensor", "n", lambda n: theirs.Sensor(n, seed=0), **COUNTED)
generator("sphere", "n", lambda n: theirs.Sphere(nb_pts=n, seed=0), **COUNTED)
generator("cube", "n", lambda n: theirs.Cube(nb_pts=n, seed=0), **COUNTED)
generator("two_moons", "n", lambda n: theirs.TwoMoons("synthesized", N=n, seed=0), **COUNTED)
generator("swiss_roll", "n", lambda n: theirs.SwissRoll(n, seed=0), **COUNTED, usual=3000)
generator("knn", lambda points: ours.knn(points, 7), _near, sklearn=_knn, view=lambda W: W > 0)
generator("radius", "points reach", sklearn=_radius)
generator("image_patches", "image", usual=1000, growth=2)
generator("grid_patches", "image", usual=1000, growth=2)
generator(
    "subgraph",
    "graph seen",
    lambda G, seen: G.subgraph(seen),
    SciPy=lambda W, seen: W[seen][:, seen],
)
generator(
    "line_graph",
    "graph",
    lambda G: theirs.LineGraph(G),
    **COUNTED,
    NetworkX=lambda network: nx.line_graph(network),
)
for name in "cartesian_product", "tensor_product", "strong_product":
    generator(
        name,
        "graph rung",
        rung=lambda: ours.path(3),
        **COUNTED,
        bare=lambda network: nx.Graph(list(network.edges)),
        NetworkX=lambda bare, name=name: getattr(nx, name)(bare, nx.path_graph(3)),
    )

add("Graph.from_edges", "edges weights")
add("Graph.from_adjacency", "W", PyGSP=lambda W: theirs.Graph(W))
add("Graph.from_networkx", "network", PyGSP=lambda network: theirs.Graph.from_networkx(network))
add("Graph.from_pygsp", "G")
add(
    "Graph.from_pyg",
    "data",
    data=lambda index, values, n: Lazy("torch_geometric.data").Data(
        edge_index=index, edge_weight=values, num_nodes=n
    ),
)
add(
    "Graph.from_jraph",
    "parts",
    parts=lambda n, edges: Lazy("jraph").GraphsTuple(
        None, None, *edges.T, None, np.array([n]), np.array([len(edges)])
    ),
)
add("Graph.to_scipy", "graph")
add("Graph.to_networkx", "graph", PyGSP=lambda G: G.to_networkx())
add("Graph.undirected", lambda edges: jgsp.Graph.from_edges(edges, directed=True).undirected())
add("Graph.with_weights", "graph weights")
add("stack", "clouds")
add("union", "clouds")
add("stack_edges", "lists", lists=lambda clouds: [np.array(cloud.edges) for cloud in clouds])
add(
    "connected_components",
    "graph",
    SciPy=lambda W: csgraph.connected_components(W, False)[1],
    view=lambda labels: labels + 1,
)


def _times(graph, kind, x):
    return jgsp.laplacian(graph, kind) @ x


def _pygsp_times(G, X, kind):
    G.lap_type = None  # It would keep the matrix that it has.
    G.compute_laplacian(kind)
    return G.L @ X


def _pygsp_top(G):
    G._lmax_method = None
    G.estimate_lmax()
    return G.lmax / 1.01


def _with_incidence(G):
    G.compute_differential_operator()
    return G


def _devices():
    return jax.sharding.Mesh(jax.devices(), "devices")


def _rows(W):
    return lambda nodes: W[nodes]


NORM = {"view": np.linalg.norm, "GD": _with_incidence}
add(
    "laplacian",
    lambda graph, x: _times(graph, "combinatorial", x),
    TRACED,
    PyGSP=lambda G, X: _pygsp_times(G, X, "combinatorial"),
)
add(
    "laplacian symmetric",
    lambda graph, x: _times(graph, "symmetric", x),
    "jit grad",
    PyGSP=lambda G, X: _pygsp_times(G, X, "normalized"),
)
for kind in "random_walk", "signed":
    add(f"laplacian {kind}", lambda graph, x, kind=kind: _times(graph, kind, x), "grad")
for kind in "magnetic", "directed":
    add(f"laplacian {kind}", lambda arcs, x, kind=kind: _times(arcs, kind, x), "grad")
add("Operator product", lambda L, x: L @ x, "jit vmap", PyGSP=lambda G, X: G.L @ X)
add("Operator.todense", "L", "jit", usual=300, growth=2, PyGSP=lambda G: G.L.toarray())
add("adjacency", lambda graph, x: jgsp.adjacency(graph, "symmetric") @ x, TRACED)
add("as_operator", lambda W, x: jgsp.as_operator(W) @ x)
add(
    "sharded_laplacian",
    "rows n devices",
    rows=_rows,
    devices=_devices,
)
add("shard", "L devices", devices=_devices)
add("degree", "graph", TRACED, SciPy=lambda W: W.sum(axis=1))
add(
    "incidence",
    lambda graph, x: jgsp.incidence(graph).T @ x,
    "jit",
    **NORM,
    PyGSP=lambda G, X: _with_incidence(G).grad(X),
)
add("gradient", "graph x", TRACED, **NORM, PyGSP=lambda GD, X: GD.grad(X))
add(
    "divergence",
    "graph c",
    TRACED,
    **NORM,
    c=lambda graph, x: jgsp.gradient(graph, x),
    C=lambda GD, X: GD.grad(X),
    PyGSP=lambda GD, C: GD.div(C),
)
add("smoothness", "L y", TRACED, PyGSP=lambda G, Y: G.dirichlet_energy(Y))
add(
    "lambda_max",
    "L",
    TRACED,
    PyGSP=_pygsp_top,
    tol=1e-2,
    SciPy=lambda G: linalg.eigsh(G.L, 1, tol=1e-5, return_eigenvectors=False),
)

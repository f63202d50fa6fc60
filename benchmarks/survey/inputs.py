"""The inputs that entries ask for by name. Each is made once, from those that its maker names."""

import os
from pathlib import Path

import jax.numpy as jnp
import numpy as np
from scipy.spatial import Delaunay

import jgsp
from benchmarks.survey.entries import Lazy, needs, nx, torch

CHANNELS, PAIRS = 7, 12
peers = Lazy("benchmarks.peers")


def random():
    return np.random.default_rng(0)


def noise(*shape):
    return jnp.asarray(random().standard_normal(shape))


def _surface(n):
    """Scatter points over a rippled ring."""
    area, turn = random().random((2, n))
    radius, angle = np.sqrt(0.1 + 0.9 * area), 2 * np.pi * turn
    return np.c_[radius * np.cos(angle), radius * np.sin(angle), 0.2 * np.sin(3 * angle)]


def _faces(surface):
    faces = Delaunay(surface[:, :2]).simplices
    return faces[np.hypot(*surface[faces, :2].mean(axis=1).T) > 0.25]


def _walks(mesh):
    """Give a walk of 50 steps for each 50 nodes."""
    W, draws = mesh.graph.to_scipy(), random()
    steps = [np.arange(mesh.num_nodes // 50)]
    for _ in range(50):
        steps.append(W.indices[draws.integers(W.indptr[steps[-1]], W.indptr[steps[-1] + 1])])
    return list(np.transpose(steps))


def _pygsp(W, top):
    graph = peers.pygsp_graph(W, "combinatorial")
    graph._lmax = top
    return graph


def _decomposed(G, full):
    """PyGSP gets our vectors, whose signs are a matter of choice."""
    G._e, G._U = np.float64(full.eigenvalues), np.float64(full.eigenvectors)
    return G


MAKERS = {
    "points": lambda n: random().random((n, 3)) * [2, 1, 0.5],
    "graph": lambda points: jgsp.graphs.knn(points, 7, bandwidth="mean"),
    "edges": lambda graph: np.array(graph.edges),
    "weights": lambda graph: np.array(graph.weights),
    "arcs": lambda edges, weights: jgsp.Graph.from_edges(
        edges, weights, directed=True, types=edges.sum(axis=1) % 3
    ),
    "L": lambda graph: jgsp.laplacian(graph),
    "top": lambda L: float(jgsp.lambda_max(L)),
    "basis": lambda L: jgsp.fourier_basis(L, PAIRS),
    "full": lambda L: jgsp.fourier_basis(L),
    "heat": lambda: jgsp.filters.Heat(1.5),
    "bank": lambda top: jgsp.filters.mexican_hat(top, 5),
    "channels": lambda: CHANNELS,
    "x": lambda n, channels: noise(n, channels),
    "y": lambda points: jnp.asarray(np.sin(3 * points[:, 0])) + 0.2 * noise(len(points)),
    "labels": lambda points: np.int32(1.5 * points[:, 0]),
    "known": lambda n: np.arange(n) % 5 == 0,
    "seen": lambda known: np.flatnonzero(known),
    # For many small graphs, the size counts the nodes of all.
    "clouds": lambda n: [
        jgsp.graphs.sphere(size, 4, seed=i)
        for i, size in enumerate(random().integers(8, 32, max(n // 20, 9)))
    ],
    "signals": lambda clouds: [np.array(cloud.coordinates) for cloud in clouds],
    "kinds": lambda clouds: np.array([cloud.num_nodes // 8 - 1 for cloud in clouds]),
    "surface": _surface,
    "faces": _faces,
    "mesh": lambda faces, surface: jgsp.hodge.Complex.from_triangles(faces, coordinates=surface),
    "flow": lambda mesh: noise(len(mesh.edges), 3),
    "links": lambda mesh: np.array(mesh.edges)[::-1, ::-1],
    "walks": _walks,
    # The same, as the peers take them.
    "W": lambda graph: graph.to_scipy().astype(float),
    "G": _pygsp,
    "GU": _decomposed,
    "network": lambda W: nx.from_scipy_sparse_array(W),
    "X": lambda x: np.float64(x),
    "Y": lambda y: np.float64(y),
    "tensor": lambda x: torch.tensor(np.array(x)),
    "index": lambda W: torch.tensor(np.array(W.nonzero())).long(),
    "values": lambda W: torch.tensor(W.data).float(),
}


def data_file(name):
    """Find a file of real data. The survey downloads nothing."""
    return Path(os.environ["JGSP_DATA"], name).resolve(strict=True)


def _given(make):
    """Take the largest component, without loops, of a graph that has a size of its own."""

    def graph():
        edges = np.array(make().edges)
        whole = jgsp.Graph.from_edges(edges[edges[:, 0] != edges[:, 1]])
        labels = jgsp.connected_components(whole)
        return jgsp.graphs.subgraph(whole, labels == np.bincount(labels).argmax())

    return {"graph": graph, "n": lambda graph: graph.num_nodes}


def _read(name):
    return _given(lambda: jgsp.read_graph(data_file(name)))


def _uneven(points):
    graph = jgsp.graphs.knn(points, 7)
    return graph.with_weights(10 ** random().uniform(-3, 0, graph.num_edges))


CASES = {
    "roads": _read("sensors/minnesota.mat"),
    "coauthors": _read("files/ca-GrQc.txt"),
    "mesh": {
        "mesh": lambda: jgsp.read_mesh(data_file("files/spot.obj")),
        "graph": lambda mesh: mesh.graph,
        "n": lambda mesh: mesh.num_nodes,
    },
    "star": {"graph": lambda n: jgsp.graphs.star(n)},
    "path": {"graph": lambda n: jgsp.graphs.path(n)},
    "uneven weights": {"graph": _uneven},
    "float64": {},
    **{f"{count} channels": {"channels": lambda count=count: count} for count in (3, 100, 1433)},
}
"""Odd inputs: what each changes in the usual one, a weighted cloud of points in a box."""
COSTLY = {"graph", "L", "top", "basis", "full", "clouds", "faces", "mesh", "network"}
_kept = {}


class Inputs(dict):
    def __init__(self, makers, size, case=None):
        self.makers = MAKERS | {"n": lambda: size} | makers | CASES.get(case, {})
        self.kept = _kept.setdefault((size, case), {})

    def __missing__(self, name):
        maker, store = self.makers[name], self.kept if name in COSTLY else {}
        arguments = [self[need] for need in needs(maker)]
        if name not in store:
            store[name] = maker(*arguments)
        return self.setdefault(name, store[name])

    def work(self):
        """Count the nodes and edges of the input that was made, once for each channel."""
        graph = self["mesh"].graph if "mesh" in self else self.get("graph")
        return None if graph is None else (graph.num_nodes + graph.num_edges) * self["channels"]

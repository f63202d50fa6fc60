"""The inputs that entries ask for by name. Each is made once, from those that its maker names."""

import jax.numpy as jnp
import numpy as np
from scipy.spatial import Delaunay

import jgsp
from benchmarks import peers
from benchmarks.survey.entries import needs, nx, torch

CHANNELS, PAIRS = 7, 12


def random():
    return np.random.default_rng(0)


def noise(*shape):
    return jnp.asarray(random().standard_normal(shape, np.float32))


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
    "x": lambda n: noise(n, CHANNELS),
    "y": lambda points: jnp.float32(np.sin(3 * points[:, 0])) + 0.2 * noise(len(points)),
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


class Inputs(dict):
    def __init__(self, makers, **given):
        super().__init__(given)
        self.makers = MAKERS | makers

    def __missing__(self, name):
        maker = self.makers[name]
        self[name] = maker(*(self[need] for need in needs(maker)))
        return self[name]

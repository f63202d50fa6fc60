"""Seeded random graphs, weights and signals, with the awkward ones made likely."""

from dataclasses import dataclass
from typing import Any

import networkx as nx
import numpy as np

import jgsp
from jgsp.hodge import Complex

SYMMETRIC = (
    nx.cycle_graph,
    lambda n: nx.complete_graph(min(n, 7)),
    lambda n: nx.complete_bipartite_graph(min(n // 2, 5), min(n - n // 2, 5)),
    lambda n: nx.hypercube_graph(n.bit_length() - 1),
    lambda n: nx.grid_2d_graph(int(n**0.5), int(n**0.5), periodic=True),
    nx.wheel_graph,
)


def _copies(rng, n):
    part = _FAMILIES[rng.choice(["symmetric", "path", "random"])](rng, n // 3)
    return nx.disjoint_union_all([part, nx.empty_graph(n % 3), part, part])


def _random(rng, n):
    return nx.gnm_random_graph(n, rng.integers(n // 2, 2 * n + 1), seed=int(rng.integers(1 << 30)))


_FAMILIES = {
    "empty": lambda rng, n: nx.empty_graph(rng.choice([0, 1, n])),
    "tiny": lambda rng, n: _random(rng, rng.integers(2, 5)),
    "star": lambda rng, n: nx.star_graph(n - 1),
    "path": lambda rng, n: nx.path_graph(n),
    "symmetric": lambda rng, n: SYMMETRIC[rng.integers(len(SYMMETRIC))](n),
    "disconnected": _copies,
    "random": _random,
    "clustered": lambda rng, n: nx.powerlaw_cluster_graph(n, 2, 0.8, seed=int(rng.integers(99))),
}


def _edges(rng, family, n, kind):
    graph = nx.convert_node_labels_to_integers(_FAMILIES[family](rng, n))
    edges = rng.permuted(np.array(graph.edges, int).reshape(-1, 2), axis=1)
    edges = edges[edges[:, 0] != edges[:, 1]]
    if kind.directed:
        edges = np.r_[edges, edges[rng.random(len(edges)) < rng.choice([0.5, 1, 1, 1]), ::-1]]
    if kind.rank is None and rng.random() < 0.2:
        edges = np.r_[edges, np.repeat(rng.permutation(len(graph))[:2, None], 2, 1)]
    return rng.permutation(len(graph))[rng.permutation(edges)], len(graph)


def _weights(rng, style, size, kind):
    scale = 10 ** rng.choice([-9, 0, 9, rng.uniform(-9, 9)])
    weights = {
        "equal": np.full(size, scale),
        "alike": scale * rng.uniform(0.3, 3, size),
        "varied": np.clip(scale, 1e-7, 1e7) * 10 ** rng.uniform(-2, 2, size),
        "mixed": 10 ** rng.uniform(-9, 9, size),
    }[style]
    if kind.rank is None and rng.random() < 0.1:
        weights *= rng.random(size) < 0.8
    return weights * rng.choice([-1, 1], size) if kind.signed and rng.random() < 0.6 else weights


@dataclass
class Case:
    """Every number in it is exact in the precision under test."""

    name: str
    structure: Any  # A graph or a complex.
    weights: list  # One array for a graph, and one a rank for a complex.
    direction: list  # A relative change of each weight.
    rng: Any

    def signal(self, size, channels, dtype):
        """Give noise, and a mean to add to it."""
        mean = self.rng.choice([0, 0, 256, 65536])
        noise = self.rng.normal(size=(size, *channels))
        return (noise + mean).astype(dtype).astype(float) - mean, float(mean)


def draw(seed, kind, dtype, sizes):
    rng = np.random.default_rng(seed)
    family = rng.choice(list(_FAMILIES))
    style = rng.choice(["equal", "alike", "varied", "mixed"])
    edges, n = _edges(rng, family, int(rng.choice(sizes)), kind)
    structure = jgsp.Graph.from_edges(edges, num_nodes=n, directed=kind.directed)
    if kind.rank is not None:
        structure = Complex.from_graph(structure)
    lengths = [len(edges)] if kind.rank is None else structure.sizes
    weights = [_weights(rng, style, size, kind).astype(dtype) for size in lengths]
    return Case(
        f"seed {seed}: {family} graph of {n} nodes, {style} weights",
        with_weights(structure, weights),
        [w.astype(float) for w in weights],
        [rng.uniform(-1, 1, size) for size in lengths],
        rng,
    )


def weights_of(structure):
    if isinstance(structure, Complex):
        return [structure.weights(k) for k in range(3)]
    return [structure.weights]


def with_weights(structure, weights):
    if not isinstance(structure, Complex):
        return structure.with_weights(*weights)
    for k, w in enumerate(weights):
        structure = structure.with_weights(w, k)
    return structure

"""Merging clusters of nodes into one, and moving signals between the two graphs."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
lazy from scipy.sparse import csr_array

from jgsp.engine.arguments import check_choice, count
from jgsp.engine.arrays import along_rows, as_signal, widened
from jgsp.engine.padding import bucket, resize
from jgsp.engine.segments import total
from jgsp.engine.tracing import eager_unless_traced
from jgsp.graphs import Graph
from jgsp.graphs.derived import host_structure, take_rows
from jgsp.graphs.edges import group_pairs, whole_numbers
from jgsp.graphs.seeds import Seed, random_source
from jgsp.operators.graph_operators import check_graph
from jgsp.signal.reduction.circuits import known_weights, summed
lazy from jgsp.signal.reduction.passes import match


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class Coarsening:
    """A graph of clusters, made by :func:`coarsen` or :func:`contract`.

    Attributes:
        graph: Its weights are sums, and edges within a cluster become a loop, so that degrees add
            up. A cluster lies at the mean of its nodes' coordinates.
        labels: The cluster of each node of the fine graph; -1 for padding.
    """

    graph: Graph
    labels: Array

    def down(self, x: Any, how: Literal["mean", "sum"] = "mean") -> Array:
        """Take a fine signal to the clusters: the inverse of :meth:`up`, or else its adjoint."""
        check_choice("how", how, ("mean", "sum"))
        size, rows = self.graph.num_nodes, bucket(len(self.labels))
        x, labels = resize(as_signal(x, len(self.labels)), rows), resize(self.labels, rows, -1)
        return resize(_down(x, labels, bucket(size), how), size)

    def up(self, y: Any) -> Array:
        """Give each fine node the value of its cluster."""
        y, size = as_signal(y, self.graph.num_nodes, "cluster"), len(self.labels)
        return resize(_up(resize(y, bucket(len(y))), resize(self.labels, bucket(size), -1)), size)


@partial(jax.jit, static_argnames=("size", "how"))
def _down(x: Array, labels: Array, size: int, how: str) -> Array:
    sums = total(widened(x), labels, size)
    if how == "mean":
        sums /= along_rows(total(jnp.ones_like(labels), labels, size).clip(1), sums)
    return sums.astype(x.dtype)


@jax.jit
def _up(y: Array, labels: Array) -> Array:
    return jnp.where(along_rows(labels >= 0, y), y[labels], 0)


def coarsen(graph: Graph, levels: int = 1, *, key: Seed | None = None) -> Coarsening:
    """Merge pairs of strongly joined nodes (Dhillon, Guan, Kulis 2007), so many times.

    Each free node in turn is paired with the free neighbour that has the largest
    ``w[u, v] (1 / d[u] + 1 / d[v])``, which leaves a little over half the nodes of a mesh. Under
    ``grad`` the pairs are constants.

    Args:
        graph: A graph or a union, without negative weights. Directions play no part in pairing.
        levels: How many times to pair.
        key: Visit the given graph's nodes in a random order. Otherwise, and at all further
            levels, they go by rising degree, and then by number.

    Examples:
        >>> from jgsp.graphs import path
        >>> coarse = coarsen(path(4))
        >>> coarse.up(coarse.down([1, 2, 4, 3])).tolist()
        [1.5, 1.5, 3.5, 3.5]
    """
    check_graph(graph, "coarsen")
    coarse, labels = graph, np.arange(host_structure(graph)[2])
    for level in paired(graph, levels, key, "coarsen"):
        coarse, labels = level.graph, level.clusters[labels]
    return _coarsening(graph, coarse, labels)


def contract(graph: Graph, labels: Any) -> Coarsening:
    """Merge the nodes that share a label, such as those of :func:`jgsp.spectral_clustering`.

    With the clusters' indicators as the columns of ``P``, the new adjacency is ``Pᵀ W P`` and the
    new combinatorial Laplacian ``Pᵀ L P``. The weights may be traced.

    Args:
        graph: Any graph.
        labels: An integer from 0 for each node. Clusters are numbered in order of label.
    """
    check_graph(graph, "contract")
    labels, size = np.asarray(labels), host_structure(graph)[2]
    if labels.shape != (graph.num_nodes,):
        raise ValueError(f"labels must have shape ({graph.num_nodes},), not {labels.shape}.")
    labels = np.unique(whole_numbers(labels[:size], "Label"), return_inverse=True)[1]
    return _coarsening(graph, _merged(graph, labels), labels)


def _coarsening(fine: Graph, coarse: Graph, labels: np.ndarray) -> Coarsening:
    with eager_unless_traced(fine.coordinates):
        if fine.coordinates is not None:
            points = take_rows(fine.coordinates, np.arange(len(labels)))
            sums, sizes = summed(points, labels, coarse.num_nodes), np.bincount(labels)
            centres = sums / along_rows(sizes, sums).astype(sums.dtype)
            coarse = replace(coarse, coordinates=jax.device_put(centres))
        return Coarsening(coarse, resize(labels.astype(np.int32), fine.num_nodes, -1))


class Pairing(NamedTuple):
    """One level of :func:`coarsen`.

    Attributes:
        graph: The coarse graph.
        pairs: The two fine nodes of each of its own; one without a partner is named twice.
        clusters: The pair of each fine node.
    """

    graph: Graph
    pairs: np.ndarray
    clusters: np.ndarray


def paired(graph: Graph, levels: int, key: Seed | None, action: str) -> Iterator[Pairing]:
    """Give the levels in turn, from the finest."""
    for level in range(count(levels, "levels", 1)):
        pairs, clusters = _matched(graph, action, None if level else key)
        graph = _merged(graph, clusters)
        yield Pairing(graph, pairs, clusters)


def _matched(graph: Graph, action: str, key: Seed | None) -> tuple[np.ndarray, np.ndarray]:
    weights, (edges, _, size) = known_weights(graph, action), host_structure(graph)
    if (weights < 0).any():
        raise ValueError(f"{action} is not defined for negative weights. Pass their magnitudes.")
    tails, heads = edges.T.astype(np.int32)
    # Adding the transpose counts a loop twice, as it does an arc in both directions.
    weights = np.where((tails == heads) & (not graph.directed), weights / 2, weights)
    matrix = csr_array((weights, (tails, heads)), (size, size))
    matrix = matrix + matrix.T
    degrees = matrix.sum(axis=1)
    order = (
        np.argsort(degrees, kind="stable") if key is None else random_source(key).permutation(size)
    )
    partners = match(matrix.indptr, matrix.indices, matrix.data, degrees, order)
    is_leader = partners >= np.arange(size)
    leaders, clusters = np.flatnonzero(is_leader), np.cumsum(is_leader) - 1
    return np.c_[leaders, partners[leaders]], np.where(is_leader, clusters, clusters[partners])


def _merged(graph: Graph, clusters: np.ndarray) -> Graph:
    """Give the graph of these clusters, which are numbered from 0 without gaps."""
    (edges, types, _), size = host_structure(graph), int(clusters.max(initial=-1)) + 1
    ends, weights = (
        clusters.astype(np.int32)[edges],
        take_rows(graph.weights, np.arange(len(edges))),
    )
    counts_twice = (ends[:, 0] == ends[:, 1]) & (edges[:, 0] != edges[:, 1]) & (not graph.directed)
    weights = weights * (1 + counts_twice).astype(weights.dtype)
    if (repeats := group_pairs(ends, directed=graph.directed, types=types)) is not None:
        firsts, groups = repeats
        ends, weights = ends.take(firsts, axis=0), summed(weights, groups, len(firsts))
        types = take_rows(types, firsts)
    coarse = Graph.from_edges(ends, weights, num_nodes=size, directed=graph.directed, types=types)
    if graph._members is None:
        return coarse
    members, owners = np.asarray(graph._members.ids)[: len(clusters)], np.zeros(size, int)
    owners[clusters] = members
    if (owners[clusters] != members).any() or (np.diff(owners) < 0).any():
        raise ValueError(
            "These labels would mix the members of a union. Give each member labels of its own, "
            "above those of the members before it."
        )
    return coarse._as_union(np.bincount(owners, minlength=graph.num_graphs))

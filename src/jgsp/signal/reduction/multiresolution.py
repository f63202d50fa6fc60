"""Sequences of graphs, each on about half the nodes of the one before."""

from dataclasses import dataclass
from typing import Any, Literal, get_args

import jax
import numpy as np
from jax import Array

from jgsp.engine.arguments import check_choice, count
from jgsp.engine.ordering import search
from jgsp.graphs import Graph, subgraph
from jgsp.graphs.derived import checked_nodes
from jgsp.graphs.edges import group_pairs
from jgsp.graphs.seeds import Seed, random_source
from jgsp.signal.reduction.circuits import (
    components,
    conductances,
    conducting_links,
    rewired,
    summed,
)
from jgsp.signal.reduction.elimination import entries_of
from jgsp.signal.reduction.kron import Removal, kron_reduce
lazy from jgsp.signal.reduction.kernels import eliminate_at_random
lazy from jgsp.signal.reduction.passes import cut

Joining = Literal["resistance", "sum", "unweighted"]


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class Pyramid:
    """A graph and its reductions, made by :func:`kron_pyramid` or :func:`tree_pyramid`.

    Attributes:
        graphs: From the finest, which is the given one, to the coarsest.
        kept: For each reduction, its nodes' numbers in the graph before it.
    """

    graphs: tuple[Graph, ...]
    kept: tuple[Array, ...]

    @property
    def sizes(self) -> tuple[int, ...]:
        """The nodes of each graph."""
        return tuple(graph.num_nodes for graph in self.graphs)


def kron_pyramid(
    graph: Graph, levels: int = 1, *, max_edges: int | None = None, key: Seed = 0
) -> Pyramid:
    """Keep one side of a large cut and Kron-reduce to it, so many times (Shuman et al. 2016).

    On a bipartite graph that side is a colour class. Every component keeps its first node.

    Args:
        graph: An undirected graph or union without negative weights.
        levels: How many times to reduce.
        max_edges: A reduction that may add more edges is replaced by a random one, which adds none,
            keeps components connected, and is exact on average. By default, the larger of 65,536
            and twice the graph's edges.
        key: A JAX key or an integer.

    Examples:
        >>> from jgsp.graphs import ring
        >>> pyramid = kron_pyramid(ring(12), 2)
        >>> pyramid.sizes, pyramid.kept[1].tolist(), pyramid.graphs[2].weights.tolist()
        ((12, 6, 3), [0, 2, 4], [0.25, 0.25, 0.25])
    """
    conductances(graph, "kron_pyramid")
    limit = max(2**16, 2 * graph.num_edges) if max_edges is None else count(max_edges, "max_edges")
    graphs, kept, random = [graph], [], random_source(key)
    for _ in range(count(levels, "levels", 1)):
        matrix = conducting_links(graph, "kron_pyramid")
        order = search(matrix.indptr, matrix.indices, _first_of_each(components(matrix)))[0]
        keep = np.flatnonzero(cut(matrix.indptr, matrix.indices, matrix.data, order) > 0)
        if (removal := Removal.of(graph, keep)).new_edges <= limit:
            graph = kron_reduce(graph, keep, max_edges=limit)
        else:
            weights = np.asarray(graph._on_host()[1])
            graph = rewired(subgraph(graph, keep), *_reduced_at_random(removal, weights, random))
        graphs.append(graph)
        kept.append(jax.device_put(keep.astype(np.int32)))
    return Pyramid(tuple(graphs), tuple(kept))


def _reduced_at_random(
    removal: Removal, weights: np.ndarray, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    size, kept, (low, high) = len(removal.pieces), removal.kept, removal.edges.T
    ranks = np.r_[size - kept : size, random.permutation(size - kept)]
    used = np.flatnonzero((low != high) & (weights > 0))
    edges, values = ranks[removal.edges[used]], weights[used].astype(float)
    left = np.flatnonzero(eliminate_at_random(edges, values, size, size - kept, random))
    edges, values = edges[left] - (size - kept), values[left].astype(weights.dtype)
    if (repeats := group_pairs(edges, directed=False)) is None:
        return edges, values
    return edges[repeats[0]], summed(values, repeats[1], len(repeats[0]))


def tree_pyramid(
    tree: Graph, levels: int = 1, *, root: int = 0, weights: Joining = "resistance"
) -> Pyramid:
    """Keep the nodes at even depth and join each to its grandparent, so many times.

    Args:
        tree: A tree, or a forest, whose other trees hang from their first nodes.
        levels: How many times to reduce.
        root: The node at depth 0.
        weights: How two edges become one: as resistances in series, by their sum, or as a 1.

    Examples:
        >>> from jgsp.graphs import path
        >>> tree_pyramid(path(5), 2).graphs[2].weights.tolist()
        [0.25]
    """
    check_choice("weights", weights, get_args(Joining))
    conductances(tree, "tree_pyramid")
    dtype, graphs, kept = tree._on_host()[1].dtype, [tree], []  # This refuses traced weights.
    matrix = conducting_links(tree, "tree_pyramid")
    (root,), labels = checked_nodes([root], tree.num_nodes, matrix.shape[0]), components(matrix)
    roots = _first_of_each(labels)
    roots[labels[root]] = root
    if (extra := matrix.nnz // 2 - len(labels) + len(roots)) > 0:
        raise ValueError(
            f"This graph is not a tree or a forest: {extra:,} of its edges close cycles. "
            "Use kron_pyramid."
        )
    parents = search(matrix.indptr, matrix.indices, roots)[1]
    parents[roots] = roots
    nodes = np.arange(len(parents))
    values, depths, above = entries_of(matrix, nodes, parents), 1 * (parents != nodes), parents
    while (further := depths[above]).any():
        depths, above = depths + further, above[above]

    for _ in range(count(levels, "levels", 1)):
        keep, numbers = np.flatnonzero(depths % 2 == 0), np.cumsum(depths % 2 == 0) - 1
        own, next_, depths = values[keep], values[parents[keep]], depths[keep] // 2
        parents, children = numbers[parents[parents[keep]]], np.flatnonzero(depths)
        values = own + next_ if weights != "unweighted" else np.ones(len(keep))
        if weights == "resistance":
            values[children] = own[children] * (next_[children] / values[children])
        edges = np.c_[parents[children], children]
        graphs.append(rewired(subgraph(graphs[-1], keep), edges, values[children].astype(dtype)))
        kept.append(jax.device_put(keep.astype(np.int32)))
    return Pyramid(tuple(graphs), tuple(kept))


def _first_of_each(labels: np.ndarray) -> Any:
    return np.unique(labels, return_index=True)[1]

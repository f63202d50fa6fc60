"""Reading a graph as a network of conductances, and building graphs on some of its nodes."""

from dataclasses import replace
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array
lazy from scipy.sparse import csr_array
lazy from scipy.sparse.csgraph import connected_components

from jgsp.engine.padding import resize
from jgsp.engine.segments import total
from jgsp.engine.tracing import is_traced, known, require
from jgsp.graphs import Graph
from jgsp.operators.graph_operators import check_graph


def conductances(graph: Graph, action: str) -> Array:
    """Give the weights, if the graph is undirected and none is negative."""
    check_graph(graph, action)
    if graph.directed:
        raise ValueError(f"{action} is not defined for directed edges. Use graph.undirected().")
    refusal = f"{action} is not defined for negative weights. Pass their magnitudes."
    values, counts = known(graph.weights), known(graph._counts)
    if values is None or counts is None:
        is_sound: Any = ~((graph.weights < 0) & graph.edge_mask).any()
    else:
        is_sound = not (values[: counts[1]] < 0).any()
    return require(is_sound, refusal, graph.weights)


def live_weights(graph: Graph, weights: Array, size: int) -> Array:
    """Clear the weights of padding, and pad them to this size."""
    counts = known(graph._counts)
    if counts is None:
        return resize(jnp.where(graph.edge_mask, weights, 0), size)
    return resize(resize(weights, int(counts[1])), size)


def known_weights(graph: Graph, action: str) -> np.ndarray:
    """Give the weights without padding, for a choice that depends on them."""
    values = known(graph.weights)
    if values is None or is_traced(graph.edges):
        raise TypeError(
            f"{action} chooses edges by their weights, so call it outside jit and vmap."
        )
    return values[: np.asarray(graph._counts)[1]].astype(float)


def links(edges: np.ndarray, weights: np.ndarray, size: int) -> Any:
    """Give the symmetric CSR array of weights, without loops. Zeros stay, and repeats add up."""
    tails, heads = edges.astype(np.int32).T
    used = np.flatnonzero(tails != heads)
    tails, heads, weights = tails[used], heads[used], weights[used].astype(float)
    return csr_array((np.tile(weights, 2), (np.r_[tails, heads], np.r_[heads, tails])), (size,) * 2)


def conducting_links(graph: Graph, action: str) -> Any:
    """Give the :func:`links` of a graph's own nodes that carry current."""
    weights = known_weights(graph, action)
    matrix = links(graph._on_host(weights=False)[0], weights, int(np.asarray(graph._counts)[0]))
    matrix.eliminate_zeros()
    return matrix


def components(matrix: Any) -> np.ndarray:
    """Label the components of symmetric :func:`links`."""
    # On a symmetric matrix the strong components are the same, and need no transpose.
    return connected_components(matrix, connection="strong")[1]


def summed(values: Any, groups: np.ndarray, count: int) -> Any:
    """Add up each group of rows; in NumPy if possible, since JAX compiles for each size."""
    if is_traced(values):
        return total(values, groups, count)
    sums = np.zeros((count, *values.shape[1:]), values.dtype)
    for channel in np.ndindex(values.shape[1:]):
        sums[:, *channel] = np.bincount(groups, values[:, *channel], count)
    return sums


def rewired(nodes: Graph, edges: np.ndarray, weights: Any, types: Any = None) -> Graph:
    """Give a graph's nodes, with their names, coordinates and members, other edges."""
    graph = Graph.from_edges(edges, weights, num_nodes=nodes.num_nodes, types=types)
    return replace(
        graph, coordinates=nodes.coordinates, _names=nodes._names, _members=nodes._members
    )

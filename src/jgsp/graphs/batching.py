"""Two ways to process many graphs at once: a padded stack, and one disconnected union."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jgsp.engine.padding import bucket
from jgsp.engine.tracing import is_traced
from jgsp.graphs.graph import Graph


def stack(items: Iterable[Any]) -> Any:
    """Pad graphs, or their signals, to one size and stack them for ``jax.vmap``.

    Sizes are rounded up to a few buckets, the same for graphs and for their node or edge
    signals, so that different batches share compiled code. Padding changes no result.
    Names are dropped, and so are coordinates unless all graphs have them alike.

    Examples:
        >>> from jgsp.graphs import path, ring
        >>> stack([path(3), ring(20)]).node_mask.sum(axis=1).tolist()
        [3, 20]
        >>> stack([np.ones((3, 5)), np.ones((20, 5))]).shape
        (2, 32, 5)
    """
    items = list(items)
    if not items:
        raise ValueError("There is nothing to stack: pass at least one graph or signal.")
    if len({hasattr(item, "padded") for item in items}) > 1:
        raise TypeError("Stack graphs and their signals in separate calls.")
    if not hasattr(items[0], "padded"):
        return _stack_signals(items)
    if isinstance(items[0], Graph):
        items = _with_shared_coordinates(items)
    sizes = np.max([item.padding_sizes() for item in items], axis=0).tolist()
    padded = [item.padded(*sizes) for item in items]
    if len({jax.tree.structure(item) for item in padded}) > 1:
        raise ValueError(
            "Stacked graphs must agree in being directed, in having edge types, "
            "and in their number of members. Stack each kind on its own."
        )
    return jax.tree.map(lambda *leaves: jax.device_put(_module(leaves).stack(leaves)), *padded)


def _with_shared_coordinates(graphs: list[Graph]) -> list[Graph]:
    kinds = {None if g.coordinates is None else g.coordinates.shape[1:] for g in graphs}
    return graphs if len(kinds) == 1 else [replace(graph, coordinates=None) for graph in graphs]


def _module(arrays: Any) -> Any:
    """JAX would compile for each combination of sizes, so use it only when it is needed."""
    return jnp if is_traced(arrays) else np


def _stack_signals(signals: list[Any]) -> jax.Array:
    xp = _module(signals)
    signals = [xp.asarray(signal) for signal in signals]
    if any(signal.ndim == 0 or signal.shape[1:] != signals[0].shape[1:] for signal in signals):
        if any(signal.dtype == object for signal in signals):
            raise TypeError(
                "Only graphs and signals can be stacked. Make operators and bases from a stack "
                "of graphs, under jax.vmap."
            )
        shapes = sorted({signal.shape for signal in signals})[:4]
        raise ValueError(f"Signals need a first axis, and may differ only in it; got {shapes}.")
    rows = bucket(max(map(len, signals)))
    padded = (xp.pad(s, [(0, rows - len(s))] + [(0, 0)] * (s.ndim - 1)) for s in signals)
    return jax.device_put(xp.stack(list(padded)))


def union(graphs: Iterable[Graph]) -> Graph:
    """Join graphs into one disconnected graph, in which every reduction is per member.

    Nodes and edges keep their order, so the union's signals are the members' concatenated.

    Examples:
        >>> from jgsp.graphs import path
        >>> union([path(2), path(3)]).graph_ids.tolist()
        [0, 0, 1, 1, 1]
    """
    graphs = _with_shared_coordinates(list(graphs))
    if not graphs:
        raise ValueError("There is nothing to join: pass at least one graph.")
    if len({(graph.directed, graph.types is None) for graph in graphs}) > 1:
        raise ValueError("Joined graphs must agree in being directed, and in having edge types.")
    edges, _, types = zip(*(graph._on_host(weights=False) for graph in graphs), strict=True)
    sizes = np.array([np.asarray(graph._counts)[0] for graph in graphs], np.int64)
    starts = np.cumsum(sizes) - sizes

    def joined(arrays: list[Any], lengths: Iterable[int]) -> Any:
        if any(array is None for array in arrays):
            return None
        xp = _module(arrays)
        return xp.concatenate([xp.asarray(a)[:n] for a, n in zip(arrays, lengths, strict=True)])

    return Graph.from_edges(
        np.concatenate([pairs + start for pairs, start in zip(edges, starts, strict=True)]),
        joined([graph.weights for graph in graphs], map(len, edges)),
        num_nodes=sizes.sum(),
        directed=graphs[0].directed,
        types=joined(list(types), map(len, edges)),
        coordinates=joined([graph.coordinates for graph in graphs], sizes),
    )._as_union(sizes)

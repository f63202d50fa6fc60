"""Checking a user's edge list, and merging its repeats."""

from typing import Any, Literal

import jax
import jax.numpy as jnp
import numpy as np

from jgsp.engine.arguments import count
from jgsp.engine.arrays import as_inexact
from jgsp.engine.layout import check_index_range
from jgsp.engine.segments import total
from jgsp.engine.tracing import is_traced, known, require
from jgsp.graphs.repeats import repeated_rows

Duplicates = Literal["sum", "mean", "max"] | None


def checked_edges(edges: Any, num_nodes: int | None) -> tuple[np.ndarray, int]:
    """Give the edges as 32-bit integers, and the number of nodes."""
    if is_traced(edges):
        raise TypeError(
            "Edges cannot be traced. Build the graph outside jit or vmap, "
            "and change its weights inside with graph.with_weights."
        )
    edges = np.asarray(edges if hasattr(edges, "shape") else list(edges))
    if edges.shape == (0,):
        edges = edges.reshape(0, 2)
    if edges.ndim != 2 or edges.shape[1] != 2:
        hint = " It looks transposed: pass edges.T." if edges.shape[:-1] == (2,) else ""
        raise ValueError(f"edges must have shape (E, 2), one pair a row, not {edges.shape}.{hint}")
    edges, num_nodes = checked_ids(edges, num_nodes)
    check_index_range(2 * len(edges), "edge ends")
    return edges, num_nodes


def checked_ids(ids: np.ndarray, num_nodes: int | None) -> tuple[np.ndarray, int]:
    """Give node ids as 32-bit integers, and the number of nodes."""
    ids = whole_numbers(ids, "Node id")
    largest = int(ids.max()) if ids.size else -1
    num_nodes = largest + 1 if num_nodes is None else count(num_nodes, "num_nodes")
    check_index_range(num_nodes, "nodes")
    if largest >= num_nodes:
        raise ValueError(
            f"Node id {largest} is out of range for {num_nodes} nodes. "
            "Ids count from 0; raise num_nodes, or leave it out."
        )
    return ids.astype(np.int32), num_nodes


def whole_numbers(values: np.ndarray, what: str) -> np.ndarray:
    """Refuse anything but whole numbers from 0."""
    if values.dtype.kind not in "iuf":
        raise TypeError(
            f"{what}s must be integers of at most 64 bits, not {values.dtype}. "
            "Number them from 0, or use Graph.from_networkx, which keeps names."
        )
    if values.dtype.kind == "f":
        fractional = ~np.isfinite(values) | (values != np.floor(values))
        if fractional.any():
            raise ValueError(f"{what} {values[fractional][0]} is not an integer.")
    if values.min(initial=0) < 0:
        raise ValueError(f"{what} {int(values.min())} is out of range: they count from 0.")
    return values


def checked_weights(weights: Any, size: int, unit: str = "edge", *, finite: bool = True) -> Any:
    """Give real weights of at least single precision."""
    with np.errstate(over="ignore"):
        given, weights = weights, as_inexact(weights)
    if weights.shape != (size,):
        raise ValueError(
            f"weights must have shape ({size},), one for each {unit}, not {weights.shape}."
        )
    if jnp.iscomplexobj(weights):
        raise TypeError('Weights must be real. For phases on edges, use the "magnetic" Laplacian.')
    weights = weights if weights.dtype.itemsize >= 4 else weights.astype(jnp.float32)
    values = known(weights)
    if finite and values is not None and not np.isfinite(values).all():
        edge = np.flatnonzero(~np.isfinite(values))[0]
        raise ValueError(
            f"Weights must be finite in {weights.dtype}, but {unit} {edge} has {values[edge]}. "
            f"Drop that {unit}, or give it a number."
        )
    # Beside larger weights, one that underflows is only rounded.
    is_faint = values is not None and abs(values).max(initial=0) < np.finfo(values.dtype).tiny
    if is_faint and not is_traced(given) and np.any(np.asarray(given)):
        raise ValueError(
            f"The weights are so small that {weights.dtype} would take them all for 0. "
            "Scale them up, or enable float64."
        )
    return weights


def group_pairs(
    edges: np.ndarray, *, directed: bool, types: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray] | None:
    """Find repeated edges: give each group's first edge and each edge's group, or ``None``."""
    columns = [*edges.T] if types is None else [*edges.T, types]

    def identity(rows: Any) -> list[np.ndarray]:
        tails, heads, *kinds = (column[rows] for column in columns)
        if directed:
            return [tails, heads, *kinds]
        return [np.minimum(tails, heads), np.maximum(tails, heads), *kinds]

    repeats, originals = repeated_rows(identity, len(edges))
    if not len(repeats):
        return None
    is_first = np.ones(len(edges), bool)
    is_first[repeats] = False
    groups = np.cumsum(is_first)
    groups -= 1
    groups[repeats] = groups[originals]
    return np.flatnonzero(is_first), groups


def mirrors(edges: np.ndarray, weights: Any, firsts: np.ndarray, groups: np.ndarray) -> Any:
    """Give the repeats, and whether each is the only one and just its edge's reverse."""
    is_first = np.zeros(len(edges), bool)
    is_first[firsts] = True
    later = np.flatnonzero(~is_first)
    leaders, shared = firsts[groups[later]], groups[later]
    is_reverse = (np.bincount(shared)[shared] == 1) & (edges[later, 0] != edges[leaders, 0])
    return later, is_reverse & (weights[later] == weights[leaders])


def merged_weights(
    edges: np.ndarray, weights: Any, firsts: np.ndarray, groups: np.ndarray, rule: Duplicates
) -> Any:
    """Give one weight to each group of repeated edges."""
    if rule == "max":
        return jax.ops.segment_max(weights, groups, len(firsts))
    if rule is not None:
        sums = total(weights, groups, len(firsts))
        return sums if rule == "sum" else sums / np.bincount(groups).astype(weights.dtype)

    values: Any = weights if known(weights) is None else known(weights)
    later, allowed = mirrors(edges, values, firsts, groups)

    def message() -> str:
        u, v = edges[firsts[groups[later[np.argmin(allowed)]]]]
        return (
            f"The pair ({u}, {v}) is listed more than once, with weights. "
            'Say how to merge repeats with duplicates="sum", "mean" or "max".'
        )

    kept = weights[firsts] if is_traced(weights) else jax.device_put(values[firsts])
    return require(allowed.all(), message, kept)

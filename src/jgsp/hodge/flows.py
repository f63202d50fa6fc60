"""Flows as values on pairs of nodes, in any order and direction."""

from collections.abc import Callable
from numbers import Real
from typing import Any, Literal

import jax.numpy as jnp
import numpy as np
from jax import Array

from jgsp.engine.arguments import check_choice
from jgsp.engine.arrays import along_rows, as_signal
from jgsp.engine.segments import spread, total
from jgsp.engine.tracing import require
from jgsp.graphs.edges import checked_edges
from jgsp.graphs.pairs import pair_keys
from jgsp.hodge.complex import Complex, check_complex


def numbered(complex_: Complex, nodes: list[Any], named: bool | None) -> list[Any]:
    """Turn the names of nodes into their numbers, if they are names."""
    names = check_complex(complex_).graph.names
    if named and names is None:
        raise ValueError("This complex's nodes have no names. Leave out named=True.")
    if names is None or named is False:
        return nodes
    numbers = {name: i for i, name in enumerate(names)}
    if named is None and all(isinstance(node, Real) for node in nodes):
        if all(numbers.get(node, node) == node for node in nodes):
            return nodes
        raise ValueError(
            "This complex's nodes are named by numbers other than their own. Pass named=True if "
            "you mean those names, or named=False if you count from 0, as complex.edges does."
        )
    try:
        return [numbers[node] for node in nodes]
    except (KeyError, TypeError) as error:
        raise ValueError(f"The complex has no node named {error}.") from None


def _shown(complex_: Complex, pair: np.ndarray) -> tuple[Any, ...]:
    names = complex_.graph.names or ()
    return tuple(names[i] if i < len(names) else i for i in pair.tolist())


def located(
    complex_: Complex, pairs: Any, named: bool | None, remedy: str
) -> tuple[np.ndarray, np.ndarray]:
    """Give the edge of each pair of nodes, and 1 if it runs their way or -1 if not."""
    edges, size = check_complex(complex_)._on_host(1).corners.reshape(-1, 2), complex_.num_nodes
    if named or (named is None and complex_.graph.names is not None):
        rows = np.asarray(pairs).tolist() if hasattr(pairs, "shape") else list(pairs)
        if all(hasattr(row, "__len__") and len(row) == 2 for row in rows):
            rows = np.reshape(numbered(complex_, [n for row in rows for n in row], named), (-1, 2))
        pairs = rows
    pairs, needed = checked_edges(pairs, None)
    own, wanted = (
        pair_keys(u.astype(np.int64), v, max(size, needed)) for u, v in (edges.T, pairs.T)
    )
    order = np.argsort(own)
    places = np.searchsorted(own[order], wanted)
    is_edge = np.r_[own[order], -1][places] == wanted
    if not is_edge.all():
        pair = _shown(complex_, pairs[np.argmin(is_edge)])
        raise ValueError(f"The pair {pair} is no edge of the complex. {remedy}")
    return order[places], np.where(edges[order[places], 0] == pairs[:, 0], 1, -1)


def merged(
    values: Any,
    edges: np.ndarray,
    signs: np.ndarray,
    size: int,
    duplicates: str | None,
    add_up: Callable[[Any, np.ndarray, int], Any] = total,
) -> tuple[Any, Any]:
    """Give each edge's flow and, if any could, which values repeat an edge as they may not.

    NumPy values stay on the host if ``add_up`` does.
    """
    signed = along_rows(signs, values).astype(values.dtype) * values
    counts, flow = np.bincount(edges, minlength=size), add_up(signed, edges, size)
    if duplicates != "sum":
        flow = flow / along_rows(np.maximum(counts, 1), flow).astype(flow.dtype)
    if duplicates is not None or not (counts > 1).any():
        return flow, None
    is_mirrored = (counts == 2) & (np.bincount(edges, signs, size) == 0)
    differs = ((signed != flow[edges]) & (signed == signed)).reshape(len(edges), -1).any(1)
    return flow, (counts > 1)[edges] & (differs | ~is_mirrored[edges])


def flow_from_pairs(
    complex: Complex,
    pairs: Any,
    values: Any,
    *,
    duplicates: Literal["sum", "mean"] | None = None,
    missing: float = 0.0,
    named: bool | None = None,
) -> Array:
    """Put values that flow from ``pairs[:, 0]`` to ``pairs[:, 1]`` on the edges, with their signs.

    Args:
        complex: The complex.
        pairs: Node numbers or names, in any order and direction.
        values: Shape ``(len(pairs), ...)``; they may be traced.
        duplicates: How to merge pairs on one edge: ``"sum"`` gives the net flow, and ``"mean"``
            averages readings. By default they must be two opposite values in opposite directions.
        missing: The value on edges that no pair names; NaN suits :func:`interpolate`.
        named: Whether the pairs hold names. This needs saying only if the names are numbers too.

    Examples:
        >>> flow_from_pairs(Complex.from_triangles([(0, 1, 2)]), [(2, 0), (0, 1)], [5, 7]).tolist()
        [7.0, -5.0, 0.0]
    """
    check_choice("duplicates", duplicates, (None, "sum", "mean"))
    edges, signs = located(complex, pairs, named, "Drop it, or add it to the complex's edges.")
    values = as_signal(values, len(edges), "pair")
    flow, is_bad = merged(values, edges, signs, complex.num_edges, duplicates)
    if is_bad is not None:

        def message() -> str:
            pair = _shown(complex, np.asarray(complex.edges)[edges[np.argmax(is_bad)]])
            return (
                f"The pair {pair} is listed more than once, and not as two exact opposites. "
                'Pass duplicates="sum" for the net flow, or "mean" to average readings.'
            )

        flow = require(~is_bad.any(), message, flow)
    is_named = np.bincount(edges, minlength=len(flow)) > 0
    return jnp.where(along_rows(is_named, flow), flow, jnp.asarray(missing, flow.dtype))


def flow_to_pairs(complex: Complex, flow: Any, pairs: Any, *, named: bool | None = None) -> Array:
    """Give what flows from ``pairs[:, 0]`` to ``pairs[:, 1]``, shape ``(len(pairs), ...)``."""
    edges, signs = located(complex, pairs, named, "Nothing flows there.")
    flow = complex._signal(flow, 1)
    return along_rows(signs, flow).astype(flow.dtype) * spread(flow, edges)

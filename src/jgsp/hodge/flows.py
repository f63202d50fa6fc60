"""Flows as users have them: on node pairs, along paths, and as vector fields."""

from collections.abc import Iterable
from typing import Any, Literal

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jgsp.engine.arguments import check_choice, count
from jgsp.engine.arrays import along_rows, as_inexact, as_signal, check_memory
from jgsp.engine.tracing import is_traced, require
from jgsp.graphs.edges import checked_edges
from jgsp.graphs.pairs import pair_keys
from jgsp.hodge.complex import Complex, check_complex


def _numbers(complex_: Complex, nodes: Any) -> Any:
    """Turn nodes that are named by strings into their numbers."""
    if is_traced(nodes if hasattr(nodes, "shape") else None):
        raise TypeError("Node ids cannot be traced. Map them to edges outside jit or vmap.")
    nodes = np.asarray(nodes if hasattr(nodes, "shape") else list(nodes))
    if nodes.dtype.kind not in "OU" or complex_.graph.names is None:
        return nodes
    numbers = {name: i for i, name in enumerate(complex_.graph.names)}
    try:
        return np.array([numbers[name] for name in nodes.ravel().tolist()]).reshape(nodes.shape)
    except KeyError as error:
        raise ValueError(f"The complex has no node named {error}.") from None


def _located(complex_: Complex, pairs: Any, remedy: str) -> tuple[np.ndarray, np.ndarray]:
    """Give the edge of each pair of nodes, and 1 if it runs their way or -1 if not."""
    edges, size = check_complex(complex_)._on_host(1).corners.reshape(-1, 2), complex_.num_nodes
    pairs, needed = checked_edges(_numbers(complex_, pairs), None)
    own, wanted = (
        pair_keys(u.astype(np.int64), v, max(size, needed)) for u, v in (edges.T, pairs.T)
    )
    order = np.argsort(own)
    places = np.searchsorted(own[order], wanted)
    is_edge = np.r_[own[order], -1][places] == wanted
    if not is_edge.all():
        names = complex_.graph.names if needed <= size else None
        pair = tuple(names[i] if names else i for i in pairs[np.argmin(is_edge)].tolist())
        raise ValueError(f"The pair {pair} is no edge of the complex. {remedy}")
    return order[places], np.where(edges[order[places], 0] == pairs[:, 0], 1, -1)


def flow_from_pairs(
    complex: Complex,
    pairs: Any,
    values: Any,
    *,
    duplicates: Literal["sum", "mean"] | None = None,
    missing: float = 0.0,
) -> Array:
    """Put values that flow from ``pairs[:, 0]`` to ``pairs[:, 1]`` on the edges, with their signs.

    Args:
        complex: The complex.
        pairs: Node numbers, or names that are strings, in any order and direction.
        values: Shape ``(len(pairs), ...)``; they may be traced.
        duplicates: How to merge pairs on one edge: ``"sum"`` gives the net flow, and ``"mean"``
            averages readings. By default they must be two opposite values in opposite directions.
        missing: The value on edges that no pair names; NaN suits :func:`interpolate`.

    Examples:
        >>> flow_from_pairs(Complex.from_triangles([(0, 1, 2)]), [(2, 0), (0, 1)], [5, 7]).tolist()
        [7.0, -5.0, 0.0]
    """
    check_choice("duplicates", duplicates, (None, "sum", "mean"))
    edges, signs = _located(complex, pairs, "Drop it, or add it to the complex's edges.")
    values = as_signal(values, len(edges), "pair")
    signed, size = along_rows(signs, values).astype(values.dtype) * values, complex.num_edges
    counts = np.bincount(edges, minlength=size)
    flow = jax.ops.segment_sum(signed, edges, size)
    if duplicates != "sum":
        flow /= along_rows(np.maximum(counts, 1), flow).astype(flow.dtype)
    if duplicates is None and (counts > 1).any():
        is_mirrored = (counts == 2) & (np.bincount(edges, signs, size) == 0)
        differs = ((signed != flow[edges]) & ~jnp.isnan(signed)).reshape(len(edges), -1).any(1)
        is_bad = (counts > 1)[edges] & (differs | ~is_mirrored[edges])

        def message() -> str:
            u, v = np.asarray(complex.edges)[edges[np.argmax(is_bad)]]
            return (
                f"The pair ({u}, {v}) is listed more than once. "
                'Pass duplicates="sum" for the net flow, or "mean" to average readings.'
            )

        flow = require(~is_bad.any(), message, flow)
    return jnp.where(along_rows(counts > 0, flow), flow, jnp.asarray(missing, flow.dtype))


def flow_to_pairs(complex: Complex, flow: Any, pairs: Any) -> Array:
    """Give what flows from ``pairs[:, 0]`` to ``pairs[:, 1]``, shape ``(len(pairs), ...)``."""
    edges, signs = _located(complex, pairs, "Nothing flows there.")
    flow = complex._signal(flow, 1)
    return along_rows(signs, flow).astype(flow.dtype) * flow[edges]


def steps_of(complex_: Complex, paths: Iterable[Any]) -> tuple[Any, Any, Any, int]:
    """Give the path, the edge and the sign of each step along paths, and the number of paths."""
    paths = list(paths)
    if any(np.ndim(path) != 1 for path in paths):
        raise ValueError("Each path must be a sequence of nodes. For one path, pass [path].")
    lists = [np.asarray(path) for path in paths if len(path)] or [np.zeros(0, int)]
    nodes = _numbers(check_complex(complex_), np.concatenate(lists))
    owners = np.repeat(np.arange(len(paths)), [len(path) for path in paths])
    moves = np.flatnonzero((owners[1:] == owners[:-1]) & (nodes[1:] != nodes[:-1]))
    remedy = "A path must step along edges: insert the nodes between."
    return (
        owners[moves],
        *_located(complex_, np.c_[nodes[moves], nodes[moves + 1]], remedy),
        len(paths),
    )


def flow_from_paths(complex: Complex, paths: Iterable[Any]) -> Array:
    """Count how often each path of nodes follows each edge, less how often it goes against it.

    A path may stay at a node. The result has shape ``(E, len(paths))``.

    Examples:
        >>> flow_from_paths(Complex.from_triangles([(0, 1, 2)]), [[0, 1, 1, 2, 0]]).tolist()
        [[1.0], [-1.0], [1.0]]
    """
    owners, edges, signs, total = steps_of(complex, paths)
    remedy = "Pass fewer at a time; jgsp.hodge.embed_paths needs no such array."
    check_memory(12 * complex.num_edges * total, f"The flows of {total:,} paths", remedy)
    return jnp.zeros((complex.num_edges, total)).at[edges, owners].add(signs)


def _segments(complex_: Complex) -> tuple[Array, Array]:
    """Give each edge's start, and the vector along it."""
    points = check_complex(complex_).coordinates
    if points is None or points.ndim != 2:
        raise ValueError("This needs a point for each node. Build the complex with coordinates.")
    tails, heads = complex_.edges.T
    return points[tails], points[heads] - points[tails]


def flow_from_field(complex: Complex, field: Any, *, samples: int = 5) -> Array:
    """Integrate a vector field along each straight edge.

    Args:
        complex: A complex with coordinates, shape ``(N, D)``.
        field: A vector at each node, shape ``(N, D, ...)``, taken to vary linearly along edges.
            Or a function that maps points ``(P, D)`` to vectors ``(P, D, ...)``.
        samples: The points of Gauss' rule on each edge, for a function.
    """
    starts, spans = _segments(complex)
    if callable(field):
        places, shares = np.polynomial.legendre.leggauss(count(samples, "samples", 1))
        means: Any = 0
        for place, share in zip(places.tolist(), shares.tolist(), strict=True):
            means += share / 2 * as_inexact(field(starts + (place + 1) / 2 * spans))
    else:
        field = complex._signal(field, 0)
        means = (field[complex.edges[:, 0]] + field[complex.edges[:, 1]]) / 2
    if means.shape[:2] != spans.shape:
        raise ValueError(
            f"The field needs a vector of {spans.shape[1]} numbers at each point, as its second "
            f"axis, but gave shape {means.shape} for {len(spans)} points."
        )
    return (means * along_rows(spans, means).astype(means.dtype)).sum(1)


def flow_to_field(complex: Complex, flow: Any) -> Array:
    """Give at each node the constant field that best fits its edges' flows: ``(N, D, ...)``.

    Directions in which a node's edges hardly reach, such as off a surface, get zero.
    """
    spans, flow = _segments(complex)[1], complex._signal(flow, 1)
    lengths = jnp.linalg.norm(spans, axis=1).astype(flow.dtype)
    is_used = complex.mask(1) & (lengths > 0)
    scales = jnp.where(is_used, 1 / jnp.where(is_used, lengths, 1), 0)
    directions = spans.astype(flow.dtype) * scales[:, None]
    speeds = jnp.where(along_rows(is_used, flow), flow * along_rows(scales, flow), 0)

    def at_nodes(values: Array) -> Array:
        tails, heads = (jax.ops.segment_sum(values, i, complex.num_nodes) for i in complex.edges.T)
        return tails + heads

    gram = at_nodes(directions[:, :, None] * directions[:, None])
    pulls = at_nodes(along_rows(directions, speeds[:, None]) * speeds[:, None])
    inverses = jnp.linalg.pinv(gram, rtol=1e-3, hermitian=True)
    return jnp.einsum("nij,nj...->ni...", inverses, pulls, precision="highest")

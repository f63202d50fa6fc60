"""Effective resistances: between given pairs, between all nodes, and roughly on every edge."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jgsp.engine.arguments import checked_tolerance, count
from jgsp.engine.arrays import as_key
from jgsp.engine.padding import bucket, resize
from jgsp.engine.tracing import eager_unless_traced, is_traced, known, nan_unless
from jgsp.filters.approximation import TOLERANCES
from jgsp.graphs import Graph
from jgsp.graphs.derived import checked_nodes
from jgsp.signal.reduction.circuits import conductances, conducting_links, live_weights
from jgsp.signal.reduction.currents import (
    DRAWS,
    Wiring,
    sketched_resistances,
    solved_resistances,
    width_for,
)
from jgsp.signal.reduction.elimination import pair_resistances
from jgsp.signal.reduction.plain import plain_resistances, plain_sketch

TINY = 1024
"""Up to so many nodes, elimination is quick on any graph."""
FEW = 256
"""Up to so many pairs cost less to solve for than an elimination that has to be given up."""


def effective_resistance(graph: Graph, pairs: Any, *, tol: float | None = None) -> Array:
    """Give the voltage that a unit current needs between each pair, with weights as conductances.

    That is ``(δu - δv)ᵀ L⁺ (δu - δv)`` within a component, and infinite between components. The
    result is differentiable in the weights; an infinite entry's derivative is zero.

    Args:
        graph: An undirected graph without negative weights.
        pairs: Node ids, shape ``(..., 2)``.
        tol: The relative error allowed: by default 1e-5 in float32 and 1e-10 in float64.

    Returns:
        Shape ``(...)``, in the type of the weights.

    Examples:
        >>> graph = Graph.from_edges([(0, 1), (2, 3)])
        >>> effective_resistance(graph, [(0, 1), (0, 2)]).tolist()
        [1.0, inf]
    """
    weights = conductances(graph, "effective_resistance")
    tol = checked_tolerance(tol, weights.dtype, *TOLERANCES)
    pairs, shape, is_node = _checked_pairs(graph, pairs)
    with eager_unless_traced(graph.edges, weights, pairs):
        if not is_traced((graph.edges, weights, pairs)):
            found = _found_quickly(graph, pairs, tol)
            if found is not None:
                return jax.device_put(found.astype(weights.dtype).reshape(shape))
        wiring = Wiring.of(graph)
        width = width_for(len(pairs), wiring.size)
        padded = resize(pairs, bucket(len(pairs)) if len(pairs) > width else width)
        results = solved_resistances(
            wiring, live_weights(graph, weights, wiring.size), padded, tol, width
        )
        results = _converged(resize(results, len(pairs)))
        return (results if is_node is None else nan_unless(is_node, results)).reshape(shape)


def sketch_resistances(graph: Graph, *, samples: int = 64, key: Any = 0) -> Array:
    """Estimate the effective resistance of every edge (Spielman, Srivastava 2011).

    The estimates are unbiased and differentiable in the weights, and their relative standard error
    is at most ``√(2 / samples)``. For exact values, pass ``graph.edges`` to
    :func:`effective_resistance`.

    Args:
        graph: An undirected graph without negative weights.
        samples: The number of linear solves, rounded up to a multiple of 16.
        key: A JAX key or an integer.

    Returns:
        Shape ``(E,)``.
    """
    weights, samples = conductances(graph, "sketch_resistances"), count(samples, "samples", 1)
    with eager_unless_traced(graph.edges, weights, key):
        keys = jax.random.split(as_key(key), -(-samples // DRAWS))
        if not is_traced((graph.edges, weights, keys)):
            found = plain_sketch(graph, keys)
            if found is not None:
                return resize(found.astype(weights.dtype), graph.num_edges)
        wiring = Wiring.of(graph)
        results = sketched_resistances(wiring, live_weights(graph, weights, wiring.size), keys)
        return _converged(resize(results, graph.num_edges))


def _found_quickly(graph: Graph, pairs: np.ndarray, tol: float) -> np.ndarray | None:
    """Elimination suits small graphs, meshes and trees; plain iterations suit small worlds."""

    def by_elimination() -> np.ndarray | None:
        return pair_resistances(conducting_links(graph, "effective_resistance"), pairs, len(pairs))

    def by_iteration() -> np.ndarray | None:
        return plain_resistances(graph, pairs, tol)

    is_few = graph.num_nodes > TINY and 0 < len(pairs) <= FEW
    first, second = (by_iteration, by_elimination) if is_few else (by_elimination, by_iteration)
    return second() if (found := first()) is None else found


def _checked_pairs(graph: Graph, pairs: Any) -> tuple[Any, tuple[int, ...], Array | None]:
    """Give the pairs in rows, the result's shape and, unless it is certain, which are in range."""
    pairs = jnp.asarray(pairs) if is_traced(pairs) else np.asarray(pairs)
    pairs = pairs.reshape(0, 2) if pairs.shape == (0,) else pairs
    if pairs.shape[-1:] != (2,) or pairs.dtype.kind not in ("iu" if is_traced(pairs) else "iuf"):
        hint = " It looks transposed: pass pairs.T." if pairs.shape[:-1] == (2,) else ""
        raise ValueError(
            f"pairs must be node ids of shape (..., 2), not {pairs.dtype} of shape {pairs.shape}."
            + hint * (pairs.shape[-1:] != (2,))
        )
    shape, counts = pairs.shape[:-1], known(graph._counts)
    if not is_traced(pairs):
        size = graph.num_nodes if counts is None else counts[0]
        pairs = checked_nodes(pairs.ravel(), graph.num_nodes, size)
    pairs = pairs.reshape(-1, 2).astype(np.int32)
    if not is_traced((pairs, graph._counts)):
        return pairs, shape, None
    return pairs, shape, ((pairs >= 0) & (pairs < graph._counts[0])).all(1)


def _converged(results: Array) -> Array:
    values = known(results)
    if values is not None and np.isnan(values).any():
        raise ValueError(
            "The currents did not converge. Use float64, narrow the range of the weights, "
            "or allow a larger error."
        )
    return results

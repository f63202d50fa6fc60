"""Graphs and weights that make signals smooth (Kalofolias 2016; Kalofolias and Perraudin 2019)."""

import math
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jgsp.engine.arguments import count
from jgsp.engine.arrays import as_inexact, as_signal, widened
from jgsp.engine.tracing import array_module, departure, first_order_only, is_traced, known
from jgsp.graphs import Graph, knn
from jgsp.graphs.checks import number
from jgsp.operators.graph_operators import check_graph
from jgsp.signal.host import on_host
from jgsp.signal.learning.dual import optimum, sensitivity

_CANDIDATES_PER_EDGE = 3
_PART = 1 << 20
"""How many differences between signals are held at a time."""


def learn_graph(x: Any, degree: float, *, neighbours: int | None = None) -> Graph:
    """Find the graph of a given mean degree on which the signals are smooth.

    With the squared distances ``z`` between the nodes' signals, the weights ``w ≥ 0`` minimise
    ``2 θ zᵀw - Σ log(degrees) + ‖w‖²``, so no node is left alone. ``θ`` is the least that leaves
    ``round(degree N / 2)`` edges; if several tie for the last place, all of them are left out.

    The weights are differentiable in ``x``. The edges depend on ``x`` too, so under ``jit`` and
    ``vmap`` use :func:`learn_weights`.

    Args:
        x: Real signals, shape ``(N, ...)``. Their offset and their unit make no difference.
        degree: The mean number of neighbours: at least 2, and not necessarily whole.
        neighbours: Each node's nearest so many are the candidates; by default ``3 degree``.

    Examples:
        >>> learn_graph([0.0, 1.0, 2.5, 10.0, 11.0, 12.5], 2).edges.tolist()
        [[0, 1], [0, 2], [1, 2], [3, 4], [3, 5], [4, 5]]
    """
    x, degree = _readings(x), number(degree, "degree", 2)
    values = known(x)
    if values is None:
        raise TypeError(
            "The learned edges depend on x, so jit and vmap cannot know them. "
            "Call learn_graph outside, or use learn_weights on fixed candidates."
        )
    if not round(degree * len(x) / 2) < math.comb(len(x), 2):
        raise ValueError(
            f"degree must be below {len(x) - 1}, the complete graph's, not {degree:g}."
        )
    if neighbours is None:
        neighbours = math.ceil(_CANDIDATES_PER_EDGE * degree)
    neighbours = min(count(neighbours, "neighbours", 1), len(x) - 1)
    edges = np.asarray(knn(_points(values), neighbours).edges)
    weights = _weights(x, edges, np.array([len(x), len(edges)]), degree)
    kept = np.flatnonzero(np.asarray(known(weights)))
    chosen = array_module(weights).asarray(weights)[kept]
    return Graph.from_edges(edges[kept], chosen, num_nodes=len(x))


def learn_weights(candidates: Graph, x: Any, degree: float) -> Array:
    """Solve the problem of :func:`learn_graph` on the edges of a given graph.

    It works under ``jit`` and ``vmap``, and can be differentiated once in ``x``. The solver runs
    on the host.

    Args:
        candidates: An undirected graph, whose own weights are ignored.
        x: Real signals, shape ``(N, ...)``.
        degree: The mean number of neighbours to keep; a Python number.

    Returns:
        Weights for ``candidates.with_weights``. Self-loops and the edges not chosen get zero.
    """
    check_graph(candidates, "learn_weights")
    if candidates.directed:
        raise ValueError("Learned weights are symmetric. Pass candidates.undirected().")
    if candidates.num_graphs > 1:
        raise ValueError(
            "One mean degree would mix the members of this union. "
            "Map over jgsp.stack(graphs) with jax.vmap."
        )
    x, degree = _readings(as_signal(x, candidates.num_nodes)), number(degree, "degree", 2)
    return _weights(x, candidates.edges, candidates._counts, degree)


def _readings(x: Any) -> Array:
    x = widened(as_inexact(x))
    if not x.ndim or not x.size or jnp.iscomplexobj(x):
        raise ValueError(
            f"x must hold real signals with a row for each node, but is {x.dtype}{list(x.shape)}."
        )
    return x


def _points(x: np.ndarray) -> np.ndarray:
    """Flatten the signals, and scale them exactly so that their squares cannot overflow."""
    points = np.asarray(x, float).reshape(len(x), -1)
    if not (is_finite := np.isfinite(points).all(1)).all():
        raise ValueError(
            f"Node {is_finite.argmin()} has a missing or infinite reading. Fill it in, or leave "
            "out that node or that signal."
        )
    return np.ldexp(points, -np.frexp(np.abs(points).max())[1])


def _solved(x: np.ndarray, edges: Any, counts: Any, degree: float) -> tuple[Any, ...]:
    """Give the weights, the distances times θ, and the edge that would enter next."""
    (size, num_edges), edges = np.asarray(counts).tolist(), np.asarray(edges)
    usable = np.flatnonzero(edges[:num_edges, 0] != edges[:num_edges, 1])
    points, wanted = _points(np.asarray(x)[:size]), round(degree * size / 2)
    if wanted >= len(usable):
        raise ValueError(
            f"The candidates' mean degree is {2 * len(usable) / size:.4g}, which must exceed the "
            f"wanted {degree:g}. Lower degree, or offer more neighbours."
        )
    parts = np.array_split(edges[usable], len(usable) * points.shape[1] // _PART + 1)
    steps = (points[part[:, 0]] - points[part[:, 1]] for part in parts)
    distances = np.concatenate([np.einsum("ij,ij->i", step, step) for step in steps])
    results = np.zeros((2, len(edges)), x.dtype)
    results[0, usable], results[1, usable], entering = optimum(edges[usable], distances, wanted)
    return results[0], results[1], np.int32(usable[entering])


def _solved_or_nan(x: np.ndarray, edges: Any, counts: Any, degree: float) -> tuple[Any, ...]:
    try:
        return _solved(x, edges, counts, degree)
    except ValueError:
        return *np.full((2, len(edges)), np.nan, x.dtype), np.int32(0)


def _weights(x: Array, edges: Any, counts: Any, degree: float) -> Array:
    inputs: list[Any] = [known(array) for array in (x, edges, counts)]
    if all(array is not None for array in inputs):
        solution = _solved(inputs[0], inputs[1], inputs[2], degree)
    else:
        on_edges = jax.ShapeDtypeStruct((len(edges),), x.dtype)
        shapes = on_edges, on_edges, jax.ShapeDtypeStruct((), np.int32)
        solve, fixed = partial(_solved_or_nan, degree=degree), lax.stop_gradient(x)
        solution = tuple(on_host(solve, shapes, fixed, edges, counts))
    if not is_traced(x):
        return jax.device_put(solution[0])
    return _with_derivative(x, edges, *solution)


@jax.jit
def _with_derivative(
    x: Array, edges: Array, weights: Array, distances: Array, entering: Array
) -> Array:
    """Add the zero that carries the derivative which keeps the weights optimal."""
    is_entering = jnp.arange(len(edges)) == entering
    is_moving, x = (weights > 0) | is_entering, x.reshape(len(x), -1)

    @jax.checkpoint
    def log_distance(edge: tuple[Array, Array]) -> Array:
        ends, counts = edge
        step = jnp.where(counts, x[ends[0]] - x[ends[1]], 0)
        unit = jnp.abs(lax.stop_gradient(step)).max()
        return jnp.log(jnp.sum((step / jnp.where(unit > 0, unit, 1)) ** 2) + (unit == 0))

    part = max(1, min(_PART // x.shape[1], len(edges)))
    growth = lax.map(log_distance, (edges, is_moving), batch_size=part)

    def react(_: Any, growth: Array, *, transposed: bool) -> Array:
        def reaction(*arrays: np.ndarray) -> list[np.ndarray]:
            return [_reaction(*arrays, transposed=transposed)]

        return on_host(reaction, [growth], growth, edges, weights, distances, entering)[0]

    directions = (partial(react, transposed=transposed) for transposed in (False, True))
    change = lax.custom_linear_solve(lambda v: v, growth, *directions)
    return weights + first_order_only(departure(change))


def _reaction(vector: Any, *solution: Any, transposed: bool) -> np.ndarray:
    """Map relative changes in the distances to changes in the weights, or apply the transpose."""
    edges, weights, distances, entering = solution
    if np.isnan(weights[0]):
        return weights
    moving = np.r_[entering, np.flatnonzero(weights)]
    respond = sensitivity(edges[moving], weights[moving].astype(float))
    given, z = np.asarray(vector, float)[moving], distances[moving].astype(float)
    # θ moves too, so that the entering edge, which is the first here, stays at zero.
    drift, result = respond(z), np.zeros_like(weights)
    if transposed:
        given[0] = -(drift[1:] @ given[1:]) / drift[0]
        result[moving] = z * respond(given)
    else:
        change = respond(z * given)
        result[moving[1:]] = change[1:] - drift[1:] * change[0] / drift[0]
    return result

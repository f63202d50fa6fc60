"""The effective resistances between all nodes of a small graph."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jgsp.engine.arrays import check_memory, inner, matmul
from jgsp.engine.tracing import eager_unless_traced, is_traced, nan_unless, require
from jgsp.graphs import Graph
from jgsp.signal.reduction.circuits import conductances, links, live_weights
from jgsp.signal.reduction.elimination import all_resistances


def resistance_matrix(graph: Graph) -> Array:
    """Give the effective resistance between each two nodes, shape ``(N, N)``.

    Padding counts as isolated nodes. The result is differentiable in the weights.

    Examples:
        >>> resistance_matrix(Graph.from_edges([(0, 1), (1, 2)], [1, 2])).tolist()
        [[0.0, 1.0, 1.5], [1.0, 0.0, 0.5], [1.5, 0.5, 0.0]]
    """
    weights, size = conductances(graph, "resistance_matrix"), graph.num_nodes
    if not is_traced((graph.edges, weights)):
        return _on_host(*graph._on_host()[:2], size)
    check_memory(
        4 * weights.dtype.itemsize * size * (size + graph.num_edges),
        f"A traced resistance matrix of {size:,} nodes",
        "Ask effective_resistance for the pairs that you need.",
    )
    return _matrix(size, graph.edges, live_weights(graph, weights, graph.num_edges))


def _on_host(edges: Any, weights: Any, size: int) -> Array:
    matrix = links(np.asarray(edges), np.asarray(weights), size)
    matrix.eliminate_zeros()
    with eager_unless_traced():
        return jax.device_put(all_resistances(matrix).astype(weights.dtype))


def _matrix_value(size: int, edges: Array, weights: Array) -> Array:
    if not is_traced((edges, weights)):
        return _on_host(edges, weights, size)
    nodes, dense = jnp.arange(size), jnp.zeros((size, size), weights.dtype)
    dense = dense.at[edges[:, 0], edges[:, 1]].add(weights)
    dense += dense.T

    def eliminate(k: Array, rows: Array) -> Array:  # The host's elimination, in dense rows.
        totals = rows.sum(1)
        row = dense[k] + matmul(rows[:, k] / jnp.where(totals == 0, 1, totals), rows)
        return rows.at[k].set(jnp.where(nodes > k, row, 0))

    rows = lax.fori_loop(0, size, eliminate, jnp.zeros_like(dense))

    def restore(state: tuple[Array, Array], k: Array) -> tuple[tuple[Array, Array], None]:
        (results, labels), total = state, rows[k].sum()
        divisor = jnp.where(total == 0, 1, total)
        row = matmul(rows[k] / divisor, results)
        row = jnp.where(nodes > k, row + (1 - matmul(rows[k], row) / 2) / divisor, 0)
        label = jnp.where(total == 0, k, labels[rows[k].argmax()])
        row = jnp.where(labels == label, row, 0)
        return (results.at[k].set(row).at[:, k].set(row), labels.at[k].set(label)), None

    results, labels = lax.scan(restore, (jnp.zeros_like(dense), nodes), nodes, reverse=True)[0]
    results = jnp.where(labels[:, None] == labels[None], results, jnp.inf)
    return nan_unless(jnp.isfinite(weights).all(), results)


_matrix = jax.custom_jvp(_matrix_value, nondiff_argnums=(0,))


@_matrix.defjvp
def _matrix_jvp(size: int, primals: Any, tangents: Any) -> tuple[Array, Array]:
    """A weight's derivative is minus its voltage squared, and resistances give the voltages."""
    results, (tails, heads) = _matrix(size, *primals), primals[0].T
    is_apart = jnp.isinf(results)
    finite = jnp.where(is_apart, 0, results)
    drops = jnp.where(is_apart[tails, heads][:, None], 0, finite[tails] - finite[heads]) / 2
    products = inner(drops, tangents[1][:, None] * drops)
    change = 2 * products - jnp.diag(products)[:, None] - jnp.diag(products)[None]
    nearest = jnp.where(finite > 0, finite, jnp.inf).min(1)
    is_clear = ~(jnp.finfo(finite.dtype).eps * finite.max(1) > 1e-3 * nearest).any()
    refusal = (
        "The resistances differ too much for an accurate derivative of all of them. "
        "Use float64, or effective_resistance."
    )
    return results, require(is_clear, refusal, jnp.where(is_apart, 0, change))

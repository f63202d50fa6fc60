"""Resistances by conjugate gradients on the nodes alone, for known weights of a moderate range.

This stores nothing for each edge and column, so it is several times faster than ``currents``. It
gives ``None`` where it cannot vouch for the result.
"""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jgsp.engine.layout import Layout
from jgsp.engine.matrix import Matrix
from jgsp.engine.null import first_nodes
from jgsp.engine.preconditioners import smoother
from jgsp.engine.series import product
from jgsp.engine.solve import conjugate_gradients, dots
from jgsp.graphs import Graph
from jgsp.operators.graph_operators import normalized_by
from jgsp.signal.reduction.circuits import live_weights
from jgsp.signal.reduction.currents import DRAWS, noise, width_for
lazy from jgsp.signal.reduction.passes import add_noise, add_squares

SMALL_WORLD, MESH = (3, 30), (16, 200)
"""The degree of the preconditioner and the most steps, for graphs without and with locality."""


def plain_resistances(graph: Graph, pairs: np.ndarray, tol: float) -> np.ndarray | None:
    """Give the resistances between these pairs, if the graph is a small world."""
    layout, slots = graph._pattern.whole
    if not _is_small_world(layout):
        return None
    *system, labels, unit = _prepared(layout, slots, live_weights(graph, graph.weights, len(slots)))
    rows, labels = np.asarray(layout.position)[pairs], np.asarray(labels)
    is_joined = labels[rows[:, 0]] == labels[rows[:, 1]]
    rows, results, found = rows[is_joined], np.full(len(pairs), np.inf), [np.zeros(0)]
    width = width_for(len(rows))
    for block in np.pad(rows, ((0, -len(rows) % width), (0, 0))).reshape(-1, width, 2):
        load = np.zeros((layout.rows, width), graph.weights.dtype)
        load[block[:, 0], np.arange(width)] += 1
        load[block[:, 1], np.arange(width)] -= 1
        # The error is the residual's square, but a bottleneck may magnify that by the graph's size.
        goal = (tol / layout.rows) ** 0.5 / 2
        power, left = map(np.asarray, _solved(*system, load, goal, *SMALL_WORLD)[1:])
        if not (np.abs(left) <= tol**0.5 / 8 * power).all():
            return None
        found.append(power + left)
    results[is_joined] = np.concatenate(found)[: len(rows)] / float(unit)
    return results


def plain_sketch(graph: Graph, keys: Array) -> np.ndarray | None:
    """Give what ``currents.sketched_resistances`` does, for the edges that are not padding."""
    (layout, slots), (edges, weights, _) = graph._pattern.whole, graph._on_host()
    *system, labels, unit = _prepared(layout, slots, live_weights(graph, graph.weights, len(slots)))
    ends, sizes = np.asarray(layout.position).take(edges), np.sqrt(weights / np.asarray(unit))
    # The noise through any cut is at least that of the lightest edge, and must stand out.
    share = sizes.min(initial=1, where=sizes > 0) / max(np.linalg.norm(sizes), 1)
    if share < 20 * np.finfo(sizes.dtype).eps:
        return None
    goal, sums = float(share) / layout.rows**0.5 / 8, np.zeros(len(edges))
    for key in keys:
        load = np.zeros((layout.rows, DRAWS), sizes.dtype)
        add_noise(load, ends, sizes, np.asarray(noise(key, len(slots))))
        effort = SMALL_WORLD if _is_small_world(layout) else MESH
        potentials, power, _ = map(np.asarray, _solved(*system, load, goal, *effort))
        if np.isnan(power).any():
            return None
        add_squares(sums, ends, potentials)
    labels = np.asarray(labels).take(ends)
    return np.where(labels[:, 0] == labels[:, 1], sums / (len(keys) * DRAWS * float(unit)), np.inf)


def _is_small_world(layout: Layout) -> bool:
    return 4 * int(layout.reach) >= int(layout.size)


@jax.jit
def _prepared(layout: Layout, slots: Array, weights: Array) -> tuple[Matrix, Matrix, Array, Array]:
    """Give the Laplacian and its random walk's, numbered by row; the components; the unit."""
    unit = jnp.where(weights.any(), weights.max(), 1)
    values = layout.scatter(slots, -weights / unit)
    matrix = Matrix(layout.by_rows(), values, differences=True)
    walk = normalized_by(matrix, -layout.sum_rows(values), symmetric=False)
    return matrix, walk, first_nodes(matrix), unit


@jax.jit
def _solved(
    matrix: Matrix, walk: Matrix, load: Array, goal: Any, degree: Any, steps: Any
) -> tuple[Array, Array, Array]:
    """Give the potentials, their product with the load, and that with the true residual."""
    assert walk.mass is not None
    mass = walk.mass[:, None]
    x = conjugate_gradients(
        partial(product, matrix),
        load,
        tol=goal,
        max_steps=steps,
        precondition=lambda b: smoother(walk, 2.0, jnp.int32(degree), b / mass),
    )
    return x, dots(load, x)[0], dots(x, load - product(matrix, x))[0]

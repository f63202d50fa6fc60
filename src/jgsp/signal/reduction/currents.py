"""Resistances from iterative solves: for large graphs, and for anything traced."""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jgsp.engine.arrays import quotient
from jgsp.engine.layout import NOWHERE
from jgsp.engine.matrix import Matrix
from jgsp.engine.null import first_nodes
from jgsp.engine.padding import resize
from jgsp.engine.preconditioners import Clusters, cluster_count
from jgsp.engine.projection import project
from jgsp.engine.tracing import differentiable_if, is_traced
from jgsp.graphs import Graph
from jgsp.graphs.pattern import Pattern
from jgsp.hodge.networks import Network

MAX_STEPS = 5_000
DRAWS = 16
"""The columns of noise that one key gives."""


def width_for(columns: int, edges: int = 0) -> int:
    """Choose how many columns to solve for at once, if each takes several values an edge."""
    return next(w for w in (16, 4, 1) if w == 1 or (columns > w / 4 and w * edges <= 2**23))


@partial(jax.jit, static_argnames="edges")
def noise(key: Array, edges: int) -> Array:
    """Give each edge a random bit for each of the draws."""
    return jax.random.bits(key, (edges,), jnp.uint16)


class Wiring(NamedTuple):
    """A graph's structure in bucketed sizes, with the clusters of its layout's rows."""

    pattern: Pattern
    edges: Array
    clusters: Clusters

    @classmethod
    def of(cls, graph: Graph) -> Wiring:
        layout, slots = graph._pattern.whole
        with jax.core.eval_context():
            if not is_traced(graph.edges):
                edges = np.asarray(layout.position).take(graph._on_host(weights=False)[0])
                clusters = Clusters.grown(edges, int(layout.size), layout.rows)
            elif layout.rows == cluster_count(layout.rows):
                clusters = Clusters(jnp.arange(layout.rows, dtype=jnp.int32), jnp.float32(0))
            else:  # Clusters grow on the host, so the smoother works alone.
                clusters = Clusters(jnp.full(layout.rows, NOWHERE, jnp.int32), jnp.float32(4))
        return cls(graph._pattern, resize(graph.edges, len(slots)), clusters)

    @property
    def size(self) -> int:
        return len(self.edges)


class _Circuit(NamedTuple):
    """A network whose largest weight is 1, in which edges without weight have become loops.

    Attributes:
        ends: The edges as they were.
        labels: The component of each row.
        unit: What the weights were divided by.
    """

    network: Network
    weights: Array
    ends: Array
    labels: Array
    unit: Array

    @classmethod
    def of(cls, wiring: Wiring, weights: Array) -> _Circuit:
        layout, slots = wiring.pattern.value
        ends = layout.position[wiring.edges]
        position, weights = layout.position, jnp.where(ends[:, 0] == ends[:, 1], 0, weights)
        unit = lax.stop_gradient(weights.max())
        unit = jnp.where(unit == 0, 1, unit)
        weights = quotient(weights, unit)
        values = layout.scatter(slots, -lax.stop_gradient(weights))
        layout = layout.by_rows()
        labels = first_nodes(Matrix(layout, values, differences=True))
        # Zero weights may cut through clusters, which would then tie components together.
        ids = jnp.where(layout.sum_rows(values) == 0, NOWHERE, wiring.clusters.ids)
        theirs = jax.ops.segment_min(labels, ids, cluster_count(layout.rows))[ids]
        is_cut = ((ids != NOWHERE) & (theirs != labels)).any()
        network = Network(
            jnp.where(weights[:, None] == 0, 0, ends),
            Pattern.of((replace(layout, components=labels), slots)),
            replace(wiring.clusters, ids=jnp.where(is_cut, NOWHERE, ids)),
            position,
        )
        return cls(network, weights, ends, labels, unit)

    def solver(self, tol: Any) -> Any:
        """Give the map from sources on edges and currents into nodes to each edge's voltage."""
        system = self.network.system(lax.stop_gradient(self.weights))
        is_idle, (tails, heads) = self.weights == 0, self.ends.T

        def voltages(sources: Array, load: Array | None) -> Array:
            weights = jnp.where(is_idle, 1, self.weights)
            drops, potential = project(system, weights, sources, load, tol, MAX_STEPS)
            is_spanning = (is_idle & self.are_joined(self.ends))[:, None]
            return jnp.where(is_spanning, potential[heads] - potential[tails], drops)

        return voltages

    def are_joined(self, rows: Array) -> Array:
        return self.labels[rows[:, 0]] == self.labels[rows[:, 1]]


@partial(jax.jit, static_argnames="width")
def solved_resistances(wiring: Wiring, weights: Array, pairs: Array, tol: Any, width: int) -> Array:
    """Give the power that a unit current between each pair spends; NaN where that fails."""
    circuit = _Circuit.of(wiring, weights)
    rows = circuit.network.position[pairs]
    is_joined = circuit.are_joined(rows)
    blocks = jnp.where(is_joined[:, None], rows, 0).reshape(-1, width, 2)
    powers = _powers(circuit, blocks, tol).ravel()
    return quotient(powers, circuit.unit) + jnp.where(is_joined, 0, jnp.inf).astype(powers.dtype)


def _weighed_voltages(circuit: _Circuit, blocks: Array, tol: Any, *factors: Array) -> list[Array]:
    """Sum each pair's squared voltages over the edges, once with each of these factors."""
    voltages, width = circuit.solver(tol), blocks.shape[1]
    none = jnp.zeros((len(circuit.weights), width), circuit.weights.dtype)
    nodes = jnp.arange(len(circuit.labels))[:, None]

    @jax.checkpoint  # Solving again spares a gradient from storing every pair's voltages.
    def of_block(pairs: Array) -> list[Array]:
        load = (nodes == pairs[None, :, 0]).astype(none.dtype) - (nodes == pairs[None, :, 1])
        squares = lax.cond(load.any(), lambda: voltages(none, load) ** 2, lambda: none)
        return [_sum_in_pairs(factor[:, None] * squares) for factor in factors]

    return lax.map(of_block, blocks)


def _sum_in_pairs(terms: Array) -> Array:
    """Add up rows; a running sum would lose the many small terms of distant edges."""
    while len(terms) % 2 == 0:
        terms = terms[: len(terms) // 2] + terms[len(terms) // 2 :]
    return terms.sum(0)


@jax.custom_jvp
def _powers(circuit: _Circuit, blocks: Array, tol: Any) -> Array:
    return _weighed_voltages(circuit, blocks, tol, circuit.weights)[0]


@_powers.defjvp
def _powers_jvp(primals: Any, tangents: Any) -> tuple[Array, Array]:
    """By Thomson's principle, the derivative in a weight is minus its voltage squared."""
    circuit, blocks, tol = primals
    # The solves do not see a weight that is zero, so second derivatives would miss it.
    is_seen = (circuit.weights != 0) | (circuit.ends[:, 0] == circuit.ends[:, 1])
    circuit = circuit._replace(weights=differentiable_if(is_seen.all(), circuit.weights))
    power, fall = _weighed_voltages(circuit, blocks, tol, circuit.weights, tangents[0].weights)
    return power, -fall


@jax.jit
def sketched_resistances(wiring: Wiring, weights: Array, keys: Array) -> Array:
    """Give each edge's mean squared voltage under thermal noise."""
    circuit, width = _Circuit.of(wiring, weights), width_for(DRAWS, wiring.size)
    # The noise has a power of 1 on each edge, and a bottleneck's share of that must be found.
    voltages = circuit.solver(min(1e-4, 0.01 / wiring.size**0.5))
    is_idle = circuit.weights == 0
    sizes = jnp.where(is_idle, 0, lax.rsqrt(jnp.where(is_idle, 1, circuit.weights)))[:, None]
    draws = jnp.arange(len(keys) * DRAWS, dtype=jnp.int32).reshape(-1, 1, width)

    @jax.checkpoint
    def add(total: Array, draws: Array) -> tuple[Array, None]:
        bits = noise(keys[draws[0, 0] // DRAWS], wiring.size)[:, None] >> draws % DRAWS
        return total + (voltages(jnp.where(bits & 1, sizes, -sizes), None) ** 2).sum(1), None

    means = lax.scan(add, jnp.zeros_like(weights), draws)[0] / draws.size
    apart = jnp.where(circuit.are_joined(circuit.ends), 0, jnp.inf).astype(means.dtype)
    return quotient(means, circuit.unit) + apart

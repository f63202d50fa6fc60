"""Descriptions of a node's surroundings, which are equal for nodes in like places."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jgsp.engine.arguments import count
from jgsp.engine.arrays import as_inexact
from jgsp.engine.padding import bucket, resize
from jgsp.engine.segments import total
from jgsp.engine.tracing import array_module, eager_unless_traced, require
from jgsp.filters import Heat
from jgsp.filters.routes import operator_of
from jgsp.filters.wavelets import positive
from jgsp.graphs import Graph
from jgsp.graphs.checks import number
from jgsp.operators import Operator, adjacency, as_operator, laplacian
from jgsp.operators.graph_operators import check_graph
from jgsp.signal.features import blockwise
from jgsp.spectral import fiedler

_KEPT = 0.95, 0.8
"""What the default scales leave of the mode at the geometric middle of the spectrum."""


def graphwave(
    operator: Any,
    scales: Any = None,
    *,
    nodes: Any = None,
    num_points: int = 25,
    last_point: float = 100.0,
    **options: Any,
) -> Array:
    """Embed nodes by their structural role (Donnat et al. 2018).

    A node is described by the values of the heat that spreads from it, ``Ψ = exp(-s L)``, through
    their characteristic function ``mean(exp(i t Ψ[:, node]))``.

    Args:
        operator: A graph, which gets its symmetric Laplacian; a real Laplacian or its basis.
        scales: The times ``s``. By default ``-log(η) / √(λ2 λmax)`` for ``η`` of 0.95 and 0.8,
            with 2 as a normalised Laplacian's ``λmax``. That needs one connected graph.
        nodes: Embed only these. Each node costs a filter of the whole graph.
        num_points: The number of ``t``, which are evenly spaced from 0.
        last_point: The largest ``t``.
        options: Those of :func:`jgsp.apply`.

    Returns:
        Shape ``(nodes, *scales.shape, num_points, 2)``, ending in real and imaginary parts.
    """
    operator = laplacian(operator, "symmetric") if isinstance(operator, Graph) else operator
    whole = as_operator(operator_of(operator))
    if whole._matrix.is_complex:
        raise ValueError("GraphWave needs real heat. Use a Laplacian of graph.undirected().")
    num_points, size = count(num_points, "num_points", 2), whole.size
    gap = number(last_point, "last_point") / (num_points - 1)
    with eager_unless_traced(scales):
        scales = None if scales is None else positive(scales, "scales")
    bank = Heat(_usual_scales(whole) if scales is None else scales)
    operator = blockwise.prepared(bank, operator, options)
    whole = operator_of(operator)
    filtered = blockwise.planned(bank, operator, whole.dtype, options)[0]

    xp = array_module(nodes)
    nodes = np.arange(size) if nodes is None else xp.asarray(nodes)
    if nodes.ndim != 1 or nodes.dtype.kind not in "iu":
        raise TypeError(f"nodes must list integers, but is {nodes.dtype}{list(nodes.shape)}.")
    width = blockwise.block_width(len(nodes), 8 * (whole.size + 5 * num_points), np.shape(bank.t))
    listed = resize(nodes.astype(np.int32), len(nodes) // width * width + width)
    message = f"Nodes count from 0 to {size - 1:,}."
    step = require(
        ((nodes >= 0) & (nodes < size)).all(), message, as_inexact(whole.dtype.type(gap))
    )

    def block(indices: Array) -> Array:
        sources, sizes = _sources(whole, listed, indices)
        return _characteristic(filtered(sources), sizes, step, num_points)

    return resize(blockwise.over_blocks(block, len(nodes), width, add=False), len(nodes))


def _usual_scales(operator: Operator) -> Array:
    operator._refuse_union("One pair of scales", ", or pass scales")
    top = blockwise.usual_top(operator)
    with eager_unless_traced(operator):
        low = fiedler(operator)[0].reshape(())
        message = "The default scales need a connected graph. Pass scales, such as [0.5, 2.0]."
        low = require(low > 0, message, low)
        return -np.log(_KEPT).astype(low.dtype) / (jnp.sqrt(low) * jnp.sqrt(top))


@jax.jit
def _sources(operator: Operator, nodes: Array, indices: Array) -> tuple[Array, Array]:
    """Give impulses at some of the nodes, and the size of each one's graph, or 0 for padding."""
    live, parts, nodes = operator._matrix.live[: operator.size], operator._parts, nodes[indices]
    sizes = jnp.where(live, parts.spread(parts.sum(live.astype(jnp.int32)), len(live)), 0)
    impulses = (jnp.arange(len(live))[:, None] == nodes[None]) & live[:, None]
    return impulses.astype(operator.dtype), sizes[nodes].astype(operator.dtype)


@partial(jax.jit, static_argnames="num_points")
def _characteristic(heat: Array, sizes: Array, step: Array, num_points: int) -> Array:
    """Sum ``exp(i k step heat)`` over the nodes for all ``k``, by a non-uniform Fourier transform.

    Each angle is a multiple of ``2π / bins`` plus a rest, in which a short Taylor series will do.
    """
    bins, terms = bucket(5 * num_points), 8 if heat.dtype == np.float32 else 13
    places = heat.reshape(len(heat), -1) * (step * bins / (2 * np.pi))
    nearest, starts = jnp.round(places), bins * np.arange(places.shape[1], dtype=np.int32)
    powers = jnp.stack([(places - nearest).ravel() ** p for p in range(terms)], -1)
    cells = (starts[None] + nearest.astype(np.int32) % bins).ravel()
    moments = total(powers, cells, bins * len(starts)).reshape(-1, bins, terms)
    # Taking 1 from each term keeps the many small ones from rounding away, and padding out.
    moments = moments.at[:, 0, 0].set(-moments[:, 1:, 0].sum(1))
    waves = jnp.fft.rfft(moments, axis=1)[:, :num_points].conj()
    rates = 2j * np.pi / bins * np.arange(num_points)
    taylor = np.stack([rates**p / math.factorial(p) for p in range(terms)], -1)
    sums = (waves * taylor[None].astype(waves.dtype)).sum(-1).reshape(len(sizes), -1)
    means = (sums + sizes[:, None]) / jnp.maximum(sizes, 1)[:, None]
    return jnp.stack([means.real, means.imag], -1).reshape(*heat.shape[1:], num_points, 2)


def neighbourhood_degree(graph: Graph) -> Array:
    """Give the mean number of neighbours, over each node and its own neighbours; shape ``(N,)``.

    Self-loops and edges of weight zero do not count. In a directed graph, a node's neighbours are
    those that it points to. A neighbour counts once for each type of edge that leads to it.

    Examples:
        >>> import jgsp
        >>> neighbourhood_degree(jgsp.graphs.star(4)).tolist()
        [1.5, 2.0, 2.0, 2.0]
    """
    check_graph(graph, "neighbourhood_degree")
    xp = array_module(graph)
    edges, weights = xp.asarray(graph.edges), xp.asarray(graph.weights)
    joins = ((weights != 0) & (edges[:, 0] != edges[:, 1])).astype(weights.dtype)
    links = adjacency(replace(graph, weights=as_inexact(joins)))
    degrees = links @ np.ones(graph.num_nodes, weights.dtype)
    xp = array_module(degrees)
    degrees, totals = xp.asarray(degrees), xp.asarray(links @ degrees)
    return jax.device_put((degrees + totals) / (degrees + 1))

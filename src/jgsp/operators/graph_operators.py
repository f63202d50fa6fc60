"""The square operators of a graph: its Laplacians and adjacency matrices, and its degrees."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, Literal, get_args

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jgsp.engine.arguments import check_choice
from jgsp.engine.arrays import quotient
from jgsp.engine.bounds import spectral_intervals
from jgsp.engine.layout import NOWHERE, SLICE, Layout
from jgsp.engine.matrix import Matrix, on_diagonal
from jgsp.engine.padding import SMALL, resize, resized
from jgsp.engine.tracing import eager_unless_traced, is_traced, known, require
from jgsp.graphs import Graph
from jgsp.operators.operator import Operator

Kind = Literal["combinatorial", "symmetric", "random_walk", "signed", "magnetic", "directed"]
Normalization = Literal["symmetric", "random_walk"]
_UNIT_RANGE, _NORMAL_RANGE = (-1.0, 1.0), (0.0, 2.0)


def laplacian(
    graph: Graph,
    kind: Kind = "combinatorial",
    *,
    normalized: bool = False,
    charge: Any = 0.25,
) -> Operator:
    """Make a Laplacian, differentiable in the graph's weights.

    With weights ``W`` and degrees ``D``, in which a self-loop counts once:

    - ``"combinatorial"``: ``D - W``.
    - ``"symmetric"``: ``D^(-1/2) (D - W) D^(-1/2)``.
    - ``"random_walk"``: ``D^(-1) (D - W)``.
    - ``"signed"``, which takes negative weights: ``diag(|W| 1) - W``.
    - ``"magnetic"``, which takes directed edges: ``Ds - Ws exp(2πi charge (W - Wᵀ))``.
    - ``"directed"``, which does too: ``diag(W 1) - W``.

    Here ``Ws = (W + Wᵀ) / 2``. An isolated node has a zero row in every kind.

    Args:
        graph: The graph.
        kind: Which Laplacian.
        normalized: Scale the combinatorial, signed or magnetic one by ``D^(-1/2)`` on both sides.
        charge: The strength of the magnetic Laplacian's phases.

    Examples:
        >>> laplacian(Graph.from_edges([(0, 1)], [3.0])).todense().tolist()
        [[3.0, -3.0], [-3.0, 3.0]]
    """
    check_choice("kind", kind, get_args(Kind))
    check_graph(graph, "laplacian")
    if graph.directed and kind not in ("magnetic", "directed"):
        raise ValueError(
            f'The "{kind}" Laplacian is not defined for directed edges. '
            'Use kind="magnetic" or kind="directed", or graph.undirected().'
        )
    if normalized and kind in ("random_walk", "directed"):
        raise ValueError(f'normalized=True does not apply to the "{kind}" Laplacian.')
    if not graph.directed and kind in ("magnetic", "directed"):
        kind = "combinatorial"
    if normalized and kind == "combinatorial":
        kind = "symmetric"
    refusal = f'The "{kind}" Laplacian is not defined for negative weights. Use kind="signed"'
    refusal += " on an undirected graph." if graph.directed else "."
    limits = _NORMAL_RANGE if normalized or kind in ("symmetric", "random_walk") else None
    build = partial(_laplacian, kind=kind, limits=limits)
    matrix, bounds, attained = _build(build, graph, None if kind == "signed" else refusal, charge)
    hermitian = kind not in ("random_walk", "directed")
    return Operator(
        matrix, bounds, attained, graph._members, graph.num_nodes, hermitian, False, limits
    )


def laid_out_laplacian(layout: Layout, weights: Array, size: int, kind: Kind) -> Operator:
    """Make the Laplacian of an undirected graph from one checked weight for each entry."""
    limits = _NORMAL_RANGE if kind in ("symmetric", "random_walk") else None
    matrix, bounds, attained = _laplacian(layout, None, weights, 0.0, kind=kind, limits=limits)
    return Operator(matrix, bounds, attained, None, size, kind != "random_walk", False, limits)


def adjacency(
    graph: Graph, normalization: Normalization | None = None, *, self_loops: bool = False
) -> Operator:
    """Make the adjacency matrix, differentiable in the graph's weights.

    Entry ``[u, v]`` is the edge u → v, so ``A.T @ x`` moves values along the edges.

    Args:
        graph: The graph.
        normalization: ``"symmetric"`` gives ``D_out^(-1/2) A D_in^(-1/2)``, and ``"random_walk"``
            gives ``D_out^(-1) A``.
        self_loops: Add the identity before normalising, as a GCN does.
    """
    check_choice("normalization", normalization, (None, *get_args(Normalization)))
    check_graph(graph, "adjacency")
    refusal = "A normalised adjacency matrix is not defined for negative weights. Use a plain one."
    limits = None if normalization is None else _UNIT_RANGE
    build = partial(_adjacency, normalization=normalization, directed=graph.directed)
    matrix, bounds, attained = _build(build, graph, normalization and refusal, float(self_loops))
    hermitian = not graph.directed and normalization != "random_walk"
    return Operator(
        matrix, bounds, attained, graph._members, graph.num_nodes, hermitian, True, limits
    )


def degree(graph: Graph, direction: Literal["out", "in"] = "out") -> Array:
    """Give each node's total edge weight, shape ``(N,)``. A self-loop counts once."""
    check_choice("direction", direction, ("out", "in"))
    check_graph(graph, "degree")
    build = partial(_degree, transposed=graph.directed and direction == "in")
    return resize(_build(build, graph, None), graph.num_nodes)


def check_graph(graph: Graph, action: str) -> None:
    """Refuse anything but one graph."""
    if not isinstance(graph, Graph):
        raise TypeError(
            f"{action} takes a jgsp.Graph, not a {type(graph).__module__}.{type(graph).__name__}. "
            "Convert it with Graph.from_adjacency, Graph.from_networkx or their like."
        )
    graph._check_single(action)


def _build(build: Callable[..., Any], graph: Graph, if_negative: str | None, *more: Any) -> Any:
    """Call ``build`` on bucketed arrays, so that graphs of similar size share its compilation."""
    layout, slots = graph._pattern.value
    with eager_unless_traced(layout, graph.weights, more):
        weights = graph.weights
        if if_negative is not None:
            values = known(weights)
            is_negative = (weights if values is None else values) < 0
            if values is None or np.any(is_negative):  # Padding may hold anything.
                weights = require(~(is_negative & graph.edge_mask).any(), if_negative, weights)
        if isinstance(layout, Layout) and layout.rows <= SMALL and not is_traced((slots, weights)):
            slots = resized(slots, max(len(slots), layout.tiers * SLICE // 2), NOWHERE)
        return build(layout, slots, resized(weights, len(slots)), *more)


@partial(jax.jit, static_argnames="transposed")
def _degree(layout: Layout, slots: Array, weights: Array, *, transposed: bool) -> Array:
    values = layout.scatter(slots, weights)
    return layout.to_nodes(layout.sum_rows(layout.transpose(values) if transposed else values))


def _nonzero(degrees: Array) -> Array:
    """An isolated node's row is zero anyway, so any degree serves that can be divided by."""
    return jnp.where(degrees == 0, 1, degrees)


def normalized_by(matrix: Matrix, degrees: Array, *, symmetric: bool) -> Matrix:
    """Divide each row by its degree, or give the symmetric matrix that is similar to that."""
    assert matrix.layout is not None
    mass = _nonzero(degrees)
    divisors = matrix.layout.at_rows(mass)
    if not matrix.differences:
        divisors = Matrix.sparse(matrix.layout, divisors, mass, reversible=False).entries
    matrix = replace(matrix, entries=quotient(matrix.entries, divisors), mass=mass)
    return matrix.hermitian if symmetric else matrix


@partial(jax.jit, static_argnames=("kind", "limits"))
def _laplacian(
    layout: Layout, slots: Array | None, weights: Array, charge: Any, *, kind: Kind, limits: Any
) -> tuple[Matrix, Array, Array]:
    values = -weights if slots is None else layout.scatter(slots, -weights)
    sizes = jnp.where(values > 0, values, -values) if kind == "signed" else -values
    if kind == "magnetic":
        reverse = layout.transpose(values)
        sizes = -(values + reverse) / 2
        values = -sizes * jnp.exp(
            2j * jnp.pi * jnp.asarray(charge, sizes.dtype) * (reverse - values)
        )
    degrees = layout.sum_rows(sizes)
    if kind in ("signed", "magnetic", "directed"):
        # A positive loop cancels its share of the degree, whose rounding could swamp the rest.
        is_kept = ~on_diagonal(layout) | (values.real > 0)
        values, diagonal = is_kept * values, layout.sum_rows(is_kept * sizes)
        matrix = Matrix.sparse(layout, values, diagonal, reversible=kind != "directed")
    else:
        matrix = Matrix(layout, values, differences=True)
    if limits is not None:
        matrix = normalized_by(matrix, degrees, symmetric=kind != "random_walk")
        return matrix, *spectral_intervals(matrix, limits=limits, refinements=None)
    return matrix, *spectral_intervals(matrix, limits=(0, jnp.inf), refinements=2)


@partial(jax.jit, static_argnames=("normalization", "directed"))
def _adjacency(
    layout: Layout,
    slots: Array,
    weights: Array,
    loop_weight: Any,
    *,
    normalization: Normalization | None,
    directed: bool,
) -> tuple[Matrix, Array, Array]:
    values = layout.scatter(slots, weights)
    loops = jnp.where(jnp.arange(layout.rows) < layout.size, loop_weight, 0).astype(values.dtype)
    matrix = Matrix.sparse(layout, values, loops, reversible=not directed)
    if normalization is None:
        return matrix, *spectral_intervals(matrix, refinements=12)
    degrees = layout.sum_rows(values) + loops
    if directed and normalization == "symmetric":
        arriving = layout.sum_rows(layout.transpose(values)) + loops
        left, right = (quotient(1.0, jnp.sqrt(_nonzero(d))) for d in (degrees, arriving))
        values = layout.at_rows(left) * values * layout.at_columns(right)
        matrix = Matrix.sparse(layout, values, left * loops * right, reversible=False)
    else:
        matrix = normalized_by(matrix, degrees, symmetric=normalization == "symmetric")
    return matrix, *spectral_intervals(matrix, limits=_UNIT_RANGE, refinements=None)

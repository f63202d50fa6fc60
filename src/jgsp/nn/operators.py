"""The operators that layers build from a graph, and fitting a polynomial's domain to them."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax import Array

from jgsp.engine.arrays import along_rows, quotient
from jgsp.engine.tracing import eager_unless_traced, is_traced
from jgsp.graphs import Graph
from jgsp.nn.features import like
from jgsp.operators import Operator, adjacency, as_operator, degree, lambda_max, laplacian
from jgsp.operators.graph_operators import normalized_by

Domain = tuple[Any, Any]


class SpectralLayer(nnx.Module):
    """A layer that filters with one operator: its paper's, unless it is given another."""

    lambda_max: float | None = None

    def operator(self, graph: Any) -> Operator:
        """Give the operator that the layer uses for a graph. An operator stands for itself."""
        return self._operator(graph) if isinstance(graph, Graph) else given_operator(graph)

    def _operator(self, graph: Graph) -> Operator:
        return laplacian(graph, "symmetric")

    def _any_operator(self, graph: Any) -> Operator:
        """The same for powers, which are exact on a traced matrix even if it is not Hermitian."""
        if isinstance(graph, Graph | Operator) or not is_traced(graph):
            return self.operator(graph)
        return as_operator(graph, hermitian=False)

    def _domain(self, graph: Any, usual: Domain) -> Domain:
        """Give the eigenvalues that the layer's response spans, for one graph or the usual."""
        if graph is None:
            return usual if self.lambda_max is None else _span(usual[0] < 0, self.lambda_max)
        return domain_of(self.operator(graph), self.lambda_max)


def given_operator(target: Any, **options: Any) -> Operator:
    """Convert what is passed in a graph's place, naming the part to pass of what holds more."""
    for attribute, part in ("eigenvectors", ".operator"), ("pairs", ".graphs[level]"):
        if hasattr(target, attribute):
            kind = type(target).__name__
            raise TypeError(f"Expected a graph or an operator, but got a {kind}. Pass its {part}.")
    return as_operator(target, **options)


def propagation(graph: Graph, *, self_loops: bool) -> Operator:
    """Give ``D^(-1/2) Aᵀ D^(-1/2)`` with in-degrees ``D``, which moves values along the edges."""
    operator = adjacency(graph, "symmetric", self_loops=self_loops)
    if not graph.directed:
        return operator
    matrix = adjacency(graph, self_loops=self_loops)._matrix.T
    assert matrix.layout is not None
    with eager_unless_traced(matrix):
        degrees = jnp.pad(degree(graph, "in") + self_loops, (0, matrix.rows - graph.num_nodes))
        matrix = normalized_by(matrix, matrix.layout.to_rows(degrees), symmetric=True)
    return replace(operator, _matrix=matrix)


def checked_top(value: Any) -> float | None:
    """Check the ``lambda_max`` that a layer is built with."""
    if value is not None and not 0 < value < math.inf:
        raise ValueError(f"lambda_max must be positive and finite, not {value}.")
    return None if value is None else float(value)


def _span(is_shift: bool, top: Any) -> Domain:
    return -top if is_shift else 0.0, top


def _tops(operator: Operator, given: float | None) -> Any:
    """Give a number for all members, or else the true ``lambda_max`` of each."""
    if given is not None:
        return given
    if operator._limits is not None:
        return operator._limits[1]
    with eager_unless_traced(operator):
        tops = lambda_max(operator).reshape(-1)
        return jnp.where(tops <= 0, 1, tops)  # Without edges, any scale will do.


def domain_of(operator: Operator, given: float | None) -> Domain:
    """Give the interval that a layer lays its response over."""
    if not isinstance(top := _tops(operator, given), float):
        operator._refuse_union("One response", ", or build the layer with a lambda_max")
        top = top[0]
    return _span(operator.shift, top)


def fitted(operator: Operator, given: float | None) -> tuple[Operator, Domain]:
    """Give an operator and a fixed domain, scaling the first if its members each have their own."""
    remedy = (
        "Raise the layer's lambda_max, or leave it out. If the matrix is an adjacency matrix, "
        "pass Graph.from_adjacency(matrix), or jgsp.adjacency of that."
    )
    check = partial(operator._inside, name="the layer's domain", remedy=remedy)
    if isinstance(tops := _tops(operator, given), float):
        # This raises what is known now; the polynomial's own check spoils the rest.
        check(domain := _span(operator.shift, tops), result=np.zeros((), np.float32))
        return operator, domain
    with eager_unless_traced(operator):
        factors, limits = quotient(1.0, tops), _span(operator.shift, 1.0)
        if not operator._matrix.keeps_zero:
            factors = check(_span(operator.shift, tops.max()), result=factors)
        matrix, ends = operator._matrix.scaled_by_block(factors, operator._parts), jnp.array(limits)
        bounds, attained = ends.astype(tops.dtype), operator._attained / tops.max()
    scaled = replace(operator, _matrix=matrix, bounds=bounds, _attained=attained, _limits=limits)
    return scaled, limits


def with_bias(operator: Operator, y: Array, bias: Any) -> Array:
    """Add a bias to all rows but padding, which stays zero."""
    if bias is None:
        return y
    return jnp.where(along_rows(operator._matrix.live[: len(y)], y), y + like(y, bias)[None], 0)

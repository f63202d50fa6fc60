"""Sums and statistics over each whole graph, which padding and other members leave alone."""

from typing import Any, Literal, get_args

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax import Array

from jgsp.engine.arguments import check_choice, count
from jgsp.engine.arrays import along_rows, as_signal, widened
from jgsp.engine.blocks import Blocks
from jgsp.graphs import Graph
from jgsp.hodge import Complex
from jgsp.nn.features import as_features, constant, dense, like
from jgsp.nn.operators import given_operator
from jgsp.operators.graph_operators import check_graph
from jgsp.spectral import Basis

Reduction = Literal["sum", "mean", "max"]


def rows_of(graph: Any, k: int = 1) -> tuple[Array, Blocks | None]:
    """Tell which rows of a signal are not padding, and the members of a union."""
    if isinstance(graph, Graph):
        check_graph(graph, "A layer")
        return graph.node_mask, graph._members
    if isinstance(graph, Complex):
        return graph.mask(k), graph._blocks(k)
    operator = given_operator(
        graph.operator if isinstance(graph, Basis) else graph, hermitian=False
    )
    return operator._matrix.live[: operator.size], operator._members


def _reduced(blocks: Blocks, mask: Array, x: Array, how: Reduction) -> Array:
    mask, wide = along_rows(mask, x), widened(x)
    sizes = blocks.sum(mask.astype(wide.real.dtype))
    if how == "max" and len(x):
        # The derivative of max looks for equal values, which XLA may compute twice and differently.
        places = blocks.argmax(jax.lax.stop_gradient(jnp.where(mask, x, -jnp.inf)))
        return jnp.where(sizes > 0, jnp.take_along_axis(x, places, 0, mode="clip"), 0)
    sums = blocks.sum(jnp.where(mask, wide, 0))
    return (sums / jnp.maximum(sizes, 1) if how == "mean" else sums).astype(x.dtype)


def readout(graph: Any, x: Any, how: Reduction = "sum", *, k: int = 1) -> Array:
    """Reduce a signal over each graph's nodes. A graph without any gives zeros.

    Args:
        graph: A graph, an operator, a basis or a complex.
        x: Shape ``(N, ...)``.
        how: The reduction.
        k: For a complex, the rank of the signal.

    Returns:
        Shape ``(...)``. A union has a first axis for its members.

    Examples:
        >>> import jgsp
        >>> pair = jgsp.union([jgsp.graphs.path(2), jgsp.graphs.path(3)])
        >>> readout(pair, [1, 3, 0, 0, 6], "mean").tolist()
        [2.0, 2.0]
    """
    check_choice("how", how, get_args(Reduction))
    mask, members = rows_of(graph, k)
    y = _reduced(members or Blocks.whole(len(mask)), mask, as_signal(dense(x), len(mask)), how)
    return y[0] if members is None else y


class GraphNorm(nnx.Module):
    """Normalises each channel within each graph (Cai et al. 2021).

    It gives ``scale z / √(mean(z²) + epsilon) + bias``, with ``z = x - shift mean(x)``. For a
    complex, ``k`` is the rank of the signal.
    """

    def __init__(self, features: int, *, epsilon: float = 1e-5, k: int = 1) -> None:
        ones = np.ones(count(features, "features", 1))
        self.scale, self.shift, self.bias = constant(ones), constant(ones), constant(0 * ones)
        self.epsilon, self.k = float(epsilon), k

    def __call__(self, graph: Any, x: Any) -> Array:
        mask, members = rows_of(graph, self.k)
        given = dense(as_features(x, len(mask), self.scale.shape[0]))
        x = widened(given)
        blocks, size = members or Blocks.whole(len(x)), len(x)
        scale, shift, bias = (like(x, p)[None] for p in (self.scale, self.shift, self.bias))
        centred = x - blocks.spread(shift * _reduced(blocks, mask, x, "mean"), size)
        variances = _reduced(blocks, mask, (centred * centred.conj()).real, "mean")
        gains = blocks.spread(scale * jax.lax.rsqrt(variances + self.epsilon), size)
        return jnp.where(mask[:, None], gains * centred + bias, 0).astype(given.dtype)

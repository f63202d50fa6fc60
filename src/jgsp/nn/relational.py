"""Convolution on graphs whose edges have types."""

from typing import Any

import jax
import jax.numpy as jnp
from flax import nnx
from jax import Array, lax

from jgsp.engine.arguments import count
from jgsp.engine.arrays import widened, working_dtype
from jgsp.engine.segments import spread
from jgsp.engine.tracing import eager_unless_traced
from jgsp.graphs.graph import Graph
from jgsp.nn.arcs import Arcs, require_of_each
from jgsp.nn.features import as_features, is_sparse, project, weights, zero_bias


class RGCNConv(nnx.Module):
    r"""The relational convolution of Schlichtkrull et al. (2018).

    .. math:: y_v = x_v W_0 + b + \sum_r \operatorname{mean}_{u \to v \text{ of type } r} x_u W_r

    The mean is weighted by the edges, and divides by the sum of their magnitudes.

    Args:
        num_relations: The number of edge types, not counting inverses.
        num_bases: Make each :math:`W_r` a combination of this many shared matrices.
        num_blocks: Make each :math:`W_r` block-diagonal, with this many blocks.
        inverses: Also send messages against each arc, as type ``num_relations + r``.

    Attributes:
        kernel: Shape ``(types, in, out)``, ``(bases, in, out)`` or
            ``(types, blocks, in / blocks, out / blocks)``.
        coefficients: With bases, shape ``(types, bases)``.
        root: :math:`W_0`.
    """

    def __init__(
        self,
        in_features: int,
        out_features: int,
        num_relations: int,
        *,
        num_bases: int | None = None,
        num_blocks: int | None = None,
        inverses: bool = False,
        rngs: nnx.Rngs,
    ) -> None:
        self.num_relations, self.inverses = count(num_relations, "num_relations", 1), bool(inverses)
        self.root = weights(rngs, in_features, out_features)
        self.bias = zero_bias(out_features)
        types = self.num_relations * (1 + self.inverses)
        shape: tuple[int, ...] = types, in_features, out_features
        if num_bases is not None and num_blocks is not None:
            raise ValueError("Pass num_bases or num_blocks, not both.")
        if num_bases is not None:
            shape = count(num_bases, "num_bases", 1), in_features, out_features
        if num_blocks is not None:
            if in_features % count(num_blocks, "num_blocks", 1) or out_features % num_blocks:
                raise ValueError(
                    f"num_blocks must divide in_features and out_features, but {num_blocks} "
                    f"does not divide both {in_features} and {out_features}."
                )
            shape = types, num_blocks, in_features // num_blocks, out_features // num_blocks
        self.kernel = weights(rngs, *shape)
        self.coefficients = None if num_bases is None else weights(rngs, types, num_bases)

    def __call__(self, graph: Graph, x: Any = None) -> Array:
        """Convolve dense or sparse features; ``None`` stands for one-hot nodes."""
        arcs, width = Arcs.of(graph, self.num_relations, inverses=self.inverses), self.root.shape[0]
        x = None if x is None else as_features(x, arcs.num_nodes, width)
        dtype = working_dtype((self.root if x is None else x).dtype)
        parameters = self.kernel, self.coefficients, self.root, self.bias
        arrays = [None if p is None else p[...].astype(dtype) for p in parameters]
        if x is not None:
            return _convolved(arcs, x, *arrays).astype(x.dtype)

        with eager_unless_traced(arcs.node_mask):
            sizes = arcs.members.sum(arcs.node_mask.astype(int))[arcs.members.ids]
            fits = (sizes == width) | ~arcs.node_mask
        message = (
            f"With x=None each node is a feature, so this layer needs a graph of {width:,} nodes. "
            "Build it with in_features=graph.num_nodes, or pass features."
        )
        return require_of_each(fits, message, _convolved(arcs, None, *arrays))


@jax.jit
def _convolved(
    arcs: Arcs, x: Any, kernel: Array, coefficients: Array | None, root: Array, bias: Array
) -> Array:
    arcs = arcs.astype(root.dtype).averaging()
    is_dense = x is not None and not is_sparse(x)
    if is_dense:
        x = widened(arcs.masked(x))
    ids = jnp.minimum(arcs.members.places(arcs.node_mask), len(root) - 1)

    def times(matrix: Array) -> Array:
        return spread(matrix, ids) if x is None else project(x, matrix)

    if coefficients is not None and not is_dense:
        # Such features are wide, and the bases are there so that no type needs a whole matrix.
        @jax.checkpoint
        def share(basis: Array, column: Array) -> Array:
            return spread(column, arcs.types)[:, None] * spread(times(basis), arcs.sources)

        def add(total: Array, pair: Any) -> tuple[Array, None]:
            return total + share(*pair), None

        pairs = kernel, coefficients.T
        zeros = jnp.zeros_like(share(kernel[0], coefficients[:, 0]))
        received = arcs.sum(lax.scan(add, zeros, pairs)[0])
    else:
        if coefficients is not None:
            kernel = jnp.tensordot(coefficients, kernel, 1)
        blocks = kernel if kernel.ndim == 4 else kernel[:, None]
        if x is None:
            received = arcs.sum(_rows(blocks, arcs.types, ids[arcs.sources]))
        else:
            received = arcs.typed_sum()(x, blocks)
    return arcs.finished(received + times(root) + bias[None])


def _rows(kernels: Array, types: Array, rows: Array) -> Array:
    """Look up rows of block-diagonal matrices."""
    _, blocks, inner, outer = kernels.shape
    values = spread(lax.collapse(kernels, 0, 3), types * blocks * inner + rows)
    is_own = jax.nn.one_hot(rows // inner, blocks, dtype=values.dtype)
    return (is_own[:, :, None] * values[:, None]).reshape(len(rows), blocks * outer)

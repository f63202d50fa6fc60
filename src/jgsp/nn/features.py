"""Node features, dense or sparse, and the layers that act on each node alone."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax import Array

from jgsp.engine.arguments import count
from jgsp.engine.arrays import as_inexact, as_signal
from jgsp.engine.layout import Layout, build_layout
from jgsp.engine.matrix import Matrix
from jgsp.engine.padding import bucket
from jgsp.engine.series import product
from jgsp.engine.tracing import is_traced
from jgsp.graphs.convert import as_csr


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False, repr=False)
class SparseFeatures:
    """A sparse matrix with a row for each node, which layers multiply without filling it in.

    Layers convert SciPy and JAX sparse matrices themselves. Call :meth:`of` to do that once, or to
    pass a SciPy matrix into ``jit``.
    """

    _values: Array
    _slots: Array  # The two places of each value in the matrix.
    _matrix: Matrix  # [[0, X], [Xᵀ, 0]], which is its own transpose.
    shape: tuple[int, int] = field(metadata={"static": True})

    @classmethod
    def of(cls, matrix: Any) -> SparseFeatures:
        """Convert a SciPy or JAX sparse matrix."""
        coo = as_csr(matrix, square=False).tocoo()
        size, pairs = sum(coo.shape), np.c_[coo.row, coo.shape[0] + coo.col].astype(np.int32)
        with jax.core.eval_context():
            layout, slots = build_layout(pairs, size, bucket(size), mirrored=False)
            return _filled(layout, slots, as_inexact(coo.data), coo.shape)

    @property
    def dtype(self) -> np.dtype:
        return self._values.dtype

    def __matmul__(self, kernel: Array) -> Array:
        return product(self._matrix, jnp.pad(kernel, [(self.shape[0], 0), (0, 0)]))[: self.shape[0]]

    def todense(self) -> Array:
        """Give the features as a dense array."""
        return self @ jnp.eye(self.shape[1], dtype=self.dtype)

    def __repr__(self) -> str:
        return f"SparseFeatures({self.shape[0]} x {self.shape[1]})"


@partial(jax.jit, static_argnames="shape")
def _filled(layout: Layout, slots: Any, values: Array, shape: tuple[int, int]) -> SparseFeatures:
    entries, diagonal = layout.scatter(slots, values), jnp.zeros(layout.rows)
    matrix = Matrix.sparse(layout, entries, diagonal, reversible=True)
    return SparseFeatures(values, slots, matrix, shape)


def is_sparse(x: Any) -> bool:
    return isinstance(x, SparseFeatures) or hasattr(x, "tocsr") or hasattr(x, "nse")


def converted(x: Any) -> Any:
    """Give a floating JAX array or :class:`SparseFeatures`; traced JAX sparse ones stay."""
    if not is_sparse(x):
        return as_inexact(x)
    return x if isinstance(x, SparseFeatures) or is_traced(x) else SparseFeatures.of(x)


def as_features(x: Any, size: int | None, width: int | None, unit: str = "node") -> Any:
    """Convert features, checking their shape against ``(size, width)`` where those are given."""
    x = converted(x)
    if len(x.shape) != 2:
        raise ValueError(
            f"Features need shape ({unit}s, features), but have shape {x.shape}. For one feature "
            "pass x[:, None]; map over a batch with jax.vmap."
        )
    if size is not None and x.shape[0] != size:
        as_signal(
            np.broadcast_to(np.float32(0), (x.shape[0], 0)) if is_sparse(x) else x, size, unit
        )
    if width is not None and x.shape[1] != width:
        raise ValueError(
            f"This layer was built for {width:,} features a {unit}, but got {x.shape[1]:,}. "
            f"Build it for {x.shape[1]:,}, or pass the features that it was built for."
        )
    return x


def dense(x: Any) -> Array:
    return x.todense() if is_sparse(x) else x


def like(x: Any, parameter: Any) -> Array:
    """Read a parameter in the precision of the features."""
    return parameter[...].astype(jnp.finfo(x.dtype).dtype)


def project(x: Any, kernel: Any) -> Array:
    """Multiply features by a kernel of shape ``(in, ...)``."""
    kernel = like(x, kernel)
    flat = kernel.reshape(len(kernel), math.prod(kernel.shape[1:]))
    return (x @ flat.astype(x.dtype)).reshape(x.shape[0], *kernel.shape[1:])


def weights(rngs: nnx.Rngs, *shape: int) -> nnx.Param:
    """Draw matrices of shape ``(..., in, out)``, each by Glorot's rule."""
    fans = count(shape[-2], "in_features", 1), count(shape[-1], "out_features", 1)
    limit = math.sqrt(6 / sum(fans))
    return nnx.Param(uniform(rngs.params(), shape, limit))


def uniform(key: Array, shape: tuple[int, ...], limit: float) -> Array:
    """Draw from ``(-limit, limit)``; on the host if possible, since JAX compiles for each shape."""
    if is_traced(key):
        return jax.random.uniform(key, shape, float, -limit, limit)
    generator = np.random.default_rng(np.asarray(jax.random.key_data(key)))
    return as_inexact(generator.uniform(-limit, limit, shape))


def zero_bias(features: int, wanted: bool = True) -> nnx.Param | None:
    return constant(np.zeros(features)) if wanted else None


def constant(values: Any) -> nnx.Param:
    """Make a parameter with these starting values."""
    return nnx.Param(as_inexact(np.asarray(values, float)))


class Linear(nnx.Module):
    """``x @ kernel + bias``, for dense or sparse ``x``."""

    def __init__(
        self, in_features: int, out_features: int, *, use_bias: bool = True, rngs: nnx.Rngs
    ) -> None:
        self.kernel = weights(rngs, in_features, out_features)
        self.bias = zero_bias(out_features, use_bias)

    def __call__(self, x: Any) -> Array:
        y = project(as_features(x, None, self.kernel.shape[0]), self.kernel)
        return y if self.bias is None else y + like(y, self.bias)[None]


class Dropout(nnx.Dropout):
    """``nnx.Dropout`` that keeps sparse features sparse, and draws its masks faster."""

    def __init__(self, rate: float, *, rngs: nnx.Rngs) -> None:
        if not 0 <= rate < 1:
            raise ValueError(f"A dropout rate must be at least 0 and below 1, not {rate}.")
        if not rate:
            super().__init__(0.0)
            return
        # On a CPU, JAX's default generator would take longer than the rest of a training step.
        seed = jax.random.key_data(rngs.dropout())[:2]
        stream = nnx.RngStream(jax.random.wrap_key_data(seed, impl="philox4x32"), tag="dropout")
        super().__init__(float(rate), rngs=stream)

    def __call__(self, x: Any, **options: Any) -> Any:  # type: ignore[override]
        (values, *pattern), structure = jax.tree.flatten(x := converted(x))
        if (kept := super().__call__(values, **options)) is values:
            return x
        if isinstance(x, SparseFeatures):
            return _filled(x._matrix.layout, x._slots, kept, x.shape)
        return jax.tree.unflatten(structure, [kept, *pattern])


class MLP(nnx.Module):
    """Linear layers of these widths, with an activation between them and dropout before each."""

    def __init__(
        self,
        widths: Sequence[int],
        *,
        activation: Callable[[Array], Array] = jax.nn.relu,
        dropout: float = 0.0,
        rngs: nnx.Rngs,
    ) -> None:
        if len(widths) < 2:
            raise ValueError(f"widths needs an input and an output width, but is {widths}.")
        self.layers = nnx.List([Linear(*pair, rngs=rngs) for pair in pairwise(widths)])
        self.dropout, self.activation = Dropout(dropout, rngs=rngs), activation

    def __call__(self, x: Any) -> Array:
        for i, layer in enumerate(self.layers):
            x = layer(self.dropout(self.activation(x) if i else x))
        return x

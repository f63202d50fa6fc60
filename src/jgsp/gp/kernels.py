"""Kernels as pytrees that can be added and multiplied, and those on feature vectors."""

import math
import operator
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jgsp.engine.arguments import check_choice
from jgsp.engine.arrays import as_inexact, widened
from jgsp.filters.response import register

FEW = 16
"""Up to this many features, subtracting vectors is as fast as multiplying them, and more exact."""
ROWS = 4096
"""Of many rows, so many are centred and multiplied at a time."""


class Kernel:
    """A covariance function whose hyper-parameters are leaves.

    Inputs are arrays with a row for each example, or tuples and dictionaries of such arrays.
    Kernels combine by ``+`` and ``*`` with each other and with numbers, which become variances.
    """

    __array_ufunc__ = None  # NumPy then leaves `array * kernel` to the kernel.

    def __call__(self, x: Any, y: Any = None) -> Array:
        """Give the covariance of each example in ``x`` with each in ``y``, by default ``x``."""
        x = self._checked(x)
        return self._matrix(self._pairs(x, None if y is None else self._checked(y)))

    def diagonal(self, x: Any) -> Array:
        """Give the variance of each example."""
        return self._diagonal(self._checked(x))

    def on(self, key: Hashable) -> Kernel:
        """Make a kernel of ``x[key]``, for inputs that are tuples or dictionaries."""
        return Selected(self, key)

    def _checked(self, x: Any) -> Any:
        """Convert a user's inputs to arrays, or refuse them."""
        raise NotImplementedError

    def _pairs(self, x: Any, y: Any) -> Any:
        """Do the part of the work that no hyper-parameter changes; ``y`` is ``None`` for ``x``."""
        return x, y

    def _matrix(self, pairs: Any) -> Array:
        raise NotImplementedError

    def _diagonal(self, x: Any) -> Array:
        raise NotImplementedError

    def _scaled(self, factor: Any) -> Kernel:
        """Multiply by a number, without gaining a hyper-parameter."""
        kernel: Any = self
        if hasattr(kernel, "variance"):
            return replace(kernel, variance=as_inexact(kernel.variance) * factor)
        return replace(kernel, kernel=kernel.kernel._scaled(factor))

    def _typical_variance(self, x: Any) -> Array:
        return _mean_variance(self, x)

    @property
    def _is_oriented(self) -> bool:
        """Whether values change sign with an arbitrary orientation, and so have no mean."""
        return False

    def __add__(self, other: Any) -> Kernel:
        return Sum((self, _as_kernel(other)))

    def __mul__(self, other: Any) -> Kernel:
        return Product((self, _as_kernel(other)))

    def __radd__(self, other: Any) -> Kernel:
        return self if isinstance(other, int) and other == 0 else self + other  # For sum().

    __rmul__ = __mul__


@jax.jit
def _mean_variance(kernel: Kernel, x: Any) -> Array:
    return kernel._diagonal(x).mean()


def _as_kernel(value: Any) -> Kernel:
    if isinstance(value, Kernel):
        return value
    if callable(value) or jnp.ndim(value):
        raise TypeError(f"A kernel combines with kernels and numbers, not {type(value).__name__}.")
    return Constant(value)


def size_of(x: Any) -> int:
    """Count the examples."""
    sizes = {len(leaf) for leaf in jax.tree.leaves(x)}
    if len(sizes) != 1:
        raise ValueError(f"All inputs need one row an example, but have {sorted(sizes)} rows.")
    return sizes.pop()


def take(x: Any, rows: Any) -> Any:
    """Pick some of the examples."""
    return jax.tree.map(lambda leaf: leaf[rows], x)


@register
@dataclass(frozen=True, eq=False)
class Constant(Kernel):
    """The same covariance between all examples: an unknown offset, or a factor."""

    variance: Any = 1.0

    def _checked(self, x: Any) -> Any:
        return x

    def _pairs(self, x: Any, y: Any) -> Any:
        return jax.device_put(np.zeros((size_of(x), size_of(x if y is None else y), 0), bool))

    def _matrix(self, pairs: Any) -> Array:
        return jnp.broadcast_to(as_inexact(self.variance), pairs.shape[:2])

    def _diagonal(self, x: Any) -> Array:
        return jnp.broadcast_to(as_inexact(self.variance), (size_of(x),))


@dataclass(frozen=True, eq=False)
class Combination(Kernel):
    """A kernel made of others."""

    parts: tuple[Kernel, ...]
    combine: ClassVar[Any]

    def _checked(self, x: Any) -> Any:
        return reduce(lambda x, part: part._checked(x), self.parts, x)

    def _pairs(self, x: Any, y: Any) -> Any:
        return [part._pairs(x, y) for part in self.parts]

    def _matrix(self, pairs: Any) -> Array:
        return reduce(self.combine, (k._matrix(p) for k, p in zip(self.parts, pairs, strict=True)))

    def _diagonal(self, x: Any) -> Array:
        return reduce(self.combine, (part._diagonal(x) for part in self.parts))

    def _typical_variance(self, x: Any) -> Array:
        return reduce(self.combine, (part._typical_variance(x) for part in self.parts))

    @property
    def _is_oriented(self) -> bool:
        return any(part._is_oriented for part in self.parts)


@register
@dataclass(frozen=True, eq=False)
class Sum(Combination):
    """The sum of kernels."""

    combine = operator.add

    def _scaled(self, factor: Any) -> Kernel:
        return Sum(tuple(part._scaled(factor) for part in self.parts))


@register
@dataclass(frozen=True, eq=False)
class Product(Combination):
    """The product of kernels."""

    combine = operator.mul

    def _scaled(self, factor: Any) -> Kernel:
        return Product((self.parts[0]._scaled(factor), *self.parts[1:]))


@register
@dataclass(frozen=True, eq=False)
class Selected(Kernel):
    """A kernel of one entry of the inputs."""

    kernel: Kernel
    key: Any = field(metadata={"static": True})

    def _checked(self, x: Any) -> Any:
        if isinstance(x, dict) and self.key in x:
            return {**x, self.key: self.kernel._checked(x[self.key])}
        if isinstance(x, tuple) and self.key in range(len(x)):
            return *x[: self.key], self.kernel._checked(x[self.key]), *x[self.key + 1 :]
        raise TypeError(f"This kernel needs a tuple or dictionary with the entry {self.key!r}.")

    def _pairs(self, x: Any, y: Any) -> Any:
        return self.kernel._pairs(x[self.key], None if y is None else y[self.key])

    def _matrix(self, pairs: Any) -> Array:
        return self.kernel._matrix(pairs)

    def _diagonal(self, x: Any) -> Array:
        return self.kernel._diagonal(x[self.key])

    @property
    def _is_oriented(self) -> bool:
        return self.kernel._is_oriented


@register
@dataclass(frozen=True, eq=False)
class Mapped(Kernel):
    """A kernel of ``features(x)``, whose parameters are learned along with the kernel's.

    Args:
        kernel: The kernel of the features.
        features: A pytree that maps a batch of examples, such as a ``jax.tree_util.Partial``.
    """

    kernel: Kernel
    features: Callable[[Any], Any]

    def _checked(self, x: Any) -> Any:
        return x

    def _matrix(self, pairs: Any) -> Array:
        return self.kernel(*(None if x is None else self.features(x) for x in pairs))

    def _diagonal(self, x: Any) -> Array:
        return self.kernel.diagonal(self.features(x))


@dataclass(frozen=True, eq=False)
class Stationary(Kernel):
    """A function of the distance between feature vectors."""

    lengthscale: Any = 1.0
    variance: Any = 1.0

    def _profile(self, squares: Array) -> Array:
        raise NotImplementedError

    def _checked(self, x: Any) -> Array:
        if isinstance(x, dict | tuple):
            raise TypeError("Pass an array of features, or choose an entry with kernel.on(key).")
        x = widened(as_inexact(x))
        shape = jnp.shape(self.lengthscale)
        if x.ndim == 0 or jnp.iscomplexobj(x) or shape not in ((), (math.prod(x.shape[1:]),)):
            raise ValueError(
                f"Features need real rows, and one length-scale or one for each column; got "
                f"{x.dtype} of shape {x.shape} and length-scales of shape {shape}."
            )
        return x

    def _pairs(self, x: Array, y: Array | None) -> Any:
        return (x, y) if jnp.ndim(self.lengthscale) else squared_distances(x, y)

    def _matrix(self, pairs: Any) -> Array:
        scale = as_inexact(self.lengthscale)
        if scale.ndim:
            scaled = jax.tree.map(lambda x: _rows(x) / scale[None].astype(x.dtype), pairs)
            squares = squared_distances(*scaled)
        else:
            squares = pairs * (scale**-2).astype(pairs.dtype)
        return as_inexact(self.variance).astype(squares.dtype) * self._profile(squares)

    def _diagonal(self, x: Array) -> Array:
        return jnp.full(len(x), self.variance, x.dtype)


@register
@dataclass(frozen=True, eq=False)
class RBF(Stationary):
    """``variance * exp(-r² / 2)``, where ``r`` is the distance in units of ``lengthscale``.

    An array of length-scales has one for each feature.

    Examples:
        >>> round(float(RBF(2.0)([[0.0], [2.0]])[0, 1]), 3)
        0.607
    """

    def _profile(self, squares: Array) -> Array:
        return jnp.exp(-squares / 2)


@register
@dataclass(frozen=True, eq=False)
class VectorMatern(Stationary):
    """The Matérn kernel on feature vectors, with ``nu`` fixed at 0.5, 1.5 or 2.5."""

    nu: float = field(default=2.5, metadata={"static": True})

    def __post_init__(self) -> None:
        check_choice("nu", self.nu, (0.5, 1.5, 2.5))

    def _profile(self, squares: Array) -> Array:
        return _matern(self.nu, squares)


@partial(jax.custom_jvp, nondiff_argnums=(0,))
def _matern(nu: float, squares: Array) -> Array:
    r = jnp.sqrt(2 * nu * squares)
    return (1 + r * ((nu > 1) + (nu > 2) / 3 * r)) * jnp.exp(-r)


@_matern.defjvp
def _matern_jvp(nu: float, primals: Any, tangents: Any) -> tuple[Array, Array]:
    """The root has no derivative at zero, but the smoother kernels do."""
    r = jnp.sqrt(2 * nu * primals[0])
    factor = 1 / jnp.where(r == 0, jnp.inf, r) if nu < 1 else 1 if nu < 2 else (1 + r) / 3
    return _matern(nu, *primals), -nu * factor * jnp.exp(-r) * tangents[0]


def _rows(x: Array) -> Array:
    return x.reshape(len(x), math.prod(x.shape[1:]))


@jax.jit
def squared_distances(x: Array, y: Array | None = None) -> Array:
    """Give those between the rows of ``x`` and ``y``. Rows equal up to rounding are at zero."""
    x, y = _rows(x), _rows(x if y is None else y)
    if x.shape[1] != y.shape[1]:
        raise ValueError(f"Inputs with {x.shape[1]} and {y.shape[1]} features cannot be compared.")
    if x.shape[1] <= FEW:
        start = jnp.zeros((len(x), len(y)), jnp.result_type(x, y))
        return sum(((a[:, None] - b[None]) ** 2 for a, b in zip(x.T, y.T, strict=True)), start)
    centre = lax.stop_gradient(y.mean(0, keepdims=True))  # Training examples, in a prediction.
    y = y - centre

    def from_row(row: Array) -> Array:
        row = row - centre[0]
        norms = (row**2).sum() + (y**2).sum(1)
        squares = norms - 2 * jnp.tensordot(row, y, (0, 1), precision="highest")
        return jnp.where(squares < 16 * jnp.finfo(squares.dtype).eps * norms, 0, squares)

    # A centred copy of many rows would take more memory than the result.
    return jax.vmap(from_row)(x) if len(x) <= 2 * ROWS else lax.map(from_row, x, batch_size=ROWS)

"""Responses as pytrees that can be added, multiplied and gathered into banks."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, fields, is_dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jgsp.engine.arrays import along_rows, as_inexact
from jgsp.filters.summary import brief, call


class Response:
    """A function of the eigenvalue whose parameters are leaves, so that Optax can train it.

    Calling one on points of shape ``S`` gives shape ``S`` or, for a bank, ``(*S, filters)``.
    Responses combine by ``+``, ``-`` and ``*`` with each other, with functions and with
    numbers. Python numbers stay fixed; arrays become parameters.
    """

    __array_ufunc__ = None  # NumPy then leaves `array * response` to the response.

    def __call__(self, lam: Any) -> Array:
        return self._gains(as_inexact(lam))

    def _gains(self, lam: Array) -> Array:
        raise NotImplementedError

    _is_monotone = False  # Then no narrow peak can hide between samples.
    _is_regular = False  # Then its derivatives have its singularities, and so about its order.
    _if_infinite = ""  # What to tell a user whose response is not finite, if more is known.

    @property
    def _jumps(self) -> bool:
        """Whether the response is known to be discontinuous."""
        return any(part._jumps for part in self._inner)

    @property
    def _has_corners(self) -> bool:
        """Whether it is, by its design, too rough for a polynomial to meet every tolerance."""
        return any(part._has_corners for part in self._inner)

    @property
    def _inner(self) -> tuple[Response, ...]:
        return ()

    def __add__(self, other: Any) -> Response:
        return Sum((self, as_response(other)))

    def __mul__(self, other: Any) -> Response:
        return Product((self, as_response(other)))

    def __neg__(self) -> Response:
        return self * -1

    def __sub__(self, other: Any) -> Response:
        return self + -as_response(other)

    def __rsub__(self, other: Any) -> Response:
        return -self + other

    __radd__, __rmul__ = __add__, __mul__

    def __repr__(self) -> str:
        return self._summary()

    def _summary(self) -> str:
        names: list[str] = [f.name for f in fields(self) if f.repr] if is_dataclass(self) else []
        return call(type(self).__name__, **{name: getattr(self, name) for name in names})


class Compound:
    """Responses for several operators at once, which :func:`jgsp.apply` and its like hand over to.

    Each method takes what stands in the operator's place, and that function's other arguments.
    """

    _apply: Callable[..., Array]
    _synthesize: Callable[..., Array]
    _invert: Callable[..., Array]
    _frame_bounds: Callable[..., tuple[Array, Array]]
    _whole: Callable[..., Any]  # Gives an operator or a basis for the same signals.


def register[Kind: type](kind: Kind) -> Kind:
    """Make a dataclass a pytree.

    JAX's own ``register_dataclass`` lets two classes with like fields compare equal, so that
    ``jit`` would now and then run a low-pass for a high-pass.
    """
    static = [f.name for f in fields(kind) if f.metadata.get("static")]
    leaves = [f.name for f in fields(kind) if f.name not in static]

    def flatten(self: Any) -> tuple[Any, Any]:
        keyed = [(jax.tree_util.GetAttrKey(name), getattr(self, name)) for name in leaves]
        return keyed, tuple(getattr(self, name) for name in static)

    def unflatten(settings: Any, values: Any) -> Any:
        return kind(**dict(zip([*static, *leaves], [*settings, *values], strict=True)))

    jax.tree_util.register_pytree_with_keys(kind, flatten, unflatten)
    if issubclass(kind, Response):
        kind.__repr__ = Response.__repr__  # type: ignore[method-assign]
    return kind


def as_response(value: Any) -> Response:
    """Wrap a function, a number, or a list of responses."""
    if isinstance(value, Response):
        return value
    if isinstance(value, list | tuple):
        return Bank(value)
    if isinstance(value, type):
        raise TypeError(f"{value.__name__} is a class. Call it with its parameters first.")
    if callable(value):
        is_pytree = not jax.tree_util.all_leaves([value])
        return Function(value if is_pytree else jax.tree_util.Partial(value))
    if isinstance(value, int | float | complex):
        return Constant(None, value)
    if hasattr(value, "dtype") and not hasattr(value, "todense"):
        return Constant(as_inexact(value), None)
    raise TypeError(
        f"A response must be a function of the eigenvalue, not {type(value).__name__}. "
        "The order of arguments is apply(response, operator, signal)."
    )


def added(first: Array, second: Array) -> Array:
    """Add two arrays, of which either may end in a bank's axes that the other lacks."""
    return along_rows(first, second) + along_rows(second, first)


def against(lam: Array, *parameters: Any) -> tuple[Array, ...]:
    """Broadcast points against parameters, whose axes become those of a bank."""
    arrays = [as_inexact(parameter) for parameter in parameters]
    bank = jnp.broadcast_shapes(*(array.shape for array in arrays))
    shape = lam.shape + bank
    points = jnp.broadcast_to(lam.reshape(lam.shape + (1,) * len(bank)), shape)
    return points, *(jnp.broadcast_to(array, shape) for array in arrays)


@register
@dataclass(frozen=True, eq=False)
class Function(Response):
    """A plain function as a response."""

    function: Callable[[Array], Any]

    def _gains(self, lam: Array) -> Array:
        gains = as_inexact(self.function(lam))
        if gains.ndim and gains.shape[: lam.ndim] != lam.shape:
            raise ValueError(
                f"Given eigenvalues of shape {lam.shape}, the response returned {gains.shape}. "
                "It must keep their shape; a bank appends an axis, as in lam[..., None] * scales."
            )
        return gains if gains.ndim else jnp.broadcast_to(gains, lam.shape)

    @property
    def _jumps(self) -> bool:
        return jnp.issubdtype(jnp.result_type(self.function(as_inexact(np.ones(7)))), np.bool_)

    def _summary(self) -> str:
        function = getattr(self.function, "func", self.function)
        return getattr(function, "__name__", type(function).__name__)


@register
@dataclass(frozen=True, eq=False)
class Constant(Response):
    """A gain that is either a parameter or fixed."""

    parameter: Array | None
    fixed: complex | None = field(metadata={"static": True})

    @property
    def value(self) -> Array:
        return as_inexact(self.parameter if self.fixed is None else self.fixed)

    def _gains(self, lam: Array) -> Array:
        return against(lam, self.value)[1]

    def _summary(self) -> str:
        return brief(self.parameter if self.fixed is None else self.fixed)


@dataclass(frozen=True, eq=False)
class Combination(Response):
    """A response made of others."""

    parts: tuple[Response, ...]

    def combine(self, values: list[Array], leading: int) -> Array:
        """Combine the parts' values, whose axes from ``leading`` on are those of a bank."""
        raise NotImplementedError

    def _gains(self, lam: Array) -> Array:
        return self.combine([part(lam) for part in self.parts], lam.ndim)

    @property
    def _inner(self) -> tuple[Response, ...]:
        return self.parts


@register
@dataclass(frozen=True, eq=False)
class Sum(Combination):
    """The sum of two responses."""

    def combine(self, values: list[Array], leading: int) -> Array:
        return added(*values)

    def _summary(self) -> str:
        first, second = map(repr, self.parts)
        if first.endswith(" * -1"):  # That is how a difference is kept.
            first, second = second, first
        sign = "-" if second.endswith(" * -1") else "+"
        return f"({first} {sign} {second.removesuffix(' * -1')})"


@register
@dataclass(frozen=True, eq=False)
class Product(Combination):
    """The product of two responses."""

    def combine(self, values: list[Array], leading: int) -> Array:
        return along_rows(*values) * along_rows(*values[::-1])

    def _summary(self) -> str:
        return " * ".join(map(repr, self.parts))


@jax.tree_util.register_pytree_node_class
class Bank(Combination):
    """Several responses that share one recurrence; applying them appends an axis for them.

    A list passed to :func:`jgsp.apply` is a bank too. Banks within a bank are laid end to end.
    """

    def __init__(self, responses: Iterable[Any]) -> None:
        super().__init__(tuple(map(as_response, responses)))
        if not self.parts:
            raise ValueError("A bank needs at least one response.")

    def combine(self, values: list[Array], leading: int) -> Array:
        columns = [
            v[..., None] if v.ndim == leading else jax.lax.collapse(v, leading) for v in values
        ]
        return jnp.concatenate(columns, axis=-1)

    def tree_flatten(self) -> tuple[Any, None]:
        return self.parts, None

    @classmethod
    def tree_unflatten(cls, _: None, parts: Any) -> Bank:
        bank = object.__new__(cls)
        Combination.__init__(bank, tuple(parts))
        return bank

    def __repr__(self) -> str:
        return call("Bank", list(self.parts))

"""Rational (ARMA) responses."""

from typing import Any

import jax
from jax import Array

from jgsp.engine.arrays import along_rows
from jgsp.filters.polynomial import Polynomial
from jgsp.filters.response import Response


@jax.tree_util.register_pytree_node_class
class Rational(Response):
    """The ARMA filter ``numerator(λ) / denominator(λ)``.

    Where no Chebyshev series serves, as on directed operators or beside a pole,
    :func:`jgsp.apply` solves a linear system for it.

    Args:
        numerator: A :class:`Polynomial`, or the coefficients of ``1, λ, λ², ...``.
        denominator: The same. Further axes of either make a bank.

    Examples:
        >>> Rational([0, 1], [1, 1])([0, 1, 3]).tolist()
        [0.0, 0.5, 0.75]
    """

    def __init__(self, numerator: Any, denominator: Any) -> None:
        self.numerator, self.denominator = (
            part if isinstance(part, Polynomial) else Polynomial(part, "monomial")
            for part in (numerator, denominator)
        )

    def _gains(self, lam: Array) -> Array:
        above, below = self.numerator(lam), self.denominator(lam)
        return along_rows(above, below) / along_rows(below, above)

    def tree_flatten(self) -> tuple[Any, None]:
        return (self.numerator, self.denominator), None

    @classmethod
    def tree_unflatten(cls, _: None, parts: Any) -> Rational:
        self = object.__new__(cls)
        self.numerator, self.denominator = parts
        return self

    def __repr__(self) -> str:
        return f"Rational({self.numerator!r}, {self.denominator!r})"

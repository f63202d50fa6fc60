"""Polynomial responses, which are applied exactly."""

from typing import Any, Literal, get_args

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jgsp.engine import families, fit
from jgsp.engine.arguments import check_choice
from jgsp.engine.arrays import as_inexact
from jgsp.engine.tracing import is_traced
from jgsp.filters.response import Combination, Constant, Product, Response
from jgsp.filters.summary import call

Family = Literal["chebyshev", "bernstein", "jacobi", "monomial"]


@jax.tree_util.register_pytree_node_class
class Polynomial(Response):
    """The response ``Σ coefficients[k] Pₖ(λ)``. It is never truncated.

    With ``z`` running from -1 to 1 and ``u`` from 0 to 1 across the domain, ``Pₖ`` is:

    - ``"chebyshev"``: ``Tₖ(z)``; the first coefficient is not halved.
    - ``"bernstein"``: ``C(K, k) uᵏ (1 - u)ᴷ⁻ᵏ``.
    - ``"jacobi"``: ``Pₖ^(alpha, beta)(z)``; by default, Legendre's.
    - ``"monomial"``: ``λᵏ``, with no domain.

    Args:
        coefficients: Shape ``(K + 1,)``; further axes make a bank.
        basis: The family.
        domain: Two numbers that enclose the spectrum, such as ``(0, 2)``.
        alpha: The first parameter of Jacobi's family.
        beta: The second.

    The coefficients are what an optimiser trains. The domain, ``alpha`` and ``beta`` are
    differentiated too, but only where they are computed from traced values.

    Examples:
        >>> Polynomial([1, 2], domain=(0, 2))([0, 1, 2]).tolist()
        [-1.0, 1.0, 3.0]
    """

    def __init__(
        self,
        coefficients: Any,
        basis: Family = "chebyshev",
        *,
        domain: Any = None,
        alpha: Any = 0.0,
        beta: Any = 0.0,
    ) -> None:
        check_choice("basis", basis, get_args(Family))
        if basis == "monomial" and domain is not None:
            raise ValueError("Monomials are powers of λ itself, and take no domain.")
        if basis != "monomial" and (domain is None or len(domain) != 2):
            raise ValueError(
                f"A {basis} polynomial needs domain=(low, high) around the spectrum, such as "
                "(0, 2) for a normalised Laplacian or (0, jgsp.lambda_max(L))."
            )
        if any(map(np.ndim, (alpha, beta, *(() if domain is None else domain)))):
            raise ValueError("alpha, beta and each end of the domain must be single numbers.")
        self.coefficients, self.basis = as_inexact(coefficients), basis
        if self.coefficients.shape[:1] in ((), (0,)):
            raise ValueError(
                f"coefficients needs shape (K + 1, ...), not {self.coefficients.shape}."
            )
        self.alpha, self.beta = _fixed(alpha), _fixed(beta)
        self.domain: Any = None if domain is None else (_fixed(domain[0]), _fixed(domain[1]))
        if (
            self.domain
            and not is_traced(self.domain)
            and not -np.inf < self.domain[0] < self.domain[1] < np.inf
        ):
            raise ValueError(f"domain must be finite and rising, not {self.domain}.")
        fixed = [value for value in (self.alpha, self.beta) if isinstance(value, float)]
        if not all(value >= -1 for value in fixed) or fixed == [-1, -1]:
            raise ValueError(
                f"alpha and beta must be at least -1, and not both -1, but are {alpha} and {beta}."
            )

    def _chebyshev(self, dtype: Any) -> Array:
        """Give the coefficients of the same polynomial in Chebyshev's family, on its domain."""
        coefficients = self.coefficients.astype(jnp.promote_types(self.coefficients.dtype, dtype))
        if self.basis == "bernstein":
            return families.bernstein_to_chebyshev(coefficients)
        if self.basis == "jacobi":
            return families.jacobi_to_chebyshev(coefficients, self.alpha, self.beta)
        return coefficients

    def _gains(self, lam: Array) -> Array:
        if self.domain is None:
            return families.monomial_values(self.coefficients, lam)
        low, high = self.domain
        z = (2 * lam - low - high) / (high - low)
        return families.chebyshev_values(self._chebyshev(lam.real.dtype), z)

    def _on_fixed_domain(self, dtype: Any) -> Array:
        """Give Chebyshev coefficients that also carry the derivatives in the domain."""
        coefficients = self._chebyshev(dtype)
        if not is_traced(self.domain):
            return coefficients
        moving = _resampled(self, len(coefficients), jnp.asarray(self.domain, dtype))
        return lax.stop_gradient(coefficients) + (moving - lax.stop_gradient(moving))

    def tree_flatten(self) -> tuple[Any, Any]:
        settings = self.alpha, self.beta, *(self.domain or ())
        fixed = tuple(value if isinstance(value, float) else None for value in settings)
        free = tuple(None if isinstance(value, float) else value for value in settings)
        return (self.coefficients, free), (self.basis, fixed)

    @classmethod
    def tree_unflatten(cls, static: Any, leaves: Any) -> Polynomial:
        self = object.__new__(cls)
        (self.basis, fixed), (self.coefficients, free) = static, leaves
        settings = (b if a is None else a for a, b in zip(fixed, free, strict=True))
        self.alpha, self.beta, *domain = settings
        self.domain = tuple(domain) or None
        return self

    def __repr__(self) -> str:
        family = {"alpha": self.alpha, "beta": self.beta} if self.basis == "jacobi" else {}
        return call("Polynomial", self.coefficients, self.basis, domain=self.domain, **family)


def _fixed(value: Any) -> Any:
    return value if is_traced(value) else float(value)


def _resampled(response: Response, terms: int, domain: Array) -> Array:
    return fit.interpolate(response(fit.sample_points(lax.stop_gradient(domain), terms)), terms)


def is_polynomial(response: Response) -> bool:
    """Tell whether a response is made of polynomials and constants alone."""
    if isinstance(response, Combination):
        return all(map(is_polynomial, response.parts))
    return isinstance(response, Polynomial | Constant)


def multiplied_out(response: Response, dtype: Any) -> Polynomial | None:
    """Make one polynomial of several, unless their domains differ: a wider one would round more."""
    if isinstance(response, Polynomial):
        return response
    if isinstance(response, Constant):
        return Polynomial(response.value[None], "monomial")
    assert isinstance(response, Combination)
    parts = [part for item in response.parts if (part := multiplied_out(item, dtype))]
    domains = [part.domain for part in parts if len(part.coefficients) > 1]
    labels = {tuple(id(end) if is_traced(end) else end for end in ends or ()) for ends in domains}
    if len(parts) < len(response.parts) or len(labels) > 1:
        return None
    lengths = [len(part.coefficients) for part in parts]
    terms = sum(lengths) - 1 if isinstance(response, Product) else max(lengths)
    if domains and domains[0]:
        domain = tuple(lax.stop_gradient(end) if is_traced(end) else end for end in domains[0])
        return Polynomial(_resampled(response, terms, jnp.asarray(domain, dtype)), domain=domain)

    def placed(values: Array, start: int) -> Array:
        return jnp.pad(
            values, [(start, terms - start - len(values))] + [(0, 0)] * (values.ndim - 1)
        )

    columns = [part.coefficients for part in parts]
    if not isinstance(response, Product):
        return Polynomial(response.combine([placed(c, 0) for c in columns], 1), "monomial")
    short, long = sorted(columns, key=len)
    rows = (placed(response.combine([short[k : k + 1], long], 1), k) for k in range(len(short)))
    return Polynomial(sum(rows), "monomial")

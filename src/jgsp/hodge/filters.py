"""Filters with a response of its own for each part of the Hodge decomposition."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jgsp.engine.arrays import along_rows, quotient, working_dtype
from jgsp.engine.padding import in_numpy_if_small
from jgsp.engine.tracing import in_any_member, is_traced, known, nan_unless, require
from jgsp.filters import apply, mexican_hat
from jgsp.filters.frames import as_coefficients, frame_bounds, invert, synthesize
from jgsp.filters.probes import parameter_probes
from jgsp.filters.response import Bank, Compound, Response, added, as_response, register
from jgsp.hodge.bases import HodgeBasis
from jgsp.hodge.complex import Complex, check_complex
from jgsp.hodge.decomposition import parts_of
from jgsp.hodge.operators import laplacian
from jgsp.hodge.unions import refuse_union
from jgsp.spectral import Basis

PARTS = "gradient", "curl", "harmonic"
_LAPLACIANS: dict[str, Any] = {"gradient": "lower", "curl": "upper"}


@jax.tree_util.register_pytree_node_class
class Filter(Compound):
    """A response for each part of a signal of rank ``k``. Its parameters are leaves.

    :func:`jgsp.apply` and the functions for frames, such as :func:`jgsp.invert`, take it with a
    :class:`Complex` or a :class:`HodgeBasis` in the operator's place.

    Args:
        gradient: A response of the lower Laplacian's eigenvalue, or a number. ``None`` drops
            the part.
        curl: The same for the upper Laplacian.
        harmonic: A number, or a response of which only the value at zero counts.
        k: The rank of the signals.
        separate: Lay the filtered parts end to end along a last axis, instead of adding them up.

    Examples:
        >>> triangle = Complex.from_triangles([(0, 1, 2)])
        >>> y = apply(Filter(gradient=0, curl=lambda lam: lam), triangle, [1, 0, 0])
        >>> print(np.round(y.tolist(), 4))
        [ 1. -1.  1.]
    """

    def __init__(
        self,
        gradient: Any = 1,
        curl: Any = 1,
        harmonic: Any = 1,
        *,
        k: int = 1,
        separate: bool = False,
    ) -> None:
        given = gradient, curl, harmonic
        if all(part is None for part in given):
            raise ValueError("A filter needs a response for at least one part.")
        self.gradient, self.curl, self.harmonic = (
            None if part is None else as_response(part) for part in given
        )
        self.k, self.separate = k, bool(separate)

    @property
    def parts(self) -> tuple[str, ...]:
        """The part that each slice of a separate filter's result belongs to."""
        return tuple(name for name, r in self._given.items() for _ in range(_at_zero(r).size))

    @property
    def _given(self) -> dict[str, Response]:
        return {name: part for name in PARTS if (part := getattr(self, name)) is not None}

    def _combined(self, pieces: list[Array], leading: int) -> Array:
        if self.separate:
            return Bank(self._given.values()).combine(pieces, leading)
        return reduce(added, in_numpy_if_small(*pieces))

    def _apply(self, target: Any, x: Any, **options: Any) -> Array:
        if isinstance(target, HodgeBasis):
            return apply(*self._on(target), x, **options)
        x = _checked(target)._signal(x, self.k)

        def filtered(name: str, x: Array) -> Array:
            if name == "harmonic":
                return _times(x, _at_zero(self._given[name], x.dtype))
            return apply(getattr(self, name), self._operator(target, name), x, **options)

        def parts() -> Any:
            return parts_of(target, x, self.k, options["tol"])

        if self.separate:
            found = parts()
            return self._combined([filtered(n, getattr(found, n)) for n in self._given], x.ndim)

        # Each Laplacian is zero on the other parts, so only gains that differ at zero need solves.
        gradient, curl, harmonic = (as_response(getattr(self, name) or 0) for name in PARTS)
        gains = [_at_zero(response, x.dtype) for response in (gradient, curl, harmonic)]
        pieces = [filtered(name, x) for name in _LAPLACIANS if name in self._given]
        x, *gains = in_numpy_if_small(x, *gains)
        jumps = [self._combined([gain, -gains[2]], 0) for gain in gains[:2]]
        pieces.append(_times(x, self._combined([-jumps[0], -gains[1]], 0)))

        def corrections(parts: Any) -> Array:
            return self._combined(list(map(_times, parts[:2], jumps, strict=True)), x.ndim)

        is_needed = jumps[0].any() | jumps[1].any()
        if is_traced(gains):  # A jump that is zero may still have a derivative.
            is_needed = _may_jump(Bank([gradient - harmonic, curl - harmonic]), x.dtype)
        if known(is_needed) is None and target.num_graphs > 1:  # A union has no decomposition.
            pieces = [nan_unless(~is_needed, piece) for piece in pieces]
        elif known(is_needed) is None:
            zeros = [jnp.zeros_like(x)] * 2
            branches = lambda: corrections(parts()), lambda: corrections(zeros)
            pieces.append(lax.cond(in_any_member(is_needed), *branches))
        elif is_needed:
            pieces.append(corrections(parts()))
        return jax.device_put(self._combined(pieces, x.ndim))

    def _synthesize(self, target: Any, coefficients: Any, **options: Any) -> Array:
        if isinstance(target, HodgeBasis):
            return synthesize(*self._on(target), coefficients, **options)
        weights = _checked(target).weights(self.k)
        pieces = self._pulled_back(synthesize, target, coefficients, options)
        weights = along_rows(weights, pieces).astype(pieces.dtype)
        return weights[..., 0] * self._projected(target, quotient(pieces, weights), options)

    def _invert(self, target: Any, coefficients: Any, **options: Any) -> Array:
        if isinstance(target, HodgeBasis):
            return invert(*self._on(target), coefficients, **options)
        missing = [name for name in _present(_checked(target), self.k) if name not in self._given]
        if missing and not options["pseudo"]:
            raise ValueError(
                f"This filter drops the {missing[0]} part. Pass pseudo=True to recover the rest."
            )
        pieces = self._pulled_back(invert, target, coefficients, options)
        return self._projected(target, pieces, options)

    def _pulled_back(
        self, function: Callable[..., Array], complex_: Complex, c: Any, options: dict[str, Any]
    ) -> Array:
        """Undo each response on its own slices of the coefficients; stack the results last."""
        c = as_coefficients(c, _Signed(self, 1.0), complex_.sizes[complex_._rank(self.k)])
        pieces, start = [], 0
        for name, response in self._banks().items():
            shape, own = _at_zero(response).shape, c
            if self.separate:
                own = c[..., start : (start := start + int(np.prod(shape)))]
                own = own.reshape(*own.shape[:-1], *shape)
            pieces.append(function(response, self._operator(complex_, name), own, **options))
        return jnp.stack(pieces, axis=-1)

    def _banks(self) -> dict[str, Response]:
        """Give all that acts on each part, as a response of that part's Laplacian."""
        banks = self._given
        if self.harmonic is not None:
            banks["harmonic"] = as_response(_at_zero(self.harmonic, float))
        if self.separate:
            return banks
        ones = as_response(np.ones(_at_zero(_Signed(self, 1.0)).shape, np.float32))
        return {name: bank * ones for name, bank in banks.items()}

    def _frame_bounds(self, target: Any) -> tuple[Array, Array]:
        if isinstance(target, HodgeBasis):
            return frame_bounds(*self._on(target))
        banks = self._banks()
        bounds = jnp.array(
            [
                frame_bounds(banks.get(name, 0), self._operator(target, name))
                for name in _present(_checked(target), self.k)
            ]
        )
        return bounds[:, 0].min(), bounds[:, 1].max()

    def _whole(self, target: Any) -> Any:
        return target if isinstance(target, Basis) else laplacian(_checked(target), self.k)

    def _projected(self, complex_: Complex, pieces: Array, options: dict[str, Any]) -> Array:
        found = parts_of(complex_, pieces, self.k, options["tol"])
        return reduce(operator.add, (getattr(found, n)[..., i] for i, n in enumerate(self._given)))

    def _operator(self, complex_: Complex, name: str) -> Any:
        return laplacian(complex_, self.k, _LAPLACIANS.get(name, "lower"))

    def _on(self, basis: HodgeBasis) -> tuple[Response, Basis]:
        """Give this filter as one response of the signed operator, and that operator's basis."""
        if basis.k != self.k:
            raise ValueError(f"The basis is of rank {basis.k}. Make the filter with k={basis.k}.")
        message = "This basis cuts through its last eigenspace. Choose another count."
        vectors = require(~basis.cuts_eigenspace, message, basis.eigenvectors)
        values = basis.eigenvalues * basis._signs.astype(basis.eigenvalues.dtype)
        top = lax.stop_gradient(basis.eigenvalues).max(initial=0)
        fields = basis.frequencies, basis.mask, basis.dual, basis._signed, basis.cuts_eigenspace
        return _Signed(self, jnp.where(top > 0, top, 1)), Basis(values, vectors, *fields)

    def tree_flatten(self) -> tuple[Any, Any]:
        return (self.gradient, self.curl, self.harmonic), (self.k, self.separate)

    @classmethod
    def tree_unflatten(cls, settings: Any, parts: Any) -> Filter:
        self = object.__new__(cls)
        (self.gradient, self.curl, self.harmonic), (self.k, self.separate) = parts, settings
        return self

    def __repr__(self) -> str:
        return f"Filter({', '.join(f'{n}={r!r}' for n, r in self._given.items())}, k={self.k})"


@register
@dataclass(frozen=True, eq=False)
class _Signed(Response):
    """A filter as a function that has the gradient's response above zero and the curl's below."""

    filter: Filter
    elsewhere: Any  # An eigenvalue to show a response off its own part, since zero may be a pole.

    def _gains(self, lam: Array) -> Array:
        pieces = []
        for name, response in self.filter._given.items():
            sign = {"gradient": 1, "curl": -1, "harmonic": 0}[name]
            is_own = jnp.sign(lam) == sign
            gains = response(jnp.where(is_own, sign * lam, abs(sign) * self.elsewhere))
            pieces.append(jnp.where(along_rows(is_own, gains), gains, 0))
        return self.filter._combined(pieces, lam.ndim)


def _checked(target: Any) -> Complex:
    if not isinstance(target, Complex):
        raise TypeError(
            "A hodge.Filter needs both parts of the Laplacian. Pass the complex itself or its "
            f"hodge.fourier_basis, not {type(target).__name__}."
        )
    return check_complex(target)


def _present(complex_: Complex, k: int) -> list[str]:
    return [
        n for n, exists in zip(PARTS, (k > 0, k < complex_.dimension, True), strict=True) if exists
    ]


def _at_zero(response: Response, dtype: Any = np.float32) -> Array:
    with jax.ensure_compile_time_eval():
        return response(np.zeros(1, working_dtype(jnp.result_type(dtype))))[0]


def _times(x: Array, gains: Array) -> Array:
    """Scale a signal by a gain, or by each of a bank's."""
    x, gains = in_numpy_if_small(x, gains)
    y = x.reshape(x.shape + (1,) * gains.ndim) * gains.reshape((1,) * x.ndim + gains.shape)
    return y if jnp.iscomplexobj(y) else y.astype(x.dtype)


def _may_jump(jumps: Response, dtype: Any) -> Array:
    """Tell whether these responses, or their derivatives in parameters, are not zero at zero."""
    with jax.ensure_compile_time_eval():
        zero = jnp.zeros(1, working_dtype(dtype))
        values = [jumps(zero), *(parameter_probes(jumps, zero) or ())]
        return jnp.stack([(lax.stop_gradient(value) != 0).any() for value in values]).any()


def hodgelets(
    complex: Complex, k: int = 1, num_filters: int = 6, design: Callable[..., Any] = mexican_hat
) -> Filter:
    """Make a low-pass and multi-scale wavelets for each part (Roddenberry et al. 2022).

    The gradient and the curl each get ``design(laplacian, num_filters)``, laid over their own
    spectrum, with trainable scales. The harmonic part, which has no scales, gets one slice.

    Examples:
        >>> hodgelets(Complex.from_triangles([(0, 1, 2)]), num_filters=2).parts
        ('gradient', 'gradient', 'curl', 'curl', 'harmonic')
    """
    present = _present(check_complex(complex), complex._rank(k))
    refuse_union(complex, "One bank of Hodgelets")
    banks = (
        design(laplacian(complex, k, part), num_filters) if name in present else None
        for name, part in _LAPLACIANS.items()
    )
    return Filter(*banks, k=k, separate=True)

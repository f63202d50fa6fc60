"""Filter banks that are laid out over an operator's spectrum, from 0 to its ``lambda_max``.

Their scales are stored as logarithms, so that training keeps them positive and in proportion.
"""

import numbers
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from jgsp.engine.arguments import count
from jgsp.engine.arrays import as_inexact
from jgsp.engine.tracing import eager_unless_traced, is_traced, known, require
from jgsp.filters.designs import Design
from jgsp.filters.response import against, register
from jgsp.filters.routes import operator_of
from jgsp.filters.summary import call
from jgsp.operators import as_operator, lambda_max


def spectrum_top(operator: Any) -> Array:
    """Give the ``lambda_max`` that a design is scaled by; a number stands for itself."""
    if isinstance(operator, numbers.Real) or getattr(operator, "shape", None) == ():
        with eager_unless_traced(operator):
            return positive(operator, "lambda_max")
    operator = as_operator(operator_of(operator))
    spanned = known(operator._attained)
    is_indefinite = spanned is not None and spanned[0] < -1e-3 * spanned[1]
    if operator.shift or is_indefinite or not operator._matrix.reversible:
        raise ValueError(
            "This design needs a spectrum that rises from 0, which an adjacency or a directed "
            "operator lacks. Use a Laplacian; for directed edges, the magnetic one."
        )
    operator._refuse_union("One lambda_max", ", or pass a number in place of the operator")
    with eager_unless_traced(operator):
        top = lambda_max(operator).reshape(())
        return jnp.where(top <= 0, 1, top)  # Without edges, any scale will do.


def positive(value: Any, name: str) -> Array:
    """Check an argument whose entries must be positive and finite."""
    value = as_inexact(value)
    message = f"{name} must be positive and finite."
    return require(((value > 0) & (value < np.inf)).all(), message, value)


@dataclass(frozen=True, eq=False)
class _Scaled(Design):
    log_scales: Array
    _is_monotone = False

    @property
    def scales(self) -> Array:
        """What λ is multiplied by, from the coarsest wavelet to the finest."""
        return jnp.exp(self.log_scales)

    def _scaled(self, lam: Array) -> Array:
        return jnp.multiply(*against(lam, self.scales))

    def _named(self, name: str, **settings: Any) -> str:
        logs: Any = self.log_scales
        if not isinstance(logs, Array | np.ndarray):  # JAX also builds banks of placeholders.
            return call(name, log_scales=logs)
        return call(name, **settings, scales=logs if is_traced(logs) else np.exp(logs))

    @property
    def _size(self) -> int:
        return sum(np.shape(self.log_scales)[-1:]) + 1


def _log_scales(top: Array, num_filters: int | None, scales: Any, usual: Any) -> Array:
    """Take the given scales, or else ``usual(number of scales) / top``."""
    if scales is None:
        relative = usual(count(6 if num_filters is None else num_filters, "num_filters", 2) - 1)
        return np.log(relative).astype(top.dtype) - jnp.log(top)[None]
    scales = positive(scales, "scales")
    if scales.ndim != 1 or not len(scales) or num_filters not in (None, len(scales) + 1):
        raise ValueError(
            f"scales needs one entry for each filter but the low-pass, not shape {scales.shape}."
        )
    return jnp.log(scales)


def _spline(u: Array) -> Array:
    cubic = 1 + (u - 1) * (u - 2) * (u - 3)
    return jnp.where(u < 1, u**2, jnp.where(u < 2, cubic, 4 / jnp.maximum(u, 1) ** 2))


@register
@dataclass(frozen=True, eq=False)
class Wavelets(_Scaled):
    """A low-pass, and one band-pass at several scales (Hammond, Vandergheynst, Gribonval 2011)."""

    log_cutoff: Array
    is_spline: bool = field(metadata={"static": True})
    normalized: bool = field(metadata={"static": True})

    @property
    def _has_corners(self) -> bool:
        return self.is_spline

    def _gains(self, lam: Array) -> Array:
        u, height = self._scaled(lam), 1 + 2 / 27**0.5 if self.is_spline else 1.2 / np.e
        bands = _spline(u) if self.is_spline else u * jnp.exp(-u)
        if self.normalized:
            bands *= against(lam, jnp.sqrt(self.scales))[1]
        low = height * jnp.exp(-((lam * jnp.exp(-self.log_cutoff)) ** 4))
        return jnp.concatenate([low[..., None], bands], -1)

    def _summary(self) -> str:
        name = "spline" if self.is_spline else "mexican_hat"
        return self._named(name, num_filters=self._size, normalized=self.normalized or None)


def _wavelets(
    operator: Any, num_filters: Any, scales: Any, span: float, *, is_spline: bool, normalized: bool
) -> Wavelets:
    top = spectrum_top(operator)
    if not 1 <= span < np.inf:
        raise ValueError(f"span must be a finite number of at least 1, not {span}.")
    with eager_unless_traced(top, scales):
        log_scales = _log_scales(top, num_filters, scales, partial(np.geomspace, 2 * span, 1))
        cutoff = (0.6 if is_spline else 0.4) / float(span) * top
        return Wavelets(log_scales, jnp.log(cutoff), is_spline, bool(normalized))


def mexican_hat(
    operator: Any,
    num_filters: int | None = None,
    *,
    scales: Any = None,
    span: float = 20,
    normalized: bool = False,
) -> Wavelets:
    """Make a low-pass and the wavelets ``u exp(-u)``, with ``u = scale λ``.

    Args:
        operator: An operator, a basis, or a number to take for ``lambda_max``.
        num_filters: The low-pass counts as one. By default 6.
        scales: By default, spaced logarithmically from ``2 span / λmax`` down to ``1 / λmax``.
        span: ``λmax`` over the eigenvalue below which the low-pass takes over.
        normalized: Multiply each wavelet by the square root of its scale.

    Examples:
        >>> mexican_hat(2.0, 3).scales.round(3).tolist()
        [20.0, 0.5]
    """
    return _wavelets(operator, num_filters, scales, span, is_spline=False, normalized=normalized)


def spline(
    operator: Any, num_filters: int | None = None, *, scales: Any = None, span: float = 20
) -> Wavelets:
    """Make wavelets that join ``u²`` to ``4 / u²`` by a cubic; see :func:`mexican_hat`."""
    return _wavelets(operator, num_filters, scales, span, is_spline=True, normalized=False)


def _meyer_turn(u: Array) -> Array:
    s = 2 * u - 1  # In u itself, the polynomial's large terms would cancel.
    return (1 + s * (35 + s**2 * (-35 + s**2 * (21 - 5 * s**2))) / 16) / 2


def _simple_turn(u: Array) -> Array:
    rise = jnp.sin(np.pi / 2 * u) ** 2
    return 2 / np.pi * jnp.arctan2(rise, jnp.cos(np.pi / 2 * u) * jnp.sqrt(1 + rise))


_EDGES: dict[str, tuple[float, float, Callable[[Array], Array]]] = {
    "meyer": (2 / 3, 4 / 3, _meyer_turn),
    "simple_tight": (1 / 4, 1 / 2, _simple_turn),
    "held": (1, 2, lambda u: u**2 * (3 - 2 * u)),
    "papadakis": (1, 5 / 3, lambda u: u),
    "simoncelli": (1, 2, lambda u: jnp.log2(1 + u)),
}
"""Where a band starts and stops handing over to the next, and the quarter turn between."""


@register
@dataclass(frozen=True, eq=False)
class Cascade(_Scaled):
    """Bands that each split what the finer ones left into a cosine and a sine.

    The squares add up to 1 whatever the scales are, so the frame stays tight in training.
    """

    family: str = field(metadata={"static": True})
    degree: int = field(default=0, metadata={"static": True})

    @property
    def _has_corners(self) -> bool:
        return self.family != "regular"

    def _turns(self, u: Array) -> Array:
        if self.family == "regular":
            for _ in range(max(self.degree - 1, min(self.degree, 1))):
                u = jnp.sin(np.pi / 2 * u) ** 2
            return u
        start, stop, turn = _EDGES[self.family]
        return turn(jnp.clip((u - start) / (stop - start), 0, 1))

    def _gains(self, lam: Array) -> Array:
        angles = np.pi / 2 * self._turns(self._scaled(lam))
        left, bands = jnp.ones_like(angles[..., 0]), []
        for angle in jnp.moveaxis(angles, -1, 0)[::-1]:
            bands.append(left * jnp.sin(angle))
            left *= jnp.cos(angle)
        return jnp.stack([left, *bands[::-1]], -1)

    def _summary(self) -> str:
        return self._named(self.family, num_filters=self._size, degree=self.degree or None)


def _dyadic(family: str, finest: float, operator: Any, num_filters: Any, scales: Any) -> Cascade:
    top = spectrum_top(operator)
    with eager_unless_traced(top, scales):
        logs = _log_scales(top, num_filters, scales, lambda n: finest * 2.0 ** np.arange(n)[::-1])
        return Cascade(logs, family)


def meyer(operator: Any, num_filters: int | None = None, *, scales: Any = None) -> Cascade:
    """Make Meyer's tight frame, in octaves (Leonardi and Van De Ville 2011).

    The arguments are those of :func:`mexican_hat`. Scales halve down to ``4 / (3 λmax)``.

    Examples:
        >>> print((meyer(2.0)([0.0, 0.3, 1.7]) ** 2).sum(axis=1).round(5))
        [1. 1. 1.]
    """
    return _dyadic("meyer", 4 / 3, operator, num_filters, scales)


def simple_tight(operator: Any, num_filters: int | None = None, *, scales: Any = None) -> Cascade:
    """Make a tight frame like :func:`meyer`, with edges that rise as a squared sine."""
    return _dyadic("simple_tight", 1 / 2, operator, num_filters, scales)


def _two_bands(family: str, operator: Any, a: Any, degree: int = 0) -> Cascade:
    top = spectrum_top(operator)
    with eager_unless_traced(top, a):
        return Cascade(jnp.log(2 / (positive(a, "a") * top)).reshape(1), family, degree)


def held(operator: Any, a: Any = 2 / 3) -> Cascade:
    """Make Held's tight pair, which hands over from ``a λmax / 2`` to twice that."""
    return _two_bands("held", operator, a)


def papadakis(operator: Any, a: Any = 0.75) -> Cascade:
    """Make Papadakis' tight pair, which hands over from ``a λmax / 2`` to 5/3 of that."""
    return _two_bands("papadakis", operator, a)


def simoncelli(operator: Any, a: Any = 2 / 3) -> Cascade:
    """Make Simoncelli's tight pair, which hands over from ``a λmax / 2`` to twice that."""
    return _two_bands("simoncelli", operator, a)


def regular(operator: Any, degree: int = 3) -> Cascade:
    """Make a smooth tight pair that crosses at ``λmax / 2``, more steeply as ``degree`` grows."""
    return _two_bands("regular", operator, 2.0, count(degree, "degree"))


@register
@dataclass(frozen=True, eq=False)
class Translates(_Scaled):
    """Copies of one window at even steps, of which ``overlap`` cover each eigenvalue."""

    num_filters: int = field(metadata={"static": True})
    overlap: int = field(metadata={"static": True})
    is_itersine: bool = field(metadata={"static": True})
    _has_corners = True

    def _gains(self, lam: Array) -> Array:
        steps = np.arange(1, self.num_filters + 1, dtype=lam.dtype) / self.overlap
        u = jnp.subtract(*against(self._scaled(lam)[..., 0], steps))
        window = jnp.sin(np.pi * jnp.clip(u, -1, 0)) ** 2
        return (
            (2 / self.overlap) ** 0.5 * jnp.sin(np.pi / 2 * window) if self.is_itersine else window
        )

    def _summary(self) -> str:
        name = "itersine" if self.is_itersine else "half_cosine"
        return self._named(name, num_filters=self.num_filters, overlap=self.overlap)


def _translates(operator: Any, num_filters: int, overlap: int, *, is_itersine: bool) -> Translates:
    top, num_filters = spectrum_top(operator), count(num_filters, "num_filters", overlap)
    with eager_unless_traced(top):
        log_scale = jnp.log((num_filters - overlap + 1) / (overlap * top))
        return Translates(log_scale[None], num_filters, overlap, is_itersine)


def itersine(operator: Any, num_filters: int = 6, *, overlap: int = 2) -> Translates:
    """Make evenly spaced windows ``sin(π/2 cos²)``: a tight frame, if ``overlap`` is even."""
    return _translates(operator, num_filters, count(overlap, "overlap", 2), is_itersine=True)


def half_cosine(operator: Any, num_filters: int = 6) -> Translates:
    """Make evenly spaced Hann windows: a tight frame with bound 9/8 (Shuman et al. 2015)."""
    return _translates(operator, num_filters, 3, is_itersine=False)

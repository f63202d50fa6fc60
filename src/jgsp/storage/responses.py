"""The built-in filters and banks."""

from typing import Any

from jgsp import hodge
from jgsp.filters import designs, estimates, response, warping, wavelets, windows
from jgsp.filters.polynomial import Polynomial
from jgsp.filters.rational import Rational
from jgsp.storage.kinds import Inline, Kind, constructed


def combination(name: str, cls: type) -> Kind:
    """Make the kind of a sum, a product or a bank."""
    return Kind(
        name, (cls,), lambda whole: {"parts": Inline(whole.parts)}, lambda parts: cls(tuple(parts))
    )


def _polynomial(coefficients: Any, basis: Any, **settings: Any) -> Polynomial:
    """Settings that were arrays stay leaves, as they are in a polynomial that is being trained."""
    polynomial = Polynomial(coefficients, basis, **settings)
    vars(polynomial).update(settings)
    return polynomial


KINDS = [
    constructed("filter.heat", designs.Heat, "t"),
    constructed("filter.tikhonov", designs.Tikhonov, "gamma"),
    constructed("filter.low_pass", designs.LowPass, "cutoff width"),
    constructed("filter.high_pass", designs.HighPass, "cutoff width"),
    constructed("filter.band_pass", designs.BandPass, "low high width"),
    constructed(
        "filter.polynomial", Polynomial, "coefficients basis domain alpha beta", _polynomial
    ),
    constructed("filter.rational", Rational, "numerator denominator"),
    constructed("filter.constant", response.Constant, "parameter fixed"),
    combination("filter.sum", response.Sum),
    combination("filter.product", response.Product),
    combination("filter.bank", response.Bank),
    constructed(
        "filter.wavelets", wavelets.Wavelets, "log_scales log_cutoff normalized", spline="is_spline"
    ),
    constructed("filter.cascade", wavelets.Cascade, "log_scales family degree"),
    constructed(
        "filter.translates",
        wavelets.Translates,
        "log_scales num_filters overlap",
        itersine="is_itersine",
    ),
    constructed("filter.warped", warping.Warped, "bank log_knots log_widths log_top"),
    constructed("filter.wave", windows.Wave, "time speed top"),
    constructed("filter.expwin", windows.Expwin, "low high width slope"),
    constructed("filter.gabor", windows.Gabor, "window centres"),
    constructed("filter.hodge", hodge.Filter, "gradient curl harmonic separate", rank="k"),
    constructed("estimate", estimates.Estimate, "value error"),
    constructed("spectral_density", estimates.SpectralDensity, "moments interval"),
]

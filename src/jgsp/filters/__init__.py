"""Responses and banks of them, and :func:`apply`, which filters a signal with one."""

from jgsp.filters.application import apply
from jgsp.filters.designs import BandPass, Heat, HighPass, LowPass, Tikhonov
from jgsp.filters.fitting import least_squares
from jgsp.filters.polynomial import Polynomial
from jgsp.filters.rational import Rational
from jgsp.filters.response import Bank, Response
from jgsp.filters.warping import warped
from jgsp.filters.wavelets import (
    half_cosine,
    held,
    itersine,
    mexican_hat,
    meyer,
    papadakis,
    regular,
    simoncelli,
    simple_tight,
    spline,
)
from jgsp.filters.windows import expwin, gabor, wave

__all__ = [
    "BandPass",
    "Bank",
    "Heat",
    "HighPass",
    "LowPass",
    "Polynomial",
    "Rational",
    "Response",
    "Tikhonov",
    "apply",
    "expwin",
    "gabor",
    "half_cosine",
    "held",
    "itersine",
    "least_squares",
    "mexican_hat",
    "meyer",
    "papadakis",
    "regular",
    "simoncelli",
    "simple_tight",
    "spline",
    "warped",
    "wave",
]

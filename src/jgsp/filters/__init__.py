"""Responses, and :func:`apply`, which filters a signal with one."""

from jgsp.filters.application import apply
from jgsp.filters.designs import BandPass, Heat, HighPass, LowPass, Tikhonov
from jgsp.filters.polynomial import Polynomial
from jgsp.filters.response import Bank, Response

__all__ = [
    "BandPass",
    "Bank",
    "Heat",
    "HighPass",
    "LowPass",
    "Polynomial",
    "Response",
    "Tikhonov",
    "apply",
]

"""The filters on offer, with their gains at every position of their sliders.

Where a page lacks the higher eigenpairs, a slider covers only the settings at which the gain is
the same on all of those, to within about 1e-7 of its peak. The result then needs none of them.
"""

from collections.abc import Callable
from decimal import ROUND_CEILING, Context
from typing import Any, NamedTuple

import jax
import numpy as np
from jax import Array

from jgsp.explorer.modes import Modes
from jgsp.filters import BandPass, Heat, HighPass, LowPass, Tikhonov, mexican_hat

POSITIONS = 81
SAMPLES = 161
"""The points through which a response is drawn, besides the eigenvalues."""
_CHUNK = 256  # Points are taken this many at a time, so that all graphs share one compilation.


class _Family(NamedTuple):
    formula: str
    setting: str
    make: Callable[..., Callable[[Array], Array]]
    start: int


def _wavelet(scales: Array) -> Callable[[Array], Array]:
    # The bank's first filter is its low-pass, and only that depends on lambda_max.
    return lambda lam: mexican_hat(1.0, scales=scales)(lam)[:, 1:]


_FAMILIES = {
    "Heat": _Family("exp(−tλ)", "t = {:g}", Heat, 40),
    "Tikhonov": _Family("1 / (1 + γλ)", "γ = {:g}", Tikhonov, 40),
    "Low-pass": _Family("1 up to the cut-off", "λ ≤ {:g}", LowPass, 20),
    "High-pass": _Family("1 above the cut-off", "λ > {:g}", HighPass, 20),
    "Band-pass": _Family("1 within the band", "{:g} ≤ λ ≤ {:g}", BandPass, 40),
    "Wavelet": _Family("sλ exp(−sλ)", "s = {:g}", _wavelet, 40),
}


def sliders(modes: Modes) -> dict[str, Any]:
    """Tabulate every filter on rising ``points``, among which are the eigenvalues."""
    values, horizon = modes.values, modes.horizon
    round_up = Context(prec=2, rounding=ROUND_CEILING).create_decimal
    top = horizon or float(round_up(f"{values[-1]:.6g}")) or 1.0
    # Hubs stretch a spectrum, and on an even axis would crowd the rest into a corner.
    power = 2 if horizon is None and 0 < np.median(values) < top / 8 else 1
    samples = top * np.linspace(0, 1, SAMPLES) ** power
    points = np.union1d(values, samples.astype(values.dtype))
    settings = _settings(modes, top, power)
    padded = np.pad(points, (0, -len(points) % _CHUNK)).reshape(-1, _CHUNK)
    parameters = {name: table.astype(values.dtype) for name, table in settings.items()}
    chunks = [_gains(parameters, chunk) for chunk in padded]
    filters = [
        {
            "name": name,
            "formula": family.formula,
            "start": family.start,
            "settings": [family.setting.format(*column) for column in settings[name].T],
            "gains": np.vstack([c[name] for c in chunks])[: len(points)].T.astype(np.float32),
        }
        for name, family in _FAMILIES.items()
        if horizon is None or name != "Tikhonov"  # Its gain falls too slowly ever to be level.
    ]
    return {
        "top": top,
        "power": power,
        "points": points.astype(np.float64),
        "places": np.searchsorted(points, values).astype(np.int32),
        "filters": filters,
    }


def _settings(modes: Modes, top: float, power: int) -> dict[str, np.ndarray]:
    """Give each filter's parameters, shape ``(P, POSITIONS)``, exactly as the page prints them."""
    slowest = float(modes.values[modes.values > 0].min(initial=top))
    if modes.horizon is None:
        times, scales, reach = (0.05 / top, 10 / slowest), (0.5 / top, 4 / slowest), top
    else:
        longest = max(10 / slowest, 100 / top)
        times, scales, reach = (16 / top, longest), (20 / top, longest), 0.99 * top

    def across(start: float, stop: float) -> np.ndarray:
        return reach * np.linspace(start, stop, POSITIONS) ** power

    tables = {
        "Heat": [np.geomspace(*times, POSITIONS)],
        "Tikhonov": [np.geomspace(*times, POSITIONS)],
        "Low-pass": [across(0, 1)],
        "High-pass": [across(0, 1)],
        "Band-pass": [across(0, 0.8), across(0.2, 1)],
        "Wavelet": [np.geomspace(*scales, POSITIONS)],
    }
    return {name: np.char.mod("%.3g", table).astype(float) for name, table in tables.items()}


@jax.jit
def _gains(parameters: dict[str, Array], points: Array) -> dict[str, Array]:
    return {name: family.make(*parameters[name])(points) for name, family in _FAMILIES.items()}

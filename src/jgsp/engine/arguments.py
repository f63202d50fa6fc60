"""Checks of the plain arguments that many functions take."""

import os
from typing import Any

import numpy as np


def count(value: Any, name: str, least: int = 0) -> int:
    """Check an argument that counts something."""
    if not hasattr(value, "__index__") or value < least:
        raise ValueError(f"{name} must be an integer of at least {least}, not {value!r}.")
    return int(value)


def checked_steps(max_steps: Any) -> int:
    """Check a limit on iterations, and keep it within a 32-bit counter."""
    return min(count(max_steps, "max_steps", 1), 1 << 30)


def is_portable_forced() -> bool:
    """Tell whether a CPU is to run what other devices do."""
    choice = os.environ.get("JGSP_LOWERING", "auto")
    if choice not in ("auto", "portable"):
        raise ValueError(f"JGSP_LOWERING must be 'auto' or 'portable', not {choice!r}.")
    return choice == "portable"


def check_choice(name: str, value: Any, choices: tuple[Any, ...]) -> None:
    """Check an argument that names one of a few options."""
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")


def checked_tolerance(tol: float | None, dtype: Any, single: float, double: float) -> float:
    """Check a relative tolerance, or give the default for this precision."""
    precision = np.finfo(dtype)
    if tol is None:
        return single if precision.bits == 32 else double
    if not tol >= precision.eps / 2:
        hint = " For less, enable float64 and pass float64 arrays." * (precision.bits == 32)
        raise ValueError(f"tol must be at least {precision.eps / 2:.0e}, not {tol}.{hint}")
    return float(tol)

"""Checks of the plain arguments that many functions take."""

from typing import Any


def count(value: Any, name: str, least: int = 0) -> int:
    """Check an argument that counts something."""
    if not hasattr(value, "__index__") or value < least:
        raise ValueError(f"{name} must be an integer of at least {least}, not {value!r}.")
    return int(value)


def check_choice(name: str, value: Any, choices: tuple[Any, ...]) -> None:
    """Check an argument that names one of a few options."""
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")

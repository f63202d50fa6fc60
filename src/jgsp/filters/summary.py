"""Short descriptions of responses."""

from typing import Any

import jax
import numpy as np

from jgsp.engine.tracing import is_traced


def brief(value: Any) -> str:
    """Give a few numbers to four digits, and of more, or of traced ones, the type and shape."""
    if isinstance(value, tuple):
        return f"({', '.join(map(brief, value))})"
    if isinstance(value, float | complex):
        return f"{value:.4g}"
    if isinstance(value, list):
        return listed(value)
    if isinstance(value, np.ndarray | np.generic | jax.Array):
        if is_traced(value) or value.size > 8:
            return f"{value.dtype}{list(value.shape)}"
        return brief(value.tolist())
    return repr(value)


def listed(items: Any) -> str:
    """Give the first few items, and count the rest."""
    rest = [f"... {len(items) - 4} more"] if len(items) > 8 else []
    return f"[{', '.join([*map(brief, items[:4] if rest else items), *rest])}]"


def call(name: str, *arguments: Any, **keywords: Any) -> str:
    """Write a call, without the keywords that are ``None``."""
    named = (f"{key}={brief(value)}" for key, value in keywords.items() if value is not None)
    return f"{name}({', '.join([*map(brief, arguments), *named])})"

"""Listing regular families of index pairs without a loop."""

import numpy as np


def ranges(lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """List each ``i`` with each ``j`` below ``lengths[i]``.

    Examples:
        >>> np.stack(ranges(np.array([2, 0, 1]))).tolist()
        [[0, 0, 2], [0, 1, 0]]
    """
    owners = np.repeat(np.arange(len(lengths)), lengths)
    return owners, np.arange(len(owners)) - (np.cumsum(lengths) - lengths)[owners]


def around(n: int, k: int) -> np.ndarray:
    """Pair each of ``n`` nodes on a circle with the next, then the second next, up to ``k``."""
    steps, tails = np.divmod(np.arange(n * k), n)
    return np.c_[tails, (tails + steps + 1) % n]


def pair_keys(tails: np.ndarray, heads: np.ndarray, n: int) -> np.ndarray:
    """Number unordered pairs of ``n`` nodes, so that ``divmod(key, n)`` is the sorted pair."""
    return np.minimum(tails, heads) * n + np.maximum(tails, heads)

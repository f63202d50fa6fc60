"""Checks of the generators' arguments, made before anything large is allocated."""

from typing import Any

import numpy as np

from jgsp.engine.arrays import check_memory
from jgsp.engine.layout import MAX_INDEX

_BYTES_PER_ITEM = 150  # For each node and edge, at the peak of the hungrier generators.


def check_size(nodes: int, edges: float, remedy: str = "Ask for a smaller graph.") -> None:
    """Refuse a graph that 32-bit indices cannot number, or that the host cannot hold."""
    graph = f"A graph of {nodes:,} nodes and about {round(edges):,} edges"
    if max(nodes, 2 * edges) > MAX_INDEX:
        raise ValueError(f"{graph} is too large for 32-bit indices. {remedy}")
    check_memory(_BYTES_PER_ITEM * (nodes + edges), graph, remedy, on_host=True)


def number(value: Any, name: str, least: float = 0, most: float = np.inf) -> float:
    """Check an argument that is one finite number within limits."""
    array = np.asarray(value)
    if (
        array.ndim
        or array.dtype.kind not in "biuf"
        or not least <= array <= most
        or array == np.inf
    ):
        limits = f"of at least {least}" if most == np.inf else f"from {least} to {most}"
        raise ValueError(f"{name} must be a finite number {limits}, not {value!r}.")
    return float(array)

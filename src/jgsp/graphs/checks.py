"""Checks of the generators' arguments, made before anything large is allocated."""

import os
from typing import Any

import numpy as np

from jgsp.engine.layout import MAX_INDEX

_BYTES_PER_ITEM = 150  # For each node and edge, at the peak of the hungrier generators.


def check_size(nodes: int, edges: float, remedy: str = "Ask for a smaller graph.") -> None:
    """Refuse a graph that 32-bit indices cannot number, or that the host cannot hold."""
    graph = f"A graph of {nodes:,} nodes and about {round(edges):,} edges"
    if max(nodes, 2 * edges) > MAX_INDEX:
        raise ValueError(f"{graph} is too large for 32-bit indices. {remedy}")
    check_host_memory(_BYTES_PER_ITEM * (nodes + edges), graph, remedy)


def check_host_memory(needed: float, what: str, remedy: str) -> None:
    """Refuse work in NumPy that needs more bytes than the host has."""
    if hasattr(os, "sysconf"):
        available = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
        if needed > available:
            raise MemoryError(
                f"{what} needs about {needed / 2**30:,.0f} GiB of memory, "
                f"and there are {available / 2**30:,.0f} GiB. {remedy}"
            )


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

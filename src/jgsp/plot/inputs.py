"""Checks of what is to be drawn, which bring it to the host without its padding."""

from collections.abc import Mapping
from typing import Any

import numpy as np
lazy import pandas

from jgsp.graphs import Graph
from jgsp.hodge import Complex
lazy from jgsp.io.names import in_order, texts


def graph_of(domain: Any) -> Graph:
    """Give one graph, or the nodes and edges of one complex."""
    graph = domain.graph if isinstance(domain, Complex) else domain
    if not isinstance(graph, Graph):
        raise TypeError(f"Expected a jgsp.Graph or a Complex, but got {type(domain).__name__}.")
    if graph.edges.ndim > 2:
        raise ValueError(
            f"A picture shows one graph, but this is a stack of {len(graph.edges)}. "
            "Draw one member, or jgsp.union of them all."
        )
    return graph


def true_size(graph: Graph) -> int:
    """Count the nodes that are not padding."""
    return int(np.asarray(graph._counts)[0])


def is_pandas(values: Any) -> bool:
    """Tell a ``Series`` or a ``DataFrame``, without importing pandas."""
    return hasattr(values, "iloc")


def in_node_order(values: Any, graph: Graph) -> Any:
    """Join a pandas object or a dictionary to the nodes by name, as ``write_signals`` does."""
    if not (is_pandas(values) or isinstance(values, Mapping)):
        return values
    if isinstance(values, Mapping):
        values = pandas.DataFrame(list(values.values()), list(map(str, values))).squeeze("columns")
    return values.iloc[in_order(pandas.Series(range(len(values)), values.index), texts(graph))]


def real(values: Any, name: str) -> np.ndarray:
    """Give real numbers, with NaN for whatever is masked or not finite."""
    if is_pandas(values) and np.asarray(values).dtype == object:
        values = values.astype(object).to_numpy(na_value=np.nan)  # pandas.NA is no float.
    array = np.ma.asarray(values) if np.ma.isMaskedArray(values) else np.asarray(values)
    if array.dtype.kind in "mM":
        raise TypeError(f"{name} must hold numbers, not times. Convert them to days or seconds.")
    if array.dtype.kind == "c":
        finite = array[np.isfinite(array)]
        if np.abs(finite.imag).max(initial=0) > 1e-5 * np.abs(finite.real).max(initial=0):
            raise ValueError(f"{name} is complex. Draw its .real, its .imag or its abs().")
        array = array.real
    try:
        array = np.ma.filled(array.astype(float), np.nan)
    except TypeError, ValueError:
        raise TypeError(f"{name} must hold numbers. For categories, use plot.clusters.") from None
    return np.where(np.isfinite(array), array, np.nan)


def deviations(std: Any) -> np.ndarray:
    """Check standard deviations."""
    std = real(std, "std")
    if (std < 0).any():
        raise ValueError(f"std must not be negative, but reaches {np.nanmin(std):.3g}.")
    return std


def one_each(values: np.ndarray, name: str, unit: str, size: int, padded: int) -> np.ndarray:
    """Check that there is one value for each node, edge or face, with or without padding."""
    if values.shape not in ((size,), (padded,)):
        hint = " Draw one column at a time." * (values.ndim > 1)
        raise ValueError(
            f"{name} needs one value for each {unit}, shape ({size},), not {values.shape}.{hint}"
        )
    return values[:size]


def chosen(selection: Any, name: str, unit: str, size: int, padded: int) -> np.ndarray:
    """Give the indices that one index, several or a boolean mask select."""
    indices = np.atleast_1d(np.asarray(() if selection is None else selection))
    if indices.dtype == bool:
        return np.flatnonzero(one_each(indices, name, unit, size, padded))
    if indices.size and (
        indices.dtype.kind not in "iu" or indices.min() < 0 or indices.max() >= size
    ):
        raise ValueError(f"{name} takes {unit} numbers from 0 to {size - 1}, or a boolean mask.")
    return indices.astype(int).ravel()

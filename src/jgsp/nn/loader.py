"""Padded batches of graphs, in a few shapes so that few steps are compiled."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import jax
import numpy as np

from jgsp.engine.arguments import count
from jgsp.engine.padding import bucket
from jgsp.graphs import Graph, stack
from jgsp.hodge import Complex
from jgsp.nn.features import dense

_MERGING_COST = 0.1
"""The share of further padding that is worth one shape fewer."""


class Batch(NamedTuple):
    """Graphs of similar size and what belongs to them, stacked for ``jax.vmap``.

    Attributes:
        graphs: The stack.
        signals: Their signals, padded alike.
        labels: Their labels, or ``None``.
        mask: Which labels count: not those of padded nodes, nor of repeats that fill the batch.
        indices: Where each graph is in the given list.
    """

    graphs: Any
    signals: Any
    labels: Any
    mask: Any
    indices: Any


class Loader:
    """Cuts graphs of any sizes into batches. Each pass over it is an epoch, shuffled anew.

    Graphs are grouped by size and padded once, so that a batch is only a copy of rows.

    Args:
        graphs: A list of graphs, or of anything else that :func:`jgsp.stack` takes.
        signals: One for each graph: an array, or a tuple of arrays on its nodes and edges.
        labels: An array with one row a graph, or a list with an array of node labels for each.
        batch_size: The most graphs in a batch.
        shuffle: Whether to shuffle the graphs and the batches.
        seed: For shuffling.

    Examples:
        >>> from jgsp.graphs import ring
        >>> graphs = [ring(n) for n in (5, 6, 7, 40)]
        >>> loader = Loader(graphs, [np.ones((g.num_nodes, 2)) for g in graphs], shuffle=False)
        >>> [batch.signals.shape for batch in loader]
        [(4, 16, 2), (1, 64, 2)]
    """

    def __init__(
        self,
        graphs: Sequence[Any],
        signals: Sequence[Any] | None = None,
        labels: Any = None,
        *,
        batch_size: int = 64,
        shuffle: bool = True,
        seed: int | np.random.Generator = 0,
    ) -> None:
        if not is_list(graphs) or not (graphs := list(graphs)):
            raise ValueError("graphs must be a list of at least one graph.")
        for name, values in ("signals", signals), ("labels", labels):
            if values is not None and len(values) != len(graphs):
                raise ValueError(f"There are {len(graphs):,} graphs, but {len(values):,} {name}.")
        self.batch_size, self.shuffle = count(batch_size, "batch_size", 1), shuffle
        self._generator, self._size = np.random.default_rng(seed), len(graphs)
        is_per_node = labels_nodes(labels)
        labels = labels if labels is None or is_per_node else np.asarray(labels)
        signals = None if signals is None else [_on_host(signal) for signal in signals]
        for i, graph in enumerate(graphs):
            _check_rows(i, graph, signals and signals[i], labels[i] if is_per_node else None)

        def stacked(indices: np.ndarray) -> Batch:
            rows, mask = indices.tolist(), np.ones(len(indices), bool)
            own = [signals[i] for i in rows] if signals else [None]
            if is_per_node:
                mask = stack([np.ones(len(labels[i]), bool) for i in rows])
                targets = stack([labels[i] for i in rows])
            else:
                targets = None if labels is None else labels[indices]
            padded = jax.tree.map(lambda *arrays: stack(arrays), *own)
            return Batch(stack([graphs[i] for i in rows]), padded, targets, mask, indices)

        sizes = np.array([bucket(signal_lengths(graph)[0]) for graph in graphs])
        self._groups = [jax.device_get(stacked(indices)) for indices in _grouped(sizes)]

    def __len__(self) -> int:
        return sum(-(-len(group.indices) // self.batch_size) for group in self._groups)

    def __iter__(self) -> Iterator[Batch]:
        return self.batches()

    def batches(self, subset: Any = None) -> Iterator[Batch]:
        """Go once through a subset, given as a mask or indices. All subsets share their shapes."""
        is_chosen = np.ones(self._size, bool) if subset is None else as_mask(subset, self._size)
        order: Any = self._generator.permutation if self.shuffle else lambda rows: rows
        cuts = []
        for group in self._groups:
            rows = order(np.flatnonzero(is_chosen[group.indices]))
            size = min(self.batch_size, 1 << (len(group.indices) - 1).bit_length())
            cuts += [(group, rows[i : i + size], size) for i in range(0, len(rows), size)]
        for i in order(np.arange(len(cuts))):
            yield _batch(*cuts[i])


def _batch(group: Batch, rows: np.ndarray, size: int) -> Batch:
    filled = np.resize(rows, size)
    batch: Batch = jax.tree.map(lambda leaf: leaf.take(filled, axis=0), group)
    batch.mask[len(rows) :] = False
    return batch


def is_list(items: Any) -> bool:
    """Tell a list from one graph, also where it is an array or a column of objects."""
    return isinstance(items, list | tuple) or getattr(items, "dtype", None) == np.dtype(object)


def labels_nodes(labels: Any) -> bool:
    """Tell whether there is an array of labels for each graph."""
    return isinstance(labels, Sequence) and len(labels) > 0 and np.ndim(labels[0]) > 0


def as_mask(chosen: Any, size: int, name: str = "subset") -> np.ndarray:
    """Convert a mask or a list of indices, or several of either, to masks of this length."""
    if isinstance(chosen, list | tuple) and len(chosen) and np.ndim(chosen[0]):
        return np.stack([as_mask(own, size, name) for own in chosen])
    chosen = np.asarray(chosen)
    if not chosen.ndim:
        raise ValueError(f"{name} must be a boolean mask or a list of indices, not {chosen}.")
    if chosen.dtype == bool:
        if chosen.shape[-1:] != (size,):
            raise ValueError(f"{name} needs {size:,} entries a mask, but has shape {chosen.shape}.")
        return chosen
    if chosen.size and (chosen.dtype.kind not in "iu" or chosen.min() < 0 or chosen.max() >= size):
        raise ValueError(f"{name} must be a boolean mask, or indices from 0 to {size - 1:,}.")
    mask = np.zeros((*chosen.shape[:-1], size), bool)
    np.put_along_axis(mask, chosen.astype(int), True, -1)
    if mask.sum() < chosen.size:
        raise ValueError(f"{name} repeats an index. If it is a mask, convert it by astype(bool).")
    return mask


def _on_host(signal: Any) -> Any:
    if isinstance(signal, tuple):
        return tuple(map(_on_host, signal))
    return None if signal is None else np.asarray(dense(signal))


def signal_lengths(graph: Any) -> tuple[int, ...]:
    """Give the lengths that a signal may have, that of the nodes first."""
    if isinstance(graph, Graph):
        return graph.num_nodes, graph.num_edges
    if not hasattr(graph, "padded"):
        raise TypeError(
            f"Expected graphs or complexes, but got a {type(graph).__name__}. "
            "A model makes its operators and bases from the graph that it is given."
        )
    return graph.sizes


def _check_rows(index: int, graph: Any, signal: Any, labels: Any) -> None:
    """Padding would hide a signal that is too short, or a little too long."""
    lengths = signal_lengths(graph)
    main, *others = signal if isinstance(signal, tuple) else (signal,)
    first = lengths if isinstance(graph, Complex) else lengths[:1]
    parts = ("signal", main, first), ("labels", labels, first)
    for name, array, allowed in *parts, *(("signal", other, lengths) for other in others):
        if array is not None and np.shape(array)[:1] not in [(length,) for length in allowed]:
            hint = " For one row of labels a graph, pass one array." * (name == "labels")
            raise ValueError(
                f"Graph {index} has {lengths[0]:,} nodes, but the shape of its {name} is "
                f"{np.shape(array)}.{hint}"
            )


def _grouped(sizes: np.ndarray) -> list[np.ndarray]:
    """Group equal sizes, and add a group to the next if that pads it only a little more."""
    sizes, levels, budget = sizes.copy(), np.unique(sizes), _MERGING_COST * sizes.sum()
    for level, following in pairwise(levels):
        if (cost := (sizes == level).sum() * (following - level)) <= budget:
            sizes[sizes == level], budget = following, budget - cost
    return [np.flatnonzero(sizes == level) for level in np.unique(sizes)]

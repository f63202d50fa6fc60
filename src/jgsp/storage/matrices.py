"""The engine's matrices as entries between numbered nodes, which no layout changes."""

from dataclasses import replace
from typing import Any

import jax
import numpy as np

from jgsp.engine.layout import NOWHERE, SLICE, Layout, build_layout, extended_permutation
from jgsp.engine.matrix import Matrix
from jgsp.engine.ordering import tier_count
from jgsp.engine.padding import bucket, resize
from jgsp.engine.traced_layout import traced_layout
from jgsp.graphs.edges import checked_ids
from jgsp.graphs.pattern import Pattern
from jgsp.storage.kinds import OnDevice, check_shapes

_traced_layout = jax.jit(traced_layout, static_argnums=(3, 4))


def described(matrix: Matrix) -> dict[str, Any]:
    """Give the entries that are not zero. A product's inner indices are numbered after nodes."""
    matrix = jax.tree.map(np.asarray, matrix)
    layout: Any = matrix.layout
    fields: dict[str, Any] = {"reversible": matrix.reversible}
    size = matrix.rows if layout is None else int(layout.size)

    def at_nodes(values: Any) -> OnDevice | None:
        if values is None:
            return None
        return OnDevice(values if layout is None else np.asarray(layout.to_nodes(values, size)))

    fields |= {"mass": at_nodes(matrix.mass), "balance": at_nodes(matrix.balance)}
    if layout is None:
        return fields | {"entries": OnDevice(np.asarray(matrix.entries))}
    numbers = np.r_[layout.order, size + np.arange(layout.all_rows - layout.rows, dtype=np.int32)]
    entries, diagonal = (matrix.entries, None) if matrix.keeps_zero else matrix.split()
    used, entries = layout.offsets[-1], np.asarray(entries)
    rows = np.repeat(numbers.reshape(-1, SLICE), np.diff(layout.offsets), axis=0)
    is_kept = entries[:used] != 0
    places = np.c_[rows[is_kept], numbers[np.asarray(layout.columns)[:used][is_kept]]]
    return fields | {
        "num_nodes": size,
        "places": places,
        "entries": OnDevice(entries[:used][is_kept]),
        "diagonal": at_nodes(diagonal),
        "inner_mass": OnDevice(np.asarray(matrix.hidden_mass)) if matrix.is_factored else None,
    }


def built(size: int, reversible: bool, mass: Any, balance: Any, entries: Any, **sparse: Any) -> Any:
    """Undo :func:`described`, for signals of this size."""
    reversible, scales = bool(reversible), {"mass": mass, "balance": balance}
    given = {name: values for name, values in scales.items() if values is not None}
    check_shapes((sparse.get("num_nodes", size),), **given)
    if not sparse:
        check_shapes((size, size), entries=entries)
        return Matrix(None, entries, mass, balance, reversible=reversible)
    nodes, diagonal, inner = sparse["num_nodes"], sparse["diagonal"], sparse["inner_mass"]
    places = checked_ids(sparse["places"], nodes + (0 if inner is None else len(inner)))[0]
    if inner is None:
        layout, slots = _square(places, nodes, bucket(size))
    else:
        layout, slots, inner = _factored(places, nodes, bucket(size), np.asarray(inner))

    def at_rows(values: Any, fill: int) -> Any:
        if values is None:
            return None
        return np.asarray(resize(values, layout.rows, fill))[np.asarray(layout.order)]

    values: Any = np.zeros(layout.columns.shape, entries.dtype)
    np.add.at(values.reshape(-1), slots, np.asarray(entries))
    if diagonal is not None:
        values = np.r_[values, at_rows(diagonal, 0).reshape(-1, SLICE)]
    differences = diagonal is None and inner is None
    mass, balance = at_rows(mass, 1), at_rows(balance, 1)
    matrix = jax.device_put(Matrix(layout, values, mass, balance, inner, differences, reversible))
    is_mirrored = not matrix.is_self_transposed
    return matrix if is_mirrored else replace(matrix, layout=replace(layout, mirror=None))


def _square(places: np.ndarray, nodes: int, rows: int) -> tuple[Layout, np.ndarray]:
    pattern = Pattern(places, nodes, directed=True, typed=False)
    layout, slots = pattern.padded(rows, *pattern.sizes()[1:]).value
    return layout, np.asarray(slots)[: len(places), 0]


def _factored(places: np.ndarray, nodes: int, rows: int, inner: np.ndarray) -> tuple[Any, ...]:
    """Lay out two factors, with the rows of each in the order that suits their joint graph."""
    if ((places < nodes).sum(1) != 1).any():
        raise ValueError("Each entry of a factor must join a node and an inner index.")
    total = nodes + len(inner)
    keys, links = np.unique(np.sort(places) @ np.array([total, 1]), return_inverse=True)
    pairs = np.stack(np.divmod(keys, total), axis=1).astype(np.int32)
    order = np.asarray(build_layout(pairs, total, bucket(total), mirrored=False)[0].order)[:total]
    hidden = order[order >= nodes]
    hidden = hidden[np.argsort(~np.isin(hidden, pairs[:, 1]), kind="stable")]  # Empty rows last.
    position = np.empty(total, np.int32)
    position[order[order < nodes]], position[hidden] = (
        np.arange(nodes),
        rows + np.arange(len(inner)),
    )

    all_rows, ends = rows + len(inner) + -len(inner) % SLICE, position[pairs]
    lengths = np.bincount(ends.ravel(), minlength=all_rows)
    by_row = np.argsort(ends.ravel().astype(np.int64) << 32 | ends[:, ::-1].ravel())
    within = np.empty(ends.shape, np.int32)
    within.ravel()[by_row] = np.arange(ends.size) - np.repeat(np.cumsum(lengths) - lengths, lengths)
    room = bucket(len(pairs))
    link = [resize(end, room, NOWHERE) for end in ends.T], [resize(n, room) for n in within.T]
    positions = extended_permutation(position[:nodes], rows)
    tiers = bucket(tier_count(lengths, SLICE))
    layout, (slots,) = _traced_layout([link], positions, np.int32(nodes), all_rows, tiers)
    slots = np.stack(slots)[(places[:, 0] >= nodes).astype(int), links]
    return layout, slots, resize(inner[hidden - nodes], all_rows - rows)


def widened(matrix: Matrix, tiers: int, components: int) -> Matrix:
    """Give a sparse matrix in larger arrays, like those of the others in its stack."""
    layout, entries = matrix.layout, np.asarray(matrix.entries)
    assert layout is not None
    entries = np.r_[resize(entries[: layout.tiers], tiers), entries[layout.tiers :]]
    layout = replace(
        layout,
        profile=None,
        columns=resize(layout.columns, tiers),
        mirror=None if layout.mirror is None else resize(layout.mirror, tiers, NOWHERE),
        component_sizes=resize(layout.component_sizes, components),
    )
    return replace(matrix, layout=layout, entries=jax.device_put(entries))

"""Unions: many complexes as one, whose cells of each rank lie member after member."""

from dataclasses import replace
from typing import Any

import numpy as np

from jgsp.engine.blocks import Blocks
from jgsp.engine.layout import check_index_range
from jgsp.engine.padding import bucket, resize
from jgsp.engine.tracing import eager_unless_traced
from jgsp.graphs import Graph
from jgsp.graphs.batching import end_to_end, union
from jgsp.hodge.cells import NO_CELLS, Level
lazy from jgsp.hodge.complex import Complex


def joined(complexes: list[Complex]) -> Complex:
    """Make the union. A member has no cells of the ranks above its own."""
    ranks = range(max(len(member.sizes) for member in complexes))
    parts = [
        [member._on_host(k) if k <= member.dimension else NO_CELLS for member in complexes]
        for k in ranks[1:]
    ]
    counts = np.zeros((len(ranks), len(complexes)), np.int64)
    for i, member in enumerate(complexes):
        counts[: len(member.sizes), i] = np.asarray(member._counts)
    starts = np.cumsum(counts, axis=1) - counts
    levels = [_joined_level(part, *starts[[k, k - 1, 0]]) for k, part in enumerate(parts, 1)]

    graph = union(member._skeleton for member in complexes)
    whole = complexes[0]._from_levels(levels, graph.num_nodes, graph.coordinates)
    if graph.coordinates is not None:
        lost = end_to_end([member._rounded_off for member in complexes], counts[0])
        with eager_unless_traced(lost):
            whole = replace(whole, _rounded_off=resize(lost, len(lost)))
    for k in ranks:
        weights = [member._weights[k] if k <= member.dimension else None for member in complexes]
        if any(own is not None for own in weights):
            ones = np.ones(counts[k].max(), np.float32)
            filled = [ones if own is None else own for own in weights]
            whole = whole.with_weights(end_to_end(filled, counts[k]), k)
    return with_members(whole, graph)


def _joined_level(parts: list[Level], *starts: np.ndarray) -> Level:
    """Renumber each part from its member's first cell, first face and first node."""
    lengths = [len(part.cells) for part in parts]
    check_index_range(sum(lengths), "faces of cells")
    cells, faces, signs, corners = map(np.concatenate, zip(*parts, strict=True))
    cell, face, node = (np.repeat(start.astype(np.int32), lengths) for start in starts)
    return Level(cells + cell, faces + face, signs, corners + node)


def with_members(complex_: Complex, graph: Graph) -> Complex:
    """Give each cell the member that its nodes have in the graph, if that is a union."""
    if graph._members is None:
        return complex_
    ids = [np.asarray(graph._members.ids)[: complex_.num_nodes]]
    for k in range(1, len(complex_.sizes)):
        level = complex_._on_host(k)
        ids.append(np.zeros(complex_.sizes[k], np.int32))
        ids[k][level.cells] = ids[0][level.corners]
    if (np.diff(ids[1]) < 0).any():
        raise ValueError(
            "This union's edges do not lie member after member. "
            "Fill each graph, and jgsp.union the results."
        )
    members = tuple(_blocks(own, graph.num_graphs) for own in ids)
    skeleton = replace(complex_._skeleton, _members=members[0])
    return replace(complex_, _skeleton=skeleton, _members=members)


def _blocks(ids: np.ndarray, count: int) -> Blocks:
    largest = int(np.bincount(ids).max(initial=0))
    with eager_unless_traced():
        return Blocks(resize(ids, bucket(len(ids))), count, bucket(largest))


def by_member(corners: np.ndarray, lengths: np.ndarray, graph: Graph) -> tuple[Any, Any]:
    """Order polygons, whose corners lie end to end, by their member of a union."""
    if graph._members is None:
        return corners, lengths
    ids = np.asarray(graph._members.ids)[corners]
    firsts = ids[np.cumsum(lengths) - lengths]
    return corners[np.argsort(ids, kind="stable")], lengths[np.argsort(firsts, kind="stable")]


def refuse_union(complex_: Complex, action: str) -> None:
    """Refuse what cannot treat each member on its own."""
    if complex_.num_graphs > 1:
        raise ValueError(
            f"{action} would mix the members of this union. "
            "Map over jgsp.stack(complexes) with jax.vmap."
        )

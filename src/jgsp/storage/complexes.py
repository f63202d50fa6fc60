"""Complexes, as their cells and weights."""

from dataclasses import replace
from typing import Any

import numpy as np

from jgsp.engine.layout import NOWHERE
from jgsp.graphs import stack
from jgsp.graphs.batching import unstacked
from jgsp.graphs.edges import checked_ids
from jgsp.hodge import Complex, Decomposition, Ranking
from jgsp.hodge.cells import Level, polygon_levels, simplex_levels
from jgsp.hodge.unions import with_members
from jgsp.storage.graphs import check_room, checked_members, leading_rows, member_sizes
from jgsp.storage.kinds import Inline, Kind, constructed


def _described_complex(complex_: Complex) -> dict[str, Any]:
    sizes = np.asarray(complex_._counts).tolist()
    edges, faces, *higher = (complex_._on_host(k) for k in range(1, len(sizes)))
    weights = [leading_rows(own, size) for own, size in zip(complex_._weights, sizes, strict=True)]
    padding = *complex_.sizes, complex_._total
    return {
        "num_nodes": sizes[0],
        "edges": edges.corners.reshape(-1, 2),
        "corners": faces.corners,
        "lengths": np.bincount(faces.cells).astype(np.int32),
        "simplices": Inline([level.corners.reshape(-1, n) for n, level in enumerate(higher, 4)]),
        "weights": Inline(weights),
        "coordinates": leading_rows(complex_.coordinates, sizes[0]),
        "residuals": leading_rows(complex_._rounded_off, sizes[0]),
        "names": complex_._skeleton.names,
        "members": member_sizes(complex_._skeleton._members, sizes[0]),
        "padding": None if padding == (*sizes, sum(sizes)) else Inline(padding),
    }


def _levels(edges: Any, corners: Any, lengths: Any, simplices: list[Any]) -> list[Level]:
    """Number the cells as they are listed. A union may hold both polygons and tetrahedra."""
    is_triangle = lengths == 3
    listed = [edges, corners[np.repeat(is_triangle, lengths)].reshape(-1, 3), *simplices]
    levels = simplex_levels(dict(enumerate(listed, 2)), len(listed), NOWHERE)
    if not is_triangle.all():
        levels[:2] = polygon_levels(corners, lengths, edges)
        numbers = np.flatnonzero(is_triangle).astype(np.int32)
        levels[2:3] = [level._replace(faces=numbers[level.faces]) for level in levels[2:3]]
    return levels


def _complex(
    num_nodes: int,
    edges: np.ndarray,
    corners: np.ndarray,
    lengths: np.ndarray,
    simplices: list[np.ndarray],
    weights: list[Any],
    coordinates: Any,
    residuals: Any,
    names: Any,
    members: Any,
    padding: Any,
) -> Complex:
    edges, corners, *simplices = (
        checked_ids(c, num_nodes)[0] for c in (edges, corners, *simplices)
    )
    if lengths.sum() != len(corners):
        raise ValueError("The lengths of a complex's faces do not add up to their corners.")
    levels = _levels(edges, corners, lengths, simplices)
    complex_ = Complex._from_levels(levels, num_nodes, coordinates, names)
    if complex_.sizes != (num_nodes, len(edges), len(lengths), *map(len, simplices)):
        raise ValueError("A complex repeats a cell, or lacks one that another implies.")
    complex_ = replace(complex_, _rounded_off=residuals)
    for k, own in enumerate(weights):
        complex_ = complex_ if own is None else complex_.with_weights(own, k)
    if members is not None:
        complex_ = with_members(
            complex_, complex_.graph._as_union(checked_members(members, num_nodes))
        )
    if padding is None:
        return complex_
    check_room(*padding)
    return complex_._padded_to(padding[:-1], padding[-1])


KINDS = [
    Kind(
        "complex_stack",
        (Complex,),
        lambda complexes: {"items": Inline(unstacked(complexes))},
        stack,
        lambda complex_: complex_.edges.ndim > 2,
    ),
    Kind("complex", (Complex,), _described_complex, _complex),
    constructed(
        "decomposition", Decomposition, "gradient curl harmonic gradient_potential curl_potential"
    ),
    constructed(
        "ranking",
        Ranking,
        "scores names components local_inconsistency global_inconsistency complex parts",
    ),
]

"""Trajectories: as paths of nodes, as flows, and as points among the holes."""

from collections.abc import Iterable
from itertools import pairwise
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array
lazy from scipy.sparse.csgraph import dijkstra
lazy from scipy.spatial import KDTree

from jgsp.engine.arrays import check_memory
from jgsp.engine.segments import spread, total
from jgsp.hodge.bases import harmonic_basis
from jgsp.hodge.complex import Complex
from jgsp.hodge.fields import segments
from jgsp.hodge.flows import located, numbered
from jgsp.hodge.unions import refuse_union


def _steps(complex_: Complex, paths: Iterable[Any], named: bool | None) -> tuple[Any, ...]:
    """Give the path, the edge and the sign of each step along paths, and the number of paths."""
    paths = [path.tolist() if hasattr(path, "tolist") else path for path in paths]
    if not all(hasattr(path, "__len__") and not isinstance(path, str) for path in paths):
        raise ValueError("Each path must be a sequence of nodes. For one path, pass [path].")
    nodes = np.asarray(numbered(complex_, [node for path in paths for node in path], named))
    if nodes.ndim != 1:
        raise ValueError("A path lists nodes, not points. Turn points into nodes with snap_paths.")
    owners = np.repeat(np.arange(len(paths)), [len(path) for path in paths])
    moves = np.flatnonzero((owners[1:] == owners[:-1]) & (nodes[1:] != nodes[:-1]))
    remedy = "A path must step along edges: insert the nodes between."
    edges, signs = located(complex_, np.c_[nodes[moves], nodes[moves + 1]], False, remedy)
    return owners[moves], edges, signs, len(paths)


def snap_paths(complex: Complex, tracks: Iterable[Any]) -> list[np.ndarray]:
    """Turn tracks of points, each of shape ``(P, D)``, into paths of node numbers, on the host.

    Each point goes to the nearest node that has an edge, and gaps are bridged by shortest paths.
    """
    lengths = np.linalg.norm(segments(complex)[1], axis=1)
    refuse_union(complex, "Snapping to the nearest node")
    roads = complex._skeleton.with_weights(np.maximum(lengths, 1e-30)).to_scipy()
    nodes, points = np.flatnonzero(np.diff(roads.indptr)), np.asarray(complex.coordinates, float)
    tree, paths = KDTree(points[nodes]), []

    def bridge(start: int, stop: int) -> list[int]:
        if stop in roads.indices[roads.indptr[start] : roads.indptr[start + 1]]:
            return [stop]
        for limit in 3 * np.linalg.norm(points[start] - points[stop]), np.inf:
            following = dijkstra(roads, indices=stop, limit=limit, return_predecessors=True)[1]
            path = [start]
            while following[path[-1]] >= 0:
                path.append(following[path[-1]])
            if path[-1] == stop:
                return path[1:]
        raise ValueError(f"No edges lead from node {start} to node {stop}. Cut the track there.")

    for track in (np.asarray(track, float) for track in tracks):
        if track.shape[1:] != points.shape[1:] or not np.isfinite(track).all():
            raise ValueError(
                f"Each track must be finite and have shape (P, {points.shape[1]}), but one has "
                f"{track.shape}. For one track, pass [track]."
            )
        near = nodes[tree.query(track)[1]].tolist()
        steps = [node for pair in pairwise(near) if pair[0] != pair[1] for node in bridge(*pair)]
        paths.append(np.array(near[:1] + steps, int))
    return paths


def flow_from_paths(complex: Complex, paths: Iterable[Any], *, named: bool | None = None) -> Array:
    """Count how often each path of nodes follows each edge, less how often it goes against it.

    A path may stay at a node. The result has shape ``(E, len(paths))``. ``named`` is as for
    :func:`flow_from_pairs`.

    Examples:
        >>> flow_from_paths(Complex.from_triangles([(0, 1, 2)]), [[0, 1, 1, 2, 0]]).tolist()
        [[1.0], [-1.0], [1.0]]
    """
    owners, edges, signs, count = _steps(complex, paths, named)
    remedy = "Pass fewer at a time; jgsp.hodge.embed_paths needs no such array."
    check_memory(12 * complex.num_edges * count, f"The flows of {count:,} paths", remedy)
    return jnp.zeros((complex.num_edges, count)).at[edges, owners].add(signs)


def embed_paths(complex: Complex, paths: Iterable[Any], *, named: bool | None = None) -> Array:
    """Give each path of nodes one coordinate a hole, shape ``(len(paths), holes)``.

    These are its flow's products with the :func:`harmonic_basis` (Schaub et al. 2020). Paths with
    the same ends get the same point if they pass the holes on the same sides.
    """
    owners, edges, signs, count = _steps(complex, paths, named)
    basis = harmonic_basis(complex)
    return total(signs[:, None].astype(basis.dtype) * spread(basis, edges), owners, count)

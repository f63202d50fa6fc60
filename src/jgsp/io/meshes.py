"""Reading a mesh as a complex."""

import os
from pathlib import Path

import numpy as np

from jgsp.graphs.edges import whole_numbers
from jgsp.hodge import Complex
from jgsp.hodge.cells import distinct, polygon_levels, successors
from jgsp.io.files import reading
from jgsp.io.listing import check_coordinates
from jgsp.io.mesh_formats import READERS

MAX_BYTES = 1 << 30


def read_mesh(path: str | os.PathLike[str], *, weld: bool = True) -> Complex:
    """Read an OBJ, OFF, PLY or STL file of up to 1 GiB as a complex with coordinates.

    Vertices and faces keep their order, and polygons stay whole. Textures, normals, materials and
    groups are ignored, and so cut nothing.

    Args:
        path: The file, whose suffix names its format.
        weld: Merge vertices on open edges that have the very same position, as STL's all do and
            as the copies along a texture seam do. Later vertices then move up in number.
    """
    path = Path(path)
    if (reader := READERS.get(path.suffix.lower())) is None:
        raise ValueError(f"{path} is no mesh file: its name must end in {', '.join(READERS)}.")
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"{path} is larger than 1 GiB. Simplify the mesh, or cut it up.")
    with reading(path):
        points, corners, lengths = map(np.asarray, reader(path.read_bytes()))
        if not len(points) or not np.isfinite(points).all():
            raise ValueError("it has no vertices, or one that is not finite. Export it again.")
        check_coordinates(points)
        is_missing = (corners < 0) | (corners >= len(points))
        if is_missing.any():
            raise ValueError(
                f"a face names a vertex that is not among its {len(points):,}. Correct it."
            )
        corners, lengths = whole_numbers(corners, "Vertex").astype(np.int32), lengths.astype(int)
        if weld:
            points, corners, lengths = _welded(points, corners, lengths)
        widths = np.repeat(lengths, lengths)
        edges = corners[widths == 2].reshape(-1, 2)
        levels = polygon_levels(corners[widths > 2], lengths[lengths > 2], edges)
    return Complex._from_levels(levels, len(points), points)


def _welded(points: np.ndarray, corners: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, ...]:
    following = successors(lengths)
    sides = np.sort(np.c_[corners, corners[following]], axis=1)
    groups = distinct(sides)[1]
    rim = np.unique(sides[np.bincount(groups)[groups] == 1])
    places = np.stack([np.unique(axis, return_inverse=True)[1] for axis in points[rim].T], axis=1)
    firsts, copies = distinct(places)
    leaders = np.arange(len(points))
    leaders[rim] = rim[firsts[copies]]
    is_kept = leaders == np.arange(len(points))
    merged = (np.cumsum(is_kept, dtype=np.int32) - 1)[leaders[corners]]
    # A side that has shrunk to a point is gone, and so is a face that is left without area.
    owners = np.repeat(np.arange(len(lengths)), lengths)
    stays = (merged != merged[following]) | (corners == corners[following])
    left = np.bincount(owners[stays], minlength=len(lengths))
    is_whole = left >= np.minimum(lengths, 3)
    return points[is_kept], merged[stays & is_whole[owners]], left[is_whole]

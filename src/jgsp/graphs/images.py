"""Graphs on the pixels of an image, joining those whose surroundings look alike."""

from dataclasses import replace
from typing import Any

import numpy as np

from jgsp.engine.arguments import count
from jgsp.engine.arrays import check_memory
from jgsp.graphs.graph import Graph
from jgsp.graphs.lattices import grid
from jgsp.graphs.points import Bandwidth, Metric, knn


def image_patches(
    image: Any,
    k: int = 10,
    *,
    patch: int | tuple[int, int] = 3,
    bandwidth: Bandwidth = "mean",
    metric: Metric = "euclidean",
) -> Graph:
    """Make the :func:`knn` graph of the patches around the pixels.

    Nodes are numbered and placed as in :func:`grid`. The image is mirrored at its borders, and a
    patch with an even side reaches one pixel further down or to the right.

    Args:
        image: Shape ``(rows, columns)`` or ``(rows, columns, channels)``.
        k: The number of similar pixels that each one chooses.
        patch: The side of a patch, or its rows and columns.
        bandwidth: See :func:`knn`.
        metric: See :func:`knn`.

    Examples:
        >>> image_patches([[0, 9], [8, 1]], 1, patch=1).edges.tolist()
        [[0, 3], [1, 2]]
    """
    pixels = np.asarray(image, float)
    if pixels.ndim not in (2, 3) or not pixels.size:
        raise ValueError(
            "image must have shape (rows, columns) or (rows, columns, channels), "
            f"not {pixels.shape}."
        )
    if not np.isfinite(pixels).all():
        row, column = np.argwhere(~np.isfinite(pixels))[0, :2]
        raise ValueError(f"Pixels must be finite, but ({row}, {column}) is not. Fill it in.")
    if np.shape(patch) not in ((), (2,)):
        raise ValueError(f"patch must be one side, or (rows, columns), not {patch!r}.")
    sides = tuple(count(side, "patch", 1) for side in np.broadcast_to(patch, 2).tolist())

    needed = 32 * pixels.size * sides[0] * sides[1]  # The search holds four copies in float64.
    check_memory(needed, "Comparing the patches", "Use a smaller image or patch.", on_host=True)
    rows, columns = pixels.shape[:2]
    margins = [((side - 1) // 2, side // 2) for side in sides]
    padded = np.pad(pixels.reshape(rows, columns, -1), [*margins, (0, 0)], "symmetric")
    patches = np.lib.stride_tricks.sliding_window_view(padded, (*sides, padded.shape[2]))
    graph = knn(patches.reshape(rows * columns, -1), k, bandwidth=bandwidth, metric=metric)
    return replace(graph, coordinates=grid(rows, columns).coordinates)


def grid_patches(image: Any, k: int = 10, **options: Any) -> Graph:
    """Add the weights of the image's :func:`grid` to those of its :func:`image_patches`.

    The grid's edges come first. ``options`` are those of :func:`image_patches`.
    """
    similar, adjacent = image_patches(image, k, **options), grid(*np.shape(image)[:2])
    return Graph.from_edges(
        np.concatenate([adjacent.edges, similar.edges]),
        np.concatenate([adjacent.weights, similar.weights]),
        duplicates="sum",
        coordinates=adjacent.coordinates,
    )

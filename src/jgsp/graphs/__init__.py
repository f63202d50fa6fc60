"""Graphs, their generators, and batches of them."""

from jgsp.graphs.batching import stack, union
from jgsp.graphs.components import connected_components
from jgsp.graphs.graph import Graph
from jgsp.graphs.lattices import grid, path, ring
from jgsp.graphs.points import knn, radius

__all__ = [
    "Graph",
    "connected_components",
    "grid",
    "knn",
    "path",
    "radius",
    "ring",
    "stack",
    "union",
]

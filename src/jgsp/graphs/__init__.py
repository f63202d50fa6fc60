"""Graphs, their generators, and batches of them."""

from jgsp.graphs.batching import stack, stack_edges, union
from jgsp.graphs.blocks import community, erdos_renyi, stochastic_block_model
from jgsp.graphs.clouds import cube, random_ring, sensor, sphere, swiss_roll, two_moons
from jgsp.graphs.components import connected_components
from jgsp.graphs.degrees import barabasi_albert, random_regular
from jgsp.graphs.derived import (
    cartesian_product,
    line_graph,
    strong_product,
    subgraph,
    tensor_product,
)
from jgsp.graphs.graph import Graph
from jgsp.graphs.images import grid_patches, image_patches
from jgsp.graphs.lattices import comet, complete, grid, low_stretch_tree, path, ring, star, torus
from jgsp.graphs.points import knn, radius

__all__ = [
    "Graph",
    "barabasi_albert",
    "cartesian_product",
    "comet",
    "community",
    "complete",
    "connected_components",
    "cube",
    "erdos_renyi",
    "grid",
    "grid_patches",
    "image_patches",
    "knn",
    "line_graph",
    "low_stretch_tree",
    "path",
    "radius",
    "random_regular",
    "random_ring",
    "ring",
    "sensor",
    "sphere",
    "stack",
    "stack_edges",
    "star",
    "stochastic_block_model",
    "strong_product",
    "subgraph",
    "swiss_roll",
    "tensor_product",
    "torus",
    "two_moons",
    "union",
]

"""Graphs with signals on their nodes: roads, weather stations and images."""

from typing import NamedTuple

import numpy as np

from jgsp.datasets.arrays import checked, read_matlab
from jgsp.datasets.store import Root, single
from jgsp.graphs import Graph, connected_components, knn, subgraph

MINNESOTA = "https://github.com/epfl-lts2/pygsp/raw/master/pygsp/data/pointclouds/minnesota.mat"
MOLENE = (
    "https://github.com/bgirault-usc/Molene-Dataset/raw/"
    "2b3c9faa4aceb5d037a6e09fbb638362d9d67b48/Matlab/gsp_molene_data.mat"
)
IMAGES = "https://github.com/ivam-he/BernNet/raw/main/LearningFilters/data/2Dgrid/raw/2Dgrid.mat"


class Weather(NamedTuple):
    """A graph of stations, and their temperatures in kelvins, shape ``(N, hours)``."""

    graph: Graph
    temperatures: np.ndarray


class Images(NamedTuple):
    """A grid, images in [0, 1] of shape ``(N, images)``, and a mask of the pixels to score."""

    graph: Graph
    images: np.ndarray
    mask: np.ndarray


def minnesota(root: Root = None) -> Graph:
    """Load David Gleich's road network, unweighted, without the two nodes that lie apart.

    Args:
        root: The folder that holds ``sensors/minnesota.mat``.
    """
    with single(root, "sensors/minnesota.mat", MINNESOTA) as file:
        arrays = read_matlab(file)
        points = checked(arrays["xy"], "xy", float, None, 2)
        edges = np.transpose(arrays["A"].nonzero())
        roads = Graph.from_edges(edges, num_nodes=len(points), coordinates=points)
    labels = connected_components(roads)
    return subgraph(roads, labels == np.bincount(labels).argmax())


def molene(root: Root = None) -> Weather:
    """Load January 2014 in Brittany, from Météo-France as prepared by Girault (2015).

    The file has no usable edges, so each of the 37 stations is joined to its 5 nearest.

    Args:
        root: The folder that holds ``sensors/molene/gsp_molene_data.mat``.
    """
    with single(root, "sensors/molene/gsp_molene_data.mat", MOLENE) as file:
        stations = read_matlab(file)["gsp_molene_graphs"][1]
        points = checked(stations["coordinates"], "coordinates", float, None, 3)
        kelvins = checked(stations["data"][0], "data", float, len(points), None)
    return Weather(knn(points[:, :2], 5, bandwidth="mean"), kelvins)


def grid_images(root: Root = None) -> Images:
    """Load the 50 images of 100 x 100 pixels on which He et al. (2021) learn filters.

    Args:
        root: The folder that holds ``filter_learning/2Dgrid.mat``.
    """
    with single(root, "filter_learning/2Dgrid.mat", IMAGES) as file:
        arrays = read_matlab(file)
        graph = Graph.from_adjacency(arrays["A"])
        images = checked(arrays["F"], "F", float, graph.num_nodes, None)
        mask = checked(arrays["mask"].ravel(), "mask", bool, graph.num_nodes)
    return Images(graph, images, mask)

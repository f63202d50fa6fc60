"""The options and the data sets that experiments share."""

import argparse
import os
import sys
from pathlib import Path

import numpy as np
from scipy.io import loadmat

import jgsp

MINNESOTA = "https://github.com/epfl-lts2/pygsp/raw/master/pygsp/data/pointclouds/minnesota.mat"
MOLENE = "https://github.com/bgirault-usc/Molene-Dataset (Matlab/gsp_molene_data.mat)"


def arguments(description, *, quick):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, default=os.environ.get("JGSP_DATA", "."))
    parser.add_argument("--quick", action="store_true", help=quick)
    return parser.parse_args()


def located(path, source):
    if not path.is_file():
        sys.exit(f"{path} is missing. Download it from {source}")
    return path


def minnesota(data):
    """Give David Gleich's road network, unweighted, without the two nodes that lie apart."""
    arrays = loadmat(located(data / "sensors" / "minnesota.mat", MINNESOTA))
    roads = jgsp.Graph.from_edges(np.transpose(arrays["A"].nonzero()), coordinates=arrays["xy"])
    labels = jgsp.connected_components(roads)
    return jgsp.graphs.subgraph(roads, labels == np.bincount(labels).argmax())


def molene(data):
    """Give Météo-France's 37 stations, each joined to its 5 nearest, and 744 hourly kelvins."""
    path = located(data / "sensors" / "molene" / "gsp_molene_data.mat", MOLENE)
    stations = loadmat(path, simplify_cells=True)["gsp_molene_graphs"][1]
    return jgsp.graphs.knn(stations["coordinates"][:, :2], 5, bandwidth="mean"), stations["data"][0]

"""Embed the paths of NOAA's ocean drifters around Madagascar by the holes that they pass.

The complex of Schaub et al. (2020) has two holes, so each path gets two coordinates. The data have
no classes, so geometry supplies them: a path crosses the island's meridian to the north, to the
south, or not at all. Each path of a random half takes the class of its nearest in the other half.
"""

import numpy as np
from matplotlib.figure import Figure
from scipy.spatial import KDTree

from experiments.inputs import arguments
from experiments.runs import spread
from jgsp import datasets, hodge

ISLAND = 0.8, -0.33
ROUTES = "neither", "north", "south"


def route(points):
    """Give the side on which a path crosses the meridian, unless it comes back the same way."""
    is_east, is_north = (points > ISLAND).T
    crossings = np.diff(is_east.astype(int))
    return 1 if crossings[is_north[1:]].sum() else 2 if crossings[~is_north[1:]].sum() else 0


def accuracies(features, routes, splits):
    for seed in range(splits):
        known, unknown = np.array_split(np.random.default_rng(seed).permutation(len(routes)), 2)
        nearest = KDTree(features[known]).query(features[unknown])[1]
        yield np.mean(routes[known[nearest]] == routes[unknown])


def run(sea, paths, splits):
    """Give each path's route and point, and each kind of feature's accuracies."""
    routes = np.array([route(np.asarray(sea.coordinates)[path]) for path in paths])
    flows, points = (
        np.asarray(hodge.flow_from_paths(sea, paths)).T,
        np.asarray(hodge.embed_paths(sea, paths)),
    )
    components = np.linalg.svd(flows - flows.mean(0), full_matrices=False).Vh[:2]
    features = {
        "harmonic": points,
        "principal components": flows @ components.T,
        "whole flow": flows,
    }
    return routes, points, {name: [*accuracies(f, routes, splits)] for name, f in features.items()}


def draw(sea, paths, routes, points):
    figure = Figure((10, 4.5), layout="constrained")
    chart, plane = figure.subplots(1, 2)
    xy = np.asarray(sea.coordinates)
    chart.tripcolor(*xy.T, sea.triangles, facecolors=np.zeros(sea.sizes[2]), alpha=0.1)
    for number, name in enumerate(ROUTES):
        plane.scatter(*points[routes == number].T, s=12, label=name)
    for path, number in zip(paths, routes, strict=True):
        chart.plot(*xy[path].T, f"C{number}", alpha=0.25)
    chart.set(title="Paths", aspect="equal", xticks=[], yticks=[])
    plane.set(title="Harmonic coordinates", aspect="equal")
    plane.legend(title="Passes the island")
    return figure


def main():
    options = arguments(__doc__, quick="fewer splits, and no picture")
    sea, paths = datasets.drifters(options.data)
    routes, points, scores = run(sea, paths, 3 if options.quick else 20)
    print(
        f"Betti numbers {hodge.betti(sea)}; paths by route:",
        *zip(ROUTES, np.bincount(routes).tolist(), strict=True),
    )
    for name, values in scores.items():
        print(f"{name:22}{spread(values, 3)}")
    if not options.quick:
        draw(sea, paths, routes, points).savefig("drifters.png", dpi=150)
        print("Saved drifters.png")


if __name__ == "__main__":
    main()

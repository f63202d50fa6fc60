"""Learn the graph of Molène's weather stations from their temperatures; compare it with geography.

Each run deals the 31 days at random: 15 for learning, 8 for validation and 8 for testing. A station
is predicted as its own mean plus the weighted mean of its neighbours' departures from theirs. Each
kind of graph gets the density that does that best on the validation days.
"""

import numpy as np
from scipy.spatial.distance import cdist

import jgsp
from experiments.inputs import arguments
from experiments.runs import spread
from jgsp import datasets

DENSITIES = 2, 3, 4, 5, 6, 8, 10, 12, 16
EARTH_KM = 6378.137


def positions(graph):
    """Undo the stretch of the Mercator projection, and give kilometres."""
    points = np.asarray(graph.coordinates, float) / 1000
    return points / np.cosh(points[:, 1].mean() / EARTH_KM)


def departures(kelvins, seed):
    """Give the three sets of hours, less each station's mean over the first."""
    days = kelvins.reshape(len(kelvins), -1, 24)
    order = np.random.default_rng(seed).permutation(days.shape[1])
    parts = [days[:, part].reshape(len(days), -1) for part in np.split(order, [15, 23])]
    return [part - parts[0].mean(1, keepdims=True) for part in parts]


def error(graph, x):
    W = graph.to_scipy()
    return np.sqrt(np.mean((W @ x / W.sum(1)[:, None] - x) ** 2))


def run(points, kelvins, seed):
    """Give each graph's test error, mean degree, mean edge length, and share of near edges."""
    train, validation, test = departures(kelvins, seed)
    choices = {
        "all stations": [jgsp.graphs.complete(len(points))],
        "nearest on the map": [jgsp.graphs.knn(points, k, bandwidth="mean") for k in DENSITIES],
        "nearest in temperature": [jgsp.graphs.knn(train, k, bandwidth="mean") for k in DENSITIES],
        "learned": [jgsp.signal.learn_graph(train, degree) for degree in DENSITIES],
    }
    lengths, are_near = cdist(points, points), jgsp.graphs.knn(points, 5).to_scipy().toarray()
    results = {}
    for name, graphs in choices.items():
        graph = min(graphs, key=lambda graph: error(graph, validation))
        ends, weights = tuple(np.asarray(graph.edges).T), np.asarray(graph.weights)
        length, share = (np.average(table[ends], weights=weights) for table in (lengths, are_near))
        results[name] = error(graph, test), 2 * len(weights) / len(points), length, 100 * share
    return results


def main():
    options = arguments(__doc__, quick="two runs instead of twenty")
    stations, kelvins = datasets.molene(options.data)
    runs = [run(positions(stations), kelvins, seed) for seed in range(2 if options.quick else 20)]
    headings = "error, K", "mean degree", "edge length, km", "near, %"
    print(f"{'graph':24}" + "".join(f"{heading:>18}" for heading in headings) + "  best in")
    for name in runs[0]:
        columns = zip(np.transpose([result[name] for result in runs]), (3, 1, 1, 1), strict=True)
        cells = (spread(column, places) for column, places in columns)
        wins = sum(min(result, key=result.get) == name for result in runs)
        print(f"{name:24}" + "".join(f"{cell:>18}" for cell in cells) + f"{wins:9}")


if __name__ == "__main__":
    main()

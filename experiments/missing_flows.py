"""Fill in hidden flows on road and water networks from their conservation (Jia et al. 2019).

Each run hides a random share of the edges. The error is relative to the hidden flows, so filling in
zeros scores 1. The ridge is chosen on a fifth of the known edges, which is held out for that. The
road flows are computed equilibria, and the water flows are simulated.
"""

import numpy as np

import jgsp
from experiments.inputs import arguments
from experiments.runs import spread
from jgsp import datasets, hodge

CITIES = "SiouxFalls", "Anaheim", "ChicagoSketch"
RIDGES = 0.0, 0.01, 0.1, 0.3, 1.0, 3.0
METHODS = "conserved", "with a ridge", "known demand"


def _with_flow(pairs, values):
    network = hodge.Complex.from_graph(jgsp.Graph.from_edges(pairs))
    return network, hodge.flow_from_pairs(network, pairs, values, duplicates="sum")


def networks(data):
    """Give net flows from Transportation Networks for Research, and on the Zhi Jiang pipes."""
    found = {city: _with_flow(*datasets.traffic(city, data)) for city in CITIES}
    return {**found, "Zhi Jiang": _with_flow(*datasets.water(data))}


def run(network, flow, hidden, runs):
    """Give the error of each method in each run; a run is a column."""
    draws = (np.random.default_rng(0).random((len(flow), runs)).argsort(0) + 0.5) / len(flow)
    flows = np.broadcast_to(np.asarray(flow)[:, None], draws.shape)
    is_known, is_fitted = draws > hidden, draws > hidden + (1 - hidden) / 5

    def errors(given, scored, **options):
        filled = hodge.interpolate(network, np.where(given, flows, np.nan), **options)
        return np.linalg.norm((filled - flows) * scored, axis=0) / np.linalg.norm(
            flows * scored, axis=0
        )

    best = np.argmin([errors(is_fitted, is_known & ~is_fitted, ridge=r) for r in RIDGES], axis=0)
    by_ridge = np.array([errors(is_known, ~is_known, ridge=ridge) for ridge in RIDGES])
    with_demand = errors(is_known, ~is_known, sources=hodge.divergence(network, flow))
    return by_ridge[0], by_ridge[best, np.arange(runs)], with_demand


def main():
    options = arguments(__doc__, quick="fewer runs")
    print(f"{'network':14}{'hidden':>7}", *(f"{name:>15}" for name in METHODS))
    for name, (network, flow) in networks(options.data).items():
        for hidden in 0.2, 0.5:
            results = run(network, flow, hidden, 4 if options.quick else 50)
            cells = (f"{spread(r):>15}" for r in results)
            print(f"{name:14}{hidden:7.0%}", *cells)


if __name__ == "__main__":
    main()

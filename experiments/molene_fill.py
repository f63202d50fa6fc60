"""Fill in the temperatures of held-out Molène stations from the others, hour by hour.

Each split draws 8 of the 37 stations for testing and 8 for validation. A method's settings are
those that best predict the validation stations from the other 21. With them it then predicts the
test stations from all 29. The graph joins each station to its nearest, by Gaussian weights.
"""

from itertools import product

import numpy as np
from rich.progress import track
from scipy.spatial.distance import cdist

import jgsp
from experiments.inputs import arguments
from experiments.runs import spread
from jgsp import datasets, signal

HELD_OUT = 8
POWERS, NEIGHBOURS, STRENGTHS = (0.5, 1, 1.5, 2, 3, 4, 6), (3, 5, 8, 12), (0, 0.03, 0.1, 0.3, 1, 3)


def methods(points, neighbours=NEIGHBOURS):
    """Give each method as a list of predictors, one a setting, of readings and their mask."""
    distances = cdist(points, points) + np.diag(np.full(len(points), np.inf))
    graphs = [jgsp.graphs.knn(points, k, bandwidth="mean") for k in neighbours]
    laplacians = [jgsp.laplacian(graph) for graph in graphs]

    def mean(x, known):
        return np.broadcast_to(x[known].mean(0), x.shape)

    def nearest(x, known):
        return x[known][distances[:, known].argmin(1)]

    def inverse_distance(power):
        def predict(x, known):
            weights = distances[:, known] ** -power
            return weights @ x[known] / weights.sum(1, keepdims=True)

        return predict

    def tikhonov(L, strength):
        return lambda x, known: signal.denoise_tikhonov(L, x, strength, known=known, fill=np.nan)

    return {
        "mean": [mean],
        "nearest station": [nearest],
        "inverse distance": [inverse_distance(power) for power in POWERS],
        "interpolate": [tikhonov(L, 0) for L in laplacians],
        "denoise_tikhonov": [tikhonov(*setting) for setting in product(laplacians, STRENGTHS)],
    }


def error(predict, kelvins, known, wanted):
    """Give the root mean square error; a method sees only the known stations."""
    estimate = np.asarray(predict(np.where(known[:, None], kelvins, np.nan), known))
    return np.sqrt(np.mean((estimate - kelvins)[wanted] ** 2))


def run(candidates, kelvins, seed):
    """Give each method's error on the test stations of one split."""
    places = np.random.default_rng(seed).permutation(len(kelvins))
    test, training = places < HELD_OUT, places >= 2 * HELD_OUT
    errors = []
    for settings in candidates.values():
        scores = [error(predict, kelvins, training, ~test & ~training) for predict in settings]
        errors.append(error(settings[np.nanargmin(scores)], kelvins, ~test, test))
    return errors


def main():
    options = arguments(__doc__, quick="3 splits instead of 100")
    stations, kelvins = datasets.molene(options.data)
    candidates = methods(np.asarray(stations.coordinates, float))
    seeds = track(range(3 if options.quick else 100), "Splits")
    errors = np.array([run(candidates, kelvins, seed) for seed in seeds])
    gaps = errors - errors[:, [list(candidates).index("inverse distance")]]
    print(f"{'method':18}{'error, K':>16}{'less inverse distance':>24}")
    for name, *columns in zip(candidates, errors.T, gaps.T, strict=True):
        cells = [spread(column, 3) for column in columns]
        print(f"{name:18}{cells[0]:>16}{cells[1]:>24}")


if __name__ == "__main__":
    main()

"""Denoise by shrinking Mexican-hat coefficients, with fixed scales and with learned ones.

Both learn one threshold a wavelet. Each is trained by Adam on noisy and clean pairs, and the step
that is best on the validation signals is scored on the test signals, as is a Tikhonov filter
chosen in the same way. Minnesota's signals are made up: constant on random regions, plus a smooth
trend. Molène's are measured, and split by time. Each run draws new noise and new regions.
"""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import optax
from rich.progress import track
from scipy.sparse.csgraph import dijkstra

import jgsp
from experiments.inputs import arguments
from experiments.runs import spread
from jgsp import datasets
from jgsp.filters import Tikhonov, mexican_hat

FILTERS, REGIONS, BATCH, CHECKS = 6, 12, 16, 10
METHODS = "noisy", "Tikhonov", "fixed scales", "learned scales"


def road_signals(graph, random):
    """Give signals of about unit variance for training, validation and testing."""
    lengths, points = graph.to_scipy(), np.asarray(graph.coordinates)

    def signal():
        centres = random.choice(graph.num_nodes, REGIONS, replace=False)
        regions = dijkstra(lengths, indices=centres).argmin(axis=0)
        trend = (points - points.mean(0)) / points.std(0) @ random.normal(size=2)
        return random.normal(size=REGIONS)[regions] + 0.3 * trend

    return [np.stack([signal() for _ in range(count)], axis=1) for count in (128, 32, 64)]


def denoise(model, L, noisy):
    bank, log_thresholds = model
    c = jgsp.apply(bank, L, noisy)
    thresholds = jnp.pad(jnp.exp(log_thresholds), (1, 0))[None, None]  # The low-pass is kept whole.
    return jgsp.invert(bank, L, c - jnp.clip(c, -thresholds, thresholds))


def error(estimate, clean):
    return jnp.sqrt(jnp.mean((estimate - clean) ** 2))


@partial(jax.jit, static_argnames="steps")
def train(L, bank, learns_scales, clean, validation, sigma, key, steps):
    """Give the model of least validation error, among those at even stages of training."""
    optimiser = optax.adam(optax.cosine_decay_schedule(0.1, steps))

    def step(state, key):
        (model, inner), (choice, noise) = state, jax.random.split(key)
        batch = jax.random.choice(choice, clean, (BATCH,), axis=1)
        noisy = batch + sigma * jax.random.normal(noise, batch.shape)
        by_bank, by_thresholds = jax.grad(lambda m: error(denoise(m, L, noisy), batch))(model)
        by_bank = jax.tree.map(lambda g: jnp.where(learns_scales, g, 0), by_bank)
        updates, inner = optimiser.update((by_bank, by_thresholds), inner)
        return (optax.apply_updates(model, updates), inner), None

    def stage(state, keys):
        state = jax.lax.scan(step, state, keys)[0]
        return state, (state[0], error(denoise(state[0], L, validation[0]), validation[1]))

    model = bank, jnp.full(FILTERS - 1, jnp.log(0.2 * sigma))
    keys = jax.random.split(key, (CHECKS, steps // CHECKS))
    models, errors = jax.lax.scan(stage, (model, optimiser.init(model)), keys)[1]
    return jax.tree.map(lambda leaf: leaf[jnp.nanargmin(errors)], models)


def run(graph, signals, sigma, seed, steps):
    """Give each method's root-mean-square error on the test signals."""
    random, L = np.random.default_rng(seed), jgsp.laplacian(graph)
    clean, *held_out = signals(random)
    validation, test = ((x + sigma * random.normal(size=x.shape), x) for x in held_out)
    gammas = np.geomspace(0.01, 30, 36)
    smoothed = jgsp.apply(Tikhonov(gammas), L, validation[0])
    gamma = gammas[np.argmin(((smoothed - validation[1][..., None]) ** 2).mean((0, 1)))]
    estimates = [test[0], jgsp.apply(Tikhonov(gamma), L, test[0])]
    for learns_scales in False, True:
        bank, key = mexican_hat(L, FILTERS), jax.random.key(seed)
        model = train(L, bank, learns_scales, clean, validation, sigma, key, steps)
        estimates.append(denoise(model, L, test[0]))
    return [float(error(estimate, test[1])) for estimate in estimates]


def tasks(data):
    """Give each data set's graph, and what makes its three sets of signals."""
    roads, (stations, kelvins) = datasets.minnesota(data), datasets.molene(data)
    hours = np.split(kelvins - 273.15, [446, 595], axis=1)
    return {
        "Minnesota": (roads, partial(road_signals, roads)),
        "Molène": (stations, lambda _: hours),
    }


def main():
    options = arguments(__doc__, quick="two short runs instead of five long ones")
    runs, steps = (2, 50) if options.quick else (5, 300)
    rows = []
    for name, (graph, signals) in tasks(options.data).items():
        for sigma in 0.5, 1.0:
            seeds = track(range(runs), f"{name}, noise {sigma}")
            errors = np.array([run(graph, signals, sigma, seed, steps) for seed in seeds])
            cells = (spread(e, 4) for e in errors.T)
            rows.append([name, str(sigma), *cells])
    for row in ["data", "noise", *METHODS], *rows:
        print(f"{row[0]:10}{row[1]:>6}" + "".join(f"{cell:>18}" for cell in row[2:]))


if __name__ == "__main__":
    main()

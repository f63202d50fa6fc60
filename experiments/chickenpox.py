"""Denoise ten years of weekly chickenpox counts in Hungary's 20 counties, in space and in time.

The signal is the root of the counts, standardised in each county, and each run adds new Gaussian
noise. Every filter is Wiener's S / (1 + S) for the spectrum S = s + r / (1 + aλ + bτ + cλτ), with
τ = 2 - 2 cos ω. The graph's keeps only a, and time's only b. The parameters, and the width of a
moving average, are chosen on the first five years and scored on the last five.

It reads hungary_chickenpox.csv and hungary_county_edges.csv from sensors/chickenpox in the data
folder. They are at https://archive.ics.uci.edu/dataset/580/hungarian+chickenpox+cases.
"""

import os
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from scipy.ndimage import uniform_filter1d
from scipy.optimize import minimize

import jgsp
from experiments.inputs import arguments
from experiments.runs import spread

TERMS = {"graph": (1.0, 0.0, 0.0), "time": (0.0, 1.0, 0.0), "joint": (1.0, 1.0, 1.0)}
METHODS = "noisy", "moving average", *TERMS


def task(data):
    """Give the basis of the counties' borders, and the signal's two halves."""
    folder = Path(data or os.environ.get("JGSP_DATA", "."), "sensors", "chickenpox")
    counts = pd.read_csv(folder / "hungary_chickenpox.csv", index_col="Date")
    borders = pd.read_csv(folder / "hungary_county_edges.csv").query("name_1 != name_2")
    edges = [counts.columns.get_indexer(borders[end]) for end in ("name_1", "name_2")]
    halves = np.split(np.sqrt(counts.to_numpy().T), 2, axis=1)
    mean, deviation = halves[0].mean(1, keepdims=True), halves[0].std(1, keepdims=True)
    basis = jgsp.fourier_basis(jgsp.laplacian(jgsp.Graph.from_edges(np.transpose(edges))))
    return basis, [(half - mean) / deviation for half in halves]


@jax.jit
@jax.value_and_grad
def squared_error(logarithms, terms, basis, noisy, clean):
    (s, r), (a, b, c) = jnp.exp(logarithms[:2]), terms * jnp.exp(logarithms[2:])

    def wiener(lam, omega):
        tau = 2 - 2 * jnp.cos(omega)
        spectrum = s + r / (1 + a * lam + b * tau + c * lam * tau)
        return spectrum / (1 + spectrum)

    return jnp.mean((jgsp.signal.joint_filter(wiener, basis, noisy) - clean) ** 2)


def run(basis, halves, sigma, seed):
    """Give each method's root-mean-square error on the second half."""
    random = np.random.default_rng(seed)
    validation, test = ((x + sigma * random.normal(size=x.shape), x) for x in halves)

    def averaged(width, noisy, clean):
        return np.mean((uniform_filter1d(noisy, width) - clean) ** 2)

    width = min(range(1, 27, 2), key=lambda width: averaged(width, *validation))
    errors = [averaged(1, *test), averaged(width, *test)]
    for terms in map(np.array, TERMS.values()):
        given = terms, basis, *validation
        best = minimize(squared_error, np.zeros(5), given, jac=True, bounds=[(-15, 15)] * 5)
        errors.append(squared_error(best.x, terms, basis, *test)[0])
    return np.sqrt(errors)


def main():
    options = arguments(__doc__, quick="two runs instead of twenty")
    basis, halves = task(options.data)
    print("noise" + "".join(f"{method:>18}" for method in METHODS))
    for sigma in 0.5, 1.0, 2.0:
        seeds = range(2 if options.quick else 20)
        errors = np.array([run(basis, halves, sigma, seed) for seed in seeds])
        cells = (spread(e, 4) for e in errors.T)
        print(f"{sigma:5}" + "".join(f"{cell:>18}" for cell in cells))


if __name__ == "__main__":
    main()

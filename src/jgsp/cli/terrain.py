"""Learning a denoising filter on one part of a terrain, and scoring it on the rest."""

from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from matplotlib import cbook
from rich.console import Console
from rich.progress import Progress
from scipy.ndimage import map_coordinates

import jgsp
from jgsp.filters import Heat, Polynomial

NEIGHBOURS, DEGREE, STEPS = 12, 20, 600
TRAINING_SHARE = 0.5
KILOMETRES_PER_DEGREE = 111.2


@dataclass(frozen=True)
class Outcome:
    """The sensors' positions in kilometres, their readings in metres, and the two filters."""

    positions: np.ndarray
    border: float
    truth: np.ndarray
    estimates: dict[str, np.ndarray]
    heat: Heat
    learned: Polynomial
    lambda_max: float

    def error(self, name: str) -> float:
        """Give an estimate's root mean square error east of the border."""
        held_out = self.positions[:, 0] >= self.border
        return float(np.sqrt(np.mean((self.estimates[name] - self.truth)[held_out] ** 2)))


def scatter_sensors(count: int, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Give random positions around the Jacksboro Fault in Tennessee, and the elevations there."""
    terrain: Any = cbook.get_sample_data("jacksboro_fault_dem.npz")
    elevation = terrain["elevation"][::-1].astype(float)
    cells = random.random((count, 2)) * (np.array(elevation.shape) - 1)
    cell_size = terrain["dx"] * np.cos(np.radians(terrain["ymin"])), terrain["dy"]
    positions = cells[:, ::-1] * np.array(cell_size) * KILOMETRES_PER_DEGREE
    return positions, map_coordinates(elevation, cells.T, order=1)


def run(sensors: int, noise: float, seed: int) -> Outcome:
    """Tune a heat filter and train a polynomial, both on the western sensors alone."""
    random = np.random.default_rng(seed)
    with Progress(console=Console(stderr=True)) as progress:
        task = progress.add_task(f"Joining {sensors:,} sensors", total=STEPS)
        positions, truth = scatter_sensors(sensors, random)
        noisy = truth + noise * random.normal(size=sensors)
        border = TRAINING_SHARE * positions[:, 0].max()
        graph = jgsp.graphs.knn(positions, NEIGHBOURS, bandwidth="mean")
        L = jgsp.laplacian(graph, "random_walk")
        level = noisy.mean()
        x, target = jnp.asarray(noisy - level), jnp.asarray(truth - level)
        training = jnp.asarray(positions[:, 0] < border)

        def loss(response: Any, L: jgsp.Operator) -> jax.Array:
            return jnp.mean((jgsp.apply(response, L, x) - target) ** 2, where=training)

        progress.update(task, description="Compiling, and tuning a heat filter")
        times = np.geomspace(0.001, 200, 250)
        losses = [loss(Heat(t), L) for t in times]
        heat = Heat(float(times[np.argmin(losses)]))

        # Bernstein's coefficients are roughly the gains, so this start is a gentle low-pass.
        learned = Polynomial(jnp.linspace(1, 0, DEGREE + 1) ** 4, "bernstein", domain=(0, 2))
        optimiser = optax.adam(optax.cosine_decay_schedule(0.1, STEPS))

        @jax.jit
        def step(response: Polynomial, state: Any, L: jgsp.Operator) -> Any:
            value, gradient = jax.value_and_grad(loss)(response, L)
            updates, state = optimiser.update(gradient, state)
            return optax.apply_updates(response, updates), state, value

        state = optimiser.init(learned)
        for _ in range(STEPS):
            learned, state, value = step(learned, state, L)
            message = f"Learning a filter (training error {float(value) ** 0.5:.1f} m)"
            progress.update(task, advance=1, description=message)

    filters = {"tuned heat filter": heat, "learned filter": learned}
    estimates = {name: level + np.asarray(jgsp.apply(g, L, x)) for name, g in filters.items()}
    estimates, top = {"noisy input": noisy, **estimates}, float(jgsp.lambda_max(L, tol=1e-3))
    return Outcome(positions, border, truth, estimates, heat, learned, top)


def report(outcome: Outcome) -> None:
    """Print the errors on the sensors that neither filter was fitted to."""
    print("Root mean square error on the held-out eastern half:")
    for name in outcome.estimates:
        print(f"  {name:18}{outcome.error(name):7.2f} m")

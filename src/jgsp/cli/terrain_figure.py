"""The demo's figure."""

import numpy as np
from matplotlib.figure import Figure

from jgsp.cli.terrain import Outcome


def draw(figure: Figure, outcome: Outcome) -> None:
    """Show the terrain, the noisy and the denoised readings, and the learned response."""
    *maps, curves = figure.subplots(2, 2).ravel()
    panels = {f"Terrain at {len(outcome.truth):,} sensors": outcome.truth}
    for title, name in ("Noisy", "noisy input"), ("Denoised", "learned filter"):
        panels[f"{title}: held-out error {outcome.error(name):.1f} m"] = outcome.estimates[name]
    limits = outcome.truth.min(), outcome.truth.max()
    for axes, (title, values) in zip(maps, panels.items(), strict=True):
        size = 700_000 / len(values)
        dots = axes.scatter(
            *outcome.positions.T, size, values, cmap="terrain", clim=limits, lw=0, rasterized=True
        )
        axes.axvline(outcome.border, color="black", linestyle="--", linewidth=1)
        for place, label in (0.25, "training"), (0.75, "held out"):
            box = {"facecolor": "white", "alpha": 0.8, "linewidth": 0}
            axes.text(place, 0.95, label, transform=axes.transAxes, ha="center", bbox=box)
        axes.set(title=title, xlabel="km east", ylabel="km north", aspect="equal")
        axes.margins(0)
    figure.colorbar(dots, ax=maps[1], label="elevation (m)")

    lam = np.linspace(0, outcome.lambda_max, 300)
    for name, response in ("learned filter", outcome.learned), ("tuned heat filter", outcome.heat):
        curves.plot(lam, response(lam), label=f"{name} ({outcome.error(name):.1f} m)")
    curves.set(title="Learned response", xlabel="graph frequency λ", ylabel="gain")
    curves.grid(alpha=0.3)
    curves.legend()

"""Flows along edges, and their Hodge parts."""

from typing import Any

import matplotlib
import numpy as np
from matplotlib.colors import ListedColormap

from jgsp.hodge import Decomposition, decompose
from jgsp.hodge.complex import check_complex
from jgsp.plot import canvas
from jgsp.plot.canvas import INK
from jgsp.plot.inputs import real
from jgsp.plot.scene import Scene, positions_of

STRENGTH = ListedColormap(matplotlib.colormaps["magma_r"](np.linspace(0.14, 0.95, 256)))
STILL = 0.01
"""A flow below this share of the scale is grey, and gets no arrow."""


def flow(
    complex: Any,
    flow: Any,
    *,
    positions: Any = None,
    limit: float | None = None,
    names: bool | None = None,
    colorbar: bool | str = True,
    title: str | None = None,
    ax: Any = None,
) -> Any:
    """Draw a flow on a complex or a graph as arrows, and give the axes.

    Each arrow points the way that its edge's flow runs, and its colour and width show how much.
    Where edges are too close for an arrow each, the strongest of them gets one, and on a fine mesh
    stands for them all. A missing flow is a dotted line. ``limit`` is the flow that gets the
    darkest colour; the other arguments are those of :func:`signal`.
    """
    scene = Scene(complex, positions, ax)
    values = scene.values(flow, "flow", "edge")
    sizes = np.nan_to_num(np.abs(values))
    limit = _peak(values) if limit is None else limit
    scale = canvas.colour_scale(sizes, STRENGTH, (0, limit))
    edges = np.where(values[:, None] < 0, scene.edges[:, ::-1], scene.edges)

    scene.draw_faces("0.94")
    scene.draw_edges(edges[np.isnan(values)], colors=INK, linewidths=0.8, linestyles=":")
    shares, colours = np.minimum(sizes / limit, 1), scale.to_rgba(sizes)
    colours[shares < STILL] = matplotlib.colors.to_rgba("0.8")
    lines = np.flatnonzero(scene.in_sight() & ~np.isnan(values))
    lines = lines[np.argsort(sizes[lines], kind="stable")]
    arrows = lines[shares[lines] >= STILL]
    if scene.spacing < 12:
        cells = scene.on_screen[edges[arrows[::-1]], :2].mean(axis=1) // 9
        arrows = arrows[::-1][np.unique(cells, axis=0, return_index=True)[1]]
        lines = arrows if scene.is_surface else lines
    widths = 0.3 + 0.18 * scene.diameter * shares
    heads = np.clip(0.3 * scene.spacing, 8, 13) * (0.35 + 0.65 * np.sqrt(shares))
    scene.draw_edges(edges[lines], colors=colours[lines], linewidths=widths[lines])
    scene.draw_heads(edges[arrows], heads[arrows], colours[arrows])
    if scene.spacing > 20:
        scene.draw_nodes(slice(None), 0.3, c="0.3", linewidths=0)
    scene.draw_names(names)
    canvas.add_colorbar([scene.ax], scale, colorbar)
    canvas.set_title(scene.ax, title)
    return scene.ax


_draw_flow = flow


def hodge(
    complex: Any,
    flow: Any,
    *,
    positions: Any = None,
    names: bool | None = None,
    columns: int | None = None,
    figure: Any = None,
) -> Any:
    """Draw a flow and its gradient, curl and harmonic parts on one scale, and give the figure.

    ``flow`` may also be the result of :func:`jgsp.hodge.decompose`. Each title gives that part's
    share of the energy.
    """
    positions = positions_of(check_complex(complex), positions)
    if not isinstance(flow, Decomposition):
        if np.isnan(real(flow, "flow")).any():
            raise ValueError("The flow has missing values. Fill them with jgsp.hodge.interpolate.")
        flow = decompose(complex, flow)
    parts = np.stack([real(part, "flow") for part in flow[:3]])
    weights = np.asarray(complex.weights(1))
    if parts.shape[1:] != weights.shape:
        raise ValueError(f"Expected one flow of shape {weights.shape}, not {parts.shape[1:]}.")
    energies = parts**2 @ weights
    shares = energies / (energies.sum() or 1)
    titles = [f"{n} ({s:.0%})" for n, s in zip(Decomposition._fields, shares, strict=False)]
    flows = np.vstack([parts.sum(axis=0), parts])
    axes, limit = canvas.panels(figure, 4, positions.shape[1], columns), _peak(flows)
    shared = {"positions": positions, "limit": limit, "names": names, "colorbar": False}
    for ax, values, title in zip(axes, flows, ["flow", *titles], strict=True):
        _draw_flow(complex, values, title=title, ax=ax, **shared)
    canvas.add_colorbar(axes, canvas.colour_scale(np.abs(flows), STRENGTH, (0, limit)), True)
    return axes[0].figure


def _peak(values: np.ndarray) -> float:
    """Give the largest flow; of many, leave out the top 0.1 %, which would fade all others."""
    sizes = np.abs(values[np.abs(values) > 1e-3 * np.nanmax(np.abs(values), initial=0)])
    return float(np.quantile(sizes, 0.999 if len(sizes) > 1000 else 1)) if len(sizes) else 1.0

"""Flows along edges, and their Hodge parts."""

from typing import Any

import matplotlib
import numpy as np
from matplotlib.colors import ListedColormap

from jgsp.hodge import Decomposition, decompose
from jgsp.plot import canvas
from jgsp.plot.canvas import INK
from jgsp.plot.inputs import real
from jgsp.plot.scene import Scene, positions_of

STRENGTH = ListedColormap(matplotlib.colormaps["magma_r"](np.linspace(0.08, 0.92, 256)))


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
    Where edges are too close for an arrow each, the strongest of them gets one. A missing flow is
    a dotted line. ``limit`` is the flow that gets the darkest colour; the other arguments are
    those of :func:`signal`.
    """
    scene = Scene(complex, positions, ax)
    values = scene.values(flow, "flow", "edge")
    sizes = np.nan_to_num(np.abs(values))
    limit = _peak(values) if limit is None else limit
    scale = canvas.colour_scale(sizes, STRENGTH, (0, limit))
    edges = np.where(values[:, None] < 0, scene.edges[:, ::-1], scene.edges)

    scene.draw_faces("0.95")
    scene.draw_edges(edges[np.isnan(values)], colors=INK, linewidths=0.8, linestyles=":")
    order = np.argsort(sizes, kind="stable")
    order = order[~np.isnan(values[order])]
    edges, shares, colours = (
        edges[order],
        np.minimum(sizes[order] / limit, 1),
        scale.to_rgba(sizes[order]),
    )
    is_still = shares < 0.01
    colours[is_still] = matplotlib.colors.to_rgba("0.8")
    scene.draw_edges(edges, colors=colours, linewidths=0.3 + 0.18 * scene.diameter * shares)

    arrows = np.flatnonzero(~is_still)[::-1]
    head = float(np.clip(0.55 * scene.spacing, 7, 13))
    if scene.spacing < 12:
        cells = np.floor(scene.points[edges[arrows]].mean(axis=1) * scene.unit / 11)
        arrows = arrows[np.unique(cells, axis=0, return_index=True)[1]]
    scene.draw_heads(edges[arrows], head * (0.35 + 0.65 * np.sqrt(shares[arrows])), colours[arrows])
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
    positions = positions_of(complex, positions)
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
    canvas.add_colorbar(axes, canvas.colour_scale(flows, STRENGTH, (0, limit)), True)
    return axes[0].figure


def _peak(values: np.ndarray) -> float:
    return float(np.nanmax(np.abs(values), initial=0)) or 1.0

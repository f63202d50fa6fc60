"""Values and categories on a graph or a mesh."""

from typing import Any

import matplotlib
import numpy as np
from matplotlib.colors import LinearSegmentedColormap, to_rgba
from matplotlib.lines import Line2D
lazy import pandas

from jgsp.plot import canvas
from jgsp.plot.canvas import INK
from jgsp.plot.inputs import in_node_order, one_each
from jgsp.plot.scene import Scene

ARROWS = 500
"""The most edges of a directed graph that get arrows unasked."""

GREYS = LinearSegmentedColormap.from_list("greys", ["0.8", "0.1"])
HUES = matplotlib.colormaps["tab20"](np.r_[0:14:2, 16, 18, 1:14:2, 17, 19])  # All but the greys.


def signal(
    graph: Any,
    x: Any = None,
    *,
    positions: Any = None,
    edge_values: Any = None,
    face_values: Any = None,
    highlight: Any = None,
    names: bool | None = None,
    arrows: bool | None = None,
    node_size: float | None = None,
    cmap: Any = None,
    limits: tuple[float | None, float | None] | None = None,
    colorbar: bool | str = True,
    title: str | None = None,
    ax: Any = None,
) -> Any:
    """Draw a graph or a complex, coloured by a signal, and give the axes.

    Args:
        graph: A :class:`jgsp.Graph` or a :class:`jgsp.hodge.Complex`.
        x: One real value a node; a pandas ``Series`` or a dictionary is joined by name. NaN and
            infinity are marked as missing, in black.
        positions: Shape ``(N, 2)`` or ``(N, 3)``; by default, those of :func:`layout`.
        edge_values: One value an edge, such as ``graph.weights``, shown by colour and width.
        face_values: One value for each face of a complex.
        highlight: Nodes to ring: numbers, or a boolean mask.
        names: Whether to write all names; by default, those of a small graph that fit.
        arrows: Whether to show directions; by default, on a small directed graph.
        node_size: The diameter of a node, in points.
        cmap: By default diverging if the limits are symmetric about zero, else sequential.
        limits: The values at the ends of the colour map; by default symmetric for signed values.
            An end that is ``None`` keeps its default.
        colorbar: Whether to explain the colours, or a label for them. This, ``cmap`` and
            ``limits`` belong to the first of ``x``, ``face_values`` and ``edge_values``.
        title: Text to put above.
        ax: The axes to draw on; by default those of a new pyplot figure.
    """
    scene = Scene(graph, positions, ax)
    given = {"node": x, "face": face_values, "edge": edge_values}
    values = {
        unit: scene.values(array, "x" if unit == "node" else f"{unit}_values", unit)
        for unit, array in given.items()
        if array is not None
    }
    colours: dict[str, np.ndarray] = {}
    for unit, array in values.items():
        if colours and np.nanmin(array, initial=0) >= 0:
            cmap = GREYS  # Leaves the colours to the first signal.
        scale = canvas.colour_scale(array, cmap, limits)
        colours[unit] = scale.to_rgba(array)
        label = f"{unit}s" if colorbar is True and len(values) > 1 else colorbar
        canvas.add_colorbar([scene.ax], scale, label)
        if values.keys() == {"node"} and scene.is_surface:
            colours["face"] = scale.to_rgba(scene.on_faces(array[scene.corners]))
        cmap, limits, colorbar = None, None, colorbar is not False
    _draw(scene, values, colours, highlight, names, arrows, node_size)
    canvas.set_title(scene.ax, title)
    return scene.ax


def clusters(
    graph: Any,
    labels: Any,
    *,
    positions: Any = None,
    highlight: Any = None,
    names: bool | None = None,
    arrows: bool | None = None,
    node_size: float | None = None,
    legend: bool = True,
    title: str | None = None,
    ax: Any = None,
) -> Any:
    """Colour each node by its label, a number or a string, and give the axes.

    ``None`` and NaN are missing. All but the 18 largest classes are grey. The other arguments
    are those of :func:`signal`.
    """
    scene = Scene(graph, positions, ax)
    labels = in_node_order(labels, scene.graph)
    labels = np.array(labels, object) if isinstance(labels, list | tuple) else np.asarray(labels)
    labels = one_each(labels, "labels", "node", len(scene.points), scene.graph.num_nodes)
    codes, classes = pandas.factorize(labels, sort=True)
    counts = np.bincount(codes[codes >= 0], minlength=len(classes))
    shown = np.sort(np.argsort(-counts, kind="stable")[: len(HUES)])
    palette = np.array([to_rgba("0.7")] * len(classes) + [to_rgba(INK)])
    palette[shown] = HUES[: len(shown)]
    colours = {"node": palette[codes]}
    if scene.is_surface:
        colours["face"] = colours["node"][scene.corners[np.diff(scene.owners, prepend=-1) > 0]]
    values = {"node": np.where(codes < 0, np.nan, 0)}
    _draw(scene, values, colours, highlight, names, arrows, node_size)
    if legend and len(shown):
        dots = [Line2D([], [], color=palette[i], marker="o", linestyle="") for i in shown]
        heading = f"{len(shown)} of {len(classes):,}" if len(classes) > len(shown) else None
        canvas.add_legend(
            scene.ax, dots, classes[shown], title=heading, handletextpad=0, **canvas.BESIDE
        )
    canvas.set_title(scene.ax, title)
    return scene.ax


def _draw(
    scene: Scene,
    values: dict[str, np.ndarray],
    colours: dict[str, np.ndarray],
    highlight: Any,
    names: bool | None,
    arrows: bool | None,
    node_size: float | None,
) -> None:
    ringed = scene.select(highlight, "highlight", "node")
    if node_size is not None and np.ndim(node_size):
        raise ValueError("node_size is one diameter for all nodes. Show values by colour, as x.")
    scene.diameter = node_size or scene.diameter
    if arrows is None:
        arrows = scene.graph.directed and len(scene.edges) <= ARROWS
    scene.draw_faces(colours.get("face", "0.92"))

    nodes = np.arange(len(scene.points))
    if scene.is_surface and values.keys() in (set(), {"node"}, {"face"}):
        nodes = np.setdiff1d(nodes, scene.corners)  # What the faces do not show.
        scene.draw_edges(scene.edges[np.isin(scene.edges, nodes).any(axis=1)], colors="0.6")
    elif "edge" in values:
        _draw_edge_values(scene, values["edge"], colours["edge"], arrows)
    else:
        scene.draw_plain_edges(arrows=arrows)

    if "node" in values:
        x = values["node"][nodes]
        known = np.flatnonzero(~np.isnan(x))
        if len(known):  # Where nodes overlap, those that stand out are on top.
            known = known[np.argsort(np.abs(x[known] - np.median(x[known])), kind="stable")]
        scene.draw_nodes(nodes[known], c=colours["node"][nodes[known]])
        scene.draw_nodes(nodes[np.isnan(x)], marker="X", c=INK, linewidths=0)
    elif not (scene.is_surface and "edge" in values):
        scene.draw_nodes(nodes, 0.6 if values else 1, c="0.4" if values else "#4c78a8")
    zoom = max(1.5, 6 / scene.diameter)
    scene.draw_nodes(ringed, zoom, facecolors="none", edgecolors="black", linewidths=1.1, zorder=4)
    scene.draw_names(names)


def _draw_edge_values(scene: Scene, values: np.ndarray, colours: np.ndarray, arrows: bool) -> None:
    sizes = np.nan_to_num(np.abs(values))
    widths = (0.08 + 0.22 * sizes / (sizes.max(initial=0) or 1)) * scene.diameter + 0.2
    order = np.argsort(sizes, kind="stable")
    order = order[(scene.in_sight() & ~np.isnan(values))[order]]
    scene.draw_edges(scene.edges[order], colors=colours[order], linewidths=widths[order])
    scene.draw_edges(scene.edges[np.isnan(values)], colors=INK, linewidths=0.8, linestyles=":")
    if arrows:
        scene.draw_heads(scene.edges, 4 + 2.5 * widths, colours, place=0.62)

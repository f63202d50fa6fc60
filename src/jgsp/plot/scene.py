"""A graph's or a complex's geometry on one axes, and the marks that can be put on it."""

from typing import Any

import numpy as np
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import to_rgba_array
from matplotlib.patheffects import Stroke
from mpl_toolkits.mplot3d.art3d import Line3DCollection, Poly3DCollection

from jgsp.hodge import Complex
from jgsp.plot import canvas
from jgsp.plot.canvas import AS_TYPED, INK, MANY
from jgsp.plot.inputs import chosen, graph_of, in_node_order, one_each, real, true_size
from jgsp.plot.positions import checked_points, layout
from jgsp.plot.stress import principal_axes

FONT = 7.5
NAMED = 150
"""The most nodes of a graph whose names are written unasked."""

SURFACE = 300
"""A mesh with more faces than this is drawn as a surface, without its nodes and edges."""


def positions_of(domain: Any, positions: Any, ax: Any = None) -> np.ndarray:
    """Check the positions of the nodes, or find some: in space, if the graph or the axes are."""
    graph = graph_of(domain)
    size = true_size(graph)
    if positions is None:
        in_space = graph.coordinates is not None and graph.coordinates.shape[1:] == (3,)
        in_space = in_space and bool(np.asarray(graph.coordinates)[:size, 2].any())
        positions = layout(graph, 3 if in_space or getattr(ax, "name", "") == "3d" else 2)
    positions = in_node_order(positions, graph)
    shape = np.shape(positions)
    if shape[1:] not in ((2,), (3,)) or shape[0] not in (size, graph.num_nodes):
        raise ValueError(f"positions must have shape ({size}, 2) or ({size}, 3), not {shape}.")
    return checked_points(np.asarray(positions)[:size])


class Scene:
    """One graph or complex, without its padding, framed by one axes.

    Attributes:
        points: The nodes, with as many coordinates as the axes have.
        solid: The nodes with three coordinates; on flat axes the last is towards the eye.
        edges: Node pairs.
        corners: The nodes round each face, laid end to end.
        owners: The face that each of ``corners`` belongs to.
        unit: About how many typographic points one unit of the coordinates takes.
        spacing: About how many lie between neighbouring nodes.
        diameter: How many a node takes.
    """

    def __init__(self, domain: Any, positions: Any, ax: Any) -> None:
        self.graph, points = graph_of(domain), positions_of(domain, positions, ax)
        self.edges = self.graph._on_host(weights=False)[0]
        self.corners = self.owners = np.zeros(0, int)
        self.num_faces = self.padded_faces = 0
        if isinstance(domain, Complex):
            level = domain._on_host(2)
            self.corners, self.owners = level.corners, level.cells
            self.num_faces, self.padded_faces = self.owners.max(initial=-1) + 1, domain.sizes[2]
        if ax is None:
            projection = "3d" if points.shape[1] == 3 else None
            ax = canvas.new_figure(6.6, 5.6).add_subplot(projection=projection)
        self.ax, self.in_space = ax, ax.name == "3d"
        if points.shape[1] == 3 and not self.in_space and len(points):
            points = principal_axes(points)
        self.has_depth = points.shape[1] == 3
        self.solid = np.pad(points, ((0, 0), (0, 3 - points.shape[1])))
        self.points = self.solid if self.in_space else self.solid[:, :2]
        self._frame()

    def _frame(self) -> None:
        ax, points = self.ax, self.points if len(self.points) else np.zeros((1, 3))
        low, high = points.min(axis=0), points.max(axis=0)
        extent = (high - low).max() or 1.0
        margin = 0.14 if len(points) <= NAMED else 0.04
        spans = np.maximum(high - low, 0.2 * extent) + margin * extent
        ends = np.stack([low + high - spans, low + high + spans], axis=1) / 2
        room = 0.9 * 72 * ax.get_position(original=True).size * ax.figure.bbox.size / ax.figure.dpi
        ax.set(xlim=ends[0], ylim=ends[1])
        if self.in_space:
            ax.set_zlim(ends[2])
            ax.set_box_aspect(spans, zoom=1.2)
            ax.computed_zorder = False
            self.unit = room.min() / np.linalg.norm(spans) * 1.6
        else:
            ax.set_aspect("equal")
            self.unit = (room / spans[:2]).min()
        ax.set_axis_off()
        self.spacing = self.unit * np.sqrt(spans[0] * spans[1] / len(points))
        self.diameter = float(
            np.clip(1.6 * self.spacing**0.55, 1, min(0.62 * self.spacing + 0.6, 14))
        )

    def _counts(self, unit: str) -> tuple[str, int, int]:
        return unit, *{
            "node": (len(self.points), self.graph.num_nodes),
            "edge": (len(self.edges), self.graph.num_edges),
            "face": (self.num_faces, self.padded_faces),
        }[unit]

    def values(self, values: Any, name: str, unit: str) -> np.ndarray:
        """Check a signal on the nodes, the edges or the faces."""
        values = in_node_order(values, self.graph) if unit == "node" else values
        return one_each(real(values, name), name, *self._counts(unit))

    def select(self, selection: Any, name: str, unit: str) -> np.ndarray:
        """Check a choice of nodes or edges."""
        if unit == "node" and np.asarray(selection).dtype == bool:
            selection = in_node_order(selection, self.graph)
        return chosen(selection, name, *self._counts(unit))

    def on_faces(self, at_corners: np.ndarray) -> np.ndarray:
        """Average values round each face."""
        return np.bincount(self.owners, at_corners) / np.bincount(self.owners)

    def _add(self, flat: type, solid: type, shapes: Any, **style: Any) -> None:
        if len(shapes):
            marks = (solid if self.in_space else flat)(shapes, **style)
            marks.set(rasterized=len(shapes) > MANY, clip_on=not self.in_space, in_layout=False)
            self.ax.add_collection(marks, autolim=False)

    def draw_nodes(self, nodes: Any, zoom: float = 1, **style: Any) -> None:
        """Mark some nodes, the last on top."""
        outline = 0.04 * self.diameter if self.diameter > 4 else 0
        style = {"linewidths": outline, "edgecolors": "0.3", "zorder": 3, **style}
        if self.in_space:
            style |= {"depthshade": False, "clip_on": False, "in_layout": False}
        if len(points := self.points[nodes]):
            size = (zoom * self.diameter) ** 2
            self.ax.scatter(*points.T, s=size, rasterized=len(points) > MANY, **style)

    def draw_edges(self, edges: np.ndarray, **style: Any) -> None:
        """Join pairs of nodes; a loop is a small ring, if there is room."""
        self._add(LineCollection, Line3DCollection, self.points[edges], **{"zorder": 2, **style})
        if (is_loop := edges[:, 0] == edges[:, 1]).any() and self.diameter > 5:
            turn = np.linspace(0, 2 * np.pi, 17)
            ring = np.stack([np.sin(turn), 1 - np.cos(turn), 0 * turn], axis=1)
            ring = ring[:, : self.points.shape[1]] * 0.6 * self.diameter / self.unit
            style = {k: v[is_loop] if np.ndim(v) else v for k, v in style.items()}
            rings = self.points[edges[is_loop, :1]] + ring
            self._add(LineCollection, Line3DCollection, rings, **style)

    def draw_plain_edges(self, *, arrows: bool = False) -> None:
        """Draw all edges in grey, fainter the more of the picture they would cover."""
        spans = np.diff(self.points[self.edges], axis=1)
        cover = np.linalg.norm(spans, axis=2).sum() * self.unit / self.spacing**2
        width = float(np.clip(self.diameter / 10, 0.3, 1))
        alpha = min(0.14 * len(self.points) / (width * cover + 1e-9), 0.6)
        grey = "0.4" if alpha > 0.01 else "0.8"  # Eight bits of colour allow nothing fainter.
        self.draw_edges(self.edges, colors=grey, linewidths=width, alpha=max(alpha, 0.02))
        if arrows:
            self.draw_heads(self.edges, 0.55 * self.diameter + 1, "0.4", place=0.62)

    def draw_heads(self, edges: np.ndarray, sizes: Any, colours: Any, place: float = 0.5) -> None:
        """Put an arrowhead of ``sizes`` points on each edge, pointing to its second node."""
        tails, heads = self.points[edges].transpose(1, 0, 2)
        spans = np.pad(heads - tails, ((0, 0), (0, 3 - tails.shape[1])))
        along = _unit(spans) * np.reshape(sizes, (-1, 1)) / self.unit
        across = _unit(np.cross(spans, self._view[2])) * np.linalg.norm(along, axis=1)[:, None]
        outline = [0.6 * along, 0.4 * across - 0.5 * along, -0.25 * along]
        outline.append(-0.4 * across - 0.5 * along)
        shapes = np.stack(outline, axis=1)[..., : tails.shape[1]]
        shapes = shapes + (tails + place * (heads - tails))[:, None]
        self._add(PolyCollection, Poly3DCollection, shapes, facecolors=colours, lw=0, zorder=2.5)

    @property
    def _view(self) -> np.ndarray:
        """Rows that point right, up, and towards the eye."""
        up, around = np.radians([self.ax.elev, self.ax.azim] if self.in_space else [90, -90])
        eye = np.array([np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up)])
        right = np.array([-np.sin(around), np.cos(around), 0])
        return np.stack([right, np.cross(eye, right), eye])

    @property
    def on_screen(self) -> np.ndarray:
        """The nodes as the eye sees them, in typographic points, and how near they are."""
        return self.solid @ self._view.T * self.unit

    @property
    def is_surface(self) -> bool:
        """Whether this is a fine mesh, rather than a small one or a network with filled cliques."""
        is_mesh = len(self.corners) <= 2 * len(self.edges) and self.graph.coordinates is not None
        return is_mesh and self.num_faces > SURFACE

    def in_sight(self) -> np.ndarray:
        """Tell which edges no surface hides. Matplotlib itself would draw them all on top."""
        if not (self.is_surface and self.has_depth):
            return np.ones(len(self.edges), bool)
        ends = self.on_screen[self.edges]
        middles, step = ends.mean(axis=1), np.linalg.norm(np.diff(ends, axis=1), axis=2).mean()
        cells = np.unique(np.rint(middles[:, :2] / (step or 1)), axis=0, return_inverse=True)[
            1
        ].ravel()
        nearest = np.full(len(cells), -np.inf)
        np.maximum.at(nearest, cells, middles[:, 2])
        return middles[:, 2] >= nearest[cells] - 2.5 * step

    def draw_faces(self, colours: Any) -> None:
        """Fill the faces; in space they are lit from beside the eye, and hide those behind."""
        if not self.num_faces:
            return
        lengths = np.bincount(self.owners)
        starts = np.cumsum(lengths) - lengths
        colours = np.broadcast_to(to_rgba_array(colours), (self.num_faces, 4)).copy()
        if self.has_depth:
            a, b, c = (self.solid[self.corners[starts + i]] for i in range(3))
            light = _unit(np.array([-0.3, 0.3, 1]) @ self._view)
            colours[:, :3] *= 0.6 + 0.4 * np.abs(_unit(np.cross(b - a, c - a)) @ light)[:, None]
        order = np.argsort(self.on_faces(self.solid[self.corners, 2]), kind="stable")
        outlines = self.points[self.corners]
        shapes: Any
        if np.ptp(lengths):
            shapes = [outlines[starts[i] : starts[i] + lengths[i]] for i in order]
        else:
            shapes = outlines.reshape(self.num_faces, lengths[0], -1)[order]
        style = {"facecolors": colours[order], "edgecolors": colours[order], "linewidths": 0.3}
        self._add(PolyCollection, Poly3DCollection, shapes, zorder=1, **style)

    def draw_names(self, names: Any) -> None:
        """Name all nodes if true; if ``None``, those of a small graph that there is room for."""
        size = len(self.points)
        if not (names is None or isinstance(names, bool | np.bool_)):
            raise TypeError(
                "names is True, False or None. The names themselves are the graph's, and "
                "highlight marks some nodes."
            )
        if names is False or (names is None and (self.graph.names is None or size > NAMED)):
            return
        texts = [canvas.shortened(name) for name in self.graph.names or range(size)]
        places, seen = self.points.copy(), self.on_screen
        places[:, -1] += (self.diameter / 2 + 1) / self.unit
        widths = 0.6 * FONT * np.array([len(text) for text in texts])
        degrees, taken = np.bincount(self.edges.ravel(), minlength=size), np.zeros(size, bool)
        style = {"ha": "center", "va": "bottom", "size": FONT, "color": INK, "zorder": 5}
        style |= AS_TYPED
        halo = [Stroke(linewidth=2, foreground="white", alpha=0.8)]
        for node in np.argsort(-degrees, kind="stable"):
            gaps = np.abs(seen[taken] - seen[node])
            clashes = (2 * gaps[:, 0] < widths[taken] + widths[node]) & (gaps[:, 1] < 1.2 * FONT)
            if names or not clashes.any():
                taken[node] = not names
                for effects in halo, []:  # With an effect, a vector file would hold only outlines.
                    self.ax.text(*places[node], texts[node], path_effects=effects, **style)


def _unit(vectors: np.ndarray) -> np.ndarray:
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return vectors / np.where(lengths > 0, lengths, 1)

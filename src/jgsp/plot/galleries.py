"""Several signals side by side on one graph."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from jgsp.engine.arguments import check_choice
from jgsp.filters import frames
from jgsp.hodge import HodgeBasis
from jgsp.plot import canvas
from jgsp.plot.flows import flow
from jgsp.plot.inputs import (
    chosen,
    deviations,
    graph_of,
    in_node_order,
    is_pandas,
    real,
    true_size,
)
from jgsp.plot.nodes import signal
from jgsp.plot.scene import Scene, positions_of
from jgsp.spectral.basis import single

MAX_PANELS = 64


def signals(
    graph: Any,
    x: Any,
    *,
    titles: Any = None,
    shared: bool = True,
    columns: int | None = None,
    figure: Any = None,
    **options: Any,
) -> Any:
    """Draw several signals side by side, and give the figure.

    Args:
        graph: A graph or a complex.
        x: Shape ``(N, panels)``, a ``DataFrame``, or a dictionary from titles to signals.
        titles: One for each signal; by default its key or heading.
        shared: Whether all panels have one colour scale.
        columns: How many panels make a row.
        figure: The figure or subfigure to fill; by default a new pyplot figure.
        options: Those of :func:`signal`.
    """
    whole = graph_of(graph)
    size = true_size(whole)
    if isinstance(x, Mapping) or (is_pandas(x) and x.ndim == 2):
        headings = list(x)
        values = [real(in_node_order(column, whole), str(name)) for name, column in x.items()]
    elif np.ndim(x) == 2 and len(x) in (size, whole.num_nodes):
        values = list(real(x, "x").T)
        headings = [None] * len(values)
    else:
        raise ValueError(f"x needs a column a signal, shape ({size}, panels), not {np.shape(x)}.")
    titles = headings if titles is None else list(titles)
    if len(titles) != len(values):
        raise ValueError(f"There are {len(values)} signals, but {len(titles)} titles.")
    axes = _panels(graph, len(values), columns, figure, options)
    if shared:
        together = np.concatenate([np.atleast_1d(column)[:size] for column in values], axis=None)
        scale = canvas.colour_scale(together, options.get("cmap"), options.get("limits"))
        canvas.add_colorbar(axes, scale, options.get("colorbar", True))
        options |= {"limits": scale.get_clim(), "colorbar": False}
    for ax, column, title in zip(axes, values, titles, strict=True):
        signal(graph, column, title=title, ax=ax, **options)
    return axes[0].figure


def eigenvectors(
    graph: Any,
    basis: Any,
    indices: Any = None,
    *,
    columns: int | None = None,
    figure: Any = None,
    **options: Any,
) -> Any:
    """Draw eigenvectors under their eigenvalues, each on its own scale, and give the figure.

    ``indices`` picks them; by default, the first eight. Of a complex vector, the real part is
    drawn. Those of :func:`jgsp.hodge.fourier_basis` on edges are drawn as flows. The other
    arguments are those of :func:`signals`.
    """
    count = int(np.sum(np.asarray(single(basis).mask)))
    indices = range(min(count, 8)) if indices is None else indices
    indices = chosen(indices, "indices", "eigenvector", count, len(basis.mask))
    rank = basis.k if isinstance(basis, HodgeBasis) else 0
    check_choice("The rank of the basis", rank, (0, 1, 2))
    values, vectors = np.asarray(basis.eigenvalues), np.asarray(basis.eigenvectors)
    axes = _panels(graph, len(indices), columns, figure, options)
    for ax, i in zip(axes, indices, strict=True):
        vector = vectors[:, i].real
        title = f"{'Re ' * np.iscomplexobj(vectors)}u{i}:  λ = {_number(values[i])}"
        style = {"title": title, "ax": ax, "colorbar": False}
        if rank == 1:
            flow(graph, vector, **style | options)
        else:
            style |= {"face_values" if rank else "x": vector, "limits": _symmetric(vector)}
            signal(graph, **style | options)
    return axes[0].figure


def atoms(
    graph: Any,
    bank: Any,
    operator: Any,
    node: int,
    *,
    columns: int | None = None,
    figure: Any = None,
    **options: Any,
) -> Any:
    """Draw each filter's answer to an impulse at ``node``, on its own scale, and give the figure.

    ``bank`` and ``operator`` are as for :func:`jgsp.atoms`, and the rest as for :func:`signals`.
    """
    if np.ndim(node):
        raise ValueError(f"node must be one node's number, not {node!r}.")
    values = real(frames.atoms(bank, operator, node), "The bank's answer")
    values = values.reshape(len(values), -1).T
    axes = _panels(graph, len(values), columns, figure, options)
    for i, (ax, atom) in enumerate(zip(axes, values, strict=True)):
        style: dict[str, Any] = {"limits": _symmetric(atom), "colorbar": False, "highlight": node}
        style["title"] = f"filter {i}"
        signal(graph, atom, ax=ax, **style | options)
    return axes[0].figure


def uncertainty(
    graph: Any,
    mean: Any,
    std: Any,
    *,
    on: str = "nodes",
    observed: Any = None,
    positions: Any = None,
    figure: Any = None,
) -> Any:
    """Draw a prediction beside its standard deviation, and give the figure.

    Args:
        graph: A graph or a complex.
        mean: One value for each node or edge. On edges it is drawn as a flow.
        std: The standard deviations: the roots of the variances.
        on: ``"nodes"`` or ``"edges"``.
        observed: The nodes or edges to mark as measured: numbers, or a boolean mask.
        positions: As for :func:`signal`.
        figure: As for :func:`signals`.
    """
    check_choice("on", on, ("nodes", "edges"))
    std = deviations(in_node_order(std, graph_of(graph)) if on == "nodes" else std)
    options = {"positions": positions}
    left, right = _panels(graph, 2, 2, figure, options)
    spread = {"cmap": "Purples", "limits": (0, np.nanmax(std, initial=0) or 1), "ax": right}
    if on == "nodes":
        signal(graph, mean, highlight=observed, title="mean", ax=left, **options)
        signal(graph, std, highlight=observed, title="standard deviation", **spread, **options)
    else:
        flow(graph, mean, title="mean", ax=left, **options)
        signal(graph, edge_values=std, title="standard deviation", **spread, **options)
        scene = Scene(graph, options["positions"], right)
        measured = scene.edges[scene.select(observed, "observed", "edge")]
        scene.draw_edges(measured, colors="darkorange", linewidths=0.15 * scene.diameter + 0.5)
    return left.figure


def _panels(graph: Any, count: int, columns: int | None, figure: Any, options: dict) -> list[Any]:
    """Give the axes, and put the positions that they all share into ``options``."""
    if not 0 < count <= MAX_PANELS:
        raise ValueError(f"A gallery has 1 to {MAX_PANELS} panels, but {count} were asked for.")
    options["positions"] = positions_of(graph, options.get("positions"))
    if count > 2:
        options.setdefault("names", None if true_size(graph_of(graph)) <= 20 else False)
    return canvas.panels(figure, count, options["positions"].shape[1], columns)


def _symmetric(values: np.ndarray) -> tuple[float, float]:
    peak = float(np.nanmax(np.abs(values), initial=0)) or 1.0
    return -peak, peak


def _number(value: Any) -> str:
    return f"{value.real:.3g}{value.imag:+.3g}i" if value.imag else f"{value.real:.3g}"

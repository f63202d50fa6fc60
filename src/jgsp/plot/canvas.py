"""Axes, panels and colour scales."""

import math
from collections.abc import Iterable
from typing import Any

import matplotlib
import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
lazy from matplotlib import pyplot

from jgsp.engine.arguments import count as checked_count

AS_TYPED: dict[str, Any] = {"parse_math": False, "usetex": False}
"""Keeps a user's text from being read as a formula."""

MANY = 2000
"""From this many marks on, a vector file holds an image of them."""

INK = "0.15"
LEGEND = {"fontsize": "small", "edgecolor": "none"}
BESIDE = {"loc": "center left", "bbox_to_anchor": (1, 0.5)}


def new_figure(width: float, height: float) -> Any:
    """Give a figure that a notebook or ``pyplot.show`` displays."""
    return pyplot.figure(figsize=(width, height), layout="constrained")


def chart(ax: Any) -> Any:
    """Give axes for curves."""
    ax = new_figure(6, 3.6).add_subplot() if ax is None else ax
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def panels(figure: Any, count: int, dimensions: int, columns: int | None = None) -> list[Any]:
    """Give ``count`` axes in a grid, on a new figure if there is none."""
    if columns is None:  # As many as give the largest squares.
        width, height = (4, min(-(-count // 4), 4)) if figure is None else figure.bbox.size
        columns = max(range(1, count + 1), key=lambda n: min(width / n, height / -(-count // n)))
    columns = checked_count(columns, "columns", 1)
    rows, side = math.ceil(count / columns), 4 if count < 3 else 3
    if figure is None:
        figure = new_figure(side * columns + 0.8, side * rows + 0.2)
    elif figure.figure.get_layout_engine() is None:
        figure.figure.set_layout_engine("constrained")
    grid, projection = figure.add_gridspec(rows, columns), "3d" if dimensions == 3 else None
    return [figure.add_subplot(grid[i], projection=projection) for i in range(count)]


def limits_of(values: np.ndarray) -> tuple[float, float]:
    """Give the range of colours: symmetric about zero if the values have both signs."""
    known = values[~np.isnan(values)]
    low, high = (float(known.min()), float(known.max())) if known.size else (0.0, 0.0)
    peak = max(-low, high)
    if min(-low, high) > 1e-4 * peak:  # A filter's rounding does not make a signal signed.
        return -peak, peak
    if high - low > 5e-7 * peak:
        return low, high
    return (low - peak / 2, high + peak / 2) if peak else (-1.0, 1.0)


def colour_scale(values: np.ndarray, cmap: Any = None, limits: Any = None) -> ScalarMappable:
    """Map values to colours: diverging if the limits are symmetric about zero."""
    ends = zip((None, None) if limits is None else limits, limits_of(values), strict=True)
    low, high = (default if end is None else float(end) for end, default in ends)
    if not -np.inf < low < high < np.inf:
        raise ValueError(f"limits must be two finite numbers that rise, not {limits}.")
    cmap = matplotlib.colormaps.get_cmap(cmap or ("coolwarm" if low == -high else "viridis"))
    scale = ScalarMappable(Normalize(low, high), cmap.with_extremes(bad=INK))
    scale.set_array(values)
    return scale


def add_colorbar(axes: list[Any], scale: ScalarMappable, label: bool | str) -> None:
    """Explain a scale beside some axes, unless ``label`` is false. A tip shows clipping."""
    if label is not False:
        values, (low, high) = np.asarray(scale.get_array()), scale.get_clim()
        ends = ("neither", "min", "max", "both")[(values < low).any() + 2 * (values > high).any()]
        bar = axes[0].figure.colorbar(scale, ax=axes, shrink=0.7, aspect=25, pad=0.02, extend=ends)
        bar.outline.set_visible(False)
        if isinstance(label, str):
            bar.set_label(label, **AS_TYPED)


def add_legend(ax: Any, handles: list[Any], labels: Iterable[Any], **options: Any) -> None:
    """Name some marks, with their labels as typed."""
    legend = ax.legend(handles, ["-"] * len(handles), **LEGEND, **options)
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=shortened(label), **AS_TYPED)


def set_title(ax: Any, title: Any) -> None:
    """Put text above the axes, as typed."""
    if title is not None:
        ax.set_title(str(title), fontsize="medium", **AS_TYPED)


def shortened(name: Any) -> str:
    """Give a name as one short line."""
    text = "".join(c if c.isprintable() else " " for c in str(name)[:33])
    return text if len(text) <= 32 else text[:31] + "…"

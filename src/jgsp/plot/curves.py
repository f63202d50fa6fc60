"""Charts against frequency, and along one axis."""

from datetime import date
from typing import Any

import numpy as np
from matplotlib.colors import PowerNorm
from matplotlib.dates import ConciseDateFormatter
from matplotlib.ticker import MaxNLocator

from jgsp.filters.response import Compound, as_response
from jgsp.hodge import HodgeBasis
from jgsp.operators import as_operator
from jgsp.plot import canvas
from jgsp.plot.canvas import INK, MANY
from jgsp.plot.inputs import chosen, deviations, one_each, real
from jgsp.spectral import Basis, gft
from jgsp.spectral.basis import single

BANDS = 40
"""The most rows of a spectrogram."""


def spectrum(
    basis: Any, x: Any = None, *, log: bool = False, title: str | None = None, ax: Any = None
) -> Any:
    """Draw eigenvalues, or the sizes of a signal's Fourier coefficients, and give the axes.

    Args:
        basis: A :class:`jgsp.Basis`, or eigenvalues. Complex ones are drawn in the plane.
        x: With a basis, one signal. With eigenvalues, its Fourier coefficients. The copies of an
            eigenvalue get one stem, the norm of their coefficients, which does not depend on the
            choice of eigenvectors if they are orthonormal.
        log: Whether the vertical axis is logarithmic.
        title: Text to put above.
        ax: The axes to draw on; by default those of a new pyplot figure.
    """
    values, frequencies, groups = _eigenvalues(basis)
    if x is not None:
        coefficients = np.asarray(gft(basis, x) if isinstance(basis, Basis) else x)
        padded = len(basis.mask) if isinstance(basis, Basis) else len(values)
        sizes = one_each(np.abs(coefficients), "x", "eigenvalue", len(values), padded)
        if not np.isfinite(sizes).all():
            raise ValueError("x has missing or infinite values, and so no spectrum. Fill them in.")
    ax = canvas.chart(ax)
    dots = {"marker": "o", "linestyle": "", "rasterized": len(values) > MANY}
    dots["markersize"] = float(np.clip(40 / np.sqrt(len(values) + 1), 2, 5))
    for name, members in groups.items():
        if x is not None:
            _, first, copies = np.unique(values[members], return_index=True, return_inverse=True)
            heights = np.sqrt(np.bincount(copies, sizes[members].astype(float) ** 2))
            places = frequencies[members][first]
            (line,) = ax.plot(places, heights, label=name, **dots)
            if not log:
                stems = ax.vlines(places, 0, heights, line.get_color(), linewidth=0.8, alpha=0.6)
                stems.set_rasterized(dots["rasterized"])
            ax.set(xlabel=_axis_name(values, frequencies), ylabel="size of coefficient")
        elif np.iscomplexobj(values):
            ax.plot(values[members].real, values[members].imag, label=name, **dots)
            ax.set(xlabel="Re λ", ylabel="Im λ")
            ax.set_aspect("equal", adjustable="datalim")
        else:
            ax.plot(members, values[members], label=name, **dots)
            ax.set(xlabel="index", ylabel="eigenvalue λ")
            ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True))
    if log:
        ax.set_yscale("log", nonpositive="mask")
    if isinstance(basis, HodgeBasis):
        ax.legend(**canvas.LEGEND)
    canvas.set_title(ax, title)
    return ax


def response(
    response: Any,
    operator: Any,
    *,
    labels: Any = None,
    total: bool = False,
    title: str | None = None,
    ax: Any = None,
    **style: Any,
) -> Any:
    """Draw the gain of a filter, or of each in a bank, against λ, and give the axes.

    Args:
        response: Anything that :func:`jgsp.apply` takes for one operator. Of complex gains, the
            modulus is drawn.
        operator: An operator, whose spectrum gives the range; a basis, whose eigenvalues are
            marked too; or an interval, such as ``(0, 2)``. Of a complex spectrum, the real
            parts give it.
        labels: A name for the filter, or one for each.
        total: Whether to add the sum of the squared gains, which is flat for a tight frame.
        title: Text to put above.
        ax: As for :func:`spectrum`.
        style: Passed to ``ax.plot``, such as ``linestyle="--"``.
    """
    if isinstance(response, Compound):
        raise TypeError("A Hodge filter has a response for each part. Draw its .gradient or .curl.")
    (low, high), marks = _interval(operator)
    # Wavelets crowd at the low end, so sample it finely.
    shares = np.union1d(np.linspace(0, 1, 801), np.geomspace(1e-5, 0.05, 200))
    lam = low + (high - low) * shares
    gains = np.asarray(as_response(response)(lam)).reshape(len(lam), -1)
    is_complex = np.iscomplexobj(gains)
    gains = real(np.abs(gains) if is_complex else gains, "The response")
    labels = [labels] if isinstance(labels, str) else labels
    if labels is not None and len(labels) != gains.shape[1]:
        raise ValueError(f"There are {gains.shape[1]} filters, but {len(labels)} labels.")

    ax = canvas.chart(ax)
    for line, label in zip(
        ax.plot(lam, gains, **style), () if labels is None else labels, strict=False
    ):
        line.set_label(label)
    if total:
        ax.plot(lam, (gains**2).sum(axis=1), "--", color=INK, lw=1, label="sum of squares")
    if len(marks):
        rug = {"transform": ax.get_xaxis_transform(), "rasterized": len(marks) > MANY}
        ax.vlines(marks, 0, 0.025, INK, linewidth=0.6, alpha=0.5, **rug)
    if named := [line for line in ax.lines if not line.get_label().startswith("_child")]:
        place = canvas.BESIDE if len(named) > 4 else {}
        canvas.add_legend(ax, named, [line.get_label() for line in named], **place)
    ax.update_datalim([(low, 0)])
    ax.autoscale_view()
    ax.set(xlabel="eigenvalue λ", ylabel="size of gain" if is_complex else "gain")
    canvas.set_title(ax, title)
    return ax


def spectrogram(
    basis: Any,
    coefficients: Any,
    *,
    order: Any = None,
    cmap: Any = "magma",
    colorbar: bool | str = "energy",
    title: str | None = None,
    ax: Any = None,
) -> Any:
    """Draw the energy at each node and frequency, and give the axes.

    Args:
        basis: A basis, or one frequency for each column of ``coefficients``.
        coefficients: Shape ``(N, K)``, from :func:`jgsp.windowed_fourier` or from a bank such as
            :func:`jgsp.filters.gabor`. Columns of one frequency are added up, and of more than
            40 frequencies, those in each of 40 even bands.
        order: The nodes from left to right, such as the ``argsort`` of the Fiedler vector.

    The other arguments are those of :func:`signal`.
    """
    values, frequencies, _ = _eigenvalues(basis)
    energy = real(np.abs(np.asarray(coefficients)), "coefficients") ** 2
    width = len(basis.mask) if isinstance(basis, Basis) else len(values)
    if energy.shape[1:] != (width,) or not energy.size:
        raise ValueError(f"coefficients must have shape (nodes, {width}), not {energy.shape}.")
    if order is not None:
        energy = energy[chosen(order, "order", "node", len(energy), len(energy))]
    if len(np.unique(frequencies)) > BANDS:  # Close eigenvalues would get less than a pixel each.
        steps = np.linspace(frequencies.min(), frequencies.max(), BANDS)
        bands = steps[np.abs(frequencies[:, None] - steps).argmin(axis=1)]
    else:
        bands = frequencies
    rising = np.argsort(bands, kind="stable")
    levels, starts = np.unique(bands[rising], return_index=True)
    energy = np.add.reduceat(energy[:, rising], starts, axis=1)
    scale = canvas.colour_scale(energy, cmap, (0, np.nanmax(energy, initial=0) or 1))
    scale.set_norm(PowerNorm(0.5, *scale.get_clim()))
    ax = canvas.chart(ax)
    borders = np.r_[levels[0], (levels[1:] + levels[:-1]) / 2, levels[-1]]
    borders = borders if len(levels) > 1 else levels[0] + np.array([-0.5, 0.5])
    nodes = np.arange(len(energy) + 1) - 0.5
    ax.pcolorfast(nodes, borders, energy.T, cmap=scale.cmap, norm=scale.norm)
    ax.set(xlabel="node" if order is None else "nodes, in the given order")
    ax.set(ylabel=_axis_name(values, frequencies))
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True))
    canvas.add_colorbar([ax], scale, colorbar)
    canvas.set_title(ax, title)
    return ax


def band(
    mean: Any,
    std: Any,
    *,
    along: Any = None,
    observations: tuple[Any, Any] | None = None,
    title: str | None = None,
    ax: Any = None,
) -> Any:
    """Draw a prediction along one axis, two standard deviations wide each way, and give the axes.

    Args:
        mean: Shape ``(N,)``.
        std: The standard deviations.
        along: The place of each value on the axis, a number or a date; by default its index.
        observations: Places on the axis, and the values measured there.
        title: Text to put above.
        ax: As for :func:`spectrum`.
    """
    size = np.size(mean)
    along = np.arange(size) if along is None else np.asarray(along)
    is_dated = any(isinstance(first, date | np.datetime64) for first in along.flat[:1])
    along = along if is_dated else real(along, "along")
    given = {"along": along, "mean": real(mean, "mean"), "std": deviations(std)}
    arrays = [one_each(array, name, "point", size, size) for name, array in given.items()]
    along, mean, std = (array[np.argsort(along, kind="stable")] for array in arrays)
    ax = canvas.chart(ax)
    (line,) = ax.plot(along, mean, label="mean")
    shade = {"color": line.get_color(), "alpha": 0.2, "linewidth": 0}
    ax.fill_between(along, mean - 2 * std, mean + 2 * std, label="± 2 std", **shade)
    if observations is not None:
        ax.plot(*map(np.ravel, observations), "o", color=INK, markersize=3.5, label="observed")
    if is_dated:
        ax.xaxis.set_major_formatter(ConciseDateFormatter(ax.xaxis.get_major_locator()))
    ax.legend(**canvas.LEGEND)
    canvas.set_title(ax, title)
    return ax


def _eigenvalues(basis: Any) -> tuple[np.ndarray, np.ndarray, dict[Any, np.ndarray]]:
    """Give the eigenvalues, their places on an axis, and the members of each Hodge part."""
    if isinstance(basis, Basis):
        mask = np.asarray(single(basis).mask)
        values, frequencies = (np.asarray(a)[mask] for a in (basis.eigenvalues, basis.frequencies))
    else:
        values = np.asarray(basis)
        if values.ndim != 1 or values.dtype.kind not in "iufc":
            raise TypeError(
                f"Expected a Basis or a row of eigenvalues, but got {type(basis).__name__}. "
                "Make one with jgsp.fourier_basis."
            )
        frequencies = np.abs(values)
    if not values.imag.any():
        values = frequencies = values.real
    if not isinstance(basis, HodgeBasis):
        return values, frequencies, {None: np.arange(len(values))}
    parts = {
        name: np.flatnonzero(getattr(basis, name)) for name in ("gradient", "curl", "harmonic")
    }
    return values, frequencies, {name: part for name, part in parts.items() if len(part)}


def _axis_name(values: np.ndarray, frequencies: np.ndarray) -> str:
    return "eigenvalue λ" if values is frequencies else "frequency"


def _interval(operator: Any) -> tuple[tuple[float, float], np.ndarray]:
    """Give the range of the eigenvalues, and those that are known."""
    marks = np.zeros(0)
    if isinstance(operator, Basis):
        ends = marks = _eigenvalues(operator)[0].real
    elif np.shape(operator) == (2,):
        ends = real(operator, "The interval")
        if not ends[0] < ends[1]:
            raise ValueError(f"An interval is two finite numbers that rise, not {operator}.")
    else:
        operator = as_operator(operator)
        operator._single()
        ends = np.asarray(operator.bounds) if operator._extremes is None else operator._extremes
    low, high = (float(ends.min()), float(ends.max())) if len(ends) else (0.0, 0.0)
    low = 0.0 if abs(low) < 2e-3 * high else low  # The ends are estimated from within.
    return (low, high if high > low else low + 1), marks

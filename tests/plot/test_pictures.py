import io

import jax
import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.collections import LineCollection, PathCollection, PolyCollection
from matplotlib.figure import Figure

import jgsp
from jgsp import Graph, hodge, plot
from jgsp.filters import Heat

RING = jgsp.graphs.ring(4)
KITE = hodge.Complex.from_triangles(
    [(0, 1, 2)], edges=[(2, 3), (3, 0)], coordinates=[(0, 0), (2, 1), (0, 2), (-2, 1)]
)


@pytest.fixture
def ax():
    return Figure().add_subplot()


@pytest.fixture(scope="module")
def basis():
    return jgsp.fourier_basis(jgsp.laplacian(RING))


def marks(ax, kind):
    return [each for each in ax.collections if isinstance(each, kind)]


def node_colours(ax, points):
    """Give the colour that is on top at each point."""
    drawn = marks(ax, PathCollection)[0]
    at = dict(zip(map(tuple, drawn.get_offsets().tolist()), drawn.get_facecolors(), strict=True))
    return np.array([at[tuple(point)] for point in points.tolist()])


def arrows(ax):
    """Give the centre of each arrowhead, and the direction of its tip."""
    shapes = np.array([path.vertices[:4] for path in marks(ax, PolyCollection)[-1].get_paths()])
    tips = shapes[:, 0] - shapes.mean(1)
    return shapes.mean(1), tips / np.linalg.norm(tips, axis=1, keepdims=True)


def as_svg(figure):
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        figure.savefig(text := io.StringIO(), format="svg")
    return text.getvalue()


@pytest.mark.parametrize(
    ("x", "cmap", "shares"),
    [
        ([-1, 0, 4, 2], "coolwarm", [0.375, 0.5, 1, 0.75]),
        ([5, 1, 3, 2], "viridis", [1, 0, 0.5, 0.25]),
        ([-1e-9, 4, 1.01, 3.01], "viridis", [0, 1, 0.2525, 0.7525]),
        ([8, 8, 8, 8], "viridis", [0.5] * 4),
        ([0j, 0, 0, 0], "coolwarm", [0.5] * 4),
    ],
)
def test_each_node_gets_the_colour_of_its_value(ax, x, cmap, shares):
    assert plot.signal(RING, x, ax=ax) is ax
    expected = matplotlib.colormaps[cmap](np.array(shares, float))
    np.testing.assert_allclose(node_colours(ax, plot.layout(RING)), expected)


def test_missing_and_highlighted_nodes_are_marked(ax):
    plot.signal(RING, [1, np.nan, np.inf, 2], highlight=[False, False, False, True], ax=ax)
    known, missing, ringed = (each.get_offsets() for each in marks(ax, PathCollection))
    points = plot.layout(RING)
    assert len(known) == 2 and (missing == points[1:3]).all() and (ringed == points[3:]).all()
    assert ax.figure.axes[1].get_ylim() == (1, 2)


def test_padding_is_left_out(ax):
    member = jax.tree.map(lambda leaf: np.asarray(leaf)[0], jgsp.stack([RING, RING]))
    plot.signal(member, np.r_[1:5, [99] * (member.num_nodes - 4)], ax=ax)
    assert len(marks(ax, PathCollection)[0].get_offsets()) == 4
    assert len(marks(ax, LineCollection)[0].get_paths()) == 4
    assert ax.figure.axes[1].get_ylim() == (1, 4)


@pytest.mark.parametrize("projection", [None, "3d"])
@pytest.mark.parametrize("size", [0, 1])
def test_the_smallest_graphs_draw(size, projection):
    graph, ax = Graph.from_edges([], num_nodes=size), Figure().add_subplot(projection=projection)
    plot.signal(graph, np.ones(size), edge_values=[], ax=ax)
    plot.clusters(graph, np.zeros(size, int), ax=ax)
    plot.flow(graph, [], ax=ax)
    ax.figure.draw_without_rendering()
    assert len(marks(ax, PathCollection)) == 3 * size


def test_text_stays_as_typed(ax):
    names = ["$x$", "a_b", r"$\oops{$", "_hidden"]
    graph = Graph.from_edges(np.asarray(RING.edges), names=names)
    plot.clusters(graph, names, title="$1 or $2", ax=ax)
    svg = as_svg(ax.figure)
    assert [svg.count(f">{name}</text>") for name in names] == [2] * 4 and "$1 or $2" in svg


def test_classes_share_colours_and_the_legend_names_them(ax):
    plot.clusters(RING, ["b", "a", "b", None], ax=ax)
    colours, legend = node_colours(ax, plot.layout(RING)[:3]), ax.get_legend()
    assert [text.get_text() for text in legend.get_texts()] == ["a", "b"]
    np.testing.assert_allclose(colours, [legend.legend_handles[i].get_color() for i in (1, 0, 1)])


def test_arrows_follow_arcs_and_flows(ax):
    graph = Graph.from_edges([(1, 0)], directed=True, coordinates=[(0, 0), (1, 0)])
    np.testing.assert_allclose(arrows(plot.signal(graph, ax=ax))[1], [[-1, 0]], atol=1e-9)
    assert KITE.edges[2:4].tolist() == [[0, 1], [0, 2]]
    centres, tips = arrows(plot.flow(KITE, [0, np.nan, 1, -2, 0], ax=Figure().add_subplot()))
    np.testing.assert_allclose(centres, [[1, 0.5], [0, 1]], atol=0.05)
    np.testing.assert_allclose(tips, [np.array([2, 1]) / 5**0.5, [0, -1]], atol=1e-9)


def test_a_fine_mesh_is_a_surface_that_vector_files_hold_as_an_image(ax, rng):
    mesh = hodge.Complex.from_points(points := rng.random((1100, 2)))
    plot.signal(mesh, points[:, 0], cmap="gray", limits=(0, 1), colorbar=False, ax=ax)
    (faces,) = ax.collections
    centres = np.array([path.vertices[:3].mean(0) for path in faces.get_paths()])
    np.testing.assert_allclose(faces.get_facecolors()[:, 0], centres[:, 0], atol=0.005)
    svg = as_svg(ax.figure)
    assert "<image" in svg and svg.count("<path") < 10


def test_a_surface_hides_the_flow_behind_it():
    sheet = hodge.Complex.from_points(flat := np.indices((12, 12)).reshape(2, -1).T)
    faces = np.vstack([np.asarray(sheet.triangles), np.asarray(sheet.triangles) + 144])
    points = np.r_[np.c_[flat, np.zeros(144)], np.c_[flat, np.full(144, 8)]]
    sheets = hodge.Complex.from_triangles(faces, coordinates=points)
    lower = np.asarray(sheets.edges)[:, 0] < 144
    for elevation, has_arrows in (90, False), (-90, True):
        ax = Figure().add_subplot(projection="3d", elev=elevation, azim=-90)
        plot.flow(sheets, lower, ax=ax)
        assert len(marks(ax, PolyCollection)) == 1 + has_arrows


def test_hodge_parts_share_one_scale():
    gradient, curl = np.array([0, -1.0, -1, -1, 0]), np.array([0, 0, 3.0, -3, 3])
    parts = hodge.Decomposition(gradient, curl, np.zeros(5), None, None)
    *panels, bar = plot.hodge(KITE, parts, figure=Figure()).axes
    titles = ["flow", "gradient (10%)", "curl (90%)", "harmonic (0%)"]
    assert [ax.get_title() for ax in panels] == titles and bar.get_ylim() == (0, 4)
    widths = [max(marks(ax, LineCollection)[0].get_linewidths()) for ax in panels]
    assert widths[0] > widths[2] > widths[1] > widths[3]


def test_a_spectrum_has_one_stem_an_eigenspace(ax, basis):
    np.testing.assert_allclose(plot.spectrum(basis, ax=ax).lines[0].get_ydata(), [0, 2, 2, 4])
    stems = plot.spectrum(basis, [1, 0, 0, 0], ax=Figure().add_subplot()).lines[0].get_xydata()
    np.testing.assert_allclose(stems, [[0, 0.5], [2, 0.5**0.5], [4, 0.5]], atol=1e-6)
    plane = plot.spectrum([1, 1j], ax=Figure().add_subplot()).lines[0]
    assert plane.get_xydata().tolist() == [[1, 0], [0, 1]]


def test_responses_span_the_spectrum(basis):
    for domain in basis, basis.operator, (0, 4):
        ax = plot.response([Heat(1.0), 0.5], domain, total=True, ax=Figure().add_subplot())
        lam, gains = ax.lines[0].get_xdata(), [line.get_ydata() for line in ax.lines]
        np.testing.assert_allclose(lam[[0, -1]], [0, 4], atol=0.01)
        expected = np.exp(-lam), 0.5 + 0 * lam, np.exp(-2 * lam) + 0.25
        np.testing.assert_allclose(gains, expected, atol=1e-5)


def test_a_spectrogram_adds_the_energies_of_one_frequency(ax):
    plot.spectrogram([0, 2, 2], [[1, 2, 3j], [0, 0, 1]], order=[1, 0], ax=ax)
    assert ax.images[0].get_array().tolist() == [[0, 1], [1, 13]]


def test_galleries_show_eigenvectors_and_atoms(basis):
    points, coolwarm = plot.layout(RING), matplotlib.colormaps["coolwarm"]
    (ax,) = plot.eigenvectors(RING, basis, 3, figure=Figure()).axes
    assert ax.get_title().endswith("λ = 4")
    np.testing.assert_allclose(node_colours(ax, points), coolwarm([1.0, 0, 1, 0]), atol=0.02)
    _, ax = plot.atoms(RING, [1, lambda lam: lam], basis, 1, figure=Figure()).axes
    expected = coolwarm([0.25, 1, 0.25, 0.5])  # A column of the Laplacian.
    np.testing.assert_allclose(node_colours(ax, points), expected, atol=0.02)


@pytest.mark.parametrize(("on", "size"), [("nodes", 4), ("edges", 5)])
def test_uncertainty_has_a_scale_from_zero(on, size):
    values = np.arange(1, size + 1)
    figure = plot.uncertainty(KITE, values, values / 10, on=on, observed=[0], figure=Figure())
    assert [bar.get_ylim()[1] for bar in figure.axes[2:]] == [size, size / 10]
    assert figure.axes[3].get_ylim()[0] == 0


def test_a_band_is_two_deviations_wide_each_way(ax):
    plot.band([5, 1], [1, 0.5], along=[3, 2], ax=ax)
    assert ax.lines[0].get_xydata().tolist() == [[2, 1], [3, 5]]
    corners = set(map(tuple, ax.collections[0].get_paths()[0].vertices.tolist()))
    assert corners == {(2, 0), (2, 2), (3, 3), (3, 7)}


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda ax: plot.signal(RING, [1, 2, 3], ax=ax), "one value for each node"),
        (lambda ax: plot.signal(RING, np.eye(4), ax=ax), "one column at a time"),
        (lambda ax: plot.signal(RING, [1j, 0, 0, np.nan], ax=ax), "is complex"),
        (lambda ax: plot.signal(RING, list("abcd"), ax=ax), "plot.clusters"),
        (lambda ax: plot.signal(RING, highlight=4, ax=ax), "from 0 to 3"),
        (lambda ax: plot.signal(RING, positions=np.full((4, 2), np.nan), ax=ax), "finite"),
        (lambda ax: plot.signal(jgsp.stack([RING, RING]), ax=ax), "stack of 2"),
        (lambda ax: plot.response(Heat(1.0), (2, 0), ax=ax), "rise"),
        (lambda ax: plot.spectrum(jgsp.laplacian(RING), ax=ax), "fourier_basis"),
        (lambda ax: plot.hodge(RING, np.ones(4), figure=ax.figure), "from_graph"),
        (lambda ax: plot.hodge(KITE, [np.nan] * 5, figure=ax.figure), "interpolate"),
        (lambda ax: plot.signals(RING, np.ones((4, 65)), figure=ax.figure), "64 panels"),
    ],
)
def test_mistakes_are_named(ax, draw, message):
    with pytest.raises((ValueError, TypeError), match=message):
        draw(ax)


NAMED = Graph.from_edges(RING.edges, names=list("abcd"), coordinates=RING.coordinates)
SHUFFLED = pd.Series([3.0, 0.0, 4.0, 1.0], list("cadb"), name="rain")


def picture(draw, *arguments, **options):
    """Give the places and colours of all nodes and rings."""
    figure = Figure()
    is_gallery = draw in (plot.signals, plot.uncertainty)
    draw(NAMED, *arguments, **options, **{"figure": figure} if is_gallery else {"ax": figure.gca()})
    drawn = [each for ax in figure.axes for each in marks(ax, PathCollection)]
    return [(each.get_offsets().tolist(), each.get_facecolors().tolist()) for each in drawn]


@pytest.mark.parametrize("given", [SHUFFLED, SHUFFLED.to_dict()])
@pytest.mark.parametrize(
    "draw",
    [
        lambda x: picture(plot.signal, x),
        lambda x: picture(plot.clusters, x),
        lambda x: picture(plot.signals, {"rain": x}),
        lambda x: picture(plot.uncertainty, x, x),
    ],
)
def test_values_are_joined_to_nodes_by_name(draw, given):
    assert draw(given) == draw([0, 1, 3, 4])


def test_masks_and_positions_are_joined_by_name():
    places = {"d": (3, 1), "a": (0, 0), "b": (1, 2), "c": (2, 0)}
    by_name = picture(plot.signal, highlight=SHUFFLED > 3, positions=places)
    assert by_name == picture(plot.signal, highlight=3, positions=[places[n] for n in "abcd"])


def test_a_table_gives_titles_and_may_have_gaps():
    wet = pd.array([True, None, True, False], "boolean")
    table = SHUFFLED.to_frame().assign(wet=wet)
    figure = plot.signals(NAMED, table, figure=Figure())
    assert [ax.get_title() for ax in figure.axes[:2]] == ["rain", "wet"]
    assert picture(plot.signal, table["wet"]) == picture(plot.signal, [np.nan, 0, 1, 1])


def test_two_colour_bars_each_say_what_they_show(ax):
    plot.signal(RING, [1, 2, 3, 4], edge_values=[5, 6, 7, 8], limits=(0, None), ax=ax)
    bars = {bar.get_ylabel(): bar.get_ylim() for bar in ax.figure.axes[1:]}
    assert bars == {"nodes": (0, 4), "edges": (5, 8)}


@pytest.mark.parametrize("zone", [None, "UTC"])
def test_a_band_runs_along_dates(ax, zone):
    days = pd.to_datetime(["1970-01-03", "1970-01-02"]).tz_localize(zone)
    plot.band([5, 7], [1, 1], along=days, ax=ax)
    assert ax.lines[0].get_xydata().tolist() == [[1, 7], [2, 5]]


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda ax: plot.signal(NAMED, SHUFFLED.rename({"a": "z"}), ax=ax), "each node's name"),
        (lambda ax: plot.signal(NAMED, names=["a"], ax=ax), "names is True"),
        (lambda ax: plot.signal(NAMED, node_size=np.ones(4), ax=ax), "one diameter"),
        (lambda ax: plot.signal(NAMED, np.zeros(4, "M8[D]"), ax=ax), "not times"),
        (lambda ax: plot.signals(NAMED, np.ones((2, 4)), figure=ax.figure), "a column a signal"),
        (lambda ax: plot.band([1], [-1], ax=ax), "negative"),
    ],
)
def test_what_would_mislead_is_refused(ax, draw, message):
    with pytest.raises((TypeError, ValueError), match=message):
        draw(ax)

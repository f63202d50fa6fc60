"""What the page shows after real clicks, drags and keys, against dense NumPy."""

import re

import numpy as np
import pytest
from numpy.testing import assert_allclose

import jgsp
from jgsp.explorer import explore

RING = np.roll(np.eye(8), 1, 0) + np.roll(np.eye(8), -1, 0)
LAKE = np.array([18.0, 18.6, 19.4, 20.1, 20.3, 19.8, 19.0, 18.4])
NOISE = np.random.default_rng(0).normal(size=8)
GAINS = {
    "Heat": lambda lam, t: np.exp(-t * lam),
    "Tikhonov": lambda lam, gamma: 1 / (1 + gamma * lam),
    "Low-pass": lambda lam, cutoff: lam <= cutoff,
    "High-pass": lambda lam, cutoff: lam > cutoff,
    "Band-pass": lambda lam, low, high: (low <= lam) & (lam <= high),
    "Wavelet": lambda lam, s: s * lam * np.exp(-s * lam),
}


@pytest.fixture(scope="module")
def examples():
    return explore().html


def numbers(text):
    return [float(n) for n in re.findall(r"-?\d[\d.]*(?:e[-+]?\d+)?", text.replace("−", "-"))]


def choose(tab, name):
    tab.locator(f'input[value="{name}"]').click(force=True)


def press(tab, selector, *keys):
    tab.focus(selector)
    for key in keys:
        tab.keyboard.press(key)


def rows(tab):
    """Give the table of values, as text."""
    if tab.get_attribute("#table", "open") is None:
        press(tab, "summary", "Enter")
        tab.wait_for_selector("td")
    cells = tab.locator("td").all_text_contents()
    return [cells[start : start + 3] for start in range(0, len(cells), 3)]


def column(tab, index):
    return np.array([numbers(row[index])[0] for row in rows(tab)])


def check_result(tab, name, laplacian, x, tolerance=2e-6):
    values, vectors = np.linalg.eig(laplacian)
    gains = GAINS[name](values.real.round(9), *numbers(tab.text_content("#setting")))
    expected = (vectors @ (gains * np.linalg.solve(vectors, x))).real
    assert_allclose(column(tab, 2), expected, rtol=6e-5, atol=tolerance * np.abs(x).max())


def laplacian_of(weights):
    return np.diag(np.abs(weights).sum(1)) - weights


def mouse_to(tab, selector, across, down=0.5):
    box = tab.locator(selector).bounding_box()
    tab.mouse.move(box["x"] + across * box["width"], box["y"] + down * box["height"])


def click(tab):
    tab.mouse.down()
    tab.mouse.up()


def pixels(tab):
    return tab.evaluate("[...document.querySelectorAll('canvas')].map(c => c.toDataURL())")


def test_dragging_each_filter_changes_result_and_spectrum_together(show, examples):
    tab = show(examples)
    assert_allclose(column(tab, 1), LAKE)
    for name in GAINS:
        choose(tab, name)
        before = pixels(tab)
        mouse_to(tab, "#parameter", 0.1)
        tab.mouse.down()
        check_result(tab, name, laplacian_of(RING), LAKE)
        mouse_to(tab, "#parameter", 0.8)
        check_result(tab, name, laplacian_of(RING), LAKE)
        tab.mouse.up()
        after = pixels(tab)
        assert before[1] != after[1] and before[2] != after[2]


def test_a_click_places_an_impulse_and_hovering_reads_it(show, examples):
    tab = show(examples)
    choose(tab, "Low-pass")
    mouse_to(tab, "#input canvas", 0.5, 0.07)  # Node 2 is at the top of the ring.
    click(tab)
    expected = np.roll([0.375, 0.302, 0.125, -0.052, -0.125, -0.052, 0.125, 0.302], 2)
    assert tab.text_content("#setting") == "λ ≤ 1"
    mouse_to(tab, "#result canvas", 0.5, 0.93)
    assert tab.locator("#tip :is(strong, output)").all_text_contents() == ["6", "0", "−0.125"]
    assert tab.locator("#result .scale span").all_text_contents() == ["−0.375", "0.375"]
    assert_allclose(column(tab, 2), expected, atol=5e-4)

    press(tab, "#parameter", *["ArrowRight"] * 20)  # The cut-off is now a repeated eigenvalue.
    assert tab.text_content("#setting") == "λ ≤ 2"
    check_result(tab, "Low-pass", laplacian_of(RING), np.eye(8)[2])


def test_zoomed_graph_pans_without_placing_an_impulse(show, examples):
    tab = show(examples)
    tab.click("#zoom-in")
    mouse_to(tab, "#input canvas", 0.5, 0.07)
    tab.mouse.down()
    mouse_to(tab, "#input canvas", 0.5, 0.99)  # As far as it goes: node 2 is in the middle.
    tab.mouse.up()
    assert tab.text_content("#input-caption") == "Lake temperatures"
    mouse_to(tab, "#result canvas", 0.5)
    click(tab)
    assert tab.text_content("#input-caption") == "impulse at 2"


def test_the_spectrum_shows_eigenspaces_and_picks_their_vectors(show, examples):
    tab = show(examples)
    mouse_to(tab, "#spectrum canvas", 0.2)
    value, amplitude = 2 - np.sqrt(2), np.abs(np.fft.fft(LAKE)[1]) / 2
    gain = np.exp(-numbers(tab.text_content("#setting"))[0] * value)
    shown = numbers(" ".join(tab.locator("#tip > *").all_text_contents()))
    assert_allclose(shown, [value, 2, amplitude, gain, amplitude * gain], rtol=1e-4)

    vectors = []
    for _ in range(2):
        mouse_to(tab, "#spectrum canvas", 0.2)
        click(tab)
        vectors.append(column(tab, 1))
    vectors = np.transpose(vectors)
    assert_allclose(laplacian_of(RING) @ vectors, value * vectors, atol=1e-4)
    assert_allclose(vectors.T @ vectors, np.eye(2), atol=1e-4)


def test_examples_by_keyboard_alone(show, examples):
    tab = show(examples)
    press(tab, "#sources input:checked", "ArrowLeft")
    for value in 0.152, 0.586, 0.354:  # The path, the chord and the cliques.
        press(tab, "#scenes input:checked", "ArrowRight")
        assert numbers(tab.text_content("#input-caption")) == pytest.approx([1, value], abs=5e-4)
    assert np.sign(column(tab, 1)).tolist() == [1] * 4 + [-1] * 4
    press(tab, "#previous", "Enter", "Enter")
    assert_allclose(column(tab, 1), 8**-0.5, rtol=1e-4)
    press(tab, "#input canvas", "End", "ArrowLeft", "Enter")
    assert column(tab, 1).tolist() == np.eye(8)[6].tolist()


def test_directed_disconnected_graph_with_missing_values(show):
    arcs = [(0, 1), (1, 0), (1, 2), (2, 0), (3, 4), (4, 5), (5, 6), (6, 3)]  # Node 7 is isolated.
    points = jgsp.graphs.ring(8).coordinates
    graph = jgsp.Graph.from_edges(arcs, num_nodes=8, directed=True, coordinates=points)
    weights = np.zeros((8, 8))
    weights[tuple(np.transpose(arcs))] = 1
    weights += weights.T
    walk = laplacian_of(weights) / np.maximum(weights.sum(1), 1)[:, None]
    is_known = np.arange(8) != 1

    tab = show(explore(graph, np.where(is_known, NOISE, np.nan), kind="random_walk").html)
    assert "Directions are ignored" in tab.text_content("#notes")
    assert "1 missing" in tab.text_content("#input-caption")
    assert rows(tab)[1][1] == "missing"
    for name in "Heat", "High-pass":
        choose(tab, name)
        check_result(tab, name, walk, np.where(is_known, NOISE, NOISE[is_known].mean()))


def test_negative_weights_take_the_signed_laplacian(show):
    graph = jgsp.graphs.ring(8).with_weights([-2, 1, 1, 1, 1, 1, 1, 1])
    tab = show(explore(graph, np.stack([LAKE, NOISE], 1)).html)
    assert "signed" in tab.text_content("#notes")
    tab.select_option("#signal", label="Signal 1")
    check_result(tab, "Heat", laplacian_of(graph.to_scipy().toarray()), NOISE)


def test_a_partial_basis_gives_whole_results(show, monkeypatch):
    monkeypatch.setattr("jgsp.explorer.modes.FULL_LIMIT", 4)
    monkeypatch.setattr("jgsp.explorer.modes.LOWEST", 5)  # Six pairs cut an eigenspace.
    tab = show(explore(jgsp.graphs.ring(8), NOISE).html)
    assert "lowest 5 of 8 eigenvectors" in tab.text_content("#notes")
    names = tab.locator("#filters label").all_text_contents()
    assert set(names) == set(GAINS) - {"Tikhonov"}
    for name in names:
        choose(tab, name)
        for key in "Home", "End":
            press(tab, "#parameter", key)
            check_result(tab, name, laplacian_of(RING), NOISE, 1e-5)


def test_text_stays_text_in_a_notebook_with_two_pages(show):
    names = ["</script>", "<!--<script>", '"', "'", "<b>x</b>", "&amp;", "$data", "Zoë \u2028 007"]
    ring, label = jgsp.graphs.ring(8), "".join(names)
    graph = jgsp.Graph.from_edges(ring.edges, coordinates=ring.coordinates, names=names)
    pages = explore(graph, {label: LAKE}, title=f"</title>{label}"), explore(ring)
    tab = show('<!DOCTYPE html><meta charset="utf-8">' + "".join(p._repr_html_() for p in pages))
    assert tab.locator("body > *").count() == 2
    first, second = (frame.content_frame() for frame in tab.query_selector_all("iframe"))

    assert first.text_content("h1") == f"</title>{label}"
    assert first.text_content("option") == first.text_content("#input-caption") == label
    first.click("summary")
    first.wait_for_selector("td")
    assert first.locator("td:first-child").all_text_contents() == names
    choose(first, "Impulse")
    first.fill("#node", names[4])
    first.press("#input canvas", "Home")
    assert first.text_content("#tip strong") == names[0]
    assert first.text_content("#input-caption") == f"impulse at {names[4]}"
    assert first.locator("b").count() == 0
    assert second.text_content("#input-caption") == "impulse at 0"


def test_a_narrow_screen_needs_no_sideways_scrolling(show, examples):
    tab = show(examples)
    tab.set_viewport_size({"width": 320, "height": 640})
    choose(tab, "Band-pass")
    assert tab.evaluate("document.documentElement.scrollWidth") == 320
    assert tab.locator("#result canvas").bounding_box()["width"] > 250

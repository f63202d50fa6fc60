import numpy as np
import pandas as pd
import pytest

import jgsp
from jgsp.explorer import explore


def test_saving_replaces_a_file_with_the_page(tmp_path):
    page, file = explore(jgsp.graphs.ring(8), title="Zoë"), tmp_path / "page.html"
    file.write_text("old")
    page.save(file)
    assert file.read_bytes() == page.html.encode()
    assert list(tmp_path.iterdir()) == [file]
    assert "default-src 'none'" in page.html
    assert len(repr(page)) < 40


@pytest.mark.parametrize(
    ("signals", "message"),
    [
        (np.ones(7), "one row for each node"),
        (np.ones((8, 2, 2)), "one row for each node"),
        (np.ones((8, 1001)), "at most 1,000 signals"),
        ({"depth": [np.inf] * 8}, "'depth' has an infinite value"),
        ({"depth": np.ma.masked_all(8)}, "'depth' is NaN at every node"),
        ({"town": list("abcdefgh")}, "'town' must hold real numbers"),
        (np.ones(8, complex), "real numbers"),
    ],
)
def test_bad_signals_are_refused(signals, message):
    with pytest.raises((TypeError, ValueError), match=message):
        explore(jgsp.graphs.ring(8), signals)


@pytest.mark.parametrize(
    ("size", "message"),
    [(0, "1 to 50,000 nodes"), (50_001, "1 to 50,000 nodes"), (4_000, "4,000 components")],
)
def test_graphs_that_no_page_can_hold_are_refused(size, message):
    with pytest.raises(ValueError, match=message):
        explore(jgsp.Graph.from_edges([], num_nodes=size))


def test_other_mistakes_are_named():
    with pytest.raises(ValueError, match="Signals need the graph"):
        explore(signals=np.ones(8))
    with pytest.raises(ValueError, match="combinatorial"):
        explore(kind="magnetic")
    with pytest.raises(TypeError, match="from_adjacency"):
        explore(np.eye(3))


def test_a_table_keeps_its_headings_and_is_joined_by_name():
    ring, depth = jgsp.graphs.ring(8), np.arange(8.0)
    table = pd.DataFrame({"depth": depth, "wet": pd.array([None, *[True] * 7], "boolean")})[::-1]
    expected = {"depth": depth, "wet": [np.nan, *[1] * 7]}
    assert explore(ring, table) == explore(ring, expected)
    assert explore(ring, table["depth"]) == explore(ring, {"depth": depth})


def test_a_complex_is_explored_by_its_edges():
    complex_ = jgsp.hodge.Complex.from_graph(jgsp.graphs.ring(8))
    assert explore(complex_) == explore(complex_.graph)

import numpy as np
import pandas as pd
import pytest

import jgsp

GRAPH = jgsp.Graph.from_edges([(0, 1), (1, 2)], names=["Zoë", "007", "=NA"])
CLEAN = "node,rain\n=NA,3\nZoë,1.5\n007,2\n"


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "  "),
        CLEAN.replace("Zoë", "ZOE\u0308").replace("=", "'="),
        "Rain, in mm\n\n" + CLEAN.replace("\n", " \r,\r"),
        "# " + CLEAN,
        ",rain,id,town,note\n0,3,9,=NA,x\n1,1.5,8,Zoë,\n2,2,7,007,y\n",
        '"rain"\n"=NA" 3\n"Zoë" 1.5\n"007" 2\n',
        "what,007,Zoë,=NA\nrain,2,1.5,3\n",
    ],
)
def test_signals_are_joined_by_name(text, saved):
    signals = jgsp.read_signals(saved(text), GRAPH)
    assert list(signals["rain"].items()) == [("Zoë", 1.5), ("007", 2), ("=NA", 3)]
    assert list(signals) == ["rain"]


@pytest.mark.parametrize(
    "text",
    [
        "2,0\n0,1\n1,2\n",
        "x,node\n0,2\n1,0\n2,1\n",
        ",0\n2,0\n0,1\n1,2",
        '"","x"\n"0",1\n"1",2\n"2",0',
        "t,2,0,1\n9,0,1,2",
    ],
)
def test_values_that_look_like_nodes(text, saved):
    assert jgsp.read_signals(saved(text), jgsp.graphs.path(3)).values.tolist() == [[1], [2], [0]]


@pytest.mark.parametrize(
    ("text", "message", "options", "values"),
    [
        (CLEAN + "7,4\n", "line 5 names '7'", {"skip_unknown": True}, [1.5, 2, 3]),
        ("7,4\n" + CLEAN[10:], "line 1 names '7'", {"skip_unknown": True}, [1.5, 2, 3]),
        (CLEAN[:-6], "lacks 1 of .* '007'", {"missing": np.nan}, [1.5, np.nan, 3]),
        (CLEAN.replace(",3", ",n/a"), "line 2, column rain, has no", {"missing": 0}, [1.5, 2, 0]),
        (CLEAN.replace(",3", ","), "line 2, column rain, has no", {"missing": 0}, [1.5, 2, 0]),
        ("=NA,\nZoë,1.5\n007,2\n", "lacks 1 of", {"missing": 0}, [1.5, 2, 0]),
        (CLEAN + "007,2\n", "line 4 and line 5 both name", None, None),
        (CLEAN.replace(",3", ",wet"), "line 2.*'wet'", None, None),
        ("1\n2\n3\n", "never joined by position", None, None),
        ("a,1\nb,2\nc,3\n", "no column names the graph's nodes", None, None),
    ],
)
def test_a_table_that_does_not_fit(text, message, options, values, saved):
    with pytest.raises(ValueError, match=message):
        jgsp.read_signals(saved(text), GRAPH)
    if options:
        signals = jgsp.read_signals(saved(text), GRAPH, **options)
        np.testing.assert_array_equal(signals.values[:, 0], values)


def test_two_columns_that_could_both_be_the_nodes(saved):
    path, graph = saved(",NO,rank\n0,5.5,2\n1,6.5,0\n2,7.5,1\n"), jgsp.graphs.path(3)
    with pytest.raises(ValueError, match="column 1 or of column 3"):
        jgsp.read_signals(path, graph)
    assert list(jgsp.read_signals(path, graph, node_column="rank")["NO"]) == [6.5, 7.5, 5.5]
    years = jgsp.read_signals(saved("city,2020,2021\n0,5,6\n1,7,8\n2,9,9\n"), graph)
    assert list(years["2021"]) == [6, 8, 9]


def test_a_series_is_written_by_name(tmp_path):
    jgsp.write_signals(
        path := tmp_path / "s.csv", GRAPH, {"x": pd.Series({"=NA": 3, "Zoë": 1, "007": 2})}
    )
    assert list(pd.read_csv(path)["x"]) == [1, 2, 3]


def test_signals_are_written_as_text_and_read_back(tmp_path):
    signals = {"@x": [0.1, -1e-300, np.nan], "y": np.arange(3)}
    jgsp.write_signals(path := tmp_path / "s.csv", GRAPH, signals)
    assert path.read_text() == "node,'@x,y\nZoë,0.1,0\n007,-1e-300,1\n'=NA,nan,2\n"
    read = jgsp.read_signals(path, GRAPH, ["y", "@x"], missing=np.nan)
    np.testing.assert_array_equal(read[["@x", "y"]].values.T, list(signals.values()))


def test_a_public_table_with_a_column_for_each_node(data):
    folder = data / "sensors/chickenpox"
    graph = jgsp.read_graph(folder / "hungary_county_edges.csv")
    expected = pd.read_csv(folder / "hungary_chickenpox.csv", index_col=0)[list(graph.names)].T
    signals = jgsp.read_signals(folder / "hungary_chickenpox.csv", graph)
    assert (signals.values == expected.values).all() and list(signals) == list(expected)


def test_flows_change_sign_against_their_edge(saved):
    text = "from;to;cars\n=NA;007;2,5\nZoë;007;1\n007;Zoë;-1\nZoë;Zoë;0\n"
    flows = jgsp.read_flows(saved(text), GRAPH)
    assert list(flows["cars"].items()) == [(("Zoë", "007"), 1), (("007", "=NA"), -2.5)]


@pytest.mark.parametrize(
    ("rows", "message", "options", "values"),
    [
        ("1,0,2\n0,1,5\n1,2,1", "lines 2 and 3", {"duplicates": "sum"}, [3, 1]),
        ("0,1,2\n0,1,5\n1,2,1", "lines 2 and 3", {"duplicates": "mean"}, [3.5, 1]),
        ("2,1,4", r"lacks the edge \('0', '1'\)", {"missing": 0}, [0, -4]),
        ("0,1,1\n0,2,1", "line 3 joins '0' and '2'", None, None),
        ("0,1,1\n1,x,1", "line 3 joins '1' and 'x'", None, None),
    ],
)
def test_flows_that_do_not_fit(rows, message, options, values, saved):
    path, graph = saved("from,to,flow\n" + rows), jgsp.graphs.path(3)
    with pytest.raises(ValueError, match=message):
        jgsp.read_flows(path, graph)
    assert not options or jgsp.read_flows(path, graph, **options)["flow"].tolist() == values


def test_the_date_of_a_series_may_stand_anywhere(saved):
    graph = jgsp.Graph.from_edges([(0, 1), (1, 2)], names=list("abc"))
    frame = jgsp.read_signals(saved("b,a,date,c\n1,2,May,3\n4,5,June,6\n"), graph)
    assert frame.to_dict("list") == {"May": [2, 1, 3], "June": [5, 4, 6]}

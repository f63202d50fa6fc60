import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.io
from scipy import sparse
from scipy.sparse.csgraph import connected_components

import jgsp
from jgsp.io import files, matlab

NAMED = ["csv", "tsv", "edges", "csv.gz", "graphml", "gexf", "gml", "net", "graphml.gz"]
MATRICES = ["mtx", "npz", "mat", "mtx.gz"]
BANNER = "%%MatrixMarket matrix coordinate "


def dense(graph):
    return graph.to_scipy().toarray().tolist()


@pytest.mark.parametrize(
    ("name", "nodes", "edges", "loops", "directed", "components", "total"),
    [
        ("ca-GrQc.txt", 5242, 14484, 12, False, 355, 14496),
        ("p2p-Gnutella08.txt.gz", 6301, 20777, 0, True, 2, 20777),
        ("karate.mtx", 34, 78, 0, False, 1, 78),
        ("jagmesh7.mtx", 1138, 3156, 1138, False, 1, 4294),
        ("west0067.mtx", 67, 287, 2, True, 1, None),
        ("got-edges.csv", 107, 352, 0, False, 1, 4324),
        ("got-network.graphml", 107, 352, 0, False, 1, 4324),
        ("asoiaf-book1-edges.csv", 187, 684, 0, False, 1, 7366),
        ("lesmiserables.gml", 77, 254, 0, False, 1, 820),
        ("polblogs.gml", 1490, 16715, 3, True, 268, 19025),
        ("torus.obj", 2304, 6912, 0, False, 1, 6912),
        ("../sensors/minnesota.mat", 2642, 3303, 0, False, 2, 3307),
    ],
)
def test_public_files(name, nodes, edges, loops, directed, components, total, data):
    graph = jgsp.read_graph(data / "files" / name)
    pairs, weights = np.unique(np.sort(np.asarray(graph.edges)), axis=0), np.asarray(graph.weights)
    assert (graph.num_nodes, len(pairs), graph.directed) == (nodes, edges + loops, directed)
    assert (pairs[:, 0] == pairs[:, 1]).sum() == loops
    assert connected_components(graph.to_scipy())[0] == components
    assert weights.sum() == total if total else (weights < 0).sum() == 122


@pytest.mark.parametrize("ending", NAMED + MATRICES)
def test_isolated_nodes_survive_writing(ending, tmp_path):
    jgsp.write_graph(tmp_path / f"g.{ending}", jgsp.Graph.from_edges([(0, 2)], [2.5], num_nodes=4))
    graph = jgsp.read_graph(tmp_path / f"g.{ending}")
    assert dense(graph) == [[0, 0, 2.5, 0], [0] * 4, [2.5, 0, 0, 0], [0] * 4]
    assert (graph.num_edges, graph.directed) == (1, False)


@pytest.mark.parametrize("ending", NAMED + MATRICES)
def test_names_arcs_and_every_digit_survive_writing(ending, tmp_path, x64):
    names = ["=1+1", "'=x", "#tag", "a, b; <c> # é", "007", "-3", "source"]
    edges, weights = [(0, 1), (1, 0), (2, 3), (4, 4), (5, 6)], [0.1, 1 / 3, -2e-30, 1, 1234.567]
    graph = jgsp.Graph.from_edges(edges, weights, directed=True, names=names)
    jgsp.write_graph(tmp_path / f"g.{ending}", graph)
    read = jgsp.read_graph(tmp_path / f"g.{ending}")
    assert (dense(read), read.directed) == (dense(graph), True)
    assert ending in MATRICES or read.names == tuple(names)


@pytest.mark.parametrize("ending", ["csv", "graphml", "gexf", "gml"])
def test_types_and_coordinates_survive_writing(ending, tmp_path):
    points = [[0.0, 1], [2, 3]]
    graph = jgsp.Graph.from_edges([(0, 1)] * 2, [2, 3], types=[0, 4], coordinates=points)
    jgsp.write_graph(tmp_path / f"g.{ending}", graph)
    read = jgsp.read_graph(tmp_path / f"g.{ending}")
    assert (read.types.tolist(), read.weights.tolist()) == ([0, 4], [2, 3])
    assert ending == "csv" or read.coordinates.tolist() == points


def test_other_libraries_read_what_is_written(tmp_path):
    graph = jgsp.Graph.from_edges([(0, 1), (1, 2)], [2.5, -1], names=["=a", "b c", "d"])
    for ending in "csv", "net", "mtx":
        jgsp.write_graph(tmp_path / f"g.{ending}", graph)
    assert pd.read_csv(tmp_path / "g.csv").values.tolist() == [
        ["'=a", "b c", 2.5],
        ["b c", "d", -1],
    ]
    assert nx.read_pajek(tmp_path / "g.net")["=a"]["b c"][0]["weight"] == 2.5
    assert scipy.io.mmread(tmp_path / "g.mtx", spmatrix=False).toarray()[2].tolist() == [0, -1, 0]


@pytest.mark.parametrize(
    ("name", "fields", "message"),
    [
        ("g.docx", {}, "must end in"),
        ("g.mtx", {"types": [0]}, "can hold edge types"),
        ("g.csv", {"names": [1, "1"]}, "Two nodes are called '1'"),
        ("g.csv", {"names": ["a", " a"]}, "cannot hold the name"),
        ("g.net", {"names": ["a", 'b"']}, "cannot hold the name"),
        ("g.graphml", {"names": ["a", "\x01"]}, "control character"),
    ],
)
def test_a_failed_write_leaves_the_old_file(name, fields, message, saved, tmp_path):
    path = saved("old", name)
    with pytest.raises(ValueError, match=message):
        jgsp.write_graph(path, jgsp.Graph.from_edges([(0, 1)], **fields))
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])


@pytest.mark.parametrize(
    ("text", "matrix"),
    [
        ("real symmetric\n3 3 2\n1 1 2\n2 1 3\n", [[2, 3, 0], [3, 0, 0], [0, 0, 0]]),
        ("pattern symmetric\r\n3 3 2\r\n1 1\r\n2 1", [[1, 1, 0], [1, 0, 0], [0, 0, 0]]),
        ("pattern symmetric\n2 2 2\n1 2\n2 1\n", [[0, 1], [1, 0]]),
        ("real general\n2 2 1\n1 2 5.0D-01\n", [[0, 0.5], [0, 0]]),
        ("integer general\n% a, b\n\n2 2 1\n1 2 1.5\n", [[0, 1.5], [0, 0]]),
    ],
)
@pytest.mark.parametrize("name", ["m.mtx", "m.txt"])
def test_matrix_market(text, matrix, name, saved):
    graph = jgsp.read_graph(saved(BANNER + text, name))
    assert (dense(graph), graph.names[0]) == (matrix, "1")


def test_pajek_with_arcs_edges_and_lists(saved):
    text = (
        '% x\n*Network n\n*vertices 4\n1 "a b"\n\n*Arcs\n1 2 2 c Red\n*Edges\n2 3\n*Arcslist\n4 1 2'
    )
    graph = jgsp.read_graph(saved(text, "g.net"))
    assert graph.names == ("a b", "2", "3", "4")
    assert dense(graph) == [[0, 2, 0, 0], [0, 0, 1, 0], [0, 1, 0, 0], [1, 1, 0, 0]]


def test_gml_with_an_exponent_but_no_point(saved):
    text = 'graph [ node [ id 0 label "a 1e3" ] edge [ source 0 target 0 weight 25e-2 ] ]'
    graph = jgsp.read_graph(saved(text, "g.gml"))
    assert (graph.names, dense(graph)) == (("a 1e3",), [[0.25]])


def test_weights_in_markup_are_never_dropped(tmp_path):
    nx.write_graphml(nx.Graph([("a", "b", {"km": 3.0})]), path := tmp_path / "g.graphml")
    with pytest.raises(ValueError, match="'km' could be weights"):
        jgsp.read_graph(path)
    assert dense(jgsp.read_graph(path, weight="km")) == [[0, 3], [3, 0]]
    both = jgsp.read_graph(path, weight=False, directed=True)
    assert (dense(both), both.num_edges) == ([[0, 1], [1, 0]], 2)


def test_matlab_variables(tmp_path, monkeypatch):
    path, one = tmp_path / "g.mat", np.array([[0, 1], [1, 0]], np.uint8)
    scipy.io.savemat(path, {"Problem": {"A": sparse.csc_array(2.0 * one), "id": 3}, "n": 2})
    assert dense(jgsp.read_graph(path)) == [[0, 2], [2, 0]]
    scipy.io.savemat(path, {"P": one, "Q": 3 * one})
    with pytest.raises(ValueError, match="square matrices are P, Q"):
        jgsp.read_graph(path)
    assert dense(jgsp.read_graph(path, variable="Q")) == [[0, 3], [3, 0]]
    monkeypatch.setattr(files, "ANY_RATIO_BYTES", 1 << 20)
    scipy.io.savemat(path, {"A": np.zeros((900, 900))}, do_compression=True)
    with pytest.raises(ValueError, match="expands past"):
        jgsp.read_graph(path)


@pytest.mark.parametrize("is_packed", [False, True])
def test_matlab_values_of_every_kind(saved, is_packed):
    table = np.arange(6).reshape(2, 3)
    arrays = {code: table.astype(code) for code in ("u1", "i2", "i8", "f4", "f8", "?")}
    arrays |= {"complex": table * (1 + 2j), "cube": table.reshape(1, 3, 2), "small": np.int8([[3]])}
    matrices = {name: sparse.csc_array(arrays[name]) for name in ("f8", "?", "complex")}
    cells = np.array([{"a": table}, "text", *matrices.values()], object)
    named = {f"v{i}": array for i, array in enumerate(arrays.values())}
    scipy.io.savemat(path := saved(b"", "g.mat"), named | {"c": cells}, do_compression=is_packed)
    found = matlab.variables(path.read_bytes())
    struct, text, *rest = found.pop("c")
    assert text is None and struct["a"].tolist() == table.tolist()
    assert [m.toarray().tolist() for m in rest] == [arrays[name].tolist() for name in matrices]
    np.testing.assert_equal(found, named)


def test_files_that_crash_scipy(tmp_path, saved):
    empty = saved("%%MatrixMarket matrix array real general\n0 0\n", "g.mtx")
    assert jgsp.read_graph(empty).num_nodes == 0
    arrays = {"data": [1.0], "indices": [0], "indptr": [0, 10**6, 0], "shape": (2, 2)}
    np.savez(path := tmp_path / "g.npz", format="csr", **arrays)
    with pytest.raises(ValueError, match="out of order"):
        jgsp.read_graph(path)
    scipy.io.savemat(path := tmp_path / "g.mat", {"A": np.ones((2, 2))})
    data = path.read_bytes()
    path.write_bytes(data[:-40] + b"\xff" + data[-39:])
    with pytest.raises(ValueError, match="unknown type 255"):
        jgsp.read_graph(path)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("m.mtx", BANNER + "real general\n999999999 999999999 1\n1 1 1\n", "declares 999,999,999"),
        ("m.mtx", BANNER + "real general\n9 9 99999999999\n1 1 1\n", "too short"),
        ("m.mtx", BANNER + "real general\n2 2 2\n1 1 1\n", "no sound Matrix Market"),
        ("m.mtx", BANNER + "real general\n2 3 1\n1 1 1\n", "is square"),
        ("m.mtx", BANNER + "real general\n2 2 1\n1 1 1,5\n", "line 3 has a comma"),
        ("m.mtx", BANNER + "real general\n2 2 1\n1 1 1\0\n", r"line 3 has '\\x00'"),
        ("m.mtx", BANNER + "real general\n2 2 1\n1 1 1/2\n", "line 3 has '/'"),
        ("m.mtx", "%%MatrixMarket matrix array real symmetric\n2 2\n1\n1\n", "calls for 3"),
        ("m.mtx", "%%MatrixMarket matrix array real skew-symmetric\n1 1\n1\n", "calls for 0"),
        ("m.mtx", BANNER + "complex general\n2 2 1\n1 1 1 1\n", "complex"),
        ("g.net", "*Vertices 99999999999\n", "declares 99,999,999,999"),
        ("g.net", "*Vertices 2\n*Edges\n1 3\n", "line 3, vertex 3"),
        ("g.net", "*Vertices 2\n*Edges\n1 2 1,5\n", "line 3"),
        ("g.net", "*Vertices 1\n1 New York\n", "line 2, a label has spaces"),
        ("g.net", "*Vertices 1\n1 a 1e39 0\n", "coordinate too large for float32"),
        ("g.csv", "from,to,edge_type\na,b,1e30\n", "line 2, column edge_type, needs a whole"),
        ("g.gml", "graph [ " + "a [ " * 5000, "no sound GML"),
        ("g.graphml", "<graphml><graph>", "no sound GraphML"),
        ("g.gexf", '<!DOCTYPE a [<!ENTITY b "c">]><a/>', "entities"),
        ("g.npz", "text", "no sound .npz"),
        ("g.mat", "text" * 50, "no sound MATLAB"),
        ("g.xlsx", "PK", "Save the table as CSV"),
    ],
)
def test_damaged_and_absurd_files(name, text, message, saved):
    with pytest.raises(ValueError, match=message):
        jgsp.read_graph(saved(text, name))

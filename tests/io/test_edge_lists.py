import gzip

import networkx as nx
import numpy as np
import pytest

import jgsp
from jgsp.io import files, numbering

CLEAN = "source,target,weight\nZoë,007,1.5\n007,7,2\nNA,Zoë,0.25\n"
EDGES = [("Zoë", "007", 1.5), ("007", "7", 2), ("NA", "Zoë", 0.25)]
BODY = CLEAN.partition("\n")[2]
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


def listed(graph):
    rows = zip(graph.edges.tolist(), graph.weights.tolist(), strict=True)
    return [(graph.names[u], graph.names[v], weight) for (u, v), weight in rows]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        BODY,
        GERMAN,
        GERMAN.partition("\n")[2],
        "sep=;\n" + GERMAN,
        "Friends, 2024\n" + GERMAN,
        "\ufeff" + CLEAN,
        CLEAN.rstrip(),
        CLEAN.replace("NA,Zoë", "NA,Zoe\u0308"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "|"),
        CLEAN.replace(",", " "),
        BODY.replace(",", " ").replace(".", ","),
        " " + CLEAN.replace(",", " \t  ").replace("\n", " \n "),
        CLEAN.replace(",", " , "),
        CLEAN.replace(",", "\xa0,"),
        CLEAN.replace("\n", "\n\n,,\n  \n"),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("7,2", "7,2,,"),
        '"' + CLEAN.replace(",", '", "').replace("\n", '"\n"')[:-1],
        CLEAN.replace("1.5", '"1,5"').replace("0.25", '"0,25"'),
        "My friends\n\n" + CLEAN,
        "My friends,,\nExported,2024-01-01,\n" + CLEAN,
        "My friends\n" + BODY,
        "A list of my friends\n" + BODY.replace(",", " "),
        "# one\n% two\n" + CLEAN.replace("\nNA", "\n  # three, four, 5\n#six\nNA"),
        "#source,target,weight\n" + BODY,
        BODY.replace(",", " ").replace(" 2", " 2 # strong"),
        "SOURCE,Target,Weight (kg)\n" + BODY,
        "person,friend,strength\n" + BODY,
        "w,To,From\n1.5,007,Zoë\n2,7,007\n.25,Zoë,NA\n",
        ",a,b,weight,year\n0,Zoë,007,1.5,1\n1,007,7,2,1\n2,NA,Zoë,2.5e-1,1\n",
        '"from" "to" "weight"\n"1" "Zoë" "007" 1.5\n"2" "007" "7" 2\n"3" "NA" "Zoë" 0.25\n',
        'from,to,weight,note\nZoë,007,1.5,"two\nlines"\n007,7,2\nNA,Zoë,0.25,5" tall\n',
        "0,1,2\n" + BODY,
        ",0,1,weight\n0,Zoë,007,1.5\n1,007,7,2\n2,NA,Zoë,.25\n",
        "year,seller,buyer,value\n2020,Zoë,007,1.5\n2020,007,7,2\n2021,NA,Zoë,.25\n",
        "weight,node1,node2,start,end\n1.5,Zoë,007,,\n2,007,7,,\n.25,NA,Zoë,,\n",
        '"V1","V2","w"\n"1","Zoë","007",1.5\n"2","007","7",2\n"3","NA","Zoë",0.25\n',
        CLEAN + CLEAN.partition("\n")[0],
    ],
)
def test_files_as_people_save_them(text, saved):
    graph = jgsp.read_graph(saved(text))
    assert (listed(graph), graph.names, graph.directed) == (EDGES, ("Zoë", "007", "7", "NA"), False)


@pytest.mark.parametrize(
    ("text", "message", "options", "edges"),
    [
        ("a,b,1\nb,c,x\n", "line 2, column 3, has 'x'", {"weight": False}, "ab1 bc1"),
        ("from,to,weight\n\na,b,\nb,c,2\n", "line 3.*no weight", {"weight": False}, "ab1 bc1"),
        ("from,to,km\na,b,3\n", "'km' could be weights", {"weight": "KM"}, "ab3"),
        ("a b 3 4\n", "could be weights", {"weight": 4}, "ab4"),
        ("a\tb\t1,000\n", "line 1.*decimals or thousands", {"decimal": ","}, "ab1"),
        ("a;b;2.000\n", "line 1.*decimals or thousands", {"decimal": "."}, "ab2"),
        ("a,b,1\nb,a,2\n", r"'a', 'b'\) is listed on lines 1 and 2", {"duplicates": "sum"}, "ab3"),
        ("a,b,1\nb,a,2\n", "directed=True", {"directed": True}, "ab1 ba2"),
        ("x,y\na,b\nb,c\n", "line 1 could be a header", {"header": True}, "ab1 bc1"),
        ("x,y\na,b\nb,c\n", "line 1 could be a header", {"header": False}, "xy1 ab1 bc1"),
        ("from,to\na,b\n#c,a\n", "line 3 could be a comment", {"comments": "#"}, "ab1"),
        ("from,to\na,b\n#c,a\n", "line 3 could be a comment", {"comments": ""}, "ab1 #ca1"),
        ("#c,a\na,b\n", "line 1 could be a comment", {"comments": ""}, "#ca1 ab1"),
        ("a pp b\nb pp c\n", "columns 1 and 3", {"ends": (1, 3)}, "ab1 bc1"),
        ("id,boss,name\n2,1,B\n3,2,C\n", "columns id and boss", {"ends": (1, 2)}, "211 321"),
        ("from,to\nto,b\n", "line 1 could be a header", {"header": False}, "fromto1 tob1"),
        ("x,y\na,b\nb,c\nc,a\nd,e\n", "line 1 could", {"header": True}, "ab1 bc1 ca1 de1"),
        ("from,to\n#a,#b\n", "line 2 could be a comment", {"comments": ""}, "#a#b1"),
        ("a b {'km': 2}\nb c {}\n", "'km' could be weights", {"weight": "km"}, "ab2 bc1"),
        ("a:b\nb:c\n", "no two columns", {"delimiter": ":"}, "ab1 bc1"),
        ("a,b\nb,é\n".encode("cp1252"), "line 2 is not utf-8", {"encoding": "cp1252"}, "ab1 bé1"),
        ("a,b\n".encode("utf-16"), "line 1 is not utf-8", {"encoding": "utf-16"}, "ab1"),
        ("id,label,z\n1,a,b\n", "describe nodes", {"ends": ("z", "label")}, "ba1"),
    ],
)
def test_a_doubt_is_named_and_an_option_settles_it(text, message, options, edges, saved):
    with pytest.raises(ValueError, match=f"Cannot read .*table.csv: .*{message}"):
        jgsp.read_graph(saved(text))
    graph = jgsp.read_graph(saved(text), **options)
    assert " ".join(f"{u}{v}{w:g}" for u, v, w in listed(graph)) == edges


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("from,to,weight\na,b,1\nb,c,1,5\n", "line 3 has 4 cells"),
        ("1 2 3\n2 3 4\n3 4\n", "line 3 has 2 cells"),
        ("from,to,weight\na,b,1\nTotal,,1\n", "line 3, column to, is empty"),
        ("from,to\r1,2\r\r3\r", "line 4, column to, is empty"),
        ('from,to\na,b\nb,"c\nc,d\n', "line 3 opens a quote"),
        ("from,to,weight\na,b,inf\n", "line 2.*infinite"),
        ("from,to,weight\na,b,5%\n", "line 2.*no number"),
        ("from,to,weight\na,b,strong\n", "line 2.*no number"),
        ("a;b;1,5\nb;c;2,5\nc;d;2.5\n", "line 3.*no number"),
        ("\t2\n2\t3\n3\t4\n", "line 1, column 1, is empty"),
        ("#N/A,2\n2,3\n", "line 1 could be a comment"),
        ("source,weight\na,1\n", "only one column of nodes"),
        ("a b 2\nb c\nc d\n", "line 1 has 3 cells"),
        ("New York Rome\nRome Oslo\nOslo Bern\n", "line 1 has 3 cells"),
        ("", "no two columns"),
        ("a\0,\0b\0", "not plain text"),
    ],
)
def test_a_fault_is_named_with_its_line(text, message, saved):
    with pytest.raises(ValueError, match=message):
        jgsp.read_graph(saved(text))


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1.234,5", "2", "−0,5"], [1234.5, 2, -0.5]),
        (["1,234.5", "2,000"], [1234.5, 2000]),
        (["1 234,5", "1\u202f000"], [1234.5, 1000]),
        (["1.000.000", "1.000"], [1e6, 1e3]),
        (["1,125", "2,250"], [1.125, 2.25]),
        (["0.125", "1.250"], [0.125, 1.25]),
    ],
)
def test_decimal_marks_and_thousands(cells, values, saved):
    text = "".join(f"{i};{i + 1};{cell}\n" for i, cell in enumerate(cells))
    assert jgsp.read_graph(saved(text)).weights.tolist() == values


@pytest.mark.parametrize("odd", ["07", "+7", "7.0", "-7", "0x7", "7e0", str(2**63), str(2**70)])
def test_a_name_like_a_number_stays_as_typed_far_down_a_file(odd, saved):
    text = "".join(f"{i},7\n" for i in range(300)) + f"{odd},7\n"
    graph = jgsp.read_graph(saved(text))
    assert (graph.num_nodes, listed(graph)[-1]) == (301, (odd, "7", 1))


@pytest.mark.parametrize("ids", [(0, 1, 2), (2, 5, 10), (9, 10**6, 10**18)])
def test_whole_numbers_are_put_in_order(ids, saved):
    graph = jgsp.read_graph(saved("{2} {0}\n{1} {2}\n".format(*ids)))
    assert (graph.names, graph.edges.tolist()) == (tuple(map(str, ids)), [[2, 0], [1, 2]])


@pytest.mark.slow_variants
@pytest.mark.parametrize("prefix", ["", "n", "a rather longer name "])
def test_a_file_of_many_blocks(prefix, saved, rng, monkeypatch):
    monkeypatch.setattr(numbering, "MANY_ROWS", 1000)
    edges = rng.integers(0, 2 ** rng.integers(1, 19, (600_000, 1)), (600_000, 2))
    text = "".join(f"{prefix}{u},{prefix}{v}\n" for u, v in edges.tolist())
    graph = jgsp.read_graph(saved(text))
    numbers = np.array([int(name.removeprefix(prefix)) for name in graph.names])
    firsts = np.unique(np.sort(edges) @ [2**19, 1], return_index=True)[1]
    np.testing.assert_array_equal(numbers[np.asarray(graph.edges)], edges[np.sort(firsts)])
    nodes, places = np.unique(edges, return_index=True)
    np.testing.assert_array_equal(numbers, nodes[np.argsort(places)] if prefix else nodes)


@pytest.mark.parametrize(
    ("text", "directed", "edges"),
    [
        ("1 2\n2 1\n2 3\n", False, 2),
        ("# Directed graph\n1 2\n2 1\n2 3\n", True, 3),
        ("# Undirected graph\n1 2\n2 1\n2 3\n", False, 2),
        ("# Directed graph\n1 2\n2 1\n", False, 1),
        ("# directed: false\n1 2\n", False, 1),
        ("% bip unweighted\n1 1\n1 2\n2 1\n", False, 3),
        ("start,a\na,end\nstart,end\n", False, 3),
        (",a,b,c\na,0,1,1\nb,1,0,\nc,1,0,0\n", False, 2),
        (",a,b\na,0,1\nb,0,0\n", True, 1),
        ("% asym positive\n1 2 1 999\n2 3 1 999\n", True, 2),
        ("Source,Target,Type\n1,2,Directed\n2,1,Directed\n", True, 2),
        ("Source,Target,Type\n1,2,Directed\n2,3,Undirected\n", True, 3),
        ("Source,Target,Type\n1,2,friend\n2,1,foe\n", False, 1),
    ],
)
def test_the_file_may_say_that_it_is_directed(text, directed, edges, saved):
    graph = jgsp.read_graph(saved(text))
    assert (graph.directed, graph.num_edges) == (directed, edges)
    assert not jgsp.read_graph(saved(text), directed=False).directed


def test_the_dictionaries_that_networkx_writes(tmp_path):
    nx.write_edgelist(nx.Graph([(0, 1, {"c": "x y", "weight": 2.5}), (1, 2)]), tmp_path / "g")
    assert listed(jgsp.read_graph(tmp_path / "g")) == [("0", "1", 2.5), ("1", "2", 1)]


def test_gzip_and_its_limits(saved, monkeypatch):
    packed = gzip.compress(CLEAN.encode())
    assert listed(jgsp.read_graph(saved(packed, "EDGES.CSV.GZ"))) == EDGES
    with pytest.raises(ValueError, match="cut short"):
        jgsp.read_graph(saved(packed[:-9], "edges.gz"))
    monkeypatch.setattr(files, "ANY_RATIO_BYTES", 1 << 20)
    with pytest.raises(ValueError, match="expands past 1 MiB"):
        jgsp.read_graph(saved(gzip.compress(b"1 2\n" * 10**6), "edges.gz"))

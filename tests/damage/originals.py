"""Sound files of every kind, each as its bytes by path and a function that reads their folder."""

import gzip
import struct
import tarfile
from functools import cache, partial
from io import BytesIO

import jax
import numpy as np
import pandas as pd
import scipy.io
from scipy import sparse

import jgsp
from jgsp import datasets, filters, hodge
from jgsp.io.labels import read_index, read_node_labels
from tests.datasets import samples

EDGES, WEIGHTS = [(1, 0), (1, 2), (3, 2), (0, 2), (3, 4)], [1.0, 2.0, 0.5, 3.0, 1.5]
POINTS = np.arange(10.0).reshape(5, 2) ** 2
GRAPHS = {
    "plain.txt": "# Directed graph\n# From To\n1\t2\n2\t3\n3\t1\n4\t1\n",
    "spaces.edges": "% sym weighted\n1 2 0.5\n2  3 1.5 # Aside\n3 1 2\n",
    "sides.edges": "% bip unweighted\n1 1\n1 2\n2 1\n",
    "locale.csv": 'Title\n\nFrom;To;Weight\n"a;b";c;1,5\nc;d;1.200,5\nd;é;2\n',
    "gephi.csv": "Source,Target,Type,Id,edge_type\na,b,Directed,0,1\nb,c,Undirected,1,0\n",
    "square.csv": ",a,b,c\na,0,1,2\nb,1,0,0\nc,2,0,0\n",
    "names.csv": "ann,bob\nbob,cy\ncy,ann\n",
    "networkx.edgelist": "a b {'weight': 2}\nb c {'weight': 0.5, 'x': 'y'}\nc a {}\n",
    "lists.net": '*Vertices 3\n1 "a"\n2 "b"\n*Arcslist\n1 2 3\n*Edges\n2 3 2.5\n',
    "matrix.net": "*Vertices 2\n*Matrix\n0 1\n2 0\n",
    "dense.mtx": "%%MatrixMarket matrix array integer general\n2 2\n0\n1\n2\n0\n",
    "half.mtx": "%%MatrixMarket matrix array real symmetric\n3 3\n0\n1\n2\n0\n3\n0\n",
    "skew.mtx": "%%MatrixMarket matrix array real skew-symmetric\n3 3\n1\n2\n3\n",
    "pattern.mtx": "%%MatrixMarket matrix coordinate pattern general\n% A\n3 3 2\n1 2\n3 1\n",
}
_PLY = (
    "ply\nformat {} 1.0\nelement vertex 4\nproperty float x\nproperty float y\nproperty float z\n"
    "element face 2\nproperty list uchar int vertex_indices\n"
    "element edge 1\nproperty int vertex1\nproperty int vertex2\nend_header\n"
)
_CORNERS, _FACES = "0 0 0\n1 0 0\n1 1 0\n0 1 0\n", "3 0 1 2\n3 0 2 3\n"
_FACET = (
    "facet normal 0 0 1\nouter loop\nvertex 0 0 0\nvertex 1 1 0\nvertex {}\nendloop\nendfacet\n"
)
MESHES = {
    "m.obj": "v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\nv 2 2 2\nf 1/1 2/2 3/3 4/4\nf -1 2 3\nl 1 5\n",
    "m.off": f"OFF\n4 2 0\n{_CORNERS}{_FACES}",
    "text.ply": f"{_PLY.format('ascii')}{_CORNERS}{_FACES}1 3\n",
    "binary.ply": _PLY.format("binary_little_endian").encode()
    + struct.pack("<12fB3iB3i2i", *map(int, f"{_CORNERS}{_FACES}1 3".split())),
    "text.stl": f"solid a\n{_FACET.format('1 0 0')}{_FACET.format('0 1 0')}endsolid a\n",
    "binary.stl": bytes(80) + struct.pack("<I12fH12fH", 2, *range(12), 0, *range(3, 15), 0),
}
SIGNALS = {
    "rows.csv": "node,rain,sun\na,1,2\nb,0.5,3\nc,2,4\nd,3,5\ne,4,6\n",
    "bare.txt": "# Rain\na 1\nb 0.5\nc 2\nd 3\ne 4\n",
    "columns.csv": "date;a;b;c;d;e\n2020-01-01;1,5;2;3;4;5\n2020-01-02;6;7;8;9;10\n",
}
FLOWS = "from,to,flow\na,b,1\nb,a,-1\nb,c,2\nc,d,0.5\na,c,3\nd,e,4\n"
LABELS = "node,class,note\na,x,p\nb,y,q\nc,x,r\nd,NA,s\n"
INDEX = "file,signals,class\na.csv,s.csv,x\nb.csv,t.csv,y\n"


@cache
def graph(**options):
    return jgsp.Graph.from_edges(EDGES, WEIGHTS, names=list("abcde"), coordinates=POINTS, **options)


def _bytes(write, *arguments, **options):
    write(stream := BytesIO(), *arguments, **options)
    return stream.getvalue()


def _each(contents, read, *arguments, **options):
    def entry(name, content):
        content = content.encode() if isinstance(content, str) else content
        return {name: content}, lambda folder: read(folder / name, *arguments, **options)

    return {name: entry(name, content) for name, content in contents.items()}


def graphs(folder):
    contents, matrix = dict(GRAPHS), graph().to_scipy()
    for ending in "csv", "edges", "graphml", "gexf", "gml", "net", "mtx", "npz", "mat":
        jgsp.write_graph(path := folder / f"g.{ending}", graph())
        contents[path.name] = path.read_bytes()
    for ending in "tsv", "graphml", "gexf", "gml":
        jgsp.write_graph(
            path := folder / f"typed.{ending}", graph(directed=True, types=(0, 1) * 2 + (2,))
        )
        contents[path.name] = path.read_bytes()
    for form in "coo", "csc", "dia", "bsr":
        contents[f"{form}.npz"] = _bytes(sparse.save_npz, matrix.asformat(form))
    fields = {"W": matrix, "coords": POINTS, "type": "text", "cell": np.array([1, "a"], object)}
    contents["struct.mat"] = _bytes(scipy.io.savemat, {"G": fields})
    contents["packed.mat"] = _bytes(scipy.io.savemat, {"A": matrix.toarray()}, do_compression=True)
    contents["old.mat"] = _bytes(scipy.io.savemat, {"A": matrix, "xy": POINTS}, format="4")
    for name in "g.csv", "g.gml", "g.mtx":
        contents[f"{name}.gz"] = gzip.compress(contents[name], mtime=0)
    return _each(contents, jgsp.read_graph)


def meshes(_):
    return _each(MESHES, jgsp.read_mesh)


def tables(_):
    dialect = {"encoding": "utf-8", "delimiter": None, "comments": None}
    return {
        **_each(SIGNALS, jgsp.read_signals, graph()),
        **_each(
            {"gaps.csv": SIGNALS["rows.csv"]},
            jgsp.read_signals,
            graph(),
            missing=0,
            skip_unknown=True,
        ),
        **_each({"flows.csv": FLOWS}, jgsp.read_flows, graph()),
        **_each({"net.csv": FLOWS}, jgsp.read_flows, graph(), duplicates="sum", missing=0),
        **_each({"labels.csv": LABELS}, read_node_labels, graph(), None, None, False, **dialect),
        **_each({"index.csv": INDEX}, read_index, None, **dialect),
    }


def _tarred(files):
    with tarfile.open(fileobj=(stream := BytesIO()), mode="w") as archive:
        for name, content in files.items():
            (entry := tarfile.TarInfo(name)).size = len(content)
            archive.addfile(entry, BytesIO(content))
    return gzip.compress(stream.getvalue().rstrip(b"\0") + bytes(1536), mtime=0)


def data_sets(_):
    matlab, arrays, matrix = (
        partial(_bytes, scipy.io.savemat),
        partial(_bytes, np.savez),
        graph().to_scipy(),
    )
    quotes = [f"{a},{b},1,2,1.5\n" for a in "AB" for b in "AB"]
    quotes = "".join(["base_currency,quote_currency,bid,ask,midpoint\n", *quotes]).encode()
    stations = {"coordinates": np.arange(21.0).reshape(7, 3) ** 2, "data": np.empty(2, object)}
    stations["data"][:] = [np.ones((7, 2))] * 2
    sea = {"xy": POINTS, "triangles": [(0, 1, 2)], "edges": EDGES}
    sea |= {"trajectory_nodes": [0, 1, 2, 3], "trajectory_offsets": [0, 2, 4]}
    pipes = arrays(B1=[[-1, 0], [1, -1], [0, 1]], flow_rate=[1.0, 2.0])
    images = matlab({"A": matrix, "F": POINTS, "mask": np.ones(5)})
    molene = matlab({"gsp_molene_graphs": np.array([stations] * 2, object)})
    return {
        "tu": (samples.tu(), partial(datasets.tu, "T")),
        "tu.zip": ({"tu/T.zip": samples.zipped(samples.tu("T/"))}, partial(datasets.tu, "T")),
        "planetoid": (samples.planetoid(), partial(datasets.planetoid, "t")),
        "planetoid 4": (samples.planetoid(4), partial(datasets.planetoid, "t")),
        "heterophily": (samples.heterophily(), partial(datasets.heterophily, "t")),
        "aifb": (samples.aifb(), datasets.aifb),
        "aifb.tgz": ({"relational/aifb.tgz": _tarred(samples.aifb())}, datasets.aifb),
        "forex": (
            {"flows/forex/FX_1538755200.csv": quotes},
            lambda root: datasets.forex(root=root),
        ),
        "traffic": (
            {"flows/tntp/T_flow.tntp": b"From To Volume Cost\n1 2 4.5 6\n2 1 3 6\n"},
            partial(datasets.traffic, "T"),
        ),
        "water": ({"flows/water/water_network.npz": pipes}, datasets.water),
        "drifters": ({"flows/drifters/drifters.npz": arrays(**sea)}, datasets.drifters),
        "minnesota": (
            {"sensors/minnesota.mat": matlab({"A": matrix, "xy": POINTS})},
            datasets.minnesota,
        ),
        "molene": ({"sensors/molene/gsp_molene_data.mat": molene}, datasets.molene),
        "images": ({"filter_learning/2Dgrid.mat": images}, datasets.grid_images),
    }


def _saved(folder, objects):
    for name, value in objects.items():
        jgsp.save(folder / f"{name}.jgsp", value)
    return _each({f"{n}.jgsp": (folder / f"{n}.jgsp").read_bytes() for n in objects}, jgsp.load)


def objects(folder):
    operator = jgsp.laplacian(graph())
    values = [{"a": (1, b"b", 2j)}, {3}, np.array(["a"]), np.array([[1, "a"]], object)]
    values += [[*range(20)], [("a", np.int8(1))] * 20, jax.random.key(0), jax.device_put(2.0)]
    return _saved(folder, {"values": values, "graph": graph(), "operator": operator})


def more_objects(folder):
    pair = [graph(), jgsp.Graph.from_edges([(0, 1)], coordinates=POINTS[:2])]
    operator, arcs = jgsp.laplacian(graph()), graph(directed=True)
    surface = hodge.Complex.from_triangles([(0, 2, 1)], edges=EDGES, coordinates=POINTS)
    cells = [hodge.Complex.from_polygons([(0, 1, 2, 3)]), hodge.Complex.from_simplices([range(4)])]
    heat = filters.Heat(2.0)
    return _saved(
        folder,
        {
            "table": pd.DataFrame(
                {"x": WEIGHTS, "y": pd.Categorical(["a", "b", "a", "b", "c"])}, list("abcde")
            ),
            "typed": graph(directed=True, types=(0, 1) * 2 + (2,)),
            "union": jgsp.union(pair),
            "stack": jgsp.stack(pair),
            "padded": graph().padded(32, 32, *graph().padding_sizes()[2:]),
            "complex": surface.with_weights(WEIGHTS),
            "mixed": jgsp.union(cells),
            "complexes": jgsp.stack(cells),
            "walk": jgsp.laplacian(jgsp.union(pair), "random_walk"),
            "magnetic": jgsp.laplacian(arcs, "magnetic"),
            "dense": jgsp.as_operator(np.diag(WEIGHTS)),
            "factored": hodge.laplacian(surface, 1),
            "operators": jax.vmap(jgsp.laplacian)(jgsp.stack(pair)),
            "basis": jgsp.fourier_basis(operator),
            "hodge": hodge.fourier_basis(surface),
            "sum": 3 * heat + filters.LowPass(1.0, 0.5) * filters.Rational([1, 2], [3, 4]),
            "polynomial": filters.Polynomial([1, 2, 3], "jacobi", domain=(0, 12), alpha=1, beta=1),
            "banks": [
                filters.mexican_hat(12.0, 3),
                filters.meyer(12.0, 3),
                filters.half_cosine(12.0, 4),
            ],
            "windows": [
                filters.wave(12.0, 3.0),
                filters.gabor(heat, [0.0, 1.0]),
                filters.warped(heat, operator),
            ],
        },
    )


FAMILIES = {f.__name__: f for f in (graphs, meshes, tables, data_sets, objects, more_objects)}

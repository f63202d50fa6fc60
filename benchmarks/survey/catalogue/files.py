"""Files, pictures and commands. Entries work in a scratch folder."""

from io import BytesIO
from pathlib import Path

import numpy as np
from scipy import io, sparse

import jgsp
from benchmarks.survey.entries import Lazy, add, nx
from benchmarks.survey.inputs import data_file

plot, plt, trimesh = Lazy("jgsp.plot"), Lazy("matplotlib.pyplot"), Lazy("trimesh")


def _written(write, name, *arguments):
    write(name, *arguments)
    return name


def _table(name, header, *columns):
    np.savetxt(name, np.column_stack(columns), "%.7g", ",", header=header, comments="")
    return name


def _mesh_file(name):
    def make(surface, faces):
        trimesh.Trimesh(surface, faces).export(name)
        return name

    return make


def _collection(clouds, kinds):
    files = [_written(jgsp.write_graph, f"{i}.csv", cloud) for i, cloud in enumerate(clouds)]
    Path("all.csv").write_text(
        "file,label\n" + "\n".join(map("{},{}".format, files, kinds, strict=True))
    )
    return "all.csv"


FILES = {
    "graph_file": lambda graph: _written(jgsp.write_graph, "graph.csv", graph),
    "signal_file": lambda n, X: _table("x.csv", "node,a,b,c,d,e,f,g", np.arange(n), X),
    "flow_file": lambda links, flow: _table("flow.csv", "from,to,flow", links, flow[:, 0]),
    "label_file": lambda seen, labels: _table("labels.csv", "node,label", seen, labels[seen]),
    "collection": _collection,
    "columns": lambda x: dict(zip("abcdefg", x.T, strict=True)),
    "out": lambda: "out.csv",
}
READERS = {
    "csv": {},
    "graphml": {"NetworkX": lambda path: nx.read_graphml(path)},
    "gexf": {"NetworkX": lambda path: nx.read_gexf(path)},
    "gml": {"NetworkX": lambda path: nx.read_gml(path)},
    "net": {"NetworkX": lambda path: nx.read_pajek(path)},
    "mtx": {"SciPy": lambda path: io.mmread(path)},
    "mat": {},
    "npz": {"SciPy": lambda path: sparse.load_npz(path)},
}
for ending, peers in READERS.items():
    name, usual = f"graph.{ending}", 500 if "NetworkX" in peers else 10_000
    add(f"write_graph {ending}", "path graph", usual=usual, path=lambda name=name: name)
    add(
        f"read_graph {ending}",
        "path",
        usual=usual,
        view=lambda W: W.sum(),
        **peers,
        path=lambda graph, name=name: _written(jgsp.write_graph, name, graph),
    )
for ending in "obj", "off", "ply", "stl":
    add(f"read_mesh {ending}", "path", path=_mesh_file(f"mesh.{ending}"))
add("write_signals", "out graph columns", **FILES)
add("read_signals", "signal_file graph", **FILES)
add("read_flows", "flow_file mesh", **FILES)
for name in "graph", "L", "mesh":
    add(f"save {name}", f"path {name}", path=lambda: "saved.jgsp")
add("load graph", "path", path=lambda graph: _written(jgsp.save, "saved.jgsp", graph))
add("load L", "path", path=lambda L: _written(jgsp.save, "saved.jgsp", L))
add("load mesh", "path", path=lambda mesh: _written(jgsp.save, "saved.jgsp", mesh))


def dataset(name, file, *arguments):
    def root():
        data_file(file)  # The loader would download a file that is missing.
        return data_file(".")

    def load(root):
        return getattr(jgsp.datasets, name)(*arguments, root=root)

    add(f"datasets.{name}", load, usual=None, root=root)


dataset("aifb", "relational/aifb/aifb_stripped.nt.gz")
dataset("drifters", "flows/drifters/drifters.npz")
dataset("forex", "flows/forex/FX_1538755200.csv")
dataset("grid_images", "filter_learning/2Dgrid.mat")
dataset("heterophily", "heterophily/tolokers.npz", "tolokers")
dataset("minnesota", "sensors/minnesota.mat")
dataset("molene", "sensors/molene/gsp_molene_data.mat")
dataset("planetoid", "planetoid/ind.cora.graph", "cora")
dataset("traffic", "flows/tntp/Anaheim_flow.tntp", "Anaheim")
dataset("tu", "tu/NCI1.zip", "NCI1")
dataset("water", "flows/water/water_network.npz")


def _rendered(drawn):
    """Most of a picture's time comes when it is saved."""
    drawn.figure.savefig(BytesIO())
    plt.close("all")


PICTURES = {
    "signal": lambda graph, y: _rendered(plot.signal(graph, y)),
    "signal mesh": lambda mesh, y: _rendered(plot.signal(mesh, y)),
    "signals": lambda graph, x: _rendered(plot.signals(graph, x[:, :3])),
    "clusters": lambda graph, labels: _rendered(plot.clusters(graph, labels)),
    "eigenvectors": lambda graph, basis: _rendered(plot.eigenvectors(graph, basis, [1, 2])),
    "atoms": lambda graph, heat, L: _rendered(plot.atoms(graph, jgsp.filters.held(L), L, 3)),
    "uncertainty": lambda graph, y: _rendered(plot.uncertainty(graph, y, abs(y))),
    "band": lambda y: _rendered(plot.band(y, abs(y))),
    "response": lambda bank, L: _rendered(plot.response(bank, L)),
    "spectrum": lambda basis, y: _rendered(plot.spectrum(basis, y)),
    "spectrogram": lambda basis: _rendered(plot.spectrogram(basis, basis.eigenvectors)),
    "flow": lambda mesh, flow: _rendered(plot.flow(mesh, flow[:, 0])),
    "hodge": lambda mesh, flow: _rendered(plot.hodge(mesh, flow[:, 0])),
}
for name, draw in PICTURES.items():
    add(f"plot.{name}", draw, usual=1000)
add("plot.layout", "bare", usual=2000, bare=lambda edges: jgsp.Graph.from_edges(edges))
add("explore", "graph columns", usual=150, growth=3, **FILES)


def command(name, line, **more):
    add(f"jgsp {name}", line, "command", **FILES, **more)


command("info", lambda graph_file: f"info {graph_file}")
command("spectrum", lambda graph_file, signal_file: f"spectrum {graph_file} {signal_file} -k 12")
command("filter", lambda graph_file, signal_file: f"filter {graph_file} {signal_file} --heat 2")
command("cluster", lambda graph_file: f"cluster {graph_file} -k 5")
command("hodge", lambda flow_file: f"hodge {flow_file}")
command(
    "classify nodes",
    lambda graph_file, label_file: f"classify {graph_file} {label_file}",
    usual=200,
    growth=3,
)
command(
    "classify graphs", lambda collection: f"classify {collection} --folds 2", usual=1000, growth=2
)
command("explore", lambda graph_file: f"explore {graph_file}", usual=300, growth=3)
command("demo", lambda: "demo", usual=None)

"""What version-1.jgsp was made from. That file stands for users' files: never write it again.

For new kinds or fields, add a new file beside it.
"""

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from flax import nnx

import jgsp
from jgsp import Graph, filters, gp, hodge, nn

EDGES = [(1, 0), (1, 2), (3, 2), (0, 2), (3, 4)]
WEIGHTS = [1.0, 2.0, 0.5, 3.0, 1.5]
NAMES = ("é", 7, 2.5, (1, "a"), np.int16(3))
POINTS = 5e6 + np.arange(10.0).reshape(5, 2) / 10
SIGNAL = np.array([1.0, -2.0, 0.5, 3.0, 0.0], np.float32)
SEEN, NOISE = np.array([0, 2, 3]), 0.25
FEATURES = "cross", "fourier", "wavelet", "hodgelet"


def values():
    return {
        "literals": [None, True, 2**70, -0.0, float("inf"), "\ud800=1", b"\0", 1 - 2j],
        ("a", 1): ({3}, frozenset("b"), (), {}),
        "names": [*NAMES] * 4,
        "scalars": list(np.arange(20, dtype=np.uint8)),
        "half": jax.device_put(np.array([[1.5, -3]], jnp.bfloat16)),
        "weak": jnp.asarray(2.0),
        "complex": np.array([0.1 + 2j]),
        "text": np.array(["a", "bé"]),
        "dates": np.array(["2020-02-29"], "M8[D]"),
        "objects": np.array([[1, "a"]], object),
        "empty": np.zeros((0, 3), bool),
    }


def models(rngs):
    """One of each layer, whose variables' names are part of the format."""
    return {
        "APPNP": nn.APPNP(2),
        "ARMAConv": nn.ARMAConv(2, 2, rngs=rngs),
        "BernNet": nn.BernNet(2),
        "ChebConv": nn.ChebConv(2, 2, 2, rngs=rngs),
        "ChebNetII": nn.ChebNetII(2),
        "Dropout": nn.Dropout(0.5, rngs=rngs),
        "Favard": nn.Favard(2, 2),
        "FixedPointNetwork": nn.FixedPointNetwork(2, 2, rngs=rngs),
        "GCNConv": nn.GCNConv(2, 2, rngs=rngs),
        "GGNN": nn.GGNN(2, 2, 2, rngs=rngs),
        "GPRGNN": nn.GPRGNN(2),
        "GraphClassifier": nn.GraphClassifier(2, 2, hidden=2, depth=1, rngs=rngs),
        "GraphNorm": nn.GraphNorm(2),
        "HodgeConv": nn.HodgeConv(2, 2, 1, rngs=rngs),
        "JacobiConv": nn.JacobiConv(2, 2),
        "Linear": nn.Linear(2, 2, rngs=rngs),
        "MLP": nn.MLP([2, 2, 2], rngs=rngs),
        "MagNetConv": nn.MagNetConv(2, 2, 1, rngs=rngs),
        "MinCutPool": nn.MinCutPool(2, 2, rngs=rngs),
        "NodeClassifier": nn.NodeClassifier(2, 2, hidden=2, rngs=rngs),
        "OptBasis": nn.OptBasis(2, 2),
        "PolynomialConv": nn.PolynomialConv(2, 2, 2, rngs=rngs),
        "RGCNConv": nn.RGCNConv(2, 2, 2, rngs=rngs),
        "SGConv": nn.SGConv(2, 2, 2, rngs=rngs),
        "SpectralConv": nn.SpectralConv(2, 2, 5, rngs=rngs),
        "TAGConv": nn.TAGConv(2, 2, 2, rngs=rngs),
        "WaveletConv": nn.WaveletConv(2, 2, rngs=rngs),
    }


def responses():
    """Those of filters come with a top of 4."""
    heat = filters.Heat(2.0)
    return {
        "heat": heat,
        "tikhonov": filters.Tikhonov(np.array([1.0, 3.0])),
        "passes": filters.Bank(
            [filters.LowPass(1.0), filters.HighPass(1.0, 0.5), filters.BandPass(1.0, 2.0)]
        ),
        "algebra": 3 * heat + filters.Heat(1.0) * np.float32(2),
        "jacobi": filters.Polynomial([1, 2, 3], "jacobi", domain=(0, 4), alpha=1, beta=0.5),
        "rational": filters.Rational([1, 2], [3, 4]),
        "hat": filters.mexican_hat(4.0, scales=[2.0]),
        "papadakis": filters.papadakis(4.0),
        "half_cosine": filters.half_cosine(4.0, 4),
        "wave": filters.wave(4.0, 3.0),
        "expwin": filters.expwin(4.0, high=0.25),
        "gabor": filters.gabor(heat, [-1.0, 0.0]),
        "matern": gp.Matern(2.0, 3.0),
        "diffusion": gp.Diffusion(2.0),
        "walk": gp.RandomWalk(3, 2.0),
        "learned": gp.Wavelets(np.array([2.0]), np.array([[0.5]])),
    }


def examples(sizes):
    """Rings with their signals, then paths with theirs."""
    graphs = [make(n) for make in (jgsp.graphs.ring, jgsp.graphs.path) for n in sizes]
    return graphs, [np.cos(np.arange(graph.num_nodes))[:, None] for graph in graphs]


def _structures(graph, complex_):
    polygons = hodge.Complex.from_polygons([(0, 1, 2, 3), (3, 2, 4)])
    solid = hodge.Complex.from_simplices([(0, 2, 1, 3)])
    plain = Graph.from_edges([(0, 1)])
    return {
        "graph": graph,
        "typed": Graph.from_edges([(1, 0), (0, 1), (1, 0)], directed=True, types=[2, 0, 1]),
        "union": jgsp.union([plain, graph]),
        "stack": jgsp.stack([graph, plain]),
        "complex": complex_,
        "mixed": jgsp.union([polygons, solid]),
        "complexes": jgsp.stack([polygons, solid]),
        "hierarchy": nn.graclus(graph, 1),
    }


def _operators(graph, complex_, stack):
    arcs = Graph.from_edges(EDGES, WEIGHTS, directed=True)
    return {
        "walk": jgsp.laplacian(graph, "random_walk").T,
        "magnetic": jgsp.laplacian(arcs, "magnetic"),
        "shift": jgsp.adjacency(arcs),
        "dense": jgsp.as_operator(np.diag(SIGNAL)),
        "stack": jax.vmap(jgsp.laplacian)(stack),
        "basis": jgsp.fourier_basis(jgsp.laplacian(graph)),
        "hodge": hodge.fourier_basis(complex_),
    }


def _processes(graph, complex_):
    given = {"x": SEEN, "y": SIGNAL[SEEN], "noise": NOISE, "mean": 0.5, "steps": 0}
    nodes = gp.Spectral(gp.Diffusion(1.0), graph, 2.0, normalized=False)
    edges = gp.Spectral.from_complex(
        complex_, gp.Diffusion(1.0), gp.Diffusion(2.0), normalized=False
    )
    learning = gp.Spectral(gp.Diffusion(1.0), graph, 2.0, normalized=False, learn_weights=True)
    points = gp.RBF(2.0, 3.0) * gp.VectorMatern(4.0, nu=0.5) + 1.0
    return {
        "nodes": gp.regress(nodes, **given),
        "edges": gp.regress(edges, **given),
        "matrix_free": gp.regress(nodes, **given, method="matrix_free"),
        "learning": learning._with(weights=2 * graph.weights),
        "points": points,
        "classes": gp.classify(gp.RBF(), np.repeat([-3.0, 0, 3], 3), np.repeat([0, 1, 2], 3)),
    }


def _estimators():
    graphs, signals = examples([4, 6, 8])
    labels = ["ring"] * 3 + ["path"] * 3
    fitted = {f: gp.GraphClassifier(f, steps=5).fit(graphs, signals, labels) for f in FEATURES}
    sizes = [(graph.num_nodes, graph.num_edges) for graph in graphs]
    fitted["regressor"] = gp.GraphRegressor(steps=5).fit(graphs, signals, sizes)
    answers = {f: fitted[f].predict_proba(*examples([5, 7])) for f in FEATURES}
    answers["regressor"] = fitted["regressor"].predict(*examples([5, 7]), return_std=True)
    return {"estimators": fitted, "answers": answers}


def everything():
    graph = Graph.from_edges(EDGES, WEIGHTS, names=NAMES, coordinates=POINTS)
    complex_ = hodge.Complex.from_triangles([(0, 2, 1)], edges=EDGES, coordinates=POINTS)
    complex_ = complex_.with_weights(WEIGHTS).with_weights([2.0], 2)
    structures, operator = _structures(graph, complex_), jgsp.laplacian(graph)
    layers = models(nnx.Rngs(0))
    for layer in layers.values():
        state = nnx.state(layer, nnx.Param)
        nnx.update(layer, jax.tree.map(lambda array: jnp.full_like(array, 0.25), state))
    return {
        "values": values(),
        "key": jax.random.key(7),
        "structures": structures,
        "operators": _operators(graph, complex_, structures["stack"]),
        "responses": responses(),
        "warped": filters.warped(filters.Heat(1.0), operator),
        "hodge": hodge.Filter(filters.Heat(1.0), None, 2.0, separate=True),
        "results": {
            "decomposition": hodge.decompose(complex_, SIGNAL),
            "ranking": hodge.rank([("a", "b"), ("b", "c")], [1.0, 2.0]),
            "density": jgsp.spectral_density(operator),
            "estimate": jgsp.Estimate(value=1, error=2),
            "encoding": jgsp.Encoding(vectors=1, eigenvalues=2, mask=3),
            "spectrum": gp.Spectrum(eigenvalues=1, coefficients=2),
            "prediction": gp.Prediction(mean=1, variance=2),
            "history": nn.History(*range(1, 7)),
        },
        "processes": _processes(graph, complex_),
        **_estimators(),
        "models": layers,
    }


def tables():
    """What tables.jgsp was made from."""
    frame = pd.DataFrame(
        {
            "rain": [0.1, np.nan],
            "count": pd.array([None, 3], "Int64"),
            "kind": pd.Categorical([5, 2], [5, 2, 9], ordered=True),
            "day": pd.date_range("2020-03-29", periods=2, tz="Europe/Paris", unit="s"),
        }
    )
    frame.columns = frame.columns.astype(object)  # As in every release of pandas.
    return frame, frame.set_index(["day", "kind"])["rain"]

"""Layers, training and Gaussian processes."""

import jax
import jax.numpy as jnp
import numpy as np
from scipy import sparse

import jgsp
from benchmarks.survey.entries import TRACED, Lazy, add, pyg, torch
from benchmarks.survey.inputs import CHANNELS, PAIRS, noise

nn, gp, nnx = Lazy("jgsp.nn"), Lazy("jgsp.gp"), Lazy("flax.nnx")
kernels, WIDE = Lazy("sklearn.gaussian_process.kernels"), (CHANNELS, 3)


def _made(name, *arguments):
    kind = getattr(nn, name.split()[0])
    seeded = "rngs" in kind.__init__.__code__.co_varnames
    layer = kind(*arguments, **({"rngs": nnx.Rngs(0)} if seeded else {}))
    layer.eval()
    return layer


def _on_graph(layer, graph, x):
    return layer(graph, x)


def layer(name, *arguments, call=_on_graph, ways="jit grad", twin=None, **more):
    """``twin`` makes PyTorch Geometric's layer, and gives our parameters in its order."""

    def twinned(layer):
        theirs, parameters = twin(layer)
        for own, value in zip(theirs.parameters(), parameters, strict=True):
            own.data = torch.tensor(np.array(value)).reshape(own.shape)
        return theirs

    if twin:
        more.setdefault("PyG", lambda theirs, tensor, index, values: theirs(tensor, index, values))
    add(f"nn.{name}", call, ways, layer=lambda: _made(name, *arguments), theirs=twinned, **more)


def _each(layer):
    return [layer.bias[...], *layer.kernel[...].swapaxes(1, 2)]


def _single(layer):
    return [layer.kernel[...].T, layer.bias[...]]


layer("ChebConv", *WIDE, 4, ways=TRACED)
layer("GCNConv", *WIDE, ways=TRACED)
for name, more in ("ChebConv", [4]), ("GCNConv", []):
    layer(f"{name} 1433 to 100", 1433, 100, *more, ways="grad", usual=1000, channels=lambda: 1433)
layer("SGConv", *WIDE, twin=lambda ours: (pyg.nn.SGConv(*WIDE, 2), _single(ours)))
layer("TAGConv", *WIDE, twin=lambda ours: (pyg.nn.TAGConv(*WIDE), _each(ours)))
layer("APPNP", twin=lambda _: (pyg.nn.APPNP(10, 0.1), []))
layer("PolynomialConv", *WIDE, 4, "jacobi")
for name in "ARMAConv", "WaveletConv", "FixedPointNetwork", "MinCutPool", "NodeClassifier":
    layer(name, *WIDE, usual=3000)
layer("GraphClassifier", *WIDE, usual=3000)
for name in "GPRGNN", "BernNet", "ChebNetII":
    layer(name)
layer("OptBasis", CHANNELS, usual=3000)
for name in "JacobiConv", "Favard", "GraphNorm":
    layer(name, CHANNELS)
layer("MagNetConv", *WIDE, call=lambda layer, arcs, x: layer(arcs, x))
layer("RGCNConv", *WIDE, 3, call=lambda layer, arcs, x: layer(arcs, x))
layer("GGNN", CHANNELS, 8, 3)
layer("SpectralConv", *WIDE, PAIRS, call=lambda layer, basis, x: layer(basis, x))
layer("HodgeConv", 3, CHANNELS, call=lambda layer, mesh, flow: layer(mesh, flow))
layer("MLP", [CHANNELS, 33, 3], call=lambda layer, x: layer(x))
layer(
    "Linear",
    300,
    3,
    call=lambda layer, words: layer(words),
    words=lambda table: nn.SparseFeatures.of(table),
    table=(TABLE := lambda n: sparse.random_array((n, 300), density=0.03, rng=0)),
)
layer("Dropout", 0.5, call=lambda layer, x: layer(x, deterministic=False), ways="")
add("nn.SparseFeatures", lambda table: nn.SparseFeatures.of(table), table=TABLE)
add("nn.complex_relu", "c", "jit", c=lambda x: x + 1j)
add(
    "nn.readout",
    "together x",
    TRACED,
    together=lambda clouds: jgsp.union(clouds),
    x=lambda together: noise(together.num_nodes, CHANNELS),
    batch=lambda together: torch.tensor(np.array(together.graph_ids)).long(),
    PyG=lambda tensor, batch: pyg.nn.global_add_pool(tensor, batch),
)
add("nn.graclus", "graph")
add("nn.Hierarchy.pool", "hierarchy x", TRACED, hierarchy=lambda graph: nn.graclus(graph))
add("nn.Loader", lambda clouds, signals, kinds: list(nn.Loader(clouds, signals, kinds)))
MODELS = {
    "nodes": lambda: _made("NodeClassifier", *WIDE),
    "wholes": lambda: _made("GraphClassifier", 3, 3),
}
add(
    "nn.fit",
    lambda nodes, graph, x, labels: nn.fit(nodes, graph, x, labels, epochs=5, progress=False),
    usual=3000,
    **MODELS,
)
add(
    "nn.fit graphs",
    lambda wholes, clouds, signals, kinds: nn.fit(
        wholes, clouds, signals, kinds, epochs=1, progress=False
    ),
    usual=3000,
    **MODELS,
)
add("nn.forward", "nodes graph x", **MODELS)
add("nn.predict", "nodes graph x", **MODELS)
add("nn.predict_proba", "wholes clouds signals", **MODELS)

SHARED = {
    "waves": lambda: gp.Wavelets.random(),
    "c": lambda basis, x: gp.spectrum(basis, x),
    "edge_basis": lambda mesh: jgsp.hodge.fourier_basis(mesh),
    "parts": lambda edge_basis, flow: gp.hodge_spectra(edge_basis, flow),
    "P": lambda points: jnp.float32(points),
    "nodes": lambda n: np.arange(n),
}


def process(name, call, ways="", **more):
    add(f"gp.{name}", call, ways, **SHARED | more)


def _prior(response, kind):
    return lambda graph: gp.Spectral(response(), graph, kind=kind)(np.arange(7))


SQUARE, DENSE = {"usual": 300, "growth": 2}, {"usual": 80, "growth": 3}
process("spectrum", "basis x", TRACED)
for name in "fourier_energies", "cross_energies", "cross_features":
    process(
        name,
        lambda basis, x, name=name: getattr(gp, name)(gp.spectrum(basis, x)),
        "grad",
        usual=1000,
    )
process("wavelet_energies", "waves c", "jit", usual=1000)
process("Wavelets", lambda waves, y: waves(abs(y)), "jit")
process("hodge_spectra", "edge_basis flow", "jit", usual=50, growth=2)
process("hodgelet_energies", "waves parts", "jit", usual=50)
process("RBF", lambda P: gp.RBF()(P), "jit", **SQUARE, sklearn=lambda points: kernels.RBF()(points))
process(
    "VectorMatern",
    lambda P: gp.VectorMatern()(P),
    "jit",
    **SQUARE,
    sklearn=lambda points: kernels.Matern(nu=2.5)(points),
)
process("Mapped", lambda P: gp.Mapped(gp.RBF(), jax.tree_util.Partial(jnp.tanh))(P), **SQUARE)
for name in "Matern", "Diffusion", "RandomWalk":
    process(name, _prior(lambda name=name: getattr(gp, name)(), "symmetric"))
process(
    "Spectral.from_complex", lambda mesh: gp.Spectral.from_complex(mesh)(np.arange(7)), usual=1000
)
process("regress", lambda P, y: gp.regress(gp.RBF(), P, y, steps=5).predict(P), **DENSE)
process(
    "regress nodes",
    lambda graph, seen, y, nodes: gp.regress(
        gp.Spectral(gp.Matern(), graph), seen, y[seen], steps=2
    ).predict(nodes),
    usual=300,
)
process(
    "classify",
    lambda P, labels: gp.classify(gp.RBF(), P, labels, steps=5).probabilities(P),
    **DENSE,
)
for name in "GraphClassifier", "GraphRegressor":
    process(
        name,
        lambda clouds, signals, kinds, name=name: (
            getattr(gp, name)(steps=5).fit(clouds, signals, kinds).predict(clouds, signals)
        ),
        usual=1000,
        growth=2,
    )

"""Everything public lowers for GPU and TPU, with its gradient, and leaves nothing on the host.

Nothing is compiled. A case is a function whose arguments name its inputs, all of which are traced.
Its key lists the public names that it covers, and may end with a remark in brackets.
"""

import inspect
import re
from functools import cache, partial
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from flax import nnx
from jax.extend.core import jaxprs_in_params

import jgsp
from jgsp import filters, gp, hodge, nn, signal
from jgsp.filters import Heat, Polynomial

PAGE = Path(__file__).parents[1] / "docs" / "accelerators.md"
ON_DEVICE = re.compile(
    r"cu(solver|blas|sparse)_\w+|cu_lu_\w+|Eigh|Qr|ProductOfElementaryHouseholderReflectors|LuDecomposition|Sharding"
)
GROUPS = "hodge.", "nn.", "shard", ""
DOUBLE = {np.dtype(np.float64), np.dtype(np.complex128)}

GRID = jgsp.graphs.grid(3, 3)
FACES = [(0, 1, 4), (0, 4, 3), (1, 2, 5), (1, 5, 4), (3, 4, 7), (3, 7, 6), (4, 5, 8)]
MESH = hodge.Complex.from_triangles(FACES, coordinates=GRID.coordinates)
NODES, PAIRS, KNOWN = np.array([0, 4, 8]), np.array([[0, 1], [4, 1]]), np.arange(9) % 2 == 0
LARGE = jgsp.operators.measures.EXACT_LIMIT + 1


def floats(*shape):
    return jax.ShapeDtypeStruct(shape, np.float32)


def shapes_of(function, *names):
    return lambda: jax.eval_shape(function, *map(given, names))


INPUTS = {
    "graph": lambda: GRID,
    "large": lambda: jgsp.graphs.path(LARGE),
    "directed": lambda: jgsp.Graph.from_edges(GRID.edges, directed=True, types=np.arange(12) % 2),
    "union": lambda: jgsp.union([jgsp.graphs.path(4), jgsp.graphs.ring(5)]),
    "stack": lambda: jgsp.stack([jgsp.graphs.path(4), jgsp.graphs.ring(5)]),
    "mesh": lambda: MESH,
    "hierarchy": lambda: nn.graclus(GRID),
    "coarsening": lambda: signal.coarsen(GRID),
    "pyramid": lambda: signal.tree_pyramid(jgsp.graphs.path(9)),
    "sparse": lambda: nn.SparseFeatures.of(GRID.to_scipy()[:, :2]),
    "sharded": lambda: jgsp.shard(jgsp.laplacian(GRID), jax.sharding.Mesh(jax.devices(), "nodes")),
    "classified": lambda: gp.classify(gp.RBF(), np.eye(2), [0, 1], calibrate=False, steps=0),
    "L": shapes_of(jgsp.laplacian, "graph"),
    "large_L": shapes_of(jgsp.laplacian, "large"),
    "A": shapes_of(jgsp.adjacency, "directed"),
    "basis": shapes_of(jgsp.fourier_basis, "L"),
    "hodge_basis": shapes_of(hodge.fourier_basis, "mesh"),
    "heat": shapes_of(Heat, "t"),
    "bank": shapes_of(lambda t: filters.Bank([Heat(t), filters.Tikhonov(t)]), "t"),
    "x": lambda: floats(9, 2),
    "large_x": lambda: floats(LARGE, 2),
    "banked": lambda: floats(9, 2, 2),
    "matrix": lambda: floats(9, 9),
    "flow": lambda: floats(MESH.num_edges, 2),
    "w": lambda: floats(12),
    "c": lambda: floats(3),
    "t": floats,
    "key": lambda: jax.eval_shape(jax.random.key, 0),
}


@cache
def given(name):
    return INPUTS[name]()


def responses(t, c, basis):
    L, heat = basis.operator, Heat(t)
    banks = "expwin half_cosine held itersine mexican_hat meyer papadakis regular simoncelli"
    made = [
        getattr(filters, name)(L) for name in (*banks.split(), "simple_tight", "spline", "wave")
    ]
    made += [filters.BandPass(t, 2 * t), filters.HighPass(t), filters.LowPass(t, t)]
    made += [filters.gabor(heat, c), filters.least_squares(heat, 2, domain=(0, 8))]
    made += [Polynomial(c, family, domain=(0, 8)) for family in ("bernstein", "jacobi")]
    return [response(basis.eigenvalues) for response in made]


def kernels(t, x):
    mapped = gp.Mapped(gp.RBF(t), jax.tree_util.Partial(jnp.multiply, t))
    return (gp.Constant(t) * gp.VectorMatern(t) + mapped)(x)


def descriptions(t, basis, x):
    spectrum, bank = gp.spectrum(basis, x), gp.Wavelets(t[None], t[None, None])
    energies = gp.cross_energies, gp.cross_features, gp.fourier_energies
    return [energy(spectrum) for energy in (*energies, partial(gp.wavelet_energies, bank))]


def predictions(posterior, x):
    return posterior.evidence, posterior.predict(x)


TRANSFORMS = {
    "laplacian": lambda graph, directed: [
        *(
            jgsp.laplacian(graph, k)
            for k in ("combinatorial", "symmetric", "random_walk", "signed")
        ),
        *(jgsp.laplacian(directed, kind) for kind in ("magnetic", "directed")),
    ],
    "Graph adjacency degree": lambda graph, w: (
        jgsp.adjacency(graph.with_weights(w), "symmetric", self_loops=True),
        jgsp.degree(graph),
    ),
    "Operator as_operator smoothness": lambda matrix, L, x: (
        jgsp.as_operator(matrix, hermitian=True) @ x,
        jgsp.smoothness(L, x),
        L.todense(),
    ),
    "incidence gradient divergence": lambda graph, x: (
        jgsp.incidence(graph).todense(),
        jgsp.divergence(graph, jgsp.gradient(graph, x)),
    ),
    "lambda_max": lambda large_L: jgsp.lambda_max(large_L),
    "apply filters.apply filters.Heat": lambda heat, L, x: jgsp.apply(heat, L, x),
    "apply (Lanczos)": lambda heat, L, x: jgsp.apply(heat, L, x, method="lanczos", order=4),
    "apply (exact)": lambda heat, L, x: jgsp.apply(heat, L, x, method="exact"),
    "apply filters.Polynomial (directed)": lambda c, A, x: jgsp.apply(
        Polynomial(c, "monomial"), A, x
    ),
    "apply (magnetic)": lambda heat, directed, x: jgsp.apply(
        heat, jgsp.laplacian(directed, "magnetic"), x, order=4
    ),
    "shard": lambda c, sharded, x: jgsp.apply(Polynomial(c, domain=(0, 8)), sharded, x),
    "filters.Rational": lambda c, L, x: jgsp.apply(
        filters.Rational(Polynomial(c, "monomial"), Polynomial(c, "monomial")), L, x
    ),
    "filters.BandPass filters.HighPass filters.LowPass filters.expwin filters.gabor "
    "filters.half_cosine filters.held filters.itersine filters.least_squares filters.mexican_hat "
    "filters.meyer filters.papadakis filters.regular filters.simoncelli filters.simple_tight "
    "filters.spline filters.wave": responses,
    "filters.warped": lambda bank, L, c: filters.warped(bank, L)(c),
    "atoms filters.Bank filters.Tikhonov": lambda bank, L: jgsp.atoms(bank, L, NODES),
    "synthesize": lambda bank, L, banked: jgsp.synthesize(bank, L, banked),
    "invert": lambda bank, L, banked: jgsp.invert(bank, L, banked),
    "frame_bounds": lambda bank, L: jgsp.frame_bounds(bank, L),
    "trace": lambda heat, L: jgsp.trace(heat, L),
    "log_determinant": lambda L, t: jgsp.log_determinant(L, t),
    "spectral_density SpectralDensity": lambda L, t: jgsp.spectral_density(L).quantile(t),
    "fourier_basis": lambda L: jgsp.fourier_basis(L),
    "fourier_basis (iterated)": lambda large_L: jgsp.fourier_basis(large_L, 2),
    "gft igft convolve": lambda basis, x: jgsp.convolve(
        basis, x, jgsp.igft(basis, jgsp.gft(basis, x))
    ),
    "windowed_fourier inverse_windowed_fourier": lambda heat, basis, x: (
        jgsp.inverse_windowed_fourier(heat, basis, jgsp.windowed_fourier(heat, basis, x))
    ),
    "fiedler": lambda L: jgsp.fiedler(L),
    "eigenmap": lambda graph: jgsp.eigenmap(graph),
    "laplacian_encoding": lambda union: jgsp.laplacian_encoding(jgsp.laplacian(union), 2),
    "random_walk_encoding": lambda graph: jgsp.random_walk_encoding(graph, 2),
    "spectral_bisection": lambda graph: jgsp.spectral_bisection(graph),
    "spectral_clustering": lambda graph: jgsp.spectral_clustering(graph, 2),
    "hodge.boundary hodge.Boundary hodge.gradient hodge.curl hodge.divergence": lambda mesh, x: (
        hodge.boundary(mesh, 2).todense(),
        *(each(mesh, hodge.gradient(mesh, x)) for each in (hodge.curl, hodge.divergence)),
    ),
    "hodge.Complex hodge.laplacian": lambda mesh, flow: (
        hodge.laplacian(mesh.with_weights(flow[:, 0]), normalized=True) @ flow
    ),
    "hodge.dirac hodge.join hodge.split": lambda mesh, x, flow: hodge.split(
        mesh, hodge.dirac(mesh) @ hodge.join(mesh, [x, flow, x[:7]])
    ),
    "hodge.decompose": lambda mesh, flow: hodge.decompose(mesh, flow),
    "hodge.Filter": lambda heat, mesh, flow: jgsp.apply(hodge.Filter(heat, 0, 1), mesh, flow),
    "hodge.hodgelets": lambda mesh, flow: jgsp.apply(hodge.hodgelets(mesh, 1, 2), mesh, flow),
    "hodge.denoise": lambda mesh, flow, t: hodge.denoise(mesh, flow, divergence=t),
    "hodge.interpolate": lambda mesh, flow: hodge.interpolate(mesh, flow, flow[:, 0] > 0),
    "hodge.fourier_basis": lambda mesh: hodge.fourier_basis(mesh),
    "hodge.harmonic_basis": lambda mesh: hodge.harmonic_basis(mesh, count=1),
    "hodge.flow_from_field hodge.flow_to_field": lambda mesh, x: hodge.flow_to_field(
        mesh, hodge.flow_from_field(mesh, x)
    ),
    "hodge.flow_from_pairs hodge.flow_to_pairs": lambda flow: hodge.flow_from_pairs(
        MESH, PAIRS, hodge.flow_to_pairs(MESH, flow, PAIRS)
    ),
    "signal.atom_norms": lambda bank, L: signal.atom_norms(bank, L),
    "signal.heat_kernel_signature": lambda L, c: signal.heat_kernel_signature(L, c),
    "signal.spectrogram": lambda L: signal.spectrogram(L, 2),
    "signal.graphwave": lambda L, c: signal.graphwave(L, c),
    "signal.scattering": lambda L, x: signal.scattering(L, x, scales=2),
    "signal.neighbourhood_degree": lambda graph: signal.neighbourhood_degree(graph),
    "signal.power_spectral_density signal.PowerSpectrum": lambda L, x, c: (
        signal.power_spectral_density(L, x, num_bands=2)(c)
    ),
    "signal.denoise_tikhonov": lambda L, x, t: signal.denoise_tikhonov(L, x, t),
    "signal.denoise_wavelets": lambda bank, L, x, t: signal.denoise_wavelets(L, x, t, bank=bank),
    "signal.denoise_wiener": lambda L, x, heat, t: signal.denoise_wiener(L, x, heat, t),
    "signal.interpolate signal.undetermined": lambda L, x: (
        signal.interpolate(L, x, KNOWN),
        signal.undetermined(L, KNOWN),
    ),
    "signal.propagate_labels": lambda L: signal.propagate_labels(L, np.arange(9) // 5, KNOWN),
    "signal.coherence signal.sampling_probabilities signal.reconstruct_bandlimited "
    "signal.greedy_sensors signal.random_sensors": lambda basis, x, key: (
        signal.coherence(basis),
        signal.sampling_probabilities(basis),
        signal.random_sensors(basis, 2, key=key),
        signal.reconstruct_bandlimited(basis, x, signal.greedy_sensors(basis, 9)),
    ),
    "signal.joint_fourier signal.inverse_joint_fourier": lambda basis, x: (
        signal.inverse_joint_fourier(basis, signal.joint_fourier(basis, x))
    ),
    "signal.joint_filter": lambda t, L, x: signal.joint_filter(
        lambda lam, omega: 1 / (1 + t * lam + omega**2), L, x
    ),
    "signal.effective_resistance": lambda graph: signal.effective_resistance(graph, PAIRS),
    "signal.sketch_resistances": lambda graph: signal.sketch_resistances(graph),
    "signal.resistance_matrix": lambda graph: signal.resistance_matrix(graph),
    "signal.kron_reduce": lambda w: signal.kron_reduce(GRID.with_weights(w), NODES).weights,
    "signal.contract": lambda w: signal.contract(GRID.with_weights(w), np.arange(9) // 3),
    "signal.Coarsening": lambda coarsening, x: coarsening.up(coarsening.down(x)),
    "signal.pyramid_analysis signal.pyramid_synthesis": lambda pyramid, x: signal.pyramid_synthesis(
        pyramid, *signal.pyramid_analysis(pyramid, x)
    ),
    "nn.readout nn.Hierarchy nn.complex_relu": lambda union, hierarchy, x: (
        [nn.readout(union, x, how) for how in ("mean", "max")],
        nn.complex_relu(1j * hierarchy.pool(x)),
    ),
    "gp.Constant gp.Mapped gp.RBF gp.VectorMatern": kernels,
    "gp.spectrum gp.cross_energies gp.cross_features gp.fourier_energies gp.wavelet_energies "
    "gp.Wavelets": descriptions,
    "gp.hodge_spectra gp.hodgelet_energies": lambda t, hodge_basis, flow: gp.hodgelet_energies(
        gp.Wavelets(t[None], t[None, None]), gp.hodge_spectra(hodge_basis, flow)
    ),
    "gp.Spectral gp.Matern gp.Diffusion gp.RandomWalk": lambda t, basis, L: (
        gp.Spectral(gp.Matern(t, t), L)(NODES),
        [gp.Spectral(each, basis)(NODES) for each in (gp.Diffusion(t), gp.RandomWalk(2, t))],
    ),
    "gp.regress gp.Regression": lambda t, x: predictions(
        gp.regress(gp.RBF(t), x, x[:, 0], noise=t, steps=0), x
    ),
    "gp.Classification": lambda classified, x: classified.probabilities(x),
    "gp.MatrixFreeRegression": lambda t, L, c: predictions(
        gp.regress(gp.Spectral(gp.Matern(t), L), NODES, c, noise=t, steps=0, method="matrix_free"),
        NODES,
    ),
}


def layer(
    kind, *arguments, on=("graph", "x"), call=lambda model, *inputs: model(*inputs), **options
):
    """Make a case of a layer, whose parameters are one more input."""

    def prepare():
        random = {"rngs": 0} if "rngs" in inspect.signature(kind.__init__).parameters else {}
        model = nnx.eval_shape(
            lambda: kind(*arguments, **options, **{name: nnx.Rngs(0) for name in random})
        )
        structure, state = nnx.split(model)
        return (
            lambda state, *inputs: call(nnx.merge(structure, state, copy=True), *inputs),
            [state, *map(given, on)],
        )

    return prepare


def transform(function):
    return lambda: (function, [*map(given, inspect.signature(function).parameters)])


def each_member(model, stack, x):
    padded = jnp.resize(x, (*stack.node_mask.shape, 2))
    return jax.vmap(model)(stack, padded)


CASES = {name: transform(function) for name, function in TRANSFORMS.items()} | {
    "nn.APPNP": layer(nn.APPNP, 2),
    "nn.ARMAConv": layer(nn.ARMAConv, 2, 2),
    "nn.BernNet": layer(nn.BernNet, 2),
    "nn.ChebConv": layer(nn.ChebConv, 2, 2, 2),
    "nn.ChebNetII": layer(nn.ChebNetII, 2),
    "nn.Favard": layer(nn.Favard, 2, 2),
    "nn.FixedPointNetwork": layer(nn.FixedPointNetwork, 2, 2),
    "nn.GCNConv": layer(nn.GCNConv, 2, 2, on=("directed", "x")),
    "nn.GGNN": layer(nn.GGNN, 2, 2, 2, num_relations=2, on=("directed", "x")),
    "nn.GPRGNN": layer(nn.GPRGNN, 2),
    "nn.GraphClassifier": layer(
        nn.GraphClassifier, 2, 2, depth=1, dropout=0, on=("stack", "x"), call=each_member
    ),
    "nn.GraphNorm": layer(nn.GraphNorm, 2, on=("union", "x")),
    "nn.HodgeConv": layer(nn.HodgeConv, 2, 2, on=("mesh", "flow")),
    "nn.JacobiConv": layer(nn.JacobiConv, 2, 2),
    "nn.MLP nn.Linear nn.Dropout nn.SparseFeatures": layer(
        nn.MLP, [2, 2, 2], dropout=0.5, on=["sparse"]
    ),
    "nn.MagNetConv": layer(nn.MagNetConv, 2, 2, on=("directed", "x")),
    "nn.MinCutPool": layer(nn.MinCutPool, 2, 2),
    "nn.NodeClassifier": layer(nn.NodeClassifier, 2, 2),
    "nn.OptBasis": layer(nn.OptBasis, 2, 2),
    "nn.PolynomialConv": layer(nn.PolynomialConv, 2, 2, 2, "jacobi"),
    "nn.RGCNConv": layer(nn.RGCNConv, 2, 2, 2, on=("directed", "x")),
    "nn.SGConv": layer(nn.SGConv, 2, 2),
    "nn.SpectralConv": layer(nn.SpectralConv, 2, 2, 9, on=("basis", "x")),
    "nn.TAGConv": layer(nn.TAGConv, 2, 2),
    "nn.WaveletConv": layer(nn.WaveletConv, 2, 2, 2),
}

EXCEPTIONS = {
    "fourier_basis": (lambda A: jgsp.fourier_basis(A), "'eig'"),
    "lambda_max": (lambda A: jgsp.lambda_max(A), "'eig'"),
    "apply": (lambda heat, A, x: jgsp.apply(heat, A, x), "'eig'"),
    "signal.denoise_total_variation": (
        lambda L, x, t: signal.denoise_total_variation(L, x, t),
        "callback",
    ),
    "signal.learn_weights": (lambda graph, x: signal.learn_weights(graph, x, 2), "callback"),
}

# What builds structure, reads, writes, draws or drives a loop of compiled steps.
HOST_SIDE = """
    connected_components explore load read_flows read_graph read_mesh read_signals save stack
    spectral_layout stack_edges union write_graph write_signals sharded_laplacian
    hodge.betti hodge.embed_paths hodge.flow_from_paths hodge.rank hodge.snap_paths
    signal.coarsen signal.kron_pyramid signal.learn_graph signal.sparsify signal.tree_pyramid
    nn.Loader nn.fit nn.forward nn.graclus nn.predict nn.predict_proba
    gp.Decomposed gp.GraphClassifier gp.GraphRegressor gp.classify
"""
# Results and base classes, which compute nothing of their own.
RECORDS = """
    Basis Encoding Estimate filters.Response hodge.Decomposition hodge.HodgeBasis hodge.Ranking
    signal.Labelling signal.Pyramid signal.PyramidCoefficients nn.Batch nn.History nn.Pooled
    gp.Kernel gp.Prediction gp.Spectrum
"""


def is_inexact(leaf):
    return jnp.issubdtype(jnp.result_type(leaf), jnp.inexact)


def with_gradient(function):
    """Give the results, and the gradient of their size in every floating input."""

    def differentiated(*inputs):
        leaves, structure = jax.tree.flatten(inputs)

        def size(moving):
            results = function(
                *structure.unflatten(moving.get(*pair) for pair in enumerate(leaves))
            )
            results = jax.tree.leaves(results)
            return sum((jnp.sum(y).real for y in results if is_inexact(y)), 0.0), results

        moving = {i: leaf for i, leaf in enumerate(leaves) if is_inexact(leaf)}
        return jax.value_and_grad(size, has_aux=True)(moving)

    return jax.jit(differentiated)


def holds_float64_on_tpu(jaxpr, seen):
    """Search a program, but for the branches that are there for other platforms."""
    if id(jaxpr) in seen:
        return False
    seen.add(id(jaxpr))
    for equation in jaxpr.eqns:
        if any(getattr(v.aval, "dtype", None) in DOUBLE for v in equation.outvars):
            return True
        inner = list(jaxprs_in_params(equation.params))
        if platforms := equation.params.get("branches_platforms"):
            inner = [inner[[names is None or "tpu" in names for names in platforms].index(True)]]
        if any(holds_float64_on_tpu(part, seen) for part in inner):
            return True
    return False


def faults(*cases, platforms=("cuda", "tpu")):
    """List what these platforms could not run."""
    functions, inputs = zip(*(prepare() for prepare in cases), strict=True)
    program = with_gradient(lambda *each: [f(*own) for f, own in zip(functions, each, strict=True)])
    try:
        text = jax.export.export(program, platforms=platforms)(*inputs).mlir_module()
    except NotImplementedError as error:
        return [str(error)]
    calls = set(re.findall(r'custom_call @"?([\w.]+)', text))
    found = [name for name in calls if not ON_DEVICE.fullmatch(name)]
    return found + ["float64"] * holds_float64_on_tpu(program.trace(*inputs).jaxpr, set())


def names_in(keys):
    return {name for key in keys for name in key.partition("(")[0].split()}


def group_of(key):
    return next(group for group in GROUPS if key.startswith(group))


@pytest.mark.parametrize("group", GROUPS, ids=lambda group: group.strip(".") or "others")
@pytest.mark.slow_variants
def test_values_and_gradients_lower_for_gpu_and_tpu(group):
    """Cases are exported together, since what they share is then lowered once."""
    keys = [key for key in CASES if group_of(key) == group]
    assert keys
    if found := faults(*map(CASES.get, keys)):
        culprits = {key: own for key in keys if (own := faults(CASES[key]))}
        pytest.fail(f"{found}, from {culprits}")


@pytest.mark.parametrize("name", EXCEPTIONS)
def test_each_exception_is_needed(name):
    function, cause = EXCEPTIONS[name]
    [fault] = faults(transform(function))
    assert cause in fault


def test_the_manual_lists_the_exceptions():
    section = PAGE.read_text().split("## What stays on the host")[1].split("\n#")[0]
    assert set(re.findall(r"^\| `jgsp\.([\w.]+)`", section, re.MULTILINE)) == set(EXCEPTIONS)


def test_every_public_name_is_accounted_for():
    public = {
        f"{module.__name__}.{name}".removeprefix("jgsp.")
        for module in (jgsp, filters, hodge, signal, nn, gp)
        for name in module.__all__
        if not inspect.ismodule(getattr(module, name))
    }
    assert names_in([*CASES, *EXCEPTIONS, HOST_SIDE, RECORDS]) == public


def test_a_cpu_call_and_float64_are_noticed():
    def widened(x):
        with jax.enable_x64(True):
            return jax.lax.stop_gradient(x).astype(float).sum().astype(x.dtype)

    assert faults(transform(jax.jit(widened))) == ["float64"]
    factoring = transform(lambda matrix: jnp.linalg.cholesky(matrix))
    assert any("lapack" in name for name in faults(factoring, platforms=["cpu"]))

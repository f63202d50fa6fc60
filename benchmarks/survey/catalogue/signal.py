"""Restoration, sampling, reduction and features."""

import jax
import jax.numpy as jnp
import numpy as np

import jgsp
from benchmarks.survey.catalogue.spectral import SQUARE
from benchmarks.survey.entries import TRACED, Lazy, add, pygsp
from benchmarks.survey.inputs import PAIRS

ours = Lazy("jgsp.signal")
SHARED = {
    "strength": lambda: 0.5,
    "count": lambda: 2 * PAIRS,
    "key": lambda: jax.random.key(0),
    "tree": lambda n: jgsp.graphs.barabasi_albert(n),
    "half": lambda n: np.arange(0, n, 2),
    "pyramid": lambda graph: ours.kron_pyramid(graph, 2),
}


def entry(name, call, ways="", **more):
    add(f"signal.{name}", call, ways, **SHARED | more)


def raced(name, call, ways, peer, **more):
    entry(name, call, ways, raced=True, PyGSP=peer, **more)


def _delayed(lam, omega):
    return jnp.exp(-lam - 1j * omega)


raced(
    "interpolate",
    "L y known",
    TRACED,
    lambda G, Y, known: pygsp.learning.regression_tikhonov(G, Y, known, 0),
)
raced(
    "denoise_tikhonov",
    lambda L, y, known: ours.denoise_tikhonov(L, y, 0.5, known=known),
    "grad",
    lambda G, Y, known: pygsp.learning.regression_tikhonov(G, Y, known, 0.5),
)
raced(
    "propagate_labels",
    lambda L, labels, known: ours.propagate_labels(L, labels, known)[1],
    "",
    lambda G, labels, known: pygsp.learning.classification_tikhonov(G, labels, known, 0),
)
entry("denoise_total_variation", "L y strength", "grad vmap")
entry("denoise_wavelets", "L y strength", "grad")
entry("denoise_wiener", "L x heat strength", "grad")
entry("undetermined", "L known", "jit")
entry("coherence", "full", "jit", **SQUARE)
entry("sampling_probabilities", "basis", "jit")
entry("greedy_sensors", "basis count")
entry("random_sensors", lambda basis, key: ours.random_sensors(basis, 24, key=key), "jit")
entry("reconstruct_bandlimited", "basis c seen", TRACED, c=lambda x, seen: x[seen])

entry(
    "effective_resistance",
    "graph pairs",
    "grad",
    usual=5000,
    pairs=lambda: np.arange(14).reshape(7, 2),
)
entry("resistance_matrix", "graph", "grad", usual=200, growth=3)
entry("sketch_resistances", "graph", usual=3000)
entry(
    "sparsify",
    lambda graph, n: ours.sparsify(graph, num_edges=(graph.num_edges + n) // 2),
    usual=5000,
)
entry("kron_reduce", "graph half", usual=300, growth=3)
entry("coarsen", "graph")
entry("contract", "graph groups", groups=lambda n: np.arange(n) // 3)
entry(
    "Coarsening up and down",
    lambda coarse, x: coarse.up(coarse.down(x)),
    TRACED,
    coarse=lambda graph: ours.coarsen(graph),
)
entry("kron_pyramid", lambda graph: ours.kron_pyramid(graph, 2), usual=3000)
entry("tree_pyramid", lambda tree: ours.tree_pyramid(tree, 2))
entry("pyramid_analysis", "pyramid x", "grad", usual=3000)
entry(
    "pyramid_synthesis",
    lambda pyramid, c: ours.pyramid_synthesis(pyramid, *c),
    "jit",
    usual=3000,
    c=lambda pyramid, x: ours.pyramid_analysis(pyramid, x),
)

entry("atom_norms", "bank L", **SQUARE)
raced(
    "spectrogram",
    lambda L: ours.spectrogram(L, 12),
    "",
    lambda G: pygsp.features.compute_spectrogram(G, M=12),
    **SQUARE,
    tol=1e-2,
)
entry("heat_kernel_signature", "L times", "grad", **SQUARE, times=lambda: np.array([0.3, 1, 3]))
entry("graphwave", "L", **SQUARE)
entry("neighbourhood_degree", "graph", "jit")
entry("scattering", "graph x", "grad vmap", usual=3000)
entry("power_spectral_density", "L x", usual=1000)
entry("learn_graph", lambda x: ours.learn_graph(x, 6), usual=3000)
entry("learn_weights", lambda graph, x: ours.learn_weights(graph, x, 4), usual=3000)
entry("joint_fourier", "basis x", TRACED)
entry("inverse_joint_fourier", "basis c", "jit", c=lambda basis, x: ours.joint_fourier(basis, x))
entry("joint_filter", lambda L, x: ours.joint_filter(_delayed, L, x), TRACED)

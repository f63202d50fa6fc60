"""Bases, filters and estimates."""

import jax
import numpy as np

import jgsp
from benchmarks.survey.entries import TRACED, Lazy, add, nx
from benchmarks.survey.inputs import PAIRS, noise

filters, theirs = Lazy("jgsp.filters"), Lazy("pygsp.filters")
DENSE = {"usual": 200, "growth": 3}
SQUARE = {"usual": 200, "growth": 2}
HEAT = {"their_heat": lambda G: theirs.Heat(G, 1.5 * G.lmax)}
BANK = {"their_bank": lambda G: theirs.MexicanHat(G, 5)}


def _eigenvalues(G, count=None):
    G._e = G._U = None
    G.compute_fourier_basis(count)
    return G.e


@jax.jit
@jax.grad
def _in_weights(weights, heat, graph, x):
    return (
        jgsp.apply(heat, jgsp.laplacian(graph.with_weights(weights), "symmetric"), x) ** 2
    ).sum()


add(
    "fourier_basis",
    lambda L: jgsp.fourier_basis(L).eigenvalues,
    TRACED,
    **DENSE,
    PyGSP=lambda G: _eigenvalues(G),
)
add(
    "fourier_basis partial",
    lambda L: jgsp.fourier_basis(L, PAIRS).eigenvalues,
    "grad",
    raced=True,
    PyGSP=lambda G: _eigenvalues(G, PAIRS),
)
add(
    "fourier_basis directed",
    lambda arcs: jgsp.fourier_basis(jgsp.laplacian(arcs, "magnetic")),
    usual=80,
    growth=3,
)
add("gft", "full x", TRACED, **SQUARE, PyGSP=lambda GU, X: GU.gft(X))
add("igft", "full x", TRACED, **SQUARE, PyGSP=lambda GU, X: GU.igft(X))
add("convolve", "basis x y", TRACED)
add(
    "fiedler",
    lambda L: jgsp.fiedler(L)[0],
    "jit",
    NetworkX=lambda network: nx.algebraic_connectivity(network, tol=1e-4, seed=0),
)
add("eigenmap", "graph")
add("spectral_layout", "graph")
add("spectral_bisection", "graph")
add("spectral_clustering", lambda graph: jgsp.spectral_clustering(graph, 5))
add("laplacian_encoding", lambda L: jgsp.laplacian_encoding(L, 7), "vmap")
add(
    "random_walk_encoding",
    lambda graph: jgsp.random_walk_encoding(graph, 5),
    "jit",
    usual=500,
    growth=2,
)

add(
    "apply",
    "heat L x",
    TRACED,
    raced=True,
    **HEAT,
    PyGSP=lambda their_heat, Y, X, order: their_heat.filter(X, order=order),
)
add(
    "apply exact",
    "heat full x",
    TRACED,
    **SQUARE,
    **HEAT,
    PyGSP=lambda GU, their_heat, X: their_heat.filter(X, "exact"),
)
add(
    "apply lanczos",
    lambda heat, L, y: jgsp.apply(heat, L, y, method="lanczos"),
    "jit",
)
add(
    "apply lambda",
    lambda L, x: jgsp.apply(lambda lam: 1 / (1 + lam) ** 2, L, x),
    PyGSP=lambda G, X, order: theirs.Filter(G, lambda lam: 1 / (1 + lam) ** 2).filter(
        X, order=order
    ),
)
add("apply gradient", lambda heat, graph, x: _in_weights(graph.weights, heat, graph, x))
SLICES = {"c": lambda bank, L, x: jgsp.apply(bank, L, x), "C": lambda c: np.float64(c), **BANK}
add(
    "synthesize",
    "bank L c",
    TRACED,
    **SLICES,
    PyGSP=lambda their_bank, C, order: their_bank.synthesize(C, order=order),
)
add(
    "invert",
    "bank L c",
    "grad",
    raced=True,
    **SLICES,
    PyGSP=lambda their_bank, C, order: their_bank.inverse().synthesize(C, order=order),
)
add(
    "atoms",
    lambda bank, L: jgsp.atoms(bank, L, 3),
    "jit",
    **BANK,
    view=np.linalg.norm,
    PyGSP=lambda their_bank, order, n: their_bank.localize(3, order=order) / n**0.5,
)
add(
    "frame_bounds",
    "bank L",
    "jit",
    **BANK,
    tol=1e-2,
    PyGSP=lambda their_bank: their_bank.estimate_frame_bounds(),
)
add(
    "windowed_fourier",
    "heat full y",
    TRACED,
    **DENSE,
    **HEAT,
    tol=1e-2,
    PyGSP=lambda GU, their_heat, Y: theirs.Modulation(GU, their_heat).filter(Y),
)
add("inverse_windowed_fourier", "heat full c", "jit", **DENSE, c=lambda n: noise(n, n))
add("trace", "heat L", "jit grad")
add("log_determinant", lambda L: jgsp.log_determinant(L, 0.5), "jit grad")
add("spectral_density", lambda L: jgsp.spectral_density(L).quantile(0.5), "jit")


def design(name, make, peer=None, **more):
    """Each call designs the filter, and applies it."""
    if peer:
        more["PyGSP"] = lambda G, X, order: peer(G).filter(X, order=order)
    add(f"filters.{name}", lambda top, L, x: jgsp.apply(make(top), L, x), **more)


BANKS = {"mexican_hat": "MexicanHat", "spline": "Abspline"}
for name in [
    "meyer",
    "simple_tight",
    "itersine",
    "half_cosine",
    "held",
    "papadakis",
    "simoncelli",
]:
    BANKS[name] = name.title().replace("_", "")
for name, peer in (BANKS | {"wave": "Wave", "expwin": "Expwin"}).items():
    design(
        name,
        lambda top, name=name: getattr(filters, name)(top),
        lambda G, peer=peer: getattr(theirs, peer)(G),
        raced=True,
        tol=1e-2,
    )
design("Heat", lambda top: filters.Heat(300 / top), lambda G: theirs.Heat(G, 300))
design("regular", lambda top: filters.regular(top))
design("Tikhonov", lambda top: filters.Tikhonov(3.0))
design("LowPass", lambda top: filters.LowPass(top / 4), **DENSE)
design("HighPass", lambda top: filters.HighPass(top / 4, top / 30))
design("BandPass", lambda top: filters.BandPass(top / 4, top / 2, top / 30))
design("Polynomial", lambda top: filters.Polynomial(np.ones(9), "bernstein", domain=(0, 2 * top)))
design("Rational", lambda top: filters.Rational([1.0, 0.5], [1.0, 2.0, 1.0]))
design("Bank", lambda top: filters.Bank([filters.Heat(1.0), filters.Tikhonov(1.0)]))
design("gabor", lambda top: filters.gabor(lambda lam: 1 / (1 + lam**2), np.linspace(0, top, 5)))
design(
    "least_squares", lambda top: filters.least_squares(filters.Heat(1.0), 12, domain=(0, 2 * top))
)
add("filters.warped", lambda top, L, x: jgsp.apply(filters.warped(filters.itersine(top), L), L, x))

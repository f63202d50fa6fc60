"""Wavelets against PyGSP, and heat diffusion against SciPy, on the normalised Laplacian."""

from functools import partial

import jax
import numpy as np
from pygsp.filters import MexicanHat, Meyer
from scipy import sparse
from scipy.sparse.csgraph import laplacian
from scipy.sparse.linalg import expm_multiply

import jgsp
from benchmarks import peers
from benchmarks.measure import Table, best_time, race, ready
from benchmarks.workloads import large_graphs, signal

ERROR = 1e-5
ORDERS = np.unique(np.geomspace(10, 1000, 50).astype(int)).tolist()
TOLERANCES = np.geomspace(1e-2, 1e-6, 17).tolist()


def _cheapest(transform, option, settings, exact):
    """Give the first of the settings at which the result is within ``ERROR`` of the exact one."""
    for setting in settings:
        error = np.linalg.norm(transform(**{option: setting}) - exact)
        if error <= ERROR * np.linalg.norm(exact):
            return setting
    raise AssertionError(f"No {option} is accurate enough.")


def run(sizes=(100_000,)):
    table = Table("Graph", "Bank", "Transform", "Channels", "PyGSP's order", "Default tol ms")
    for name, graph in large_graphs(sizes):
        L, x = jgsp.laplacian(graph, "symmetric"), signal(graph.num_nodes, 1)
        theirs = peers.pygsp_graph(graph.to_scipy(), "normalized")
        theirs._lmax = 1.001 * float(jgsp.lambda_max(L))  # Tighter than its own, to save it terms.
        for design, forward in ("mexican_hat", MexicanHat(theirs)), ("meyer", Meyer(theirs)):
            bank, c = getattr(jgsp.filters, design)(theirs.lmax), forward.filter(x, order=1000)
            backward = forward if design == "meyer" else forward.inverse()
            cases = (
                ("analysis", jgsp.apply, forward, x, c),
                ("inverse", jgsp.invert, backward, c, x),
            )
            for label, ours, peer, given, exact in cases:
                order = _cheapest(partial(peer.filter, given), "order", ORDERS, exact)
                tol = _cheapest(partial(ours, bank, L, given), "tol", TOLERANCES, exact)
                for channels in 1, 16:
                    data = signal(graph.num_nodes, channels)
                    data = data if label == "analysis" else np.asarray(jgsp.apply(bank, L, data))
                    arguments = bank, L, jax.device_put(data)
                    usual = f"{1e3 * best_time(ready(jax.jit(ours), *arguments)):.0f}"
                    contestants = {
                        "jgsp": ready(jax.jit(partial(ours, tol=tol)), *arguments),
                        "PyGSP": partial(peer.filter, data, order=order),
                    }
                    cells = name, design, label, channels, order, usual
                    table.add(cells, race(contestants, 5 * ERROR))
    table.summarise()


def run_heat(sizes=(100_000,)):
    """SciPy always aims at float64's precision, so there jgsp gets a tolerance of 1e-14."""
    table = Table("Graph", "Nodes", "Time", "Precision")
    for name, graph in large_graphs(sizes):
        for dtype, tol, agreement in (np.float32, 1e-6, 1e-5), (np.float64, 1e-14, 1e-12):
            with jax.enable_x64(dtype == np.float64):
                graph = graph.with_weights(np.asarray(graph.weights, dtype))
                L, x = jgsp.laplacian(graph, "symmetric"), signal(graph.num_nodes, 16).astype(dtype)
                matrix = sparse.csr_array(laplacian(graph.to_scipy(), normed=True), dtype=dtype)
                diffuse = jax.jit(partial(jgsp.apply, tol=tol))
                for t in 1, 10, 100:
                    # A long diffusion leaves little of the signal, which errors are relative to.
                    contestants = {
                        "jgsp": ready(
                            diffuse, jgsp.filters.Heat(float(t)), L, jax.device_put(x + 1)
                        ),
                        "SciPy": partial(expm_multiply, dtype(-t) * matrix, x + 1),
                    }
                    cells = name, graph.num_nodes, t, np.dtype(dtype).name
                    table.add(cells, race(contestants, agreement))
    table.summarise()

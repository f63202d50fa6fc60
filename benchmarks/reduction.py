"""Resistances, Kron reduction, sparsification, coarsening and pyramids against PyGSP and SciPy."""

import logging
import warnings
from functools import partial

import jax
import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import laplacian
from scipy.sparse.linalg import cg, splu

import jgsp
from benchmarks.measure import Table, in_a_new_process, peak_megabytes, race, ready, row, timed
from benchmarks.workloads import grid, knn, large_graphs, signal
from jgsp import signal as toolbox

SYMMETRIC = {
    "permc_spec": "MMD_AT_PLUS_A",
    "diag_pivot_thresh": 0,
    "options": {"SymmetricMode": True},
}


def _laplacian(graph):
    return laplacian(graph.to_scipy().astype(float)).tocsr()


def _solver(L, iterative):
    """Conjugate gradients where a factor would be dense; otherwise LU, grounded at node 0."""
    if iterative:
        return lambda b: cg(L, b, rtol=1e-5, M=sparse.diags_array(1 / L.diagonal()))[0]
    factor = splu(L[1:, 1:].tocsc(), **SYMMETRIC)
    return lambda b: np.r_[0, factor.solve(b[1:])]


def _scipy_resistances(graph, pairs, iterative):
    solve, nodes = _solver(_laplacian(graph), iterative), np.arange(graph.num_nodes)
    return np.array([b @ solve(b) for b in (1.0 * (nodes == u) - (nodes == v) for u, v in pairs)])


def _scipy_sparsify(graph, num_edges):
    """Sample by a sketch of 32 solves, as jgsp does; give the weights that are left."""
    (u, v), weights, random = np.asarray(graph.edges).T, np.asarray(graph.weights), _random()
    solve, leverages, n = _solver(_laplacian(graph), True), 0, graph.num_nodes
    for _ in range(32):
        currents = np.sqrt(weights) * random.choice([-1, 1], len(u))
        x = solve(np.bincount(u, currents, n) - np.bincount(v, currents, n))
        leverages += weights * (x[u] - x[v]) ** 2
    chances = np.minimum(num_edges * leverages / leverages.sum(), 1)
    kept = random.random(len(u)) < chances
    return sparse.csr_array((weights[kept] / chances[kept], (u[kept], v[kept])), (n, n)).data


def _scipy_coarsen(graph):
    W = graph.to_scipy().astype(float)
    degrees, leaders = W.sum(axis=1), [-1] * graph.num_nodes
    scores = (
        W.data * (1 / np.repeat(degrees, np.diff(W.indptr)) + 1 / degrees[W.indices])
    ).tolist()
    starts, heads = W.indptr.tolist(), W.indices.tolist()
    for u in np.argsort(degrees, kind="stable").tolist():
        if leaders[u] < 0:
            free = [k for k in range(starts[u], starts[u + 1]) if leaders[heads[k]] < 0]
            v = heads[max(free, key=scores.__getitem__)] if free else u
            leaders[u] = leaders[v] = min(u, v)
    labels = np.unique(leaders, return_inverse=True)[1]
    P = sparse.csr_array((np.ones(len(labels)), (np.arange(len(labels)), labels)))
    return (P.T @ W @ P).sum(axis=1)


def _degrees(graph):
    (u, v), weights = np.asarray(graph.edges).T, np.asarray(graph.weights)
    return np.bincount(u, weights, graph.num_nodes) + np.bincount(
        v, weights * (u != v), graph.num_nodes
    )


def _random():
    return np.random.default_rng(0)


def _resistance_races(sizes):
    from pygsp import graphs, utils

    for name, graph in large_graphs(sizes):
        for count in 16, 128:
            pairs = _random().integers(graph.num_nodes, size=(count, 2))
            ours = ready(toolbox.effective_resistance, graph, pairs)
            theirs = partial(_scipy_resistances, graph, pairs, name == "power law")
            peer = "SciPy CG" if name == "power law" else "SciPy LU"
            yield f"{count} resistances, {name}", graph, peer, ours, theirs, 1e-5
    for graph in knn(200), knn(1000):
        # PyGSP inverts the singular Laplacian itself, which loses digits unless it is grounded.
        L = graphs.Graph(graph.to_scipy().astype(float)).L + sparse.eye(
            graph.num_nodes, 1
        ) @ sparse.eye(1, graph.num_nodes)
        ours, theirs = (
            ready(toolbox.resistance_matrix, graph),
            partial(utils.resistance_distance, L),
        )
        yield "Resistance matrix", graph, "PyGSP", ours, lambda f=theirs: f().toarray(), 1e-5


def _kron_races(sizes):
    from pygsp.reduction import kron_reduction

    cases = [
        ("half", graph, np.arange(0, graph.num_nodes, 2)) for graph in (knn(500), grid(101**2))
    ]
    cases += [
        ("64 nodes", graph, np.arange(64)) for name, graph in large_graphs(sizes) if name == "k-NN"
    ]
    for name, graph, keep in cases:

        def ours(graph=graph, keep=keep):
            return _degrees(toolbox.kron_reduce(graph, keep))

        def theirs(L=sparse.csr_matrix(_laplacian(graph)), keep=keep):  # noqa: B008
            return kron_reduction(L, keep).diagonal()

        yield f"Kron reduction to {name}", graph, "PyGSP", ours, theirs, 1e-5


def _sampling_races(sizes):
    """PyGSP's graph_sparsify no longer runs. Sparsifiers are random, so only their totals agree."""
    for size in sizes:
        graph = jgsp.graphs.erdos_renyi(size, 40 / size)
        wanted = graph.num_edges // 3

        def ours(graph=graph, wanted=wanted):
            return np.asarray(toolbox.sparsify(graph, num_edges=wanted).weights).sum()

        def theirs(graph=graph, wanted=wanted):
            return _scipy_sparsify(graph, wanted).sum()

        yield "Sparsification", graph, "SciPy CG", ours, theirs, 0.03
    for graph in map(knn, sizes):

        def coarse(graph=graph):
            return _degrees(toolbox.coarsen(graph).graph)

        yield "Coarsening", graph, "SciPy", coarse, partial(_scipy_coarsen, graph), 1e-5


def _pyramid_races():
    """Build two levels, analyse and synthesise: both must give back the signal."""
    from pygsp import graphs, reduction

    for graph in knn(500), knn(2000):
        x = signal(graph.num_nodes, 1)[:, None]

        def ours(graph=graph, x=x):
            pyramid = toolbox.kron_pyramid(graph, 2)
            return np.asarray(
                toolbox.pyramid_synthesis(pyramid, *toolbox.pyramid_analysis(pyramid, x))
            )

        def theirs(graph=graph, x=x):
            peer = graphs.Graph(
                graph.to_scipy().astype(float), coords=np.asarray(graph.coordinates)
            )
            levels = reduction.graph_multiresolution(peer, 2, sparsify=False)
            coarse, details = reduction.pyramid_analysis(levels, x)
            return reduction.pyramid_synthesis(levels, coarse[-1], details, order=100)[0]

        yield "Pyramid, there and back", graph, "PyGSP", ours, theirs, 1e-5


def run(sizes=(2_000, 100_000)):
    """Everything starts from the graph, and no factor is reused."""
    logging.disable(logging.WARNING)
    table = Table("Task", "Nodes", "Peer")
    races = _resistance_races(sizes), _kron_races(sizes), _sampling_races(sizes), _pyramid_races()
    with warnings.catch_warnings(action="ignore"):
        for task, graph, peer, ours, theirs, tol in (case for cases in races for case in cases):
            table.add((task, graph.num_nodes, peer), race({"jgsp": ours, "Peer": theirs}, tol))
    table.summarise()


def run_memory(sizes=(100_000,)):
    """Each task runs in a process of its own; times include compiling."""
    row("Task", "Nodes", "Edges", "Seconds", "Peak MB", heading=True)
    for size in sizes:
        for task in "Sparsification", "Gradient of 16 resistances", "Pyramid of 4 levels":
            edges, seconds, peak = in_a_new_process(_measure_memory, task, size)
            row(task, size, edges, f"{seconds:.1f}", peak)


def _measure_memory(task, size):
    graph = jgsp.graphs.erdos_renyi(size, 80 / size) if task == "Sparsification" else knn(size)

    def total(weights):
        pairs = np.arange(32).reshape(16, 2)
        return toolbox.effective_resistance(graph.with_weights(weights), pairs).sum()

    tasks = {
        "Sparsification": lambda: toolbox.sparsify(graph, num_edges=10 * size).weights,
        "Gradient of 16 resistances": lambda: jax.grad(total)(graph.weights),
        "Pyramid of 4 levels": lambda: toolbox.pyramid_analysis(
            toolbox.kron_pyramid(graph, 4), signal(size, 1)
        ),
    }
    return graph.num_edges, timed(ready(tasks[task]))[1], peak_megabytes()

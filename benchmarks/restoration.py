"""Restoration and sampling against PyGSP, or against SciPy where PyGSP has nothing that runs."""

from bisect import bisect
from functools import partial
from itertools import count, islice

import jax
import numpy as np
from pygsp import filters, learning
from scipy import linalg, sparse

import jgsp
from benchmarks import peers
from benchmarks.measure import Table, in_a_new_process, peak_megabytes, race, ready, row, timed
from benchmarks.wavelets import ERROR, ORDERS
from benchmarks.workloads import knn, large_graphs
from jgsp import signal

SIZES, CLASSES, BANDWIDTH, NOISE = (2_000, 100_000), 5, 32, 0.5
VARIATION_ERROR = 1e-4
"""What the first-order peer is allowed; jgsp's total variation is exact."""


def _problem(graph):
    """Give stripes as classes, those with noise, and the tenth of the nodes that is known."""
    random = np.random.default_rng(0)
    classes = (CLASSES * np.asarray(graph.coordinates)[:, 0]).astype(int).clip(0, CLASSES - 1)
    noisy = np.float32(classes + NOISE * random.normal(size=len(classes)))
    return classes, noisy, random.random(len(classes)) < 0.1


def _error(y, exact):
    return np.linalg.norm(np.asarray(y, float) - exact) / np.linalg.norm(exact)


def _compiled(function, L, x, *more, **options):
    """Time a compiled call, with the graph and the signal as its arguments."""
    return partial(jax.jit(lambda L, x: function(L, x, *more, **options)), L, jax.device_put(x))


def _as_accurate(ours, peer):
    """PyGSP's solvers have no tolerance to set, so give jgsp the largest that does as well."""
    exact = np.asarray(ours(tol=1e-6), float)
    goal = max(_error(peer(), exact), ERROR)
    tol = next(t for t in (1e-2, 1e-3, 1e-4, 1e-5, 1e-6) if _error(ours(tol=t), exact) <= goal)
    return _compiled(ours.func, *ours.args, **ours.keywords, tol=tol), peer, 3 * goal


def _at_least_order(ours, peer):
    """Give PyGSP the lowest order that comes within ``ERROR`` of jgsp."""
    exact = np.asarray(ours())
    place = bisect(ORDERS, False, key=lambda order: _error(peer(order=order), exact) <= ERROR)
    return ours, partial(peer, order=ORDERS[place]), 5 * ERROR


def _fista(B, forward, x, strength):
    """Yield the estimates of accelerated, projected steps on the dual of total variation."""
    flow = ahead = np.zeros(B.shape[1], np.float32)
    for step in count():
        yield (estimate := x - B @ ahead)
        last, flow = flow, np.clip(ahead + forward @ estimate, -strength, strength)
        ahead = flow + step / (step + 3) * (flow - last)


def _denoisers(graph):
    """Give each task's name, its two contestants, and how closely they must agree."""
    (classes, x, known), L = _problem(graph), jgsp.laplacian(graph)
    theirs, wide = peers.pygsp_graph(graph.to_scipy().astype(float), "combinatorial"), np.float64(x)
    theirs._lmax = top = 1.001 * float(jgsp.lambda_max(L))
    regress = partial(learning.regression_tikhonov, theirs, wide)

    def odds(L, classes, **options):
        return signal.propagate_labels(L, classes, known, num_classes=CLASSES, **options)[1]

    solves = {
        "interpolate": (partial(signal.interpolate, L, x, known), partial(regress, known, 0)),
        "labels": (
            partial(odds, L, classes),
            partial(learning.classification_tikhonov, theirs, classes, known),
        ),
        "Tikhonov": (
            partial(signal.denoise_tikhonov, L, x, 1.0),
            partial(regress, known | True, 1),
        ),
        "Tikhonov, masked": (
            partial(signal.denoise_tikhonov, L, x, 1.0, known=known),
            partial(regress, known, 1),
        ),
    }
    for name, contestants in solves.items():
        yield name, *_as_accurate(*contestants)

    def spectrum(lam):
        return 1 / (0.5 + lam) ** 2

    wiener = filters.Filter(theirs, lambda lam: 1 / (1 + NOISE**2 / spectrum(lam)))
    ours = _compiled(signal.denoise_wiener, L, x, spectrum, NOISE)
    yield "Wiener", *_at_least_order(ours, partial(wiener.filter, wide))

    def shrink(bank, order):
        c = bank.filter(wide, order=order)
        c[:, 1:] -= c[:, 1:].clip(-0.1, 0.1)
        return bank.inverse().filter(c, order=order)

    ours = _compiled(signal.denoise_wavelets, L, x, 0.1, bank=jgsp.filters.mexican_hat(top))
    yield "wavelets", *_at_least_order(ours, partial(shrink, filters.MexicanHat(theirs)))

    theirs.compute_differential_operator()
    B, ours = (
        sparse.csr_array(theirs.D, dtype=x.dtype),
        _compiled(signal.denoise_total_variation, L, x, 0.5),
    )
    estimates, exact = (
        partial(_fista, B, sparse.csr_array(B.T / np.float32(top)), x, 0.5),
        np.asarray(ours()),
    )
    steps = next(i for i, y in enumerate(estimates()) if _error(y, exact) < VARIATION_ERROR)
    yield (
        "total variation",
        ours,
        lambda: next(islice(estimates(), steps, None)),
        1.1 * VARIATION_ERROR,
    )


def _samplers(graph):
    """Both sides get the same basis, whose cost the eigenpairs' section measures."""
    basis = jgsp.fourier_basis(jgsp.laplacian(graph), BANDWIDTH)
    U, sensors = np.asarray(basis.eigenvectors), np.asarray(signal.greedy_sensors(basis, 128))
    samples = _problem(graph)[1][sensors]

    def volume(nodes):  # Near ties may fall either way, so compare how good the choices are.
        return np.linalg.slogdet(U[np.asarray(nodes)[:BANDWIDTH]])[1]

    yield (
        "greedy sensors",
        lambda: volume(signal.greedy_sensors(basis, BANDWIDTH)),
        lambda: volume(linalg.qr(U.T, mode="r", pivoting=True, check_finite=False)[1]),
        1e-2,
    )
    yield (
        "bandlimited",
        _compiled(signal.reconstruct_bandlimited, basis, samples, sensors),
        lambda: U @ linalg.lstsq(U[sensors], samples)[0],
        1e-4,
    )


def run(sizes=SIZES):
    table = Table("Task", "Nodes")
    for size in sizes:
        _, graph = next(large_graphs([size]))
        for tasks in _denoisers, _samplers:
            for name, ours, peer, agreement in tasks(graph):
                times = race({"jgsp": ready(ours), "Peer": peer}, agreement)
                table.add((name, graph.num_nodes), times)
    table.summarise()


def _measure_memory(name, size):
    graph = knn(size)
    _, x, known = _problem(graph)
    restore = {
        "interpolate": lambda L: signal.interpolate(L, x, known, fill=0.0),
        "total variation": lambda L: signal.denoise_total_variation(L, x, 0.5),
        "wavelets": lambda L: signal.denoise_wavelets(L, x, 0.1),
    }[name]
    gradient = jax.grad(lambda w: (restore(jgsp.laplacian(graph.with_weights(w))) ** 2).sum())
    slopes, seconds = timed(ready(gradient, graph.weights))
    assert np.isfinite(slopes).all()
    return f"{seconds:.1f}", peak_megabytes()


def run_memory(sizes=SIZES[1:]):
    """Each row is a value and its gradient in the weights, in a new process, with compiling."""
    row("Task", "Nodes", "Seconds", "Peak MB", heading=True)
    for size in sizes:
        for name in "interpolate", "total variation", "wavelets":
            row(name, size, *in_a_new_process(_measure_memory, name, size))

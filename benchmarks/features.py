"""Features, graph learning and joint filters, against PyGSP or the papers' recipes in SciPy."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pygsp
from scipy import fft, linalg, sparse
from scipy.sparse.csgraph import laplacian
from sklearn.neighbors import kneighbors_graph

import jgsp
from benchmarks import peers
from benchmarks.measure import Table, in_a_new_process, peak_megabytes, race, ready, row, timed
from benchmarks.workloads import knn, signal
from jgsp import signal as ours

DEGREE, STEPS, BANDS, SPECTROGRAM_BANDS = 10, 128, 30, 20
TIMES, SCALES = np.geomspace(0.1, 10, 8), np.array([1.0, 4.0])


def _normalised(graph):
    matrix = sparse.csr_array(laplacian(graph.to_scipy(), normed=True), dtype=np.float32)
    return jgsp.laplacian(graph, "symmetric"), matrix


def _coefficients(function, tol=1e-5):
    """Give the shortest Chebyshev series on [0, 2] within ``tol`` of a bank's peak."""
    samples = function(1 + np.cos(np.pi * (np.arange(1024) + 0.5) / 1024))
    c = fft.dct(samples, axis=0) / 1024
    c[0] /= 2
    tails = np.cumsum(np.abs(c[::-1]), axis=0)[::-1].max(1)
    return c[: np.argmax(tails < tol * np.abs(samples).max())].astype(np.float32)


def _terms(matrix, x, count):
    doubled = 2 * (matrix - sparse.eye_array(len(x), dtype=matrix.dtype))
    previous, term = x, doubled @ x / 2
    yield from (previous, term)
    for _ in range(count - 2):
        previous, term = term, doubled @ term - previous
        yield term


def _scattering(size):
    graph, x = knn(size), signal(size, 4)
    A = graph.to_scipy()
    P = sparse.csr_array((sparse.eye_array(size) + A / A.sum(0)) / 2, dtype=np.float32)

    def wavelets(v):
        powers = [v := P @ v]
        for step in range(2, 33):
            v = P @ v
            powers += [v] * (step.bit_count() == 1)
        return np.abs(np.diff(powers, axis=0))

    def recipe():
        first = wavelets(x)
        paths = np.concatenate([x[None], first, *(wavelets(first[j])[j + 1 :] for j in range(4))])
        squares = paths * paths
        powers = paths, squares, squares * paths, squares * squares
        return np.array([np.einsum("pnc->pc", power) for power in powers]).T

    L = jgsp.laplacian(graph, "random_walk").T
    return ready(jax.jit(ours.scattering), L, jax.device_put(x)), recipe, 1e-3


def _signature(size):
    L, matrix = _normalised(knn(size))

    def recipe():
        values, vectors = linalg.eigh(matrix.toarray(), driver="evd")
        return vectors**2 @ np.exp(-values[:, None] * TIMES)

    return ready(ours.heat_kernel_signature, L, TIMES), recipe, 1e-4


def _graphwave(size):
    L, matrix = _normalised(knn(size))
    c = _coefficients(lambda lam: np.exp(-lam[:, None] * SCALES))

    def recipe():
        """Dense terms are faster than sparse ones; like the authors, drop negligible heat."""
        heats = np.zeros((len(SCALES), size, size), np.float32)
        for weights, term in zip(
            c, _terms(matrix, np.eye(size, dtype=c.dtype), len(c)), strict=True
        ):
            heats += weights[:, None, None] * term
        result = np.empty((size, len(SCALES), 25, 2))
        for s, heat in enumerate(heats):
            kept = sparse.csr_array(np.where(heat > 1e-4 / size, heat, 0))
            for k, t in enumerate(np.linspace(0, 100, 25, dtype=np.float32)):
                for part, values in enumerate([np.cos(t * kept.data) - 1, np.sin(t * kept.data)]):
                    result[:, s, k, part] = np.add.reduceat(values, kept.indptr[:-1]) / size
        return result + np.array([1, 0])

    return ready(ours.graphwave, L, SCALES), recipe, 1e-4


def _pygsp(graph, L):
    theirs = peers.pygsp_graph(graph.to_scipy(), "normalized")
    theirs._lmax = float(jgsp.lambda_max(L))
    return theirs


def _spectrogram(size):
    L = jgsp.laplacian(graph := knn(size), "symmetric")
    peer = partial(pygsp.features.compute_spectrogram, _pygsp(graph, L), M=SPECTROGRAM_BANDS)
    return ready(ours.spectrogram, L, SPECTROGRAM_BANDS), peer, 1e-4


def _power(size):
    """Each side draws its own white noise, so they agree only to that noise's error."""
    L, x = jgsp.laplacian(graph := knn(size), "symmetric"), signal(size, 4)
    theirs, samples = _pygsp(graph, L), 12
    centres = np.linspace(0, theirs.lmax, BANDS)

    def window(lam, centre):
        return np.exp(-(((lam - centre) / centres[1]) ** 2) / 2)

    bank = pygsp.filters.Filter(theirs, [partial(window, centre=centre) for centre in centres])
    order = len(_coefficients(lambda lam: window(lam[:, None] * theirs.lmax / 2, centres))) - 1

    def peer():
        noise = np.random.default_rng(0).choice([-1.0, 1.0], (size, samples))
        squares = (bank.filter(np.c_[x - x.mean(), noise], order=order) ** 2).sum(0)
        return squares[:4].mean(0) / squares[4:].mean(0)

    return ready(lambda: ours.power_spectral_density(L, x, samples=samples).powers), peer, 0.1


def _joint(size):
    (L, matrix), x = _normalised(knn(size)), signal(size, STEPS)

    def response(lam, omega, xp=jnp):
        return 1 / (1 + 2 * lam + (1 + lam) * (2 - 2 * xp.cos(omega)))

    c = _coefficients(lambda lam: response(lam[:, None], 2 * np.pi * fft.rfftfreq(STEPS), np))

    def recipe():
        parts, total = fft.rfft(x, workers=-1).view(np.float32), 0
        for weights, term in zip(c.repeat(2, 1), _terms(matrix, parts, len(c)), strict=True):
            total += weights * term
        return fft.irfft(total.view(np.complex64), workers=-1)

    return ready(jax.jit(partial(ours.joint_filter, response)), L, jax.device_put(x)), recipe, 1e-4


def _smooth_signals(size):
    random = np.random.default_rng(size)
    return np.sin(random.random((size, 2)) @ random.normal(0, 4, (2, 16)) + np.arange(16))


def _primal_dual(x, theta, is_close):
    """Give the degrees from Kalofolias' iteration, with the step that its candidates allow."""
    near = kneighbors_graph(x, 3 * DEGREE, mode="distance", n_jobs=-1)
    pairs = sparse.triu(near.maximum(near.T)).tocoo()
    z, numbers = (theta * pairs.data**2).astype(np.float32), np.tile(np.arange(pairs.nnz), 2)
    S = sparse.csc_array((np.ones(len(numbers), z.dtype), (np.r_[pairs.coords], numbers)))
    gamma = np.float32(0.99 / (2 + np.sqrt(2 * S.sum(1).max())))
    w, v = np.zeros_like(z), np.zeros(len(x), z.dtype)
    for step in range(5000):
        y, dual = w - gamma * (2 * w + S.T @ v), v + gamma * (S @ w)
        p, q = np.maximum(y - 2 * gamma * z, 0), (dual - np.sqrt(dual**2 + 4 * gamma)) / 2
        w += p - y - gamma * (2 * p + S.T @ q)
        v += q - dual + gamma * (degrees := S @ p)
        if step % 10 == 0 and is_close(degrees):
            break
    return degrees


def _learning(size):
    """The peer is told θ, which it would have to search for, and stops as soon as it agrees."""
    x = _smooth_signals(size).astype(np.float32)
    graph = ours.learn_graph(x, DEGREE)
    (u, v), degrees = np.asarray(graph.edges).T, graph.to_scipy().sum(1)
    slack = (1 / degrees[u] + 1 / degrees[v]) / 2 - np.asarray(graph.weights)
    theta = np.median(slack / ((x[u] - x[v]) ** 2).sum(1))

    def is_close(theirs):
        return np.linalg.norm(theirs - degrees) < 1e-5 * np.linalg.norm(degrees)

    peer = partial(_primal_dual, x, theta, is_close)
    return lambda: ours.learn_graph(x, DEGREE).to_scipy().sum(1), peer, 2e-5


CASES = {
    "scattering": ("SciPy products", _scattering, (1000, 100_000)),
    "heat_kernel_signature": ("SciPy eigh", _signature, (500, 3000)),
    "graphwave": ("SciPy recurrence", _graphwave, (500, 3000)),
    "spectrogram": ("PyGSP", _spectrogram, (200, 600)),
    "power_spectral_density": ("PyGSP filters", _power, (1000, 5000)),
    "joint_filter": ("SciPy recurrence", _joint, (1000, 100_000)),
    "learn_graph": ("primal-dual", _learning, (1000, 20_000)),
}


def run(sizes=None):
    table = Table("Function", "Peer", "Nodes")
    for name, (label, case, usual) in CASES.items():
        for size in sizes or usual:
            first, peer, agreement = case(size)
            table.add((name, label, size), race({"jgsp": first, "Peer": peer}, agreement))
    table.summarise()


def run_memory(sizes=(100_000,)):
    """Each function runs in a process of its own; times include compiling."""
    row("Function", "Nodes", "Seconds", "Peak MB", heading=True)
    for size in sizes:
        for name in "scattering", "power_spectral_density", "joint_filter", "learn_graph":
            seconds, megabytes = in_a_new_process(_measure_memory, name, size)
            row(name, size, f"{seconds:.1f}", megabytes)


def _measure_memory(name, size):
    L, x = jgsp.laplacian(knn(size), "symmetric"), _smooth_signals(size)
    arguments = {
        "joint_filter": (lambda lam, omega: jnp.exp(-lam - omega**2), L, signal(size, STEPS)),
        "learn_graph": (x, DEGREE),
    }
    return timed(ready(getattr(ours, name), *arguments.get(name, (L, x))))[1], peak_megabytes()

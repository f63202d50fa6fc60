"""Hodge decompositions and filters against SciPy, and building complexes against TopoNetX."""

import subprocess
import sys
from functools import partial

import jax
import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import lsmr, splu

import jgsp
from benchmarks import peers
from benchmarks.measure import Table, peak_megabytes, race, ready, row, timed
from benchmarks.workloads import COEFFICIENTS, holed_mesh, signal
from jgsp import hodge
from jgsp.hodge import Complex

ERROR = 1e-4
TOLERANCES = 1e-3, 3e-4, 1e-4, 3e-5, 1e-5, 3e-6, 1e-6, 3e-7, 1e-7, 1e-8


def _boundaries(triangles):
    """Give SciPy's two boundary maps, with edges in lexical order."""
    a, b, c = np.sort(triangles, axis=1).T.astype(np.int64)
    n, columns = c.max() + 1, np.tile(np.arange(len(a)), 3)
    keys, rows = np.unique(np.r_[a * n + b, b * n + c, a * n + c], return_inverse=True)
    ends, edges = np.concatenate(np.divmod(keys, n)), np.tile(np.arange(len(keys)), 2)
    B1 = sparse.csr_array((np.repeat([-1.0, 1], len(keys)), (ends, edges)))
    return B1, sparse.csr_array((np.repeat([1.0, 1, -1], len(a)), (rows, columns)))


def _by_lu(triangles, flow, **options):
    B1, B2 = _boundaries(triangles)
    grounded = np.unique(connected_components(B1 @ B1.T)[1], return_index=True)[1]
    maps = B1[np.delete(np.arange(B1.shape[0]), grounded)], B2.T.tocsr()
    return [B.T @ splu((B @ B.T).tocsc(), **options).solve(B @ flow) for B in maps]


def _by_lsmr(triangles, flow, tol):
    (B1, B2), options = _boundaries(triangles), {"atol": tol, "btol": tol, "maxiter": 10**6}
    return [B @ lsmr(B, flow.astype(float), **options)[0] for B in (B1.T.tocsr(), B2)]


def _ours(triangles, flow, tol):
    return jax.block_until_ready(hodge.decompose(Complex.from_triangles(triangles), flow, tol=tol))[
        :2
    ]


def _cheapest(solver, exact):
    """Give the solver at the loosest tolerance at which both parts of each flow are accurate."""
    for tol in TOLERANCES:
        pairs = zip(solver(tol), exact, strict=True)
        norms = partial(np.linalg.norm, axis=0)
        if all(
            (norms(np.asarray(ours) - part) < ERROR * norms(part)).all() for ours, part in pairs
        ):
            return partial(solver, tol)
    raise AssertionError("No tolerance is accurate enough.")


def run_decomposition(sizes=(100_000,)):
    """All start from the triangles. LSMR takes one flow at a time, so it runs only on one."""
    tuned = {
        "permc_spec": "MMD_AT_PLUS_A",
        "diag_pivot_thresh": 0,
        "options": {"SymmetricMode": True},
    }
    for flows in 1, 16:
        table = Table("Edges", "Flows")
        for size in sizes:
            triangles = holed_mesh(size)
            flow = signal(Complex.from_triangles(triangles).num_edges, flows)
            exact = _by_lu(triangles, flow)
            contestants = {
                "jgsp": _cheapest(partial(_ours, triangles, flow), exact),
                "LU": partial(_by_lu, triangles, flow),
                "Symmetric LU": partial(_by_lu, triangles, flow, **tuned),
            }
            if flows == 1:
                contestants["LSMR"] = _cheapest(partial(_by_lsmr, triangles, flow), exact)
            table.add((len(flow), flows), race(contestants, 2 * ERROR))
        print()


def _scipy_boundary(complex_, k):
    level = complex_._on_host(k)
    entries = np.float32(level.signs), (level.faces, level.cells)
    return sparse.csr_array(entries, complex_.sizes[k - 1 : k + 1])


def run_filter(sizes=(3_000, 100_000, 1_000_000)):
    """A Chebyshev filter of order 20 on edges; SciPy gets the Laplacian ready, without zeros."""
    table, apply = Table("Complex", "Laplacian", "Edges", "Channels"), jax.jit(jgsp.apply)
    cases = [("Delaunay", "full", Complex.from_triangles(holed_mesh(size))) for size in sizes]
    cases += [("k-NN cliques", "full", Complex.from_graph(jgsp.graphs.knn(signal(20_000, 2), 8)))]
    cases += [
        ("Dense cliques", "upper", Complex.from_graph(jgsp.graphs.erdos_renyi(300, 0.5, seed=0)))
    ]
    for name, part, complex_ in cases:
        L, (B1, B2) = (
            hodge.laplacian(complex_, 1, part),
            (_scipy_boundary(complex_, k) for k in (1, 2)),
        )
        top, assembled = float(L.bounds[1]), B2 @ B2.T + (part == "full") * (B1.T @ B1)
        matrix = (4 / top * assembled - 2 * sparse.eye_array(L.size)).tocsr().astype(np.float32)
        matrix.eliminate_zeros()
        response = jgsp.filters.Polynomial(COEFFICIENTS, domain=(0, top))
        for channels in 1, 16:
            x = signal(L.size, channels)
            contestants = {
                "jgsp": ready(apply, response, L, jax.device_put(x)),
                "SciPy": partial(peers.scipy_filter, matrix, COEFFICIENTS, x),
            }
            table.add((name, part, L.size, channels), race(contestants))
    table.summarise()


def run_building(sizes=(10_000, 100_000)):
    """From triangles to the Laplacians of all three ranks."""
    from toponetx import SimplicialComplex

    def ours(triangles):
        complex_ = Complex.from_triangles(triangles)
        return (
            jax.block_until_ready([hodge.laplacian(complex_, k) for k in range(3)]),
            complex_.sizes,
        )[1]

    def theirs(triangles):
        complex_ = SimplicialComplex(triangles)
        return [complex_.hodge_laplacian_matrix(k).shape[0] for k in range(3)]

    table = Table("Triangles")
    for triangles in map(holed_mesh, sizes):
        contestants = {
            "jgsp": partial(ours, triangles),
            "TopoNetX": partial(theirs, triangles.tolist()),
        }
        table.add((len(triangles),), race(contestants))


def run_memory(sizes=(100_000, 1_000_000)):
    """Each size runs in a process of its own; times include compiling."""
    row(
        "Edges",
        "Build s",
        "Betti s",
        "Decompose s",
        "Heat s",
        "Gradient s",
        "Peak MB",
        heading=True,
    )
    for size in sizes:
        subprocess.run([sys.executable, "-m", __name__, str(size)], check=True)


def _measure_memory(size):
    complex_, building = timed(partial(Complex.from_triangles, holed_mesh(size)))
    flow = signal(complex_.num_edges, 1)

    def energy(w):
        return (hodge.decompose(complex_.with_weights(w), flow).curl ** 2).sum()

    steps = [
        partial(hodge.betti, complex_),
        ready(hodge.decompose, complex_, flow),
        ready(lambda: jgsp.apply(jgsp.filters.Heat(5.0), hodge.laplacian(complex_), flow)),
        ready(jax.grad(energy), complex_.weights()),
    ]
    times = [building, *(timed(step)[1] for step in steps)]
    row(complex_.num_edges, *(f"{seconds:.1f}" for seconds in times), peak_megabytes())


if __name__ == "__main__":
    _measure_memory(int(sys.argv[1]))

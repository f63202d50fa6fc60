"""Complexes and flows."""

import jax.numpy as jnp
import numpy as np

import jgsp
from benchmarks.survey.entries import TRACED, Lazy, add
from benchmarks.survey.inputs import PAIRS, noise

ours, toponetx = Lazy("jgsp.hodge"), Lazy("toponetx")
SHARED = {
    "quads": lambda n: np.arange(n - 11)[np.arange(n - 11) % 10 < 9, None] + [0, 1, 11, 10],
    "ranks": lambda mesh: [noise(size, 3) for size in mesh.sizes],
    "amounts": lambda flow: np.array(flow[:, 0]),
    "open": lambda links: np.arange(len(links)) % 3 > 0,
    "tracks": lambda walks, surface: [surface[walk] + 1e-4 for walk in walks],
    "wind": lambda: lambda p: jnp.sin(p[:, ::-1]),
}


def entry(name, call, ways="", **more):
    add(f"hodge.{name}", call, ways, **SHARED | more)


def _filtered(make):
    return lambda mesh, flow: jgsp.apply(make(mesh), mesh, flow)


entry(
    "Complex.from_triangles",
    lambda faces: ours.Complex.from_triangles(faces).sizes,
    raced=True,
    TopoNetX=lambda faces: toponetx.SimplicialComplex(faces.tolist()).shape,
)
entry(
    "Complex.from_graph",
    lambda graph: ours.Complex.from_graph(graph).sizes,
    TopoNetX=lambda network: toponetx.graph_to_clique_complex(network, 2).shape,
    view=lambda sizes: np.r_[sizes, 0][:3],
)
entry(
    "Complex.from_graph rings", lambda graph: ours.Complex.from_graph(graph, max_ring=5), usual=1000
)
entry("Complex.from_polygons", "quads")
entry("Complex.from_simplices", "quads")
entry("Complex.from_points", "points", usual=2000)
entry("betti", "mesh")
entry("betti cliques", "cliques", usual=3000, cliques=lambda graph: ours.Complex.from_graph(graph))
entry("boundary", lambda mesh, flow: ours.boundary(mesh) @ flow, "jit")
entry("gradient", "mesh x", TRACED)
entry("divergence", "mesh flow", TRACED)
entry("curl", "mesh flow", TRACED)
entry("laplacian", lambda mesh, flow: ours.laplacian(mesh) @ flow, TRACED)
entry(
    "dirac",
    lambda mesh, c: ours.dirac(mesh) @ c,
    "jit grad",
    c=lambda mesh: noise(sum(mesh.sizes), 3),
)
entry("decompose", "mesh flow", "grad")
entry("join", "mesh ranks", "jit")
entry("split", "mesh c", "jit", c=lambda mesh: noise(sum(mesh.sizes), 3))
entry("fourier_basis", "mesh", usual=50, growth=3)
entry("fourier_basis partial", lambda mesh: ours.fourier_basis(mesh, 1, PAIRS), usual=1000)
entry("harmonic_basis", "mesh", usual=3000)
entry("Filter", _filtered(lambda _: ours.Filter(jgsp.filters.Heat(2.0), 0.5)), "grad", usual=3000)
entry("hodgelets", _filtered(lambda mesh: ours.hodgelets(mesh, num_filters=3)), usual=3000)
entry("denoise", "mesh flow", TRACED)
entry("interpolate", "mesh flow open", "grad", usual=1000)
entry("rank", "links amounts", usual=3000)
entry("flow_from_field", "mesh wind")
entry("flow_to_field", "mesh flow", TRACED)
entry("flow_from_pairs", "mesh links amounts")
entry("flow_to_pairs", "mesh flow links")
entry("flow_from_paths", "mesh walks", usual=3000, growth=2)
entry("embed_paths", "mesh walks", usual=3000)
entry("snap_paths", "mesh tracks")

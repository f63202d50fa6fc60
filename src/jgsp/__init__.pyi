from . import datasets, filters, gp, graphs, hodge, nn, plot, signal
from .explorer import explore
from .filters import apply
from .filters.estimates import (
    Estimate,
    SpectralDensity,
    log_determinant,
    spectral_density,
    trace,
)
from .filters.frames import atoms, frame_bounds, invert, synthesize
from .filters.windows import inverse_windowed_fourier, windowed_fourier
from .graphs import Graph, connected_components, stack, stack_edges, union
from .io.flows import read_flows
from .io.graphs import read_graph, write_graph
from .io.meshes import read_mesh
from .io.signals import read_signals
from .io.writing import write_signals
from .operators import (
    Operator,
    adjacency,
    as_operator,
    degree,
    divergence,
    gradient,
    incidence,
    lambda_max,
    laplacian,
    shard,
    sharded_laplacian,
    smoothness,
)
from .spectral import (
    Basis,
    Encoding,
    convolve,
    eigenmap,
    fiedler,
    fourier_basis,
    gft,
    igft,
    laplacian_encoding,
    random_walk_encoding,
    spectral_bisection,
    spectral_clustering,
    spectral_layout,
)
from .storage import load, save

__version__: str

__all__ = [
    "Basis",
    "Encoding",
    "Estimate",
    "Graph",
    "Operator",
    "SpectralDensity",
    "adjacency",
    "apply",
    "as_operator",
    "atoms",
    "connected_components",
    "convolve",
    "datasets",
    "degree",
    "divergence",
    "eigenmap",
    "explore",
    "fiedler",
    "filters",
    "fourier_basis",
    "frame_bounds",
    "gft",
    "gp",
    "gradient",
    "graphs",
    "hodge",
    "igft",
    "incidence",
    "inverse_windowed_fourier",
    "invert",
    "lambda_max",
    "laplacian",
    "laplacian_encoding",
    "load",
    "log_determinant",
    "nn",
    "plot",
    "random_walk_encoding",
    "read_flows",
    "read_graph",
    "read_mesh",
    "read_signals",
    "save",
    "shard",
    "sharded_laplacian",
    "signal",
    "smoothness",
    "spectral_bisection",
    "spectral_clustering",
    "spectral_density",
    "spectral_layout",
    "stack",
    "stack_edges",
    "synthesize",
    "trace",
    "union",
    "windowed_fourier",
    "write_graph",
    "write_signals",
]

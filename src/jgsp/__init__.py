"""Differentiable spectral signal processing on graphs, in JAX."""

from jgsp import filters, graphs
from jgsp.filters import apply
from jgsp.graphs import Graph, connected_components, stack, union
from jgsp.operators import (
    Operator,
    adjacency,
    as_operator,
    degree,
    divergence,
    gradient,
    incidence,
    lambda_max,
    laplacian,
    smoothness,
)
from jgsp.spectral import Basis, convolve, fourier_basis, gft, igft

__version__ = "0.1.0"

__all__ = [
    "Basis",
    "Graph",
    "Operator",
    "adjacency",
    "apply",
    "as_operator",
    "connected_components",
    "convolve",
    "degree",
    "divergence",
    "filters",
    "fourier_basis",
    "gft",
    "gradient",
    "graphs",
    "igft",
    "incidence",
    "lambda_max",
    "laplacian",
    "smoothness",
    "stack",
    "union",
]

"""An operator's Fourier basis, transforms through it, and what its low end says of a graph."""

from jgsp.spectral.basis import Basis, convolve, gft, igft
from jgsp.spectral.clustering import spectral_bisection, spectral_clustering
from jgsp.spectral.decomposition import fourier_basis
from jgsp.spectral.drawing import spectral_layout
from jgsp.spectral.embedding import (
    Encoding,
    eigenmap,
    fiedler,
    laplacian_encoding,
    random_walk_encoding,
)

__all__ = [
    "Basis",
    "Encoding",
    "convolve",
    "eigenmap",
    "fiedler",
    "fourier_basis",
    "gft",
    "igft",
    "laplacian_encoding",
    "random_walk_encoding",
    "spectral_bisection",
    "spectral_clustering",
    "spectral_layout",
]

"""Signals on the edges, faces and higher cells of a complex."""

from jgsp.hodge.bases import HodgeBasis, fourier_basis, harmonic_basis
from jgsp.hodge.boundaries import Boundary, boundary, curl, divergence, gradient
from jgsp.hodge.complex import Complex
from jgsp.hodge.decomposition import Decomposition, decompose
from jgsp.hodge.fields import flow_from_field, flow_to_field
from jgsp.hodge.filters import Filter, hodgelets
from jgsp.hodge.flows import flow_from_pairs, flow_to_pairs
from jgsp.hodge.homology import betti
from jgsp.hodge.operators import dirac, join, laplacian, split
from jgsp.hodge.paths import embed_paths, flow_from_paths, snap_paths
from jgsp.hodge.ranking import Ranking, rank
from jgsp.hodge.restoration import denoise, interpolate

__all__ = [
    "Boundary",
    "Complex",
    "Decomposition",
    "Filter",
    "HodgeBasis",
    "Ranking",
    "betti",
    "boundary",
    "curl",
    "decompose",
    "denoise",
    "dirac",
    "divergence",
    "embed_paths",
    "flow_from_field",
    "flow_from_pairs",
    "flow_from_paths",
    "flow_to_field",
    "flow_to_pairs",
    "fourier_basis",
    "gradient",
    "harmonic_basis",
    "hodgelets",
    "interpolate",
    "join",
    "laplacian",
    "rank",
    "snap_paths",
    "split",
]

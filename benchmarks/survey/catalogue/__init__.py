"""The entries, the odd inputs that some also get, and the public names that need none."""

from benchmarks.survey.catalogue import files, graphs, hodge, learning, signal, spectral
from benchmarks.survey.entries import CATALOGUE

__all__ = [
    "CATALOGUE",
    "JOBS",
    "PASSIVE",
    "files",
    "graphs",
    "hodge",
    "learning",
    "signal",
    "spectral",
]

PASSIVE = """Basis Encoding Estimate SpectralDensity filters.Response
datasets.GraphData datasets.Images datasets.Links datasets.NodeData datasets.Paths datasets.Quotes
datasets.Weather hodge.Boundary hodge.Decomposition hodge.HodgeBasis hodge.Ranking signal.Labelling
signal.PowerSpectrum signal.Pyramid signal.PyramidCoefficients gp.Classification gp.Constant
gp.Decomposed gp.Kernel gp.MatrixFreeRegression gp.Prediction gp.Regression gp.Spectrum nn.Batch
nn.History nn.Pooled"""
"""Types with nothing of their own to time: they hold what a function has computed, or a number."""

SHAPES, WIDTHS = "roads, coauthors, star, path", "3 channels, 100 channels, 1433 channels"
ODD = {
    f"{SHAPES}, mesh, uneven weights, float64, {WIDTHS}": "apply, apply gradient, Operator product",
    f"{SHAPES}, uneven weights, float64": "lambda_max, fourier_basis partial, signal.interpolate",
    f"{SHAPES}, uneven weights": "signal.sparsify, signal.coarsen, signal.denoise_total_variation",
    SHAPES: """Graph.from_edges, connected_components, hodge.Complex.from_graph, nn.graclus,
        nn.ChebConv, signal.effective_resistance, signal.kron_pyramid, random_walk_encoding""",
    "coauthors, star": "spectral_clustering, hodge.Complex.from_graph rings, plot.layout",
    "mesh, float64": "hodge.decompose, hodge.denoise",
    "mesh": "hodge.betti, hodge.interpolate, hodge.harmonic_basis",
    "100 channels": "synthesize, gradient, signal.joint_filter, signal.learn_graph",
}
"""Odd inputs, and the entries that get them: at least one for each algorithm."""


def _listed(names):
    return [name.strip() for name in names.split(",")]


_CASES = {name: _listed(cases) for cases, names in ODD.items() for name in _listed(names)}
JOBS = {name: (entry, None) for name, entry in CATALOGUE.items()} | {
    f"{name} on {case}": (CATALOGUE[name], case) for name, cases in _CASES.items() for case in cases
}
"""An entry, and the odd input that it gets or None."""

"""The entries, and the public names that need none."""

from benchmarks.survey.catalogue import files, graphs, hodge, learning, signal, spectral
from benchmarks.survey.entries import CATALOGUE

__all__ = ["CATALOGUE", "files", "graphs", "hodge", "learning", "signal", "spectral"]

RACED = {"shard": "sharding", "hodge.decompose": "decomposition"}
"""What only another section times, and that section."""
PASSIVE = """Basis Encoding Estimate Graph Operator SpectralDensity operators.Incidence
filters.Response hodge.Boundary hodge.Complex hodge.Decomposition hodge.HodgeBasis hodge.Ranking
signal.Coarsening signal.Labelling signal.PowerSpectrum signal.Pyramid signal.PyramidCoefficients
gp.Classification gp.Constant gp.Decomposed gp.Kernel gp.MatrixFreeRegression gp.Prediction
gp.Regression gp.Spectrum nn.Batch nn.Hierarchy nn.History nn.Pooled explorer.Page"""
"""Types that hold what a function has computed."""

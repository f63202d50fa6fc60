"""Smaller graphs that behave like a given one, and the resistances that they preserve."""

from jgsp.signal.reduction.coarsening import Coarsening, coarsen, contract
from jgsp.signal.reduction.distances import resistance_matrix
from jgsp.signal.reduction.kron import kron_reduce
from jgsp.signal.reduction.multiresolution import Pyramid, kron_pyramid, tree_pyramid
from jgsp.signal.reduction.pyramid import PyramidCoefficients, pyramid_analysis, pyramid_synthesis
from jgsp.signal.reduction.resistance import effective_resistance, sketch_resistances
from jgsp.signal.reduction.sparsification import sparsify

__all__ = [
    "Coarsening",
    "Pyramid",
    "PyramidCoefficients",
    "coarsen",
    "contract",
    "effective_resistance",
    "kron_pyramid",
    "kron_reduce",
    "pyramid_analysis",
    "pyramid_synthesis",
    "resistance_matrix",
    "sketch_resistances",
    "sparsify",
    "tree_pyramid",
]

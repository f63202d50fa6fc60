"""Restoring, sampling and describing signals; learning and reducing graphs."""

from jgsp.signal.features.energies import atom_norms, heat_kernel_signature, spectrogram
from jgsp.signal.features.power import PowerSpectrum, power_spectral_density
from jgsp.signal.features.roles import graphwave, neighbourhood_degree
from jgsp.signal.features.scattering import scattering
from jgsp.signal.learning.graphs import learn_graph, learn_weights
from jgsp.signal.reduction.coarsening import Coarsening, coarsen, contract
from jgsp.signal.reduction.distances import resistance_matrix
from jgsp.signal.reduction.kron import kron_reduce
from jgsp.signal.reduction.multiresolution import Pyramid, kron_pyramid, tree_pyramid
from jgsp.signal.reduction.pyramid import PyramidCoefficients, pyramid_analysis, pyramid_synthesis
from jgsp.signal.reduction.resistance import effective_resistance, sketch_resistances
from jgsp.signal.reduction.sparsification import sparsify
from jgsp.signal.restoration.labels import Labelling, propagate_labels
from jgsp.signal.restoration.shrinkage import denoise_wavelets, denoise_wiener
from jgsp.signal.restoration.smoothing import denoise_tikhonov, interpolate, undetermined
from jgsp.signal.restoration.variation import denoise_total_variation
from jgsp.signal.sampling.bandlimited import reconstruct_bandlimited
from jgsp.signal.sampling.sensors import (
    coherence,
    greedy_sensors,
    random_sensors,
    sampling_probabilities,
)
from jgsp.signal.time_vertex.filtering import joint_filter
from jgsp.signal.time_vertex.transform import inverse_joint_fourier, joint_fourier

__all__ = [
    "Coarsening",
    "Labelling",
    "PowerSpectrum",
    "Pyramid",
    "PyramidCoefficients",
    "atom_norms",
    "coarsen",
    "coherence",
    "contract",
    "denoise_tikhonov",
    "denoise_total_variation",
    "denoise_wavelets",
    "denoise_wiener",
    "effective_resistance",
    "graphwave",
    "greedy_sensors",
    "heat_kernel_signature",
    "interpolate",
    "inverse_joint_fourier",
    "joint_filter",
    "joint_fourier",
    "kron_pyramid",
    "kron_reduce",
    "learn_graph",
    "learn_weights",
    "neighbourhood_degree",
    "power_spectral_density",
    "propagate_labels",
    "pyramid_analysis",
    "pyramid_synthesis",
    "random_sensors",
    "reconstruct_bandlimited",
    "resistance_matrix",
    "sampling_probabilities",
    "scattering",
    "sketch_resistances",
    "sparsify",
    "spectrogram",
    "tree_pyramid",
    "undetermined",
]

"""Descriptions of signals and of nodes: scattering, spectra, signatures and embeddings."""

from jgsp.signal.features.energies import atom_norms, heat_kernel_signature, spectrogram
from jgsp.signal.features.power import PowerSpectrum, power_spectral_density
from jgsp.signal.features.roles import graphwave, neighbourhood_degree
from jgsp.signal.features.scattering import scattering

__all__ = [
    "PowerSpectrum",
    "atom_norms",
    "graphwave",
    "heat_kernel_signature",
    "neighbourhood_degree",
    "power_spectral_density",
    "scattering",
    "spectrogram",
]

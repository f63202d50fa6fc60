"""The Fourier basis of an operator, and transforms through it."""

from jgsp.spectral.basis import Basis, convolve, fourier_basis, gft, igft

__all__ = ["Basis", "convolve", "fourier_basis", "gft", "igft"]

"""Descriptions of signals and of nodes: scattering, spectra, signatures and embeddings."""

"""Denoising signals on nodes, and filling in missing values and labels."""

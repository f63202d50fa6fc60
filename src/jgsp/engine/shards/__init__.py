"""Matrices whose rows are spread over a mesh of devices."""

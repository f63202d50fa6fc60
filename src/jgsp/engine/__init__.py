"""Polynomials in sparse matrices, fast and differentiable. Knows nothing of graphs."""

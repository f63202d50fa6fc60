"""Checking a sparse matrix from a file, since SciPy's compiled code trusts its indices."""

from typing import Any


def check_indices(matrix: Any) -> None:
    if hasattr(matrix, "indptr"):
        # SciPy's own check skips this unless the last offset is positive.
        if (matrix.indptr[1:] < matrix.indptr[:-1]).any():
            raise ValueError("the rows of its sparse matrix are out of order")
        matrix.check_format(full_check=True)

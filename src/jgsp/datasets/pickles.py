"""Reading pickled arrays without running anything that the file names.

NumPy's and SciPy's own constructors trust their arguments, so even they are replaced: stand-ins
record what the pickle says, and the arrays are built from that record after checks.
"""

import pickle
from collections import defaultdict
from typing import IO, Any

import numpy as np
lazy from scipy.sparse import csr_array

from jgsp.io.indices import check_indices


class _Record:
    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: Any) -> None:
        self.state = state


class _Dtype(_Record):
    def build(self) -> np.dtype:
        dtype = np.dtype(str(self.arguments[0]))
        if dtype.kind not in "biuf":
            raise ValueError(f"it holds an array of {dtype}, not of numbers")
        return dtype.newbyteorder(self.state[1])


class _Array(_Record):
    def build(self) -> np.ndarray:
        _, shape, dtype, is_fortran, data = self.state
        data = data.encode("latin1") if isinstance(data, str) else data
        return np.frombuffer(data, dtype.build()).reshape(shape, order="F" if is_fortran else "C")


class _Sparse(_Record):
    def build(self) -> Any:
        data, indices, offsets = (self.state[key].build() for key in ("data", "indices", "indptr"))
        matrix = csr_array((data.astype(np.float32), indices, offsets), self.state["_shape"])
        check_indices(matrix)
        return matrix


# Modules have moved since Python 2, so only their top-level package is compared.
_ALLOWED = {
    ("__builtin__", "list"): list,
    ("builtins", "list"): list,
    ("collections", "defaultdict"): defaultdict,
    ("_codecs", "encode"): str.encode,
    ("numpy", "dtype"): _Dtype,
    ("numpy", "ndarray"): _Array,
    ("numpy", "_reconstruct"): _Array,
    ("scipy", "csr_matrix"): _Sparse,
    ("scipy", "csr_array"): _Sparse,
}


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (found := _ALLOWED.get((module.partition(".")[0], name))) is None:
            raise ValueError(f"it asks for {module}.{name}, and loading never runs a file's code")
        return found


def read_pickle(stream: IO[bytes]) -> Any:
    """Read a NumPy array, a CSR matrix, or plain Python containers."""
    value = _Unpickler(stream, encoding="latin1").load()
    return value.build() if isinstance(value, _Array | _Sparse) else value

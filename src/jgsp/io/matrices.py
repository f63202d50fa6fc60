"""Adjacency matrices in Matrix Market, SciPy's and MATLAB's files."""

import re
from io import BytesIO
from typing import IO, Any
from zipfile import ZipFile

import numpy as np
import pyarrow as pa
import scipy.io
from scipy import sparse

from jgsp.graphs import Graph
from jgsp.io import matlab
from jgsp.io.files import check_declared_nodes, check_unpacked, line_at, parsing
from jgsp.io.indices import check_indices
from jgsp.io.listing import Listing

MARKET_BANNER = re.compile(rb"\s*%+\s*MatrixMarket", re.IGNORECASE)
_USUAL_NAMES = "w", "a", "adj", "adjacency", "network"


def read_market(data: bytes) -> Listing:
    if not (banner := MARKET_BANNER.match(data)):
        raise ValueError("its first line must begin with %%MatrixMarket. Add that line.")
    text = b"%%MatrixMarket" + data[banner.end() :].replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    with parsing("Matrix Market"):
        rows, columns, entries, form, field, symmetry = scipy.io.mminfo(BytesIO(text))
    _check_shape((rows, columns), len(data))
    _check_real(field == "complex")
    if entries > len(data):
        raise ValueError(f"it declares {entries:,} entries, which it is too short to hold.")
    # SciPy would read 1,5 as 1, and an integer 1.5 too. A zero byte crashes it.
    body = re.match(rb"(\s*%[^\n]*)*", text).end()  # type: ignore[union-attr]
    numbers = text[body:].replace(b"D", b"E").replace(b"d", b"e")  # Fortran's exponents.
    if stray := numbers.translate(None, b"0123456789+-.eE \t\n")[:1]:
        fault = "a comma" if stray == b"," else f"{str(stray)[1:]} among its numbers"
        line = line_at(text, text.find(stray, body))
        raise ValueError(f"line {line} has {fault}. Write plain numbers, with decimal points.")
    text = re.sub(rb"(?i)integer", b"real", text[:body], count=1) + numbers + b"\n"
    if form == "array":
        _check_count(len(numbers.split()) - 2, rows, symmetry)
    with parsing("Matrix Market"):  # SciPy divides by the size.
        read = scipy.io.mmread(BytesIO(text), spmatrix=False) if rows else (0, 0)
        matrix = sparse.coo_array(read)
    listing = _listing(matrix, first=1, is_weighted=field != "pattern")
    if symmetry == "symmetric":
        return listing.take(np.flatnonzero(matrix.row >= matrix.col), is_arc=False)
    return listing


def _check_count(count: int, size: int, symmetry: str) -> None:
    """SciPy fills a short triangle with zeros, and writes past the end of a long one."""
    below = size * (size - 1) // 2
    needed = {"general": size * size, "skew-symmetric": below}.get(symmetry, below + size)
    if count != needed:
        raise ValueError(
            f"it has {count:,} values, where its header calls for {needed:,}. Export it again."
        )


def read_npz(data: bytes) -> Listing:
    with parsing(".npz"):
        sizes = {entry.filename: entry.file_size for entry in ZipFile(BytesIO(data)).infolist()}
    check_unpacked(sum(sizes.values()), len(data))
    if "format.npy" not in sizes:
        raise ValueError(
            "it was not written by scipy.sparse.save_npz. Open it with numpy.load, and pass its "
            "arrays to Graph.from_edges or Graph.from_adjacency."
        )
    with parsing(".npz"):
        matrix = sparse.load_npz(BytesIO(data))
    return _listing(_checked(matrix, len(data)), first=0)


def read_matlab(data: bytes, variable: str | None) -> Listing:
    if data.startswith(b"MATLAB 7.3"):
        raise ValueError("it is in MATLAB's HDF5 format. Save it there with the option -v7.")
    with parsing("MATLAB"):
        size = matlab.unpacked_size(data)
    check_unpacked(size, len(data))
    with parsing("MATLAB"):
        found = matlab.variables(data)
    for name, value in list(found.items()):  # SuiteSparse has Problem.A, and GSPBox G.W.
        if isinstance(value, dict):
            found |= {f"{name:.63}.{field}": part for field, part in value.items()}
    arrays = {
        name: value
        for name, value in found.items()
        if getattr(value, "ndim", 0) == 2 and value.dtype.kind in "biufc"
    }
    matrix = _checked(arrays[_matrix_name(arrays, variable)], size)
    points = [
        value
        for name, value in arrays.items()
        if name.rpartition(".")[2].lower() in ("xy", "xyz", "coords", "coordinates", "pos")
        and isinstance(value, np.ndarray)
        and value.shape in ((matrix.shape[0], 2), (matrix.shape[0], 3))
    ]
    return _listing(matrix, first=1, coordinates=points[0] if points else None)


def _matrix_name(arrays: dict[str, Any], variable: str | None) -> str:
    square = [name for name, value in arrays.items() if value.shape[0] == value.shape[1]]
    if variable in square:
        return str(variable)
    large = [name for name in square if arrays[name].shape[0] > 1]
    usual = [name for name in large if name.rpartition(".")[2].lower() in _USUAL_NAMES]
    is_gspbox = {"G.W", "G.A"} == set(usual)  # Its A only marks where W is not zero.
    if variable is None and len(chosen := ["G.W"] if is_gspbox else usual or large) == 1:
        return chosen[0]
    if not square:
        raise ValueError("it holds no square matrix. Save the adjacency matrix in it.")
    raise ValueError(
        f"its square matrices are {', '.join(square[:20])}. "
        f'Name the adjacency matrix, as with variable="{(large or square)[0]}".'
    )


def _check_shape(shape: tuple[int, ...], size: int) -> None:
    if len(shape) != 2 or shape[0] != shape[1]:
        raise ValueError(f"its matrix has shape {shape}, but an adjacency matrix is square.")
    check_declared_nodes(shape[0], size)


def _check_real(is_complex: bool) -> None:
    if is_complex:
        raise ValueError("its matrix is complex, but weights are real. Save its absolute values.")


def _checked(matrix: Any, size: int) -> Any:
    _check_shape(matrix.shape, size)
    with parsing("matrix"):
        check_indices(matrix)
        return sparse.coo_array(matrix)


def _listing(matrix: Any, first: int, is_weighted: bool = True, coordinates: Any = None) -> Listing:
    """Name the nodes by their numbers, if the format counts from 1."""
    _check_real(matrix.dtype.kind == "c")
    matrix.eliminate_zeros()
    size, edges = matrix.shape[0], np.c_[matrix.row, matrix.col]
    names = pa.array(np.arange(1, size + 1)).cast(pa.string()) if first else None
    weights = matrix.data.astype(float) if is_weighted else None
    return Listing(edges, weights, size, names, "unless mirrored", coordinates=coordinates)


def write_market(file: IO[bytes], graph: Graph) -> None:
    scipy.io.mmwrite(file, graph.to_scipy(), symmetry="general" if graph.directed else "symmetric")


def write_npz(file: IO[bytes], graph: Graph) -> None:
    sparse.save_npz(file, graph.to_scipy())


def write_matlab(file: IO[bytes], graph: Graph) -> None:
    variables = {"A": graph.to_scipy().astype(float)}  # MATLAB's sparse matrices are double.
    if graph.coordinates is not None:
        variables["coordinates"] = np.asarray(graph.coordinates, float)
    scipy.io.savemat(file, variables)

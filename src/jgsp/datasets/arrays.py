"""Reading tables and arrays from bytes, and checking them."""

from typing import IO, Any

import numpy as np
lazy import pandas as pd

from jgsp.datasets.archives import check_size, open_zip
lazy from jgsp.io import matlab


def read_table(stream: IO[bytes], **options: Any) -> Any:
    """Read delimited text, whatever its line ends, blank rows and padding."""
    try:
        table = pd.read_csv(stream, skipinitialspace=True, **options)
    except pd.errors.EmptyDataError:
        raise ValueError("it is empty") from None
    table = table.rename(columns=lambda name: str(name).strip()).dropna(how="all")
    if table.empty or table.isna().any(axis=None):
        raise ValueError("it is empty, or a row lacks a value")
    return table


def read_numbers(stream: IO[bytes], dtype: type, rows: int | None = None) -> np.ndarray:
    """Read numbers separated by commas, with no header, as a matrix."""
    values = read_table(stream, header=None, dtype=float).to_numpy()
    return checked(values, "the table", dtype, rows, None)


def read_npz(stream: IO[bytes]) -> Any:
    open_zip(stream)
    stream.seek(0)
    return np.load(stream, allow_pickle=False)


def read_matlab(stream: IO[bytes]) -> dict[str, Any]:
    check_size(matlab.unpacked_size(data := stream.read()))
    return matlab.variables(data)


def checked(values: Any, what: str, dtype: type, *shape: int | None) -> np.ndarray:
    """Give finite values of a type and a shape, in which ``None`` is any length."""
    values = np.asarray(values)
    pairs = zip(shape, values.shape, strict=False)
    if values.ndim != len(shape) or any(wanted not in (None, found) for wanted, found in pairs):
        expected = str(shape).replace("None", "any")
        raise ValueError(f"{what} has shape {values.shape}, but the data set needs {expected}")
    with np.errstate(all="ignore"):
        cast = values.astype(dtype)
    is_sound = (
        np.abs(cast) <= np.finfo(np.float32).max if cast.dtype.kind == "f" else cast == values
    )
    if not is_sound.all():
        kind = "float32" if cast.dtype.kind == "f" else cast.dtype  # JAX may narrow it.
        raise ValueError(f"{what} holds {values[~is_sound][0]}, which is no finite {kind}")
    return cast


def check_range(ids: np.ndarray, what: str, first: int, last: int) -> None:
    is_outside = (ids < first) | (ids > last)
    if is_outside.any():
        raise ValueError(f"{what} {ids[is_outside][0]} is out of the range {first} to {last}")

"""pandas' tables, in which ``read_signals`` and ``read_flows`` give their results."""

import re
from typing import Any

import numpy as np
import pandas as pd

from jgsp.storage.kinds import Inline, Kind, constructed

_NULLABLE = re.compile(r"str|string|boolean|U?Int\d+|Float\d+")


def _column(values: pd.Series | pd.Index) -> Any:
    return values.to_numpy() if isinstance(values.dtype, np.dtype) else values.array


def _series(values: Any, index: Any = None, name: Any = None) -> pd.Series:
    return pd.Series(values, index, values.dtype, name)  # Else pandas would infer another type.


def _described_frame(frame: pd.DataFrame) -> dict[str, Any]:
    values = Inline([_column(column) for _, column in frame.items()], list(frame))
    return {"values": values, "index": frame.index, "columns": frame.columns}


def _frame(values: list[Any], index: pd.Index, columns: pd.Index) -> pd.DataFrame:
    frame = pd.DataFrame(dict(enumerate(map(_series, values))))
    return (frame.set_axis(index) if values else pd.DataFrame(index=index)).set_axis(
        columns, axis=1
    )


def _described_nullable(array: Any) -> dict[str, Any]:
    if not _NULLABLE.fullmatch(dtype := str(array.dtype)):
        raise TypeError(f"Files hold no columns of type {dtype}. Convert it with astype.")
    return {"values": array.to_numpy(object, na_value=None).tolist(), "dtype": dtype}


def _nullable(values: list[Any], dtype: str) -> Any:
    if not _NULLABLE.fullmatch(dtype):
        raise ValueError(f"No column has the type {dtype}.")
    return pd.array(values, dtype)


def _described_times(times: Any) -> dict[str, Any]:
    if not re.fullmatch(r"[\w/+:-]+", zone := str(times.tz)):
        raise TypeError("Its time zone has no name. Give it one with tz_convert.")
    return {"values": times.tz_convert(None).to_numpy(), "zone": zone}


KINDS = [
    Kind("pandas.frame", (pd.DataFrame,), _described_frame, _frame),
    Kind(
        "pandas.series",
        (pd.Series,),
        lambda series: {"values": _column(series), "index": series.index, "name": series.name},
        _series,
    ),
    constructed("pandas.range", pd.RangeIndex, "start stop step name"),
    Kind(
        "pandas.levels",
        (pd.MultiIndex,),
        lambda index: {"levels": Inline(list(map(index.get_level_values, range(index.nlevels))))},
        lambda levels: pd.MultiIndex.from_arrays(levels),
    ),
    Kind(
        "pandas.index",
        (pd.Index,),
        lambda index: {"values": _column(index), "name": index.name},
        lambda values, name: pd.Index(values, values.dtype, name=name, tupleize_cols=False),
        inherits=True,
    ),
    constructed(
        "pandas.categories", pd.Categorical, "codes categories ordered", pd.Categorical.from_codes
    ),
    Kind(
        "pandas.times",
        (pd.arrays.DatetimeArray,),
        _described_times,
        lambda values, zone: pd.DatetimeIndex(values, tz="UTC").tz_convert(zone).array,
        lambda times: times.tz is not None,
    ),
    Kind(
        "pandas.nullable",
        (pd.api.extensions.ExtensionArray,),
        _described_nullable,
        _nullable,
        inherits=True,
    ),
]

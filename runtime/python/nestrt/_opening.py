"""Which kind of table some data is."""

from __future__ import annotations

import importlib
from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any

from nestrt import _native
from nestrt._columns import ArrowData, export_arrow
from nestrt._dicts import Columns
from nestrt._duckdb import DuckDBRelation, DuckDBWithoutPyArrow
from nestrt._libraries import (
    ARROW_DEVICE_PROTOCOLS,
    ARROW_PROTOCOLS,
    is_a,
    is_array,
    pyarrow_if_installed,
    speaks,
)
from nestrt._runtime import Runtime
from nestrt._tables import ArrowProducer, PandasFrame, PolarsFrame, PyArrowTable, Table


def _to_pyarrow(capsules: tuple[object, ...]) -> Any:
    """The table in a device array or a device stream that has turned out to be on the host."""
    pyarrow = importlib.import_module("pyarrow")
    name = _native.arrow_name(capsules[0])  # PyArrow's arrays have none.
    if len(capsules) == 1:
        stream = _native.arrow_host_stream(*capsules)
        values = pyarrow.chunked_array(SimpleNamespace(__arrow_c_stream__=lambda *_, **__: stream))
    else:
        values = pyarrow.array(SimpleNamespace(__arrow_c_device_array__=lambda *_, **__: capsules))
    if not pyarrow.types.is_struct(values.type):
        return pyarrow.table([values], names=[name])
    if values.null_count:
        raise ValueError("the Arrow data cannot be used: whole rows of it are null")
    batches = map(pyarrow.RecordBatch.from_struct_array, getattr(values, "chunks", [values]))
    return pyarrow.Table.from_batches(batches, pyarrow.schema(values.type))


def _is_one_column(data: Any) -> bool:
    is_series = is_a(data, "pandas", "Series") or is_a(data, "polars", "Series")
    return is_series or is_a(data, "pyarrow", "ChunkedArray")


def _not_a_table(data: Any) -> TypeError:
    advice = '; for one column, give {"name": column}, or call rank_axis' if is_array(data) else ""
    return TypeError(f"data must be a dict of arrays or a table, not {type(data).__name__}{advice}")


def _arrow_table(data: Any, runtime: Runtime) -> Table:
    pyarrow = pyarrow_if_installed()
    if is_a(data, "duckdb", "DuckDBPyRelation"):
        return DuckDBRelation(data) if pyarrow else DuckDBWithoutPyArrow(data, runtime)
    if not pyarrow and is_a(data, "pandas", "Series"):  # Its Arrow export would import PyArrow.
        raise _not_a_table(data)
    if pyarrow and not speaks(data, ARROW_DEVICE_PROTOCOLS):
        try:
            return PyArrowTable(pyarrow.table(data))
        except pyarrow.ArrowException as error:
            if not _is_one_column(data):
                raise
            raise _not_a_table(data) from error
    # Only the export tells where the data is, and a stream may not allow a second one.
    capsules = export_arrow(data)
    if pyarrow and _native.arrow_is_on_host(capsules[-1]):
        return PyArrowTable(_to_pyarrow(capsules))
    return ArrowProducer(ArrowData(capsules, runtime))


def table_of(data: Any, runtime: Runtime) -> Table:
    if isinstance(data, Mapping):
        return Columns(data, runtime)
    if is_a(data, "pandas", "DataFrame"):
        return PandasFrame(data)
    if is_a(data, "polars", "DataFrame", "LazyFrame"):
        return PolarsFrame(data)
    if is_a(data, "pyarrow", "Table", "RecordBatch") and data.is_cpu:
        return PyArrowTable(data)
    if not speaks(data, ARROW_PROTOCOLS):
        raise _not_a_table(data)
    return _arrow_table(data, runtime)

"""Each kind of table: how to get a column out, and how to make a table of the kept rows."""

from __future__ import annotations

import importlib
import importlib.util
import sys
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from nestrt._arrays import Array, as_array, as_device_array
from nestrt._columns import ArrowData, Column, column_of, is_a, speaks_arrow
from nestrt._operators import take
from nestrt._runtime import Runtime


class Table(ABC):
    def __init__(self, data: Any, runtime: Runtime) -> None:
        self.data = data
        self.runtime = runtime

    def names(self) -> Collection[Any]:
        return list(self.data.columns)

    def row_count(self) -> int:
        return len(self.data)

    def column(self, name: Any) -> Column:
        return column_of(self.data[name], self.runtime)

    @abstractmethod
    def kept(self, rows: Array, name: str, ranks: Array) -> Any:
        """Those rows, with the ranks as a last column, as the kind of table that came in."""


class Columns(Table):
    def names(self) -> Collection[Any]:
        return list(self.data)

    def row_count(self) -> int:
        return next(map(len, self.data.values()), 0)

    def _take(self, values: Any, rows: Array) -> Any:
        if (on_device := as_device_array(values, self.runtime)) is not None:
            return take(on_device, rows, runtime=self.runtime)
        rows = np.asarray(rows)
        if isinstance(values, list | tuple):
            return [values[row] for row in rows.tolist()]
        if is_a(values, "polars", "Series"):
            return values.gather(rows)
        if is_a(values, "pyarrow", "Array", "ChunkedArray"):
            return _take_from_arrow(values, rows)
        return values.take(rows) if hasattr(values, "take") else self._as_numpy(values)[rows]

    def _as_numpy(self, values: Any) -> Any:
        return np.asarray(as_array(values, self.runtime))

    def kept(self, rows: Array, name: str, ranks: Array) -> dict[Any, Any]:
        return {**{key: self._take(values, rows) for key, values in self.data.items()}, name: ranks}


class PandasFrame(Table):
    def kept(self, rows: Array, name: str, ranks: Array) -> Any:
        frame = self.data.take(rows)
        frame.insert(len(frame.columns), name, ranks)
        return frame


class PolarsFrame(Table):
    def kept(self, rows: Array, name: str, ranks: Array) -> Any:
        return self.data[rows].with_columns(sys.modules["polars"].Series(name, ranks))


def _take_from_arrow(values: Any, rows: Array) -> Any:
    """PyArrow's take, which cannot read views."""
    pyarrow = sys.modules["pyarrow"]
    plain = {
        pyarrow.string_view(): pyarrow.large_string(),
        pyarrow.binary_view(): pyarrow.large_binary(),
    }
    if values.type in plain:
        return values.cast(plain[values.type]).take(rows).cast(values.type)
    return values.take(rows)


class PyArrowTable(Table):
    """A table or a record batch."""

    def names(self) -> Collection[Any]:
        return list(self.data.schema.names)

    def kept(self, rows: Array, name: str, ranks: Array) -> Any:
        columns = [_take_from_arrow(column, rows) for column in self.data.columns]
        table = type(self.data).from_arrays(columns, schema=self.data.schema)
        return table.append_column(name, sys.modules["pyarrow"].array(ranks))


class DuckDBRelation(PyArrowTable):
    """The result of a query, which is kept because a second run may give another order."""

    def kept(self, rows: Array, name: str, ranks: Array) -> Any:
        return sys.modules["duckdb"].from_arrow(super().kept(rows, name, ranks))


class ArrowProducer(Table):
    """Data on a device, or any Arrow data where PyArrow is not installed."""

    def __init__(self, data: Any, runtime: Runtime) -> None:
        super().__init__(ArrowData(data, runtime), runtime)

    def names(self) -> Collection[Any]:
        return list(self.data.fields)

    def row_count(self) -> int:
        return int(self.data.rows)

    def column(self, name: Any) -> Column:
        column: Column = self.data.column(name)
        return column

    def kept(self, rows: Array, name: str, ranks: Array) -> Any:
        raise NotImplementedError(
            "taking rows of Arrow data needs PyArrow, and data on the host; "
            "give `rows` to the table's own library"
        )


def _may_be_on_device(data: object) -> bool:
    return hasattr(data, "__arrow_c_device_array__") or hasattr(data, "__arrow_c_device_stream__")


def table_of(data: Any, runtime: Runtime) -> Table:
    if isinstance(data, Mapping):
        return Columns(data, runtime)
    if is_a(data, "pandas", "DataFrame"):
        return PandasFrame(data, runtime)
    if is_a(data, "polars", "DataFrame"):
        return PolarsFrame(data, runtime)
    if is_a(data, "pyarrow", "Table", "RecordBatch") and data.is_cpu:
        return PyArrowTable(data, runtime)
    if not speaks_arrow(data):
        raise TypeError(f"data must be a dict of arrays or a table, not {type(data).__name__}")
    if _may_be_on_device(data) or not importlib.util.find_spec("pyarrow"):
        return ArrowProducer(data, runtime)
    kind = DuckDBRelation if is_a(data, "duckdb", "DuckDBPyRelation") else PyArrowTable
    return kind(importlib.import_module("pyarrow").table(data), runtime)

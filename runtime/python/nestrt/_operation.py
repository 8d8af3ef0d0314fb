"""One call of an operator: its arrays, brought to where the runtime works, and back."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from nestrt import _native
from nestrt._arrays import (
    TYPES,
    Array,
    DeviceArray,
    address_of,
    as_array,
    empty_on_device,
    stride_of,
    to_device,
)
from nestrt._runtime import Runtime, or_default

INDEX = np.dtype(np.int64)
MASK = np.dtype(np.bool_)


def working_type(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """The operators' type, of 32 or 64 bits, that holds every value of a type."""
    if dtype.kind not in "biuf" or dtype.itemsize > 8:
        raise TypeError(f"operators take booleans, integers and floats, not {dtype}")
    return np.dtype(f"{'i' if dtype.kind == 'b' else dtype.kind}{max(dtype.itemsize, 4)}")


class Operation:
    def __init__(self, operator: str, runtime: Runtime | None) -> None:
        self._operator = operator
        self._runtime = or_default(runtime)
        self._fields: dict[str, int] = {}
        self._arrays: dict[str, Array] = {}
        self._has_device_input = False

    def accept(self, source: Any) -> Array:
        array = as_array(source, self._runtime)
        if np.ma.is_masked(array):
            raise TypeError("operators do not take masked values")
        self._has_device_input |= isinstance(array, DeviceArray)
        return array

    def accept_indices(self, source: Any) -> Array:
        array = self.accept(source)
        if array.dtype.kind not in "iu" and len(array):
            raise TypeError(f"indices and offsets must be integers, not {array.dtype}")
        return array

    def set(self, field: str, value: int) -> None:
        self._fields[f"{self._operator}.{field}"] = value

    def _attach(self, field: str, array: Array) -> None:
        self._arrays[field] = array
        self.set(field, address_of(array))

    def input(self, field: str, array: Array, dtype: np.dtype[Any]) -> None:
        is_packed = stride_of(array) == dtype.itemsize and address_of(array) % dtype.itemsize == 0
        if array.dtype != dtype or not is_packed:
            array = np.array(array, dtype)
        if self._runtime.backend == "cuda" and not isinstance(array, DeviceArray):
            array = to_device(array, runtime=self._runtime)
        self._attach(field, array)

    def values(self, array: Array, dtype: np.dtype[Any] | None = None) -> np.dtype[Any]:
        """Gives the operator its main input, and returns the type that it works in."""
        working = working_type(array.dtype if dtype is None else dtype)
        self.input("in", array, working)
        self.set("type", TYPES[working])
        self.set("count", len(array))
        return working

    def groups(self, offsets: Any) -> Array:
        array = self.accept_indices(offsets)
        if not len(array):
            raise ValueError("offsets must have one more entry than there are groups")
        self.input("groups.offsets", array, INDEX)
        self.set("groups.count", len(array) - 1)
        return array

    def output(self, field: str, dtype: np.dtype[Any], length: int) -> None:
        if self._runtime.backend == "cuda":
            self._attach(field, empty_on_device(dtype, length, self._runtime))
        else:
            self._attach(field, np.empty(length, dtype))

    def run(self) -> None:
        _native.operate(self._runtime._handle, self._operator, self._fields)

    def run_and_count(self) -> int:
        """Runs an operator that says how many results it has."""
        self.output("out_count", INDEX, 1)
        self.run()
        return int(self.scalar("out_count"))

    def scalar(self, field: str, dtype: np.dtype[Any] | None = None) -> Any:
        return np.asarray(self._arrays[field], dtype)[0]

    def result(
        self, field: str, dtype: np.dtype[Any] | None = None, length: int | None = None
    ) -> Array:
        """The start of an output, on the device if an input was."""
        array = self._arrays[field]
        dtype = array.dtype if dtype is None else dtype.newbyteorder("=")
        length = len(array) if length is None else length
        if not isinstance(array, DeviceArray):
            # A short result should not keep a long buffer alive.
            return array[:length].astype(dtype, copy=2 * length < len(array))
        array = replace(array, _length=length)
        if not self._has_device_input:
            return np.asarray(array, dtype)
        if array.dtype == dtype:
            return array
        return to_device(np.asarray(array, dtype), runtime=self._runtime)

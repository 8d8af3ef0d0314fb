"""What the operators are given: arrays of any library, type and shape, and Python's collections."""

from __future__ import annotations

import math
import operator
from array import array as StandardArray
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nestrt._arrays import Array, DeviceArray, as_array, copy_to_device, reshaped
from nestrt._comparing import with_nan
from nestrt._libraries import (
    ARRAY_PROTOCOLS,
    ARROW_PROTOCOLS,
    is_array,
    is_expression,
    is_table,
    speaks,
)
from nestrt._runtime import Runtime, or_default
from nestrt._scalars import OBJECT, key_of
from nestrt._sources import is_a_column_type, values_of
from nestrt._values import Values, from_array, object_array, take_or_blank


@dataclass(frozen=True)
class Operand:
    values: Values  # In row-major order.
    shape: tuple[int, ...]
    literals: list[Any] | None = None  # The Python objects, if it came as such.

    def __len__(self) -> int:
        return len(self.values)

    @property
    def is_plain(self) -> bool:
        """Whether the operators can work on the values themselves, and not on their positions."""
        return self.values.are_numbers and not self.values.has_absent

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.values.stored.dtype

    def ordered(self) -> Array:
        """Numbers in the order of the values, with NaN for the missing ones."""
        self.values.scale.require_order()
        return with_nan(self.values)

    def at(self, positions: Array) -> NDArray[Any]:
        """The values at some positions, where a negative one gives a missing value."""
        return take_or_blank(self.values.elements(), np.asarray(positions))

    def require_one_dimension(self, what: str) -> None:
        if len(self.shape) != 1:
            raise ValueError(f"{what} must have one dimension, not {len(self.shape)}")

    def axis(self, axis: int) -> int:
        """An axis, counted from the first."""
        if not -len(self.shape) <= operator.index(axis) < len(self.shape):
            raise np.exceptions.AxisError(axis, len(self.shape))
        return axis % len(self.shape)

    def lines(self, axis: int) -> tuple[Operand, NDArray[np.int64]]:
        """The operand with an axis moved to the end, and the offsets of the lines along it."""
        moved, axis = self, self.axis(axis)
        if axis != len(self.shape) - 1:
            positions = np.moveaxis(np.arange(len(self)).reshape(self.shape), axis, -1)
            moved = Operand(self.values.take(positions.ravel()), positions.shape)
        return moved, np.arange(math.prod(moved.shape[:-1]) + 1) * moved.shape[-1]


def _flattened(items: list[Any], runtime: Runtime) -> tuple[list[Any], tuple[int, ...]]:
    """Nested lists as one. NumPy would lose the units of times in arrays within them."""
    samples = dict(zip(map(type, items), items, strict=True)).values()
    if not any(isinstance(item, list | tuple | range) or is_array(item) for item in samples):
        return items, (len(items),)
    parts = [operand_of(item, runtime) for item in items]
    if any(part.shape != parts[0].shape for part in parts):
        raise ValueError("the nested lists differ in length")
    rows = (part.literals or part.values.elements() for part in parts)
    return [item for row in rows for item in row], (len(parts), *parts[0].shape)


def _exact_array(items: list[Any]) -> NDArray[Any]:
    """The array that NumPy would make, unless that would round a value or change its kind."""
    types = set(map(type, items))
    if not all(
        issubclass(kind, int | float | complex | str | bytes | np.generic) for kind in types
    ):
        return object_array(items)
    try:
        array = np.array(items)
    except (TypeError, ValueError, OverflowError):
        return object_array(items)
    if array.dtype.kind == "f" and not any(issubclass(t, float | np.floating) for t in types):
        return object_array(items) if items else array  # Integers, whose sum must be exact.
    if types <= {float, bool} or types <= {int, bool}:
        return array
    is_exact = array.dtype.kind == "c" or list(map(key_of, array)) == list(map(key_of, items))
    return array if is_exact else object_array(items)


def _from_python(source: Any, runtime: Runtime, takes_sets: bool) -> Operand:
    if isinstance(source, Mapping) or is_table(source) or is_expression(source):
        raise TypeError(f"an operator takes an array, not {type(source).__name__}")
    if isinstance(source, set | frozenset) and not takes_sets:
        raise TypeError("the result depends on the order of the values, and a set has none")
    shape: tuple[int, ...] = ()
    if isinstance(source, set | frozenset):  # A tuple in a set is one value.
        items, shape = list(source), (len(source),)
    elif isinstance(source, Iterable) and not isinstance(source, str | bytes):
        items, shape = _flattened(list(source), runtime)
    elif key_of(source)[0].startswith(OBJECT):
        raise TypeError(f"an operator takes an array, not {type(source).__name__}")
    else:
        items = [source]
    return Operand(from_array(_exact_array(items)), shape, items)


def operand_of(source: Any, runtime: Runtime, *, takes_sets: bool = False) -> Operand:
    if type(source) is np.ndarray and source.ndim == 1:  # The usual case, in fewer steps.
        return Operand(from_array(source), source.shape)
    is_buffer = isinstance(source, memoryview | bytearray | StandardArray)
    is_foreign = not is_expression(source) and speaks(source, ARRAY_PROTOCOLS + ARROW_PROTOCOLS)
    if is_table(source) or not (is_buffer or is_foreign):
        return _from_python(source, runtime, takes_sets)
    if is_a_column_type(source):
        values = values_of(source, runtime)
        return Operand(values, (len(values),))
    array = as_array(source, runtime)
    return Operand(from_array(reshaped(array, (array.size,))), array.shape)


def to_device(array: Any, *, runtime: Runtime | None = None) -> DeviceArray:
    """Copies an array of numbers to the runtime's CUDA device.

    Operators and tasks use the copy in place, so data that several calls need crosses only once.

    Args:
        array: An array of any shape and strides. The copy is packed, in row-major order.
        runtime: The `Runtime` to use. By default, the one that all calls share.

    Raises:
        NotImplementedError: The runtime is not a CUDA one.
        TypeError: The array does not hold numbers of one type, or has nulls that NaN cannot stand
            for.
    """
    runtime = or_default(runtime)
    if getattr(getattr(array, "dtype", None), "kind", "") == "c":  # For tasks.
        return copy_to_device(array, runtime)
    operand = operand_of(array, runtime)
    numbers = operand.values.stored
    if not operand.is_plain:
        if not operand.values.are_numbers or operand.dtype.kind != "f":
            raise TypeError("a device array must hold numbers of one type, with no mask or null")
        numbers = operand.values.elements()
    return copy_to_device(reshaped(numbers, operand.shape), runtime)

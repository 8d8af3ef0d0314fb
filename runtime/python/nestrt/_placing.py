"""Operators that send each value to a place: put, and the two that count, under NumPy's names."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from nestrt import _reductions
from nestrt._arrays import TYPES, Array, DeviceArray, as_device_array, reshaped
from nestrt._operands import Operand
from nestrt._operation import INDEX, Operation, Place
from nestrt._runtime import Runtime, count
from nestrt._scalars import NUMBERS

# NEST_MAX_ROWS.
MOST_BINS = 2**40


def _target(a: Any, place: Place) -> Array:
    """The caller's own array, with a type that the library can move."""
    if isinstance(a, np.ndarray):
        if np.ma.isMaskedArray(a) or a.dtype.newbyteorder("=") not in TYPES:
            raise TypeError("put writes to an array of booleans, integers or floats, with no mask")
        if not a.flags.writeable:
            raise ValueError("put writes to its array, which is read-only")
        return np.asarray(a)
    array = as_device_array(a, place.runtime)
    if array is None or not array._is_packed:
        raise TypeError("put writes to a NumPy array, or to a packed device array")
    if getattr(a, "__cuda_array_interface__", {}).get("data", (0, False))[1]:
        raise ValueError("put writes to its array, which is read-only")
    return array


def _values_for(target: Array, values: Operand, length: int) -> Array:
    """One value of the target's type for each index. Only a float may be rounded."""
    if not values.is_plain:
        raise TypeError("put takes numbers, and none may be missing")
    if len(values) not in (1, length):
        raise ValueError(f"there are {length} indices and {len(values)} values")
    numbers, dtype = values.values.stored, target.dtype.newbyteorder("=")
    if numbers.dtype != dtype:
        given = np.asarray(numbers)
        with np.errstate(invalid="ignore"):
            numbers = given.astype(dtype)
        if dtype.kind != "f" and not np.array_equal(numbers, given):
            raise ValueError(f"a value does not fit in {dtype}")
    return numbers if len(numbers) == length else np.repeat(np.asarray(numbers), length)


def _apart_from(target: Array, array: Array) -> Array:
    are_on_host = isinstance(target, np.ndarray) and isinstance(array, np.ndarray)
    return np.array(array) if are_on_host and np.may_share_memory(target, array) else array


def put(a: Any, ind: Any, v: Any, *, runtime: Runtime | None = None) -> None:
    """Writes values to the given positions of the flattened array `a`, in place.

    If a position repeats, its last value stays.

    Args:
        a: A writable NumPy array of booleans, integers or floats, or a packed device array.
        ind: The positions. Unlike NumPy's, they must not be negative.
        v: One value for all the positions, or one for each.
        runtime: The `Runtime` to use. By default, the one that all calls share.

    Raises:
        ValueError: A position is out of range, or a value does not fit in the integer type of `a`.
            Nothing has been written.
    """
    place = Place(runtime)
    target, indices = _target(a, place), place.accept_indices(ind).values.stored
    values = _values_for(target, place.accept(v), len(indices))
    flat = reshaped(target, (target.size,))
    call = Operation("scatter", place)
    call.input("in", _apart_from(target, values), values.dtype)
    call.input_indices(_apart_from(target, indices))
    call.input("out", flat, values.dtype)
    call.set("type", TYPES[np.dtype(f"u{values.dtype.itemsize}")])
    call.set("count", len(indices))
    call.set("out_length", target.size)
    call.run()
    if not isinstance(target, DeviceArray) and not np.may_share_memory(call.on_host("out"), target):
        target[...] = call.on_host("out").reshape(target.shape)


def _counts(place: Place, numbers: Array, bins: int, edges: NDArray[Any] | None = None) -> Array:
    call = Operation("histogram", place)
    call.values(numbers)
    call.set("bins", bins)
    if edges is not None:
        call.set_double("lower", edges[0])
        call.set_double("upper", edges[-1])
    call.output("counts", INDEX, bins)
    call.run()
    return call.result("counts")


def bincount(x: Any, *, minlength: int = 0, runtime: Runtime | None = None) -> Array:
    """Counts how often each integer, from 0 up to the greatest in `x`, occurs.

    Args:
        x: A one-dimensional array of integers, none of them negative or missing.
        minlength: The least length of the result, which is filled up with zeros.
        runtime: The `Runtime` to use. By default, the one that all calls share.
    """
    place = Place(runtime)
    operand = place.accept(x)
    operand.require_one_dimension("the array")
    if len(operand) and not (operand.is_plain and operand.dtype.kind in "biu"):
        raise TypeError("bincount counts integers, and none may be missing")
    numbers = operand.values.stored if len(operand) else np.empty(0, INDEX)
    greatest = int(_reductions.max(numbers, runtime=place.runtime)) if len(numbers) else -1
    if greatest >= MOST_BINS:
        raise ValueError(f"the value {greatest} is too large to have a count of its own")
    return _counts(place, numbers, max(greatest + 1, count(minlength, "minlength")))


def _present_numbers(operand: Operand) -> Array:
    values = operand.values
    if operand.is_plain:
        return values.stored
    if not values.scale.meaning.families <= {NUMBERS}:
        raise TypeError(f"histogram counts numbers, not {values.scale.meaning}")
    present = np.arange(len(values)) if values.absent is None else np.flatnonzero(~values.absent)
    return np.asarray(operand.at(present), np.float64)


def _range_of(numbers: Array, runtime: Runtime) -> tuple[float, float]:
    if not len(numbers):
        return 0, 1
    least = float(_reductions.min(numbers, runtime=runtime))
    return (0, 1) if np.isnan(least) else (least, float(_reductions.max(numbers, runtime=runtime)))


def histogram(
    a: Any,
    bins: int = 10,
    range: tuple[float, float] | None = None,
    *,
    runtime: Runtime | None = None,
) -> tuple[Array, Array]:
    """Counts the values of `a` that fall in each of several bins of equal width.

    The last bin includes its end. Missing values, and those outside the range, are left out.

    Args:
        a: An array of numbers, of any shape.
        bins: The number of bins.
        range: Where the first bin begins and the last one ends. By default, at the least and the
            greatest value.
        runtime: The `Runtime` to use. By default, the one that all calls share.

    Returns:
        A tuple of the counts and the `bins + 1` edges.
    """
    place = Place(runtime)
    numbers = _present_numbers(place.accept(a))
    if not count(bins, "bins"):
        raise ValueError("bins must be at least 1")
    lower, upper = map(float, _range_of(numbers, place.runtime) if range is None else range)
    if not -np.inf < lower <= upper < np.inf:
        raise ValueError(f"the range must be finite and ascend, and is {lower} to {upper}")
    margin = 0.5 if lower == upper else 0
    edges = np.linspace(lower - margin, upper + margin, bins + 1)
    return _counts(place, numbers, bins, edges), place.put(edges)

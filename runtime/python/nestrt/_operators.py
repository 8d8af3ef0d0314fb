"""Selecting, sorting and searching, under NumPy's names where it has them.

With `offsets`, an operator works on each of a[offsets[g]:offsets[g + 1]] by itself. Array results
are on the device if an input is. The library takes machine numbers, so for any other values it is
given numbers in the same order, and asked for positions.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any, Literal

import numpy as np
from numpy.typing import DTypeLike

from nestrt._arrays import Array, DeviceArray, reshaped, stride_of
from nestrt._comparing import comparable, with_nan
from nestrt._operands import Operand
from nestrt._operation import INDEX, MASK, Operation, Place
from nestrt._runtime import Runtime, choice, count, flag
from nestrt._scalars import LIST, NUMBERS
from nestrt._values import object_array


def _truth(operand: Operand) -> Array:
    """Numbers that are not zero where the values are true. A missing value is not."""
    if operand.is_plain:
        return operand.values.stored
    present = np.flatnonzero(~np.asarray(operand.values.absent))
    truth = np.zeros(len(operand), MASK)
    truth[present] = operand.at(present).astype(MASK)
    return truth


def _true_positions(place: Place, operand: Operand, dtype: DTypeLike = INDEX) -> Array:
    call = Operation("select", place)
    call.input("mask", _truth(operand), MASK)
    call.set("count", len(operand))
    field = call.output_indices(dtype, len(operand))
    return call.result(field, length=call.run_and_count())


def flatnonzero(a: Any, *, dtype: DTypeLike = np.int64, runtime: Runtime | None = None) -> Array:
    """Returns the positions, in the flattened array, of the values that are not zero.

    Args:
        a: An array of any shape. Its nulls count as zero.
        dtype: The type of the positions: `np.int64` or `np.int32`.
        runtime: The `Runtime` to use. By default, the one that all calls share.
    """
    place = Place(runtime)
    return _true_positions(place, place.accept(a), dtype)


def nonzero(a: Any, *, runtime: Runtime | None = None) -> tuple[Array, ...]:
    """Returns the positions of the values that are not zero, as one array for each dimension.

    Args:
        a: An array of at least one dimension. Its nulls count as zero.
        runtime: The `Runtime` to use. By default, the one that all calls share.
    """
    place = Place(runtime)
    operand = place.accept(a)
    if not operand.shape:
        raise ValueError("nonzero takes an array, not a single value")
    positions = _true_positions(place, operand)
    if len(operand.shape) == 1:
        return (positions,)
    return tuple(map(place.put, np.unravel_index(np.asarray(positions), operand.shape)))


def where(condition: Any, /, *, runtime: Runtime | None = None) -> tuple[Array, ...]:
    """Returns `nonzero(condition)`, as `numpy.where` does when it is given one argument.

    NumPy's form with three arguments is not supported here, though a task may use it.
    """
    return nonzero(condition, runtime=runtime)


def _require_within(indices: Array, length: int) -> None:
    numbers = np.asarray(indices)
    if (outside := numbers[(numbers < 0) | (numbers >= length)]).size:
        raise ValueError(f"the index {outside[0]} is outside an array of {length}")


def _taken(place: Place, operand: Operand, indices: Array, axis: int | None) -> Array:
    """The values at indices of any shape."""
    if axis is not None and len(operand.shape) > 1:
        _require_within(indices, operand.shape[axis])
        positions = np.arange(len(operand)).reshape(operand.shape)
        indices = np.asarray(positions.take(np.asarray(indices, INDEX), axis))
    flat = reshaped(indices, (indices.size,))
    if not operand.is_plain:
        _require_within(flat, len(operand))
        return operand.at(np.asarray(flat, INDEX)).reshape(indices.shape)
    call = Operation("gather", place)
    call.output("out", call.values(operand.values.stored), len(flat))
    call.input_indices(flat)
    call.set("in_count", len(operand))
    call.set("count", len(flat))
    call.run()
    return reshaped(call.result("out", operand.dtype), indices.shape)


def _unwrapped_if_single(array: Array) -> Any:
    return array if array.shape else np.asanyarray(array)[()]


def take(a: Any, indices: Any, axis: int | None = None, *, runtime: Runtime | None = None) -> Any:
    """Returns the values of `a` at the given positions.

    Args:
        a: The array to take from.
        indices: One position, or an array of them. Unlike NumPy's, they must not be negative.
        axis: The axis to take along. None takes from the flattened array.
        runtime: The `Runtime` to use. By default, the one that all calls share.

    Raises:
        ValueError: A position is negative, or beyond the end.
    """
    place = Place(runtime)
    operand, positions = place.accept(a), place.accept_indices(indices)
    axis = None if axis is None else operand.axis(axis)
    taken = _taken(place, operand, reshaped(positions.values.stored, positions.shape), axis)
    return _unwrapped_if_single(taken)


def compress(
    condition: Any, a: Any, axis: int | None = None, *, runtime: Runtime | None = None
) -> Array:
    """Returns the values of `a` at which `condition` is true, in their order.

    Args:
        condition: A boolean for each value of `a` or, with `axis`, for each slice along that axis.
            A null counts as false.
        a: The array to select from.
        axis: The axis along which whole slices are selected. None selects from the flattened array.
        runtime: The `Runtime` to use. By default, the one that all calls share.

    Raises:
        ValueError: The lengths differ.
    """
    place = Place(runtime)
    mask, operand = place.accept(condition), place.accept(a)
    if not mask.values.scale.meaning.families <= {NUMBERS}:
        raise TypeError(f"the condition must hold booleans, not {mask.values.scale.meaning}")
    if axis is not None or mask.shape != operand.shape:
        mask.require_one_dimension("the condition")
    axis = None if axis is None else operand.axis(axis)
    length = len(operand) if axis is None else operand.shape[axis]
    if len(mask) != length:
        raise ValueError(f"the arrays differ in length: {len(mask)} and {length}")
    if not operand.is_plain or axis is not None:
        return _taken(place, operand, _true_positions(place, mask), axis)
    call = Operation("select", place)
    call.input("mask", _truth(mask), MASK)
    call.output("out", call.values(operand.values.stored), length)
    return call.result("out", operand.dtype, call.run_and_count())


def _ends(offsets: Array) -> tuple[int, int]:
    if isinstance(offsets, DeviceArray):
        last = offsets._address + (len(offsets) - 1) * stride_of(offsets)
        ends = replace(offsets, shape=(1,)), replace(offsets, shape=(1,), _address=last)
        return int(ends[0].to_numpy()[0]), int(ends[1].to_numpy()[0])
    return int(offsets[0]), int(offsets[-1])


def _sort(
    wants_values: bool,
    a: Any,
    axis: int | None,
    descending: bool,
    offsets: Any,
    runtime: Runtime | None,
    index_type: DTypeLike = INDEX,
) -> Array:
    place = Place(runtime)
    operand = place.accept(a, takes_sets=wants_values and offsets is None)
    axis = None if axis is None else operand.axis(axis)
    has_lines = axis is not None and len(operand.shape) > 1
    if offsets is not None:
        offsets = place.accept_offsets(offsets, operand)
        # What lies in no group would be left unwritten.
        if _ends(offsets) != (0, len(operand)):
            raise ValueError(
                f"offsets must begin at 0 and end at the array's length, {len(operand)}"
            )
    elif axis is not None and has_lines:
        operand, offsets = operand.lines(axis)
    call = Operation("sort", place)
    call.groups(offsets)
    working = call.values(operand.ordered())
    call.set("direction", flag(descending, "descending"))
    is_direct = wants_values and operand.is_plain
    if is_direct:
        call.output("out", working, len(operand))
    field = "out" if is_direct else call.output_indices(index_type, len(operand))
    call.run()
    result = call.result(field, operand.dtype if is_direct else None)
    if wants_values and not is_direct:
        result = operand.at(result)
    if axis is None or not has_lines:
        return result
    if not wants_values:
        result = np.asarray(result) % max(operand.shape[-1], 1)
    result = reshaped(result, operand.shape)
    is_last = axis == len(operand.shape) - 1
    return place.put(result if is_last else np.moveaxis(np.asanyarray(result), -1, axis))


def sort(
    a: Any,
    axis: int | None = -1,
    *,
    descending: bool = False,
    offsets: Any = None,
    runtime: Runtime | None = None,
) -> Array:
    """Returns a sorted copy of `a`. Equal values keep their order, in both directions.

    Args:
        a: The array to sort. Missing values come last, in both directions.
        axis: The axis to sort along. None sorts the flattened array.
        descending: Whether the greatest value comes first.
        offsets: Divides a one-dimensional `a` into the groups `a[offsets[g]:offsets[g + 1]]`, each
            of which is sorted in its own place. They must begin at 0 and end at `len(a)`.
        runtime: The `Runtime` to use. By default, the one that all calls share.
    """
    return _sort(True, a, axis, descending, offsets, runtime)


def argsort(
    a: Any,
    axis: int | None = -1,
    *,
    descending: bool = False,
    offsets: Any = None,
    dtype: DTypeLike = np.int64,
    runtime: Runtime | None = None,
) -> Array:
    """Returns the positions that would sort `a`. Equal values keep their order, in both directions.

    Args:
        a: The array to sort. Missing values come last, in both directions.
        axis: The axis to sort along. None sorts the flattened array.
        descending: Whether the greatest value comes first.
        offsets: Divides a one-dimensional `a` into the groups `a[offsets[g]:offsets[g + 1]]`, each
            of which is sorted in its own place. They must begin at 0 and end at `len(a)`. The
            results are still positions in the whole of `a`.
        dtype: The type of the positions: `np.int64` or `np.int32`.
        runtime: The `Runtime` to use. By default, the one that all calls share.
    """
    return _sort(False, a, axis, descending, offsets, runtime, dtype)


def top_k(
    a: Any, k: int, *, largest: bool = True, offsets: Any = None, runtime: Runtime | None = None
) -> tuple[Array, ...]:
    """Finds the `k` greatest or least values, the best first, and their positions.

    Of equal values the earlier comes first, and missing values come last.

    Args:
        a: The array to search. If it has several dimensions, each line along its last axis is
            searched by itself.
        k: How many values to keep. If there are fewer, all are kept.
        largest: Whether to keep the greatest values, or else the least.
        offsets: Divides a one-dimensional `a` into the groups `a[offsets[g]:offsets[g + 1]]`, each
            of which keeps its own best `k`.
        runtime: The `Runtime` to use. By default, the one that all calls share.

    Returns:
        A tuple of the values and their positions. With `offsets`, the groups' results follow each
        other, and a third array has the offsets at which they begin and end.
    """
    place = Place(runtime)
    operand = place.accept(a)
    k = min(count(k, "k"), operand.shape[operand.axis(-1)])
    bounds = None if offsets is None else place.accept_offsets(offsets, operand)
    if len(operand.shape) > 1:
        operand, bounds = operand.lines(-1)
    call = Operation("top_k", place)
    groups = call.groups(bounds)
    room = min(groups * k, len(operand))
    call.set("k", k)
    call.set("direction", flag(largest, "largest"))
    call.output("out", call.values(operand.ordered()), room)
    call.output("indices", INDEX, room)
    if bounds is not None:
        call.output("out_offsets", INDEX, groups + 1)
    found = call.run_and_count()
    positions = call.result("indices", length=found)
    best = call.result("out", operand.dtype, found) if operand.is_plain else operand.at(positions)
    if len(operand.shape) > 1:
        shape, in_line = (*operand.shape[:-1], k), np.asarray(positions) % max(operand.shape[-1], 1)
        return reshaped(best, shape), place.put(in_line.reshape(shape))
    return (best, positions) if offsets is None else (best, positions, call.result("out_offsets"))


def unique(
    a: Any,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    *,
    runtime: Runtime | None = None,
) -> Any:
    """Returns the distinct values of the flattened array, in ascending order.

    All missing values count as one, which comes last. Values that have no order, such as objects of
    mixed types, come in the order in which they first occur.

    Args:
        a: An array of any shape.
        return_index: Whether to return the position at which each distinct value first occurs.
        return_inverse: Whether to return, for each value of `a`, its position among the distinct
            values.
        return_counts: Whether to return how often each distinct value occurs.
        runtime: The `Runtime` to use. By default, the one that all calls share.

    Returns:
        The distinct values or, if more is asked for, a tuple that begins with them and goes on in
        the order of the arguments.
    """
    wishes = {
        "indices": flag(return_index, "return_index"),
        "inverse": flag(return_inverse, "return_inverse"),
        "counts": flag(return_counts, "return_counts"),
    }
    place = Place(runtime)
    operand = place.accept(a, takes_sets=not (return_index or return_inverse))
    call = Operation("unique", place)
    call.output("out", call.values(with_nan(operand.values)), len(operand))
    for field, is_wanted in wishes.items():
        if is_wanted or (field == "indices" and not operand.is_plain):
            call.output(field, INDEX, len(operand))
    found = call.run_and_count()
    if operand.is_plain:
        distinct = call.result("out", operand.dtype, found)
    else:
        distinct = operand.at(call.result("indices", length=found))
    extras = [
        reshaped(call.result(field), operand.shape)
        if field == "inverse"
        else call.result(field, length=found)
        for field, is_wanted in wishes.items()
        if is_wanted
    ]
    return (distinct, *extras) if extras else distinct


def _comparing(
    call: Operation, operand: Operand, field: str, others: Operand, *, needs_order: bool
) -> None:
    """Gives an operator two arrays of one type, which compare exactly as the operands do."""
    literals = operand.literals, others.literals
    a, b = comparable(operand.values, others.values, needs_order=needs_order, literals=literals)
    call.input(field, b, call.values(a))
    call.set(f"{field}_count", len(b))


def isin(element: Any, test_elements: Any, *, runtime: Runtime | None = None) -> Array:
    """Returns, in the shape of `element`, whether each of its values is in `test_elements`.

    Numbers of different types are compared exactly. A missing value is never a member.

    Args:
        element: The values to test.
        test_elements: The members, in any order: an array, a list or a set.
        runtime: The `Runtime` to use. By default, the one that all calls share.
    """
    place = Place(runtime)
    operand, call = place.accept(element), Operation("isin", place)
    if LIST in operand.values.scale.meaning.families and isinstance(test_elements, list | tuple):
        test_elements = object_array(test_elements)  # Beside tuples, a tuple is one value.
    _comparing(
        call, operand, "set", place.accept(test_elements, takes_sets=True), needs_order=False
    )
    call.output("mask", MASK, len(operand))
    call.run()
    return reshaped(call.result("mask"), operand.shape)


def searchsorted(
    a: Any,
    v: Any,
    side: Literal["left", "right"] = "left",
    *,
    dtype: DTypeLike = np.int64,
    runtime: Runtime | None = None,
) -> Any:
    """Returns the position at which each value of `v` would be inserted in `a` to keep it sorted.

    Args:
        a: A one-dimensional array in ascending order, with any missing values last.
        v: One value, or an array of them.
        side: Whether a value goes before those that equal it ("left") or after them ("right").
        dtype: The type of the positions: `np.int64` or `np.int32`.
        runtime: The `Runtime` to use. By default, the one that all calls share.
    """
    place = Place(runtime)
    ascending, operand, call = place.accept(a), place.accept(v), Operation("searchsorted", place)
    ascending.require_one_dimension("the sorted array")
    absent = ascending.values.absent
    if absent is not None and (absent[:-1] > absent[1:]).any():
        raise ValueError("the sorted array must have its missing values last")
    _comparing(call, operand, "sorted", ascending, needs_order=True)
    call.set("right", choice(side, ("left", "right"), "side"))
    field = call.output_indices(dtype, len(operand))
    call.run()
    return _unwrapped_if_single(reshaped(call.result(field), operand.shape))

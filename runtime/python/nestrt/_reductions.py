"""Sums, minima and maxima: of a whole array, of its groups or lines, and running."""

from __future__ import annotations

import builtins
import datetime as dt
import decimal
import math
from collections.abc import Callable
from itertools import pairwise
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from nestrt._arrays import TYPES, Array, reshaped
from nestrt._comparing import with_nan
from nestrt._operands import Operand
from nestrt._operation import INDEX, Operation, Place, working_type
from nestrt._runtime import Runtime, choice, flag
from nestrt._scalars import NUMBERS, is_null
from nestrt._scales import Linear
from nestrt._times import DURATION, MONTHS
from nestrt._values import blanked, object_array

Axes = int | tuple[int, ...] | None

# The values of nest_reduction.
REDUCTIONS = ("sum", "min", "max")
# Decimals are added with as many digits as they need.
EXACT = decimal.Context(decimal.MAX_PREC, Emin=decimal.MIN_EMIN, Emax=decimal.MAX_EMAX)


def _reducing(call: Operation, numbers: Array, reduction: str, length: int) -> np.dtype[Any]:
    """Sets up a reduction or a scan, and returns the type that NumPy would give."""
    call.set("reduction", REDUCTIONS.index(reduction))
    working = call.values(numbers)
    widens = reduction == "sum" and working.kind != "f"
    out_type = np.dtype(f"{working.kind}8") if widens else working
    call.set("out_type", TYPES[out_type])
    call.output("out", out_type, length)
    return out_type if widens else numbers.dtype


def _limits(dtype: np.dtype[Any]) -> tuple[int, int]:
    return (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)


def _reduced(place: Place, reduction: str, numbers: Array, offsets: Array | None) -> Array:
    call = Operation("reduce", place)
    dtype = _reducing(call, numbers, reduction, call.groups(offsets))
    call.run()
    if dtype.kind != "b":
        return call.result("out", dtype)
    # An empty group gives a limit of the working type, which is wider.
    return place.put(call.on_host("out").clip(0, 1).astype(dtype))


def _positions(place: Place, reduction: str, numbers: Array, offsets: Array | None) -> Array:
    call = Operation("reduce", place)
    groups = call.groups(offsets)
    _reducing(call, numbers, reduction, groups)
    call.output("indices", INDEX, groups)
    call.run()
    return call.result("indices")


def _scanned(place: Place, reduction: str, numbers: Array, exclusive: bool = False) -> Array:
    call = Operation("scan", place)
    dtype = _reducing(call, numbers, reduction, len(numbers))
    call.set("exclusive", exclusive)
    call.run()
    return call.result("out", dtype)


def _may_overflow(place: Place, numbers: Array) -> bool:
    """Whether any sum of these numbers could be too large for 64 bits."""
    if numbers.dtype.kind == "f":
        return False
    room = 2**64 if numbers.dtype.kind == "u" else 2**63
    if len(numbers) * (_limits(numbers.dtype)[1] + 1) < room:
        return False
    if isinstance(numbers, np.ndarray):
        ends = [numbers.min(initial=0), numbers.max(initial=0)]
    else:
        ends = [np.asarray(_reduced(place, name, numbers, None))[0] for name in ("min", "max")]
    return len(numbers) * builtins.max(abs(int(end)) for end in ends) >= room


def _checked(place: Place, numbers: Array, add: Callable[[Array], Array]) -> Array:
    """The sums that `add` gives. One that has wrapped is off by 2^64, which even floats show."""
    sums = add(numbers)
    if _may_overflow(place, numbers):
        rough = np.asarray(add(np.asarray(numbers, np.float64)))
        if (abs(rough - np.asarray(sums)) > 2.0**63).any():
            raise OverflowError(f"a sum does not fit in {sums.dtype}")
    return sums


def _sums(
    place: Place,
    operand: Operand,
    add: Callable[[Array], Array],
    add_objects: Callable[[list[Any], Any], list[Any]],
) -> Array:
    """Adds machine numbers and durations with `add`, and any other numbers with `add_objects`."""
    values = operand.values
    if operand.is_plain:
        return _checked(place, values.stored, add)
    families = values.scale.meaning.families
    if not (families <= {NUMBERS} or families in ({DURATION}, {MONTHS})):
        raise TypeError(f"only numbers and durations have a sum, not {values.scale.meaning}")
    elements = values.elements()
    if values.are_numbers or (isinstance(values.scale, Linear) and elements.dtype.kind == "m"):
        stored, absent = np.array(values.stored), np.asarray(values.absent)
        stored[absent] = 0
        sums = np.asarray(_checked(place, stored, add))
        if values.are_numbers:
            return sums
        return blanked(sums.view(elements.dtype.newbyteorder("=")), np.asarray(add(absent)) > 0)
    zero = dt.timedelta() if DURATION in families else 0
    items = [item.item() if isinstance(item, np.integer) else item for item in elements.tolist()]
    if values.scale.meaning.float_type is decimal.Decimal:  # pandas fills gaps with a float NaN.
        items = [decimal.Decimal(item) if isinstance(item, float) else item for item in items]
    with decimal.localcontext(EXACT):
        return object_array(add_objects([zero if is_null(i) else i for i in items], zero))


def _reduce_groups(place: Place, reduction: str, operand: Operand, offsets: Array | None) -> Array:
    if reduction != "sum":
        if operand.is_plain:
            return _reduced(place, reduction, operand.values.stored, offsets)
        return operand.at(_positions(place, reduction, operand.ordered(), offsets))

    def add_objects(items: list[Any], zero: Any) -> list[Any]:
        bounds = [0, len(items)] if offsets is None else np.asarray(offsets).tolist()
        if bounds != sorted(bounds) or bounds[0] < 0 or bounds[-1] > len(items):
            raise ValueError("offsets must ascend, and lie within the array")
        return [builtins.sum(items[start:end], zero) for start, end in pairwise(bounds)]

    return _sums(place, operand, lambda x: _reduced(place, "sum", x, offsets), add_objects)


def _merged(operand: Operand, axes: tuple[int, ...]) -> Operand:
    """The operand with several axes as one, which comes last."""
    merged = sorted(map(operand.axis, axes))
    if len(set(merged)) < len(merged):
        raise ValueError(f"an axis is repeated in {axes}")
    kept = [axis for axis in range(len(operand.shape)) if axis not in merged]
    positions = np.arange(len(operand)).reshape(operand.shape).transpose(kept + merged)
    shape = (*positions.shape[: len(kept)], math.prod(positions.shape[len(kept) :]))
    return Operand(operand.values.take(positions.ravel()), shape)


def _reduce(name: str, a: Any, axis: Axes, offsets: Any, runtime: Runtime | None) -> Any:
    place, reduction = Place(runtime), name.removeprefix("arg")
    operand = place.accept(a, takes_sets=name == reduction and offsets is None)
    if isinstance(axis, tuple):
        if name != reduction or offsets is not None:
            raise TypeError("several axes go with sum, min and max, and not with offsets")
        operand, axis = _merged(operand, axis), -1
    shape: tuple[int, ...] = ()
    if offsets is not None:
        operand.axis(axis or 0)
        offsets = place.accept_offsets(offsets, operand)
        shape = (len(offsets) - 1,)
    elif reduction != "sum" and not (
        len(operand) if axis is None else operand.shape[operand.axis(axis)]
    ):
        raise ValueError(f"an empty array has no {reduction}imum")
    elif axis is not None:
        operand, offsets = operand.lines(axis)
        shape = operand.shape[:-1]
    if name == reduction:
        result = _reduce_groups(place, reduction, operand, offsets)
    else:
        result = _positions(place, reduction, operand.ordered(), offsets)
        if len(operand.shape) > 1 and axis is not None:
            result = place.put(np.asarray(result) - offsets[:-1])
    return reshaped(result, shape) if shape else np.asanyarray(result)[0]


def sum(a: Any, axis: Axes = None, *, offsets: Any = None, runtime: Runtime | None = None) -> Any:
    """Returns the sum of the values of `a`.

    Nulls are skipped, but a NaN makes the sum NaN, and a NaT makes it NaT. Integers are added in 64
    bits, and decimals with every digit.

    Args:
        a: An array of numbers or durations.
        axis: The axis or axes to reduce. None reduces the whole array to one value.
        offsets: Divides a one-dimensional `a` into the groups `a[offsets[g]:offsets[g + 1]]`, and
            gives an array with a sum for each.
        runtime: The `Runtime` to use. By default, the one that all calls share.

    Raises:
        OverflowError: A sum of integers or durations does not fit in 64 bits.
    """
    return _reduce("sum", a, axis, offsets, runtime)


def min(a: Any, axis: Axes = None, *, offsets: Any = None, runtime: Runtime | None = None) -> Any:
    """Returns the least value of `a`. Missing values are skipped, as in `numpy.nanmin`.

    Args:
        a: An array of any type that has an order.
        axis: The axis or axes to reduce. None reduces the whole array to one value.
        offsets: Divides a one-dimensional `a` into the groups `a[offsets[g]:offsets[g + 1]]`, and
            gives an array with a result for each. An empty group gives a missing value or, among
            plain integers, the greatest integer of the type.
        runtime: The `Runtime` to use. By default, the one that all calls share.

    Raises:
        ValueError: The array is empty, and no `offsets` are given.
    """
    return _reduce("min", a, axis, offsets, runtime)


def max(a: Any, axis: Axes = None, *, offsets: Any = None, runtime: Runtime | None = None) -> Any:
    """Returns the greatest value of `a`. Missing values are skipped, as in `numpy.nanmax`.

    Args:
        a: An array of any type that has an order.
        axis: The axis or axes to reduce. None reduces the whole array to one value.
        offsets: Divides a one-dimensional `a` into the groups `a[offsets[g]:offsets[g + 1]]`, and
            gives an array with a result for each. An empty group gives a missing value or, among
            plain integers, the least integer of the type.
        runtime: The `Runtime` to use. By default, the one that all calls share.

    Raises:
        ValueError: The array is empty, and no `offsets` are given.
    """
    return _reduce("max", a, axis, offsets, runtime)


def argmin(
    a: Any, axis: int | None = None, *, offsets: Any = None, runtime: Runtime | None = None
) -> Any:
    """Returns the first position of the least value of `a`. Missing values are skipped.

    Args:
        a: An array of any type that has an order.
        axis: The axis along which to search. None gives a position in the flattened array.
        offsets: Divides a one-dimensional `a` into the groups `a[offsets[g]:offsets[g + 1]]`, and
            gives for each a position in the whole of `a`, or -1 if the group is empty.
        runtime: The `Runtime` to use. By default, the one that all calls share.

    Raises:
        ValueError: The array is empty, and no `offsets` are given.
    """
    return _reduce("argmin", a, axis, offsets, runtime)


def argmax(
    a: Any, axis: int | None = None, *, offsets: Any = None, runtime: Runtime | None = None
) -> Any:
    """Returns the first position of the greatest value of `a`. Missing values are skipped.

    Args:
        a: An array of any type that has an order.
        axis: The axis along which to search. None gives a position in the flattened array.
        offsets: Divides a one-dimensional `a` into the groups `a[offsets[g]:offsets[g + 1]]`, and
            gives for each a position in the whole of `a`, or -1 if the group is empty.
        runtime: The `Runtime` to use. By default, the one that all calls share.

    Raises:
        ValueError: The array is empty, and no `offsets` are given.
    """
    return _reduce("argmax", a, axis, offsets, runtime)


def _along(axis: int | None, operand: Operand) -> tuple[tuple[int, ...], int]:
    """The shape of a scan's result, and the axis that it runs along."""
    return ((len(operand),), 0) if axis is None else (operand.shape, operand.axis(axis))


def _accumulated(
    ufunc: np.ufunc, numbers: Array, shape: tuple[int, ...], axis: int
) -> NDArray[Any]:
    """A scan of each line, in row-major order. The library's scan has no groups."""
    return ufunc.accumulate(np.asarray(numbers).reshape(shape), axis).ravel()


def cumsum(
    a: Any, axis: int | None = None, *, exclusive: bool = False, runtime: Runtime | None = None
) -> Array:
    """Returns the running sums of `a`, which are added as in `sum`.

    Args:
        a: An array of numbers or durations. A null adds nothing and, unless the sums are exclusive,
            stays null in the result.
        axis: The axis to run along. None runs through the flattened array.
        exclusive: Whether each sum leaves out the value at its own position, so that the first is
            0.
        runtime: The `Runtime` to use. By default, the one that all calls share.

    Raises:
        OverflowError: A sum of integers or durations does not fit in 64 bits.
    """
    place, exclusive = Place(runtime), flag(exclusive, "exclusive")
    operand = place.accept(a)
    shape, along = _along(axis, operand)

    def add_lines(items: Array, zero: Any = 0) -> NDArray[Any]:
        lines = np.asarray(items).reshape(shape)
        if exclusive and lines.size:
            lines = np.roll(lines, 1, along)
            np.moveaxis(lines, along, 0)[0] = zero
        return _accumulated(np.add, lines, shape, along)

    def add(numbers: Array) -> Array:
        if len(shape) > 1:
            return place.put(add_lines(numbers))
        return _scanned(place, "sum", numbers, exclusive)

    sums = _sums(
        place, operand, add, lambda items, zero: list(add_lines(object_array(items), zero))
    )
    if operand.values.has_absent and not exclusive:
        sums = blanked(np.asarray(sums), operand.values.absent)
    return reshaped(sums, shape)


def _running(reduction: str, a: Any, axis: int | None, runtime: Runtime | None) -> Array:
    place = Place(runtime)
    operand = place.accept(a)
    shape, along = _along(axis, operand)

    def scan(numbers: Array) -> Array:
        if len(shape) == 1:
            return _scanned(place, reduction, numbers)
        ufunc = np.fmin if reduction == "min" else np.fmax
        return place.put(_accumulated(ufunc, numbers, shape, along))

    if operand.is_plain:
        return reshaped(scan(operand.values.stored), shape)
    operand.values.scale.require_order()
    distinct, codes = operand.values.distinct()
    position_of_code = np.full(len(distinct) + 1, -1)
    position_of_code[codes[codes >= 0]] = np.flatnonzero(codes >= 0)
    best = np.asarray(scan(np.where(codes < 0, np.nan, codes)))
    return operand.at(position_of_code[np.nan_to_num(best, nan=-1).astype(INDEX)]).reshape(shape)


def cummin(a: Any, axis: int | None = 0, *, runtime: Runtime | None = None) -> Array:
    """Returns the least value so far at each position, as `numpy.fmin.accumulate` does.

    Args:
        a: An array of any type that has an order. Missing values are skipped.
        axis: The axis to run along. None runs through the flattened array.
        runtime: The `Runtime` to use. By default, the one that all calls share.
    """
    return _running("min", a, axis, runtime)


def cummax(a: Any, axis: int | None = 0, *, runtime: Runtime | None = None) -> Array:
    """Returns the greatest value so far at each position, as `numpy.fmax.accumulate` does.

    Args:
        a: An array of any type that has an order. Missing values are skipped.
        axis: The axis to run along. None runs through the flattened array.
        runtime: The `Runtime` to use. By default, the one that all calls share.
    """
    return _running("max", a, axis, runtime)


def _by_key(place: Place, keys: Array, numbers: Array, reduction: str) -> tuple[Array, Array]:
    call, key_type = Operation("reduce_by_key", place), working_type(keys.dtype)
    call.set("key_type", TYPES[key_type])
    call.input("keys", keys, key_type)
    call.output("out_keys", key_type, len(keys))
    dtype = _reducing(call, numbers, reduction, len(numbers))
    runs = call.run_and_count()
    return call.result("out_keys", keys.dtype, runs), call.result("out", dtype, runs)


def reduce_by_key(
    keys: Any,
    a: Any,
    reduction: Literal["sum", "min", "max"] = "sum",
    *,
    runtime: Runtime | None = None,
) -> tuple[Array, Array]:
    """Reduces `a` over each run of equal neighbours in `keys`.

    A key that occurs in several runs gives several results. To get one for each distinct key, sort
    by the keys first.

    Args:
        keys: A one-dimensional array.
        a: A value for each key.
        reduction: How a run's values are combined, as by `sum`, `min` or `max`.
        runtime: The `Runtime` to use. By default, the one that all calls share.

    Returns:
        A tuple of each run's key and each run's result.
    """
    choice(reduction, REDUCTIONS, "reduction")
    place = Place(runtime)
    labels, operand = place.accept(keys), place.accept(a)
    labels.require_one_dimension("keys")
    operand.require_one_dimension("an array with keys")
    if len(labels) != len(operand):
        raise ValueError(f"the arrays differ in length: {len(labels)} and {len(operand)}")
    numbers, is_plain = operand.values.stored, labels.is_plain and operand.is_plain
    if is_plain and not (reduction == "sum" and _may_overflow(place, numbers)):
        return _by_key(place, labels.values.stored, numbers, reduction)
    starts = np.asarray(_by_key(place, with_nan(labels.values), np.arange(len(labels)), "min")[1])
    reduced = _reduce_groups(place, reduction, operand, np.append(starts, len(labels)))
    return place.put(labels.at(starts)), reduced

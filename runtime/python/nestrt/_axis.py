"""Rank along an axis."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Mapping
from typing import Any, Literal

import numpy as np

from nestrt import _native
from nestrt._arrays import Array, address_of, empty_on_device, reshaped
from nestrt._columns import stored_column
from nestrt._comparing import EXACT_IN_DOUBLE, with_nan
from nestrt._libraries import is_a, is_table
from nestrt._operands import operand_of
from nestrt._query import naming
from nestrt._rules import PCT, RANK, Measure, Missing, Rules, Ties, buckets, rules_of
from nestrt._runtime import Runtime, choice, flag, or_default
from nestrt._scales import Listed
from nestrt._sources import values_of


def _rank_lines(
    a: Any, axis: int | None, descending: bool, rules: Rules, measure: Measure, runtime: Runtime
) -> Array:
    is_column_major = type(a) is np.ndarray and a.flags.f_contiguous and not a.flags.c_contiguous
    if (
        is_column_major and axis is not None
    ):  # As a frame's values are. Its transpose needs no copy.
        mirrored = a.ndim - 1 - operand_of(np.empty((0,) * a.ndim), runtime).axis(axis)
        return np.asarray(_rank_lines(a.T, mirrored, descending, rules, measure, runtime)).T
    operand = operand_of(a, runtime)
    operand.values.scale.require_order()
    shape, place = ((len(operand),), 0) if axis is None else (operand.shape, operand.axis(axis))
    column = stored_column(operand.values)
    out: Array = (
        empty_on_device(np.dtype(np.float64), column.length, runtime)
        if column.on_device
        else np.empty(column.length)
    )
    order = [((column.handle, "a"), int(descending))]
    _native.rank_axis(
        runtime._handle,
        ([], order, [], *rules, 0, column.length, column.on_device),
        (shape[place], math.prod(shape[place + 1 :])),
        measure,
        address_of(out),
    )
    return reshaped(out, shape)


def _machine_values(frame: Any) -> Any:
    """One array of a frame's values, or None if only objects would hold them exactly."""
    dtypes = set(frame.dtypes)
    if len(dtypes) == 1 and all(isinstance(d, np.dtype) and d.kind != "O" for d in dtypes):
        return frame.to_numpy()
    if all(dtype.kind in "biuf" for dtype in dtypes):
        floats = frame.to_numpy(np.float64, na_value=np.nan)
        integers = floats[:, [dtype.kind != "f" for dtype in frame.dtypes]]
        if not (np.abs(integers) >= EXACT_IN_DOUBLE).any():
            return floats
    return None


def _values_across(frame: Any, runtime: Runtime) -> Any:
    """A frame as objects, or as places among the ordered categories that its columns share."""
    if not any(getattr(getattr(d, "pyarrow_dtype", d), "ordered", False) for d in frame.dtypes):
        return frame.astype(object).to_numpy()
    columns = [values_of(column, runtime) for _, column in frame.items()]
    for column in columns:
        column.scale.require_order()
    scales = (column.scale for column in columns)
    orders = [s.keys if isinstance(s, Listed) and s.is_declared else None for s in scales]
    if any(order is None or order != orders[0] for order in orders):
        raise TypeError("to be ranked together, all columns must have the same ordered categories")
    return np.column_stack([np.asarray(with_nan(column)) for column in columns])


def _rank_frame(
    frame: Any, axis: int | None, rank_lines: Callable[[Any, int | None], Array], runtime: Runtime
) -> Array:
    if (values := _machine_values(frame)) is not None:
        return rank_lines(values, axis)
    if axis not in (0, -2):
        return rank_lines(_values_across(frame, runtime), axis)
    ranks = np.empty(frame.shape, order="F")
    for position, (name, column) in enumerate(frame.items()):
        with naming(f"column {name!r}"):
            ranks[:, position] = rank_lines(column, 0)
    return ranks


def _numbered(axis: int | str | None, a: Any) -> int | None:
    if not isinstance(axis, str):
        return axis
    if not is_a(a, "pandas", "DataFrame", "Series"):
        raise TypeError(
            f"axis must be an integer or None, not {axis!r}; only pandas names its axes"
        )
    return choice(axis, ("index", "columns")[: a.ndim], "axis")


def rank_axis(
    a: Any,
    axis: int | Literal["index", "columns"] | None = -1,
    *,
    descending: bool = False,
    k: int | None = None,
    fraction: float | None = None,
    ties: Ties = "first",
    missing: Missing = "drop",
    pct: bool = False,
    ntile: int | None = None,
    runtime: Runtime | None = None,
) -> Any:
    """Ranks each line along an axis of an array by itself, such as each row of a matrix.

    Args:
        a: An array of any shape, or a pandas frame or Series.
        axis: The axis along which values are compared. None ranks the flattened array. The axes of
            a pandas frame are also called "index" and "columns".
        descending: Whether rank 1 goes to the greatest value, or else to the least.
        k: The highest rank to keep, as for `rank`.
        fraction: In the place of `k`, the share of each line to keep, as for `rank`.
        ties: How equal values are ranked, as for `rank`. SciPy's and pandas' default is "average".
        missing: Whether a missing value gets no rank ("drop"), or is ranked "first" or "last".
        pct: Whether to give percentiles in the place of ranks, as `Ranking.aligned` can.
        ntile: If this is given, the result is each value's bucket among this many, as from
            `Ranking.ntile`.
        runtime: The `Runtime` to use. By default, the one that all calls share.

    Returns:
        Floats in the shape of `a`, with NaN for a value that is not kept. A pandas frame or Series
        gives one with the same labels.

    Example:
        >>> nestrt.rank_axis([[0.3, 0.1, 0.3], [0.2, 0.5, 0.4]], ties="average").tolist()
        [[2.5, 1.0, 2.5], [1.0, 3.0, 2.0]]
    """
    runtime, rules = or_default(runtime), rules_of(k, fraction, ties, missing)
    if flag(pct, "pct") and ntile is not None:
        raise ValueError("give pct or ntile, not both")
    measure = PCT if pct else RANK if ntile is None else buckets(ntile)
    is_frame = is_a(a, "pandas", "DataFrame")
    if not is_frame and (is_table(a) or isinstance(a, Mapping)):
        kind = f"{type(a).__module__.partition('.')[0]}.{type(a).__name__}".removeprefix(
            "builtins."
        )
        raise TypeError(
            f"rank_axis takes an array or a pandas frame, not {kind}; "
            "convert it to one, as with to_pandas(), or give one of its columns"
        )
    descending, place = flag(descending, "descending"), _numbered(axis, a)

    def rank_lines(values: Any, along: int | None) -> Array:
        return _rank_lines(values, along, descending, rules, measure, runtime)

    ranks = _rank_frame(a, place, rank_lines, runtime) if is_frame else rank_lines(a, place)
    if is_frame and axis is not None:
        return sys.modules["pandas"].DataFrame(ranks, a.index, a.columns, copy=False)
    if is_a(a, "pandas", "Series"):
        return sys.modules["pandas"].Series(ranks, a.index, name=a.name, copy=False)
    return ranks

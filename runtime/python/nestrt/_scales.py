"""What a column's stored values stand for, which decides how a filter's constant is stored."""

from __future__ import annotations

import datetime as dt
import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from numbers import Rational
from typing import Any, Protocol

import numpy as np

# The values of nest_comparison.
EQUAL, NOT_EQUAL, LESS, LESS_EQUAL, GREATER, GREATER_EQUAL = range(6)

Condition = tuple[int, int | float | bytes]
NEVER: Condition = (EQUAL, math.nan)
ALWAYS: Condition = (GREATER_EQUAL, -math.inf)

NANOSECONDS = {"ns": 1, "us": 10**3, "ms": 10**6, "s": 10**9, "m": 60 * 10**9, "h": 3600 * 10**9}
NANOSECONDS |= {"D": 24 * NANOSECONDS["h"], "W": 7 * 24 * NANOSECONDS["h"]}

NAIVE = "a date or time without a zone"
ZONED = "a time with a zone"
DURATION = "a duration"
TIME_OF_DAY = "a time of day"


class Scale(Protocol):
    def condition(self, comparison: int, value: Any) -> Condition:
        """The same filter, on the stored values."""


def is_missing(value: Any) -> bool:
    """Whether a value is None, or unequal to itself as NaN, NaT and pandas' NA are."""
    same = value == value
    return value is None or not (isinstance(same, bool | np.bool_) and same)


def _between(comparison: int, lower: float, upper: float) -> Condition:
    """The filter for a constant that lies between two neighbouring values."""
    if comparison in (EQUAL, NOT_EQUAL):
        return NEVER if comparison == EQUAL else ALWAYS
    return (LESS_EQUAL, lower) if comparison in (LESS, LESS_EQUAL) else (GREATER_EQUAL, upper)


def _exactly(comparison: int, value: Fraction) -> Condition:
    """The filter for a constant that may be no 64-bit integer and no float."""
    fits = -(2**63) <= value <= 2**64 - 1
    if fits and value.denominator == 1:
        return comparison, value.numerator
    largest = Fraction(np.finfo(float).max)
    near = float(max(-largest, min(value, largest)))
    if near == value:
        return comparison, near
    lower: float = near if near < value else math.nextafter(near, -math.inf)
    upper: float = near if near > value else math.nextafter(near, math.inf)
    if -(2**63) - 1 < value < 2**64:
        lower = max(lower, math.floor(value)) if value > -(2**63) else lower
        upper = min(upper, math.ceil(value)) if value < 2**64 - 1 else upper
    return _between(comparison, lower, upper)


class Plain:
    """Numbers, booleans or text, stored as they are."""

    def condition(self, comparison: int, value: Any) -> Condition:
        if isinstance(value, np.number | np.bool_) and not isinstance(value, np.timedelta64):
            value = value.item()
        if isinstance(value, str):
            return comparison, value.encode()
        if isinstance(value, bytes | float):
            return comparison, value
        if isinstance(value, Decimal) and not value.is_finite():
            return comparison, float(value)
        if isinstance(value, Rational | Decimal) and not isinstance(value, np.timedelta64):
            return _exactly(comparison, Fraction(value))
        raise TypeError(f"it cannot be compared with {value!r}")


def with_fixed_unit(times: Any) -> tuple[Any, str, int]:
    """NumPy's dates or durations, their kind, and the nanoseconds in their unit."""
    unit, count = np.datetime_data(times.dtype)
    kind = NAIVE if times.dtype.kind == "M" else DURATION
    if kind == NAIVE and unit in ("Y", "M", "generic"):
        return with_fixed_unit(times.astype("M8[D]"))
    if unit not in NANOSECONDS:
        raise TypeError(f"{times.dtype} is not a whole number of nanoseconds")
    return times, kind, count * NANOSECONDS[unit]


def _nanoseconds(span: dt.timedelta) -> int:
    # The types of pandas derive from Python's, and add nanoseconds.
    whole = (span.days * 86400 + span.seconds) * 10**6 + span.microseconds
    return 1000 * whole + getattr(span, "nanoseconds", 0)


def _moment(value: Any) -> tuple[str, int] | None:
    """The kind of a time, and its nanoseconds since 1970 or since midnight."""
    if isinstance(value, np.datetime64 | np.timedelta64):
        value, kind, unit = with_fixed_unit(value)
        return kind, int(value.astype(np.int64)) * unit
    if isinstance(value, dt.datetime):
        is_zoned = value.utcoffset() is not None
        epoch = dt.datetime(1970, 1, 1, tzinfo=dt.UTC if is_zoned else None)
        return ZONED if is_zoned else NAIVE, _nanoseconds(value - epoch)
    if isinstance(value, dt.date):
        return NAIVE, _nanoseconds(value - dt.date(1970, 1, 1))
    if isinstance(value, dt.time) and value.tzinfo is None:
        return TIME_OF_DAY, _nanoseconds(dt.datetime.combine(dt.date.min, value) - dt.datetime.min)
    return (DURATION, _nanoseconds(value)) if isinstance(value, dt.timedelta) else None


@dataclass(frozen=True)
class Temporal:
    """Times or durations, stored as integers."""

    kind: str
    unit: int  # In nanoseconds.

    def condition(self, comparison: int, value: Any) -> Condition:
        if is_missing(value):
            return NEVER
        if isinstance(value, str) and self.kind != DURATION:
            value = (dt.time if self.kind == TIME_OF_DAY else dt.datetime).fromisoformat(value)
        moment = _moment(value)
        if moment is None or moment[0] != self.kind:
            raise TypeError(f"it can be compared with {self.kind}, but not with {value!r}")
        return _exactly(comparison, Fraction(moment[1], self.unit))


@dataclass(frozen=True)
class Sorted:
    """Python objects, stored as their positions among the distinct ones in ascending order."""

    values: Sequence[Any]

    def condition(self, comparison: int, value: Any) -> Condition:
        if is_missing(value):
            return NEVER
        position = bisect_left(self.values, value)
        if position < len(self.values) and self.values[position] == value:
            return comparison, position
        return _between(comparison, position - 1, position)


@dataclass(frozen=True)
class Declared:
    """Categories, stored as their positions in a declared order."""

    values: Sequence[Any]

    def condition(self, comparison: int, value: Any) -> Condition:
        if is_missing(value):
            return NEVER
        if value in self.values:
            return comparison, self.values.index(value)
        if comparison not in (EQUAL, NOT_EQUAL):
            raise ValueError(f"{value!r} is not one of its ordered categories")
        return NEVER if comparison == EQUAL else ALWAYS


def arrow_scale(code: str) -> Scale:
    """The scale of an Arrow format."""
    if not code.startswith("t"):
        return Plain()
    family, unit, zone = code[1], code[2], code[4:]
    kinds = {"d": NAIVE, "s": ZONED if zone else NAIVE, "t": TIME_OF_DAY, "D": DURATION}
    return Temporal(kinds[family], NANOSECONDS[unit + "s" if unit in "mun" else unit])

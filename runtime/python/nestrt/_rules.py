"""The arguments that say how to rank and what to give, as the library takes them."""

from __future__ import annotations

import math
from decimal import ROUND_DOWN, Context, Decimal
from numbers import Real
from typing import Any, Literal, NamedTuple

import numpy as np

from nestrt._runtime import choice, count

Ties = Literal["first", "last", "min", "max", "dense", "average"]
Missing = Literal["drop", "first", "last"]

# Each is in the order of its C enumeration.
TIES = ("first", "min", "max", "dense", "average", "last")
MISSING = ("drop", "last", "first")
MEASURE_NAMES = ("rank", "pct", "ntile")

ALL = 2**63 - 1
Measure = tuple[int, int]
RANK, PCT = (0, 0), (1, 0)


class Rules(NamedTuple):
    k: int
    fraction: float  # 0 if there is none.
    ties: int
    missing: int


def _share(fraction: Any) -> float:
    """A fraction as a double, of which the library uses the first 15 decimal digits."""
    if isinstance(fraction, bool) or not isinstance(fraction, Real | Decimal):
        raise TypeError(f"fraction must be a number, not {fraction!r}")
    number: Any = fraction
    if math.isnan(number) or not 0 <= number <= 1:
        raise ValueError(f"fraction must be from 0 to 1, and is {fraction}")
    if isinstance(number, np.float16 | np.float32):  # These have fewer digits that can be trusted.
        number = Context(np.finfo(number.dtype).precision, ROUND_DOWN).create_decimal(str(number))
    return max(float(number), math.ulp(0)) if number else 0.0


def rules_of(k: Any, fraction: Any, ties: Any, missing: Any) -> Rules:
    methods = choice(ties, TIES, "ties"), choice(missing, MISSING, "missing")
    if fraction is None:
        return Rules(ALL if k is None else min(count(k, "k"), ALL), 0.0, *methods)
    if k is not None:
        raise ValueError("give k or fraction, not both")
    share = _share(fraction)
    return Rules(ALL if share else 0, share if share < 1 else 0.0, *methods)


def buckets(n: Any) -> Measure:
    if count(n, "the number of buckets") == 0:
        raise ValueError("the number of buckets must be at least 1")
    return 2, min(int(n), ALL)

"""Rank within groups, and array operators, on the CPU or on a CUDA device."""

from nestrt import _native
from nestrt._arrays import DeviceArray, to_device
from nestrt._operators import (
    argmax,
    argmin,
    argsort,
    compress,
    cummax,
    cummin,
    cumsum,
    flatnonzero,
    isin,
    max,
    min,
    nonzero,
    reduce_by_key,
    searchsorted,
    sort,
    sum,
    take,
    top_k,
    unique,
    where,
)
from nestrt._ranking import Ranking, rank
from nestrt._runtime import Runtime

__version__ = _native.version()

__all__ = [
    "DeviceArray",
    "Ranking",
    "Runtime",
    "argmax",
    "argmin",
    "argsort",
    "compress",
    "cummax",
    "cummin",
    "cumsum",
    "flatnonzero",
    "isin",
    "max",
    "min",
    "nonzero",
    "rank",
    "reduce_by_key",
    "searchsorted",
    "sort",
    "sum",
    "take",
    "to_device",
    "top_k",
    "unique",
    "where",
]

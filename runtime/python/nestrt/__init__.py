"""Ranking within groups, nested tasks and array operators, on the CPU or a CUDA device.

`rank` filters a table, groups it, and keeps the best rows of each group. `task` compiles a NumPy
function that can start more work of its own. The operators, such as `sort` and `unique`, follow
NumPy's names and arguments.

An operator takes NumPy arrays, device arrays, Series and Python's collections. Its array results
are each a `DeviceArray` if an input is on the device, and otherwise a NumPy array. A value is
missing if it is None, NaN, NaT, masked or null.

Any call may raise `TypeError` for an argument of the wrong type, `ValueError` for a bad value or
bad data, `NotImplementedError` for what this machine or back end cannot do, `MemoryError`, and
`RuntimeError` for any other failure of a run. Calls may be made from several threads at once, and
release the GIL while the library works.
"""

from nestrt import _native
from nestrt._arrays import DeviceArray
from nestrt._axis import rank_axis
from nestrt._compiler import CompileError
from nestrt._in_tasks import atomic_add, atomic_max, atomic_min, index, prange, team_array, wait
from nestrt._operands import to_device
from nestrt._operators import (
    argsort,
    compress,
    flatnonzero,
    isin,
    nonzero,
    searchsorted,
    sort,
    take,
    top_k,
    unique,
    where,
)
from nestrt._placing import bincount, histogram, put
from nestrt._ranking import Ranking, rank
from nestrt._reductions import argmax, argmin, cummax, cummin, cumsum, max, min, reduce_by_key, sum
from nestrt._runtime import Runtime
from nestrt._tasks import Task, task

__version__ = _native.version()

__all__ = [
    "CompileError",
    "DeviceArray",
    "Ranking",
    "Runtime",
    "Task",
    "argmax",
    "argmin",
    "argsort",
    "atomic_add",
    "atomic_max",
    "atomic_min",
    "bincount",
    "compress",
    "cummax",
    "cummin",
    "cumsum",
    "flatnonzero",
    "histogram",
    "index",
    "isin",
    "max",
    "min",
    "nonzero",
    "prange",
    "put",
    "rank",
    "rank_axis",
    "reduce_by_key",
    "searchsorted",
    "sort",
    "sum",
    "take",
    "task",
    "team_array",
    "to_device",
    "top_k",
    "unique",
    "wait",
    "where",
]

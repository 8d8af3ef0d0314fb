"""What a Numba user would write for one key of small integers: lists per thread, then a merge."""

# Numba's decorators have no annotations.
# mypy: allow-untyped-decorators

import numpy as np
from numba import njit, prange
from numpy.typing import NDArray

from families.rank.tables import FILTER_ABOVE, Integers, Table
from harness import THREADS

Floats = NDArray[np.float64]


@njit(inline="always")
def insert(best: Floats, rows: Integers, group: int, value: float, row: int) -> None:
    place = best.shape[1] - 1
    while place > 0 and best[group, place - 1] < value:
        best[group, place] = best[group, place - 1]
        rows[group, place] = rows[group, place - 1]
        place -= 1
    best[group, place] = value
    rows[group, place] = row


@njit(parallel=True)
def keep_best(keys: Integers, values: Floats, weights: Floats, groups: int, k: int) -> Integers:
    """No keys make one group, and no weights no filter."""
    best = np.full((THREADS, groups, k), -np.inf)
    rows = np.full((THREADS, groups, k), -1)
    for thread in prange(THREADS):
        own_best, own_rows = best[thread], rows[thread]
        for row in range(len(values) * thread // THREADS, len(values) * (thread + 1) // THREADS):
            group = keys[row] if len(keys) else 0
            if values[row] > own_best[group, k - 1] and (
                len(weights) == 0 or weights[row] > FILTER_ABOVE
            ):
                insert(own_best, own_rows, group, values[row], row)
    all_best, all_rows = best[0], rows[0]
    for merged in prange(groups):
        for other in range(1, THREADS):
            for place in range(k):
                value = best[other, merged, place]
                if value > all_best[merged, k - 1]:
                    insert(all_best, all_rows, merged, value, rows[other, merged, place])
    kept: Integers = all_rows.ravel()
    return kept[kept >= 0]


@njit(parallel=True)
def keep_all(keys: Integers, values: Floats, groups: int) -> Integers:
    ends = np.cumsum(np.bincount(keys, minlength=groups))
    starts = ends.copy()
    rows = np.empty(len(keys), np.int64)
    negated = np.empty(len(keys))
    for row in range(len(keys)):
        place = starts[keys[row]] - 1
        starts[keys[row]] = place
        rows[place] = row
        negated[place] = -values[row]
    for group in prange(groups):
        begin, end = starts[group], ends[group]
        rows[begin:end] = rows[begin:end][np.argsort(negated[begin:end])]
    return rows


def numba_rank(table: Table, groups: int, rows: int | None = None) -> Integers:
    keys = np.asarray(table.numbers("key") if table.keys else (), np.int64)[:rows]
    weights = np.asarray(table.numbers("weight") if table.filtered else (), np.float64)[:rows]
    keys.flags.writeable = weights.flags.writeable = False  # One signature, compiled once.
    if table.k is None:
        return np.asarray(keep_all(keys, table.values[:rows], groups))
    return np.asarray(keep_best(keys, table.values[:rows], weights, groups, table.k))

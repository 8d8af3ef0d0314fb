"""Rank within groups."""

from __future__ import annotations

import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from nestrt import _native
from nestrt._arrays import (
    Array,
    DeviceArray,
    address_of,
    copy_to_device,
    empty_on_device,
    host_view,
)
from nestrt._opening import table_of
from nestrt._query import Query
from nestrt._rules import (
    MEASURE_NAMES,
    PCT,
    RANK,
    Measure,
    Missing,
    Ties,
    buckets,
    rules_of,
)
from nestrt._runtime import Runtime, flag, or_default
from nestrt._tables import Taker

WITH_SIZES = 1
# The CPU sorts all of a table this small, whatever k is, so its sizes come almost free.
ALWAYS_COUNTED_ROWS = 8192


class _Sizes(NamedTuple):
    rows: Array
    ranks: Array  # The same or, under dense ties, the distinct values.


class _Arrays(NamedTuple):
    rows: Array
    ranks: Array
    offsets: Array
    sizes: _Sizes | None


def _run(runtime: Runtime, fields: _native.QueryFields) -> _Arrays:
    owner, row_count, group_count, rows, ranks, offsets, sizes, rank_counts = _native.rank(
        runtime._handle, fields
    )

    def view(address: int, length: int, kind: type = np.int64) -> Array:
        dtype: np.dtype[Any] = np.dtype(kind)
        if fields[-1]:
            return DeviceArray(dtype, (length,), address, (dtype.itemsize,), runtime, owner)
        return host_view(dtype, address, length, owner)

    return _Arrays(
        view(rows, row_count),
        view(ranks, row_count, np.float64),
        view(offsets, group_count + 1),
        _Sizes(view(sizes, group_count), view(rank_counts, group_count)) if sizes else None,
    )


def _count_again(
    runtime: Runtime, fields: _native.QueryFields, earlier: _Arrays, _sources: object
) -> _Sizes:
    """Ranks once more, for the sizes. While `_sources` live, pandas copies before it writes."""
    arrays = _run(runtime, (*fields[:7], WITH_SIZES, *fields[8:]))
    pairs = zip(arrays[:3], earlier[:3], strict=True)
    if arrays.sizes is None or not all(np.array_equal(a, b) for a, b in pairs):
        raise ValueError("the table has changed since it was ranked; rank with sizes=True")
    # A view would keep the second ranking's rows alive.
    rows, ranks = (
        copy_to_device(a, runtime) if isinstance(a, DeviceArray) else a.copy() for a in arrays.sizes
    )
    return _Sizes(rows, ranks)


@dataclass
class _Origin:
    """What a ranking knows of its table and its query."""

    table_rows: int
    index: Any  # Of a pandas frame.
    ties: int
    runtime: Runtime | None
    is_cut: bool
    sizes: _Sizes | Callable[[], _Sizes] | None

    def counted(self) -> _Sizes | None:
        """None if no row was cut, as the ranking then shows its own sizes."""
        if callable(count := self.sizes):
            self.sizes = found = count()
            return found
        if count is None and self.is_cut:
            raise ValueError(
                "this ranking was made with keep_table=False and a k, and so cannot count its "
                "groups now; rank with sizes=True"
            )
        return count


@dataclass(frozen=True, eq=False)
class Ranking:
    """The rows that `rank` kept. Only `rank` makes one: the constructor is private.

    Groups come by ascending key, with a missing key last. Within a group rows come by rank, and
    rows of equal rank in their input order. `len()` gives the number of kept rows.

    `rows` holds their positions in the table, `ranks` their ranks as floats, and `offsets` where
    each group begins among them. Each is a read-only NumPy array, or a `DeviceArray` if a column
    was on the device.
    """

    rows: Array
    """The position in the table of each kept row, counted from 0. They are not index labels."""
    ranks: Array
    """The rank of each kept row within its group, counted from 1, as a float."""
    offsets: Array
    """Where the groups begin and end: group g is `rows[offsets[g]:offsets[g + 1]]`."""
    _names: list[Any] = field(repr=False)
    _take: Taker | None = field(repr=False)
    _origin: _Origin = field(repr=False)

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def sizes(self) -> Array:
        """How many rows each group ranked, before the cut at `k`.

        If `rank` was given a `k` and not `sizes=True`, the first use may rank the table again. That
        raises `ValueError` if the table has changed, or was let go by `keep_table=False`.
        """
        if (counted := self._origin.counted()) is not None:
            return counted.rows
        sizes = np.diff(np.asarray(self.offsets))
        if isinstance(self.offsets, DeviceArray):
            return copy_to_device(sizes, self.offsets._runtime)
        return sizes

    def _beside_rows(self, measure: Measure) -> Any:
        origin, on_device = self._origin, isinstance(self.rows, DeviceArray)
        runtime = or_default(origin.runtime)
        counted = None if measure == RANK else origin.counted()
        out: Array = (
            empty_on_device(np.dtype(np.float64), origin.table_rows, runtime)
            if on_device
            else np.empty(origin.table_rows)
        )
        rows, ranks, offsets = map(address_of, (self.rows, self.ranks, self.offsets))
        _native.align(
            runtime._handle,
            (len(self.rows), len(self.offsets) - 1, origin.table_rows),
            (rows, ranks, offsets, 0 if counted is None else address_of(counted.ranks)),
            on_device,
            origin.ties,
            measure,
            address_of(out),
        )
        if origin.index is None:
            return out
        name = MEASURE_NAMES[measure[0]]
        return sys.modules["pandas"].Series(np.asarray(out), origin.index, name=name, copy=False)

    def aligned(self, *, pct: bool = False) -> Any:
        """Returns the rank of every row, in the table's own order, to serve as a new column.

        Args:
            pct: Whether to give percentiles: each rank divided by its group's size or, under dense
                ties, by the group's number of distinct values.

        Returns:
            A float for each row of the table, which is NaN if the row was not kept. For a pandas
            frame it is a Series with the frame's index, and otherwise an array.

        Raises:
            ValueError: The groups' sizes are needed and can no longer be counted; see `sizes`.
        """
        return self._beside_rows(PCT if flag(pct, "pct") else RANK)

    def ntile(self, n: int) -> Any:
        """Returns the bucket of every row, from 1 to `n`, in the same form as `aligned`.

        Each group is divided into `n` buckets of nearly equal size, as by SQL's NTILE, so 4 gives
        quartiles. Rows that share a rank share a bucket.

        Raises:
            ValueError: The groups' sizes are needed and can no longer be counted; see `sizes`.
        """
        return self._beside_rows(buckets(n))

    def table(self, rank: str = "rank") -> Any:
        """Returns the kept rows, with all the table's columns and a last one for their ranks.

        It is the same kind of table as `rank` was given, or a PyArrow table if that came from a
        library that nestrt does not know. The rows are as they were when they were ranked, even if
        the table has changed since.

        Args:
            rank: The name of the last column.

        Raises:
            ValueError: The table has a column of that name, or `rank` was given `keep_table=False`.
        """
        if self._take is None:
            raise ValueError("this ranking was made with keep_table=False")
        if rank in self._names:
            raise ValueError(f"the table has a column {rank!r}; choose another, as table('place')")
        return self._take(rank, self.ranks)


def rank(
    data: Any,
    by: Any = (),
    order: Any = (),
    where: Any = (),
    *,
    k: int | None = None,
    fraction: float | None = None,
    ties: Ties = "first",
    missing: Missing = "drop",
    sizes: bool = False,
    keep_table: bool = True,
    runtime: Runtime | None = None,
) -> Ranking:
    """Filters a table's rows, groups them, orders each group, and keeps its best `k`.

    Give a column by its name, as an array with a value for each row or, in Arrow, Polars and DuckDB
    tables, by its position. The result is the same on every back end.

    Args:
        data: A dict of arrays, or a table of pandas, Polars, PyArrow, DuckDB or any other producer
            of Arrow data. No thread may change it during the call.
        by: The column to group by, or a list of them. With none, all rows are one group. A missing
            value is a key of its own.
        order: What to order each group by: a column, which ascends; a tuple of a column and "asc"
            or "desc"; a list of those; or a dict from names to directions. Later columns break
            ties. With none, rows are ranked in their input order.
        where: A condition, or a list of conditions, that a row must meet. Each is an array of
            booleans, a Polars expression, or a triple such as `("price", ">", 10)`, `("city", "in",
            values)` or `("price", "is not", None)`. A triple's value may be an array. A missing
            value meets no triple but `"is", None`.
        k: A row is kept if its rank is at most this. None keeps every row.
        fraction: In the place of `k`, the share of each group to keep, from 0 to 1. The number of
            rows is rounded up.
        ties: How equal rows are ranked. For the values 2, 6, 6, 8, "first" gives 1, 2, 3, 4; "last"
            1, 3, 2, 4; "min" 1, 2, 2, 4; "max" 1, 3, 3, 4; "dense" 1, 2, 2, 3; and "average" 1,
            2.5, 2.5, 4.
        missing: Whether a row with no value in the first order column is left out ("drop"), or is
            ranked "first" or "last".
        sizes: Whether to count each group's rows now, even with a `k`. Otherwise the table may be
            ranked again when sizes, percentiles or buckets are first needed.
        keep_table: With False, the ranking copies no rows and holds on to no column of `data`, and
            so has no `Ranking.table`.
        runtime: The `Runtime` to use. By default, the one that all calls share.

    Raises:
        KeyError: The table has no such column.
        TypeError: A column has no order, or cannot be compared with a condition's value.

    Example:
        >>> sales = {"shop": [7, 8, 7, 7], "amount": [1.5, 2.0, 4.0, 3.0]}
        >>> best = nestrt.rank(sales, by="shop", order=("amount", "desc"), k=2)
        >>> best.rows.tolist(), best.offsets.tolist()
        ([2, 3, 1], [0, 2, 3])
    """
    chosen, rules = or_default(runtime), rules_of(k, fraction, ties, missing)
    keeps_table, wants_sizes = flag(keep_table, "keep_table"), flag(sizes, "sizes")
    table = table_of(data, chosen)
    query = Query(table, chosen)
    query.add_keys(by)
    query.add_order(order)
    query.add_filters(where)
    rows, on_device = query.row_count(), query.on_device
    if query.keeps_nothing:
        rules = rules._replace(k=0, fraction=0.0)
    is_cut = 0 < rules.k < rows
    counts = is_cut and (wants_sizes or (rows <= ALWAYS_COUNTED_ROWS and not on_device))
    fields = (query.keys, query.order, query.filters, *rules, WITH_SIZES * counts, rows, on_device)
    arrays = _run(chosen, fields)
    ranked_ties = rules.ties if query.order else 0  # With no order, no rows share a rank.
    origin = _Origin(rows, table.index(), ranked_ties, runtime, is_cut, arrays.sizes)
    if is_cut and not counts and keeps_table:
        origin.sizes = partial(_count_again, chosen, fields, arrays, query.sources)
    taker = table.taker(arrays.rows) if keeps_table else None
    return Ranking(arrays.rows, arrays.ranks, arrays.offsets, table.names(), taker, origin)

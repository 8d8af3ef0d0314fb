"""DuckDB, Polars and NumPy in their fastest forms, each on a table in its own format.

They give row numbers only, with groups in any order and ties broken in any way. With DuckDB 2.0 and
Polars 2.2, window functions, `top_k_by`, whole-table sorts and the streaming engine were no faster.
"""

from collections.abc import Callable

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa

from families.rank.tables import FILTER_ABOVE, Integers, Table
from harness import THREADS, Contender

CheckRows = Callable[[Integers], None]


def duckdb_peer(table: Table, check: CheckRows) -> Contender:
    database = duckdb.connect()
    database.execute(f"SET threads = {THREADS}")
    database.execute("SET preserve_insertion_order = false")
    database.execute("SET perfect_ht_threshold = 22")
    rows = pa.array(np.arange(table.arrow.num_rows))
    database.register("source", table.arrow.append_column("rid", rows))
    database.execute("CREATE TABLE t AS SELECT * FROM source")
    keys = ", ".join(table.keys)
    source = f"t WHERE weight > {FILTER_ABOVE}" if table.filtered else "t WHERE value IS NOT NULL"
    if not keys:
        select = f"SELECT rid FROM {source} ORDER BY value DESC LIMIT {table.k}"
    elif table.k is None:
        select = f"SELECT rid FROM {source} ORDER BY {keys}, value DESC"
    else:
        select = (
            f"SELECT unnest(arg_max(rid, value, {table.k})) AS rid FROM {source} GROUP BY {keys}"
        )
    return Contender(
        "DuckDB",
        lambda: database.execute(f"CREATE OR REPLACE TEMP TABLE answer AS {select}"),
        lambda _: check(np.asarray(database.execute("FROM answer").fetchnumpy()["rid"])),
    )


def polars_peer(table: Table, check: CheckRows) -> Contender:
    plan = pl.DataFrame(table.arrow).with_row_index("rid").lazy()
    if table.filtered:
        plan = plan.filter(pl.col("weight") > FILTER_ABOVE)
    if table.array("value").null_count:
        plan = plan.drop_nulls("value")
    ranked = pl.col("rid").sort_by("value", descending=True)
    if table.keys:
        plan = plan.group_by(table.keys).agg(ranked.head(table.k) if table.k else ranked)
    else:
        plan = plan.sort("value", descending=True).head(table.k or table.arrow.num_rows)

    def check_frame(frame: pl.DataFrame) -> None:
        check((frame["rid"].explode() if table.keys else frame["rid"]).to_numpy())

    return Contender(
        "Polars", lambda: plan.collect(engine="in-memory" if table.keys else "auto"), check_frame
    )


def numpy_best_of_all(table: Table) -> Integers:
    values = table.values
    place = len(values) - (table.k or len(values))
    rows = np.flatnonzero(values >= np.partition(values, place)[place])
    return rows[np.argsort(-values[rows])][: table.k]


def numpy_rank(table: Table) -> Integers:
    values = table.values
    keys = table.numbers("key").view(np.int64)
    if table.filtered:
        rows = np.flatnonzero(table.numbers("weight").view(np.float64) > FILTER_ABOVE)
        rows = rows[np.argsort(values[rows])[::-1]]
    else:
        rows = np.argsort(values)[::-1]
    for name in table.keys[1:]:
        more = table.numbers(name).view(np.int64)
        keys = keys * (more.max() + 1) + more
    packed = keys[rows] << 32 | np.arange(len(rows))
    packed.sort()
    if table.k is not None:
        keep = np.ones(len(packed), dtype=bool)
        keep[table.k :] = (packed[table.k :] ^ packed[: -table.k]) >> 32 != 0
        packed = packed[keep]
    return np.asarray(rows[packed & 0xFFFFFFFF])


def numpy_peer(table: Table, check: CheckRows) -> Contender:
    """For keys that are small integers and not null. Others would need np.unique first."""
    return Contender(
        "NumPy", lambda: (numpy_rank if table.keys else numpy_best_of_all)(table), check
    )

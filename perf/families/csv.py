"""From a CSV file in the page cache (10M rows, 5 columns, 266 MB) to a file of the best rows.

nest-rank's time includes starting its process. The peers are already loaded, write groups in any
order and break ties in any way. Their forms are the fastest found with DuckDB 2.0 and Polars 2.2:
`top_k_by`, `arg_max` of whole rows and QUALIFY were slower.
"""

import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

import duckdb
import numpy as np
import polars as pl

from harness import THREADS, Contender, Result, Settings, race, require

NAMES = ["csv/q8"]
TARGETS = ["nest-rank"]

FULL_ROWS = 10_000_000
QUICK_ROWS = 200_000
ROWS_A_GROUP = 100
K = 2


def make_table(rows: int) -> pl.DataFrame:
    random = np.random.default_rng(8)
    return pl.DataFrame(
        {
            "id4": random.integers(1, 101, rows),
            "id5": random.integers(1, 100_001, rows),
            "id6": random.integers(1, rows // ROWS_A_GROUP + 1, rows),
            "v1": random.integers(1, 6, rows),
            "v3": random.uniform(0, 100, rows).round(6),
        }
    )


def best_rows(table: pl.DataFrame) -> pl.DataFrame:
    """The right answer, by a stable sort in NumPy."""
    keys = table["id6"].to_numpy()
    order = np.lexsort((-table["v3"].to_numpy(), keys))
    ranks = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order]) + 1
    return table[order[ranks <= K]].with_columns(rank=ranks[ranks <= K])


def run_nest_rank(program: Path, source: Path, target: Path) -> None:
    query = ["--by", "id6", "--desc", "v3", "-k", str(K)]
    with target.open("wb") as output:
        command = [str(program), str(source), *query, "--backend", "cpu", "--threads", str(THREADS)]
        subprocess.run(command, stdout=output, check=True)


def polars_window(source: Path, target: Path) -> None:
    rank = pl.col("v3").rank("ordinal", descending=True).over("id6")
    pl.scan_csv(source).filter(rank <= K).collect().write_csv(target)


def polars_gather(source: Path, target: Path) -> None:
    table = pl.read_csv(source)
    best = pl.col("index").sort_by("v3", descending=True).head(K)
    rows = table.select("id6", "v3").with_row_index().group_by("id6").agg(best)
    table[rows["index"].explode()].write_csv(target)


def duckdb_gather(source: Path, target: Path) -> None:
    with duckdb.connect(config={"threads": THREADS, "preserve_insertion_order": False}) as database:
        database.execute("SET perfect_ht_threshold = 22; SET enable_progress_bar = false")
        database.execute("CREATE TEMP TABLE t AS FROM read_csv(?)", [str(source)])
        best = f"SELECT unnest(arg_max(rowid, v3, {K})) FROM t GROUP BY id6"
        database.sql(f"FROM t WHERE rowid IN ({best})").write_csv(str(target))


def run(name: str, settings: Settings) -> Result:
    table = make_table(QUICK_ROWS if settings.quick else FULL_ROWS)
    expected = best_rows(table)
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "q8.csv"), Path(folder, "best.csv")
        table.write_csv(source, float_precision=6)

        def check_peer(_: None) -> None:
            found = pl.read_csv(target)
            values = found.select("id6", "v3").sort("id6", "v3", descending=[False, True])
            require(values.equals(expected.select("id6", "v3")), "it kept the wrong values")
            strangers = found.join(table, on=table.columns, how="anti")
            require(strangers.is_empty(), "it wrote rows that are not in the input")

        def peer(label: str, rank: Callable[[Path, Path], None]) -> Contender:
            return Contender(label, lambda: rank(source, target), check_peer)

        ours = Contender(
            "nest-rank",
            lambda: run_nest_rank(settings.program("nest-rank"), source, target),
            lambda _: require(pl.read_csv(target).equals(expected), "it wrote the wrong rows"),
        )
        peers = [
            peer("DuckDB", duckdb_gather),
            peer("Polars (gather)", polars_gather),
            peer("Polars (window)", polars_window),
        ]
        result = race(name, settings, ours, peers)
        result.notes["MB"] = source.stat().st_size / 1e6
        return result

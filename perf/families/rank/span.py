"""Whether anything in a ranking would hold up many workers."""

import ctypes

import pyarrow as pa

from families.rank.ours import ALL, DESCENDING, Order, Query, Ranking, make_column, make_query
from families.rank.tables import make_table
from harness import Result, Settings, require
from harness.library import shared_runtime

TIED_SHAPES = ("ties", "runs")
TIES_MIN = 1
WORKERS = 64


def measure_query(name: str, query: Query, settings: Settings) -> Result:
    measure = ctypes.CDLL(str(settings.library("perf_rank_span"))).measure_span
    measure.restype = ctypes.c_int64
    expected = Ranking(shared_runtime(settings), query).row_count

    def planned_for(workers: int) -> list[float]:
        times = (ctypes.c_double * 3)()
        require(measure(ctypes.byref(query), workers, times) == expected, "it kept other rows")
        return [1e3 * seconds for seconds in times]

    work, outside, loops = planned_for(WORKERS)
    # Many workers prune less well than one, and have more to merge, so their work is greater.
    others = {"outside loops": outside, "work of one worker": planned_for(1)[0]}
    return Result(name, outside + loops, work, "all its work", "ms", others)


def span_at_64_workers(name: str, shape: str, rows: int, settings: Settings) -> Result:
    """The ratio is how many of 64 workers could be kept busy. span.c tells how it is found."""
    table = make_table("one" if shape in TIED_SHAPES else shape, "", rows)
    query = make_query(table)
    if shape in TIED_SHAPES:
        # One group, in which two thirds of the rows tie. In `runs` a second column parts them.
        arrays = [pa.array((table.values / 2).round()), table.array("value")]
        query.order = (Order * 2)(*(Order(make_column(array), DESCENDING) for array in arrays))
        query.order_count = 2 if shape == "runs" else 1
        query.ties = TIES_MIN
        query.k = ALL
    return measure_query(name, query, settings)

"""Whether anything in a ranking would hold up many workers."""

import ctypes

from families.rank.ours import Ranking, make_query
from families.rank.tables import Table
from harness import Result, Settings, require
from harness.library import shared_runtime


def span_at_64_workers(name: str, table: Table, settings: Settings) -> Result:
    """The ratio is the most that 64 workers could gain. span.c tells how it is found."""
    measure = ctypes.CDLL(str(settings.library("perf_rank_span"))).measure_span
    measure.restype = ctypes.c_int64
    query = make_query(table)
    times = (ctypes.c_double * 3)()
    kept = measure(ctypes.byref(query), times)
    require(kept == Ranking(shared_runtime(settings), query).row_count, "it kept other rows")
    work, outside, loops = (1e3 * seconds for seconds in times)
    return Result(name, outside + loops, work, "all its work", "ms", {"outside loops": outside})

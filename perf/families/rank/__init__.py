"""Ranking within groups: 10M rows in memory, to row numbers."""

import ctypes
import time

import numpy as np

from families.rank.by_hand import numba_rank
from families.rank.checks import Checker
from families.rank.cold import COLD_SHAPES, first_beside_warm
from families.rank.decimals import DECIMAL_SHAPES, DECIMAL_TYPES, decimals_beside_int64
from families.rank.measures import MEASURES, measure_from_python
from families.rank.ours import Ranking, make_query
from families.rank.peers import duckdb_peer, numpy_peer, polars_peer
from families.rank.span import TIED_SHAPES, span_at_64_workers
from families.rank.tables import FULL_ROWS, Table, make_table
from harness import Contender, Result, Settings, Timed, race, require
from harness.library import shared_runtime
from harness.release import VERSION, released_runtime

MAIN_SHAPES = ("q8", "book", "zipf", "tiny", "full")
VARIANTS = ("sparse", "rising", "clustered", "text", "nulls", "twokeys")
SMALL = "rank/small"
NAMES = [
    *(f"rank/{shape}" for shape in (*MAIN_SHAPES, "one")),
    *(f"rank/release/{shape}" for shape in MAIN_SHAPES),
    *(f"rank/cold/{shape}" for shape in COLD_SHAPES),
    *(f"rank/{shape}+{variant}" for variant in VARIANTS for shape in MAIN_SHAPES),
    "rank/q8+longtext",
    SMALL,
    *(f"rank/{measure}" for measure in MEASURES),
    *(f"rank/decimal/{shape}+{variant}" for variant in DECIMAL_TYPES for shape in DECIMAL_SHAPES),
    *(f"rank/span/{shape}" for shape in (*MAIN_SHAPES, "one", *TIED_SHAPES)),
]
TARGETS = ["perf_read_once", "perf_rank_span", "perf-rank-cold", "nestrt_python"]

QUICK_ROWS = 200_000
SMALL_ROWS = 1_000
SMALL_REPEATS = 100
SMALL_KEYS = ("", "rising", "clustered", "twokeys")
READ_ONCE = "read once"


def read_once(table: Table, settings: Settings) -> Contender:
    buffers = [
        buffer for name in table.arrow.column_names for buffer in table.array(name).buffers()
    ]
    words = [np.frombuffer(buffer, np.uint64, buffer.size // 8) for buffer in buffers if buffer]
    addresses = (ctypes.c_void_p * len(words))(*(array.ctypes.data for array in words))
    lengths = (ctypes.c_int64 * len(words))(*map(len, words))
    function = ctypes.CDLL(str(settings.library("perf_read_once"))).read_once
    function.restype = ctypes.c_uint64
    expected = sum(int(array.sum()) for array in words) % 2**64
    return Contender(
        READ_ONCE,
        lambda: function(addresses, lengths, ctypes.c_int64(len(words))),
        lambda total: require(total == expected, "its sum is wrong"),
    )


def numba_by_hand(table: Table, checker: Checker) -> Contender:
    groups = int(table.groups.max()) + 1
    numba_rank(table, groups, rows=100)  # Compiles.
    return Contender("Numba by hand", lambda: numba_rank(table, groups), checker.check_rows)


def repeated(contender: Contender) -> Contender:
    """One call is too short to time."""

    def run_often() -> Timed:
        start = time.perf_counter()
        for _ in range(SMALL_REPEATS):
            answer = contender.run()
        return Timed((time.perf_counter() - start) / SMALL_REPEATS, answer)

    return Contender(contender.name, run_often, contender.check)


def run_small(settings: Settings) -> Result:
    table = make_table("q8", "", SMALL_ROWS)
    checker = Checker(table)
    runtime = shared_runtime(settings)
    query = make_query(table)
    ours = Contender("nestrt", lambda: Ranking(runtime, query), checker.check_ranking)
    peers = [peer(table, checker.check_rows) for peer in (duckdb_peer, polars_peer, numpy_peer)]
    return race(SMALL, settings, repeated(ours), [repeated(peer) for peer in peers], unit="us")


def beside_release(name: str, shape: str, rows: int, settings: Settings) -> Result:
    released, runtime = released_runtime(settings), shared_runtime(settings)
    table = make_table(shape, "", rows)
    checker = Checker(table)
    query = make_query(table)
    ours = Contender("nestrt", lambda: Ranking(runtime, query), checker.check_ranking)
    peer = Contender(f"nestrt {VERSION}", lambda: Ranking(released, query), checker.check_ranking)
    return race(name, settings, ours, [peer], patient=True)


def run(name: str, settings: Settings) -> Result:
    if name == SMALL:
        return run_small(settings)
    shape, _, variant = name.rpartition("/")[2].partition("+")
    rows = QUICK_ROWS if settings.quick else FULL_ROWS
    if shape in MEASURES:
        return measure_from_python(name, shape, rows, settings)
    if name.startswith("rank/release/"):
        return beside_release(name, shape, rows, settings)
    if name.startswith("rank/cold/"):
        return first_beside_warm(name, shape, rows, settings)
    if name.startswith("rank/span/"):
        return span_at_64_workers(name, shape, rows, settings)
    if name.startswith("rank/decimal/"):
        return decimals_beside_int64(name, shape, variant, rows, settings)
    table = make_table(shape, variant, rows)
    checker = Checker(table)
    runtime = shared_runtime(settings)
    query = make_query(table)
    ours = Contender("nestrt", lambda: Ranking(runtime, query), checker.check_ranking)
    peers = [duckdb_peer(table, checker.check_rows), polars_peer(table, checker.check_rows)]
    beside = [read_once(table, settings)]
    if variant in SMALL_KEYS:
        peers.append(numpy_peer(table, checker.check_rows))
    if not variant:
        beside.append(numba_by_hand(table, checker))
    result = race(name, settings, ours, peers, beside)
    result.notes["ours / read once"] = result.ours / result.others[READ_ONCE]
    return result

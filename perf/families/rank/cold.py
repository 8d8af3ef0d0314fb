"""A process's first ranking, with the making of its runtime, beside a later one.

The aim is that it takes at most 1.5 times as long. A virtual machine may hand free pages back to
its host, and touching those again is many times dearer. The best time leaves that out, as each
process gets the pages that the one before it freed; the slowest shows it.
"""

import subprocess
import tempfile

import numpy as np

from families.rank.checks import Checker
from families.rank.ours import ALL, Ranking, make_query
from families.rank.tables import make_table
from harness import Result, Settings, require
from harness.library import shared_runtime

COLD_SHAPES = ("q8", "full")
PROCESSES = 7
QUICK_PROCESSES = 2


def digest(ranking: Ranking) -> int:
    """As `digest` in cold.c."""
    rows, ranks, offsets = (array.astype(np.uint64) for array in ranking.arrays())
    sums = (
        int(np.dot(words, np.arange(1, 2 * len(words), 2, dtype=np.uint64)))
        for words in (rows << np.uint64(32) | ranks, offsets)
    )
    return sum(sums) % 2**64


def first_beside_warm(name: str, shape: str, rows: int, settings: Settings) -> Result:
    table = make_table(shape, "", rows)
    ranking = Ranking(shared_runtime(settings), make_query(table))
    Checker(table).check_ranking(ranking)
    expected = str(digest(ranking))
    command = [str(settings.program("perf-rank-cold")), str(rows), str(table.k or ALL)]
    times = []
    with tempfile.TemporaryFile(buffering=0) as columns:
        table.numbers("key").tofile(columns)
        table.values.tofile(columns)
        for _ in range(QUICK_PROCESSES if settings.quick else PROCESSES):
            columns.seek(0)
            words = subprocess.check_output(command, stdin=columns, text=True).split()
            require(words[3:] == [expected, expected], "a fresh process gave another ranking")
            times.append([1e3 * float(word) for word in words[:3]])
    first, warm, pages = map(min, zip(*times, strict=True))
    others = {"touching the result's pages": pages, "slowest first call": max(times)[0]}
    return Result(name, first, warm, "a warm call", "ms", others, {"first / warm": first / warm})

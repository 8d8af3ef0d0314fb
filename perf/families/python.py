"""What the Python package adds to a call: its peer is nest_rank on the same buffers."""

import importlib
import sys
from typing import Any

import numpy as np

from families.rank import QUICK_ROWS
from families.rank.checks import Checker
from families.rank.ours import Ranking, make_query
from families.rank.tables import FULL_ROWS, make_table
from harness import THREADS, Contender, Result, Settings, race
from harness.library import shared_runtime

NAMES = ["python/q8"]
TARGETS = ["nestrt_python"]


def run(name: str, settings: Settings) -> Result:
    sys.path.insert(0, str(settings.build / "python"))
    nestrt = importlib.import_module("nestrt")
    runtime = nestrt.Runtime("cpu", threads=THREADS)
    table = make_table("q8", "", QUICK_ROWS if settings.quick else FULL_ROWS)
    checker = Checker(table)

    def from_python(label: str, data: Any) -> Contender:
        return Contender(
            label,
            lambda: nestrt.rank(data, ["key"], [("value", "desc")], k=table.k, runtime=runtime),
            lambda result: checker.check_rows(np.asarray(result.rows)),
        )

    c_runtime, query = shared_runtime(settings), make_query(table)
    from_c = Contender("the C call", lambda: Ranking(c_runtime, query), checker.check_ranking)
    arrays = {column: table.numbers(column) for column in ("key", "value")}
    beside = [from_python("from PyArrow", table.arrow)]
    return race(name, settings, from_python("nestrt", arrays), [from_c], beside)

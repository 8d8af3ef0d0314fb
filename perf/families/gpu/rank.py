"""Ranking within groups on CUDA, beside two flat CUB pipelines and plain dynamic parallelism."""

import functools
import json
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from families.rank.tables import FILTER_ABOVE, FULL_ROWS, SHAPES, Table, make_table
from harness import Result, Settings, Unavailable, require

MEASURES = ("bytes", "instructions", "launches", "time")
NAMES = [f"gpu/{measure}/{shape}" for shape in SHAPES for measure in MEASURES]
TARGETS = ["perf_gpu"]

OURS = "nestrt"
FLAT = ("two-sorts", "segmented-sort")
CHILD_GRIDS = "child-grids"

SIMULATED_ROWS = 1_000_000
QUICK_ROWS = 20_000
TIMED_ROUNDS = 10
# The test suite runs the simulator's checks. They change no count, and are slow.
UNCHECKED = ("--no-race-check", "--no-uninit-check")


def right_answer(table: Table) -> dict[str, NDArray[np.generic]]:
    rows = np.lexsort((-table.values, table.groups))
    if table.filtered:
        rows = rows[np.greater(table.numbers("weight"), FILTER_ABOVE)[rows]]
    groups = table.groups[rows]
    ranks = np.arange(1, len(rows) + 1) - np.searchsorted(groups, groups)
    kept = ranks <= (table.k or len(rows))
    offsets = np.append(np.flatnonzero(ranks[kept] == 1), kept.sum())
    return {
        "rows": rows[kept],
        "ranks": ranks[kept].astype(np.float64),
        "offsets": offsets,
    }


class Problem:
    """A table on disk, for perf_gpu_rank."""

    def __init__(self, shape: str, rows: int, settings: Settings) -> None:
        table = make_table(shape, "", rows)
        self.program = settings.program("perf_gpu_rank")
        self.directory = tempfile.TemporaryDirectory()
        self.folder = Path(self.directory.name)
        self.k = table.k or rows
        self.answer = right_answer(table)
        for name in table.arrow.column_names:
            table.numbers(name).tofile(self.folder / name)

    def solve(self, contender: str, rounds: int, prefix: Sequence[str | Path] = ()) -> str:
        command = [
            *prefix,
            self.program,
            contender,
            self.folder,
            str(self.k),
            str(rounds),
        ]
        done = subprocess.run(command, check=False, text=True, capture_output=True)
        require(done.returncode == 0, f"{contender} failed: {done.stderr.strip()}")
        for name, expected in self.answer.items():
            found = np.fromfile(self.folder / name, expected.dtype)
            require(np.array_equal(found, expected), f"{contender}: its {name} are wrong")
        return done.stdout


@functools.lru_cache(maxsize=1)
def simulated_problem(shape: str, settings: Settings) -> Problem:
    return Problem(shape, QUICK_ROWS if settings.quick else SIMULATED_ROWS, settings)


@functools.cache
def counts(shape: str, contender: str, settings: Settings) -> dict[str, float]:
    """Of the whole process, so ours include starting the runtime."""
    problem = simulated_problem(shape, settings)
    path = problem.folder / "stats.json"
    problem.solve(contender, 1, [settings.program("nest-sim"), *UNCHECKED, "--stats", path])
    stats = json.loads(path.read_text())
    return {
        "bytes": stats["global_bytes"],
        "instructions": stats["warp_instructions"],
        "launches": stats["host_launches"] + stats["device_launches"],
    }


def gpu_milliseconds(shape: str, settings: Settings) -> dict[str, float]:
    if subprocess.run([settings.program("perf_gpu_rank")], check=False).returncode != 0:
        raise Unavailable("there is no GPU")
    problem = Problem(shape, QUICK_ROWS if settings.quick else FULL_ROWS, settings)
    contenders = (OURS, *FLAT, CHILD_GRIDS)
    return {each: 1e3 * float(problem.solve(each, TIMED_ROUNDS)) for each in contenders}


def run(name: str, settings: Settings) -> Result:
    _, measure, shape = name.split("/")
    if not settings.program("perf_gpu_rank").exists():
        raise Unavailable("there is no CUDA toolkit")
    if measure == "time":
        figures = gpu_milliseconds(shape, settings)
    else:
        contenders = (OURS, *FLAT, CHILD_GRIDS) if measure == "launches" else (OURS, *FLAT)
        figures = {each: counts(shape, each, settings)[measure] for each in contenders}
    ours = figures.pop(OURS)
    peer = CHILD_GRIDS if measure == "launches" else min(figures, key=figures.__getitem__)
    unit = "ms" if measure == "time" else measure
    return Result(name, ours, figures.pop(peer), peer, unit, figures)

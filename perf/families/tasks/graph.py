"""Running a graph of tiny nodes that is already built, beside oneTBB's flow graph."""

import subprocess
from functools import partial

from harness import THREADS, Contender, Result, Settings, Timed, race, require
from harness.peers import peer_name

PROGRAM = "perf-graph-latency"
# The grid is a wavefront: each node waits for the one above it and the one to its left.
CASES = {
    "tasks/latency/graph": ("grid", 1_000),
    "tasks/latency/graph+chain": ("chain", 1_000),
    "tasks/latency/graph+fan": ("fan", 1_000),
    "tasks/latency/graph+large": ("grid", 100_000),
}
NAMES = list(CASES)
TARGETS = [PROGRAM]

NODE_RUNS = 1_000_000
QUICK_NODE_RUNS = 200_000


def measure(settings: Settings, contender: str, shape: str, nodes: int) -> Timed:
    runs = (QUICK_NODE_RUNS if settings.quick else NODE_RUNS) // nodes
    command = [settings.program(PROGRAM), contender, shape, nodes, runs, THREADS]
    seconds, checksum = subprocess.check_output([str(word) for word in command], text=True).split()
    return Timed(float(seconds), checksum)


def run(name: str, settings: Settings) -> Result:
    shape, nodes = CASES[name]
    expected = measure(settings, "serial", shape, nodes).answer

    def contender(label: str, word: str) -> Contender:
        return Contender(
            label,
            partial(measure, settings, word, shape, nodes),
            lambda checksum: require(checksum == expected, "its checksum is wrong"),
        )

    tbb = peer_name(settings, "tbb")
    peers = [
        contender(f"{tbb} flow graph", "tbb"),
        contender(f"{tbb} lightweight flow graph", "tbb-lightweight"),
    ]
    return race(name, settings, contender("nestrt", "nestrt"), peers, unit="us")

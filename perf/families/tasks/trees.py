"""Trees of tiny tasks, and one small run at a time, beside oneTBB and the two OpenMP runtimes."""

import os
import subprocess
from dataclasses import dataclass
from functools import partial

from harness import THREADS, Contender, Result, Settings, Timed, race, require
from harness.peers import peer_name

PEERS = ("tbb", "openmp", "libomp")


@dataclass(frozen=True)
class Case:
    work: str
    size: int
    answer: int
    peers: tuple[str, ...]
    unit: str = "ms"


CASES = {
    "tasks/fib": Case("fib", 35, 9_227_465, ("tbb",)),
    "tasks/uts-t1": Case("uts-t1", 0, 4_130_071, PEERS),
    "tasks/uts-t3": Case("uts-t3", 0, 4_112_897, PEERS),
    "tasks/latency/run": Case("latency", 64, 64, ("tbb",), "us"),
}
QUICK_FIB = Case("fib", 30, 832_040, ("tbb",))
NAMES = list(CASES)
TARGETS = [f"perf-tasks-{program}" for program in ["nestrt", "serial", *PEERS]]


def measure(settings: Settings, program: str, case: Case, threads: int) -> Timed:
    command = [settings.program(f"perf-tasks-{program}"), threads, case.work, case.size]
    environment = os.environ | {"NESTRT_BACKEND": "cpu"}
    output = subprocess.check_output([str(word) for word in command], text=True, env=environment)
    seconds, answer = output.split()
    return Timed(float(seconds), int(answer))


def run(name: str, settings: Settings) -> Result:
    case = QUICK_FIB if settings.quick and name == "tasks/fib" else CASES[name]

    def contender(label: str, program: str, threads: int = THREADS) -> Contender:
        return Contender(
            label,
            partial(measure, settings, program, case, threads),
            lambda answer: require(answer == case.answer, f"it gave {answer}"),
        )

    beside = []
    if case.work == "fib":
        beside = [contender("one thread", "nestrt", 1)]
    elif case.work != "latency":
        beside = [contender("serial", "serial")]
    peers = [contender(peer_name(settings, program), program) for program in case.peers]
    # A speed-up needs a moment at which the machine gives each thread a whole core.
    ours = contender("nestrt", "nestrt")
    result = race(name, settings, ours, peers, beside, case.unit, patient=True)
    for alone in beside:
        result.notes["speed-up"] = result.others[alone.name] / result.ours
    return result

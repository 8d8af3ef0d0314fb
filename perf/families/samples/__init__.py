"""The samples' own tasks at full size, beside programs in OpenMP and oneTBB."""

import subprocess
from dataclasses import dataclass
from functools import partial

from harness import THREADS, Contender, Result, Settings, Timed, race, require
from harness.peers import peer_name


@dataclass(frozen=True)
class Case:
    sample: str
    sizes: str
    quick_sizes: str
    repeats: int
    unit: str = "ms"
    peers: tuple[str, ...] = ("openmp",)


# A peer is a runtime, and after a hyphen the way in which it is used, if it has several.
WAYS = {"": "", "rows": ", by rows", "pixels": ", every pixel"}
BOTH = ("openmp", "tbb")

CASES = {
    "samples/book": Case("book", "1000000 2500 50 score", "50000 250 50 score", 3),
    "samples/book+input-order": Case("book", "1000000 2500 50 input", "50000 250 50 input", 3),
    "samples/norms": Case("norms", "1000000", "100000", 5),
    "samples/lattice": Case("lattice", "420 180", "420 180", 300, "us"),
    "samples/jacobi": Case("jacobi", "1024 1000", "128 10000", 2, peers=BOTH),
    "samples/jacobi+small": Case("jacobi", "256 5000", "64 1000", 2, peers=BOTH),
    "samples/knapsack": Case("knapsack", "64 3 20", "64 10 5", 2, peers=BOTH),
    "samples/align": Case("align", "16000 16000", "4000 4000", 2, peers=(*BOTH, "openmp-rows")),
    "samples/mandelbrot": Case(
        "mandelbrot", "2048 512", "512 256", 1, peers=(*BOTH, "openmp-pixels")
    ),
}
NAMES = list(CASES)
TARGETS = sorted({f"perf-sample-{case.sample}" for case in CASES.values()})


def measure(settings: Settings, case: Case, contender: str) -> Timed:
    program = settings.program(f"perf-sample-{case.sample}")
    sizes = case.quick_sizes if settings.quick else case.sizes
    command = [str(program), contender, str(THREADS), str(case.repeats), *sizes.split()]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    require(done.returncode == 0, f"{contender}: status {done.returncode}: {done.stderr.strip()}")
    return Timed(float(done.stdout), None)


def run(name: str, settings: Settings) -> Result:
    case = CASES[name]

    def contender(label: str, word: str) -> Contender:
        # The program checks its own answer, every time.
        return Contender(label, partial(measure, settings, case, word), lambda _: None)

    def peer(word: str) -> Contender:
        runtime, _, way = word.partition("-")
        return contender(peer_name(settings, runtime) + WAYS[way], word)

    peers = [peer(word) for word in case.peers]
    ours = contender("nestrt", "nestrt")
    return race(name, settings, ours, peers, unit=case.unit, patient=True)

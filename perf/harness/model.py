"""What a benchmark is given, and what it gives back."""

import os
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

THREADS = 2
ROOT = Path(__file__).resolve().parents[2]


class WrongAnswer(Exception):
    """A contender's answer failed its check."""


class Unavailable(Exception):
    """This machine cannot run the benchmark. The message says why."""


def require(holds: object, message: str) -> None:
    if not holds:
        raise WrongAnswer(message)


def run_cmake(*arguments: str) -> None:
    done = subprocess.run(
        ["cmake", *arguments], cwd=ROOT, check=False, text=True, capture_output=True
    )
    if done.returncode != 0:
        sys.exit(f"{done.stdout}{done.stderr}perf/run.sh: the build failed")


def build_targets(directory: Path, targets: set[str]) -> None:
    jobs = str(len(os.sched_getaffinity(0)))
    run_cmake("--build", str(directory), "--parallel", jobs, "--target", *sorted(targets))


@dataclass(frozen=True)
class Settings:
    build: Path
    quick: bool  # Small inputs and few rounds: a check that all works, not a measurement.

    def program(self, name: str) -> Path:
        return self.build / "bin" / name

    def library(self, name: str) -> Path:
        return self.build / "lib" / f"lib{name}.so"


@dataclass
class Result:
    """Less is better, in any unit."""

    name: str
    ours: float
    peer: float
    peer_name: str
    unit: str
    others: dict[str, float] = field(default_factory=dict)  # In the same unit.
    notes: dict[str, float | str] = field(default_factory=dict)

    @property
    def ratio(self) -> float:
        return self.peer / self.ours

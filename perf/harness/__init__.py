"""What the families of benchmarks share."""

from harness.measure import Contender, Timed, race
from harness.model import THREADS, Result, Settings, Unavailable, WrongAnswer, require

__all__ = [
    "THREADS",
    "Contender",
    "Result",
    "Settings",
    "Timed",
    "Unavailable",
    "WrongAnswer",
    "race",
    "require",
]

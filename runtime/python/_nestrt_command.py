"""Starts the nest-rank program that the package carries, without the cost of importing NumPy."""

import os
import signal
import sys
from pathlib import Path


def main() -> None:
    # Python ignores these, and the program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    program = Path(__file__).parent / "nestrt" / "bin" / "nest-rank"
    os.execv(program, ["nest-rank", *sys.argv[1:]])

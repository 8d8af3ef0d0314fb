"""The last release's library, built from this repository's history, to be timed as a peer."""

import shutil
import subprocess
import sys
from functools import cache

from harness.library import Runtime, shared_runtime
from harness.model import ROOT, Settings, Unavailable, build_targets, run_cmake

VERSION = "0.1.0"
COMMIT = "bdc9cc0757d9bc870aab93517469d3e1eb36a192"
LEFT_OUT = ("CUDA", "MPI", "PYTHON", "TESTS", "SAMPLES")


def read_archive() -> bytes:
    if not shutil.which("git"):
        raise Unavailable(f"building {VERSION} needs git")
    done = subprocess.run(["git", "archive", COMMIT], cwd=ROOT, check=False, capture_output=True)
    if done.returncode != 0:
        reason = done.stderr.decode(errors="replace").strip()
        raise Unavailable(f"{VERSION} is built from commit {COMMIT[:7]}, but git says: {reason}")
    return done.stdout


@cache
def released_runtime(settings: Settings) -> Runtime:
    source = settings.build / f"release-{COMMIT[:7]}"
    released = Settings(source / "build", settings.quick)
    if not released.library("nestrt").exists():
        archive = read_archive()
        print(f"Building nestrt {VERSION} in {source}", file=sys.stderr)
        source.mkdir(exist_ok=True)
        subprocess.run(["tar", "-xf", "-"], input=archive, cwd=source, check=True)
        choices = ["-DCMAKE_BUILD_TYPE=Release", *(f"-DNESTRT_{name}=OFF" for name in LEFT_OUT)]
        run_cmake("-S", str(source), "-B", str(released.build), *choices)
        build_targets(released.build, {"nestrt"})
    # The two share a SONAME, and a module that is loaded later gets whichever came first.
    shared_runtime(settings)
    return Runtime(released)

"""The waves that a deep, narrow tree takes, beside the one a level that plain launches would."""

import json
import os
import subprocess
import tempfile
from pathlib import Path

from harness import Result, Settings, Unavailable, require

NAMES = ["gpu/waves/uts-t3"]
TARGETS = ["perf_gpu"]

NODES = 4_112_897
DEPTH = 1_572


def run(name: str, settings: Settings) -> Result:
    simulator = settings.program("nest-sim")
    if not simulator.exists():
        raise Unavailable("this build has no CUDA back end")
    with tempfile.TemporaryDirectory() as folder:
        stats = Path(folder) / "stats.json"
        command = [simulator, "--no-race-check", "--no-uninit-check", "--stats", stats]
        command += [settings.program("perf-tasks-cuda"), "1", "uts-t3", "0"]
        environment = os.environ | {"NESTRT_BACKEND": "cuda"}
        output = subprocess.check_output([str(word) for word in command], env=environment)
        kernels = json.loads(stats.read_text())["kernels"]
    require(int(output.split()[1]) == NODES, "the count of nodes is wrong")
    waves = sum(kernel["launches"] for kernel in kernels if "uts_visit" in kernel["name"])
    return Result(name, waves, DEPTH, "a wave a level", "waves")

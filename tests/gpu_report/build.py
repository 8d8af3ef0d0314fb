"""Builds what the chosen parts run, and nothing else."""

from __future__ import annotations

import math
import os
import sys
import time
from collections.abc import Sequence

from gpu_report import ROOT, bundle
from gpu_report.report import Report, Result
from gpu_report.runner import Command, Failed, Runner


def configure_command(runner: Runner) -> Command:
    settings = {
        "CMAKE_BUILD_TYPE": "Release",
        "CMAKE_CUDA_COMPILER": runner.machine.nvcc,
        "CMAKE_CUDA_ARCHITECTURES": runner.machine.architecture,
        "NESTRT_CUDA": "ON",
        "NESTRT_GPU_REPORT": "ON",
        "Python_EXECUTABLE": sys.executable,
        **dict.fromkeys(["NESTRT_TESTS", "NESTRT_INSTALL", "NESTRT_MPI"], "OFF"),
    }
    if os.environ.get("CI"):  # As in tests/run.sh, whose objects a compiler cache then has.
        settings["NESTRT_WERROR"] = "ON"
    if bundle.FOLDER.exists():
        settings["CMAKE_PREFIX_PATH"] = bundle.FOLDER
        for language in "C", "CXX":
            settings[f"CMAKE_{language}_STANDARD_INCLUDE_DIRECTORIES"] = bundle.FOLDER / "include"
    definitions = [f"-D{name}={value}" for name, value in settings.items()]
    # --fresh forgets where another machine, or a run without the bundle, found things.
    return ["cmake", "--fresh", "-G", "Ninja", "-S", ROOT, "-B", runner.build, *definitions]


def errors_in(output: str) -> str:
    """Ninja goes on after a failure, so the end of its output may say nothing of it."""
    lines = output[max(0, output.find("FAILED:")) :].splitlines()
    return "\n".join(line[:400] for line in lines[:40]) if "FAILED:" in output else output


def build(runner: Runner, report: Report, parts: Sequence[str]) -> None:
    """After a failure, the parts run whatever was built."""
    print(f"Building in {runner.build}", flush=True)
    began = time.monotonic()
    # A program from an earlier build must not stand in for one that fails to build now.
    for program in runner.build.glob("bin/*"):
        program.unlink()
    targets = [f"gpu-report-{part}" for part in parts]
    targets += ["nest-sim"] if runner.machine.is_simulated else []
    compile_all = ["ninja", "-C", runner.build, "-k", 0, "-j", runner.machine.cores, *targets]
    for step, command in ("cmake", configure_command(runner)), ("ninja", compile_all):
        try:
            runner.run(command, patience=math.inf).require_success()
        except Failed as failure:
            report.add("build", Result(step, False, str(failure), errors_in(failure.output)))
            break
    seconds = time.monotonic() - began
    report.finish("build", seconds)
    if report.shows_times:
        report.note("Build", f"{seconds:.0f} s")

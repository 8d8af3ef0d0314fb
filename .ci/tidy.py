"""Runs clang-tidy on the files named on standard input.

Usage: tidy.py [CLANG_TIDY_OPTION]... BUILD_DIRECTORY...

Each file is checked once, with the first command that the builds have for it. A file that no build
compiles, such as a test's consumer, is checked with the public headers alone. Headers are checked
through the files that include them.
"""

import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

Commands = dict[str, dict[str, str]]

DATABASE = Path("build/lint-commands")
OPTIONS = [word for word in sys.argv[1:] if word.startswith("--")]
PUBLIC_FLAGS = ["-Iinclude", "-Iruntime"]
TOLERATE_GCC_FLAGS = [
    "--extra-arg=-Wno-unknown-warning-option",
    "--extra-arg=-Wno-unused-command-line-argument",
]
# Debian's clang-tidy is too old to parse CUDA's headers, so lint.sh installs a newer one.
CUDA_CLANG_TIDY = ["build/lint-venv/bin/clang-tidy", "--config-file=.ci/clang-tidy-cuda.yaml"]
# CUB's scan takes sizeof(void) for an output iterator. nvcc allows that and clang does not, but the
# checks still run, and clang-tidy has no way to turn off a compiler's error.
CUB_ERROR = re.compile(
    r"/cub/.*error: invalid application of 'sizeof' to an incomplete type 'void'"
)


def gather_commands(builds: list[str]) -> Commands:
    commands: Commands = {}
    for build in builds:
        for command in json.loads((Path(build) / "compile_commands.json").read_text()):
            commands.setdefault(command["file"], command)
    return commands


def find_toolkit(commands: Commands) -> Path | None:
    for file, command in commands.items():
        if file.endswith(".cu"):
            return Path(shlex.split(command["command"])[0]).resolve().parents[1]
    return None


def cuda_flags(nvcc_command: str | None, toolkit: Path) -> list[str]:
    """clang's flags for the device pass, which parses host code too, and defines __CUDA_ARCH__."""
    flags = ["-x", "cuda", "-std=c++17", "--cuda-device-only", "--cuda-gpu-arch=sm_75"]
    flags += ["-fgpu-rdc", "-D__CUDACC_RDC__", "-DCCCL_DISABLE_NVTX", "-Wno-unknown-cuda-version"]
    flags += [f"--cuda-path={toolkit}", f"-isystem{toolkit}/include/cccl"]
    if nvcc_command is None:
        return flags + PUBLIC_FLAGS
    words = shlex.split(nvcc_command.replace(" -isystem=", " -isystem"))
    return flags + [word for word in words if word.startswith(("-D", "-I", "-isystem/"))]


def tidy_command(file: Path, commands: Commands, toolkit: Path | None) -> list[str]:
    built = commands.get(str(file))
    common = [*OPTIONS, "--quiet", *TOLERATE_GCC_FLAGS, str(file)]
    if file.suffix == ".cu" and toolkit:
        flags = cuda_flags(built["command"] if built else None, toolkit)
        return [*CUDA_CLANG_TIDY, *common, "--", *flags]
    if built:
        return ["clang-tidy", *common, "-p", str(DATABASE)]
    standard = "-std=gnu11" if file.suffix == ".c" else "-std=c++17"
    return ["clang-tidy", *common, "--", standard, *PUBLIC_FLAGS]


def passes(command: list[str]) -> bool:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    errors = [line for line in done.stdout.splitlines() if "error: " in line]
    only_cub_errs = done.returncode == 1 and errors and all(map(CUB_ERROR.search, errors))
    if done.returncode == 0 or only_cub_errs:
        return True
    print(done.stdout, done.stderr, flush=True)
    return False


def main() -> int:
    commands = gather_commands([word for word in sys.argv[1:] if word not in OPTIONS])
    DATABASE.mkdir(exist_ok=True)
    (DATABASE / "compile_commands.json").write_text(json.dumps(list(commands.values())))
    files = [Path(name).resolve() for name in sys.stdin.read().splitlines()]
    toolkit = find_toolkit(commands)
    if toolkit is None:
        print("No CUDA toolkit: leaving out the files that only a build with one compiles.")
        files = [file for file in files if str(file) in commands]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        passed = list(pool.map(passes, (tidy_command(file, commands, toolkit) for file in files)))
    print(f"clang-tidy: {sum(passed)} of {len(files)} files are clean")
    return 0 if files and all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())

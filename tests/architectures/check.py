#!/usr/bin/env python3
"""Checks the device code of a release's packages: that they have it for each family of GPU, that
every kernel fits its launch, that the main ones keep enough warps resident on sm_90, and that the
result runs.
Usage: check.py PACKAGES BUILD_DIRECTORY    PACKAGES is the folder that .ci/packages.sh fills.

Nothing in the toolchain limits the registers of a kernel that has no launch bounds, as launchers
and some of CUB's kernels have none. With too many, it links and cannot be launched.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import fatbin

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
NVCC = os.environ.get("CUDACXX", "nvcc")
# Turing, Ampere, Ada, Hopper and Blackwell, unless the packages are a trial's.
FAMILIES = set(os.environ.get("CUDAARCHS", "75;80;89;90;100;120").split(";"))

REGISTERS_A_BLOCK = 65_536
MOST_THREADS = 1024
SHARED_BYTES = 64 << 10  # What sm_75, the smallest, allows a kernel that asks, as task kernels do.
MOST_TEAM_BYTES = 32 << 10
KINDS_SOURCE = (ROOT / "device/backend/host/kinds.c").read_text()
STACK_BYTES = int(re.search(r"LEAST_STACK_BYTES = (\d+)", KINDS_SOURCE)[1])

# The fewest warps that an sm_90 multiprocessor must hold at once, of the kernels that match.
LEAST_WARPS = {
    r"nestrt\d+(add_parts|add_to_each|add_to_first|uts_report)E": 48,
    r"nesti_ranking\d+(select|count|scatter)_(plain|any)E": 32,
    r"nesti_ranking\d+(hash_keys|pack_text|emit)E": 32,
    r"nesti_ranking\d+finishE": 24,
    r"nestrt\d+nesti_rank_(sort_piece|classify|move)E": 24,
}
SM_90_WARPS = 64
SM_90_SHARED_BYTES = 228 << 10
RESERVED_SHARED_BYTES = 1 << 10  # For each block.

# Of the kernels with no launch bounds, these run on one thread. Any other must fit any block.
ONE_THREAD = re.compile(r"nesti_wave$|begin_ranking")
KERNEL = re.compile(
    r"Function properties for '(?P<name>\w+)':.*\n"
    r".*used (?P<registers>\d+) registers,.* (?P<stack>\d+) stack, (?P<shared>\d+) bytes smem"
    r"[^(\n]*(\(target: sm_(?P<architecture>\d+)\))?"
)
BOUND = re.compile(rb"\.entry (\w+)\([^{;]*?\.(?:max|req)ntid (\d+)")


def run(*command):
    done = subprocess.run(
        command, check=False, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )
    if done.returncode != 0:
        sys.exit(done.stdout)
    return done.stdout


def unpack(packages, folder):
    """Gives the installation's prefix, and the architectures that every plug-in has code for."""
    for form, pattern, kind in ("tarball", "*.tar.gz", "gztar"), ("wheel", "*.whl", "zip"):
        shutil.rmtree(folder / form, ignore_errors=True)
        shutil.unpack_archive(next(packages.glob(pattern)), folder / form, kind)
    (prefix,) = (folder / "tarball").iterdir()
    plugins = [*prefix.rglob("cuda-*.so"), *(folder / "wheel").rglob("cuda-*.so")]
    if len(plugins) != 4:
        sys.exit(f"the tarball and the wheel should each have two plug-ins: {plugins}")
    architectures = architectures_of(prefix / "lib/libnestrt_device_rank.a", fatbin.MACHINE_CODE)
    for path in *plugins, *prefix.glob("lib/libnestrt_*.a"):
        if missing := FAMILIES - architectures_of(path, fatbin.MACHINE_CODE):
            sys.exit(f"{path} has no machine code for {sorted(missing)}")
        if min(FAMILIES, key=int) not in architectures_of(path, fatbin.PTX):
            sys.exit(f"{path} has no PTX for the oldest architecture")
    return prefix, sorted(architectures, key=int)


def architectures_of(path, wanted):
    return {architecture for kind, architecture, _ in fatbin.entries(path) if kind == wanted}


def link_verbosely(prefix, folder):
    """The conformance suite has tasks like a user's, and is linked with all of nestrt's."""
    settings = [f"-DCMAKE_PREFIX_PATH={prefix}", "-DCMAKE_BUILD_TYPE=Release"]
    run("cmake", "--fresh", "-S", HERE / "installed", "-B", folder, *settings)
    for link in folder.glob("**/cmake_device_link.o"):
        link.unlink()
    jobs = str(len(os.sched_getaffinity(0)))
    return run("cmake", "--build", folder, "--parallel", jobs, "--target", "test-tasks", "has-gpu")


def launch_bounds(files):
    """The most threads of each kernel that declares them, by architecture and name."""
    return {
        (architecture, name.decode()): int(threads)
        for path in files
        for kind, architecture, text in fatbin.entries(path)
        if kind == fatbin.PTX
        for name, threads in BOUND.findall(text)
    }


def round_up(number, unit):
    return -(-number // unit) * unit


def faults_of(kernel, bound):
    name = kernel["name"]
    threads = bound or (1 if ONE_THREAD.search(name) else MOST_THREADS)
    # Registers are given 8 a thread at a time, and to a block for 4 warps at a time.
    if round_up(int(kernel["registers"]), 8) * round_up(threads, 128) > REGISTERS_A_BLOCK:
        yield f"{kernel['registers']} registers for each of {threads} threads"
    # Built-in tasks take no team memory, but anybody's spawn of another may ask for the most.
    takes_team_memory = name.endswith("nesti_wave") and not re.match(r"_ZN6nestrt\d+nesti_", name)
    if int(kernel["shared"]) + (MOST_TEAM_BYTES if takes_team_memory else 0) > SHARED_BYTES:
        yield f"{kernel['shared']} bytes of shared memory"
    if int(kernel["stack"]) > STACK_BYTES:
        yield f"{kernel['stack']} bytes of stack"


def resident_warps(kernel, threads):
    """On sm_90, each quarter of which has registers of its own, with no dynamic shared memory."""
    by_registers = 4 * (REGISTERS_A_BLOCK // 4 // (32 * round_up(int(kernel["registers"]), 8)))
    by_shared = SM_90_SHARED_BYTES // round_up(int(kernel["shared"]) + RESERVED_SHARED_BYTES, 128)
    block = threads // 32
    return min(min(by_registers, SM_90_WARPS) // block, by_shared) * block


def crowded_kernels(kernels, bounds):
    """Those of sm_90's kernels that fall short of LEAST_WARPS."""
    for pattern, least in LEAST_WARPS.items():
        matching = [kernel for kernel in kernels if re.search(pattern, kernel["name"])]
        if not matching:
            yield f"sm_90: no kernel is named like {pattern}"
        for kernel in matching:
            warps = resident_warps(kernel, bounds["90", kernel["name"]])
            if warps < least:
                yield f"sm_90: {kernel['name']} has {warps} resident warps, of {least} wanted"


def check_planted(folder):
    output = folder / "planted.o"
    log = run(
        NVCC, "-Xnvlink=-v", "-arch=sm_75", "-rdc=true", "-dlink", HERE / "planted.cu", "-o", output
    )
    if not any("registers" in fault for fault in faults_of(KERNEL.search(log), None)):
        sys.exit(f"the check of registers misses planted.cu:\n{log}")


def main():
    packages, folder = (Path(argument).resolve() for argument in sys.argv[1:])
    prefix, architectures = unpack(packages, folder)
    check_planted(folder)
    build = folder / "conformance"
    log = link_verbosely(prefix, build)
    bounds = launch_bounds([build / "bin" / "test-tasks"])
    # nvlink names the target only if there are several.
    kernels = [kernel.groupdict(architectures[0]) for kernel in KERNEL.finditer(log)]
    faults = [line for line in log.splitlines() if "cannot be statically determined" in line]
    for architecture in architectures:
        built = [kernel for kernel in kernels if kernel["architecture"] == architecture]
        for part in ("planner", "nesti_op_", "nesti_rank_"):
            if not any(part in kernel["name"] for kernel in built):
                sys.exit(f"nvlink reported no kernel named like {part} for sm_{architecture}")
        most = {
            what: max(int(kernel[what]) for kernel in built)
            for what in ("registers", "shared", "stack")
        }
        print(f"sm_{architecture}: {len(built)} kernels; the most of each: {most}")
        faults += [
            f"sm_{architecture}: {kernel['name']} needs {fault}"
            for kernel in built
            for fault in faults_of(kernel, bounds.get((architecture, kernel["name"])))
        ]
        if architecture == "90":
            faults += crowded_kernels(built, bounds)
    if faults:
        sys.exit("\n".join(faults))
    suite = ("--tests-regex", "^tasks/cuda/device/1$", "--no-tests=error", "--output-on-failure")
    print(run("ctest", "--test-dir", build, *suite))
    return 0


if __name__ == "__main__":
    sys.exit(main())

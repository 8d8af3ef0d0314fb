#!/usr/bin/env python3
"""Shows that programs which follow the manual of release 0.1.0 still work.

Usage: tests/release/check.py BUILD [TEST...]

BUILD is a finished build with CUDA, MPI and Python. The release is taken from git and built for the
CPU, in BUILD/release. Its examples are built against both versions, and must print the same.
"""

import gzip
import json
import os
import re
import shutil
import subprocess
import sys
import unittest
from functools import cache
from pathlib import Path

from manual import COMMIT, NOT_RUN, blocks_of

if len(sys.argv) < 2:
    sys.exit(__doc__)
BUILD = Path(sys.argv.pop(1)).resolve()
HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
WORK = BUILD / "release"
CHECKOUT, EXAMPLES, PLAY = WORK / COMMIT, WORK / "examples", WORK / "play"
OLD, NEW = WORK / "old", WORK / "new"  # The two installations.

# The blocks that have a test of their own. Those in C and CUDA are all built and run.
RUN_BY_NAME = {
    *(f"python-python-{n}" for n in (1, 2, 3)),
    *("linking-sh-2", "linking-cmake-1", "linking-cmake-2"),
    *("nest-rank-sh-1", "profiling-sh-1", "simulator-sh-1"),
}
# The release is not built with CUDA, which is slow, so these answers are worked out by hand.
CUDA_OUTPUTS = {"tasks-2": r"7\n7\n", "sample-embed": r"0 of \d+ pixels differ.*\n"}
TABLES = {
    "prices.csv": "date,stock,close,volume\n"
    + "".join(f"2024-01-0{1 + i % 3},S{i},{i * 7 % 23}.5,{i * 37 % 11}00\n" for i in range(30)),
    "orders.csv": 'customer,order date,item\nAnn,31/01/2024,"Tea, green"\nBo,02/03/2024,Pen\n'
    "Ann,01/02/2024,Ink\nBo,,Cup\n",
    "race.csv": "runner,time\n" + "".join(f"R{i},2:{10 + i * 5 % 7}:30\n" for i in range(30)),
}
NESTED_LAUNCH = """
#include <cstdio>
__global__ void child() { printf("child\\n"); }
__global__ void parent() { child<<<1, 1>>>(); }
int main() { parent<<<1, 1>>>(); return cudaDeviceSynchronize(); }
"""


def run(*command, **variables):
    environment = os.environ | {"NESTRT_BACKEND": "cpu"} | variables
    done = subprocess.run(
        command, cwd=PLAY, env=environment, text=True, capture_output=True, check=False
    )
    if done.returncode != 0:
        raise AssertionError(f"{command} gave {done.returncode}:\n{done.stdout}{done.stderr}")
    return done.stdout


def shell(script, *folders, **variables):
    """Runs a block of commands, with programs from these folders."""
    path = os.pathsep.join([*map(str, folders), os.environ["PATH"]])
    return run("bash", "-euo", "pipefail", "-c", script, PATH=path, **variables)


def build(source, folder, *settings):
    run("cmake", "-S", source, "-B", folder, "-DCMAKE_BUILD_TYPE=Release", *settings)
    run("cmake", "--build", folder, "--parallel", str(os.cpu_count()))
    return folder


def write(path, text):
    """Leaves a file that is up to date alone, so that nothing is compiled again."""
    if not path.exists() or path.read_text() != text:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


def cached(name):
    return re.search(rf"^{name}:\w+=(.*)", (BUILD / "CMakeCache.txt").read_text(), re.MULTILINE)[1]


def libraries(prefix):
    return next(prefix.rglob("libnestrt.so")).parent


@cache
def blocks():
    return blocks_of(CHECKOUT)


def setUpModule():
    for needed in ("bin/nest-sim", "bin/nest-rank", "python/nestrt"):
        if not (BUILD / needed).exists():
            raise FileNotFoundError(f"{BUILD} has no {needed}: build all of it, with CUDA")
    for folder in (PLAY, NEW):
        shutil.rmtree(folder, ignore_errors=True)
    PLAY.mkdir(parents=True)
    # A shallow clone lacks the commit, and git then says so.
    run("git", "-C", ROOT, "archive", f"--prefix={COMMIT}/", "-o", PLAY / "release.tar", COMMIT)
    run("tar", "-xf", "release.tar", "-C", WORK)
    settings = ["-DNESTRT_CUDA=OFF", "-DNESTRT_TESTS=OFF", "-DNESTRT_SAMPLES=OFF"]
    build(CHECKOUT, WORK / "library", *settings, f"-DPython_EXECUTABLE={python()}")
    run("cmake", "--install", WORK / "library", "--prefix", OLD)
    run("cmake", "--install", BUILD, "--prefix", NEW)

    for name, (language, text) in blocks().items():
        if language in ("c", "cuda"):
            main = f'#define {name.upper().replace("-", "_")}\n#include "mains.h"\n'
            file = EXAMPLES / f"{name}.{'c' if language == 'c' else 'cu'}"
            write(file, text if "int main(" in text else text + main)
    write(EXAMPLES / "sample-embed.cu", (CHECKOUT / "samples/embed.cu").read_text())
    for name, text in TABLES.items():
        write(PLAY / name, text)
    (PLAY / "race.csv.gz").write_bytes(gzip.compress(TABLES["race.csv"].encode()))


@cache
def python():
    run(ROOT / "tests/python/environment.sh", sys.executable, BUILD / "test-venv")
    return BUILD / "test-venv/bin/python"


@cache
def programs(prefix, cuda="OFF"):
    """The folder of the release's examples and samples, built against an installation."""
    settings = [f"-DCMAKE_PREFIX_PATH={prefix}", f"-DNESTRT_CUDA={cuda}"]
    settings += [f"-DEXAMPLES={EXAMPLES}", f"-DSAMPLES={CHECKOUT / 'samples'}"]
    return build(HERE, WORK / f"with-{prefix.name}-cuda-{cuda}", *settings) / "bin"


def program_names():
    """Every example in C, and every sample that has a main."""
    samples = [p for p in CHECKOUT.glob("samples/*.c") if "int main(" in p.read_text()]
    examples = [name for name, block in blocks().items() if block.language == "c"]
    return sorted([*examples, *(f"sample-{path.stem}" for path in samples)])


def output_of(program, *launcher, **variables):
    """What a program prints, without the parts that no version promises."""
    uses_mpi = program.name in ("mpi-1", "sample-cluster")
    mpirun = (ROOT / "tests/mpi/mpirun.sh", cached("MPIEXEC_EXECUTABLE"), "2") if uses_mpi else ()
    text = run(*launcher, *mpirun, program, **variables)
    # Times, the reason why there is no CUDA, and the volume of MPI's messages.
    lines = re.sub(r"(?m) [0-9.]+ s$|(?<=not run).*|exchanged \d+ bytes", "", text).splitlines()
    # Processes race, and tasks are listed by their times.
    return sorted(lines) if uses_mpi or program.name == "profiling-1" else lines


@cache
def released_output(name):
    output = output_of(programs(OLD) / name)
    if not output and name != "operators-1":  # That one answers by its exit status.
        raise AssertionError(f"{name} prints nothing to compare")
    return output


@cache
def released_rankings():
    return shell(blocks()["nest-rank-sh-1"].text, programs(OLD))


def run_python_examples(package, **variables):
    """They assert their own results."""
    script = "".join(blocks()[f"python-python-{n}"].text for n in (1, 2, 3))
    maps = "print(open('/proc/self/maps').read())"
    return run(python(), "-c", script + maps, PYTHONPATH=package, **variables)


class Manual(unittest.TestCase):
    def test_every_block_is_run_or_has_a_reason(self):
        others = {name for name, block in blocks().items() if block.language not in ("c", "cuda")}
        self.assertEqual(others, RUN_BY_NAME | set(NOT_RUN))

    def test_the_scripts_that_it_names_still_exist(self):
        text = "".join(block.text for block in blocks().values())
        scripts = set(re.findall(r"^[\w./]+\.sh\b", text, re.MULTILINE))
        self.assertIn("samples/demo.sh", scripts)
        self.assertEqual([name for name in scripts if not os.access(ROOT / name, os.X_OK)], [])


class Source(unittest.TestCase):
    """The release's examples, built against today's library."""

    def test_c(self):
        today = programs(NEW)
        for name in program_names():
            for seed in ("0", "1"):
                with self.subTest(name, checking_seed=seed):
                    output = output_of(today / name, NESTRT_CHECK=seed)
                    self.assertEqual(output, released_output(name))

    def test_cuda(self):
        today = programs(NEW, "ON")
        self.assertEqual({path.stem for path in EXAMPLES.glob("*.cu")}, set(CUDA_OUTPUTS))
        for name, expected in CUDA_OUTPUTS.items():
            for mode in ("device", "host"):
                with self.subTest(name, launch=mode):
                    command = NEW / "bin/nest-sim", today / name
                    output = run(*command, NESTRT_BACKEND="cuda", NESTRT_LAUNCH=mode)
                    self.assertRegex(output, rf"\A{expected}\Z")

    def test_python(self):
        self.assertIn(f"{BUILD}/python/nestrt/_native", run_python_examples(BUILD / "python"))

    def test_nest_rank(self):
        """Both today's program, and the release's, which was a sample."""
        self.assertEqual(released_rankings().count(",rank\n"), 3)
        for folder in (NEW / "bin", programs(NEW)):
            self.assertEqual(shell(blocks()["nest-rank-sh-1"].text, folder), released_rankings())

    def test_pkg_config(self):
        write(PLAY / "program.c", blocks()["ranking-1"].text)
        shell(blocks()["linking-sh-2"].text, PKG_CONFIG_PATH=libraries(NEW) / "pkgconfig")
        output = output_of(PLAY / "a.out", LD_LIBRARY_PATH=libraries(NEW))
        self.assertEqual(output, released_output("ranking-1"))

    def test_cmake(self):
        """The first block lacks the lines that begin a project, and the second is whole."""
        start = (
            "cmake_minimum_required(VERSION 3.25)\nproject(p C)\nadd_executable(program main.c)\n"
        )
        projects = {
            "ranking-1": (start + blocks()["linking-cmake-1"].text, "main.c"),
            "graphs-1": (blocks()["linking-cmake-2"].text, "tasks.c"),
        }
        for name, (lists, file) in projects.items():
            files = {"CMakeLists.txt": lists, "main.c": "", "more_tasks.cu": ""}
            for each, text in (files | {file: blocks()[name].text}).items():
                write(PLAY / name / each, text)
            settings = f"-DCMAKE_PREFIX_PATH={NEW}", "-DNESTRT_CUDA=OFF"
            folder = build(PLAY / name, PLAY / name / "build", *settings)
            self.assertEqual(output_of(folder / "program"), released_output(name))

    def test_trace(self):
        for prefix in (OLD, NEW):
            shutil.copy(programs(prefix) / "tasks-1", PLAY / "app")
            shell(blocks()["profiling-sh-1"].text)
            events = json.loads((PLAY / "trace.json").read_text())["traceEvents"]
            (PLAY / "trace.json").unlink()
            self.assertLessEqual({"norm", "square"}, {event["name"] for event in events})

    def test_simulator(self):
        write(PLAY / "app.cu", NESTED_LAUNCH)
        toolkit = Path(cached("CMAKE_CUDA_COMPILER")).parent
        self.assertEqual(
            shell(blocks()["simulator-sh-1"].text, NEW / "bin", toolkit), "child\n" * 3
        )


class Binary(unittest.TestCase):
    """Programs that were linked to the release's libnestrt.so, run with today's."""

    def setUp(self):
        self.todays = {"LD_LIBRARY_PATH": libraries(NEW)}

    def loads_todays(self, name):
        return f"{libraries(NEW)}/libnestrt.so" in run("ldd", programs(OLD) / name, **self.todays)

    def test_c(self):
        linked = [name for name in program_names() if self.loads_todays(name)]
        expected = ["interchange-1", "mpi-1", "operators-1", "ranking-1", "sample-cluster"]
        self.assertEqual(linked, expected)  # The others have tasks, and so link statically.
        for name in linked:
            with self.subTest(name):
                output = output_of(programs(OLD) / name, **self.todays)
                self.assertEqual(output, released_output(name))

    def test_c_on_cuda(self):
        for name in ("operators-1", "ranking-1"):
            command = programs(OLD) / name, NEW / "bin/nest-sim"
            output = output_of(*command, NESTRT_BACKEND="cuda", **self.todays)
            self.assertEqual(output, released_output(name))

    def test_nest_rank(self):
        self.assertTrue(self.loads_todays("nest-rank"))
        output = shell(blocks()["nest-rank-sh-1"].text, programs(OLD), **self.todays)
        self.assertEqual(output, released_rankings())

    def test_python(self):
        maps = run_python_examples(WORK / "library/python", **self.todays)
        self.assertIn(f"{WORK}/library/python/nestrt/_native", maps)
        self.assertIn(f"{libraries(NEW)}/libnestrt.so", maps)


if __name__ == "__main__":
    unittest.main(verbosity=2)

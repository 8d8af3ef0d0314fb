"""Installs the package into an empty environment outside the checkout, and uses it.

By default it is installed from this folder. With NESTRT_PACKAGES, the folder that .ci/packages.sh
fills, it is installed from that wheel and from git (so, as committed), and used where the checkout,
the CUDA toolkit and the build's libraries are hidden.
"""

import json
import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from support import ROOT

PACKAGES = os.environ.get("NESTRT_PACKAGES") and Path(os.environ["NESTRT_PACKAGES"]).resolve()
FORMS = ("wheel", "wheel-on-a-later-python", "git") if PACKAGES else ("directory",)
SURROUNDINGS = [ROOT / "tests" / "consumers" / "elsewhere.sh"] if PACKAGES else []
TABLES = ROOT.parent / "shared" / "data" / "tables"
SAMPLES = sorted((ROOT / "samples" / "python").glob("*.py"))
PRINT_MAPPED = """
print(*{line.split()[-1] for line in open("/proc/self/maps") if ".so" in line})
"""
needs_packages = pytest.mark.skipif(not PACKAGES, reason="NESTRT_PACKAGES is not set")


class Environment:
    def __init__(self, folder, python=sys.executable):
        self.folder = folder
        self.bin = folder / "venv" / "bin"
        ours = ("PYTHONPATH", "NESTRT_BACKEND")
        self.variables = {name: value for name, value in os.environ.items() if name not in ours}
        self.variables |= {"NESTRT_CUDA": "OFF", "NESTRT_CACHE": str(folder / "cache")}
        subprocess.run([python, "-m", "venv", folder / "venv"], check=True)
        (self.packages,) = folder.glob("venv/lib/python*/site-packages")
        for sample in SAMPLES:
            shutil.copy(sample, folder)

    def start(self, *command, **options):
        return subprocess.run(
            command,
            cwd=self.folder,
            env=self.variables,
            text=True,
            capture_output=True,
            check=False,
            **options,
        )

    def pip_install(self, *arguments):
        return self.start(self.bin / "python", "-m", "pip", "install", "--no-compile", *arguments)

    def install(self, *arguments):
        done = self.pip_install(*arguments)
        assert done.returncode == 0, done.stdout + done.stderr

    def run(self, *command, status=0, **options):
        """Gives the output or, if the command is to fail, its errors."""
        done = self.start(*SURROUNDINGS, *command, **options)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stderr if status else done.stdout


def the_wheel():
    (wheel,) = PACKAGES.glob("nestrt-*-cp311-abi3-manylinux_2_28_*.whl")
    return wheel


def later_python():
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    found = [
        *pyenv.glob("versions/*/bin/python3.[1-9][0-9]"),
        *Path("/usr/bin").glob("python3.[1-9][0-9]"),
    ]
    latest = max(found, key=lambda path: path.suffix, default=None)
    if not latest or int(latest.suffix[1:]) <= sys.version_info.minor:
        pytest.skip("this machine has no later Python")
    return latest


@pytest.fixture(scope="module", params=FORMS)
def installed(request, tmp_path_factory):
    form = request.param
    python = later_python() if form.endswith("later-python") else sys.executable
    environment = Environment(tmp_path_factory.mktemp(form), python)
    environment.install({"directory": ROOT, "git": f"git+file://{ROOT}"}.get(form) or the_wheel())
    return environment


def test_it_ranks_with_numpy_and_its_own_files_alone(installed):
    program = """
import importlib.metadata, nestrt, sys
assert nestrt.__version__ == importlib.metadata.version("nestrt")
print(nestrt.rank({"x": [3, 1, 2]}, order="x").rows, nestrt.sort([2, 1]))
print(*set(sys.modules) & sys.stdlib_module_names, sep=", ")
"""
    python = installed.bin / "python"
    answer, modules, mapped = installed.run(python, "-c", program + PRINT_MAPPED).splitlines()
    assert answer == "[1 2 0] [1 2]"
    without_nestrt = installed.run(python, "-c", f"import numpy, {modules}" + PRINT_MAPPED)
    added = {Path(path) for path in set(mapped.split()) - set(without_nestrt.split())}
    assert installed.packages / "nestrt" / "lib" / "libnestrt.so.0" in added
    foreign = {path.name for path in added if not path.is_relative_to(installed.packages)}
    assert foreign <= {"libdl.so.2", "libpthread.so.0", "librt.so.1"}  # Parts of glibc.

    names = {path.name.split("-")[0] for path in installed.packages.glob("*.dist-info")}
    assert names - {"pip", "setuptools"} == {"nestrt", "numpy"}
    assert (installed.packages / "nestrt" / "py.typed").exists()
    strays = [*installed.packages.glob("nestrt/**/*.[ah]"), *installed.packages.glob("include")]
    assert [path for path in strays if path.parent.name != "prelude"] == []


def test_the_command(installed):
    command = installed.bin / "nest-rank"
    output = installed.run(command, "-", "--desc", "x", "-k", "1", input="x,y\n1,a\n2,b\n")
    assert output == "x,y,rank\n2,b,1\n"
    assert "--nope" in installed.run(command, "--nope", status=2)


def test_tasks_run_and_say_so_if_they_lack_a_compiler(installed):
    python = installed.bin / "python"
    bare = ("env", "-u", "CC", f"PATH={installed.bin}")
    assert "apt install gcc libc6-dev" in installed.run(*bare, python, "hello.py", status=1)
    for sample in SAMPLES:  # Each checks its own results.
        assert installed.run(python, sample.name)


@pytest.mark.skipif(not TABLES.is_dir(), reason="the public tables are not on this machine")
@pytest.mark.parametrize("installed", FORMS[:1], indirect=True)
def test_the_public_tables(installed):
    # The tests' own pandas and Polars are borrowed, after the new environment's packages.
    paths = f"PYTHONPATH={installed.packages}:{Path(np.__file__).parents[1]}"
    script = Path(__file__).with_name("real_tables.py")
    done = installed.start("env", paths, installed.bin / "python", script, TABLES)
    assert done.returncode == 0, done.stderr
    known = runpy.run_path(ROOT / "tests" / "cli" / "real_data.py")["TABLES"]
    assert json.loads(done.stdout) == {name: [rest] * 2 for name, (_, *rest) in known.items()}


@needs_packages
def test_a_build_that_lacks_libraries_says_what_to_install(tmp_path):
    environment = Environment(tmp_path)
    source = tmp_path / "source"
    subprocess.run(["git", "clone", "--quiet", ROOT, source], check=True)
    # An empty root to search in, and so no header or library.
    hide = [f"cmake.define.CMAKE_FIND_ROOT_PATH={tmp_path / 'nothing'}"]
    hide += [
        f"cmake.define.CMAKE_FIND_ROOT_PATH_MODE_{kind}=ONLY" for kind in ("INCLUDE", "LIBRARY")
    ]
    done = environment.pip_install(*(f"--config-settings={each}" for each in hide), source)
    assert done.returncode != 0
    output = done.stdout + done.stderr
    assert "apt install libxxhash-dev libhwy-dev libfast-float-dev libutf8proc-dev" in output
    assert "apt install gcc g++ python3-dev" in output


@needs_packages
def test_cuda_with_nvidia_wheels_and_no_toolkit(tmp_path):
    (tarball,) = PACKAGES.glob("*.tar.gz")
    subprocess.run(["tar", "xf", tarball, "--strip-components=1"], cwd=tmp_path, check=True)
    if not (tmp_path / "bin" / "nest-sim").exists():
        pytest.skip("these packages have no CUDA back end")
    environment = Environment(tmp_path)
    python = environment.bin / "python"
    on_cuda = ("env", "NESTRT_BACKEND=cuda")
    simulated = (tmp_path / "bin" / "nest-sim", python)
    rank = """
import nestrt
ranking = nestrt.rank({"x": nestrt.to_device([3, 1, 2])}, order="x")
print(ranking.rows.to_numpy())
"""
    opening = """
import contextlib, nestrt
with contextlib.suppress(RuntimeError):  # There may be no GPU.
    nestrt.Runtime("cuda")
"""
    environment.install(the_wheel())
    assert "pip install 'nestrt[cuda]'" in environment.run(*on_cuda, python, "-c", rank, status=1)

    # The latest release of NVIDIA's that the extra allows, and then the oldest.
    for pins in ([], ["cuda-toolkit==13.0.0"]):
        environment.install(f"{the_wheel()}[cuda]", *pins)
        shutil.rmtree(tmp_path / "cache", ignore_errors=True)
        nvidia = str(environment.packages / "nvidia" / "cu13" / "lib")
        # With no driver this stops in NVIDIA's runtime, which nest-sim replaces below.
        assert f"{nvidia}/libcudart.so.13" in environment.run(python, "-c", opening + PRINT_MAPPED)
        for mode in "device", "host":
            start = (*on_cuda, f"NESTRT_LAUNCH={mode}", *simulated, "-c")
            assert environment.run(*start, rank) == "[1 2 0]\n"
            task = "import runpy\nrunpy.run_path('book.py', run_name='__main__')" + PRINT_MAPPED
            mapped = environment.run(*start, task).split()
            assert {f"{nvidia}/libnvrtc.so.13", f"{nvidia}/libnvJitLink.so.13"} <= set(mapped)

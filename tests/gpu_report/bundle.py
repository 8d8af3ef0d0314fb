"""The folder that carries, to a machine with no network, what the report needs beyond its tools."""

from __future__ import annotations

import platform
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from gpu_report import ROOT, tables
from gpu_report.machine import Unusable

FOLDER = ROOT / "gpu-bundle"
MOST_BYTES = 40_000_000

HEADERS = (
    "fast_float/fast_float.h",
    "hwy/highway.h",
    "lz4.h",
    "utf8proc.h",
    "xxhash.h",
    "zstd.h",
    "zstd_errors.h",
)
# Archives, unlike shared libraries, are not tied to the release of glibc that they were built on.
LIBRARIES = ("liblz4.a", "libutf8proc.a", "libzstd.a")


def ask_compiler(*arguments: str, source: str = "") -> str:
    done = subprocess.run(
        ["g++", *arguments], check=False, input=source, capture_output=True, text=True
    )
    if done.returncode != 0:
        raise Unusable(done.stderr.strip())
    return done.stdout


def copy_header(name: str, to: Path) -> None:
    """A header in a folder of its own comes with that folder."""
    needed = ask_compiler("-M", "-x", "c++", "-", source=f"#include <{name}>\n").split()
    header = Path(next(path for path in needed if path.endswith(f"/{name}")))
    if "/" in name:
        shutil.copytree(header.parent, to / header.parent.name)
    else:
        shutil.copy(header, to)


def copy_library(name: str, to: Path) -> None:
    library = Path(ask_compiler(f"-print-file-name={name}").strip())
    if not library.is_absolute():
        raise Unusable(f"{name} was not found; install that library's static archive")
    shutil.copy(library, to)


def download_numpy(to: Path) -> None:
    pip = [sys.executable, "-m", "pip", "download", "--quiet", "--disable-pip-version-check"]
    if subprocess.run([*pip, "--only-binary=:all:", "-d", to, "numpy"], check=False).returncode:
        print("pip did not fetch NumPy. The Python checks will need the other machine's own.")


def gather(table_folder: Path | None) -> None:
    """An earlier bundle is replaced only by a complete one."""
    chosen = tables.choose(table_folder)
    if subprocess.run([ROOT / ".ci/install.sh", "build"], check=False).returncode != 0:
        raise Unusable("the libraries could not be installed")
    with tempfile.TemporaryDirectory() as scratch:
        made = Path(scratch, "bundle")
        for name in "include", "lib", "tables", "wheels":
            (made / name).mkdir(parents=True)
        for name in HEADERS:
            copy_header(name, made / "include")
        for name in LIBRARIES:
            copy_library(name, made / "lib")
        for file in chosen:
            shutil.copyfile(file, made / "tables" / file.name)
        download_numpy(made / "wheels")
        (made / "processor").write_text(platform.machine())
        size = sum(file.stat().st_size for file in made.rglob("*"))
        if size > MOST_BYTES:
            raise Unusable(
                f"the bundle would take {size / 1e6:.0f} MB, and may take {MOST_BYTES / 1e6:.0f}; "
                "give --tables a folder with less in it"
            )
        if FOLDER.exists():
            shutil.rmtree(FOLDER)
        shutil.move(made, FOLDER)
    print(f"{FOLDER} holds {size / 1e6:.1f} MB. Copy it with the checkout.")


def describe() -> str:
    if not FOLDER.exists():
        return "None: the build needs this machine's own libraries (see --bundle)"
    made_on = (FOLDER / "processor").read_text()
    if made_on != platform.machine():
        raise Unusable(f"{FOLDER} was made on {made_on}, and this machine is {platform.machine()}")
    return FOLDER.name

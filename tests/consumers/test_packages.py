"""The release's packages on a machine that has nothing of their build. Usage: SCRIPT FOLDER

FOLDER is build-release/packages. tests/python/test_package.py uses the wheel.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

PACKAGES = Path(sys.argv.pop(1)).resolve()
HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
RANKED = "1 5 4 2\n"
OLDEST_GLIBC = 28
GLIBC = re.compile(r"lib(c|dl|m|pthread|rt)\.so\.\d|ld-linux.*")


def run(*command, **options):
    done = subprocess.run(command, text=True, capture_output=True, check=False, **options)
    if done.returncode != 0:
        raise AssertionError(f"{command} gave {done.returncode}:\n{done.stdout}{done.stderr}")
    return done.stdout


class Packages(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        shutil.copytree(HERE, cls.folder / "sources")
        (cls.deb,) = PACKAGES.glob("*.deb")
        run("dpkg-deb", "--extract", cls.deb, cls.folder / "deb")
        shutil.unpack_archive(next(PACKAGES.glob("*.tar.gz")), cls.folder / "tarball")
        shutil.unpack_archive(next(PACKAGES.glob("*.whl")), cls.folder / "wheel", "zip")
        cls.prefixes = [cls.folder / "deb" / "usr", *(cls.folder / "tarball").iterdir()]
        cls.files = [
            path
            for form in ("deb", "tarball", "wheel")
            for path in (cls.folder / form).rglob("*")
            if path.is_file() and not path.is_symlink()
        ]

    def elsewhere(self, prefix, script):
        variables = {"PREFIX": str(prefix), "PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig"}
        command = (HERE / "elsewhere.sh", "sh", "-ec", script)
        return run(*command, cwd=self.folder / "sources", env=os.environ | variables)

    def test_the_build_is_out_of_reach(self):
        script = (
            f"ls -A '{ROOT}'; nvcc --version || true;"
            "echo '#include <hwy/highway.h>' | c++ -E -x c++ - >/dev/null 2>&1 || echo hidden"
        )
        self.assertEqual(self.elsewhere("", script), "hidden\n")

    def test_c_programs(self):
        script = """
            cc rank.c $(pkg-config --cflags --libs nestrt) -o shared; ./shared
            cc rank.c $(pkg-config --static --cflags --libs nestrt) -o static; ./static
            cc squares.c squares_main.c $(pkg-config --variable=cc_flags nestrt-tasks) \
                $(pkg-config --cflags --libs nestrt-tasks) -o tasks; ./tasks
            export CMAKE_PREFIX_PATH="$PREFIX"
            cmake --fresh -S installed -B build -DONLY_OWN_TASKS=ON >&2
            cmake --build build --target own-tasks >&2; build/own-tasks
        """
        for prefix in self.prefixes:
            with self.subTest(prefix):
                output = self.elsewhere(prefix, script)
                self.assertEqual(output, f"cpu: {RANKED}" * 2 + "cpu: 285\n" * 2)

    def test_ranking_on_cuda(self):
        if not (self.prefixes[0] / "bin" / "nest-sim").exists():
            self.skipTest("these packages have no CUDA back end")
        script = """
            cc rank.c $(pkg-config --cflags --libs nestrt) -o shared
            for mode in device host; do
                NESTRT_BACKEND=cuda NESTRT_LAUNCH=$mode "$PREFIX/bin/nest-sim" ./shared
            done
        """
        for prefix in self.prefixes:
            with self.subTest(prefix):
                self.assertEqual(self.elsewhere(prefix, script), f"cuda: {RANKED}" * 2)

    def test_nest_rank_runs_on_the_oldest_glibc(self):
        (old,) = PACKAGES.parent.glob(f"tools/*/sysroot/lib64/ld-2.{OLDEST_GLIBC}.so")
        folders = [prefix / "bin" for prefix in self.prefixes] + [self.folder / "wheel/nestrt/bin"]
        for folder in folders:
            (folder / "nest-rank").chmod(0o755)
            command = (old, "--inhibit-cache", "--library-path", old.parent, folder / "nest-rank")
            output = run(*command, "-", "--desc", "x", "-k", "1", input="x,y\n1.5,é\n2.5,b\n")
            self.assertEqual(output, "x,y,rank\n2.5,b,1\n")

    def test_only_glibc_is_needed_and_the_deb_says_so(self):
        binaries = [path for path in self.files if path.read_bytes().startswith(b"\x7fELF")]
        self.assertGreaterEqual(len(binaries), 7)
        for path in binaries:
            header = run("readelf", "--dynamic", "--version-info", path)
            needed = re.findall(r"\(NEEDED\).*\[(.*)\]", header)
            allowed = ["libcudart.so.13"] if path.name.startswith("cuda-") else ["libnestrt.so.0"]
            others = [name for name in needed if not GLIBC.fullmatch(name) and name not in allowed]
            self.assertEqual(others, [], path)
            versions = [int(minor) for minor in re.findall(r"GLIBC_2\.(\d+)", header)]
            self.assertLessEqual(max(versions), OLDEST_GLIBC, path)
            for listed in re.findall(r"PATH\).*\[(.*)\]", header):
                for folder in listed.split(":"):
                    self.assertRegex(folder, r"^\$ORIGIN\b", path)
        depends = run("dpkg-deb", "--field", self.deb, "Depends")
        self.assertEqual(depends, f"libc6 (>= 2.{OLDEST_GLIBC})\n")

    def test_nothing_names_the_build_folder(self):
        naming = [path for path in self.files if bytes(PACKAGES.parent) in path.read_bytes()]
        self.assertEqual(naming, [])

    def test_each_has_the_notices(self):
        notices = [path for path in self.files if path.name == "THIRD-PARTY-NOTICES.txt"]
        self.assertEqual(len(notices), 3)
        for path in notices:
            for name in "fast-float", "highway", "lz4", "utf8proc", "xxhash", "libzstd":
                self.assertIn(f"==== {name} ", path.read_text())


if __name__ == "__main__":
    unittest.main(verbosity=2)

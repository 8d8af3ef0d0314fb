"""Checks the site that docs/build.sh has built, and that each of the build's checks can fail.

Usage: build/docs/venv/bin/python tests/docs/test_site.py
"""

import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote, urlsplit

ROOT = Path(__file__).resolve().parents[2]
SITE = ROOT / "build" / "docs" / "html"

# A small project that builds cleanly.
FILES = {
    "README.md": """\
# A project

## Manual

| Start | |
| --- | --- |
| [A guide](docs/guide.md) | |
| [C](include/nestrt) | |
| [Python](runtime/python/nestrt/__init__.py) | |
""",
    "docs/guide.md": """\
# A guide

[A file](../samples/one.c), [a page](../README.md#manual) and [a heading](#a-guide).
""",
    "samples/one.c": "int one;\n",
    "include/nestrt/nestrt.h": """\
/* A header. See docs/guide.md. */
#ifndef NESTRT_NESTRT_H
#define NESTRT_NESTRT_H

/** A function. */
NESTI_API nest_status nest_function(void);

/** A macro. */
#define NEST_MACRO(x) (x)

/** A handle. */
typedef struct nest_handle nest_handle;

/** A struct, with `named` in it. */
typedef struct nest_struct {
  int named;
  /** Above. */
  int above;
  union {
    int beside; /**< Beside. */
  };
} nest_struct;

/** An enum. */
typedef enum nest_enum {
  NEST_ONE = 1 /**< One. */
} nest_enum;

#ifdef __CUDACC__
extern "C++" {
/** For nvcc. */
template <typename T>
NESTI_INLINE T nest_for_nvcc(T x) {
  return x;
}
}
#endif

#endif
""",
    "runtime/python/nestrt/__init__.py": """\
'''A package.'''
from nestrt._private import Record, function
__all__ = ["Record", "function"]
""",
    "runtime/python/nestrt/_private.py": """\
from dataclasses import dataclass

def function():
    '''A Python function.'''

@dataclass
class Record:
    '''A class with a `field`.'''

    field: int

    def method(self):
        '''A method.'''

    @property
    def size(self):
        '''A property.'''
""",
}

# What to replace in those files, with what, and the report that must follow.
FAULTS = [
    ("/** A function. */", "/* Private. */", "undocumented: nest_function"),
    ("/** A macro. */", "", "undocumented: NEST_MACRO"),
    ("/** A handle. */", "/** Apart. */\n", "undocumented: nest_handle"),
    ("with `named` in it", "named", "undocumented: nest_struct.named"),
    ("/** Above. */", "", "undocumented: nest_struct.above"),
    ("/**< Beside. */", "", "undocumented: nest_struct.beside"),
    ("/** An enum. */", "", "undocumented: nest_enum\n"),
    ("/**< One. */", "", "undocumented: nest_enum.NEST_ONE"),
    ("/** For nvcc. */", "", "undocumented: nest_for_nvcc"),
    ("#endif\n\n#endif", "#endif\n\nint );\n#endif", "cannot be read"),
    ("'''A Python function.'''", "pass", "undocumented: nestrt.function"),
    ("'''A class with a `field`.'''", "", "undocumented: nestrt.Record\n"),
    ("field: int", "other: int", "undocumented: nestrt.Record.other"),
    ("'''A method.'''", "pass", "undocumented: nestrt.Record.method"),
    ("'''A property.'''", "pass", "undocumented: nestrt.Record.size"),
    ("samples/one.c)", "samples/two.c)", "broken link: ../samples/two.c"),
    ("[a page]", "[lost](lost.md) [a page]", "broken link: lost.md"),
    ("#manual", "#elsewhere", "elsewhere"),
    ("#a-guide", "#nowhere", "nowhere"),
    ("See docs/guide.md", "See docs/gone.md", "docs/gone"),
    ("| [A guide](docs/guide.md) | |\n", "", "guide.md: WARNING: document isn't included"),
]


def build(faults):
    """Runs docs/build.sh in the small project, with this environment in the place of a new one."""
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        for name, text in FILES.items():
            planted = text
            for old, new, _ in faults:
                planted = planted.replace(old, new)
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(planted)
        shutil.copytree(ROOT / "docs" / "site", root / "docs" / "site")
        shutil.copy(ROOT / "docs" / "build.sh", root / "docs")
        (root / ".ci").symlink_to(ROOT / ".ci")
        (root / "build" / "docs").mkdir(parents=True)
        (root / "build" / "docs" / "venv").symlink_to(sys.prefix)
        command = [root / "docs" / "build.sh"]
        return subprocess.run(command, capture_output=True, text=True, check=False)


class Checks(unittest.TestCase):
    def test_a_sound_project_passes(self):
        done = build([])
        self.assertEqual((done.returncode, done.stderr), (0, ""))

    def test_one_fault_fails_the_build(self):
        self.assertNotEqual(build(FAULTS[:1]).returncode, 0)

    def test_each_fault_is_reported(self):
        reports = build(FAULTS).stderr
        for _, _, report in FAULTS:
            with self.subTest(report):
                self.assertIn(report, reports)


class Page(HTMLParser):
    def __init__(self, file):
        super().__init__()
        self.anchors, self.links, self.loads = {""}, set(), set()
        self.feed(file.read_text())

    def handle_starttag(self, tag, attributes):
        for name, value in attributes:
            if name == "id":
                self.anchors.add(value)
            elif name in ("href", "src"):
                (self.links if tag == "a" else self.loads).add(value)


class Site(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.pages = {file: Page(file) for file in SITE.rglob("*.html")}

    def test_every_name_in_the_headers_is_in_the_reference(self):
        """These patterns owe nothing to the parser that the reference comes from."""
        declared = r"(?:#define |^} |^typedef struct |^  |^NEST\w+ [^(\n]*?\b)((?:nest|NEST)_\w+)"
        declared += r"(?=[(;,]| [^*a-z]|$)"
        headers = list((ROOT / "include" / "nestrt").glob("*.h"))
        self.assertTrue(headers)
        shown = "".join(x.read_text() for x in (SITE / "reference" / "c").glob("*.html"))
        names = set(re.findall(r'class="sig-name descname">(?:<[^>]+>)*(\w+)', shown))
        for header in headers:
            self.assertLessEqual(set(re.findall(declared, header.read_text(), re.M)), names)

    def test_it_works_from_its_folder(self):
        self.assertIn(SITE / "search.html", self.pages)
        for file, page in self.pages.items():
            for link in page.links | page.loads:
                scheme, host, path, _, anchor = urlsplit(link)
                if (scheme or host) and link not in page.loads:
                    continue
                target = (file.parent / unquote(path)).resolve() if path else file
                self.assertTrue(target.is_relative_to(SITE) and target.is_file(), (file, link))
                if target in self.pages:
                    self.assertIn(unquote(anchor), self.pages[target].anchors, (file, link))


unittest.main()

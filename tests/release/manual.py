"""The examples in the manual of release 0.1.0, and what is done with each."""

import re
from collections import Counter
from typing import NamedTuple

COMMIT = "bdc9cc0"

FENCED = r"^```(?P<language>\w*)\n(?P<fenced>(?s:.*?))^```"
INDENTED = r"(?<=\n\n)(?P<indented>(?:    .*\n)+)"
# These pages are for contributors.
INTERNAL_PAGES = {"architecture", "contributing"}

# The blocks that check.py does not run, each with its reason.
NOT_RUN = {
    "readme-sh-1": "builds and tests the checkout, as `.ci/run tests` does",
    "linking-sh-1": "builds and installs the checkout, as check.py does for both versions",
    "python-sh-1": "installs the checkout with pip, as `.ci/run installs` does",
    "hardware-sh-1": "is the GPU report, which `.ci/run report` runs",
    "performance-sh-1": "is the usage of the benchmarks",
    **{f"reliability-sh-{n}": "is one of the checkout's own tests" for n in range(1, 6)},
    **{f"profiling-sh-{n}": "needs a GPU: `tests/gpu_report.sh` tries it" for n in (2, 3, 4)},
    **{f"migrating-python-{n}": "is code to migrate from, without nestrt" for n in (1, 2)},
    "ranking-cuda-sh-1": "is a list of kernels",
    "simulator-sh-2": "is a message",
}


class Block(NamedTuple):
    language: str  # Indented blocks count as "sh".
    text: str


def blocks_of(checkout):
    """The blocks of code in the manual, by names such as "tasks-1" and "linking-cmake-2"."""
    found = {}
    for path in [checkout / "README.md", *sorted(checkout.glob("docs/*.md"))]:
        page, counts = path.stem.lower(), Counter()
        if page in INTERNAL_PAGES:
            continue
        for match in re.finditer(f"{FENCED}|{INDENTED}", path.read_text(), re.MULTILINE):
            language = "sh" if match["indented"] else match["language"]
            series = page if language in ("c", "cuda") else f"{page}-{language}"
            counts[series] += 1
            text = match["fenced"] or re.sub(r"(?m)^    ", "", match["indented"])
            found[f"{series}-{counts[series]}"] = Block(language, text)
    return found

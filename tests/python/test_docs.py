"""The examples in the manual assert their own results."""

import doctest
import os
import subprocess

import numpy as np
import pytest

import nestrt
from support import code_blocks


def test_the_examples():
    blocks = code_blocks("python.md", "python")
    assert blocks
    names = {}
    for block in blocks:
        exec(block, names)


def test_the_example_of_nest_rank(tmp_path):
    (script,), (shown,) = (code_blocks("nest-rank.md", kind) for kind in ("sh", "text"))
    path = f"{os.environ['NESTRT_BUILD']}/bin:{os.environ['PATH']}"
    printed = subprocess.check_output(
        ["sh", "-ec", script], cwd=tmp_path, env=os.environ | {"PATH": path}, text=True
    )
    assert printed == shown


@pytest.mark.parametrize("name", ["rank", "rank_axis", "task"])
def test_the_example_in_a_docstring(name):
    names = {"np": np, "nestrt": nestrt}
    (example,) = doctest.DocTestFinder().find(getattr(nestrt, name), globs=names)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted and not failed

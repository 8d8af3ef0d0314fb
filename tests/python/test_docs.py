"""The examples in the manual assert their own results."""

import doctest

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


@pytest.mark.parametrize("name", ["rank", "rank_axis", "task"])
def test_the_example_in_a_docstring(name):
    names = {"np": np, "nestrt": nestrt}
    (example,) = doctest.DocTestFinder().find(getattr(nestrt, name), globs=names)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted and not failed

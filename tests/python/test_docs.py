"""The examples in the manual assert their own results."""

from support import code_blocks


def test_the_examples():
    blocks = code_blocks("python.md", "python")
    assert blocks
    names = {}
    for block in blocks:
        exec(block, names)

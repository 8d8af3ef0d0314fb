"""Follows docs/getting-started.md in one shell, with a home folder of its own.

A block of `sh` is run, and a block of `text` after it is exactly what it must print. Any other
block is saved under the name that the prose before it gives. A comment `<!-- test: ... -->` marks
the commands that cannot always run.

Usage: getting_started.py        every step, in a copy of the checkout
       getting_started.py BUILD  the same, but BUILD stands in for the build of step 1
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BLOCK = re.compile(
    r"(?:Save this as `(?P<file>[^`]+)`:\n\n|<!-- test: (?P<mark>[^\n]*) -->\n)?"
    r"^```(?P<language>\w*)\n(?P<text>.*?)^```\n(?:\n```text\n(?P<output>.*?)^```\n)?",
    re.DOTALL | re.MULTILINE,
)
CONDITIONS = {
    "needs a GPU": '[ -e "$checkout/build-start/bin/nest-sim" ] && [ -e /dev/nvidiactl ]',
    "needs a CUDA toolkit": '[ -e "$checkout/build-start/bin/nest-sim" ]',
}


def commands_for(block, build):
    text, mark = block["text"], block["mark"]
    if block["file"]:
        return f"printf %s {shlex.quote(text)} >{block['file']}\n"
    if block["language"] != "sh":
        sys.exit(f"This block is neither a file, commands, nor their output:\n{block[0]}")
    if block["output"]:
        text = f"{{\n{text}}} | diff -u <(printf %s {shlex.quote(block['output'])}) -\n"
    text = f"printf '$ %s' {shlex.quote(block['text'])}\n{text}"
    if mark == "builds the library":
        reuse = f"echo 'Reusing {build} as build-start.'; ln -s '{build}' build-start\n"
        return reuse if build else text
    if mark:
        return f"if {CONDITIONS[mark]}; then\n{text}else echo 'Left out a step that {mark}.'; fi\n"
    return text


def copy_checkout(copy):
    listing = subprocess.check_output(["git", "ls-files", "-z"], cwd=ROOT, text=True)
    for name in listing.split("\0")[:-1]:
        (copy / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, copy / name)


def main(build=None):
    blocks = list(BLOCK.finditer((ROOT / "docs" / "getting-started.md").read_text()))
    if not any(block["output"] for block in blocks):
        sys.exit("The page shows no output to compare.")
    script = "checkout=$PWD\n"
    script += "".join(commands_for(block, build and Path(build).resolve()) for block in blocks)
    with tempfile.TemporaryDirectory() as home:
        (checkout := Path(home, "nestrt")).mkdir()
        if not build:
            copy_checkout(checkout)
        environment = {x: value for x, value in os.environ.items() if not x.startswith("NESTRT_")}
        shell = ["bash", "-euo", "pipefail", "-c", script]
        return subprocess.call(shell, cwd=checkout, env=environment | {"HOME": home})


sys.exit(main(*sys.argv[1:]))

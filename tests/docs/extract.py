"""Writes each C and CUDA block of some pages to a file, and prints a CMake list of the files.

Usage: extract.py DIRECTORY PAGE...
"""

import re
import sys
from pathlib import Path

BLOCK = re.compile(r"^```(c|cuda)\n(.*?)^```", re.MULTILINE | re.DOTALL)

files = []
for page in map(Path, sys.argv[2:]):
    for number, (language, code) in enumerate(BLOCK.findall(page.read_text()), start=1):
        suffix = "c" if language == "c" else "cu"
        file = Path(sys.argv[1]) / f"{page.stem.lower()}-{number}.{suffix}"
        if not file.exists() or file.read_text() != code:
            file.write_text(code)
        files.append(str(file))
if not files:
    sys.exit("no examples were found")
print(";".join(files), end="")

"""What several test files share. It uses nothing of nestrt's to find a right answer."""

import os
import re
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("NESTRT_BUILD", ROOT / "build"))


def kept(ranking):
    return np.asarray(ranking.rows).tolist()


def plain_order(values):
    """The positions of the values that are not None, in a stable ascending order."""
    return sorted((i for i, v in enumerate(values) if v is not None), key=values.__getitem__)


def code_blocks(page, language):
    text = (ROOT / "docs" / page).read_text()
    return re.findall(rf"^```{language}\n(.*?)^```$", text, re.DOTALL | re.MULTILINE)

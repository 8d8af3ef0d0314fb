"""Draws ratios from perf/run.sh's JSON as a bar chart. Usage: chart.py RESULTS [NAME...] > SVG

A name may hold wildcards, as 'rank/*+text' does. With no names, every result is drawn.
"""

import fnmatch
import json
import math
import sys
from dataclasses import dataclass
from html import escape
from itertools import groupby
from pathlib import Path

WIDTH = 760
LABEL_WIDTH = 200
NOTE_WIDTH = 190
ROW = 22
BAR = 16
FAMILY_GAP = 10
TOP = 56
TITLE = "Times faster than the best peer, on 2 CPU threads"


@dataclass(frozen=True)
class Bar:
    name: str
    peer: str
    ratio: float
    least: float  # Of several runs.
    most: float


@dataclass(frozen=True)
class Axis:
    """Logarithmic, so that a loss shows as much as a gain. Its ends are powers of two."""

    first_power: int
    last_power: int

    def place(self, ratio: float) -> float:
        share = (math.log2(ratio) - self.first_power) / (self.last_power - self.first_power)
        return LABEL_WIDTH + share * (WIDTH - LABEL_WIDTH - NOTE_WIDTH)


def text(x: float, y: float, words: str, anchor: str = "start") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{escape(words)}</text>'


def draw_bar(bar: Bar, axis: Axis, y: int) -> list[str]:
    left, right = sorted((axis.place(1), axis.place(bar.ratio)))
    least, most = axis.place(bar.least), axis.place(bar.most)
    colour = "lightseagreen" if bar.ratio >= 1 else "darkorange"
    return [
        text(LABEL_WIDTH - 8, y + 13, bar.name, "end"),
        f'<path d="M{left:.1f} {y}H{right:.1f}v{BAR}H{left:.1f}z" fill="{colour}"/>',
        f'<path d="M{least:.1f} {y + BAR // 2}H{most:.1f}" stroke="black"/>',
        text(max(right, most) + 6, y + 13, f"{bar.ratio:.3g}x {bar.peer}"),
    ]


def draw(bars: list[Bar]) -> str:
    axis = Axis(
        math.floor(math.log2(min(1, *(bar.least for bar in bars)))),
        math.ceil(math.log2(max(2, *(bar.most for bar in bars)))),
    )
    rows = []
    y = TOP
    for _, family in groupby(bars, lambda bar: bar.name.partition("/")[0]):
        for bar in family:
            rows += draw_bar(bar, axis, y)
            y += ROW
        y += FAMILY_GAP
    has_ranges = any(bar.least < bar.most for bar in bars)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{y}" '
        'font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="white"/>',
        text(WIDTH / 2, 20, TITLE + (" (median and range)" if has_ranges else ""), "middle"),
    ]
    for power in range(axis.first_power, axis.last_power + 1):
        x = axis.place(2**power)
        colour = "gainsboro" if power else "black"
        parts += [
            text(x, TOP - 10, f"{2**power:g}x", "middle"),
            f'<path d="M{x:.1f} {TOP - 4}V{y - FAMILY_GAP}" stroke="{colour}"/>',
        ]
    return "\n".join([*parts, *rows, "</svg>"])


def read_bars(path: Path, patterns: list[str]) -> list[Bar]:
    found = {
        each["name"]: Bar(
            each["name"], each["peer_name"], each["ratio"], *each.get("range", [each["ratio"]] * 2)
        )
        for each in json.loads(path.read_text())
    }
    bars = []
    for pattern in patterns:
        names = fnmatch.filter(found, pattern)
        if not names:
            sys.exit(f"chart.py: {path} has no result called '{pattern}'")
        bars += [found[name] for name in names]
    return bars


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    print(draw(read_bars(Path(sys.argv[1]), sys.argv[2:] or ["*"])))

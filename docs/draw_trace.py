#!/usr/bin/env python3
"""Draws the tasks and flows of a short nestrt trace as an SVG picture, for the manual."""

import argparse
import json
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any

Event = dict[str, Any]

WIDTH = 900
LEFT, RIGHT, TOP = 80, 20, 40
ROW, BAR = 64, 26
COLOURS = ("#d9731a", "#7fb2dd", "#7cb97a", "#b08bc9", "#d9c65b")
INK = "#333"


@dataclass(frozen=True)
class Frame:
    begin: float
    end: float
    rows: dict[int, int]

    def x(self, microseconds: float) -> float:
        share = (microseconds - self.begin) / (self.end - self.begin)
        return round(LEFT + share * (WIDTH - LEFT - RIGHT), 1)

    def y(self, event: Event) -> int:
        return TOP + ROW * self.rows[event["tid"]] + (ROW - BAR) // 2

    @property
    def bottom(self) -> int:
        return TOP + ROW * len(self.rows)


def text(x: float, y: float, words: str, anchor: str = "start") -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{escape(words)}</text>'


def bar(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x}" y="{y}" width="{width:.1f}" height="{height}" fill="{colour}"/>'


def draw_slices(frame: Frame, slices: list[Event]) -> list[str]:
    names = list(dict.fromkeys(piece["name"] for piece in slices))
    colours = {name: COLOURS[number % len(COLOURS)] for number, name in enumerate(names)}
    shapes = []
    for number, name in enumerate(names):
        left = LEFT + 130 * number
        shapes += [bar(left, 14, 12, 12, colours[name]), text(left + 18, 25, name)]
    # The shortest go on top, and are widened until they can be seen.
    for piece in sorted(slices, key=lambda piece: -piece["dur"]):
        x = frame.x(piece["ts"])
        width = max(frame.x(piece["ts"] + piece["dur"]) - x - 1, 2)
        shapes.append(bar(x, frame.y(piece), width, BAR, colours[piece["name"]]))
    return shapes


def draw_flow(frame: Frame, start: Event, end: Event) -> str:
    x0, y0, x1, y1 = frame.x(start["ts"]), frame.y(start), frame.x(end["ts"]), frame.y(end)
    if y0 != y1:
        path = f"M{x0} {y0 + BAR * (y0 < y1)}L{x1} {y1 + BAR * (y1 < y0)}"
    elif x1 - x0 > 8:
        path = f"M{x0} {y0}Q{(x0 + x1) / 2:.1f} {y0 - min(12 + (x1 - x0) / 10, 34):.1f} {x1} {y1}"
    else:
        return ""
    return f'<path d="{path}" fill="none" stroke="{INK}" stroke-width=".7" marker-end="url(#tip)"/>'


def draw_axis(frame: Frame) -> list[str]:
    span = frame.end - frame.begin
    steps = (digit * 10**power for power in range(10) for digit in (1, 2, 5))
    step = next(step for step in steps if span / step <= 8)
    shapes = [bar(LEFT, frame.bottom, WIDTH - LEFT - RIGHT, 1, INK)]
    for time in range(0, int(span) + 1, step):
        x = frame.x(frame.begin + time)
        shapes.append(bar(x, frame.bottom, 1, 5, INK))
        shapes.append(text(x, frame.bottom + 19, f"{time} µs", "middle"))
    return shapes


def draw(events: list[Event]) -> str:
    slices = sorted((event for event in events if event["ph"] == "X"), key=lambda e: e["ts"])
    labels = [event for event in events if event["name"] == "thread_name"]
    frame = Frame(
        slices[0]["ts"],
        max(piece["ts"] + piece["dur"] for piece in slices),
        {label["tid"]: row for row, label in enumerate(labels)},
    )
    starts = {event["id"]: event for event in events if event["ph"] == "s"}
    height = frame.bottom + 30
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" '
        f'font-family="sans-serif" font-size="13" fill="{INK}">',
        '<marker id="tip" refX="7" refY="3" markerWidth="8" markerHeight="6" orient="auto">'
        '<path d="M0 0L8 3L0 6z"/></marker>',
        bar(0, 0, WIDTH, height, "white"),
        *(text(8, frame.y(label) + 18, label["args"]["name"]) for label in labels),
        *draw_slices(frame, slices),
        *(draw_flow(frame, starts[end["id"]], end) for end in events if end["ph"] == "f"),
        *draw_axis(frame),
        "</svg>",
    ]
    return "".join(f"{line}\n" for line in lines if line)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trace", type=Path)
    parser.add_argument("picture", type=Path)
    arguments = parser.parse_args()
    events = json.loads(arguments.trace.read_bytes())["traceEvents"]
    if not any(event["ph"] == "X" for event in events):
        parser.error(f"{arguments.trace} has no tasks")
    arguments.picture.write_text(draw(events), encoding="utf-8")


if __name__ == "__main__":
    main()

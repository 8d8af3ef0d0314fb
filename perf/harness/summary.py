"""What is printed and recorded of one run, or of several."""

import dataclasses
from collections.abc import Sequence

from harness.model import Result


def figure(value: float | str) -> str:
    if isinstance(value, str):
        return value
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def median_run(runs: Sequence[Result]) -> Result:
    """One run, whole, so that its ratio is still its peer over ours. Of two, the worse."""
    return sorted(runs, key=lambda run: run.ratio)[(len(runs) - 1) // 2]


def make_record(runs: Sequence[Result]) -> dict[str, object]:
    median = median_run(runs)
    ratios = [run.ratio for run in runs]
    spread = {"ratios": ratios, "range": [min(ratios), max(ratios)]} if len(runs) > 1 else {}
    return {**dataclasses.asdict(median), "ratio": median.ratio, **spread}


def describe(runs: Sequence[Result]) -> str:
    result = median_run(runs)
    ratios = [run.ratio for run in runs]
    spread = f"({min(ratios):.2f} to {max(ratios):.2f})  " if len(runs) > 1 else ""
    others = sorted(result.others.items(), key=lambda other: other[1])
    rest = ", ".join(f"{name} {figure(value)}" for name, value in [*others, *result.notes.items()])
    return (
        f"{result.name:<24} {figure(result.ours):>9} {result.unit}  {result.ratio:6.2f}x  {spread}"
        f"{result.peer_name} {figure(result.peer)}" + (f"  ({rest})" if rest else "")
    )

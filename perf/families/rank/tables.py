"""The generated tables. Each asks for the k largest values of every group."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

Integers = NDArray[np.int64]

FULL_ROWS = 10_000_000
FILTER_ABOVE = 0.5


@dataclass(frozen=True)
class Shape:
    groups: int  # At FULL_ROWS.
    k: int | None


SHAPES = {
    "q8": Shape(100_000, 2),
    "book": Shape(2_500, 50),
    "zipf": Shape(1_000_000, 10),
    "tiny": Shape(2_000_000, 3),
    "full": Shape(100_000, None),
    "one": Shape(1, 10),
}


@dataclass(frozen=True)
class Table:
    arrow: pa.Table  # The keys, "value", and perhaps "weight", on which there is a filter.
    keys: list[str]
    k: int | None
    groups: Integers  # A number for each row's keys. It is for the checks alone.
    values: NDArray[np.float64]

    @property
    def filtered(self) -> bool:
        return "weight" in self.arrow.column_names

    def array(self, name: str) -> pa.Array:
        return self.arrow[name].chunk(0)

    def numbers(self, name: str) -> NDArray[np.generic]:
        """A column without nulls, not copied."""
        return np.asarray(self.array(name).to_numpy())


def scramble(numbers: NDArray[np.generic]) -> NDArray[np.uint64]:
    """One to one, over all 64 bits."""
    mixed = numbers.view(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    mixed ^= mixed >> np.uint64(32)
    mixed *= np.uint64(0xBF58476D1CE4E5B9)
    return mixed


def draw_groups(random: np.random.Generator, shape: str, count: int, rows: int) -> Integers:
    if shape != "zipf":
        return random.integers(0, count, rows)
    weights = np.arange(1, count + 1) ** -1.1
    groups = np.repeat(random.permutation(count), random.multinomial(rows, weights / weights.sum()))
    random.shuffle(groups)
    return groups


def make_keys(variant: str, groups: Integers, count: int) -> dict[str, pa.Array]:
    if variant == "sparse":
        return {"key": pa.array(scramble(groups).view(np.int64))}
    if variant == "twokeys":
        first, second = np.divmod(groups, int(count**0.5))
        return {"key": pa.array(first), "second_key": pa.array(second)}
    if variant == "text":
        return {"key": pa.array([f"id{group:010}" for group in range(count)]).take(groups)}
    if variant == "longtext":
        halves = scramble(np.arange(2 * count)).reshape(count, 2)
        return {"key": pa.array([f"{high:016x}{low:016x}" for high, low in halves]).take(groups)}
    return {"key": pa.array(groups)}


def make_table(shape: str, variant: str, rows: int) -> Table:
    random = np.random.default_rng(1)
    count = max(1, SHAPES[shape].groups * rows // FULL_ROWS)
    groups = draw_groups(random, shape, count, rows)
    values = random.uniform(0, 100, rows).round(6) if shape == "q8" else random.normal(size=rows)
    if variant == "rising":
        values.sort()
    if variant == "clustered":
        order = random.permutation(count)
        groups = np.repeat(order, np.bincount(groups, minlength=count)[order])
    columns = {} if shape == "one" else make_keys(variant, groups, count)
    keys = list(columns)
    columns["value"] = pa.array(values)
    if variant == "nulls":
        null_keys = random.random(rows) < 0.01
        columns["key"] = pa.array(groups, mask=null_keys)
        columns["value"] = pa.array(values, mask=random.random(rows) < 0.1)
        groups = np.where(null_keys, count, groups)
    if shape == "book":
        columns["weight"] = pa.array(random.random(rows))
    return Table(pa.table(columns), keys, SHAPES[shape].k, groups, values)

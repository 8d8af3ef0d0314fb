"""The operators on 10M values, beside NumPy's and Polars' fastest forms.

As the peers do, ours allocates its outputs on the clock.
"""

import ctypes
from collections.abc import Callable
from ctypes import c_byte, c_double, c_int32, c_int64, c_size_t, c_void_p
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from harness import Contender, Result, Settings, race, require
from harness.library import Runtime, shared_runtime

TARGETS = ["nestrt"]
FULL_COUNT = 10_000_000
QUICK_COUNT = 200_000
TYPES = {"int8": 1, "int16": 2, "float16": 20, "int32": 3, "int64": 4, "float32": 9, "float64": 10}

Array = NDArray[Any]
Ways = dict[str, Callable[[], Any]]
Check = Callable[[Any], None]


def structure(layout: str) -> type[ctypes.Structure]:
    """A struct of ops.h, from its fields: `*` marks a pointer, `.` 32 bits and `~` a double."""
    kinds = {"*": c_void_p, ".": c_int32, "~": c_double}
    fields = [(word.lstrip("*.~"), kinds.get(word[0], c_int64)) for word in layout.split()]
    return type("Args", (ctypes.Structure,), {"_fields_": [("size", c_size_t), *fields]})


STRUCTS = {
    "sort": structure(
        ".type .direction *values count *count_at *out *indices *carried *out_carried"
        " *offsets groups *groups_at .carried_type .reserved *indices32"
    ),
    "unique": structure(
        ".type .reserved *values count *count_at *out *indices *counts *inverse *out_count"
    ),
    "isin": structure(".type .reserved *values count *count_at *set set_count *set_count_at *mask"),
    "scatter": structure(
        ".type .reserved *values *indices *indices32 count *count_at *out out_length"
    ),
    "histogram": structure(".type .reserved *values count *count_at *counts bins ~lower ~upper"),
}


class Call(ctypes.Structure):
    """A nest_call. It is aligned to 16 bytes, as a long double is."""

    _fields_ = (("grid", c_int64 * 6), ("aligned", ctypes.c_longdouble), ("rest", c_byte * 1104))


def execute(runtime: Runtime, operator: str, values: Array, **fields: Array | float) -> None:
    plain = {name: x.ctypes.data if isinstance(x, np.ndarray) else x for name, x in fields.items()}
    args = STRUCTS[operator](
        size=ctypes.sizeof(STRUCTS[operator]),
        type=TYPES[values.dtype.name],
        values=values.ctypes.data,
        count=len(values),
        **plain,
    )
    make_call = getattr(runtime.library, f"nest_{operator}_call")
    make_call.restype = Call
    runtime.call("nest_execute", runtime.handle, make_call(ctypes.byref(args)))


def draw(kind: str, count: int, seed: int = 1) -> Array:
    """`dense` and `sparse` integers take one tenth as many values as they have."""
    random = np.random.default_rng(seed)
    if kind in ("", "float32", "float16"):
        return random.standard_normal(count).astype(kind or "float64")
    if kind in ("int8", "int16", "int32"):
        return random.integers(np.iinfo(kind).min, np.iinfo(kind).max, count).astype(kind)
    dense = random.integers(0, count // 10, count)
    return dense if kind == "dense" else dense * np.int64(0x2545F4914F6CDD1D)


def equal_to(expected: Array) -> Check:
    return lambda answer: require(np.array_equal(answer, expected), "its answer differs")


def sort(runtime: Runtime, kind: str, count: int) -> tuple[Ways, Check]:
    values = draw(kind, count)
    series = pl.Series(values)

    def ours() -> Array:
        out = np.empty_like(values)
        execute(runtime, "sort", values, out=out)
        return out

    ways: Ways = {"nestrt": ours, "NumPy": lambda: np.sort(values), "Polars": series.sort}
    if kind == "float16":  # NumPy 2.4 gives a long array of these out of order, with AVX-512.
        del ways["NumPy"]
    return ways, equal_to(np.sort(values.astype(np.float32) if kind == "float16" else values))


def argsort(runtime: Runtime, kind: str, count: int) -> tuple[Ways, Check]:
    """Ours is stable. The peers need not be, which is faster for them."""
    values = draw(kind.removeprefix("indices32"), count)
    series = pl.Series(values)
    is_sorted = equal_to(np.sort(values))

    def ours() -> Array:
        field = "indices32" if kind == "indices32" else "indices"
        indices = np.empty(count, np.int32 if kind == "indices32" else np.int64)
        execute(runtime, "sort", values, **{field: indices})
        return indices

    ways: Ways = {"nestrt": ours, "NumPy": lambda: np.argsort(values), "Polars": series.arg_sort}
    return ways, lambda indices: is_sorted(values[np.asarray(indices)])


def unique(runtime: Runtime, kind: str, count: int) -> tuple[Ways, Check]:
    values = draw(kind, count)
    frame = pl.DataFrame({"value": values})
    expected = np.unique(values, return_counts=True)

    def ours() -> tuple[Array, Array]:
        out, counts, found = np.empty_like(values), np.empty(count, np.int64), np.empty(1, np.int64)
        execute(runtime, "unique", values, out=out, counts=counts, out_count=found)
        return out[: found[0]], counts[: found[0]]

    def check(answer: Any) -> None:
        for found, wanted in zip(answer, expected, strict=True):
            equal_to(wanted)(found)

    ways: Ways = {
        "nestrt": ours,
        "NumPy": lambda: np.unique(values, return_counts=True),
        "Polars": lambda: frame.group_by("value").len().sort("value").get_columns(),
    }
    return ways, check


def isin(runtime: Runtime, kind: str, count: int) -> tuple[Ways, Check]:
    """The set has one hundredth as many values as the input or, if `large`, one tenth."""
    values = draw("dense" if kind == "dense" else "sparse", count)
    members = np.random.default_rng(2).choice(values, count // (10 if kind == "large" else 100))
    series, member_list = pl.Series(values), pl.Series(members).implode()

    def ours() -> Array:
        mask = np.empty(count, np.bool_)
        execute(runtime, "isin", values, set=members, set_count=len(members), mask=mask)
        return mask

    ways: Ways = {"nestrt": ours, "Polars": lambda: series.is_in(member_list)}
    if kind == "dense":  # Otherwise NumPy sorts, and takes seconds.
        ways["NumPy"] = lambda: np.isin(values, members)
    return ways, equal_to(series.is_in(member_list).to_numpy())


def segmented_sort(runtime: Runtime, kind: str, count: int) -> tuple[Ways, Check]:
    """Rows are cut at random, and hold 100 values on average or, if `long`, 1,000."""
    values = draw("", count)
    groups = count // (1000 if kind == "long" else 100)
    cuts = np.sort(np.random.default_rng(2).integers(0, count, groups - 1))
    offsets = np.concatenate(([0], cuts, [count]))
    bounds = list(zip(offsets[:-1].tolist(), offsets[1:].tolist(), strict=True))
    rows = pl.DataFrame({"row": np.repeat(np.arange(groups), np.diff(offsets)), "value": values})
    lists = rows.group_by("row", maintain_order=True).agg("value")["value"]

    def ours() -> Array:
        out = np.empty_like(values)
        execute(runtime, "sort", values, out=out, offsets=offsets, groups=groups)
        return out

    def by_slices() -> Array:
        out = values.copy()
        for begin, end in bounds:
            out[begin:end].sort()
        return out

    is_sorted = equal_to(by_slices())
    ways: Ways = {"nestrt": ours, "NumPy": by_slices, "Polars": lists.list.sort}
    return ways, lambda out: is_sorted(out.explode() if isinstance(out, pl.Series) else out)


def scatter(runtime: Runtime, kind: str, count: int) -> tuple[Ways, Check]:
    """Random places, which repeat, in an output as long as the input or, if `small`, of 10,000."""
    values, length = draw("", count), 10_000 if kind == "small" else count
    indices = np.random.default_rng(2).integers(0, length, count)
    our_out, their_out = np.zeros(length), np.zeros(length)

    def ours() -> Array:
        execute(runtime, "scatter", values, indices=indices, out=our_out, out_length=length)
        return our_out

    def by_assignment() -> Array:
        their_out[indices] = values
        return their_out

    return {"nestrt": ours, "NumPy": by_assignment}, equal_to(by_assignment().copy())


def histogram(runtime: Runtime, kind: str, count: int) -> tuple[Ways, Check]:
    """256 bins over a range of doubles, or a bin for each of a `few` or `many` integers."""
    bins = count // 10 if kind == "many" else 256
    values = draw("dense", count) % bins if kind else draw("", count)
    lower, upper = (0, 0) if kind else (-4, 4)

    def ours() -> Array:
        counts = np.empty(bins, np.int64)
        execute(runtime, "histogram", values, counts=counts, bins=bins, lower=lower, upper=upper)
        return counts

    def theirs() -> Array:
        if kind:
            return np.bincount(values, minlength=bins)
        return np.histogram(values, bins, (lower, upper))[0]

    return {"nestrt": ours, "NumPy": theirs}, equal_to(theirs())


BENCHMARKS = {
    "sort": (sort, ("", "float32", "float16", "int32", "int16", "int8", "dense", "sparse")),
    "argsort": (argsort, ("", "dense", "int16", "indices32")),
    "unique": (unique, ("", "dense", "sparse")),
    "isin": (isin, ("", "dense", "large")),
    "segmented-sort": (segmented_sort, ("", "long")),
    "scatter": (scatter, ("", "small")),
    "histogram": (histogram, ("", "few", "many")),
}
NAMES = [
    f"ops/{operator}+{kind}" if kind else f"ops/{operator}"
    for operator, (_, kinds) in BENCHMARKS.items()
    for kind in kinds
]


def run(name: str, settings: Settings) -> Result:
    operator, _, kind = name.removeprefix("ops/").partition("+")
    count = QUICK_COUNT if settings.quick else FULL_COUNT
    ways, check = BENCHMARKS[operator][0](shared_runtime(settings), kind, count)
    ours, *peers = (Contender(who, way, check) for who, way in ways.items())
    return race(name, settings, ours, peers)

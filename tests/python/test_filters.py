"""A filter keeps what Python's own exact comparison would."""

import datetime as dt
import math
import operator
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import nestrt
from support import kept

SIGNS = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def check(column, values, constant, meaning=None):
    meaning = constant if meaning is None else meaning
    for sign, holds in SIGNS.items():
        expected = [i for i, v in enumerate(values) if v is not None and holds(v, meaning)]
        found = kept(nestrt.rank({"x": column}, where=[("x", sign, constant)]))
        assert found == expected, (sign, constant)


@pytest.mark.parametrize(
    "column",
    [
        np.array([-(2**63), -1, 0, 2**53, 2**53 + 1, 2**63 - 1]),
        np.array([0, 1, 2**63, 2**64 - 1], np.uint64),
        np.array([-math.inf, -(2.0**63), -0.0, 0.1, 1 / 3, 2.0**64, 1e30, 1e308, math.inf]),
        np.array([0.1, 0.5], np.float32),
        np.array([False, True]),
    ],
)
def test_numbers(column):
    edges = [edge + step for edge in (-(2**63), 2**53, 2**63, 2**64) for step in (-1, 0, 1)]
    halves = [edge + Fraction(1, 2) for edge in edges]
    others = [True, 0.1, 10**30, 10**400, -(10**400), Decimal("0.1"), Fraction(1, 3), math.inf]
    for constant in edges + halves + others:
        check(column, column.tolist(), constant)
    check(column, column.tolist(), np.float32(0.1), float(np.float32(0.1)))
    check(column, column.tolist(), np.uint64(2**63), 2**63)


def test_text_in_every_form():
    words = ["b", None, "a rather long piece of text", "", "é"]
    forms = [pa.string(), pa.string_view(), pa.dictionary(pa.int8(), pa.string())]
    columns = [words, pd.Categorical(words, ["é", "b", "", words[2]]), pd.Series(words)]
    for column in columns + [pa.array(words, form) for form in forms]:
        for constant in "b", "", "c", "\U0001f600":
            check(column, words, constant)


def test_dates_and_times_between_ticks():
    days = [dt.date(1969, 12, 31), None, dt.date(2024, 2, 29), dt.date(2024, 3, 1)]
    moments = [day and dt.datetime.combine(day, dt.time()) for day in days]
    columns = [np.array(days, f"M8[{unit}]") for unit in ("D", "6h", "ns")]
    columns += [pa.array(days, pa.date32()), pa.array(days, pa.date64()), pl.Series(moments)]
    columns += [pd.Series(moments, dtype="datetime64[s]"), pa.array(moments, pa.timestamp("ms"))]
    for column in columns:
        check(column, moments, days[2], moments[2])
        check(column, moments, "2024-02-29", moments[2])
        check(column, moments, np.datetime64("2024-03"), moments[3])
        check(column, moments, dt.datetime(1969, 12, 31, 0, 0, 0, 1))
        check(column, moments, dt.datetime(9999, 1, 1))
        check(column, moments, pd.Timestamp("2024-02-29 00:00:00.000000001"))
        check(column, moments, pd.Timestamp("1969-12-30 23:59:59.999999999"))
        assert not nestrt.rank({"x": column}, where=[("x", "!=", pd.NaT)])


def test_zones_durations_and_times_of_day():
    noon = dt.datetime(2024, 1, 1, 12, tzinfo=dt.UTC)
    moments = [noon, None, noon + dt.timedelta(hours=1)]
    east = dt.timezone(dt.timedelta(hours=3))
    in_pandas = pd.Series(moments).dt.tz_convert(east)
    for column in in_pandas, pa.array(moments, pa.timestamp("s", "+05:00")), pl.Series(moments):
        check(column, moments, noon.astimezone(east))
        with pytest.raises(TypeError, match="a time with a zone"):
            nestrt.rank({"x": column}, where=[("x", ">", dt.datetime(2024, 1, 1))])

    spans = [dt.timedelta(seconds=-1), None, dt.timedelta(minutes=2)]
    for column in np.array(spans, "m8[s]"), pa.array(spans):
        check(column, spans, np.timedelta64(2, "m"), spans[2])
        check(column, spans, dt.timedelta(milliseconds=-999))
        with pytest.raises(TypeError, match="a duration"):
            nestrt.rank({"x": column}, where=[("x", ">", 5)])

    times = [dt.time(9, 30), None, dt.time(16)]
    for column in pa.array(times, pa.time32("s")), pl.Series(times):
        check(column, times, "09:30", times[0])


def test_ordered_categories_compare_as_declared():
    sizes, values = ["small", "medium", "large"], ["large", None, "small", "medium"]
    ordered = pd.Categorical(values, sizes, ordered=True)
    chunked = pa.chunked_array([pa.array(ordered[:2]), pa.array(ordered[2:])])
    for column in pd.Series(ordered), pl.Series(values, dtype=pl.Enum(sizes)), chunked:
        assert kept(nestrt.rank({"x": column}, order="x")) == [2, 3, 0]
        check(column, [2, None, 0, 1], "medium", 1)
        assert kept(nestrt.rank({"x": column}, where=[("x", "!=", "huge")])) == [0, 2, 3]
        with pytest.raises(ValueError, match="'huge' is not one of"):
            nestrt.rank({"x": column}, where=[("x", "<", "huge")])

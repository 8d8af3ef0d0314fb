"""The forms of `by`, `order` and `where`: each has one meaning, or is an error."""

import datetime as dt
import subprocess
import sys

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute
import pytest

import nestrt
from support import kept

DATA = {"id": [1, 2, 3, 4], "score": [5, 8, 7, 6], "goal": [6, 8, 2, 9]}
TABLES = [dict, pd.DataFrame, pl.DataFrame, pl.LazyFrame, pa.table]
TABLES.append(lambda data: duckdb.from_arrow(pa.table(data)))
ARRAYS = [np.array, pd.Series, pd.array, pl.Series, pa.array]


def rows(data, **query):
    return kept(nestrt.rank(data, **query))


def test_a_dict_gives_directions():
    data = {"v": [1, 5, 3, 5], "w": [0, 2, 0, 1]}
    assert rows(data, order={"v": "desc"}, k=1) == [1]
    assert rows(data, order={"v": "desc", "w": "asc"}) == [3, 1, 2, 0]


@pytest.mark.parametrize("make", TABLES)
@pytest.mark.parametrize("array", ARRAYS)
def test_an_array_is_a_column(make, array):
    table, pairs = make(DATA), array([0, 0, 1, 1])
    for by in pairs, [pairs], array(["id", "id", "score", "score"]):
        assert rows(table, by=by, order=("score", "desc"), k=1) == [1, 2]
    assert rows(table, order=array([2, 1, 0, 1])) == [2, 1, 3, 0]
    assert rows(table, order=(pairs, "desc")) == [2, 3, 0, 1]
    assert rows(table, order=[(pairs, "desc"), "score"]) == [3, 2, 0, 1]
    assert rows(table, where=[(pairs, "=", 1)]) == [2, 3]
    assert rows(table, where=[("score", ">=", array(DATA["goal"]))]) == [1, 2]
    mask = array([True, False, True, True])
    assert rows(table, where=mask) == [0, 2, 3]
    assert rows(table, where=[mask, ("id", ">", 1)]) == [2, 3]
    for query in {"by": array([0, 1])}, {"order": array([0])}, {"where": [("id", "=", array([1]))]}:
        with pytest.raises(ValueError, match=r"has \d rows|index does not match"):
            rows(table, **query)


def test_two_columns_are_compared_by_what_they_mean():
    days = [dt.date(2024, 1, day) for day in (1, 2, 3)]
    frame = pd.DataFrame({"start": days[::-1], "end": days, "text": ["b", None, "c"]})
    assert rows(frame, where=[("end", ">", frame["start"])]) == [2]
    assert rows(frame, where=[("end", "=", np.array(days[::-1], "M8[ns]"))]) == [1]
    assert rows(frame, where=[("text", "!=", pa.array(["a", "a", "c"]))]) == [0]
    assert rows(frame, where=pl.Series([True, None, False])) == [0]
    with pytest.raises(TypeError, match="cannot be compared with text"):
        rows(frame, where=[(np.arange(3), ">", frame["text"])])


def test_a_series_is_paired_with_a_frame_by_its_labels():
    frame = pd.DataFrame(DATA, index=list("wxyz"))
    assert rows(frame, order=frame["score"].sort_values()) == [0, 3, 2, 1]
    assert rows(frame, where=[("score", ">=", frame["goal"][::-1])]) == [1, 2]
    with pytest.raises(ValueError, match="index does not match"):
        rows(frame, by=pd.Series([0, 0, 1, 1]))
    with pytest.raises(ValueError, match="in another order"):
        rows({"a": frame["id"], "b": frame["score"].sort_values()}, by="a", order="b")


def test_an_array_of_names():
    frame = pd.DataFrame(DATA)
    for names in frame.columns[2:0:-1], np.array(["goal", "score"]):
        assert rows(frame, order=names) == [2, 0, 1, 3]
    with pytest.raises(ValueError, match="names of columns, or a value for each row"):
        rows(frame[:2], by=frame.columns[:2])


def test_the_levels_of_a_pandas_index():
    columns = {"team": ["red", "red", "blue", "blue"], "round": [1, 2, 2, 1], "score": [5, 8, 6, 7]}
    frame = pd.DataFrame(columns).set_index(["team", "round"])
    assert rows(frame, by="team", order=("score", "desc"), k=1) == [3, 1]
    assert rows(frame, order="round") == [0, 3, 1, 2]
    assert rows(frame.reset_index("team"), where=[("round", ">", 1)]) == [1, 2]
    gaps = pd.MultiIndex([[2**53 + 1, 2**53], [0]], [[0, -1, 1], [0, 0, 0]], names=["id", "zero"])
    assert rows(pd.DataFrame(index=gaps), by="id") == [2, 0, 1]


def test_tuples_as_names():
    mean, best = ("score", "mean"), ("score", "max")
    columns = {mean: [3, 1, 2], best: [4, 5, 6], ("team", ""): ["b", "a", "b"]}
    for table in columns, pd.DataFrame(columns):
        for order in mean, [mean], (mean, "asc"), {mean: "asc"}, (mean, best):
            assert rows(table, order=order) == [1, 2, 0]
        assert rows(table, by=mean, where=[(best, ">", 4)]) == [1, 2]
    result = nestrt.rank(pd.DataFrame(columns), "team", [(best, "desc")], k=1)
    assert result.table()[best].tolist() == [5, 6]
    unclear = {"a": [1], "b": [1], ("a", "b"): [1], ("a", "desc"): [1]}
    for query in {"by": ("a", "b")}, {"order": ("a", "desc")}:
        with pytest.raises(ValueError, match="may mean the column"):
            rows(unclear, **query)


@pytest.mark.parametrize(
    ("query", "kind", "message"),
    [
        ({"order": {"score": True}}, ValueError, "a direction must be"),
        ({"order": [("score", False)]}, ValueError, "a direction must be"),
        ({"order": {"score", "id"}}, TypeError, "a set has no order"),
        ({"order": pl.col("score")}, TypeError, "a name or an array, not Expr"),
        ({"order": [{"score": "desc"}]}, TypeError, "a name or an array, not dict"),
        ({"by": {"id": "desc"}}, TypeError, "not a dict"),
        ({"by": [0, 0, 1, 1]}, ValueError, "`by` repeats a column"),
        ({"by": True}, KeyError, "no column True"),
        ({"by": pd.DataFrame(DATA)}, TypeError, "a table, not an array"),
        ({"by": np.eye(4)}, ValueError, "one dimension"),
        ({"where": {"id": 1}}, TypeError, "where must be a list"),
        ({"where": pa.compute.field("id") > 1}, TypeError, "where must be a list"),
        ({"where": ""}, TypeError, "where must be a list"),
        ({"where": np.array([0, 1, 2, 3])}, TypeError, "must hold booleans"),
        ({"k": True}, TypeError, "k must be an integer"),
        ({"keep_table": "no"}, TypeError, "True or False"),
    ],
)
def test_errors(query, kind, message):
    with pytest.raises(kind, match=message):
        nestrt.rank(pa.table(DATA), **query)


def test_a_direction_in_a_list_is_explained():
    with pytest.raises(KeyError, match=r'give a tuple: \(column, "desc"\)'):
        nestrt.rank(DATA, order=["score", "desc"])
    assert nestrt.rank({"a": [1, 1], "desc": [5, 4]}, order=["a", "desc"]).rows.tolist() == [1, 0]


@pytest.mark.parametrize("start", ["", "import sys; sys.modules['pyarrow'] = None"])
def test_a_series_is_not_a_table(start):
    program = f"{start}\nimport nestrt, pandas\nnestrt.rank(pandas.Series([1.0]))"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, check=False)
    assert b"TypeError: data must be a dict of arrays or a table, not Series" in done.stderr

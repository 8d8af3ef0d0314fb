"""The arguments `by`, `order` and `where`, as the library takes them."""

from __future__ import annotations

import operator
import reprlib
from collections.abc import Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from nestrt import _native
from nestrt._columns import Column, column_of, stored_column
from nestrt._comparing import comparable
from nestrt._dicts import Columns
from nestrt._libraries import is_a, is_array, is_expression, is_table
from nestrt._runtime import Runtime, choice
from nestrt._scalars import MISSING, MismatchError, key_of
from nestrt._scales import EQUAL, NEVER, NOT_EQUAL, Constant, Scale, number_scale
from nestrt._sources import values_of
from nestrt._tables import Table
from nestrt._values import Values, from_array, object_array

# Each is in the order of its C enumeration.
DIRECTIONS = ("asc", "desc")
COMPARISONS = ("==", "!=", "<", "<=", ">", ">=", "in", "not in", "is", "is not")
IN, NOT_IN, IS, IS_NOT, IS_TRUE = range(6, 11)
OPERATORS = (operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge)


@contextmanager
def naming(subject: str) -> Iterator[None]:
    """Says in an error what it is about."""
    kinds = MismatchError, TypeError, ValueError, NotImplementedError
    try:
        yield
    except kinds as error:
        kind = next(kind for kind in kinds if isinstance(error, kind))
        raise kind(f"{subject}: {error}") from error


def _is_direction(value: object) -> bool:
    return isinstance(value, str) and value in DIRECTIONS


def _is_name(value: object) -> bool:
    """Whether it can be looked up. An expression cannot, even if it has a hash."""
    if isinstance(value, str):
        return True
    if isinstance(value, tuple):
        return all(map(_is_name, value))
    return isinstance(value, Hashable) and not (
        is_expression(value) or is_array(value) or is_table(value)
    )


def _lists_booleans(value: object) -> bool:
    """Whether it is a list of booleans, some of which may be None."""
    if not isinstance(value, list | tuple):
        return False
    return set() < set(map(type, value)) - {type(None)} <= {bool, np.bool_}


def _as_booleans(subject: str, mask: Values) -> Values:
    """A mask of any type, if each value that it has is a boolean. A missing one does not hold."""
    if mask.are_numbers and mask.stored.dtype.kind == "b":
        return mask
    stored = np.asarray(mask.stored)
    present = stored == stored
    if mask.absent is not None:
        present &= ~mask.absent
    given = np.asarray(mask.elements())[present]
    if not all(isinstance(value, bool | np.bool_) for value in given):
        raise TypeError(f"{subject} must hold booleans, or stand in (column, comparison, value)")
    holds = np.zeros(len(mask), bool)
    holds[present] = given.tolist()
    return from_array(holds)


def _not_a_condition(value: object) -> str:
    forms = (
        "where must be a list of conditions, or one: a boolean array, a Polars expression or a "
        "tuple (column, comparison, value)"
    )
    if is_expression(value):
        return f"{forms}. To use another library's expression, filter the table with it first"
    if isinstance(value, str):
        return f'{forms}; not the text {value!r}. For a column of booleans, give (name, "==", True)'
    return f"{forms}; not {reprlib.repr(value)}"


class Query:
    """Converts each column once, and checks that all have the table's length."""

    def __init__(self, table: Table, runtime: Runtime) -> None:
        self._table, self._runtime = table, runtime
        self._named: dict[int, Column] = {}
        self._used: list[tuple[str, Column]] = []
        self.keys: list[_native.NamedColumn] = []
        self.order: list[tuple[_native.NamedColumn, int]] = []
        self.filters: list[_native.Filter] = []
        self.sources: list[Any] = []  # What the columns were made from.
        self.keeps_nothing = False

    @property
    def on_device(self) -> bool:
        return any(column.on_device for _, column in self._used)

    def _has(self, name: object) -> bool:
        return _is_name(name) and bool(self._table.positions(name))

    def _subject(self, column: Any, argument: str) -> str:
        if is_array(column):
            return f"the array in `{argument}`"
        if not _is_name(column):
            kind = type(column).__name__
            raise TypeError(f"a column in `{argument}` must be a name or an array, not {kind}")
        return f"column {column!r}"

    def _converted(self, source: Any) -> Column:
        self.sources.append(source)
        return column_of(source, self._runtime)

    def _column(self, column: Any, argument: str) -> tuple[Column, _native.NamedColumn]:
        subject = self._subject(column, argument)
        if is_array(column):
            with naming(subject):
                found, name = self._converted(self._table.aligned(column)), argument
        else:
            position = self._table.position(column)
            if position not in self._named:
                with naming(subject):
                    self._named[position] = self._converted(self._table.source(position))
            found, name = self._named[position], str(column)
        self._used.append((subject, found))
        return found, (found.handle, name)

    def _is_one_name(self, items: tuple[Any, ...], could_be_several: bool, argument: str) -> bool:
        if self._has(items) and could_be_several:
            raise ValueError(
                f"`{argument}` may mean the column {items!r}, or its parts; give a list of columns"
            )
        return self._has(items)

    def _are_names(self, array: Any, argument: str) -> bool:
        """Whether an array lists columns, as frame.columns[:2] does, or is a column itself."""
        is_text = isinstance(array, np.ndarray) and array.dtype.kind in "OUT" and array.ndim == 1
        if not (is_text or is_a(array, "pandas", "Index")) or len(array) > len(self._table.names()):
            return False
        if not all(map(self._has, array)) or len(set(array)) < len(array):
            return False
        if len(array) and len(array) == self._table.row_count():
            raise ValueError(
                f"the array in `{argument}` may hold names of columns, or a value for each row; "
                "give list(array) for the first, or [array] for the second"
            )
        return len(array) != self._table.row_count()

    def _listed(self, items: Any, argument: str) -> list[Any]:
        if is_array(items):
            return list(items) if self._are_names(items, argument) else [items]
        if isinstance(items, tuple) and items:
            is_one = self._is_one_name(items, all(map(self._has, items)), argument)
            return [items] if is_one else list(items)
        if isinstance(items, str | bytes) or is_table(items) or not isinstance(items, Iterable):
            return [items]
        if isinstance(items, set | frozenset) and len(items) > 1:
            raise TypeError(f"`{argument}` must be a list, as a set has no order")
        if isinstance(items, Mapping):
            raise TypeError(f"`{argument}` must be a column or a list of columns, not a dict")
        return list(items)

    def _refuse_values(self, items: list[Any], argument: str) -> None:
        """[0, 0, 1, 1] would be taken for positions of columns."""
        has_repeats = all(map(_is_name, items)) and len(set(items)) < len(items)
        if has_repeats and len(items) == self._table.row_count():
            raise ValueError(
                f"`{argument}` repeats a column; to give a value for each row, use an array"
            )

    def add_keys(self, by: Any) -> None:
        items = self._listed(by, "by")
        self._refuse_values(items, "by")
        self.keys += [self._column(item, "by")[1] for item in items]

    def _is_pair(self, item: Any) -> bool:
        """Whether an item is a column and a direction, and not the name of a column."""
        if not isinstance(item, tuple | list) or len(item) != 2:
            return False
        if isinstance(item, list) or not self._has(item):
            return True
        return not self._is_one_name(item, _is_direction(item[1]) and self._has(item[0]), "order")

    def _pairs(self, order: Any) -> list[Any]:
        if isinstance(order, Mapping):
            return list(order.items())
        is_two = isinstance(order, tuple) and len(order) == 2
        if is_two and _is_direction(order[1]) and self._is_pair(order):
            return [order]
        items = self._listed(order, "order")
        self._refuse_values(items, "order")
        for item in items[1:]:
            if _is_direction(item) and not self._table.positions(item):
                advice = f'for a direction, give a tuple: (column, "{item}")'
                raise KeyError(f"the table has no column {item!r}; {advice}")
        return [item if self._is_pair(item) else (item, "asc") for item in items]

    def add_order(self, order: Any) -> None:
        for item, direction in self._pairs(order):
            column, named = self._column(item, "order")
            with naming(self._subject(item, "order")):
                column.scale.require_order()
                self.order.append((named, choice(direction, DIRECTIONS, "a direction")))

    def _values(self, column: Any) -> Values:
        with naming(self._subject(column, "where")):
            table = self._table
            source = (
                table.aligned(column) if is_array(column) else table.source(table.position(column))
            )
            if isinstance(source, Column):
                raise NotImplementedError("comparing two columns needs PyArrow, and host data")
            return values_of(source, self._runtime)

    def _add_mask(self, subject: str, mask: Values) -> None:
        column = stored_column(_as_booleans(subject, mask))
        self._used.append((subject, column))
        self.filters.append(((column.handle, "where"), IS_TRUE, 0))

    def _compare_columns(self, left: Any, comparison: int, right: Any) -> None:
        first, second, subject = (
            self._values(left),
            self._values(right),
            self._subject(left, "where"),
        )
        with naming(subject):
            if len(first) != len(second):
                raise ValueError(
                    f"it has {len(first)} rows, but is compared with an array of {len(second)}"
                )
            needs_order = comparison not in (EQUAL, NOT_EQUAL)
            a, b = map(np.asarray, comparable(first, second, needs_order=needs_order))
        self._add_mask(subject, from_array(OPERATORS[comparison](a, b) & (a == a) & (b == b)))

    def _members(self, scale: Scale, values: Any) -> list[Constant]:
        """A set's values as the column stores them, less those that no row can equal."""
        if is_array(values):
            found = values_of(values, self._runtime)
            is_plain = found.are_numbers and not found.has_absent
            if is_plain and scale == number_scale(np.dtype(np.int64)):
                return list(np.asarray(found.stored).tolist())
            values = found.elements()
            values = values.compressed() if isinstance(values, np.ma.MaskedArray) else values
        elif isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable):
            raise TypeError(f'"in" takes a list, a set or an array, not {type(values).__name__}')
        present = (value for value in values if key_of(value) is not MISSING)
        conditions = (scale.condition(EQUAL, value) for value in present)
        return [condition[1] for condition in conditions if condition is not NEVER]

    def _add_membership(self, name: Any, comparison: int, value: Any) -> None:
        column, named = self._column(name, "where")
        with naming(self._subject(name, "where")):
            if comparison in (IN, NOT_IN):
                self.filters.append((named, comparison, self._members(column.scale, value)))
            elif not is_array(value) and key_of(value) is MISSING:
                self.filters.append((named, comparison, 0))
            else:
                raise ValueError(f'"is" and "is not" take None, not {value!r}; use "==" or "!="')

    def _add_filter(self, item: Any) -> None:
        if is_a(item, "polars", "Expr"):
            subject = "the expression in `where`"
            with naming(subject):
                mask = values_of(self._table.evaluate(item), self._runtime)
            return self._add_mask(subject, mask)
        if _lists_booleans(item):
            item = object_array(item)
        if is_array(item):
            self.sources.append(item)
            return self._add_mask(self._subject(item, "where"), self._values(item))
        if is_expression(item):
            raise TypeError(_not_a_condition(item))
        if not isinstance(item, tuple | list) or len(item) != 3:
            raise ValueError(_not_a_condition(item))
        name, sign, value = item
        is_equals = isinstance(sign, str) and sign == "="
        comparison = EQUAL if is_equals else choice(sign, COMPARISONS, "a comparison")
        if comparison >= IN:
            return self._add_membership(name, comparison, value)
        if is_array(value):
            return self._compare_columns(name, comparison, value)
        column, named = self._column(name, "where")
        with naming(self._subject(name, "where")):
            condition = column.scale.condition(comparison, value)
        if condition is NEVER:
            self.keeps_nothing = True
        else:
            self.filters.append((named, *condition))
        return None

    def add_filters(self, where: Any) -> None:
        is_one = is_array(where) or is_expression(where) or _lists_booleans(where)
        if not is_one and (isinstance(where, str | Mapping) or not isinstance(where, Iterable)):
            raise TypeError(_not_a_condition(where))
        is_triple = isinstance(where, tuple) and len(where) == 3 and isinstance(where[1], str)
        for item in [where] if is_triple or is_one else where:
            self._add_filter(item)

    def row_count(self) -> int:
        """The length of the table, which every column that is used must have."""
        if isinstance(self._table, Columns) and self._named:
            self._table.length = next(iter(self._named.values())).length
        rows = self._table.row_count()
        for subject, column in self._used:
            if column.length != rows:
                raise ValueError(
                    f"{subject}: it has {column.length} rows, but the table has {rows}"
                )
        return rows

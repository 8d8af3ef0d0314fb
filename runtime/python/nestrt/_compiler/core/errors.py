"""What goes wrong with a task: refusals before it runs, and failures while it does."""

from __future__ import annotations

import ast
import linecache
import re
from collections.abc import Callable, Sequence
from types import TracebackType
from typing import NamedTuple


class Place(NamedTuple):
    file: str
    line: int
    function: str


class CompileError(TypeError):
    """Raised when a task uses something that cannot be compiled. Nothing has run by then.

    The message shows the line, the reason and, where there is one, what to write instead.
    """

    filename: str | None = None
    """The file of the line at fault, or None if it is not known."""
    lineno: int | None = None
    """The number of that line, or None if it is not known."""


class Unreachable(Exception):
    """Abandons an expression whose value is never computed, because it always raises."""


def refusal(reason: str, places: Sequence[Place]) -> CompileError:
    """`places` lead from the task, through its helpers, to the line at fault."""
    *callers, place = places
    lines = [f"{place.file}:{place.line}: {reason}"]
    if text := linecache.getline(place.file, place.line).strip():
        lines.append(f"    {text}")
    lines += [f"  called from {each.file}:{each.line}" for each in reversed(callers)]
    error = CompileError("\n".join(lines))
    error.filename, error.lineno = place.file, place.line
    return error


class Failure(NamedTuple):
    """A way in which a running task can fail.

    The task reports only this failure's number and a few 64-bit words, so no text of the user's
    enters the C source.
    """

    exception: Callable[[list[int]], BaseException]
    places: tuple[Place, ...]


_REPORT = re.compile(r"failed: python((?: [0-9a-f]+)+)")


def exception_of(message: str, failures: Sequence[Failure]) -> BaseException | None:
    """What a run's message stands for, if py_describe wrote it."""
    if not (report := _REPORT.search(message)):
        return None
    number, *words = ((int(word, 16) + 2**63) % 2**64 - 2**63 for word in report[1].split())
    failure = failures[number - 1]
    return failure.exception(words).with_traceback(_traceback(failure.places))


def _traceback(places: Sequence[Place]) -> TracebackType | None:
    """Entries for lines that CPython never ran. Each needs a frame, so each raises in one."""
    traceback = None
    for place in reversed(places):
        statement = ast.Module([ast.Raise(ast.Name("LookupError", ast.Load()), None)], [])
        for node in ast.walk(statement):
            vars(node).update(
                lineno=place.line, end_lineno=place.line, col_offset=-1, end_col_offset=-1
            )
        try:
            exec(compile(statement, place.file, "exec").replace(co_name=place.function), {})
        except LookupError as raised:
            entry = raised.__traceback__ and raised.__traceback__.tb_next
            assert entry
            traceback = TracebackType(traceback, entry.tb_frame, entry.tb_lasti, place.line)
    return traceback

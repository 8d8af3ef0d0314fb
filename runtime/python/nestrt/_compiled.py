"""A task that has been compiled for some types of arguments, and the running of it."""

from __future__ import annotations

import math
import threading
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from nestrt import _native
from nestrt._compiler import Program
from nestrt._compiler.core.dtypes import FLOAT16, kind_of
from nestrt._compiler.core.errors import exception_of
from nestrt._compiler.core.joins import OPEN
from nestrt._compiler.core.values import GLOBAL, Constant, Scalar, Tuple, Value, View
from nestrt._compiler.syntax.outside import ABSENT, Guard
from nestrt._runtime import Runtime
from nestrt._task_data import (
    ARRAYS,
    Staging,
    array_in,
    leaf_patterns,
    leaves_of,
    packed_words,
    pattern_of,
)

# The kinds of step in native/plan.c.
_SAME, _TUPLE, _INTEGER, _FLOAT, _COMPLEX, _NUMPY_SCALAR, _PACKED, _PACKED_ROWS, _STRIDED = range(9)
_PYTHON_STEPS = {bool: _INTEGER, int: _INTEGER, float: _FLOAT, complex: _COMPLEX}
Step = tuple[int, object, object, int, int, bool, int]


def pattern_of_global(thing: object, runtime: Runtime) -> View | None:
    array = array_in(thing, runtime)
    return None if array is None else pattern_of(array, runtime, GLOBAL)


class Compiled:
    def __init__(
        self,
        program: Program,
        patterns: tuple[Value, ...],
        module: _native.Handle,
        runtime: Runtime,
    ) -> None:
        self.program, self._module = program, module
        self._runtime, self._handle = runtime, runtime._handle
        self._hidden = [thing for thing, _ in program.hidden.values()]
        self._own_patterns = patterns
        self._patterns = [*patterns, *(pattern for _, pattern in program.hidden.values())]

    def _fits(self, thing: object, pattern: Value) -> bool:
        if kind := kind_of(thing):
            return Scalar(kind, OPEN) == pattern and not Scalar(kind, "", thing).is_huge
        return pattern_of_global(thing, self._runtime) == pattern

    def stale_guards(self) -> list[Guard]:
        return [guard for guard in self.program.guards if not guard.holds()]

    def renewed(self) -> Compiled | None:
        """Itself for the globals as they are now, if only its hidden arguments have changed."""
        hidden, guards = dict(self.program.hidden), list(self.program.guards)
        for place, guard in enumerate(guards):
            if not guard.holds():
                if (path := (guard.source, ())) not in hidden:
                    return None
                guards[place] = guard._replace(expected=guard.found())
                hidden[path] = (guards[place].expected, hidden[path][1])
        if not all(self._fits(*argument) for argument in hidden.values()):
            return None
        program = self.program._replace(hidden=hidden, guards=guards)
        return Compiled(program, self._own_patterns, self._module, self._runtime)

    def run(self, grid: tuple[int, int, int], own_leaves: list[Any]) -> None:
        leaves = own_leaves + leaves_of(self._hidden, self._runtime)
        patterns = list(leaf_patterns(self._patterns))
        views = [pattern for pattern in patterns if isinstance(pattern, View)]
        staging = Staging([leaf for leaf in leaves if isinstance(leaf, ARRAYS)], self._runtime)
        staged = iter(staging.staged)
        words = packed_words(
            [next(staged) if isinstance(x, ARRAYS) else x for x in leaves], patterns
        )
        work = math.prod(grid) * max([1, *(array.size for array in staging.staged)])
        is_brief = self._runtime.backend == "cpu" and max(work, 1) <= self.program.most_if_brief
        try:
            _native.run_task(self._handle, self._module, self.program.entry, grid, words, is_brief)
            failure = None
        except RuntimeError as error:
            if (failure := self.explain(error)) is error:
                raise
        # What was written before an exception stays, as it would in Python.
        staging.copy_back([not view.origins.isdisjoint(self.program.written) for view in views])
        if failure:
            raise failure

    def explain(self, error: BaseException) -> BaseException:
        """The exception that a run's failure stands for."""
        if type(error) is not RuntimeError:
            return error
        if "nest_options.arena_bytes" in (message := str(error)):
            advice = "give the task a nestrt.Runtime(arena_bytes=...), or declare its scratch_bytes"
            return MemoryError(f"{message.partition(';')[0]}; {advice}")
        for option in ("queue_capacity", "step_limit"):
            if f"nest_options.{option}" in message:
                advice = f"give the task a nestrt.Runtime({option}=...)"
                return RuntimeError(f"{message.partition(';')[0]}; {advice}")
        return exception_of(message, self.program.failures) or error

    def plan(self, things: Sequence[Any], given: int) -> tuple[_native.Handle, Any] | None:
        """A plan for calls like this one, which passed `given` of the things, and its owner."""
        everything = (*things, *self._hidden)
        steps = tuple(_steps(everything, self._patterns))
        if self._runtime.backend != "cpu" or None in steps:
            return None
        borrowed = (
            self._handle,
            self._module,
            self.program.entry,
            tuple(step for step in steps if step),
            tuple(self.program.guards),
            ABSENT,
            everything[given:],
        )
        main = threading.main_thread().ident or 0
        plan = _native.make_plan(*borrowed, given, self.program.most_if_brief, main)
        return plan, _PlanOwner(self, borrowed)


class _PlanOwner:
    def __init__(self, compiled: Compiled, borrowed: object) -> None:
        self.program, self.explain, self._borrowed = compiled.program, compiled.explain, borrowed


def _steps(things: Sequence[Any], patterns: Sequence[Value]) -> Iterator[Step | None]:
    """None for an argument that only Python can handle."""
    for thing, pattern in zip(things, patterns, strict=True):
        kind = type(thing)
        if isinstance(pattern, Tuple):
            yield (_TUPLE, kind, None, len(thing), 0, False, 0)
            yield from _steps(thing, pattern.items)
        elif isinstance(pattern, Constant):
            yield (_SAME, kind, thing, 0, 0, False, 0)
        elif kind in _PYTHON_STEPS:
            yield (_PYTHON_STEPS[kind], kind, None, 0, 0, False, 0)
        elif isinstance(thing, np.generic) and thing.dtype != FLOAT16:
            yield (_NUMPY_SCALAR, kind, None, 0, thing.itemsize, False, 0)
        elif isinstance(pattern, View) and kind in (np.ndarray, np.memmap):
            rows = _PACKED_ROWS if pattern.strides[-1:] == (1,) else _STRIDED
            origin = 0 if GLOBAL in pattern.origins else min(pattern.origins)
            shape = (pattern.ndim, pattern.dtype.itemsize, pattern.is_readonly, origin)
            yield (_PACKED if pattern.is_packed else rows, kind, pattern.dtype, *shape)
        else:
            yield None

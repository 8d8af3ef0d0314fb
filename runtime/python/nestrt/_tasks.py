"""@nestrt.task. docs/python-tasks.md is its manual."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from types import FunctionType
from typing import Any, Literal, NoReturn, overload

from nestrt import _native
from nestrt._compiled import Compiled, pattern_of_global
from nestrt._compiler import CompileError, Program, Target, TaskOptions, translate
from nestrt._compiler.core.values import Value
from nestrt._compiler.syntax.outside import Source
from nestrt._compiler.syntax.reading import definition_of
from nestrt._runtime import Runtime, choice, count, or_default
from nestrt._task_data import leaves_of, patterns_of

Team = Literal["thread", "warp", "block"]
_TEAMS = (None, "thread", "warp", "block")
_MOST_PLANS = 8
_MOST_KEPT = 64  # Of one task's compiled forms, and of its modules.


class Task(_native.Launcher):
    """A function that runs once for each instance of a grid. `task` makes one.

    Start it as `f[n](...)`, `f[nx, ny](...)` or `f[nx, ny, nz](...)`. From Python, that returns
    when every instance and all their descendants have finished. Inside another task it starts a
    child grid, and goes on at once. The constructor is private.

    Its arguments are arrays, numbers, tuples and constants. It returns nothing, and gives its
    results by writing to arrays. It is compiled at its first call with each combination of types,
    and the compiled code is cached on disk.

    A call raises `CompileError` if the function cannot be compiled. Otherwise it raises the first
    exception that an instance raises; what the instances wrote until then stays.
    """

    # For tests, in the place of what suits the back end.
    _target: Target | None = None

    def __init__(self, options: TaskOptions, runtime: Runtime | None) -> None:
        self._options, self._runtime = options, runtime
        self.py_func = options.function
        """The plain Python function."""
        functools.update_wrapper(self, options.function)
        definition_of(options.function)  # Now, before its file can change.
        self._varying: set[Source] = set()
        self._start_afresh(None)

    def _start_afresh(self, handle: _native.Handle | None) -> None:
        self._handle, self._plans = handle, ()
        self._compiled: dict[tuple[Value, ...], Compiled] = {}
        self._modules: dict[str, _native.Handle] = {}

    @property
    def source(self) -> str | None:
        """The C code that the latest call from Python ran, or None before the first call."""
        return None if self._latest is None else str(self._latest.program.source)

    def __repr__(self) -> str:
        return f"<task {self.py_func.__qualname__}>"

    def __reduce__(self) -> str:
        return str(self.py_func.__qualname__)

    def __call__(self, *arguments: object, **keywords: object) -> NoReturn:
        raise TypeError(f"a task needs a grid; write {self.py_func.__name__}[n](...)")

    def _call(
        self, grid: tuple[int, int, int], given: tuple[Any, ...], keywords: dict[str, Any] | None
    ) -> None:
        """Any call that no plan fits."""
        runtime, things = or_default(self._runtime), self._bound(given, keywords or {})
        if self._handle is not runtime._handle:  # A forked child gets a runtime with no modules.
            self._start_afresh(runtime._handle)
        leaves = leaves_of(things, runtime)
        self._latest = compiled = self._compiled_for(patterns_of(things, leaves, runtime), runtime)
        is_positional = not keywords and all(x is y for x, y in zip(given, things, strict=False))
        if is_positional and (plan := compiled.plan(things, len(given))):
            self._plans = (plan, *self._plans[: _MOST_PLANS - 1])
        compiled.run(grid, leaves)

    def _bound(self, given: tuple[Any, ...], keywords: dict[str, Any]) -> list[Any]:
        """The value of each parameter."""
        code = self.py_func.__code__
        is_plain = not code.co_flags & inspect.CO_VARARGS and not code.co_kwonlyargcount
        if is_plain and len(given) == code.co_argcount and not keywords:
            return list(given)
        try:
            bound = inspect.signature(self.py_func, follow_wrapped=False).bind(*given, **keywords)
        except TypeError as error:
            raise TypeError(f"{self.py_func.__name__}: {error}") from None
        bound.apply_defaults()
        return list(bound.arguments.values())

    def _compiled_for(self, patterns: tuple[Value, ...], runtime: Runtime) -> Compiled:
        known = self._compiled.get(patterns)
        compiled = known and known.renewed()
        if not compiled:
            self._varying.update(guard.source for guard in (known.stale_guards() if known else ()))
            program = self._translated(patterns, runtime)
            module = self._modules.get(program.source)
            module = module or _native.load_module(runtime._handle, program.with_preludes())
            self._modules = _with_newest(self._modules, program.source, module)
            compiled = Compiled(program, patterns, module, runtime)
        self._compiled = _with_newest(self._compiled, patterns, compiled)
        return compiled

    def _translated(self, patterns: tuple[Value, ...], runtime: Runtime) -> Program:
        target = self._target or Target(is_for_teams=runtime.backend == "cuda")
        describe = functools.partial(pattern_of_global, runtime=runtime)
        try:
            try:
                return translate(self._options, patterns, target, describe, self._varying)
            except CompileError:
                if not self._varying:
                    raise
                # One of those numbers may be needed as a constant, such as an axis.
                return translate(self._options, patterns, target, describe, ())
        except CompileError as refusal:
            raise refusal.with_traceback(None) from None  # The compiler's frames help nobody.


def _with_newest(kept: dict[Any, Any], key: object, value: object) -> dict[Any, Any]:
    """A new dict, as other threads may be reading the old."""
    others = [item for item in kept.items() if item[0] != key]
    return dict([*others[1 - _MOST_KEPT :], (key, value)])


@overload
def task(function: Callable[..., None], /, *, runtime: Runtime | None = None) -> Task: ...
@overload
def task(
    *,
    team: Team | None = None,
    scratch_bytes: int | None = None,
    spawns: int | None = None,
    runtime: Runtime | None = None,
) -> Callable[[Callable[..., None]], Task]: ...
def task(
    function: Callable[..., None] | None = None,
    /,
    *,
    team: Team | None = None,
    scratch_bytes: int | None = None,
    spawns: int | None = None,
    runtime: Runtime | None = None,
) -> Task | Callable[[Callable[..., None]], Task]:
    """Makes a `Task` of a function, to be compiled for the CPU or a GPU.

    Use it as a decorator, with or without options. The function may use much of NumPy, call plain
    helpers, and start other tasks or itself. It means what the same Python would mean, or else is
    refused with a `CompileError` that names the line.

    Args:
        function: The function, which may also be one of Numba's.
        team: What runs each instance on a GPU: a "thread", a "warp" of 32 threads or a "block" of
            256. By default the compiler chooses, from the function's loops.
        scratch_bytes: The most memory that one instance's temporary arrays take at once. On a GPU,
            it limits how many instances run together.
        spawns: The most child grids that one instance starts between waits. Give it if they are
            started in a loop.
        runtime: The `Runtime` for calls from Python. By default, the one that all calls share.

    Example:
        >>> @nestrt.task
        ... def normalise(rows):
        ...     row = rows[nestrt.index()]
        ...     row /= row.sum()
        >>> rows = np.array([[1.0, 3.0], [2.0, 2.0]])
        >>> normalise[len(rows)](rows)
        >>> rows.tolist()
        [[0.25, 0.75], [0.5, 0.5]]
    """
    choice(team, _TEAMS, "team")
    scratch = None if scratch_bytes is None else count(scratch_bytes, "scratch_bytes")
    most_spawns = None if spawns is None else count(spawns, "spawns")
    chosen = runtime if runtime is None else or_default(runtime)

    def decorate(decorated: Callable[..., None]) -> Task:
        plain = getattr(decorated, "py_func", decorated)
        if not isinstance(plain, FunctionType):
            raise TypeError(f"@nestrt.task takes a function, not {decorated!r}")
        return Task(TaskOptions(plain, team, scratch, most_spawns), chosen)

    return decorate if function is None else decorate(function)

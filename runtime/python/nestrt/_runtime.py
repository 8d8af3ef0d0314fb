"""Runtimes, and the one that calls use by default."""

from __future__ import annotations

import atexit
import operator
import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from nestrt import _native

CURRENT_DEVICE = -1
NO_LIMIT = -1
BACKENDS = (None, "auto", "cpu", "cuda")


def choice(value: object, choices: Sequence[object], what: str) -> int:
    """The position of a value among choices that are in the order of a C enumeration."""
    if not isinstance(value, str | None) or value not in choices:
        raise ValueError(f"{what} must be one of {', '.join(map(repr, choices))}, not {value!r}")
    return choices.index(value)


def flag(value: object, what: str) -> bool:
    """A truth value. Text such as "no" is refused, because it would count as true."""
    if not isinstance(value, int | np.bool_ | np.integer) or value not in (0, 1):
        raise TypeError(f"{what} must be True or False, not {value!r}")
    return bool(value)


def count(value: Any, what: str) -> int:
    """An integer that is not negative."""
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise TypeError(f"{what} must be an integer, not {value!r}")
    if (number := operator.index(value)) < 0:
        raise ValueError(f"{what} must not be negative, and is {number}")
    return number


class _Choice(NamedTuple):
    backend: int
    device: int
    fallback_reason: str | None


@dataclass
class _Instance:
    process: int
    handle: _native.Handle
    threads: int

    @cached_property
    def choice(self) -> _Choice:
        """Under "auto", asking for this starts CUDA."""
        return _Choice(*_native.settle(self.handle))


class Runtime:
    """A back end, CPU or CUDA, with its threads and memory.

    Calls that are given no runtime share a default one, so make one only to choose its settings.
    Any number of Python threads may use it at once. It ends when nothing refers to it any more.

    Args:
        backend: "cpu", "cuda" or "auto". By default it is what the environment variable
            NESTRT_BACKEND says, or else "auto". That uses CUDA if it is usable, but ranks a table
            in host memory wherever that is faster, and starts CUDA only when something needs it.
        threads: The number of CPU workers. By default, as many as the process may use.
        device: The number of the CUDA device. By default, the current one.
        queue_capacity: How many grids that tasks have started may be unfinished at once. Raise it
            if a call fails with a full queue.
        arena_bytes: The most memory that the temporary arrays of tasks may take together. Beyond
            it, a call raises `MemoryError`.
        step_limit: How many times one instance may go round a loop that has a `wait` in it, or -1
            for no limit. The default is 100 million.

    Raises:
        NotImplementedError: "cuda" was asked for and is not usable. The message says why.
    """

    def __init__(
        self,
        backend: Literal["auto", "cpu", "cuda"] | None = None,
        *,
        threads: int | None = None,
        device: int | None = None,
        queue_capacity: int | None = None,
        arena_bytes: int | None = None,
        step_limit: int | None = None,
    ) -> None:
        number = CURRENT_DEVICE if device is None else count(device, "device")
        workers = 0 if threads is None else count(threads, "threads")
        arena = 0 if arena_bytes is None else count(arena_bytes, "arena_bytes")
        queue = 0 if queue_capacity is None else count(queue_capacity, "queue_capacity")
        steps = 0 if step_limit is None else step_limit
        steps = NO_LIMIT if steps == NO_LIMIT else count(steps, "step_limit")
        self._options = (choice(backend, BACKENDS, "backend"), workers, number, queue, arena, steps)
        self._instance = self._create()

    def _create(self) -> _Instance:
        return _Instance(os.getpid(), *_native.create_runtime(*self._options))

    def _current(self) -> _Instance:
        # Threads do not survive a fork, so a child starts afresh.
        if self._instance.process != os.getpid():
            self._instance = self._create()
        return self._instance

    @property
    def _handle(self) -> _native.Handle:
        return self._current().handle

    @property
    def backend(self) -> Literal["cpu", "cuda"]:
        """The back end in use, "cpu" or "cuda". Under "auto", asking may start CUDA to decide."""
        return "cuda" if BACKENDS[self._current().choice.backend] == "cuda" else "cpu"

    @property
    def fallback_reason(self) -> str | None:
        """The reason why "auto" chose the CPU although the machine has a GPU, or else None."""
        return self._current().choice.fallback_reason

    @property
    def threads(self) -> int:
        """The number of CPU workers."""
        return self._current().threads

    @property
    def device(self) -> int | None:
        """The number of the CUDA device, or None on the CPU."""
        return self._current().choice.device if self.backend == "cuda" else None

    def __repr__(self) -> str:
        return f"Runtime({self.backend!r}, threads={self.threads}, device={self.device})"


@cache
def _default_runtime() -> Runtime:
    return Runtime()


# Nothing else is sure to let go of it, and a runtime writes NESTRT_TRACE's file when it ends.
atexit.register(_default_runtime.cache_clear)


def or_default(runtime: Runtime | None) -> Runtime:
    if not isinstance(runtime, Runtime | None):
        raise TypeError(f"runtime must be a nestrt.Runtime, not {runtime!r}")
    return runtime or _default_runtime()

"""What tasks call. The compiler replaces these; the bodies are what they mean in plain Python."""

from __future__ import annotations

from typing import Any, Literal, overload

import numpy as np
from numpy.typing import DTypeLike, NDArray


@overload
def index(dimensions: Literal[1] = 1) -> int: ...
@overload
def index(dimensions: Literal[2]) -> tuple[int, int]: ...
@overload
def index(dimensions: Literal[3]) -> tuple[int, int, int]: ...
def index(dimensions: int = 1) -> int | tuple[int, ...]:
    """Inside a task, returns which instance of its grid this is, counted from 0.

    Args:
        dimensions: With 1, the result is the instance's number. With 2 or 3, it is the tuple `(x,
            y)` or `(x, y, z)` of its coordinates, of which `x` varies fastest.

    Raises:
        RuntimeError: It was called outside a task.
    """
    raise RuntimeError("nestrt.index() works only in a task that was started as task[n](...)")


def wait() -> None:
    """Inside a task, goes on only when the children that this instance started have finished.

    What follows sees all that they and their descendants wrote. No thread blocks: the rest of the
    function is compiled as a continuation. It may stand in a loop, a branch or a helper, but not in
    a `prange`. Outside a task it does nothing.
    """


def prange(*bounds: int) -> range:
    """Inside a task, returns a range whose iterations may run side by side, in any order.

    It takes the arguments of `range`, and outside a task it is `range`.

    The loop's body may change a variable from outside the loop only as a reduction: by `+=`, `-=`,
    `*=`, `&=`, `|=`, `^=`, `x = min(x, ...)` or `x = max(x, ...)`. It may not otherwise read that
    variable, and may not use `break`, `return` or `wait`. A `prange` within another is a plain
    loop.
    """
    return range(*bounds)


def team_array(shape: int | tuple[int, ...], dtype: DTypeLike = np.float64) -> NDArray[Any]:
    """Inside a task, returns an uninitialised array for one instance, as `numpy.empty` does.

    On a GPU it lies in shared memory, provided that its shape is a constant, the task's team arrays
    take at most 32 KB together, and neither a child nor the code after a `wait` uses it. Otherwise
    it is an ordinary temporary.
    """
    return np.empty(shape, dtype)


def _update(function: Any, array: Any, index: Any, value: Any) -> Any:
    old = array[index]
    array[index] = function(old, array.dtype.type(value))
    return old


def atomic_add(array: NDArray[Any], index: Any, value: Any) -> Any:
    """Inside a task, adds `value` to `array[index]` in one indivisible step.

    Use it in the place of `+=` when other instances, or other iterations of a `prange`, change the
    same element.

    Args:
        array: An array of 32- or 64-bit integers or floats.
        index: The element's position, which is a tuple if there are several dimensions.
        value: The number to add.

    Returns:
        The value that the element had before.
    """
    return _update(np.add, array, index, value)


def atomic_min(array: NDArray[Any], index: Any, value: Any) -> Any:
    """Inside a task, lowers `array[index]` to `value`, if that is less, in one indivisible step.

    Args:
        array: An array of 32- or 64-bit integers or floats.
        index: The element's position, which is a tuple if there are several dimensions.
        value: The number to compare with.

    Returns:
        The value that the element had before.
    """
    return _update(min, array, index, value)


def atomic_max(array: NDArray[Any], index: Any, value: Any) -> Any:
    """Inside a task, raises `array[index]` to `value`, if that is greater, in one indivisible step.

    Args:
        array: An array of 32- or 64-bit integers or floats.
        index: The element's position, which is a tuple if there are several dimensions.
        value: The number to compare with.

    Returns:
        The value that the element had before.
    """
    return _update(max, array, index, value)

"""The extension module. A Handle destroys what it holds when it dies; an address is an int."""

from collections.abc import Callable
from typing import Any, NewType, SupportsIndex

Handle = NewType("Handle", object)
NamedColumn = tuple[Handle, str]
_Constant = int | float | bytes | tuple[bytes, int]
Filter = tuple[NamedColumn, int, _Constant | list[_Constant]]
# Keys, order, filters, k, fraction, ties, missing, flags, rows, and whether it is on the device.
QueryFields = tuple[
    list[NamedColumn],
    list[tuple[NamedColumn, int]],
    list[Filter],
    int,
    float,
    int,
    int,
    int,
    int,
    bool,
]

def version() -> str: ...
def create_runtime(
    backend: int,
    threads: int,
    device: int,
    queue_capacity: int,
    arena_bytes: int,
    step_limit: int,
    /,
) -> tuple[Handle, int]:
    """The runtime, and its number of threads."""

def settle(runtime: Handle, /) -> tuple[int, int, str | None]:
    """The back end, the device and the fallback reason. Under "auto" this starts CUDA."""

def follow(runtime: Handle, stream: int, /) -> None: ...
def precede(runtime: Handle, stream: int, /) -> None: ...
def allocate(runtime: Handle, size: int, /) -> tuple[Handle, int]: ...
def copy(runtime: Handle, to: int, source: int, size: int, /) -> None: ...
def operate(runtime: Handle, operator: str, fields: dict[str, int], waits: bool, /) -> None:
    """Unless it `waits`, it leaves the run in the legacy default stream."""

def plain_column(
    type: int,
    on_device: bool,
    length: int,
    values: int,
    stride: int,
    validity: int,
    owner: object,
    /,
) -> Handle: ...
def rank(
    runtime: Handle, query: QueryFields, /
) -> tuple[Handle, int, int, int, int, int, int, int]:
    """The ranking, its counts of rows and groups, and where its rows, ranks, offsets, sizes and
    rank counts are."""

def rank_axis(
    runtime: Handle,
    query: QueryFields,
    axis: tuple[int, int],
    measure: tuple[int, int],
    out: int,
    /,
) -> None: ...
def align(
    runtime: Handle,
    counts: tuple[int, int, int],
    arrays: tuple[int, int, int, int],
    on_device: bool,
    ties: int,
    measure: tuple[int, int],
    out: int,
    /,
) -> None:
    """The counts are of kept rows, groups and the table's rows. The arrays are the rows, ranks,
    offsets and rank counts, the last of which may be 0 if no row was cut."""

def import_arrow(
    runtime: Handle, /, *capsules: object
) -> tuple[Handle, int, list[tuple[str, str, str]]]:
    """The table, its rows, and each column's name, format and extension name."""

def arrow_column(table: Handle, position: int, /) -> tuple[Handle, bool, int, int, bool]:
    """The column, whether it is on the device, the type and decimal scale of its values, and
    whether it is an ordered dictionary."""

def arrow_name(capsule: object, /) -> str:
    """The name in a schema, or in a device stream's."""

def arrow_is_on_host(capsule: object, /) -> bool:
    """Whether a device array or a device stream is in the CPU's memory."""

def arrow_host_stream(capsule: object, /) -> object:
    """Moves a device stream of the CPU's memory into a plain one."""

def import_dlpack(
    runtime: Handle, capsule: object, takes_complex: bool, /
) -> tuple[Handle, int, int, int, tuple[int, ...], tuple[int, ...] | None, bool]:
    """The tensor, its type's code and bytes, its address, shape and strides, which count elements,
    and whether it is read-only."""

def export_dlpack(
    owner: object,
    address: int,
    shape: tuple[int, ...],
    strides: tuple[int, ...],
    code: int,
    bits: int,
    device: tuple[int, int],
    versioned: bool,
    copied: bool,
    /,
) -> object: ...
def load_module(runtime: Handle, text: str, /) -> Handle: ...
def run_task(
    runtime: Handle,
    module: Handle,
    task: str,
    grid: tuple[int, int, int],
    words: bytes,
    takes_part: bool,
    /,
) -> None:
    """`words` are the arguments, but for the last, which points to the flag of Ctrl-C.

    If the calling thread takes part in the run, no worker is woken for it, but Ctrl-C must wait.
    """

def make_plan(
    runtime: Handle,
    module: Handle,
    task: str,
    steps: tuple[tuple[int, object, object, int, int, bool, int], ...],
    guards: tuple[tuple[int, object, object, object], ...],
    absent: object,
    extras: tuple[object, ...],
    given: int,
    most_if_brief: int,
    main_thread: int,
    /,
) -> Handle:
    """See native/plan.h. A plan borrows all these, so keep them for as long as it."""

class Launcher:
    """The base of Task. A call tries each of `_plans`, and else goes to the method `_call`."""

    # Each is a plan and then its owner, which becomes `_latest` and has a method `explain`.
    _plans: tuple[tuple[Handle, Any], ...]
    _latest: Any

    def __getitem__(
        self, grid: SupportsIndex | tuple[SupportsIndex, ...], /
    ) -> Callable[..., None]: ...

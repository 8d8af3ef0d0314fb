"""The extension module. A Handle destroys what it holds when it dies; an address is an int."""

from typing import NewType

Handle = NewType("Handle", object)
NamedColumn = tuple[Handle, str]

def version() -> str: ...
def create_runtime(backend: int, threads: int, device: int, /) -> tuple[Handle, int, int, int]:
    """The runtime, and those three options as it has settled them."""

def follow(runtime: Handle, stream: int, /) -> None: ...
def allocate(runtime: Handle, size: int, /) -> tuple[Handle, int]: ...
def copy(runtime: Handle, to: int, source: int, size: int, /) -> None: ...
def operate(runtime: Handle, operator: str, fields: dict[str, int], /) -> None: ...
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
    runtime: Handle,
    keys: list[NamedColumn],
    order: list[tuple[NamedColumn, int]],
    filters: list[tuple[NamedColumn, int, int | float | bytes]],
    k: int,
    ties: int,
    missing: int,
    rows: int,
    on_device: bool,
    /,
) -> tuple[Handle, int, int, int, int, int]:
    """The ranking, its counts of rows and groups, and where its rows, ranks and offsets are."""

def import_arrow(
    runtime: Handle, /, *capsules: object
) -> tuple[Handle, int, list[tuple[str, str, bool]]]:
    """The table, its rows, and each column's name, format and whether it has a declared order."""

def arrow_column(table: Handle, name: str, /) -> tuple[Handle, bool]:
    """The column, and whether it is on the device."""

def import_dlpack(runtime: Handle, capsule: object, /) -> tuple[int, int, int, int, int]:
    """The dimensions, and the first column's type, address, length and stride in bytes."""

def export_dlpack(
    owner: object,
    address: int,
    length: int,
    stride: int,
    code: int,
    bits: int,
    device: int,
    versioned: bool,
    /,
) -> object: ...

"""Arrays: NumPy's on the host, and DeviceArray on a CUDA device."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nestrt import _native
from nestrt._runtime import Runtime

# The values of nest_type.
_CODES = ("i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f4", "f8", "?")
DTYPES = {number: np.dtype(code) for number, code in enumerate(_CODES, 1)} | {20: np.dtype("f2")}
TYPES = {dtype: number for number, dtype in DTYPES.items()}

DLPACK_HOST = (1, 0)
DLPACK_CUDA = 2
DLPACK_CUDA_PINNED = 3
DLPACK_CUDA_MANAGED = 13
DLPACK_CODES = {"i": 0, "u": 1, "f": 2, "c": 5, "b": 6}
DLPACK_KINDS = {code: kind for kind, code in DLPACK_CODES.items()}
# The stream that a runtime's work starts after, as both protocols number it.
LEGACY_DEFAULT_STREAM = 1
# What a DLPack consumer may name that needs no ordering: that stream, in each spelling, or none.
UNORDERED_STREAMS = (None, 0, LEGACY_DEFAULT_STREAM, -1)


@dataclass(frozen=True, eq=False, repr=False)
class DeviceArray:
    """An array in the memory of a CUDA device.

    `to_device` makes one, and `rank` and the operators return them when an input is on the device.
    The constructor is private.

    CuPy, PyTorch, Numba and others take it without a copy, as in `cupy.from_dlpack(array)`, through
    DLPack or `__cuda_array_interface__`. If its data may not be complete yet, both protocols tell
    them what to wait for. Keep it alive until your own kernels have finished with it.
    """

    dtype: np.dtype[Any]
    """The NumPy type of the elements."""
    shape: tuple[int, ...]
    """The length of each dimension."""
    _address: int
    _strides: tuple[int, ...]  # In bytes.
    _runtime: Runtime
    _owner: object
    _stream: int | None = None  # In which work on it is ordered, if that is known.
    _is_readonly: bool = False

    @property
    def ndim(self) -> int:
        """The number of dimensions."""
        return len(self.shape)

    @property
    def size(self) -> int:
        """The number of elements."""
        return math.prod(self.shape)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("an array with no dimensions has no length")
        return self.shape[0]

    def __repr__(self) -> str:
        size = " x ".join(map(str, self.shape or (1,)))
        return f"<DeviceArray of {size} {self.dtype} on CUDA device {self._runtime.device}>"

    @property
    def _is_packed(self) -> bool:
        return self._strides == packed_strides(self.shape, self.dtype)

    def to_numpy(self) -> NDArray[Any]:
        """Returns a copy in host memory, once the data is complete."""
        if not self.size:
            return np.empty(self.shape, self.dtype)
        start, size = span_of(self)
        span = np.empty(size, np.uint8)
        _native.copy(self._runtime._handle, span.ctypes.data, self._address + start, size)
        view: NDArray[Any] = np.ndarray(self.shape, self.dtype, span, -start, self._strides)
        return np.asarray(view, order="C")

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("a device array cannot become a NumPy array without a copy")
        return np.asarray(self.to_numpy(), dtype)

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        return {
            "version": 3,
            "shape": self.shape,
            "typestr": self.dtype.str,
            "data": (self._address if self.size else 0, False),
            "strides": None if self._is_packed else self._strides,
            "stream": self._stream,
        }

    def __dlpack_device__(self) -> tuple[int, int]:
        return (DLPACK_CUDA, self._runtime.device or 0)

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        device = dl_device or self.__dlpack_device__()
        array: Array
        if device == self.__dlpack_device__():
            array = copy_to_device(self, self._runtime) if copy else self
        elif device != DLPACK_HOST:
            raise BufferError(f"a DeviceArray goes to its own device or the CPU, not to {device}")
        elif copy is False:
            raise BufferError("a DeviceArray cannot go to the CPU without a copy")
        else:
            array = self.to_numpy()
        if array is self and self._stream is not None and stream not in UNORDERED_STREAMS:
            _native.precede(self._runtime._handle, stream or 0)
        return _native.export_dlpack(
            array,
            address_of(array) if self.size else 0,
            self.shape,
            tuple(stride // self.dtype.itemsize for stride in strides_of(array)),
            DLPACK_CODES[self.dtype.kind],
            8 * self.dtype.itemsize,
            device,
            max_version is not None and max_version[0] >= 1,
            array is not self,
        )


Array = NDArray[Any] | DeviceArray


class _HostMemory:
    """Lends NumPy read-only memory that lasts as long as its owner."""

    def __init__(self, dtype: np.dtype[Any], address: int, length: int, owner: object) -> None:
        self._owner = owner
        self.__array_interface__ = {
            "version": 3,
            "shape": (length,),
            "typestr": dtype.str,
            "data": (address, True),
        }


def host_view(dtype: np.dtype[Any], address: int, length: int, owner: object) -> NDArray[Any]:
    return np.asarray(_HostMemory(dtype, address, length, owner))


def address_of(array: Array) -> int:
    return array._address if isinstance(array, DeviceArray) else array.ctypes.data


def strides_of(array: Array) -> tuple[int, ...]:
    return array._strides if isinstance(array, DeviceArray) else array.strides


def stride_of(array: Array) -> int:
    return strides_of(array)[0]


def span_of(array: Array) -> tuple[int, int]:
    """Where the elements' bytes start, relative to the first element, and how many they are."""
    if not array.size:
        return 0, 0
    reaches = [(n - 1) * stride for n, stride in zip(array.shape, strides_of(array), strict=True)]
    return sum(min(r, 0) for r in reaches), sum(map(abs, reaches)) + array.dtype.itemsize


def packed_strides(shape: tuple[int, ...], dtype: np.dtype[Any]) -> tuple[int, ...]:
    return tuple(math.prod(shape[axis + 1 :]) * dtype.itemsize for axis in range(len(shape)))


def require_one_dimension(array: Array) -> None:
    if array.ndim != 1:
        raise ValueError(f"an array must have one dimension, not {array.ndim}")


def _require_cuda(runtime: Runtime) -> None:
    if runtime.backend != "cuda":
        raise NotImplementedError("a device array needs a CUDA runtime, and this one is on the CPU")


def _dlpack_device_type(source: Any) -> int | None:
    if isinstance(source, np.ndarray):  # NumPy knows no streams, even over managed memory.
        return DLPACK_HOST[0]
    if hasattr(source, "__arrow_c_array__"):  # That protocol carries nulls.
        return None
    return int(source.__dlpack_device__()[0]) if hasattr(source, "__dlpack_device__") else None


def _named_stream(source: Any) -> int | None:
    """DLPack does not say in which stream a producer works, but its other protocol may."""
    try:
        stream: int | None = source.__cuda_array_interface__["stream"]
    except (AttributeError, KeyError, RuntimeError, TypeError):
        return None  # PyTorch raises the last two for a tensor that only DLPack can describe.
    return stream


def _from_dlpack(source: Any, runtime: Runtime, takes_complex: bool) -> DeviceArray:
    _require_cuda(runtime)
    try:
        capsule = source.__dlpack__(stream=LEGACY_DEFAULT_STREAM, max_version=(1, 0))
    except TypeError:  # The producer is older than DLPack 1.0.
        capsule = source.__dlpack__(stream=LEGACY_DEFAULT_STREAM)
    owner, code, size, address, shape, steps, is_readonly = _native.import_dlpack(
        runtime._handle, capsule, takes_complex
    )
    dtype = np.dtype(f"{DLPACK_KINDS[code]}{size}")
    # CuPy divides a negative stride as an unsigned number, which wrapping to 64 bits undoes.
    strides = tuple((step * dtype.itemsize + 2**63) % 2**64 - 2**63 for step in steps or ())
    strides, stream = strides or packed_strides(shape, dtype), _named_stream(source)
    return DeviceArray(dtype, shape, address, strides, runtime, owner, stream, is_readonly)


def _from_cuda_interface(source: Any, runtime: Runtime, takes_complex: bool) -> DeviceArray:
    _require_cuda(runtime)
    interface = source.__cuda_array_interface__
    dtype = np.dtype(interface["typestr"])
    if (
        not (dtype in TYPES or (takes_complex and dtype.kind == "c"))
        or interface.get("mask") is not None
    ):
        raise TypeError(f"a device array must hold numbers, and have no mask; it holds {dtype}")
    if (stream := interface.get("stream")) is not None:
        _native.follow(runtime._handle, stream)
    shape = tuple(interface["shape"])
    strides = tuple(interface.get("strides") or packed_strides(shape, dtype))
    address, is_readonly = interface["data"]
    return DeviceArray(dtype, shape, address, strides, runtime, source, stream, is_readonly)


def is_on_a_device(source: Any) -> bool:
    kind = _dlpack_device_type(source)
    return kind == DLPACK_CUDA or (kind is None and hasattr(source, "__cuda_array_interface__"))


def as_device_array(
    source: Any, runtime: Runtime, takes_complex: bool = False
) -> DeviceArray | None:
    """A view of an array on a device, which the runtime's later work may read; or else None."""
    if isinstance(source, DeviceArray) and source._runtime is runtime:
        if source.dtype.kind == "c" and not takes_complex:
            raise TypeError(f"its type, {source.dtype}, is not supported; only tasks take it")
        return source
    kind = _dlpack_device_type(source)
    if kind == DLPACK_CUDA or (kind == DLPACK_CUDA_MANAGED and runtime.backend == "cuda"):
        # It comes first, because only it names the device.
        return _from_dlpack(source, runtime, takes_complex)
    if kind is None and hasattr(source, "__cuda_array_interface__"):
        return _from_cuda_interface(source, runtime, takes_complex)
    return None


class _ForTheHost:
    """Pinned or managed memory. A producer that is asked for it on the CPU waits for its work."""

    def __init__(self, source: Any) -> None:
        self._source = source

    def __dlpack_device__(self) -> tuple[int, int]:
        return DLPACK_HOST

    def __dlpack__(self, **options: Any) -> Any:
        try:
            return self._source.__dlpack__(**options | {"dl_device": DLPACK_HOST})
        except (TypeError, BufferError):  # The producer cannot be asked that.
            return self._source.__dlpack__(**options)


def as_array(source: Any, runtime: Runtime, *, takes_complex: bool = False) -> Array:
    """A view of any array where it lies, if there can be one, and else a copy.

    On a device, complex numbers are refused unless the caller takes them.
    """
    if (on_device := as_device_array(source, runtime, takes_complex)) is not None:
        return on_device
    if _dlpack_device_type(source) in (DLPACK_CUDA_PINNED, DLPACK_CUDA_MANAGED):
        source = np.from_dlpack(_ForTheHost(source))
    elif hasattr(source, "__dlpack__") and not hasattr(source, "__array__"):
        source = np.from_dlpack(source)
    # A matrix would keep two dimensions whatever is done to it.
    return source if isinstance(source, np.ma.MaskedArray) else np.asarray(source)


def empty_on_device(dtype: np.dtype[Any], length: int, runtime: Runtime) -> DeviceArray:
    owner, address = _native.allocate(runtime._handle, length * dtype.itemsize)
    return DeviceArray(dtype, (length,), address, (dtype.itemsize,), runtime, owner)


def copy_to_device(array: Any, runtime: Runtime) -> DeviceArray:
    _require_cuda(runtime)
    source = as_array(array, runtime, takes_complex=True)
    dtype = source.dtype.newbyteorder("=")
    if dtype not in (*TYPES, np.complex64, np.complex128) or np.ma.is_masked(source):
        raise TypeError(f"a device array must hold numbers, and have no mask; it holds {dtype}")
    if not isinstance(source, DeviceArray) or not source._is_packed:
        source = np.asarray(source, dtype, order="C")
    result = empty_on_device(dtype, source.size, runtime)
    _native.copy(runtime._handle, result._address, address_of(source), source.size * dtype.itemsize)
    return replace(result, shape=source.shape, _strides=packed_strides(source.shape, dtype))


def packed_copy(array: Array) -> Array:
    if isinstance(array, DeviceArray):
        return copy_to_device(array, array._runtime)
    return np.array(array)


def copy_with_strides(array: DeviceArray) -> DeviceArray:
    """A copy that never passes through the host."""
    start, size = span_of(array)
    room = empty_on_device(np.dtype(np.uint8), size, array._runtime)
    _native.copy(array._runtime._handle, room._address, array._address + start, size)
    return replace(array, _address=room._address - start, _owner=room, _stream=None)


def reshaped(array: Array, shape: tuple[int, ...]) -> Array:
    if array.shape == shape:
        return array
    if not isinstance(array, DeviceArray):
        return array.reshape(shape)
    packed = array if array._is_packed else copy_to_device(array, array._runtime)
    return replace(packed, shape=shape, _strides=packed_strides(shape, array.dtype))

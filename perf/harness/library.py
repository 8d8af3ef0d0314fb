"""A CPU runtime of libnestrt.so, through ctypes."""

import ctypes
from ctypes import byref, c_char, c_int, c_int32, c_int64, c_size_t, c_uint64, c_void_p
from functools import cache

from harness.model import THREADS, Settings

BACKEND_CPU = 2


class Error(ctypes.Structure):
    _fields_ = (("status", c_int), ("message", c_char * 508))


class Options(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        ("backend", c_int),
        ("launch_mode", c_int),
        ("threads", c_int32),
        ("device", c_int32),
        ("queue_capacity", c_int64),
        ("arena_bytes", c_int64),
        ("check_seed", c_uint64),
        ("stream", c_void_p),
        ("allocator", c_void_p * 3),
    )


class Runtime:
    def __init__(self, settings: Settings) -> None:
        self.library = ctypes.CDLL(str(settings.library("nestrt")))
        self.handle = c_void_p()
        options = Options(size=ctypes.sizeof(Options), backend=BACKEND_CPU, threads=THREADS)
        self.call("nest_runtime_create", byref(options), byref(self.handle))

    def call(self, function: str, *arguments: object) -> None:
        """Calls a function that takes a nest_error last, and raises if it fails."""
        error = Error()
        if getattr(self.library, function)(*arguments, byref(error)) != 0:
            raise RuntimeError(f"{function}: {error.message.decode()}")


@cache
def shared_runtime(settings: Settings) -> Runtime:
    return Runtime(settings)

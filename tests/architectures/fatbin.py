"""Reads the device code that nvcc embeds in objects, archives and libraries."""

import ctypes
import re
import struct

PTX, MACHINE_CODE = 1, 2
# The layouts that device/sim/ptx/fatbin.c reads.
START = re.compile(rb"\x50\xed\x55\xba\x01\x00\x10\x00")
ENTRY = struct.Struct("<H2xIQI8xI8xQ8xQ")
ZSTD_FLAG = 0x8000


def decompress(packed, plain_bytes):
    zstd = ctypes.CDLL("libzstd.so.1")
    zstd.ZSTD_decompress.argtypes = [ctypes.c_char_p, ctypes.c_size_t] * 2
    zstd.ZSTD_decompress.restype = ctypes.c_size_t
    plain = ctypes.create_string_buffer(plain_bytes)
    if zstd.ZSTD_decompress(plain, plain_bytes, packed, len(packed)) != plain_bytes:
        raise ValueError("a fatbin's entry cannot be decompressed")
    return plain.raw


def entries(path):
    """Each one's kind and architecture and, if it is PTX, its text."""
    data = path.read_bytes()
    for start in START.finditer(data):
        at = start.end() + 8
        end = at + struct.unpack_from("<Q", data, start.end())[0]
        while at < end:
            kind, header, size, packed, architecture, flags, plain = ENTRY.unpack_from(data, at)
            at += header
            text = None
            if kind == PTX:
                is_packed = flags & ZSTD_FLAG
                text = (
                    decompress(data[at : at + packed], plain) if is_packed else data[at : at + size]
                )
            yield kind, str(architecture), text
            at += size

"""A loaded DLL, as it lies in this process's memory. Offsets are those of the PE format."""

from __future__ import annotations

import ctypes
import struct
from collections.abc import Iterator


def sections_named(name: bytes, base: int) -> Iterator[tuple[int, bytes]]:
    """The address and the bytes of each. A DLL's handle is its base."""
    header = base + ctypes.c_uint32.from_address(base + 0x3C).value
    count, optional_size = struct.unpack("=6xH12xH2x", ctypes.string_at(header, 24))
    table = ctypes.string_at(header + 24 + optional_size, 40 * count)
    for title, size, address in struct.iter_unpack("=8sII24x", table):
        if title.rstrip(b"\0") == name:
            yield base + address, ctypes.string_at(base + address, size)

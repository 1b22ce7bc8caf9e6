"""A loaded ELF file, as it lies in this process's memory."""

from __future__ import annotations

import ctypes
import mmap
import os
import struct
import sys
from typing import NamedTuple

LOAD, DYNAMIC, NOTE = 1, 2, 4
_INIT_ARRAY, _INIT_ARRAY_SIZE = 25, 27
_LINK_MAP = 2  # RTLD_DI_LINKMAP
_HEADER_SIZE = 64
_SEGMENT = struct.Struct("=I12xQ16xQ8x")


class Segment(NamedTuple):
    kind: int
    address: int
    size: int


class _Place(ctypes.Structure):
    _fields_ = (
        ("path", ctypes.c_char_p),
        ("start", ctypes.c_void_p),
        ("symbol", ctypes.c_char_p),
        ("address", ctypes.c_void_p),
    )


class Image:
    def __init__(self, path: str, start: int) -> None:
        self.path = path
        segments = [Segment(*each) for each in _SEGMENT.iter_unpack(self._segment_table(start))]
        lowest = min(each.address for each in segments if each.kind == LOAD)
        self._bias = start - (lowest - lowest % mmap.PAGESIZE)
        self.segments = [each._replace(address=each.address + self._bias) for each in segments]

    def _segment_table(self, start: int) -> bytes:
        # dl_iterate_phdr has it too, but calls back under a lock that an importing thread may want.
        header = ctypes.string_at(start, _HEADER_SIZE)
        offset, count = struct.unpack_from("=32xQ16xH", header)
        size = count * _SEGMENT.size
        if offset + size <= mmap.PAGESIZE:
            return ctypes.string_at(start + offset, size)
        # patchelf has moved it.
        with open(self.path, "rb") as file:
            if file.read(_HEADER_SIZE) != header:
                raise OSError(f"{self.path} has changed since it was loaded. Start Python again.")
            file.seek(offset)
            return file.read(size)

    def read(self, address: int, size: int) -> bytes:
        """Empty unless all of it lies in one loaded segment."""
        for each in self.segments:
            if each.kind == LOAD and each.address <= address <= each.address + each.size - size:
                return ctypes.string_at(address, size)
        return b""

    def contents(self, kind: int) -> list[tuple[int, bytes]]:
        """The address and bytes of each segment of that kind."""
        wanted = [each for each in self.segments if each.kind == kind]
        return [(each.address, self.read(each.address, each.size)) for each in wanted]

    def initialisers(self) -> list[int]:
        tags: dict[int, int] = {}
        for _, entries in self.contents(DYNAMIC):
            tags.update(struct.iter_unpack("=QQ", entries))
        array = self.read(self._bias + tags.get(_INIT_ARRAY, 0), tags.get(_INIT_ARRAY_SIZE, 0))
        return [address for (address,) in struct.iter_unpack("=Q", array)]


def _c_library() -> ctypes.CDLL:
    if sys.platform != "linux" or ctypes.sizeof(ctypes.c_void_p) != 8:
        raise NotImplementedError(
            "isakit.selected works only on 64-bit Linux and Windows. Call isakit_selected from C."
        )
    library = ctypes.CDLL(None)
    return library if hasattr(library, "dladdr") else ctypes.CDLL("libdl.so.2")


def image_at(address: int) -> Image | None:
    place = _Place()
    if not _c_library().dladdr(ctypes.c_void_p(address), ctypes.byref(place)):
        return None
    return Image(os.fsdecode(place.path), place.start)


def image_of(library: ctypes.CDLL) -> Image:
    link_map = ctypes.POINTER(ctypes.c_size_t)()
    failed = _c_library().dlinfo(
        ctypes.c_void_p(library._handle), _LINK_MAP, ctypes.byref(link_map)
    )
    # Its third word is the address of the dynamic section.
    image = None if failed else image_at(link_map[2])
    if image is None:
        raise OSError(f"{library._name} is not among the loaded files. Load it first.")
    return image

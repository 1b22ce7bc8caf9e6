"""Reads the choices that a loaded module's own loader has made. docs/formats.md has the layouts."""

from __future__ import annotations

import ctypes
import os
import re
import struct
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path
from types import ModuleType

from ._image import NOTE, Image, image_at, image_of
from ._windows_image import sections_named

_OWNER, _VERSION, _HELD = b"isakit\0", 1, 1
_CHOICE, _START, _FLAGS, _LINES = 20, 24, 28, 32  # offsets in a record
_PROXY_HEADER_SIZE = 56


def _records(path: str, areas: Iterable[tuple[int, bytes]]) -> Iterator[tuple[int, bytes]]:
    for address, notes in areas:
        at = 0
        while at + _CHOICE <= len(notes):
            owner_size, size, version = struct.unpack_from("=III", notes, at)
            if notes[at + 12 : at + 12 + owner_size] == _OWNER:
                if version != _VERSION:
                    raise ValueError(
                        f"{path} has a manifest of version {version}. Install a newer isakit."
                    )
                yield address + at, notes[at : at + _CHOICE + size]
            if owner_size == 0:  # the linker's padding
                at += 4
                continue
            at += 12 + (owner_size + 3) // 4 * 4 + (size + 3) // 4 * 4


def _follow(address: int, record: bytes, field: int) -> int:
    return address + field + int(struct.unpack_from("=i", record, field)[0])


def _choice(image: Image, address: int, note: bytes) -> int:
    # The program uses a copy of the note. If patchelf has moved the note, only the distance between
    # the copy and the set's initialiser still holds.
    stated = _follow(address, note, _CHOICE)
    distance = stated - _follow(address, note, _START)
    for place in [stated, *(each + distance for each in image.initialisers())]:
        copy = image.read(place, len(note))
        is_copy = place != address and copy[_FLAGS:] == note[_FLAGS:]
        if is_copy and (choice := image.read(_follow(place, copy, _CHOICE), 1)):
            return choice[0]
    raise ValueError(f"{image.path} has a damaged manifest. Build it again.")


def _sets_of(
    records: Iterable[tuple[int, bytes]], choice_of: Callable[[int, bytes], int]
) -> dict[str, str]:
    chosen = {}
    for address, note in records:
        name, identity, *isas = note[_LINES:].decode(errors="replace").split("\0")
        is_held = struct.unpack_from("=I", note, _FLAGS)[0] & _HELD
        if not is_held and (choice := choice_of(address, note)):
            chosen[name, identity] = isas[choice - 1]
    # Two lists of ISAs under one name are two sets.
    counts = Counter(name for name, _ in chosen)
    return {
        name if counts[name] == 1 else f"{name}#{identity}": isa
        for (name, identity), isa in chosen.items()
    }


def _proxys_project(path: str) -> str | None:
    """The name in the record of a merged wheel's proxy; None for any other file."""
    if not os.path.isfile(path):
        return None
    with open(path, "rb") as file:
        header = file.read(64)
        if len(header) < 64 or not header.startswith(b"\x7fELF"):
            return None
        table, count, names_index = struct.unpack("=40xQ12xHH", header)
        file.seek(table)
        sections = list(struct.iter_unpack("=I20xQQ24x", file.read(count * 64)))
        for name, offset, size in sections:
            file.seek(sections[names_index][1] + name)
            if file.read(9) == b".isapack\0":
                file.seek(offset)
                return file.read(size)[_PROXY_HEADER_SIZE:].partition(b"\0")[0].decode()
    return None


def _merged_wheel_of(image: Image) -> dict[str, str]:
    """isapack names each build after its proxy and its ISA, and loads only the selected one."""
    found = re.fullmatch(r"(.*\.so[.0-9]*)\.([^/]+)\.[0-9a-f]{8}", image.path)
    project = _proxys_project(found[1]) if found else None
    return {project: found[2]} if found and project else {}


def _file_of(module: ModuleType) -> str:
    path = getattr(module, "__file__", None) or ""
    if not path.endswith(tuple(EXTENSION_SUFFIXES)):
        raise TypeError(
            f"{module.__name__!r} is not an extension module. Pass the compiled module itself, "
            "which a package often has under a name such as _core."
        )
    return str(Path(path).absolute())


def _sets_of_dll(module: ModuleType | ctypes.CDLL) -> dict[str, str]:
    library = module if isinstance(module, ctypes.CDLL) else ctypes.CDLL(_file_of(module))
    records = _records(library._name, sections_named(b".isakit", library._handle))
    return _sets_of(records, lambda at, note: ctypes.string_at(_follow(at, note, _CHOICE), 1)[0])


def _image_of_module(module: ModuleType) -> Image:
    # The definition lies in the file that really runs, whatever __file__ says.
    get_definition = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object)
    definition = get_definition(("PyModule_GetDef", ctypes.pythonapi))(module)
    if definition and (image := image_at(definition)):
        return image
    return image_of(ctypes.CDLL(_file_of(module), os.RTLD_NOLOAD | os.RTLD_LAZY))


def selected_in(module: ModuleType | ctypes.CDLL) -> dict[str, str]:
    if not isinstance(module, (ModuleType, ctypes.CDLL)):
        raise TypeError(
            f"isakit.selected needs a module, not a {type(module).__name__}. Import it first."
        )
    if sys.platform == "win32":
        return _sets_of_dll(module)
    image = image_of(module) if isinstance(module, ctypes.CDLL) else _image_of_module(module)
    if _proxys_project(image.path):
        raise TypeError(f"{image.path} is a merged wheel's proxy. Pass a module of that wheel.")
    records = _records(image.path, image.contents(NOTE))
    return _merged_wheel_of(image) | _sets_of(records, partial(_choice, image))

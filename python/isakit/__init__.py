"""Where isakit's tools, headers and CMake package are, and which ISA a loaded module runs."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ctypes import CDLL
    from types import ModuleType

__all__ = ["get_cmake_dir", "get_include", "get_tool", "selected"]

_PREFIX = Path(__file__).resolve().parent


def get_cmake_dir() -> str:
    """The value for CMake's isakit_DIR. scikit-build-core finds it by itself."""
    return str(_PREFIX / "lib" / "cmake" / "isakit")


def get_include() -> str:
    """The folder that holds <isakit/isakit.h>."""
    return str(_PREFIX / "include")


def get_tool(name: str) -> str:
    """The path of isacc, isacheck or isapack."""
    is_windows = sys.platform == "win32"
    path = _PREFIX / "bin" / (f"{name}.exe" if is_windows else name)
    if not path.is_file():
        tools = "only isacc on Windows" if is_windows else "isacc, isacheck and isapack"
        raise ValueError(f"isakit has no tool {name!r}. It has {tools}.")
    return str(path)


def selected(module: ModuleType | CDLL) -> dict[str, str]:
    """The ISA that runs for each set of an extension module, or of a library that ctypes loaded.

    It is empty for one that was not built with isakit. A set that this CPU cannot run is left out.
    """
    # Every compile through pip's isacc imports this package, and should not wait for ctypes.
    from ._selection import selected_in

    return selected_in(module)

"""Where isakit's tools, headers and CMake package are, for build scripts."""

from pathlib import Path

__all__ = ["get_cmake_dir", "get_include", "get_tool"]

_PREFIX = Path(__file__).resolve().parent


def get_cmake_dir() -> str:
    """The value for CMake's isakit_DIR. scikit-build-core finds it by itself."""
    return str(_PREFIX / "lib" / "cmake" / "isakit")


def get_include() -> str:
    """The folder that holds <isakit/isakit.h>."""
    return str(_PREFIX / "include")


def get_tool(name: str) -> str:
    """The path of isacc, isacheck or isapack."""
    path = _PREFIX / "bin" / name
    if not path.is_file():
        raise ValueError(f"isakit has no tool {name!r}. It has isacc, isacheck and isapack.")
    return str(path)

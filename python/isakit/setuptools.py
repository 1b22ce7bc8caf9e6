"""Dispatch for extensions that setuptools builds.

from isakit.setuptools import BuildExt, DispatchedExtension

setup(ext_modules=[DispatchedExtension("fast", ["fast.c"])], cmdclass={"build_ext": BuildExt})
"""

from __future__ import annotations

import copy
import re
from collections.abc import Callable, Sequence
from typing import Any

from setuptools import Extension
from setuptools.command.build_ext import build_ext

from . import get_include, get_tool

__all__ = ["BuildExt", "DispatchedExtension"]


class DispatchedExtension(Extension):
    """An Extension whose C and C++ sources are compiled for several ISAs, as one set.

    `isas`, `keep` and `allow_shared` are isacc's --isas, --keep and --allow-shared. `isas` may
    have CPUs' names, or be "auto". The set is named after the module.
    """

    def __init__(
        self,
        name: str,
        sources: list[str],
        *,
        isas: Sequence[str] = (),
        keep: Sequence[str] = (),
        allow_shared: Sequence[str] = (),
        **options: Any,
    ) -> None:
        if isas == "auto":
            isas = ["auto"]
        if any(isinstance(each, str) for each in (isas, keep, allow_shared)):
            raise TypeError(
                f"isas, keep and allow_shared of the extension {name!r} must be lists, not strings"
            )
        super().__init__(name, sources, **options)
        self.include_dirs = [*self.include_dirs, get_include()]
        self.isas = list(isas)
        self.keep = list(keep)
        self.allow_shared = list(allow_shared)

    def launcher(self) -> list[str]:
        """The words that go before the compiler."""
        words = [get_tool("isacc"), "--set", re.sub(r"[^0-9A-Za-z]", "_", self.name)]
        if self.isas:
            words += ["--isas", ",".join(self.isas)]
        for pattern in self.keep:
            words += ["--keep", pattern]
        for pattern in self.allow_shared:
            words += ["--allow-shared", pattern]
        return words


def _through_isacc(run: Callable[..., None]) -> Callable[..., None]:
    isacc = get_tool("isacc")
    return lambda words, **options: run(words if words[0] == isacc else [isacc, *words], **options)


class BuildExt(build_ext):
    """Compiles each DispatchedExtension through isacc, and any other extension as usual."""

    def build_extension(self, ext: Extension) -> None:
        # Extensions may be built in parallel, so each gets its own command and compiler.
        command = copy.copy(self)
        if isinstance(ext, DispatchedExtension):
            command.compiler = copy.copy(self.compiler)
            for role in ("compiler_so", "compiler_so_cxx"):
                if words := getattr(self.compiler, role, None):
                    setattr(command.compiler, role, [*ext.launcher(), *words])
            # The link too, for LTO. setuptools takes `linker_so` apart, so it can have no prefix.
            for runner in ("spawn", "call") if self.compiler.compiler_type == "unix" else ():
                if run := getattr(command.compiler, runner, None):
                    setattr(command.compiler, runner, _through_isacc(run))
        super(BuildExt, command).build_extension(ext)

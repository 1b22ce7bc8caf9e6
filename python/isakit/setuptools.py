"""Dispatch for extensions that setuptools builds.

from isakit.setuptools import BuildExt, DispatchedExtension

setup(ext_modules=[DispatchedExtension("fast", ["fast.c"])], cmdclass={"build_ext": BuildExt})
"""

from __future__ import annotations

import copy
import logging
import os
import re
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from setuptools import Extension
from setuptools.command.build_ext import build_ext
from setuptools.errors import PlatformError

from . import get_include, get_tool

__all__ = ["BuildExt", "DispatchedExtension"]

_LOG = logging.getLogger(__name__)


class DispatchedExtension(Extension):
    """An Extension whose C and C++ sources are compiled for several ISAs, as one set.

    `isas`, `keep` and `allow_shared` are isacc's --isas, --keep and --allow-shared. `isas` may
    have CPUs' names, or be "auto". `plan` is the file for --plan. The set is named after the
    module.
    """

    def __init__(
        self,
        name: str,
        sources: list[str],
        *,
        isas: Sequence[str] = (),
        keep: Sequence[str] = (),
        allow_shared: Sequence[str] = (),
        plan: str | os.PathLike[str] | None = None,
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
        self.plan = None if plan is None else os.fspath(plan)
        if self.plan is not None:
            self.depends = [*self.depends, self.plan]

    def launcher(self) -> list[str]:
        """The words that go before the compiler."""
        words = [get_tool("isacc"), "--set", re.sub(r"[^0-9A-Za-z]", "_", self.name)]
        if self.isas:
            words += ["--isas", ",".join(self.isas)]
        for pattern in self.keep:
            words += ["--keep", pattern]
        for pattern in self.allow_shared:
            words += ["--allow-shared", pattern]
        if self.plan is not None:
            words += ["--plan", self.plan]
        return words


def _through_isacc(run: Callable[..., None]) -> Callable[..., None]:
    isacc = get_tool("isacc")
    return lambda words, **options: run(words if words[0] == isacc else [isacc, *words], **options)


def _find_clang_cl(cl: str) -> str | None:
    """Visual Studio's is in VC/Tools, with cl in VC/Tools/MSVC/VERSION/bin/HOST/TARGET."""
    if named := os.environ.get("ISAKIT_CLANG_CL"):
        return named
    tools = Path(cl).parents
    own = tools[5] / "Llvm/x64/bin/clang-cl.exe" if len(tools) > 5 else None
    return str(own) if own and own.is_file() else shutil.which("clang-cl")


def _dispatch_with_msvc(compiler: Any, ext: DispatchedExtension, platform: str) -> None:
    if not compiler.initialized:
        compiler.initialize()
    clang_cl = _find_clang_cl(compiler.cc)
    if platform != "win-amd64" or not clang_cl:
        reason = (
            "cl cannot compile the variants, and there is no clang-cl. Install Visual Studio's "
            'component "C++ Clang Compiler for Windows", or set ISAKIT_CLANG_CL'
            if platform == "win-amd64"
            else f"isacc serves Windows only on x86-64, and this is {platform}"
        )
        # It would be built for a lower ISA than its sources were promised.
        if ext.isas and ext.isas[0] not in ("auto", "x86-64") and platform == "win-amd64":
            raise PlatformError(f"{ext.name} cannot be built for {ext.isas[0]}: {reason}.")
        _LOG.warning("isakit: %s is an ordinary build, with one variant: %s.", ext.name, reason)
        isa = {"win-amd64": "x86-64", "win-arm64": "aarch64"}.get(platform, "generic")
        compiler.macros = [*compiler.macros, ("ISAKIT_ISA", f'"{isa}"')]
        return
    # Microsoft's linker cannot warn of what crosses the edge of a set, so isacc reads its output.
    prefixes = {
        compiler.cc: [*ext.launcher(), "--clang-cl", clang_cl],
        compiler.linker: [get_tool("isacc")],
    }

    def through_isacc(run: Callable[..., None]) -> Callable[..., None]:
        return lambda words, **options: run([*prefixes.get(words[0], ()), *words], **options)

    for runner in ("spawn", "call"):
        if run := getattr(compiler, runner, None):
            setattr(compiler, runner, through_isacc(run))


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
            if self.compiler.compiler_type == "msvc":
                _dispatch_with_msvc(command.compiler, ext, self.plat_name)
        super(BuildExt, command).build_extension(ext)

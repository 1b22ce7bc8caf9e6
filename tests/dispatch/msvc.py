"""clang-cl and lld-link, with what stands in for Visual Studio's headers and libraries."""

import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from dispatch.mingw import Wine
from harness import ISACC, leave_out, need, not_installed, run

CLANG_CL, LINK, LIB, READOBJ = "clang-cl-19", "lld-link-19", "llvm-lib-19", "llvm-readobj-19"
SOURCES = Path(__file__).parent / "microsoft"
# conda-forge's CPython for Windows, which has Microsoft's run time. ci/msvc installs it.
WINDOWS_PYTHON = Path(path) if (path := os.environ.get("ISAKIT_WINDOWS_PYTHON")) else None
RUN_TIME = ("ucrtbase", "vcruntime140")


def import_library(dll, output):
    """Of the DLL's exports, those that the static part of the run time does not have."""
    names = re.findall(r"^  Name: (\S+)$", run(READOBJ, "--coff-exports", dll).stdout, re.M)
    kept = [name for name in names if name not in ("atexit", "__dyn_tls_init")]
    definition = output.with_suffix(".def")
    definition.write_text("\n".join([f"LIBRARY {dll.name}", "EXPORTS", *kept]))
    run("llvm-dlltool-19", "-m", "i386:x86-64", "-d", definition, "-l", output)
    return output


@dataclass(frozen=True)
class Sdk:
    """With `environment`, clang-cl and lld-link work as in a Visual Studio prompt."""

    folder: Path

    @property
    def environment(self):
        return {"INCLUDE": str(SOURCES / "include"), "LIB": str(self.folder)}

    def run(self, *command, env=None, **options):
        return run(*command, env=self.environment | (env or {}), **options)

    def compile(self, source, output, *flags, prefix=(), **options):
        words = ["/nologo", "/MD", "/EHsc", *flags, "/c", f"/Fo{output}", "--", source]
        return self.run(*prefix, CLANG_CL, *words, **options)

    def dispatch(self, source, output, *flags, isacc=(), **options):
        return self.compile(source, output, *flags, prefix=[ISACC, *isacc], **options)

    def link(self, output, *words, status=0, **options):
        done = self.run(LINK, f"/out:{output}", *words, status=status, **options)
        assert status != 0 or done.stderr == ""
        return done

    def on_microsofts_run_time(self, wine: Wine, folder):
        """The variables with which a program in that folder runs on it, and not on Wine's."""
        if not WINDOWS_PYTHON:
            leave_out("Microsoft's own run time was not used: ci/msvc does that")
            return {}
        for name in RUN_TIME:
            if not (copy := folder / f"{name}.dll").exists():
                copy.symlink_to(WINDOWS_PYTHON / copy.name)
        overrides = wine.environment["WINEDLLOVERRIDES"]
        return {"WINEDLLOVERRIDES": f"{overrides};{','.join(RUN_TIME)}=n"}


def make_sdk(folder):
    need(CLANG_CL, LINK, LIB, READOBJ, "llvm-dlltool-19", "wine")
    dlls = next(Path("/usr/lib").glob("*/wine/x86_64-windows"), None)
    if not dlls:
        not_installed("Wine's folder of DLLs")
    sdk = Sdk(folder)
    import_library(dlls / "kernel32.dll", folder / "kernel32.lib")
    members = [import_library(dlls / f"{name}.dll", folder / f"{name}.lib") for name in RUN_TIME]
    for source in ("runtime.c", "allocation.cpp", "start_program.c", "start_library.c"):
        members.append((folder / source).with_suffix(".obj"))
        sdk.compile(SOURCES / source, members[-1], "/O2", "/GS-", "/Zl")
    run(LIB, f"/out:{folder}/msvcrt.lib", *members, folder / "kernel32.lib")
    run(LIB, f"/out:{folder}/oldnames.lib", "/llvmlibempty")
    shutil.copy(folder / "msvcrt.lib", folder / "libcmt.lib")
    return sdk

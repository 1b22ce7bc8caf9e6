"""MinGW's cross compilers, and a Wine of the tests' own to run what they build."""

import contextlib
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from harness import emulated, need, run

TARGET = "x86_64-w64-mingw32"
GCC, GXX, OBJDUMP, STRIP = (f"{TARGET}-{tool}" for tool in ("gcc", "g++", "objdump", "strip"))
SOURCES = Path(__file__).parent / "windows"


def library_folder(name):
    return Path(run(GXX, f"-print-file-name={name}").stdout.strip()).resolve().parent


def clang():
    """Clang for MinGW, with GCC's libraries, whose thread-locals are emulated."""
    need("clang++-19")
    headers = library_folder("libgcc.a") / "include" / "c++"
    paths = [f"-isystem{headers}", f"-isystem{headers / TARGET}"]
    return ["clang++-19", f"--target={TARGET}", "-femulated-tls", *paths]


def lld():
    """A command that links as g++ does, but with LLD."""
    need("clang++-19", "ld.lld-19")
    linker = ["-fuse-ld=lld", f"--ld-path={shutil.which('ld.lld-19')}"]
    return [
        "clang++-19",
        f"--target={TARGET}",
        *linker,
        f"-L{library_folder('libgcc.a')}",
        "-pthread",
    ]


def exports(library):
    listing = run(OBJDUMP, "-p", library).stdout.partition("[Ordinal/Name Pointer] Table")[2]
    return set(re.findall(r"^\t\[ *\d+\].* (\S+)$", listing.partition("\n\n")[0], re.MULTILINE))


def toolchain_file(folder):
    file = folder / "mingw.cmake"
    file.write_text(
        f"set(CMAKE_SYSTEM_NAME Windows)\nset(CMAKE_C_COMPILER {GCC})\n"
        f"set(CMAKE_CXX_COMPILER {GXX})\nset(CMAKE_CROSSCOMPILING_EMULATOR wine)\n"
    )
    return file


def program_path(*names):
    """Debian's `wine` is a script, which qemu cannot run, and its server is not on PATH."""
    folders = f"/usr/lib/wine{os.pathsep}{os.environ['PATH']}"
    return next(filter(None, (shutil.which(name, path=folders) for name in names)))


class Wine:
    def __init__(self, prefix):
        self.program = program_path("wine64", "wine")
        libraries = [library_folder(name) for name in ("libstdc++-6.dll", "libwinpthread-1.dll")]
        self.environment = {
            "WINEPREFIX": prefix,
            "WINEDEBUG": "-all",
            "WINEPATH": ";".join(map(str, libraries)),
            # No debugger waits after a crash, and nothing is downloaded or added to the desktop.
            "WINEDLLOVERRIDES": "winedbg.exe,mscoree,mshtml,winemenubuilder.exe=d",
            "LC_ALL": "C.UTF-8",
        }

    def run(self, *command, cpu=None, env=None, **options):
        """As harness.run; `cpu` names an emulated one."""
        variables = self.environment | (env or {})
        if cpu:
            variables["WINELOADERNOEXEC"] = "1"  # or Wine starts itself again, outside qemu
        prefix = emulated(cpu) if cpu else []
        return run(*prefix, self.program, *command, env=variables, **options)

    def control(self, *command):
        """What stays in the background must not inherit a pipe, or reading it would never end."""
        quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        subprocess.run(command, env=os.environ | self.environment, timeout=600, check=True, **quiet)


@contextlib.contextmanager
def private_wine():
    """Wine starts slowly, so its server stays until the end."""
    need("wine", GXX)
    server = program_path("wineserver")
    with tempfile.TemporaryDirectory(prefix="isakit-wine-") as prefix:
        wine = Wine(prefix)
        wine.control(server, "--persistent=600")
        try:
            wine.control(wine.program, "wineboot", "--init")
            yield wine
        finally:
            wine.control(server, "--kill")
            wine.control(server, "--wait")

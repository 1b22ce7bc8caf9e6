"""The compilers and linkers under test, and which of their combinations run.

CTest runs a sample. ci/toolchains sets ISAKIT_MATRIX=full, and names conda-forge's g++ in
ISAKIT_NEWEST_GXX.
"""

import itertools
import os
from dataclasses import dataclass
from pathlib import Path

import pytest
from harness import ISACC, need, run

DATA = Path(__file__).parent / "data"
IS_FULL = os.environ.get("ISAKIT_MATRIX") == "full"
LINKERS = ["bfd", "gold", "lld", "mold"]


@dataclass(frozen=True)
class Compiler:
    name: str
    cxx: str

    @property
    def is_clang(self):
        return "clang++" in self.cxx

    def tool(self, for_gcc, for_clang):
        """A program that came with the compiler."""
        driver, wanted = ("clang++", for_clang) if self.is_clang else ("g++", for_gcc)
        path = wanted.join(self.cxx.rsplit(driver, 1))
        need(path)
        return path

    def driver(self, source):
        return self.tool("gcc", "clang") if source.endswith(".c") else self.tool("g++", "clang++")

    def compile(self, source, output, *flags, dispatched=True, **options):
        launcher = [ISACC] if dispatched else []
        stand_in = [] if dispatched else ['-DISAKIT_ISA="x86-64"', "-march=x86-64"]
        command = [*launcher, self.driver(source), *stand_in, *flags, "-c", DATA / source]
        run(*command, "-o", output, **options)
        return output

    def link(self, linker, *words, **options):
        need(f"ld.{linker}")
        return run(self.cxx, f"-fuse-ld={linker}", "-pthread", *words, **options)


COMPILERS = [Compiler("gcc", "g++"), Compiler("clang-19", "clang++-19")]
if IS_FULL:
    COMPILERS += [
        Compiler("clang-14", "clang++-14"),
        Compiler("gcc-newest", os.environ.get("ISAKIT_NEWEST_GXX", "conda-forge's g++")),
    ]


def combinations(rows):
    """Parameters (compiler, linker, row). In the sample, the rows take turns at the toolchains."""
    if IS_FULL:
        chosen = [(c, linker, row) for row in rows for c in COMPILERS for linker in LINKERS]
    else:
        turns = itertools.cycle(itertools.product(LINKERS, COMPILERS))
        chosen = [(c, linker, row) for row, (linker, c) in zip(rows, turns, strict=False)]
    return [pytest.param(*each, id=f"{each[2]}/{each[0].name}/{each[1]}") for each in chosen]


def cap(level):
    return {"ISAKIT_MAX_ISA": level}

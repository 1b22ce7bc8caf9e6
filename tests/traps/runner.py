"""The traps: small programs that a naive way of dispatching gets wrong. Each checks itself.

A trap is compiled through isacc with -DKERNEL=1, and ordinarily without it as the caller. Lines of
the form `// KEY: VALUE` say what else it needs:

    flags, link                 more flags for compiling, and for linking
    kernels                     how many dispatched objects there are: -DKERNEL=1, 2...
    only                        gcc or clang
    shared                      `no` if the kernels cannot be a shared library, `only` if they must
    may-refuse, must-refuse     a word that the refusal must contain
"""

import itertools
import re
import shlex
from dataclasses import dataclass
from pathlib import Path

import pytest
from dispatch.platforms import build_halves, x86_cpus
from harness import LEVELS, need, run

CASES = Path(__file__).parent / "cases"
HEADER = re.compile(r"^// (flags|link|only|kernels|shared|may-refuse|must-refuse): (.+)$", re.M)
# isacc's own message, or the linker's about the name that isacc gave to a function.
REFUSAL = re.compile("isacc: |must_be_in_the_set")
CXX = {"gcc": "g++", "clang-19": "clang++-19"}


@dataclass(frozen=True)
class Trap:
    source: Path

    @property
    def name(self):
        return self.source.stem

    @property
    def header(self):
        return dict(HEADER.findall(self.source.read_text()))

    def words(self, key):
        return shlex.split(self.header.get(key, ""))

    @property
    def kernel_definitions(self):
        return [f"-DKERNEL={n + 1}" for n in range(int(self.header.get("kernels", 1)))]

    def fits(self, compiler, linking):
        """Whether the trap means anything with this compiler, as "objects" or as "shared"."""
        family = "clang" if "clang" in compiler else "gcc"
        unfit = "no" if linking == "shared" else "only"
        return self.header.get("only", family) == family and self.header.get("shared") != unfit

    def accepts_refusal(self, message):
        word = self.header.get("must-refuse", self.header.get("may-refuse"))
        return word is not None and word in message and REFUSAL.search(message) is not None


TRAPS = [Trap(source) for source in sorted(CASES.glob("*.c*"))]
assert TRAPS, f"{CASES} holds no trap"


def parameters(rows):
    """For pytest: each row of (compiler, optimisation, linking), with each trap that fits it."""
    return [
        pytest.param(trap, compiler, level, linking, id=f"{trap.name} {compiler} {level} {linking}")
        for (compiler, level, linking), trap in itertools.product(rows, TRAPS)
        if trap.fits(compiler, linking)
    ]


def build(trap, folder, command, *, flags=(), linking="objects", isacc_options=()):
    """The trap's programs, one for each link order, or none after a refusal that it accepts."""
    try:
        programs = build_halves(
            command,
            trap.source,
            folder,
            [*flags, *trap.words("flags")],
            linking=linking,
            inside=trap.kernel_definitions,
            link=trap.words("link"),
            options=isacc_options,
        )
    except AssertionError as failure:
        if trap.accepts_refusal(str(failure).partition("\n")[2]):
            return []
        raise
    assert "must-refuse" not in trap.header, f"{trap.name} was built, but must be refused"
    return programs


def expecting(level):
    """The environment that tells a trap which x86-64 level should be selected."""
    return {"TRAP_LEVEL": str(LEVELS.index(level) + 1)}


def check(trap, folder, compiler="gcc", *, flags=("-O2",), linking="objects", isacc_options=()):
    """Builds a trap for x86-64, and runs it under each cap and on each emulated CPU."""
    driver = compiler if trap.source.suffix == ".c" else CXX[compiler]
    need(driver)
    programs = build(
        trap, folder, [driver], flags=flags, linking=linking, isacc_options=isacc_options
    )
    for program, cpu in itertools.product(programs, x86_cpus()):
        run(*cpu.prefix, program, env=cpu.env | expecting(cpu.isa), cwd=folder, timeout=60)

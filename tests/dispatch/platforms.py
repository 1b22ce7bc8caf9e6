"""The compilers and CPUs that dispatched programs are tried on."""

import os
from dataclasses import dataclass, field

from harness import ISACC, QEMU_CPUS, emulated, glibc_levels, need, run

# ci/toolchains sets this; CI runs a sample.
IS_FULL_RUN = os.environ.get("ISAKIT_MATRIX") == "full"
ARM_CPUS = {
    "cortex-a53": "aarch64",
    "a64fx": "aarch64",
    "neoverse-n1": "aarch64+dotprod",
    "max": "aarch64+dotprod+sve2",
}


@dataclass(frozen=True)
class Cpu:
    isa: str  # which a set with the default ISAs selects
    prefix: list = field(default_factory=list)
    env: dict = field(default_factory=dict)


def arm_emulator(cpu):
    need("qemu-aarch64")
    return ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", "-cpu", cpu]


def x86_cpus():
    capped = [Cpu(level, env={"ISAKIT_MAX_ISA": level}) for level in glibc_levels()]
    return capped + [Cpu(level, emulated(level)) for level in QEMU_CPUS]


def arm_cpus():
    capped = Cpu("aarch64+dotprod", arm_emulator("max"), {"ISAKIT_MAX_ISA": "aarch64+dotprod"})
    return [Cpu(isa, arm_emulator(cpu)) for cpu, isa in ARM_CPUS.items()] + [capped]


@dataclass(frozen=True)
class Platform:
    c: str
    cxx: str | None
    cpus: object = x86_cpus

    def compiler(self, source):
        words = (self.c if source.suffix == ".c" else self.cxx).split()
        need(words[0])
        return words + (["-std=c++17"] if source.suffix == ".cpp" else [])


ARM_CLANG = " --target=aarch64-linux-gnu"
PLATFORMS = {
    "gcc": Platform("gcc", "g++"),
    "clang": Platform("clang-19", "clang++-19"),
    "musl": Platform("musl-gcc", None),
    "arm-gcc": Platform("aarch64-linux-gnu-gcc", "aarch64-linux-gnu-g++", arm_cpus),
    "arm-clang": Platform("clang-19" + ARM_CLANG, "clang++-19" + ARM_CLANG, arm_cpus),
}


def build_halves(compiler, source, folder, flags, *, linking, inside, link=(), options=()):
    """Compiles `source` through isacc once for each of `inside`'s definitions, and ordinarily.
    Returns the programs. The linker keeps the first copy that it sees, so both orders are tried."""
    pic = ["-fPIC"] if linking == "shared" else []
    objects = [f"inside{number}.o" for number in range(len(inside))]
    for name, define in zip(objects, inside, strict=True):
        run(ISACC, *options, *compiler, *flags, *pic, define, "-c", source, "-o", name, cwd=folder)
    run(*compiler, *flags, "-c", source, "-o", "caller.o", cwd=folder)
    linker = compiler
    if "-flto" in flags and not any("mingw" in str(word) for word in compiler):
        # A set of one source is linked as it is.
        (folder / "second.c").write_text("int second_source;")
        run(ISACC, *options, *compiler, "-w", "-O2", "-flto", *pic, "-c", "second.c", cwd=folder)
        objects.append("second.o")
        linker = [ISACC, *compiler, "-O2", "-flto"]

    def run_linker(*words):
        assert "(LTO)" not in run(*linker, *words, cwd=folder).stderr

    if linking == "shared":
        run_linker("-shared", *objects, *link, "-o", "libinside.so")
        lines = [["caller.o", "-Wl,--no-as-needed,-rpath,$ORIGIN", "libinside.so"]]
    else:
        static = ["-static"] if linking == "static" else []
        lines = [[*static, "caller.o", *objects], [*static, *objects, "caller.o"]]
    for number, line in enumerate(lines):
        run_linker(*line, *link, "-o", f"program{number}")
    return [folder / f"program{number}" for number in range(len(lines))]


def build_program(folder, text, *flags, options=(), compiler="gcc", name="program.c"):
    """One source, compiled and linked through isacc."""
    (folder / name).write_text(text)
    need(compiler)
    run(ISACC, *options, compiler, "-O2", name, *flags, "-o", "program", cwd=folder)
    return folder / "program"

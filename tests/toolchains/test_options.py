"""Under each compiler, linker and option, the program prints what its ordinary build prints."""

import functools
import re
from collections.abc import Callable
from dataclasses import dataclass

import pytest
from harness import emulated, glibc_levels, run
from toolchains.matrix import cap, combinations


@dataclass
class Row:
    compile: str = ""
    link: str = ""
    library: str | None = None  # the link flags of a shared library that holds the set
    check: Callable | None = None  # of the image that holds the set, and its objects
    is_emulable: bool = True


def drops_unused_code(image, objects):
    assert run("nm", *objects).stdout.count("never_called") > 2
    assert "never_called" not in run("nm", image).stdout


def exports_only_the_listed_names(image, objects):
    names = run("nm", "-DC", "--defined-only", image).stdout
    assert "sum_above@@ENGINE_1" in names
    assert not re.search("never_called|x86_64|isakit", names)


def exports_no_variant(image, objects):
    assert not re.search("x86_64|isakit", run("nm", "-D", "--defined-only", image).stdout)


def keeps_landing_pads(image, objects):
    for each in objects:
        assert "IBT, SHSTK" in run("readelf", "-n", each).stdout
    listing = run("objdump", "-d", "--no-show-raw-insn", "--disassemble=sum_above", image).stdout
    assert re.search(r"<sum_above>:\n.*endbr64", listing)


VERSION_SCRIPT = "ENGINE_1 { global: sum_*; start_count; calls_in_thread; _Z*; local: *; };"
ROWS = {
    "PIE": Row("-fPIE", "-pie"),
    "non-PIE": Row("-fno-pie", "-no-pie"),
    "-static": Row("-fno-pie", "-static"),
    "-O0": Row("-O0 -fstack-protector-all"),
    "--icf=all": Row("-fPIE", "-Wl,--icf=all"),
    "--icf=safe": Row("-fPIE", "-Wl,--icf=safe"),
    "-static-pie": Row("-fPIE", "-static-pie"),
    "--gc-sections": Row("-fPIE", "-Wl,--gc-sections", check=drops_unused_code),
    "shared": Row("-fPIC", library="-Wl,-z,defs", check=exports_no_variant),
    "-fno-plt": Row("-fPIC -fno-plt", "-Wl,-z,now", library="-Wl,-z,now"),
    "-Bsymbolic": Row("-fPIC", library="-Wl,-Bsymbolic"),
    "version script": Row(
        "-fPIC", library="-Wl,--version-script=exports", check=exports_only_the_listed_names
    ),
    "-fcf-protection": Row("-fcf-protection", check=keeps_landing_pads),
    "LTO": Row("-flto", "-flto -O2"),
    "ASan": Row("-fsanitize=address", "-fsanitize=address", is_emulable=False),
    "UBSan": Row("-fsanitize=undefined", "-fsanitize=undefined", is_emulable=False),
    "TSan": Row("-fsanitize=thread", "-fsanitize=thread", is_emulable=False),
    "--coverage": Row("--coverage", "--coverage"),
    "-gsplit-dwarf": Row("-g -gsplit-dwarf"),
    "-gz": Row("-g -gz", "-gz"),
}


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    """Objects, which the linkers and the rows with equal flags share."""

    @functools.cache
    def compile_once(compiler, source, flags, dispatched):
        output = tmp_path_factory.mktemp("object") / "unit.o"
        return compiler.compile(source, output, "-O3", *flags.split(), dispatched=dispatched)

    return compile_once


def build(compiled, compiler, linker, row, folder, dispatched):
    """The program, the image that holds the set, and the set's objects; or None if a link fails."""
    folder.mkdir()
    (folder / "exports").write_text(VERSION_SCRIPT)
    options = {"cwd": folder, "status": 0 if dispatched else None}
    inputs = objects = [
        compiled(compiler, source, row.compile, dispatched) for source in ("engine.cpp", "sum.c")
    ]
    program = image = folder / "program"
    if row.library is not None:
        image = folder / "libengine.so"
        compiler.link(linker, "-shared", *row.library.split(), *objects, "-o", image, **options)
        inputs = [image]
    main = compiled(compiler, "main.cpp", row.compile, False)
    # The set comes first, so that the linker meets its inline functions first.
    inputs = [*inputs, main] if row.library is None else [main, *inputs]
    done = compiler.link(linker, *row.link.split(), *inputs, "-o", program, **options)
    if done.returncode != 0:
        pytest.skip(f"the ordinary build does not link: {done.stderr.splitlines()[0]}")
    return program, image, objects, done.stderr


def output_of(program, *prefix, **options):
    # Older sanitizers cannot cope with the address randomisation of newer kernels.
    prefix = prefix or ("setarch", "-R")
    done = run(*prefix, program, cwd=program.parent, **options)
    return done.returncode, done.stdout, done.stderr


@pytest.mark.parametrize(("compiler", "linker", "name"), combinations(ROWS))
def test_option(compiled, compiler, linker, name, tmp_path):
    row = ROWS[name]
    ordinary, _, _, usual_warnings = build(compiled, compiler, linker, row, tmp_path / "a", False)
    status, expected, complaints = output_of(ordinary, status=None)
    if status != 0:
        pytest.skip(f"the ordinary build ends with status {status}")
    first_line, rest = expected.split("\n", 1)
    assert first_line == "x86-64 x86-64 x86-64"
    assert "starts 1 area 49 caught 42" in rest

    program, image, objects, warnings = build(compiled, compiler, linker, row, tmp_path / "b", True)
    assert usual_warnings or not warnings
    for level in glibc_levels():
        expected_here = f"{level} {level} {level}\n{rest}"
        assert output_of(program, env=cap(level)) == (0, expected_here, complaints)
    if row.is_emulable:
        assert output_of(program, *emulated("x86-64")) == (0, expected, complaints)
    assert not re.search(r"GNU_STACK.* RWE ", run("readelf", "-lW", image).stdout)
    if row.check:
        row.check(image, objects)

"""Links named as the compiler, ISAKIT_OPTIONS, and languages other than C and C++."""

import os
from pathlib import Path

import pytest
from harness import ISACC, emulated, glibc_levels, need, run

SHOW = "#include <stdio.h>\nint main(void) { puts(ISAKIT_ISA); }"


def link_as(name, folder="my links"):
    Path(folder).mkdir(exist_ok=True)
    Path(folder, name).symlink_to(ISACC)
    return {"PATH": f"{Path(folder).resolve()}:{os.environ['PATH']}"}


def shown(cpu):
    return run(*emulated(cpu), "./a.out").stdout.strip()


@pytest.mark.parametrize("name", ["gcc", "cc", "g++", "clang-19"])
def test_a_link_runs_the_next_compiler_of_its_name(write, name):
    need(name)
    write(a_c=SHOW)
    env = link_as(name)
    assert run(name, "--version", env=env).stdout == run(name, "--version").stdout
    run(name, "a.c", env=env)
    assert [shown("x86-64"), shown("Haswell")] == ["x86-64", "x86-64-v3"]


def test_isacc_before_its_own_link_dispatches_once(write):
    write(a_c=SHOW)
    run(ISACC, "gcc", "-c", "a.c", "-o", "plain.o")
    run(ISACC, "gcc", "-c", "a.c", env=link_as("gcc"))
    assert Path("a.o").read_bytes() == Path("plain.o").read_bytes()


def test_a_link_with_no_compiler_behind_it(write):
    said = run("no-such-gcc", "a.c", env=link_as("no-such-gcc"), status=1).stderr
    assert "PATH has no other no-such-gcc" in said


def test_options_come_from_the_environment_before_the_command_line(write):
    write(a_c=SHOW)
    env = {"ISAKIT_OPTIONS": "--isas x86-64,sse4 --set 'my set'"}
    run("gcc", "a.c", env=env | link_as("gcc"))
    assert shown("Haswell") == "x86-64-v2"
    run(ISACC, "--isas", "x86-64,avx2", "gcc", "a.c", env=env)
    assert shown("Haswell") == "x86-64-v3"


@pytest.mark.parametrize("value", ["--isas avx3", "-O2", "gcc", "--set"])
def test_a_fault_in_the_variable_names_it(write, value):
    said = run(ISACC, "gcc", "a.c", env={"ISAKIT_OPTIONS": value}, status=2).stderr
    assert said.startswith("isacc: in ISAKIT_OPTIONS, ")


def test_advice_for_a_link_names_the_variable(write):
    write(a_c="#if __AES__\nint with_aes;\n#endif\n" + SHOW)
    assert "ISAKIT_OPTIONS='--isas auto'" in run("gcc", "a.c", env=link_as("gcc")).stderr


def test_fortran_is_dispatched_and_its_modules_are_written_once(write):
    need("gfortran")
    write(
        sums_f90="""module sums
              integer :: calls = 0
            contains
              integer function total(values)
                integer, intent(in) :: values(1000)
                calls = calls + 1
                total = sum(values * values)
              end function
            end module""",
        main_f90="""program main
              use sums
              integer :: i, found
              found = total([(i, i = 1, 1000)])
              print '(i0, 1x, i0)', found, calls
            end program""",
    )
    Path("mods").mkdir()
    assert run(ISACC, "gfortran", "-O3", "-Jmods", "-c", "sums.f90").stderr == ""
    written = Path("mods/sums.mod").stat().st_mtime_ns
    run(ISACC, "gfortran", "-O3", "-Jmods", "-c", "sums.f90")
    assert Path("mods/sums.mod").stat().st_mtime_ns == written
    run(ISACC, "gfortran", "-O3", "-Imods", "main.f90", "sums.o")
    assert sorted(str(path) for path in Path().rglob("*.mod")) == ["mods/sums.mod"]
    assert "ymm" in run("objdump", "-d", "sums.o").stdout
    assert shown("x86-64") == "333833500 1"
    for level in glibc_levels():
        assert run("./a.out", env={"ISAKIT_MAX_ISA": level}).stdout == "333833500 1\n"


def test_another_language_gets_a_note_and_assembly_gets_none(write):
    need("clang-19")
    write(a_m="int f(void) { return 1; }", b_s="nop")
    assert "a.m is compiled once" in run(ISACC, "clang-19", "-c", "a.m").stderr
    assert run(ISACC, "clang-19", "-c", "b.s").stderr == ""

"""`auto`, the names of CPUs, and the notes for code that a list does not reach."""

from pathlib import Path

import pytest
from harness import ISACC, ISACHECK, emulated, need, run

PATHS = """#include <stdio.h>
int main(void) {
#if defined(__AVX2__) && defined(__PCLMUL__)
  puts("wide carry-less");
#elif defined(__PCLMUL__)
  puts("carry-less");
#else
  puts("plain");
#endif
}
"""
LOOP = "void twice(int* x) { for (int i = 0; i < 999; ++i) x[i] *= x[i]; }"


def paths():
    cpus = ["x86-64", "Nehalem", "Westmere", "Haswell,-pclmulqdq", "Haswell"]
    return [run(*emulated(cpu), "./a.out").stdout.strip() for cpu in cpus]


def compiles(*options):
    """The commands that compile loop.c to an object."""
    Path("log").write_text("")
    Path("logger").write_text('#!/bin/sh\necho "$*" >>log\nexec "$@"\n')
    Path("logger").chmod(0o755)
    run(ISACC, "--launcher", "./logger", *options, "-O3", "-c", "loop.c")
    return Path("log").read_text().splitlines()


@pytest.mark.parametrize("compiler", ["gcc", "clang-19"])
def test_a_lost_path_is_named_and_the_advice_reaches_it(write, compiler):
    need(compiler)
    write(a_c=PATHS)
    [note] = run(ISACC, compiler, "a.c").stderr.splitlines()
    assert "a.c has code for pclmul" in note and note.endswith("use --isas auto.")
    assert set(paths()) == {"plain"}
    assert run(ISACC, "--isas", "auto", compiler, "a.c").stderr == ""
    assert paths() == ["plain", "plain", "carry-less", "plain", "wide carry-less"]


@pytest.mark.parametrize("compiler", ["gcc", "clang-19"])
def test_a_path_that_the_build_skips_is_not_lost(write, compiler):
    need(compiler)
    write(
        a_c="#include <wmmintrin.h>\n#ifdef STATIC\n#if __PCLMUL__ && !__AVX2__\n"
        "int fast(void) { return 1; }\n#endif\n#endif\n"
    )
    assert run(ISACC, compiler, "-c", "a.c").stderr == ""
    assert "has code for pclmul" in run(ISACC, compiler, "-DSTATIC", "-c", "a.c").stderr


def test_auto_is_not_advised_for_a_path_that_needs_more(write):
    write(a_c="#if __PCLMUL__ && __SSE4A__\nint fast(void) { return 1; }\n#endif\n")
    isas = run(ISACC, "gcc", "-c", "a.c").stderr.split("--isas ")[1]
    assert "pclmul" in isas and "sse4a" in isas


def test_a_feature_that_auto_lacks_gets_a_list(write):
    write(
        a_c="#if __SSE4A__\nint path(void) { return 1; }\n#else\n"
        "int path(void) { return 0; }\n#endif"
    )
    note = run(ISACC, "gcc", "-c", "a.c").stderr
    isas = note.split("--isas ")[1].strip().removesuffix(".")
    assert "sse4a" in isas and run(ISACC, "--isas", isas, "gcc", "-c", "a.c").stderr == ""
    note = run(ISACC, "--isas", "auto", "gcc", "-c", "a.c").stderr
    flags = note.split("give this source ")[1].strip().removesuffix(".").split()
    assert "left out" not in run(ISACC, "--isas", "auto", "gcc", *flags, "-c", "a.c").stderr


def test_no_note_for_a_macro_outside_a_condition_or_in_the_toolchain(write):
    write(
        a_c="#include <immintrin.h>\n// __AES__\n#if 1 // __SHA__\n"
        'char name[] = "__PCLMUL__";\n#endif'
    )
    assert run(ISACC, "gcc", "-c", "a.c").stderr == ""


def test_a_list_that_loses_a_feature_on_the_way_up(write):
    write(loop_c=LOOP)
    [note] = run(ISACC, "--isas", "x86-64,sse4+aes,avx2", "gcc", "-c", "loop.c").stderr.splitlines()
    assert "lacks aes" in note and note.endswith("x86-64,x86-64-v2+aes,x86-64-v3+aes.")
    assert run(ISACC, "--isas", "x86-64,sse4+aes,avx2+aes", "gcc", "-c", "loop.c").stderr == ""


def test_auto_compiles_only_the_rungs_that_a_source_can_tell_apart(write):
    write(loop_c=LOOP)
    assert len(compiles("--isas", "auto", "gcc")) == len(compiles("gcc")) == 4
    write(loop_c=f"#ifdef __AVX512VNNI__\nstatic int unused;\n#endif\n{LOOP}")
    assert sum("-mavx512vnni" in line for line in compiles("--isas", "auto", "gcc")) == 1


def test_sources_with_different_rungs_form_one_set(write):
    write(
        shared_h="[[gnu::noinline]] inline int count() { static int calls; return ++calls; }",
        a_cpp='#include "shared.h"\n#if __PCLMUL__\nint a() { return 10 * count(); }\n#else\n'
        "int a() { return count(); }\n#endif",
        b_cpp='#include <cstdio>\n#include "shared.h"\nint a();\n'
        'int main() { count(); std::printf("%d", a()); }',
    )
    run(ISACC, "--isas", "auto", "g++", "-O2", "a.cpp", "b.cpp")
    assert paths() == ["2", "2", "20", "2", "20"]
    for cpu in ("x86-64", "westmere", "znver4"):
        assert '"verdict": "verified"' in run(ISACHECK, "--json", "--cpu", cpu, "a.out").stdout


def test_auto_on_aarch64(write):
    need("aarch64-linux-gnu-gcc", "qemu-aarch64")
    write(a_c="int main(void) {\n#if __ARM_FEATURE_CRC32\nreturn 7;\n#endif\n}")
    run(ISACC, "--isas", "auto", "aarch64-linux-gnu-gcc", "-static", "a.c")
    run("qemu-aarch64", "-cpu", "cortex-a53", "./a.out", status=7)
    run("qemu-aarch64", "./a.out", env={"ISAKIT_MAX_ISA": "aarch64"})


def test_a_cpus_name_gives_its_features_and_tuning(write):
    write(a_c=PATHS, loop_c=LOOP)
    run(ISACC, "--isas", "x86-64,westmere,haswell", "gcc", "a.c")
    assert paths() == ["plain", "plain", "carry-less", "plain", "wide carry-less"]
    assert "-mtune=haswell" in " ".join(compiles("--isas", "x86-64,haswell", "gcc"))
    own_tuning = compiles("--isas", "x86-64,haswell", "gcc", "-mtune=znver2")
    assert "-mtune=haswell" not in " ".join(own_tuning)


def test_a_cpus_name_leaves_out_what_machines_hide():
    [isa] = run(ISACC, "--isas", "icelake-server", "--print-isas").stdout.split()
    assert "avx512vbmi2" in isa and "pku" not in isa and "rdseed" not in isa


def test_a_cpu_that_the_compiler_predates_keeps_its_features(write):
    write(loop_c=LOOP)
    assert "-mavx512bf16" in " ".join(compiles("--isas", "x86-64,znver4", "gcc"))

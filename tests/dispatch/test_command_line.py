"""isacc as a launcher: its options, the compiler's modes, and bad input."""

import os
import resource
import signal
import subprocess
import time

import pytest
from dispatch.platforms import build_program
from harness import ISACC, LEVELS, emulated, glibc_levels, need, run

PRINT_ISA = "#include <stdio.h>\nint main(void) { puts(ISAKIT_ISA); }\n"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The working folder, with a.c in it. It is TMPDIR too, so that leftovers show."""
    (tmp_path / "a.c").write_text(PRINT_ISA)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    return tmp_path


def files(folder):
    return sorted(file.name for file in folder.iterdir())


def write_script(path, text):
    path.write_text("#!/bin/sh\n" + text)
    path.chmod(0o755)
    return path


def output_on(cpu, program="./a.out"):
    return run(*emulated(cpu), program).stdout.strip()


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("--isas x86-64,avx3 gcc -c a.c", 2, "Did you mean 'avx2'"),
        ("--isas x86-64,avx2+aess gcc -c a.c", 2, "Did you mean 'aes'"),
        ("--isas avx2,sse4 gcc -c a.c", 2, "lowest to the highest"),
        ("--isas avx2,x86-64-v3 gcc -c a.c", 2, "listed twice"),
        ("--isas x86-64+aes,avx2 gcc -c a.c", 2, "does not include"),
        ("--isa x86-64 gcc -c a.c", 2, "Did you mean '--isas'"),
        ("--isas sse2,avx2 gcc -c a.c", 2, "Did you mean 'x86-64'"),
        ("--isas x86-64,haswel gcc -c a.c", 2, "Did you mean 'haswell'"),
        ("--isas x86-64,auto gcc -c a.c", 2, "Give it alone"),
        ("--jobs 0 gcc -c a.c", 2, "is no count"),
        ("-c a.c", 2, "before any compiler"),
        ("--for avx2 gcc -c a.c", 2, "lacks a flag"),
        ("--for avx2=-maes gcc -c a.c", 2, "x86-64-v3+aes"),
        ("--set", 2, "lacks its value"),
        ("", 2, "no compiler"),
        ("no-such-compiler -c a.c", 1, "cannot run 'no-such-compiler'"),
        ("true -c a.c", 1, "does not answer as GCC and Clang do"),
        ("gcc -c a.c -o a.c", 1, "is the source itself"),
    ],
)
def test_a_wrong_call_gives_one_line_and_no_file(folder, words, status, message):
    [line] = run(ISACC, *words.split(), status=status).stderr.splitlines()
    assert line.startswith("isacc: ") and message in line
    assert files(folder) == ["a.c"] and (folder / "a.c").read_text() == PRINT_ISA


def test_a_compiler_that_is_too_old_for_an_isa(folder):
    old = 'case "$*" in *-mgfni*) echo "error: no -mgfni" >&2; exit 1;; esac; exec gcc "$@"'
    compiler = write_script(folder / "old-gcc", old)
    done = run(ISACC, "--isas", "x86-64,avx2+gfni", compiler, "-c", "a.c", status=1)
    assert "too old for the ISA x86-64-v3+gfni" in done.stderr
    assert files(folder) == ["a.c", "old-gcc"]


def test_a_wrapper_that_adds_features_is_caught(folder):
    compiler = write_script(folder / "eager-gcc", 'exec gcc "$@" -mavx2')
    assert "x86-64 lacks it" in run(ISACC, compiler, "-c", "a.c", status=1).stderr


@pytest.mark.parametrize("compiler", ["gcc", "clang-19"])
def test_each_diagnostic_comes_once_and_names_its_isas(folder, compiler):
    need(compiler)
    (folder / "a.c").write_text('#pragma GCC warning "all"\n#if __AVX512F__\nint x = y;\n#endif\n')
    said = run(ISACC, compiler, "-c", "-MD", "a.c", status=1).stderr
    assert said.count("warning: all") == 1 and said.count("error: ") == 1
    assert said.index("warning: all") < said.index("only for x86-64-v4") < said.index("error: ")
    assert files(folder) == ["a.c"]


def test_a_full_disk(folder):
    run(ISACC, "gcc", "-c", "a.c")
    size = (folder / "a.o").stat().st_size
    (folder / "a.o").unlink()
    # The variants fit and the merged object does not; then nothing fits.
    for limit in (size - 1, 100):

        def restrict(limit=limit):
            resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))

        done = run(ISACC, "gcc", "-c", "-MD", "a.c", status=None, preexec_fn=restrict)
        assert done.returncode > 0 and done.stderr and files(folder) == ["a.c"]
    assert "No space left" in run(ISACC, "gcc", "-c", "a.c", "-o", "/dev/full", status=1).stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_leaves_nothing(folder, number):
    stall = 'case "$*" in *v3*a.c*) touch stalled; exec sleep 600;; esac; exec gcc "$@"'
    compiler = write_script(folder / "slow-gcc", stall)
    with subprocess.Popen(
        [ISACC, compiler, "-c", "-MD", "-g", "-gsplit-dwarf", "a.c"],
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while not (folder / "stalled").exists() and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(number)
    assert process.returncode == -number and files(folder) == ["a.c", "slow-gcc", "stalled"]


@pytest.mark.parametrize("flags", ["-march=native -mavx2", "-mno-avx -mneeded -msse2avx", "@flags"])
def test_inherited_isa_flags_are_dropped_with_one_note(folder, flags):
    (folder / "flags").write_text("-O2 '-mavx512f' @more")
    (folder / "more").write_text("-march=haswell")
    (folder / "b.c").write_text("double twice(double x) { return x * 2; }")
    [note] = run(ISACC, "gcc", *flags.split(), "a.c", "b.c").stderr.splitlines()
    assert "ignoring -m" in note
    assert (output_on("x86-64"), output_on("Haswell")) == ("x86-64", "x86-64-v3")


def test_a_note_is_given_once_for_a_work_folder(folder):
    command = [ISACC, "--work-dir", "work", "gcc", "-flto", "-O2", "--coverage", "a.c"]
    assert "LTO" in run(*command).stderr and run(*command).stderr == ""
    assert output_on("Nehalem") == "x86-64-v2"


def test_contraction_is_off_unless_it_is_chosen(folder):
    (folder / "a.c").write_text("double f(double a, double b) { return a * b + 1; }")
    for flags, is_fused in [([], False), (["-ffp-contract=fast"], True), (["-Ofast"], True)]:
        run(ISACC, "gcc", "-O2", *flags, "-c", "a.c")
        assert ("vfmadd" in run("objdump", "-d", "a.o").stdout) == is_fused


def test_text_modes_use_the_baseline_and_the_rest_passes_through(folder):
    assert 'puts("x86-64-v2")' in run(ISACC, "--isas", "sse4,avx2", "gcc", "-E", "a.c").stdout
    assert "__AVX__" not in run(ISACC, "gcc", "-mavx", "-dM", "-E", "a.c").stdout
    assert run(ISACC, "gcc", "-MM", "a.c").stdout == "a.o: a.c\n"
    assert run(ISACC, "gcc", "--version").stdout == run("gcc", "--version").stdout
    run(ISACC, "gcc", "-fsyntax-only", "a.c")
    run(ISACC, "gcc", "-S", "a.c")
    run(ISACC, "gcc", "-c", "a.s")
    run(ISACC, "gcc", "a.o")
    assert run("./a.out").stdout == "x86-64\n" and files(folder) == ["a.c", "a.o", "a.out", "a.s"]


def test_standard_input_and_several_sources(folder):
    run(ISACC, "gcc", "-x", "c", "-", input=PRINT_ISA)
    assert output_on("Nehalem") == "x86-64-v2"
    (folder / "b.c").write_text("")
    run(ISACC, "gcc", "-c", "a.c", "b.c")
    assert files(folder) == ["a.c", "a.o", "a.out", "b.c", "b.o"]


def test_odd_paths_and_names_stay_text(folder):
    need("clang-19")
    source = folder / "a $b #c; 'ё 日本.c"
    source.write_text(PRINT_ISA + 'int odd(void) __asm__("odd; name"); int odd(void) { return 1; }')
    run(ISACC, "--set", '"; .err $(set)', "clang-19", "-c", source, "-o", "ё `o`.o")
    run("gcc", "ё `o`.o")
    assert '"; .err $(set) runs' in run("./a.out", env={"ISAKIT_VERBOSE": "1"}).stderr


def test_the_dependency_file_has_every_variants_headers_in_one_rule(folder):
    (folder / "a.c").write_text('#include <stdio.h>\n#if __AVX2__\n#include "wide one.h"\n#endif\n')
    (folder / "wide one.h").write_text("")
    run(ISACC, "gcc", "-MMD", "-MP", "-c", "a.c")
    words = (folder / "a.d").read_text().replace("\\\n", "").split()
    assert " ".join(words) == "a.o: a.c wide\\ one.h wide\\ one.h:"


def test_from_for_keep_and_hold(folder):
    for name in ("wide", "kept", "held", "plain"):
        lanes = '\n#if __AVX2__\nreturn "wide " TAG;\n#endif\n'
        (folder / f"{name}.c").write_text(f'const char* {name}(void) {{{lanes}return "narrow"; }}')
    (folder / "wide.c").write_text(
        "#ifndef __AVX2__\n#error\n#endif\n" + (folder / "wide.c").read_text()
    )
    (folder / "a.c").write_text("""
    #include <stdio.h>
    const char *wide(void), *kept(void), *held(void), *plain(void);
    int main(void) { printf("%s, %s, %s, %s", wide(), kept(), held(), plain()); }
    """)
    run(ISACC, "--keep", "k*.c", "gcc", "-mavx2", '-DTAG="own"', "-c", "kept.c")
    options = ["--for", 'avx2=-DTAG="for"']
    run(ISACC, *options, "--from", "avx2", "gcc", "-c", "wide.c")
    run(ISACC, *options, "--hold", "held.c", "gcc", "a.c", "held.c", "plain.c", "kept.o", "wide.o")
    assert output_on("Haswell") == "wide for, wide own, narrow, wide for"


def test_one_function_from_a_file_for_each_isa(folder):
    (folder / "low.c").write_text(
        '#ifndef __AVX2__\nconst char* dot(void) { return "low"; }\n#endif'
    )
    (folder / "high.c").write_text('const char* dot(void) { return "high"; }')
    text = "#include <stdio.h>\nconst char* dot(void); int main(void) { puts(dot()); }"
    program = build_program(folder, text, "low.c", "high.c", options=["--from", "avx2=high.c"])
    assert (output_on("Nehalem", program), output_on("Haswell", program)) == ("low", "high")
    run(ISACC, "--from", "avx2=high.c", "gcc", "-c", "low.c", "high.c")
    for order in (["low.o", "high.o"], ["high.o", "low.o"]):
        run("ar", "rc", f"{order[0]}.a", *order)
        program = build_program(folder, text, f"{order[0]}.a", "-fuse-ld=bfd")
        assert (output_on("Nehalem", program), output_on("Haswell", program)) == ("low", "high")


def test_run_as_caps_or_skips(folder):
    run(ISACC, "gcc", "a.c")
    for level in glibc_levels():
        assert run(ISACC, "--run-as", level, "./a.out").stdout == level + "\n"
    run(ISACC, "--run-as", "x86-64", "sh", "-c", "exit 5", status=5)
    done = run(*emulated("Nehalem"), ISACC, "--run-as", "avx2", "./a.out", status=77)
    assert done.stdout == "" and "lacks avx, avx2" in done.stderr


def test_a_damaged_or_unwritable_cache_does_no_harm(folder):
    cache = {"ISAKIT_CACHE_DIR": str(folder / "cache")}
    run(ISACC, "gcc", "-c", "a.c", env=cache)
    first = (folder / "a.o").read_bytes()
    for entry in (folder / "cache").iterdir():
        os.truncate(entry, entry.stat().st_size - 3)
    for variables in (cache, {"ISAKIT_CACHE_DIR": "/dev/null/cache"}):
        run(ISACC, "gcc", "-c", "a.c", env=variables)
        assert (folder / "a.o").read_bytes() == first


def test_the_feature_list_has_the_levels_and_extras():
    listing = run(ISACC, "--list-features").stdout
    assert all(word in listing for word in [*LEVELS, "avx512vnni", "amx-int8", "gfni", "sve2"])

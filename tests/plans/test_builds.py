"""What a plan saves, and how it gets into a build."""

import os
import time

import pytest
from harness import ISACC, need, run
from plans.comparing import compile_planned, variants_of

LOOP = "{ for (int i = 0; i < 999; i++) x[i] = x[i] * x[i] / %d; }\n"
SOURCE = (
    f"void hot(int* x) {LOOP % 3} void cold(int* x) {LOOP % 5}"
    f"static __attribute__((noinline)) void inner(int* x) {LOOP % 7}"
    "void outer(int* x) { inner(x); }"
)
EVERY = {1, 2, 3, 4}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "a b.c").write_text(SOURCE)
    return tmp_path


@pytest.mark.parametrize(
    ("lines", "compiles", "upper"),
    [
        ("", 1, {}),
        ("[other.c]\nhot: x86-64-v3", 1, {}),
        ("[b.c]\nhot: x86-64-v3", 1, {}),
        ("[a b.c]\nhot: x86-64-v3 x86-64-v4?", 3, {"hot": {1, 3, 4}}),
        ("[.\\a b.c]\nhot: avx2", 2, {"hot": {1, 3}}),
        ("[*.c]\nhot: avx2", 2, {"hot": {1, 3}}),
        ("[*]\nhot: avx2", 2, {"hot": {1, 3}}),
        ("[*]\nother: avx2", 1, {}),
        ("[a b.c]\nhot: sse4\ncold: avx2", 3, {"hot": {1, 2}, "cold": {1, 3}}),
        ("[a b.c]\ninner: avx2", 2, {"inner": {1, 3}, "outer": {1, 3}}),
        ("[a b.c]\nhot: aarch64+sve", 4, {"hot": EVERY}),
        ("[a b.c]\nhot: x86-64+ssse3", 2, {"hot": {1, 2}}),
        ("[a b.c]\nrenamed: avx2", 2, {"hot": {1, 3}, "cold": {1, 3}, "inner": {1, 3}}),
        ("[a b.c]", 4, {"hot": EVERY, "cold": EVERY, "inner": EVERY}),
    ],
)
def test_only_what_is_listed_is_compiled_and_kept(folder, lines, compiles, upper):
    assert compile_planned(folder, ["gcc", "-O3"], "a b.c", f"isakit-plan 1\n{lines}\n") == compiles
    copies = variants_of(folder / "planned.o")
    # It is one jump, which may be folded.
    del copies["outer"]
    assert copies == {name: upper.get(name, {1}) for name in ("hot", "cold", "inner")}


@pytest.mark.parametrize("compiler", ["gcc", "clang-19"])
def test_a_debugger_sees_only_the_copies_that_are_kept(folder, compiler):
    need("gdb")
    compile_planned(
        folder, [compiler, "-O3", "-g", "-fPIC"], "a b.c", "isakit-plan 1\n[a b.c]\nhot: avx2"
    )
    run(compiler, "-shared", "planned.o", "-o", "lib.so", cwd=folder)
    said = run("gdb", "-batch", "-ex", "break hot", "-ex", "break inner", "lib.so", cwd=folder)
    hot, inner = said.stdout.splitlines()
    assert ("locations" in hot, "locations" in inner, said.stderr) == (True, False, "")


def test_an_inline_function_brings_in_each_source_that_has_it(tmp_path):
    (tmp_path / "a.cpp").write_text(
        f"namespace n {{ template <class T> __attribute__((noinline)) void hot(T* x) {LOOP % 3} }}"
        f"void user(int* x) {{ n::hot(x); }} void cold(int* x) {LOOP % 5}"
    )
    assert (
        compile_planned(tmp_path, ["g++", "-O3"], "a.cpp", "isakit-plan 1\n[*]\nn::hot: avx2") == 2
    )
    upper = [
        line for line in run("nm", tmp_path / "planned.o").stdout.split() if "x86_64_v3" in line
    ]
    assert any("3hot" in name for name in upper)
    assert not any("4cold" in name for name in upper)


@pytest.mark.parametrize(
    ("contents", "words"),
    [
        (b"isakit-plan 1\n\n[a.c]\nhot: x86-6", "line 4"),
        (b"isakit-plan 2\n", "line 1: this isakit reads plans of version 1"),
        (b"\x7fELF\x00\x1b[2J", "line 1"),
        (b"#" * (5 << 20), "over 4 MiB"),
        (None, "cannot read the plan"),
    ],
    ids=["cut", "newer", "binary", "huge", "missing"],
)
def test_a_damaged_plan_is_refused(folder, contents, words):
    if contents is not None:
        (folder / "plan").write_bytes(contents)
    said = run(ISACC, "--plan", "plan", "gcc", "-c", "a b.c", cwd=folder, status=2).stderr
    assert words in said
    assert "\x1b" not in said
    assert not (folder / "a b.o").exists()


def test_make_rebuilds_after_a_change_of_the_plan(folder):
    (folder / "a.c").write_text(SOURCE)
    (folder / "Makefile").write_text("CFLAGS = -O3 -MD\n-include a.d\n")
    make = ["make", "a.o", f"CC={ISACC} --plan plan gcc"]
    (folder / "plan").write_text("")
    run(*make, cwd=folder)
    assert "up to date" in run(*make, cwd=folder).stdout
    (folder / "plan").write_text("isakit-plan 1\n[a.c]\nhot: avx2\n")
    os.utime(folder / "plan", (time.time() + 2,) * 2)
    run(*make, cwd=folder)
    assert variants_of(folder / "a.o")["hot"] == {1, 3}

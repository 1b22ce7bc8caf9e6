"""isacc loses nothing of a command, and stops where it cannot tell."""

import os
import threading

import pytest
from harness import ISACC, emulated, need
from promise.project import PRINT, Project

SCALE = PRINT + "int main(int count, char** words) { SHOW(count * 2.5); puts(ISAKIT_ISA); }"


def wrapper(folder, script):
    (folder / "wrapper").write_text(f"#!/bin/sh\n{script}\n")
    (folder / "wrapper").chmod(0o755)
    return "./wrapper"


@pytest.mark.parametrize(
    "flags",
    [
        "--machine avx2",
        "--machine=avx2",
        "-Wp,-DX,-mavx2",
        "-Xpreprocessor -mavx2",
        "-Wa,--noexecstack,-msse2avx",
        "--for-assembler=-msse2avx",
    ],
)
def test_an_isa_flag_is_dropped_in_any_spelling(tmp_path, flags):
    project = Project(tmp_path, {"set.c": SCALE}, "gcc", tuple(flags.split()))
    assert "ignoring" in project.compile()
    project.link()
    assert project.run(*emulated("x86-64"), "./fat").stdout == "2 x86-64\n"


def test_a_feature_for_the_front_end_is_refused(tmp_path):
    need("clang-19")
    flags = ["-Xclang=-target-feature", "-Xclang=+avx2"]
    said = (
        Project(tmp_path, {"set.c": SCALE})
        .run(ISACC, "clang-19", *flags, "-c", "set.c", status=1)
        .stderr
    )
    assert "but x86-64 lacks it" in said


def test_a_wrapper_is_asked_again_each_time(tmp_path):
    project = Project(tmp_path, {"set.c": SCALE})
    command = [
        ISACC,
        "--work-dir",
        "cache",
        wrapper(tmp_path, 'exec gcc "$@" $(cat flags)'),
        "-c",
        "set.c",
    ]
    (tmp_path / "flags").write_text("")
    project.run(*command)
    (tmp_path / "flags").write_text("-mbmi2")
    assert "turns bmi2 on" in project.run(*command, status=1).stderr


@pytest.mark.parametrize(
    "flags",
    [
        ("-Ofast", "-O2"),
        ("-fno-pie", "-mcmodel=kernel"),
        ("-save-temps", "-O2"),
        ("-save-temps=obj", "-g"),
    ],
)
@pytest.mark.parametrize("compiler", ["g++", "clang++-19"])
def test_flags_that_work_only_together_or_in_order(tmp_path, compiler, flags):
    text = (
        PRINT + '#include "fused.h"\ntemplate double fused(double);\n'
        "int main() { SHOW(fused(0.1) != 0); }"
    )
    header = (
        "volatile double ten = 10;\n#if __FMA__\n#endif\n"
        "template <class T> T fused(T x) { return x * ten - 1; }"
    )
    project = Project(
        tmp_path, {"fused.h": header, "set.cpp": text}, compiler, ("-w", *flags), ("-no-pie",)
    )
    project.ordinary_output = lambda level: "0 "
    project.check()


def test_the_time_of_day_is_one_and_local(tmp_path):
    project = Project(
        tmp_path, {"set.c": PRINT + "char at[] = __TIME__;\nint main(void) { puts(at); }"}
    )
    slow = wrapper(tmp_path, 'case "$*" in *x86-64-v3*set.c*) sleep 1 ;; esac; exec gcc "$@"')
    hour = ["date", "+%H"]
    zone = {"TZ": "ABC-5"}
    before = project.run(*hour, env=zone).stdout
    project.run("env", "-u", "SOURCE_DATE_EPOCH", ISACC, slow, "set.c", env=zone)
    assert project.run("./a.out").stdout[:2] in (
        before[:2],
        project.run(*hour, env=zone).stdout[:2],
    )


@pytest.mark.parametrize("role", ["--only", "--hold"])
def test_a_source_in_a_named_pipe_is_read_once(tmp_path, role):
    project = Project(tmp_path, {"near/value.h": "#define VALUE 6\n"})
    os.mkfifo(tmp_path / "near/made.c")
    text = PRINT + '#include "value.h"\nint main(void) { SHOW(VALUE); puts(__FILE__); }'
    threading.Thread(target=(tmp_path / "near/made.c").write_text, args=[text], daemon=True).start()
    project.run(ISACC, role, "*", "gcc", "near/made.c", timeout=60)
    assert project.run("./a.out").stdout == "6 near/made.c\n"


def test_a_killed_coverage_build_leaves_no_object(tmp_path):
    project = Project(tmp_path, {"set.c": SCALE})
    killer = wrapper(
        tmp_path, 'gcc "$@" || exit; case "$*" in *x86-64-v3*set.c*) kill -KILL $PPID ;; esac'
    )
    project.run(ISACC, killer, "--coverage", "-c", "set.c", status=-9)
    assert not (tmp_path / "set.o").exists()


def test_mmd_lists_the_headers_that_the_compiler_would(tmp_path):
    (tmp_path / "include/c++/17").mkdir(parents=True)
    text = "#include <own.h>\n#include <vector>\n#include <Eigen/src/Core/util/Macros.h>\n"
    project = Project(tmp_path, {"include/c++/17/own.h": "", "set.cpp": text})
    flags = [
        "g++",
        f"-I{tmp_path}/include/c++/17",
        "-I/usr/include/eigen3",
        "-MMD",
        "-c",
        "set.cpp",
    ]
    listed = []
    for launcher in ([], [ISACC, "--whole-program"]):
        project.run(*launcher, *flags)
        listed.append((tmp_path / "set.d").read_text().replace("\\\n", "").split())
    assert listed[0] == listed[1] and len(listed[0]) == 4


def test_a_switch_takes_no_value(tmp_path):
    said = Project(tmp_path, {}).run(ISACC, "--whole-program=no", "gcc", status=2).stderr
    assert "--whole-program takes no value" in said


@pytest.mark.parametrize(
    ("text", "compiler", "cause"),
    [
        (
            "int f(void); int g(void) { return f(); }",
            ["clang-19", "-Wa,--crel,--allow-experimental-crel"],
            "CREL",
        ),
        (r'__asm__(".section .odd, \"\", @0x6000beef\n.byte 1\n.text");', ["gcc"], "'.odd'"),
        (r'__asm__(".text\nf: .reloc ., R_X86_64_GNU_VTENTRY, f\nret");', ["gcc"], "relocation"),
    ],
)
def test_what_is_not_known_in_an_object_stops_the_build(tmp_path, text, compiler, cause):
    need(compiler[0])
    said = Project(tmp_path, {"set.c": text}).run(ISACC, *compiler, "-c", "set.c", status=1).stderr
    assert cause in said and f"'{compiler[0]}'" in said and "does not know" in said


@pytest.mark.parametrize(
    "text",
    [
        "template <class T> T f(T x) { return x; } template int f(int);",
        "typedef int W __attribute__((vector_size(32))); W f(W x) { return x; }",
    ],
)
@pytest.mark.parametrize("damage", ['echo "a new format" >"$dump"', 'rm "$dump"'])
def test_a_dump_of_another_shape_stops_the_build(tmp_path, text, damage):
    script = (
        f'g++ "$@" || exit\nfor word; do case $word in -fdump-*) dump=${{word#*=}}; '
        f"{damage} ;; esac; done"
    )
    command = [ISACC, wrapper(tmp_path, script), "-w", "-c", "set.cpp"]
    said = Project(tmp_path, {"set.cpp": text}).run(*command, status=1).stderr
    assert "cannot read the dumps of './wrapper'" in said

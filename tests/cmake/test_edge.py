"""The warnings for an ISA-dependent declaration that a library exports, or that its users share."""

import json

import pytest
from harness import need

from .project import CLANG

HEADER = """
    #pragma once
    struct batch {
    #ifdef __AVX2__
      float lane[8];
    #else
      float lane[4];
    #endif
      int used;
    };
    int used_lanes(const struct batch*);
"""
FILES = {
    "lib/batch.h": HEADER,
    "lib/lib.c": '#include "batch.h"\nint used_lanes(const struct batch* b) { return b->used; }\n',
    "main.c": '#include "batch.h"\nstruct batch one;\nint main() { return used_lanes(&one); }\n',
}
LIBRARY = """
    add_library(lib {kind} lib/lib.c)
    add_library(user::lib ALIAS lib)
    target_include_directories(lib PUBLIC lib)
    isakit_dispatch(lib ISAS x86-64 avx2 {more})
"""
PROGRAM = "add_executable(main main.c)\ntarget_link_libraries(main PRIVATE user::lib)\n"
EXPORTED, SHARED = "offered by an exported header", "by main.c, which is outside that set"


def log_of(project, text, *options, kind="STATIC", more="", files=FILES):
    project.write(files)
    project.describe(LIBRARY.format(kind=kind, more=more) + text)
    assert project.configure(*options) == ""
    return project.build()


@pytest.mark.parametrize(
    ("text", "warns"),
    [
        ("", False),
        ("target_include_directories(lib PUBLIC . ${CMAKE_BINARY_DIR})", False),
        ("set_property(TARGET lib PROPERTY PUBLIC_HEADER lib/batch.h)", True),
        ("target_sources(lib PUBLIC FILE_SET HEADERS FILES lib/batch.h)", True),
        ("target_sources(lib INTERFACE FILE_SET api TYPE HEADERS FILES lib/batch.h)", True),
        ("target_sources(lib PRIVATE FILE_SET HEADERS FILES lib/batch.h)", False),
    ],
)
def test_headers_beside_the_sources(project, text, warns):
    assert (EXPORTED in log_of(project, text)) == warns


@pytest.mark.parametrize(
    ("scope", "more", "warns"),
    [("PUBLIC", "", True), ("PRIVATE", "", False), ("PUBLIC", "ALLOW_SHARED batch", False)],
)
def test_a_folder_of_headers(project, scope, more, warns):
    files = {"include/batch.h": HEADER, "lib/lib.c": FILES["lib/lib.c"]}
    text = f"""
        target_sources(lib PRIVATE include/batch.h)
        target_include_directories(lib {scope} $<BUILD_INTERFACE:${{CMAKE_SOURCE_DIR}}/include>
                                   $<INSTALL_INTERFACE:include>)
    """
    assert (EXPORTED in log_of(project, text, more=more, files=files)) == warns


@pytest.mark.parametrize("kind", ["STATIC", "SHARED", "OBJECT"])
def test_a_program_that_shares_a_header(project, kind):
    text = PROGRAM + "isakit_audit(main)"
    log = log_of(project, text, kind=kind)
    assert "review: " in log and SHARED in " ".join(log.split())


def test_through_other_targets(project):
    text = """
        add_executable(main main.c)
        target_link_libraries(main PRIVATE $<$<NOT:$<CONFIG:None>>:between>)
        add_library(between INTERFACE)
        target_link_libraries(between INTERFACE user::lib)
    """
    assert SHARED in log_of(project, text)


@pytest.mark.parametrize(
    ("more", "text", "option", "is_observed"),
    [
        ("ALLOW_SHARED batch.h", "", "-DISAKIT_DISPATCH=ON", True),
        ("WHOLE_PROGRAM", "", "-DISAKIT_DISPATCH=ON", False),
        ("", "", "-DISAKIT_DISPATCH=OFF", False),
        (
            "",
            "set_property(TARGET main PROPERTY ISAKIT_OBSERVE OFF)",
            "-DISAKIT_DISPATCH=ON",
            False,
        ),
    ],
)
def test_what_stays_quiet(project, more, text, option, is_observed):
    assert "warning" not in log_of(project, PROGRAM + text, option, more=more)
    assert any(project.binary.glob("CMakeFiles/main.dir/*.options")) == is_observed


def test_a_variants_definitions_and_two_sets(project):
    files = FILES | {"lib/batch.h": HEADER.replace("__AVX2__", "IS_WIDE"), "other.c": "int other;"}
    text = """
        isakit_variant(lib FROM avx2 DEFINITIONS IS_WIDE)
        add_library(other other.c)
        isakit_dispatch(other ISAS sse4 avx512 ALLOW_SHARED *)
        target_link_libraries(main PRIVATE other)
    """
    assert SHARED in log_of(project, PROGRAM + text, files=files)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_the_program_is_compiled_as_before(project, compiler):
    if compiler == "clang":
        need(CLANG["CC"])
        project.env |= CLANG
    project.write({"launch": '#!/bin/sh\necho "$@" >>"$0.log"\nexec "$@"\n'})
    (project.source / "launch").chmod(0o755)
    text = """
        target_compile_options(main PRIVATE -msse3)
        target_precompile_headers(main PRIVATE <stdio.h>)
        set_target_properties(main PROPERTIES UNITY_BUILD ON ISAKIT_OBSERVE ${WISH}
                              C_COMPILER_LAUNCHER ${CMAKE_SOURCE_DIR}/launch)
    """
    commands = []
    for wish in "ON", "OFF":
        log = log_of(
            project, PROGRAM + text, f"-DWISH={wish}", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON"
        )
        commands.append(json.loads((project.binary / "compile_commands.json").read_text()))
        assert (SHARED in log or "'batch' in 'batch.h'" in log) == (wish == "ON")
        if wish == "ON":
            lines = (project.source / "launch.log").read_text().splitlines()
            (line,) = (line for line in lines if "unity_0_c.c.o" in line)
            assert "-msse3" in line and "cmake_pch.h" in line and "ISAKIT_ISA" not in line
            assert compiler == "gcc" or "-include-pch" in line
    assert commands[0] == commands[1]


def test_a_unity_build_of_the_program(project):
    log = log_of(project, PROGRAM + "set_property(TARGET main PROPERTY UNITY_BUILD ON)")
    assert "'batch' in 'batch.h'" in log

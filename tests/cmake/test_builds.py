"""Generators, rebuilds and the rest of CMake's features, on dispatched targets."""

import json
import re

import pytest
from harness import need, run

from .project import BEST, CLANG, Project, printer, reporter

GENERATORS = ["Ninja", "Ninja Multi-Config", "Unix Makefiles"]


def compiled(log):
    return sorted(re.findall(r"Building C\w* object .*/(.*)\.o['\"]?$", log, re.M))


@pytest.mark.parametrize("generator", GENERATORS)
def test_rebuilds_in_a_folder_with_spaces_and_other_scripts(tmp_path, prefix, generator):
    project = Project(tmp_path / "мой проект 例", prefix)
    hot = '#if __AVX2__\n#include "только v3.h"\n#else\n#define TEXT "old"\n#endif\n'
    project.write(
        {
            "горячий код.c": hot + reporter("hot", "TEXT"),
            "только v3.h": '#define TEXT "first"\n',
            "made.in": reporter("made"),
            "main.c": printer("hot", "made"),
        }
    )
    project.describe("""
        add_custom_command(OUTPUT made.c DEPENDS made.in VERBATIM
          COMMAND "${CMAKE_COMMAND}" -E copy "${PROJECT_SOURCE_DIR}/made.in" made.c)
        add_executable(main main.c "горячий код.c" made.c)
        isakit_dispatch(main SOURCES "горячий код.c" made.c)
    """)
    program = "Debug/main" if "Multi" in generator else "main"
    assert project.configure(generator=generator) == ""
    assert len(compiled(project.build())) == 3
    assert project.output_on("Haswell", program) == ["first", "x86-64-v3"]
    assert compiled(project.build()) == []
    project.configure(generator=generator)
    assert not re.search("Building|Linking", project.build())

    project.write({"только v3.h": '#define TEXT "second"\n'})
    assert len(compiled(project.build())) == 1
    assert project.output_on("Haswell", program) == ["second", "x86-64-v3"]

    (project.source / "только v3.h").unlink()
    project.write({"горячий код.c": reporter("hot")})
    project.configure("-DISAKIT_ISAS=x86-64;sse4", generator=generator)
    project.build()
    assert project.output_on("Haswell", program) == ["x86-64-v2", "x86-64-v2"]
    assert compiled(project.build()) == []


def test_each_configuration_has_its_own_flags(project):
    project.write({"a.c": reporter("a", "TEXT"), "main.c": printer("a")})
    project.describe("""
        add_executable(main main.c a.c)
        isakit_dispatch(main SOURCES a.c)
        isakit_variant(main FROM x86-64 DEFINITIONS TEXT="$<CONFIG>")
    """)
    project.configure(generator="Ninja Multi-Config")
    for configuration in ("Debug", "Release"):
        project.build("--config", configuration)
        assert project.output(f"{configuration}/main") == [configuration]


@pytest.mark.parametrize("choice", ["SOURCES a.c b.c", "EXCLUDE main.c c.c"])
def test_unity_build(project, choice):
    project.write({f"{name}.c": reporter(name) for name in "abc"} | {"main.c": printer(*"abc")})
    project.describe(f"add_executable(main main.c a.c b.c c.c)\nisakit_dispatch(main {choice})")
    log = project.make("-DCMAKE_UNITY_BUILD=ON")
    assert project.output() == [BEST, BEST, "x86-64"]
    if "SOURCES" in choice:
        assert compiled(log) == ["a.c", "b.c", "unity_0_c.c"]


@pytest.mark.parametrize("compilers", [{}, CLANG], ids=["gcc", "clang"])
def test_precompiled_headers(project, compilers):
    need(*compilers.values())
    names = ["hot", "cold", "kept", "borrower", "lent"]
    source = 'extern "C" const char* {}() {{ return LEVEL; }}\n'
    project.write({f"{name}.cpp": source.format(name) for name in names})
    project.write({"main.c": printer(*names), "plain.cpp": "", "held.cpp": "auto held = LEVEL;"})
    body = """
        add_compile_options(-Werror)
        add_library(lib hot.cpp cold.cpp kept.cpp)
        target_precompile_headers(lib PRIVATE level.h <cstdint>)
        set_property(SOURCE kept.cpp PROPERTY COMPILE_OPTIONS -mavx2)
        isakit_dispatch(lib SOURCES hot.cpp KEEP_FLAGS kept.cpp)

        add_library(plain plain.cpp)
        target_precompile_headers(plain PRIVATE level.h)
        add_library(borrower borrower.cpp held.cpp)
        target_precompile_headers(borrower REUSE_FROM plain)
        isakit_dispatch(borrower SOURCES borrower.cpp)
        add_library(lent lent.cpp)
        target_precompile_headers(lent REUSE_FROM lib)

        add_executable(main main.c)
        target_link_libraries(main lib borrower lent)
    """
    project.describe(body, languages="C CXX")
    project.env |= compilers
    project.make()
    assert project.output() == [BEST, "x86-64", "x86-64-v3", BEST, "x86-64"]
    assert compiled(project.build()) == []


@pytest.mark.parametrize(
    "setting",
    [
        "set(CMAKE_C_COMPILER_LAUNCHER ccache)",
        "set_property(GLOBAL PROPERTY RULE_LAUNCH_COMPILE ccache)",
    ],
)
def test_ccache_holds_every_variant(project, setting, tmp_path):
    need("ccache")
    hot = '#if __AVX2__\n#include "wide.h"\n#else\n#define TEXT ""\n#endif\n' + reporter(
        "a", "TEXT"
    )
    project.write({"a.c": hot, "wide.h": '#define TEXT "first"', "main.c": printer("a")})
    project.describe(
        f"{setting}\nadd_executable(main main.c a.c)\nisakit_dispatch(main SOURCES a.c)"
    )
    project.env["CCACHE_DIR"] = str(tmp_path / "ccache")
    project.make()
    first = (project.binary / "main").read_bytes()
    project.build("--clean-first")
    assert (project.binary / "main").read_bytes() == first
    statistics = run("ccache", "--print-stats", env=project.env).stdout
    assert sum(map(int, re.findall(r"^\w+_cache_hit\t(\d+)", statistics, re.M))) == 5

    project.write({"wide.h": '#define TEXT "second"'})
    project.build()
    assert project.output_on("Haswell") == ["second"]


def test_response_files_and_a_conditional_launcher(project):
    project.write({f"{name}.c": reporter(name) for name in "abc"} | {"main.c": printer(*"abc")})
    project.describe("""
        add_executable(main main.c a.c b.c c.c)
        set_property(TARGET main PROPERTY C_COMPILER_LAUNCHER "$<$<CONFIG:Never>:false>")
        isakit_dispatch(main SOURCES a.c KEEP_FLAGS c.c)
    """)
    project.configure("-DCMAKE_NINJA_FORCE_RESPONSE_FILE=ON", "-DCMAKE_C_FLAGS=-march=x86-64-v2")
    assert "a.c.o.rsp" in project.build("--verbose")
    assert project.output() == [BEST, "x86-64", "x86-64-v2"]


def test_clangd_reads_the_compile_commands(project):
    need("clangd-19")
    wide = "#if !__AVX2__ || !WIDE\n#error\n#endif\n"
    plain = "#include <isakit/isakit.h>\n" + reporter("plain", "ISAKIT_ISA")
    project.write({"plain.c": plain, "wide.c": wide + reporter("wide", "ISAKIT_ISA")})
    project.describe("""
        add_library(lib plain.c)
        isakit_dispatch(lib)
        isakit_variant(lib FROM avx2 SOURCES wide.c DEFINITIONS WIDE)
    """)
    project.configure("-DCMAKE_EXPORT_COMPILE_COMMANDS=ON")
    entries = json.loads((project.binary / "compile_commands.json").read_text())
    assert len(entries) == 2
    for entry in entries:
        check = [f"--check={entry['file']}", f"--compile-commands-dir={project.binary}"]
        assert "0 errors" in run("clangd-19", *check).stderr


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_a_sets_sources_are_optimised_together(project, generator):
    files = {"tiny.c": reporter("tiny"), "main.c": printer("outer")}
    files["outer.c"] = "const char* tiny(void);\n" + reporter("outer", "tiny() + 1")
    project.write(files)
    project.describe("""
        add_library(lib outer.c tiny.c)
        isakit_dispatch(lib)
        add_library(between INTERFACE)
        target_link_libraries(between INTERFACE lib)
        add_executable(main main.c)
        target_link_libraries(main between)
    """)
    for wish in "OFF", "ON":
        options = f"-DCMAKE_INTERPROCEDURAL_OPTIMIZATION={wish}", "-DCMAKE_BUILD_TYPE=Release"
        assert project.configure(*options, generator=generator) == ""
        assert "isacc:" not in project.build()
        assert project.output() == [BEST[1:]] and project.output_on("x86-64") == ["86-64"]
        listing = run("objdump", "-d", project.binary / "main").stdout
        assert bool(re.search(r"call .*<tiny", listing)) == (wish == "OFF")


def test_other_sources_keep_their_link_time_optimisation(project):
    project.write({f"{name}.c": reporter(name) for name in "abc"} | {"main.c": printer(*"abc")})
    project.describe(
        "add_executable(main main.c a.c b.c c.c)\nisakit_dispatch(main SOURCES a.c b.c)"
    )
    project.configure("-DCMAKE_INTERPROCEDURAL_OPTIMIZATION=ON", "-DCMAKE_BUILD_TYPE=Release")
    assert "isacc:" not in project.build()
    assert project.output() == [BEST, BEST, "x86-64"]
    assert b".gnu.lto_" in next(project.binary.rglob("c.c.o")).read_bytes()


def test_a_diagnostic_is_given_once_and_a_failed_build_recovers(project):
    source = "#warning everywhere\n#if __AVX2__\n#error wide\n#endif\n"
    project.write({"a.c": source, "main.c": printer("a")})
    project.describe("add_executable(main main.c a.c)\nisakit_dispatch(main SOURCES a.c)")
    project.configure()
    log = project.build(status=1)
    assert log.count("warning: #warning everywhere") == log.count("error: #error wide") == 1
    assert "only for x86-64-v3, x86-64-v4" in log
    assert not list(project.binary.rglob("a.c*.o"))
    project.write({"a.c": reporter("a")})
    project.build()
    assert project.output() == [BEST]

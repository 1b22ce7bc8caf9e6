"""What the CMake functions decide and say before anything is compiled."""

import json
import random
import re

import pytest
from harness import ISACC, ROOT, need, run

from .project import Project, printer, reporter

TARGETS = """
    add_library(lib a.c b.c)
    add_library(other a.c)
    add_library(headers INTERFACE)
"""
MISTAKES = {
    "isakit_dispatch(missing)": "there is no target 'missing'",
    "isakit_dispatch(headers)": "'headers' compiles no sources",
    "isakit_dispatch(isakit::isacc)": "compiles no sources",
    "isakit_dispatch(lib a.c)": "'a.c' is not expected there. The keywords are SOURCES",
    "isakit_dispatch(lib)\nisakit_dispatch(lib)": "isakit_dispatch(lib) is called twice",
    "isakit_dispatch(lib SOURCES a.c EXCLUDE b.c)": "SOURCES and EXCLUDE are both given",
    "isakit_dispatch(lib SOURCES ${EMPTY})": "SOURCES names no file",
    'isakit_dispatch(lib SOURCES "${EMPTY}")': "SOURCES names no file",
    "isakit_dispatch(lib SET)": "SET lacks its name",
    "isakit_dispatch(lib SOURCES typo.c)": "typo.c' is not a source of the target",
    "isakit_dispatch(lib EXCLUDE typo.c)": "typo.c' is not a source of the target",
    "isakit_dispatch(other KEEP_FLAGS b.c)": "b.c' is not a source of the target",
    "isakit_dispatch(lib SOURCES $<1:a.c>)": "is a generator expression",
    "isakit_dispatch(lib ISAS x86-64 avx3)": "'avx3'",
    "isakit_dispatch(lib ISAS x86-64 avx2+vnnni)": "'vnnni'",
    "isakit_dispatch(lib ISAS x86-64 haswel)": "Did you mean 'haswell'?",
    "isakit_dispatch(lib ISAS x86-64 auto)": "Give it alone",
    "isakit_dispatch(lib ISAS znver4 haswell)": "is listed after",
    "isakit_dispatch(lib ISAS avx2 sse4)": "x86-64-v2 is listed after x86-64-v3",
    "isakit_dispatch(lib ISAS avx2 x86-64-v3)": "x86-64-v3 is listed twice",
    "isakit_dispatch(lib ISAS sse4+aes avx2)": "does not include x86-64-v2+aes",
    "isakit_dispatch(lib SET s)\nisakit_dispatch(other SET s ISAS avx2)": "'s' has the ISAs",
    "isakit_variant(lib SOURCES a.c)": "FROM is missing",
    "isakit_variant(lib FROM avx2)": "the target is not dispatched",
    "isakit_dispatch(lib)\nisakit_variant(lib FROM avx3)": "'avx3'",
    "isakit_dispatch(lib EXCLUDE a.c)\nisakit_variant(lib FROM avx2 SOURCES a.c)": "also under",
    "isakit_add_test(NAME t COMMAND true)": "Give NAME, TARGET and COMMAND",
    "isakit_add_test(NAME t TARGET lib COMMAND true)": "the target is not dispatched",
    "set_property(TARGET lib PROPERTY C_COMPILER_LAUNCHER isacc)\nisakit_dispatch(lib)": "twice",
    "set(ISAKIT_DISPATCH MAYBE)\nisakit_dispatch(lib)": "Set it to AUTO, ON or OFF",
    "find_package(isakit REQUIRED COMPONENTS lasers)": "has no component 'lasers'",
    "find_package(isakit 999 REQUIRED)": 'requested version "999"',
}


@pytest.fixture(scope="module")
def configured(tmp_path_factory, prefix):
    """One build folder for many configures, so that CMake examines the compiler once."""
    project = Project(tmp_path_factory.mktemp("configure"), prefix)
    project.write(
        {"a.c": reporter("a"), "b.c": reporter("b", "ISAKIT_ISA"), "main.c": printer("a", "b")}
    )
    return project


@pytest.mark.parametrize("call", MISTAKES)
def test_a_mistake_stops_the_configure(configured, call):
    configured.describe(TARGETS + call)
    assert MISTAKES[call] in configured.configure(status=1)


# There is no MSVC or Mac to test on. These set what CMake would set there.
OBSTACLES = {
    "set(CMAKE_C_COMPILER_ID MSVC)\nset(ISAKIT_CLANG_CL OFF)": "C++ Clang Compiler for Windows",
    'set(CMAKE_GENERATOR "Visual Studio 17 2022")': "as in `cmake -G Ninja`",
    "set(APPLE TRUE)\nset(CMAKE_C_COMPILER_ID AppleClang)": "Apple's systems",
    "set(CMAKE_C_COMPILER_ID NVHPC)": "the C compiler is NVHPC",
    "set(CMAKE_GENERATOR Xcode)": "the generator Xcode has no compiler launchers",
    "set(ISAKIT_ISACC /bin/true)": "'/bin/true' does not run here",
}


@pytest.mark.parametrize("platform", OBSTACLES)
def test_where_isacc_cannot_serve(configured, platform):
    configured.describe(f"""{platform}
        add_library(lib a.c)
        add_executable(main main.c b.c)
        target_link_libraries(main lib)
        isakit_dispatch(lib)
        isakit_dispatch(main)
    """)
    refusal = configured.configure("-DISAKIT_DISPATCH=ON", status=1)
    assert "ISAKIT_DISPATCH is ON, but" in refusal and OBSTACLES[platform] in refusal
    assert configured.configure("-DISAKIT_DISPATCH=OFF") == ""
    warning = configured.configure("-DISAKIT_DISPATCH=AUTO")
    assert warning.count("CMake Warning") == 1 and OBSTACLES[platform] in warning
    assert "isacc" not in configured.build("--verbose")
    assert configured.output() == ["x86-64", "x86-64"]


@pytest.mark.parametrize(("platform", "flag"), [("", "-march=x86-64-v3"), ("MSVC", "/arch:AVX2")])
def test_the_ordinary_build_is_for_the_baseline(configured, platform, flag):
    configured.describe(f"""
        set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
        set(ISAKIT_DISPATCH OFF)
        set(MSVC {platform})
        add_library(lib a.c)
        isakit_dispatch(lib ISAS avx2 avx512)
    """)
    assert configured.configure() == ""
    [entry] = json.loads((configured.binary / "compile_commands.json").read_text())
    assert flag in entry["command"] and r"-DISAKIT_ISA=\"x86-64-v3\"" in entry["command"]


def test_another_architecture_gets_the_ordinary_build(project):
    project.write({"a.c": "const char isa[] = ISAKIT_ISA;\n"})
    project.describe("add_library(lib a.c)\nisakit_dispatch(lib ISAS x86-64 avx2)")
    project.env["CFLAGS"] = "-m32"
    assert "serves only 64-bit" in project.configure(
        "-DCMAKE_TRY_COMPILE_TARGET_TYPE=STATIC_LIBRARY"
    )
    project.build()
    assert b"generic" in (project.binary / "liblib.a").read_bytes()


def isa_spellings():
    """Every spelling of every feature on every level, and seeded mixtures."""
    table = (ROOT / "isa/include/isakit/detail/table.h").read_text()
    x86, arm = table.split("#define ISAKIT_AARCH64_FEATURES")
    chance = random.Random(1)
    for part, levels in [(x86, ["x86-64", "SSE4", "x86_64_v3", "avx512"]), (arm, ["arm64"])]:
        features = " ".join(re.findall(r'ROW\(\w+, "([^"]*)"', part)).split()
        assert len(features) > 20
        yield from levels
        for feature in features:
            yield from (f"{level}+{feature}" for level in {levels[0], chance.choice(levels)})
        for _ in range(60):
            mixture = chance.sample(features, chance.choice([2, 3, 5, 20]))
            yield "+".join([chance.choice(levels), *mixture])
    yield "x86-64+sse4.2+cx16+lahf"
    yield "sse4+avx2+bmi1+bmi2+f16c+fma+lzcnt+movbe"
    rows = re.findall(r'CPU\("([^"]*)"', (ROOT / "isa/include/isakit/detail/cpus.def").read_text())
    assert len(rows) > 50
    yield from " ".join(rows).split()
    yield from ["haswell+vaes", "Haswell+rdseed", "Neoverse_V2", "cortex-a53+dotprod"]
    yield from ["x86-64+sve", "pentium", "haswell+sve"]


def test_cmake_names_isas_as_isacc_does(tmp_path):
    spellings = list(isa_spellings())
    (tmp_path / "names.cmake").write_text(f"""
        cmake_minimum_required(VERSION 3.25)
        set_property(GLOBAL PROPERTY ISAKIT_INCLUDE_DIRS "{ROOT}/isa/include")
        include("{ROOT}/cmake/isakit-isas.cmake")
        foreach(text {" ".join(spellings)})
          _isakit_parse_isa(x86-64 ${{text}} x86)
          _isakit_parse_isa(aarch64 ${{text}} arm)
          message("=${{x86_NAME}}${{arm_NAME}}")
        endforeach()
    """)
    names = run("cmake", "-P", tmp_path / "names.cmake").stderr.split()
    for text, name in zip(spellings, names, strict=True):
        assert name == "=" + run(ISACC, "--isas", text, "--print-isas", status=None).stdout.strip()
    assert names.count("=") == 3


def test_cmake_knows_auto_as_isacc_does(tmp_path):
    (tmp_path / "auto.cmake").write_text(f"""
        cmake_minimum_required(VERSION 3.25)
        set_property(GLOBAL PROPERTY ISAKIT_INCLUDE_DIRS "{ROOT}/isa/include")
        include("{ROOT}/cmake/isakit-isas.cmake")
        include("{ROOT}/cmake/isakit-platform.cmake")
        foreach(arch x86-64 aarch64 generic)
          _isakit_isa_list(test ${{arch}} auto isas)
          message("${{isas}}")
        endforeach()
    """)
    names = run("cmake", "-P", tmp_path / "auto.cmake").stderr.replace(";", " ").split()
    assert names == [*run(ISACC, "--isas", "auto", "--print-isas").stdout.split(), "generic"]


def test_a_cross_build_uses_the_isacc_that_it_is_given(project):
    need("aarch64-linux-gnu-gcc", "aarch64-linux-gnu-g++", "qemu-aarch64")
    project.write({"a.c": reporter("a", "ISAKIT_ISA"), "main.c": printer("a")})
    body = """
        enable_testing()
        add_executable(main main.c a.c)
        isakit_dispatch(main SOURCES a.c)
        isakit_add_test(NAME unit TARGET main COMMAND main)
    """
    project.describe(body, way_in=f'add_subdirectory("{ROOT}" isakit)')
    project.env |= {"CC": "aarch64-linux-gnu-gcc", "CXX": "aarch64-linux-gnu-g++"}
    emulator = "-DCMAKE_CROSSCOMPILING_EMULATOR=qemu-aarch64;-L;/usr/aarch64-linux-gnu"
    assert "set ISAKIT_ISACC" in project.configure("-DCMAKE_SYSTEM_NAME=Linux", emulator)
    assert "isakit" not in project.build()

    project.make(f"-DISAKIT_ISACC={ISACC}")
    report = run("ctest", "--test-dir", project.binary, "-V").stdout
    ran = re.findall(r"^\d: (aarch64\S*)$", report, re.M)
    assert ran == ["aarch64", "aarch64+dotprod", "aarch64+dotprod+sve2", "aarch64"]

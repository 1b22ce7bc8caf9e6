"""What isakit_dispatch, isakit_variant and isakit_add_test build."""

import re

import pytest
from harness import LEVELS, emulated, glibc_levels, need, run

from .project import BEST, Project, printer, reporter


def test_every_kind_of_target(project):
    kinds = ["static", "shared", "object", "module"]
    project.write({f"{kind}.c": reporter(f"in_{kind}") for kind in [*kinds, "program"]})
    project.write(
        {
            "main.c": printer("in_static", "in_shared", "in_object", "in_module", "in_program"),
            "open.c": """
                #include <dlfcn.h>
                const char* in_module(void) {
                  return ((const char* (*)(void))dlsym(dlopen(MODULE, RTLD_NOW), "in_module"))();
                }
            """,
        }
    )
    project.describe("""
        foreach(kind static shared object module)
          string(TOUPPER ${kind} type)
          add_library(${kind} ${type} ${kind}.c)
          add_library(user::${kind} ALIAS ${kind})
          isakit_dispatch(user::${kind})
        endforeach()
        add_executable(main main.c program.c open.c)
        target_link_libraries(main static shared object ${CMAKE_DL_LIBS})
        target_compile_definitions(main PRIVATE MODULE="$<TARGET_FILE:module>")
        isakit_dispatch(main)
    """)
    project.make()
    for level in glibc_levels():
        assert project.output(cap=level) == [level] * 5
    assert project.output_on("x86-64") == ["x86-64"] * 5


@pytest.mark.parametrize("choice", ["SOURCES hot.c sub/../late.c", "EXCLUDE main.c sub/hot.c"])
def test_other_sources_are_held_to_the_baseline_whatever_the_flags(project, choice):
    names = {"hot.c": "hot", "late.c": "late", "sub/hot.c": "cold", "kept.c": "kept"}
    project.write({path: reporter(name) for path, name in names.items()})
    project.write({"main.c": printer(*names.values())})
    project.describe(f"""
        add_executable(main main.c hot.c sub/hot.c kept.c)
        isakit_dispatch(main {choice} KEEP_FLAGS kept.c)
        target_sources(main PRIVATE $<$<BOOL:1>:late.c>)
    """)
    project.env["CFLAGS"] = "-mavx2"
    project.configure()
    assert project.build().count("ignoring -mavx2") == 1
    assert project.output() == [BEST, BEST, "x86-64", "x86-64-v3"]


def test_native_flags_do_not_reach_an_old_cpu(project):
    loop = """
        static float values[4096];
        extern "C" const char* NAME() {
          for (int at = 0; at < 4096; ++at) values[at] = values[at] * 1.5f + at;
          return values[9] == 9 ? ISAKIT_ISA : "wrong";
        }
    """
    project.write({f"{name}.cpp": loop.replace("NAME", name) for name in ("hot", "cold")})
    project.write({"main.c": printer("hot", "cold")})
    project.describe(
        "add_executable(main main.c hot.cpp cold.cpp)\nisakit_dispatch(main SOURCES hot.cpp)",
        languages="C CXX",
    )
    project.env["CXXFLAGS"] = "-O3 -march=native -mavx2"
    project.configure()
    assert project.build().count("ignoring -march=native -mavx2") == 1
    assert project.output() == [BEST, "x86-64"]
    assert project.output_on("x86-64") == ["x86-64", "x86-64"]


def test_variants_inherit_the_settings_of_the_target(project):
    project.write(
        {
            "lib.cpp": """
                static_assert(__cplusplus == 202002L && lib_EXPORTS && FROM_OTHER && OF_FILE);
                int hidden() { return 1; }
                extern "C" [[gnu::visibility("default")]] const char* text() { return TEXT; }
            """,
            "main.c": printer("text"),
        }
    )
    project.describe(
        r"""
        add_library(lib SHARED lib.cpp)
        isakit_dispatch(lib)
        add_library(other INTERFACE)
        target_compile_definitions(other INTERFACE FROM_OTHER [[TEXT="it's \"so\""]])
        target_link_libraries(lib PRIVATE other)
        set_target_properties(lib PROPERTIES CXX_STANDARD 20 CXX_VISIBILITY_PRESET hidden)
        set_property(SOURCE lib.cpp PROPERTY COMPILE_DEFINITIONS OF_FILE)
        add_executable(main main.c)
        target_link_libraries(main lib)
        """,
        languages="C CXX",
    )
    project.make()
    assert project.output() == ["it's", '"so"']
    assert "hidden" not in run("nm", "-D", project.binary / "liblib.so").stdout


def test_sets_and_their_isas(project):
    project.write({f"{name}.c": reporter(name, "ISAKIT_ISA") for name in "abcde"})
    selected = 'const char* selected(void) { return isakit_selected("both"); }\n'
    project.write(
        {"main.c": "#include <isakit/isakit.h>\n" + selected + printer(*"abcde", "selected")}
    )
    project.describe("""
        add_executable(main main.c)
        foreach(name a b c d e)
          add_library(${name} ${name}.c)
        endforeach()
        isakit_dispatch(a SET both ISAS x86-64 aarch64 avx2 aarch64+sve2)
        isakit_dispatch(b SET both ISAS x86-64 x86-64-v3)
        isakit_dispatch(c ISAS x86-64,sse4+pclmul+aes)
        isakit_dispatch(d)
        isakit_dispatch(e ISAS aarch64)
        target_link_libraries(main a b c d e isakit::headers)
    """)
    project.make("-DISAKIT_ISAS=x86-64;sse4")
    v2, v3 = LEVELS[1:3]
    assert project.output_on("Haswell") == [v3, v3, f"{v2}+aes+pclmul", v2, v3, v3]
    assert project.output_on("Nehalem") == ["x86-64", "x86-64", "x86-64", v2, v2, "x86-64"]
    verbose = run(project.binary / "main", env={"ISAKIT_VERBOSE": "1"}).stderr
    assert len(verbose.splitlines()) == 4

    project.make("-DISAKIT_ISAS=x86-64,avx2")
    assert project.output_on("Haswell")[3] == v3


def test_two_shared_libraries_with_one_set_name_and_different_isas(project):
    inline = "inline const char* common() { return LEVEL; }\n"
    for name in "ab":
        project.write({f"{name}.cpp": '#include "level.h"\n' + inline + reporter(name, "common()")})
    project.write({"main.c": printer("a", "b")})
    other = Project(project.source.parent / "other", project.prefix)
    library = f'add_library(b SHARED "{project.source}/b.cpp")\n'
    other.describe(library + "isakit_dispatch(b SET same ISAS x86-64 sse4)", languages="CXX")
    other.make(lost=["avx2 and avx512f"])
    body = f"""
        add_library(a SHARED a.cpp)
        isakit_dispatch(a SET same ISAS x86-64 avx2)
        add_executable(main main.c)
        target_link_libraries(main a "{other.binary}/libb.so")
    """
    project.describe(body, languages="C CXX")
    project.make(lost=["avx512f"])
    assert project.output_on("Haswell") == ["x86-64-v3", "x86-64-v2"]
    assert project.output_on("Nehalem") == ["x86-64", "x86-64-v2"]


def test_a_high_baseline_refuses_an_old_cpu_before_any_initialiser(project):
    early = '__attribute__((constructor)) static void early(void) { puts("early"); }\n'
    project.write({"hot.c": reporter("hot"), "main.c": printer("hot") + early})
    project.describe("""
        add_executable(main main.c hot.c)
        isakit_dispatch(main SOURCES hot.c ISAS avx2 avx512)
    """)
    project.make()
    assert project.output_on("Haswell") == ["early", "x86-64-v3"]
    refusal = run(*emulated("SandyBridge"), project.binary / "main", status=126)
    assert refusal.stdout == "" and "avx2" in refusal.stderr


VARIANTS = r"""
    add_library(first first.c)
    isakit_dispatch(first)
    add_executable(main main.c pick.c sve.c)
    isakit_variant(main FROM avx2 SOURCES wide.c OPTIONS -mavx2 -mfma
                   DEFINITIONS -DHAS_WIDE [[TEXT="a, \"b\""]])
    isakit_dispatch(main SOURCES pick.c)
    isakit_variant(main FROM sse4 OPTIONS -funsigned-char "SHELL:-D ONE=1"
                   DEFINITIONS "$<$<BOOL:1>:TWO=2;THREE=3>" "$<$<BOOL:0>:NEVER>")
    isakit_variant(main FROM aarch64+sve SOURCES sve.c DEFINITIONS NEVER)
    isakit_variant(main FROM avx512+avx512vnni SOURCES vnni.c DEFINITIONS NEVER)
"""


@pytest.mark.parametrize("mode", ["ON", "OFF"])
def test_variant_adds_sources_definitions_and_options(project, mode):
    project.write(
        {
            "first.c": reporter("first"),
            "main.c": printer("pick"),
            "sve.c": "#error this is for Arm",
            "vnni.c": "#error no ISA of the target has VNNI",
            "wide.c": "#ifndef __AVX2__\n#error\n#endif\n" + reporter("wide", 'LEVEL " " TEXT'),
            "pick.c": """
                const char* wide(void);
                const char* pick(void) {
                #if NEVER
                #error
                #elif HAS_WIDE
                  return wide();
                #elif ONE + TWO + THREE == 6
                  return (char)-1 > 0 ? "unsigned" : "signed";
                #endif
                  return (char)-1 > 0 ? "unsigned" : "plain";
                }
            """,
        }
    )
    project.describe(VARIANTS)
    project.make(f"-DISAKIT_DISPATCH={mode}")
    outputs = [project.output_on(level) for level in LEVELS[:3]]
    dispatched = [["plain"], ["unsigned"], ["x86-64-v3", "a,", '"b"']]
    assert outputs == (dispatched if mode == "ON" else [["plain"]] * 3)


def test_a_variant_option_cannot_go_beyond_its_isa(project):
    project.write({"a.c": reporter("a")})
    project.describe("""
        add_library(lib a.c)
        isakit_dispatch(lib)
        isakit_variant(lib FROM avx2 OPTIONS -maes)
    """)
    project.configure()
    assert "'-maes' chooses instructions" in project.build(status=1)


def test_waivers_for_a_wide_vector(project):
    source = """
        typedef float Wide __attribute__((vector_size(32)));
        Wide twice(Wide values) { return values + values; }
    """
    project.write({"a.c": source})
    project.describe("""
        add_compile_options(-Wno-psabi)
        foreach(name strict allowed whole)
          add_library(${name} a.c)
        endforeach()
        isakit_dispatch(strict)
        isakit_dispatch(allowed ALLOW_WIDE tw*)
        isakit_dispatch(whole WHOLE_PROGRAM)
    """)
    project.make()
    for name in ("strict", "allowed", "whole"):
        symbols = run("nm", project.binary / f"lib{name}.a").stdout
        assert (" T twice\n" in symbols) == (name != "strict")


def test_calls_from_another_folder_than_the_target(project):
    project.write(
        {
            "lib/CMakeLists.txt": "find_package(isakit REQUIRED)\nadd_library(lib a.c b.c c.c)",
            "lib/a.c": reporter("a"),
            "lib/b.c": reporter("b"),
            "lib/c.c": reporter("c"),
            "main.c": printer(*"abc"),
        }
    )
    body = """
        add_subdirectory(lib)
        isakit_dispatch(lib SOURCES a.c lib/b.c)
        add_executable(main main.c)
        target_link_libraries(main lib)
    """
    project.describe(body, way_in="")
    project.make()
    assert project.output() == [BEST, BEST, "x86-64"]


def ctest_results(project, *prefix):
    report = run(*prefix, "ctest", "--test-dir", project.binary, "-V", status=None).stdout
    results = re.findall(r"Test +#\d+: (\S+) \.+[ *]*(Passed|Failed|Skipped|Not Run)", report)
    return dict(results), report


def test_add_test_runs_each_isa_and_an_emulated_baseline(project):
    need("qemu-x86_64")
    check = """
        #include <stdio.h>
        #include <string.h>
        int main(int count, char** words) {
          printf("ran %s with %d: %s\\n", ISAKIT_ISA, count, words[2]);
          return strcmp(words[1], ISAKIT_ISA) == 0;
        }
    """
    project.write({"main.c": check})
    project.describe("""
        enable_testing()
        add_executable(main main.c)
        isakit_add_test(NAME unit TARGET main COMMAND main x86-64-v2 "a b;c" PROPERTIES LABELS isa)
        isakit_dispatch(main ISAS x86-64 sse4 sse4+xop+avx512er)
    """)
    project.make()
    results, report = ctest_results(project)
    no_cpu_has_both = "unit.x86-64-v2+avx512er+xop"
    assert results == {
        "unit.x86-64": "Passed",
        "unit.x86-64-v2": "Failed",
        no_cpu_has_both: "Skipped",
        "unit.emulated": "Passed",
    }
    assert report.count("ran x86-64 with 3: a b;c") == 2
    assert re.search(r"isa +=.*\(4 tests\)", report)

    project.configure("-DCMAKE_C_FLAGS=-fsanitize=address")
    assert "emulated (Disabled)" in run("ctest", "--test-dir", project.binary, "-N").stdout
    project.make("-DCMAKE_C_FLAGS=", "-DISAKIT_DISPATCH=OFF")
    assert ctest_results(project)[0] == {"unit.x86-64": "Passed"}


def test_add_test_with_a_script_in_another_folder(project):
    need("qemu-x86_64")
    project.write({"a.c": reporter("a"), "main.c": printer("a"), "check": "#!/bin/sh\n./main\n"})
    (project.source / "check").chmod(0o755)
    project.describe("""
        enable_testing()
        add_executable(main main.c a.c)
        set_property(TARGET main PROPERTY RUNTIME_OUTPUT_DIRECTORY bin)
        isakit_dispatch(main SOURCES a.c ISAS x86-64 sse4)
        isakit_add_test(NAME unit TARGET main COMMAND "${PROJECT_SOURCE_DIR}/check"
                        WORKING_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
    """)
    project.make(lost=["avx2 and avx512f"])
    results, report = ctest_results(project)
    assert list(results.values()) == ["Passed", "Passed", "Not Run"]
    assert re.findall(r"^\d: (x86-64\S*)$", report, re.M) == LEVELS[:2]


def test_the_emulated_test_catches_a_kept_flag(project):
    need("qemu-x86_64")
    project.write({"main.c": "volatile float x;\nint main(void) { return x * 2; }\n"})
    project.describe("""
        enable_testing()
        add_executable(main main.c)
        target_compile_options(main PRIVATE -mavx2)
        isakit_dispatch(main KEEP_FLAGS main.c)
        isakit_add_test(NAME unit TARGET main COMMAND $<TARGET_FILE:main>)
    """)
    project.make()
    assert re.search(r"unit.emulated \(ILLEGAL\)", ctest_results(project)[1])


AES = """
#if __AES__
#define TEXT LEVEL "+aes"
#else
#define TEXT LEVEL
#endif
"""


def test_auto_reaches_what_a_source_tests(project):
    project.write({"a.c": AES + reporter("a", "TEXT"), "b.c": reporter("b")})
    project.write({"main.c": printer("a", "b")})
    project.describe("""
        enable_testing()
        add_library(lib a.c b.c)
        isakit_dispatch(lib)
        add_executable(main main.c)
        target_link_libraries(main lib)
        isakit_add_test(NAME unit TARGET lib COMMAND main)
    """)
    project.make("-DISAKIT_ISAS=auto")
    assert project.output_on("x86-64") == ["x86-64", "x86-64"]
    assert project.output_on("Nehalem") == ["x86-64-v2", "x86-64-v2"]
    assert project.output_on("Westmere") == ["x86-64-v2+aes", "x86-64-v2"]
    assert project.output_on("Haswell") == ["x86-64-v3+aes", "x86-64-v3"]
    assert "unit.x86-64-v3+aes+pclmul " in run("ctest", "--test-dir", project.binary).stdout


def test_a_cpus_name_brings_its_features_and_tuning(project):
    tuned = '#if __tune_haswell__\n#define TUNED "tuned"\n#else\n#define TUNED "generic"\n#endif\n'
    extra = '#ifndef EXTRA\n#define EXTRA "none"\n#endif\n'
    text = 'ISAKIT_ISA " " TUNED " " EXTRA'
    project.write({"a.c": tuned + extra + reporter("a", text), "main.c": printer("a")})
    project.describe("""
        add_executable(main main.c a.c)
        isakit_dispatch(main SOURCES a.c ISAS x86-64 haswell haswell+vaes neoverse-v2)
        isakit_variant(main FROM haswell DEFINITIONS EXTRA="some")
    """)
    project.make()
    assert project.output_on("Haswell") == ["x86-64-v3+aes+pclmul+rdrand", "tuned", "some"]
    assert project.output_on("Haswell,-aes") == ["x86-64", "generic", "none"]

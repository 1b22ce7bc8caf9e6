"""Programs and DLLs that MinGW builds through isacc, run under Wine."""

import json
import re
from unittest.mock import ANY

import pytest
from dispatch.mingw import (
    GCC,
    GXX,
    OBJDUMP,
    SOURCES,
    STRIP,
    TARGET,
    clang,
    exports,
    lld,
    private_wine,
    toolchain_file,
)
from dispatch.platforms import build_halves
from harness import HEADERS, ISACC, ISACHECK, LEVELS, glibc_levels, need, run

NEEDS_AVX2 = ["--isas", "avx2,avx512"]


@pytest.fixture(scope="module")
def wine():
    with private_wine() as started:
        yield started


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    need(GXX)
    monkeypatch.chdir(tmp_path)


def dispatch(source, *flags, options=(), compiler=(GXX,), output="library.o", status=0):
    return run(ISACC, *options, *compiler, *flags, "-c", source, "-o", output, status=status)


def dispatch_text(tmp_path, text, *flags, name="source.c", **options):
    (tmp_path / name).write_text(text)
    return dispatch(name, *flags, compiler=[GCC], **options)


def compile_program(*flags, compiler=(GXX,)):
    run(*compiler, *HEADERS, *flags, "-c", SOURCES / "program.cpp", "-o", "program.o")


def link(*words, linker=(GXX,)):
    assert run(*linker, *words).stderr == ""


def check_facts(done, isa, is_one_image):
    lines = done.stdout.splitlines()
    assert lines[0] == "initialising"
    by_variant = [
        "selected",
        "library",
        "initialised_by",
        "pointer",
        "virtual",
        "thrown_by",
        "caught_by",
    ]
    assert dict(line.split() for line in lines[1:]) == dict.fromkeys(by_variant, isa) | {
        "unknown_set": "null",
        "own_inline": "ordinary",
        "one_inline_address": "yes" if is_one_image else "no",
        "sides": "8",
        "greeting": "hello",
        "counter": "60",
        "weight": "54321",
        "buffer": "0",
        "destructions": "1",
        "other_thread": "8",
        "this_thread": "101",
    }


def check_each_cap(wine, is_one_image=True):
    for isa in glibc_levels():
        check_facts(wine.run("program.exe", env={"ISAKIT_MAX_ISA": isa}), isa, is_one_image)


def check_verified(*files):
    if not ISACHECK.exists():
        pytest.skip("isacheck is not built")
    for file in files:
        run(STRIP, file, "-o", f"stripped-{file}")
        for path in (file, f"stripped-{file}"):
            report = json.loads(run(ISACHECK, "--cpu", "nehalem", "--json", path).stdout)["files"][
                0
            ]
            assert report["verdict"] == "verified"
            assert report["sets"] == [
                {"name": "main", "isas": LEVELS, "bytes": ANY, "selected": "x86-64-v2"}
            ]


@pytest.mark.parametrize("flags", [["-O0"], ["-O2", "-g"]], ids=" ".join)
def test_executable_and_static_library(wine, tmp_path, flags):
    dispatch(SOURCES / "library.cpp", *flags)
    compile_program(*flags)
    run(f"{TARGET}-ar", "rcs", "library.a", "library.o")
    for linker, inputs in [
        ([GXX], ["library.o", "program.o"]),
        ([GXX], ["program.o", "library.a", "-static", "-s", "-Wl,--gc-sections"]),
        (lld(), ["library.o", "program.o", "-Wl,--gc-sections"]),
        (lld(), ["program.o", "library.a"]),
    ]:
        link(*inputs, "-o", "program.exe", linker=linker)
        check_each_cap(wine)
    assert (tmp_path / "library.o").stat().st_size < 1 << 20, "the zeroed buffer is stored"


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize("case", ["addresses.c", "data.c", "inline_code.cpp", "start_up.cpp"])
def test_the_rules_that_hold_on_linux(wine, tmp_path, case, level):
    source = SOURCES.parent / "cases" / case
    compiler = [GCC if case.endswith(".c") else GXX]
    halves = {"linking": "objects", "inside": ["-DINSIDE"]}
    for program in build_halves(compiler, source, tmp_path, [level], **halves):
        for isa in glibc_levels():
            high = {"SELECTED_IS_HIGH": "1"} if isa in LEVELS[2:] else {}
            wine.run(f"{program}.exe", env={"ISAKIT_MAX_ISA": isa, "SELECTED": isa} | high)


def test_header_finds_each_set(wine, tmp_path):
    sets = {"a": "x86-64", "second set": "x86-64,sse4", "library": "sse4"}
    for number, (name, isas) in enumerate(sets.items()):
        options = ["--set", name, "--isas", isas]
        dispatch_text(
            tmp_path, f"int f{number}(void) {{ return 0; }}", options=options, output=f"{number}.o"
        )
    (tmp_path / "main.c").write_text("""
        #include <isakit/isakit.h>
        #include <windows.h>
        #include <stdio.h>
        int main(void) {
          if (isakit_selected("library") || !LoadLibraryA("library.dll")) return 1;
          printf("%s %s ", isakit_selected("a"), isakit_selected("second set"));
          printf("%s %d\\n", isakit_selected("library"), isakit_cpu_has("sse2"));
          return GetCurrentProcess() == NULL;
        }
    """)
    link("-shared", "2.o", "-o", "library.dll")
    strict = ["-std=c99", "-Wall", "-Wextra", "-Wpedantic", "-Werror", "-flto", "-O2"]
    link(*HEADERS, *strict, "main.c", "0.o", "1.o", "-o", "program.exe", linker=[GCC])
    assert wine.run("program.exe").stdout == "x86-64 x86-64-v2 x86-64-v2 1\n"


def test_clang(wine):
    dispatch(SOURCES / "library.cpp", "-O2", "-g", compiler=clang())
    compile_program("-O2", compiler=clang())
    for linker in ([GXX], lld()):
        link("library.o", "program.o", "-o", "program.exe", linker=linker)
        check_each_cap(wine)


@pytest.mark.parametrize("is_marked", [True, False], ids=["dllexport", "auto-export"])
def test_dll(wine, is_marked):
    marks = ["-DEXPORTING"] if is_marked else []
    dispatch(SOURCES / "library.cpp", "-O2", *marks)
    compile_program("-O2", *(["-DIMPORTING"] if is_marked else []))
    run(GXX, "-O2", *marks, "-shared", SOURCES / "library.cpp", "-o", "ordinary.dll")
    for linker in (lld(), [GXX]):
        link(
            "-shared", "library.o", "-o", "library.dll", "-Wl,--out-implib,library.a", linker=linker
        )
        link("program.o", "library.a", "-o", "program.exe")
        check_each_cap(wine, is_one_image=False)
        assert not [name for name in exports("library.dll") if "isakit" in name or "x86" in name]
    ours, ordinary = exports("library.dll"), exports("ordinary.dll")
    assert ours == ordinary if is_marked else {"library_isa", "counter"} <= ours <= ordinary


def test_isacheck_verifies_programs_and_dlls():
    dispatch(SOURCES / "library.cpp", "-O3")
    compile_program("-O2")
    link("program.o", "library.o", "-o", "program.exe")
    link("program.o", "library.o", "-Wl,--gc-sections", "-o", "lld.exe", linker=lld())
    link("-shared", "library.o", "-o", "library.dll")
    check_verified("program.exe", "lld.exe", "library.dll")


def test_older_cpus_and_the_variables(wine):
    dispatch(SOURCES / "library.cpp", "-O2")
    compile_program("-O2")
    link("library.o", "program.o", "-o", "program.exe")
    for cpu, isa in [(level, level) for level in LEVELS[:3]] + [("Haswell,-xsave", "x86-64-v2")]:
        done = wine.run("program.exe", cpu=cpu, env={"ISAKIT_VERBOSE": "1"})
        check_facts(done, isa, is_one_image=True)
        assert re.fullmatch(f"isakit: main runs {isa}; not .*\n", done.stderr)
    for cap in ("pentium", "x" * 2000):
        done = wine.run("program.exe", env={"ISAKIT_MAX_ISA": cap})
        check_facts(done, "x86-64", is_one_image=True)
        assert re.fullmatch("isakit: ISAKIT_MAX_ISA=.* so the baseline runs\n", done.stderr)


def test_first_call_keeps_arguments_and_errors(wine):
    dispatch(SOURCES / "library.cpp", "-O2")
    run(GCC, "-O2", "-c", SOURCES / "early_call.c")
    link("early_call.o", "library.o", "-o", "early.exe")
    done = wine.run("early.exe", env={"ISAKIT_VERBOSE": "1"})
    assert done.stdout.splitlines() == ["initialising", "54321 1"]
    assert done.stderr.count("isakit: main runs") == 1


def test_program_refuses_a_cpu_below_its_baseline(wine, tmp_path):
    dispatch_text(tmp_path, "int unused(void) { return 1; }", options=NEEDS_AVX2)
    (tmp_path / "main.c").write_text('#include <stdio.h>\nint main(void) { puts("ran"); }')
    run(GCC, "-c", "main.c")
    for linker in ([GXX], lld()):
        link("main.o", "library.o", "-Wl,--gc-sections", "-o", "program.exe", linker=linker)
        done = wine.run("program.exe", cpu="SandyBridge", status=126)
        assert done.stdout == ""
        assert re.fullmatch("isakit: main needs x86-64-v3.* lacks avx2, .*\n", done.stderr)
    assert wine.run("program.exe", cpu="Haswell").stdout == "ran\n"


def test_dll_loads_below_its_baseline(wine, tmp_path):
    (tmp_path / "python.c").write_text(
        '#include <stdio.h>\nvoid* PyExc_ImportError = "ImportError";\n'
        'void PyErr_SetString(void* type, const char* text) { printf("%s: %s\\n", type, text); }'
    )
    module = """
        #include <stdio.h>
        __attribute__((constructor)) static void start(void) { puts("constructor"); }
        int DllMain(void* self, unsigned why, void* more) { return why != 1 || puts("main") >= 0; }
        const char* PyInit_module(void) { return "module"; }
        const char* other(void) { return "other"; }
    """
    dispatch_text(tmp_path, module, options=NEEDS_AVX2)
    run(GCC, "-shared", "python.c", "-o", "python.dll")
    link("-shared", "library.o", "python.dll", "-o", "module.dll")
    run(GCC, SOURCES / "load.c", "-o", "load.exe")

    def call(function, cpu, status=0):
        return wine.run("load.exe", "module.dll", function, cpu=cpu, status=status)

    assert call("PyInit_module", "Haswell").stdout == "constructor\nmain\nloaded\nmodule\n"
    printed = call("PyInit_module", "Nehalem").stdout
    assert re.fullmatch("loaded\nImportError: .*needs x86-64-v3.*\nnull\n", printed)
    done = call("other", "Nehalem", status=126)
    assert done.stdout == "loaded\n"
    assert "needs x86-64-v3" in done.stderr


def test_function_that_some_variants_lack(wine, tmp_path):
    define = "const char* path(void) { return ISAKIT_ISA; }"
    dispatch_text(tmp_path, f"#if __AVX2__\n{define}\n#endif", output="wide.o")
    dispatch_text(tmp_path, f"#if !__AVX2__\n{define}\n#endif", output="narrow.o")
    (tmp_path / "main.c").write_text(
        "#include <stdio.h>\nconst char* path(void);\nint main(void) { puts(path()); }"
    )
    run(GCC, "-c", "main.c")
    for linker in ([GXX], lld()):
        for objects in (["wide.o", "narrow.o"], ["narrow.o", "wide.o"]):
            link("main.o", *objects, "-o", "both.exe", linker=linker)
            for isa in glibc_levels():
                assert wine.run("both.exe", env={"ISAKIT_MAX_ISA": isa}).stdout == isa + "\n"
        link("main.o", "wide.o", "-o", "wide.exe", linker=linker)
        done = wine.run("wide.exe", env={"ISAKIT_MAX_ISA": "x86-64"}, status=3)
        assert "path was called, but was not compiled for x86-64\n" in done.stderr


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("float lanes[sizeof ISAKIT_ISA];", "'lanes' is 28 bytes for x86-64 and 40 for x86-64-v2"),
        ("const char* name = ISAKIT_ISA;", "'name' has one value for x86-64 and another"),
        ("__thread int size = sizeof ISAKIT_ISA;", "'__emutls_v.size' points at"),
        ("int a, b;\n#if __AVX2__\nint* p = &a;\n#else\nint* p = &b;\n#endif", "'p' has one value"),
    ],
)
def test_shared_data_that_differs_is_refused(tmp_path, text, complaint):
    assert complaint in dispatch_text(tmp_path, text, "-O2", status=1).stderr
    assert not (tmp_path / "library.o").exists()


def test_shared_text_among_other_constants(wine, tmp_path):
    text = """
        #include <stdio.h>
        const char* name = "shared";
        __asm__(".section .rdata, \\"dr\\"; .Lpair: .quad main, name; .text");
        int main(void) {
          const void* pair;
          __asm__("lea .Lpair(%%rip), %0" : "=r"(pair));
          printf("%s %s %d\\n", name, ISAKIT_ISA, *(void**)pair == (void*)main);
        }
    """
    dispatch_text(tmp_path, text, "-O2")
    link("library.o", "-o", "program.exe")
    assert wine.run("program.exe").stdout == f"shared {glibc_levels()[-1]} 1\n"


def test_no_aligned_wide_move(tmp_path):
    # Debian's GCC is patched to avoid these, so they are written out as another GCC writes them.
    text = """
        typedef float Wide __attribute__((vector_size(32)));
        static Wide twice(Wide lanes) { return lanes + lanes; }
        float first(float lane) {
        #if __AVX__
          __asm__("vmovaps %ymm0, 32(%rsp); vmovdqa 32(%rsp), %ymm0");
        #endif
          return twice((Wide){lane})[0];
        }
    """
    dispatch_text(tmp_path, text, "-O0", "-Wno-psabi")
    wide = [line for line in run(OBJDUMP, "-d", "library.o").stdout.splitlines() if "%ymm" in line]
    assert any("vmovups %ymm0,0x20(%rsp)" in line for line in wide)
    assert not [line for line in wide if re.search(r"vmov(aps|apd|dqa).*\(", line)]


def test_debug_information_leads_to_each_variant(tmp_path):
    dispatch_text(tmp_path, "\n\nint main(void) { return sizeof ISAKIT_ISA + 0 * __GNUC__; }", "-g")
    link("library.o", "-o", "program.exe")
    symbols = run(f"{TARGET}-nm", "program.exe").stdout
    addresses = re.findall(r"^(\w+) t main\.main\.x86_64", symbols, re.MULTILINE)
    places = run(f"{TARGET}-addr2line", "-se", "program.exe", *addresses).stdout.split()
    assert len(places) >= 2
    assert set(places) == {"source.c:3"}


def test_more_sections_than_an_ordinary_object_holds(wine, tmp_path):
    count = 3000
    text = "".join(
        f"int f{n}(void) {{ return {n} + ISAKIT_ISA[8 % sizeof ISAKIT_ISA]; }}\n"
        for n in range(count)
    )
    dispatch_text(
        tmp_path, text + "int main(void) { return f2999() - f2957(); }", "-O1", "-fno-inline"
    )
    assert "pe-bigobj-x86-64" in run(OBJDUMP, "-f", "library.o").stdout
    link("library.o", "-o", "program.exe", linker=lld())
    wine.run("program.exe", status=42)


def test_cmake(wine, tmp_path, prefix):
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.25)
        project(example CXX)
        find_package(isakit REQUIRED)
        add_library(library SHARED "{SOURCES}/library.cpp")
        target_compile_definitions(library PRIVATE EXPORTING INTERFACE IMPORTING)
        isakit_dispatch(library SET main)
        add_executable(program "{SOURCES}/program.cpp")
        target_link_libraries(program PRIVATE library isakit::headers)
        enable_testing()
        isakit_add_test(NAME facts TARGET library COMMAND program)
    """)
    settings = [f"-DCMAKE_PREFIX_PATH={prefix}", "-DISAKIT_DISPATCH=ON"]
    run("cmake", "-S.", "-B.", "--toolchain", toolchain_file(tmp_path), *settings)
    run("cmake", "--build", ".")
    check_each_cap(wine, is_one_image=False)
    printed = run("ctest", "--verbose", env=wine.environment).stdout
    assert re.findall(r"selected (\S+)", printed) == glibc_levels()

"""Programs and DLLs in Microsoft's ABI that clang-cl builds through isacc, run under Wine."""

import json
import re
import shutil
from pathlib import Path

import pytest
from dispatch.mingw import private_wine
from dispatch.msvc import CLANG_CL, LIB, LINK, READOBJ, SOURCES, make_sdk
from dispatch.platforms import IS_FULL_RUN
from harness import HEADERS, ISACC, ISACHECK, glibc_levels, need, run

NEEDS_AVX2 = ["--isas", "avx2,avx512"]
SHOWN = "Note: including file: "
in_full_run = pytest.mark.skipif(not IS_FULL_RUN, reason="a clang-cl test was left to ci/msvc")


@pytest.fixture(scope="module")
def wine():
    with private_wine() as started:
        yield started


@pytest.fixture(scope="module")
def sdk(tmp_path_factory):
    return make_sdk(tmp_path_factory.mktemp("sdk"))


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


@pytest.fixture
def execute(sdk, wine, tmp_path):
    def execute(*command, cap=None, **options):
        variables = sdk.on_microsofts_run_time(wine, tmp_path)
        return wine.run(
            *command, env=variables | ({"ISAKIT_MAX_ISA": cap} if cap else {}), **options
        )

    return execute


def check_prints(execute, program, expected):
    """At each cap. `expected` is a function of the ISA."""
    for isa in glibc_levels():
        assert execute(program, cap=isa).stdout.split() == expected(isa).split()


def check_facts(done, isa, is_one_image=True):
    by_variant = "selected initialised_by pointer virtual thrown_by caught_by survived_by"
    assert dict(line.split() for line in done.stdout.splitlines()) == {
        **dict.fromkeys([*by_variant.split(), "thread_initialised_by"], isa),
        "cross_cast": "tile",
        "same_type": "1",
        "sides": "4",
        "destructions": "1",
        "other_thread": "8",
        "this_thread": "9",
        "tickets": "11" if is_one_image else "12",
        "calls": "2" if is_one_image else "1",
        "weight": "654321",
        "chosen": "66",
    }


def build_halves(sdk, *flags, library=(), program=()):
    flags = ["/std:c++17", *flags]
    assert sdk.dispatch(SOURCES / "library.cpp", "library.obj", *flags, *library).stderr == ""
    sdk.compile(SOURCES / "program.cpp", "program.obj", *flags, *program, *HEADERS)


def verdict(path):
    if not ISACHECK.exists():
        pytest.skip("isacheck is not built")
    report = run(ISACHECK, "--cpu", "nehalem", "--json", path, status=None).stdout
    return json.loads(report)["files"][0]["verdict"]


def exports(library):
    return set(re.findall(r"Name: (\S+)", run(READOBJ, "--coff-exports", library).stdout))


@pytest.mark.parametrize(
    ("flags", "linker_flags"),
    [
        pytest.param("/Od /Z7", "/debug /opt:noref", marks=in_full_run),
        ("/O2 /Z7 /guard:cf /guard:ehcont", "/debug /guard:cf,ehcont /opt:ref,icf"),
    ],
)
def test_program_and_static_library(sdk, execute, flags, linker_flags):
    build_halves(sdk, *flags.split())
    run(LIB, "/out:library.lib", "library.obj")
    for inputs in (["program.obj", "library.lib"], ["library.obj", "program.obj"]):
        sdk.link("program.exe", *inputs, *linker_flags.split())
        for isa in glibc_levels():
            check_facts(execute("program.exe", cap=isa), isa)
    check_facts(execute("program.exe", cpu="Nehalem"), "x86-64-v2")
    assert verdict("program.exe") == "verified"


def test_dll(sdk, execute):
    build_halves(sdk, "/O2", "/guard:cf", library=["/DEXPORTING"], program=["/DIMPORTING"])
    plain = ["/O2", "/std:c++17", "/DEXPORTING", '/DISAKIT_ISA=""']
    sdk.compile(SOURCES / "library.cpp", "ordinary.obj", *plain)
    for name in ("library", "ordinary"):
        sdk.link(f"{name}.dll", "/dll", "/guard:cf", f"{name}.obj")
    assert exports("library.dll") == exports("ordinary.dll")
    sdk.link("program.exe", "program.obj", "library.lib")
    for isa in glibc_levels():
        check_facts(execute("program.exe", cap=isa), isa, is_one_image=False)
    assert verdict("library.dll") == "verified"


def test_guard_lists_what_an_ordinary_build_lists(sdk, execute):
    write(
        {
            "a.cpp": """
            extern "C" __attribute__((returns_twice)) int __intrinsic_setjmp(void*, void*);
            void (*volatile thrower)();
            char buffer[256];
            __declspec(noinline) int never_pointed_at(int x) { return x * sizeof ISAKIT_ISA; }
            int main(int count, char**) {
              if (count > 2) try { thrower(); }
              catch (...) { return __intrinsic_setjmp(buffer, nullptr); }
              char* code;
              __asm__("lea 1f(%%rip), %0; jmp 2f; 1: ret; 2:" : "=r"(code));
              if (count > 1) ((void (*)())code)();
              return never_pointed_at(0);
            }"""
        }
    )
    sdk.dispatch(
        "a.cpp", "a.obj", "/O2", "/guard:cf", "/guard:ehcont", isacc=["--isas", "x86-64,avx2"]
    )
    sdk.link("a.exe", "a.obj", "/guard:cf,longjmp,ehcont", "/map:a.map")
    execute("a.exe")
    assert "is no target" in execute("a.exe", "forged", status=9).stderr
    tables = run(READOBJ, "--coff-load-config", "a.exe").stdout
    targets = re.search(r"GuardFidTable \[(.*?)\]", tables, re.S)[1].lower()
    unlisted = re.findall(r"never_pointed_at\S* +0*(\w+)", Path("a.map").read_text())
    assert unlisted and not [address for address in unlisted if address in targets]
    assert re.search(r"GuardEHContinuationCount: [12]\b", tables)
    assert re.search(r"GuardLongJumpTargetCount: [12]\b", tables)


def test_pdb_has_each_variants_lines_and_types(sdk):
    headers = {
        f"h{n}.h": f"inline int step{n}(int x) {{ return x * {n + 2} ^ 5; }}\n" for n in range(9)
    }
    steps = " + ".join(f"step{n}(x)" for n in range(9))
    includes = "".join(f'#include "{name}"\n' for name in headers)
    write(
        {
            **headers,
            "wide.h": "int shared(int);\ninline int inner(int x) {\n"
            '#line 7 "far.h"\n  return shared(x) + 1;\n}\n',
            "a.cpp": f"""{includes}
            #if __AVX2__
            #include "wide.h"
            struct Lanes {{ float wide[8]; }};
            #else
            struct Lanes {{ short narrow[3]; }};
            #endif
            #line 100 "a.cpp"
            __declspec(noinline) int shared(int x) {{ return {steps}; }}
            int main(int count, char**) {{
              volatile Lanes lanes;
            #if __AVX2__
              return inner(count) + (int)lanes.wide[count];
            #else
              return shared(count) + lanes.narrow[count];
            #endif
            }}""",
        }
    )
    sdk.dispatch("a.cpp", "a.obj", "/O2", "/Zi", "/Fdunused.pdb", isacc=["--isas", "x86-64,avx2"])
    sdk.link("a.exe", "a.obj", "/debug", "/map:a.map")
    need("llvm-symbolizer-19", "llvm-pdbutil-19")
    mains = re.findall(r" main\.main\.(\w+) +(\w+)", Path("a.map").read_text())
    places = {}
    for isa, start in mains:
        addresses = [hex(int(start, 16) + offset) for offset in range(24)]
        shown = run("llvm-symbolizer-19", "--obj=a.exe", *addresses).stdout
        places[isa] = set(re.findall(r"([\w.]+:\d+):\d+$", shown, re.M))
    assert {"a.cpp:101", "a.cpp:106"} <= places["x86_64"] and "a.cpp:104" not in places["x86_64"]
    assert {"a.cpp:101", "a.cpp:104", "far.h:7"} <= places["x86_64_v3"]
    dump = run("llvm-pdbutil-19", "dump", "-symbols", "-types", "a.pdb").stdout
    sizes = set()
    for index in re.findall(r"S_LOCAL .*`lanes`\n +type=(\w+)", dump):
        structure = re.search(rf"{index} \| LF_MODIFIER.*\n +referent = (\w+)", dump)[1]
        assert re.search(rf"{structure} \| LF_STRUCTURE .*`Lanes`", dump)
        sizes |= set(re.findall(r"`Lanes`\n.*\n.*\n.*sizeof ([1-9]\d*)", dump))
    assert sizes == {"6", "32"}


def test_below_the_baseline(sdk, execute):
    write(
        {
            "module.c": """
            #include <stdio.h>
            static int early(void) { return puts("early") < 0; }
            __attribute__((section(".CRT$XIU"), used)) static int (*const entry)(void) = early;
            __attribute__((constructor)) static void start(void) { puts("constructor"); }
            int DllMain(void* dll, int why, void* more) { return why != 1 || puts("main") >= 0; }
            __declspec(dllexport) const char* other(void) { return "other"; }""",
            "main.c": """
            #include <stdio.h>
            void *LoadLibraryA(const char*), *GetProcAddress(void*, const char*);
            int main(void) {
              void* module = LoadLibraryA("module.dll");
              puts(module ? "loaded" : "failed");
              puts(((const char* (*)(void))GetProcAddress(module, "other"))());
            }""",
        }
    )
    sdk.dispatch("module.c", "module.obj", "/O2", isacc=NEEDS_AVX2)
    sdk.compile("main.c", "main.obj")
    sdk.link("module.dll", "/dll", "module.obj")
    sdk.link("load.exe", "main.obj")
    printed = execute("load.exe", cpu="Haswell").stdout
    assert printed.split() == ["early", "constructor", "main", "loaded", "other"]
    done = execute("load.exe", cpu="Nehalem", status=126)
    assert done.stdout == "loaded\n" and "needs x86-64-v3" in done.stderr

    write({"unused.c": "int unused(void) { return 1; }"})
    sdk.dispatch("unused.c", "unused.obj", isacc=NEEDS_AVX2)
    sdk.link("refuse.exe", "main.obj", "unused.obj", "/opt:ref")
    done = execute("refuse.exe", cpu="Nehalem", status=126)
    assert done.stdout == "" and "main needs x86-64-v3" in done.stderr


def test_functions_that_some_variants_lack_are_found_in_a_library(sdk, execute):
    define = "const char* path() { return ISAKIT_ISA; }"
    tests = {"low": "!__SSE4_2__", "middle": "__SSE4_2__ && !__AVX2__", "high": "__AVX2__"}
    write({f"{name}.cpp": f"#if {test}\n{define}\n#endif" for name, test in tests.items()})
    write({"main.cpp": "#include <stdio.h>\nconst char* path();\nint main() { puts(path()); }"})
    for name in tests:
        sdk.dispatch(f"{name}.cpp", f"{name}.obj", "/O2")
    sdk.compile("main.cpp", "main.obj")
    run(LIB, "/out:paths.lib", "high.obj", "low.obj", "middle.obj")
    sdk.link("all.exe", "main.obj", "paths.lib", "/opt:noref")
    check_prints(execute, "all.exe", str)
    sdk.link("high.exe", "main.obj", "high.obj")
    done = execute("high.exe", cap="x86-64", status=None)
    assert done.returncode in (3, 9), "the status of abort, in Wine's run time or in Microsoft's"
    assert "path was called, but was not compiled for x86-64\n" in done.stderr


def test_variable_that_only_some_variants_initialise(sdk, execute):
    write(
        {
            "shared.h": """
            int next();
            template <class T> struct Table { static int ticket; };
            template <class T> int Table<T>::ticket = next();""",
            "high.cpp": """
            #include "shared.h"
            int NAME() {
            #if __AVX2__
              return Table<int>::ticket;
            #endif
              return 0;
            }""",
            "main.cpp": """
            #include <stdio.h>
            #include "shared.h"
            int tickets, one(), two();
            int next() { return ++tickets; }
            int main() { printf("%d %d %d %d\\n", one(), two(), OWN, tickets); }""",
        }
    )
    for name in ("one", "two"):
        sdk.dispatch("high.cpp", f"{name}.obj", "/O2", f"/DNAME={name}")
    for own, expected in [("Table<int>::ticket", "{0} {0} 1 1"), ("0", "{0} {0} 0 {0}")]:
        sdk.compile("main.cpp", "main.obj", f"/DOWN={own}")
        sdk.link("program.exe", "one.obj", "two.obj", "main.obj")
        for isa in glibc_levels():
            is_high = int(isa >= "x86-64-v3")
            assert execute("program.exe", cap=isa).stdout.strip() == expected.format(is_high)


def test_each_side_keeps_its_own_meaning_of_a_class(sdk, execute):
    write(
        {
            "buffer.h": """
            namespace simd {
            struct Buffer {
            #if __AVX2__
              enum { lanes = 8 };
            #else
              enum { lanes = 4 };
            #endif
              virtual int width() const { return lanes; }
            };
            }
            template <class T> __declspec(noinline) int width_of(const T& it) { return it.width(); }
            template <class T> int measure() {
              int (*volatile function)(const T&) = width_of<T>;
              return function(T());
            }""",
            "inside.cpp": '#include "buffer.h"\nint inside() { return measure<simd::Buffer>(); }',
            "main.cpp": """
            #include <stdio.h>
            #include "buffer.h"
            int inside();
            int main() { printf("%d %d\\n", inside(), measure<simd::Buffer>()); }""",
        }
    )
    sdk.dispatch("inside.cpp", "inside.obj", "/O2")
    sdk.dispatch("main.cpp", "main.obj", "/O2", isacc=["--hold", "main.cpp"])
    for inputs in (["inside.obj", "main.obj"], ["main.obj", "inside.obj"]):
        warning = sdk.run(ISACC, LINK, *inputs, "/OUT:program.exe").stderr
        assert "'simd::Buffer' in 'buffer.h' follows __AVX2__" in warning
        assert sdk.run(ISACC, LINK, *inputs).stderr == warning
        check_prints(execute, "program.exe", lambda isa: "8 4" if isa >= "x86-64-v3" else "4 4")
    assert verdict("program.exe") == "review"


WIDE = """
    typedef float Wide __attribute__((vector_size(32)));
    struct Pair { Wide low, high; };
    struct Outer { Pair pair; };
"""


@pytest.mark.parametrize(
    ("declaration", "call", "is_wide"),
    [
        ("Wide make(Wide)", "make(Wide())", True),
        ('extern "C" Wide __vectorcall make(Wide)', "make(Wide())", True),
        ("Outer __vectorcall make(Outer)", "make(Outer())", True),
        ("Outer make(Outer)", "make(Outer())", False),
        ("int make(Wide (*)(Wide))", "make(nullptr)", True),
    ],
)
def test_wide_vectors_cannot_cross_the_edge(sdk, declaration, call, is_wide):
    write(
        {
            "make.cpp": f"{WIDE}{declaration} {{ return {{}}; }}",
            "main.cpp": f"{WIDE}{declaration};\nint main() {{ {call}; }}",
        }
    )
    two = ["--isas", "x86-64,avx2"]
    sdk.dispatch("make.cpp", "make.obj", "/O2", isacc=two)
    sdk.compile("main.cpp", "outside.obj")
    sdk.dispatch("main.cpp", "inside.obj", isacc=two)
    sdk.link("inside.exe", "inside.obj", "make.obj")
    done = sdk.link("outside.exe", "outside.obj", "make.obj", status=int(is_wide))
    assert ("undefined symbol" in done.stderr) == is_wide
    if is_wide and IS_FULL_RUN:
        sdk.dispatch("make.cpp", "make.obj", isacc=[*two, "--allow-wide", "make"])
        sdk.link("outside.exe", "outside.obj", "make.obj")


def either(high, low):
    return f"\n#if __AVX2__\n{high}\n#else\n{low}\n#endif\n"


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("namespace a { float lanes[sizeof ISAKIT_ISA]; }", "'a::lanes' is 28 bytes for x86-64"),
        ("const char* name = ISAKIT_ISA;", "'name' has one value for x86-64 and another"),
        (either("double", "float") + "sum;", "'sum' has one type for x86-64 and another"),
        (
            "int g(); inline int f() {"
            + either("static int a = g(); ++a;", "")
            + "static int b = g(); return b; } int h() { return f(); }",
            "the inline function 'f' has one list of static variables for x86-64",
        ),
        (
            "int g(); template <int> thread_local int t = g(); int f() {"
            + either("return t<0>;", "return 0;")
            + "}",
            "'t<...>' is a thread-local variable that every file has a copy of",
        ),
        (
            "inline int f(int x) {"
            + either("if (x > 9) { return 0; }", "")
            + "{ static int n; return ++n; } } int h(int x) { return f(x); }",
            "is in one block for x86-64 and in another for x86-64-v3",
        ),
    ],
    ids=["size", "value", "type", "guard", "thread-local", "block"],
)
def test_what_cannot_be_shared_is_refused(sdk, text, complaint):
    write({"a.cpp": text})
    done = sdk.dispatch("a.cpp", "a.obj", "/O2", isacc=["--isas", "x86-64,avx2"], status=1)
    assert complaint in done.stderr
    assert not list(Path().glob("a.*obj*"))


def test_guards_are_told_apart_by_their_functions(sdk):
    start = "namespace n { struct Key {}; struct Low { Low(); }; struct High { High(); };"
    write(
        {
            "own.cpp": start
            + "template <class T> T& get(Key) { static T it; return it; } }"
            + "void* f() { return &n::get<"
            + either("n::High", "n::Low")
            + ">({}); }",
            "one.cpp": start
            + "inline void* get(Key) {"
            + either("static High a; return &a;", "static Low b; return &b;")
            + "} } void* f() { return n::get({}); }",
        }
    )
    two = ["--isas", "x86-64,avx2"]
    assert sdk.dispatch("own.cpp", "a.obj", isacc=two).stderr == ""
    assert "function 'n::get' has" in sdk.dispatch("one.cpp", "a.obj", isacc=two, status=1).stderr
    sdk.dispatch("one.cpp", "a.obj", isacc=[*two, "--whole-program"])


def test_the_link_fails_if_two_sources_give_a_variable_two_sizes(sdk):
    table = "template <int> int table[" + either("8", "4") + "];"
    write(
        {
            "table.h": table,
            "high.cpp": '#include "table.h"' + either("int* high() { return table<0>; }", ""),
            "low.cpp": '#include "table.h"' + either("", "int* low() { return table<0>; }"),
        }
    )
    for name in ("high", "low"):
        sdk.dispatch(f"{name}.cpp", f"{name}.obj", isacc=["--isas", "x86-64,avx2"])
    complaint = sdk.link("a.dll", "/dll", "high.obj", "low.obj", status=1).stderr
    assert "is_shared_by_the_variants_so_must_not_follow_the_isa" in complaint


def test_command_line(sdk, execute):
    write(
        {
            "src/größe 1.txt": '#include "wide.h"\n#include <stdio.h>\nint other();\n'
            'int main() { printf("%s %s %d\\n", ISAKIT_ISA, TEXT, other() + FORCED); }',
            "src/other.c": "int other() { return sizeof('a') + FROM_VARIABLE; }",
            "my headers/wide.h": '#if __AVX2__\n#include "avx2.h"\n#endif\n',
            "my headers/avx2.h": "",
            "forced.h": "#define FORCED 40\n",
            "out/keep": "",
        }
    )
    words = r'/c /MD /O2 /GL /MP /WX /arch:AVX2 /I "my headers" /D "TEXT#\"a\\b\"" /FI forced.h /I.'
    text = f'{words} /Fo"out/"\r\n/showIncludes /TP "src/größe 1.txt"'
    Path("flags.rsp").write_bytes(text.replace(r"a\\b", r"a\\\\b").encode("utf-16"))
    done = sdk.run(ISACC, CLANG_CL, "@flags.rsp", "src/other.c", env={"_CL_": "/DFROM_VARIABLE=1"})
    assert re.fullmatch("isacc: note: ignoring /arch:AVX2: .*\n", done.stderr)
    shown = [line.removeprefix(SHOWN) for line in done.stdout.splitlines()]
    assert shown.count("my headers/avx2.h") == 1 and "./forced.h" in shown
    sdk.run(ISACC, CLANG_CL, "out/größe 1.obj", "out/other.obj", "-fuse-ld=lld", "/Feapp")
    check_prints(execute, "app.exe", lambda isa: rf"{isa} a\\b 42")
    assert sorted(each.name for each in Path("out").iterdir()) == [
        "größe 1.obj",
        "keep",
        "other.obj",
    ]


def test_compile_and_link_in_one_command(sdk, execute, tmp_path):
    write({"a.c": "#include <stdio.h>\nint main(void) { puts(ISAKIT_ISA); }"})
    link = ["-fuse-ld=lld", "/link", "/map:named.map"]
    assert sdk.run(ISACC, CLANG_CL, "-MD", "-O2", tmp_path / "a.c", *link).stderr == ""
    check_prints(execute, "a.exe", str)
    assert sorted(each.name for each in Path().glob("[an]*")) == ["a.c", "a.exe", "named.map"]
    assert 'puts("x86-64")' in sdk.run(ISACC, CLANG_CL, "/E", "/arch:AVX2", "a.c").stdout
    assert "'/Fo:' is missing" in sdk.run(ISACC, CLANG_CL, "/c", "a.c", "/Fo:", status=1).stderr


def test_extern_inline_and_flags_for_an_isa(sdk, execute):
    write(
        {
            "a.c": """
            #ifndef LANES
            #define LANES 4
            #endif
            extern inline int lanes(void) { return LANES; }
            int twice(void) { return 2 * lanes(); }""",
            "main.c": "#include <stdio.h>\nint lanes(void);\n"
            'int main(void) { printf("%d", lanes()); }',
        }
    )
    sdk.dispatch("a.c", "a.obj", "/Od", "/Z7", "/JMC", "/WX", isacc=["--for", "avx2=/DLANES=8"])
    sdk.compile("main.c", "main.obj")
    sdk.link("a.exe", "main.obj", "a.obj")
    check_prints(execute, "a.exe", lambda isa: "8" if isa >= "x86-64-v3" else "4")


def test_precompiled_header(sdk, execute):
    write(
        {
            "all.h": "#include <stdio.h>\n" + either("enum { lanes = 8 };", "enum { lanes = 4 };"),
            "first.cpp": '#include "all.h"\nconst char* first() { return ISAKIT_ISA; }',
            "second.cpp": '#include "all.h"\nint second() { return lanes; }',
            "main.cpp": '#include "all.h"\nconst char* first();\nint second();\n'
            'int main() { printf("%s %d\\n", first(), second()); }',
        }
    )
    sdk.dispatch("first.cpp", "first.obj", "/Ycall.h", "/Fpall.pch")
    sdk.dispatch("second.cpp", "second.obj", "/Yuall.h", "/Fpall.pch")
    sdk.dispatch("main.cpp", "main.obj", "/Yuall.h", "/Fpall.pch", isacc=["--hold", "main.cpp"])
    sdk.link("a.exe", "first.obj", "second.obj", "main.obj")
    check_prints(execute, "a.exe", lambda isa: f"{isa} {8 if isa >= 'x86-64-v3' else 4}")


def test_source_that_needs_its_flags(sdk, execute):
    write(
        {
            "avx2.c": "#include <immintrin.h>\nint wide(int x) {\n"
            "  return _mm256_movemask_epi8(_mm256_set1_epi8((char)x));\n}",
            "main.c": "#include <stdio.h>\nint wide(int);\n"
            'int main(void) { puts("on"); return wide(1); }',
        }
    )
    sdk.dispatch("avx2.c", "avx2.obj", "/O2", "/arch:AVX2")
    sdk.compile("main.c", "main.obj")
    sdk.link("a.exe", "main.obj", "avx2.obj")
    done = execute("a.exe", cpu="Nehalem", status=126)
    assert done.stdout == "on\n" and "avx2" in done.stderr


@in_full_run
def test_a_cache_repeats_the_list_of_headers(sdk, tmp_path):
    need("ccache")
    write({"a.c": '#include "a.h"\nint f(void) { return 1; }', "a.h": ""})
    # ccache 4.7 knows clang-cl only by that very name.
    variables = {"CCACHE_DIR": str(tmp_path / "cache"), "CCACHE_COMPILERTYPE": "clang-cl"}
    options = {"isacc": ["ccache"], "env": variables}
    shown = [sdk.dispatch("a.c", "a.obj", "/showIncludes", **options).stdout for _ in range(2)]
    assert shown == [f"{SHOWN}./a.h\n"] * 2
    counts = run("ccache", "--print-stats", env=options["env"]).stdout
    assert sum(map(int, re.findall(r"cache_hit\t(\d+)", counts))) == 4


@in_full_run
def test_clang_with_gccs_command_line(sdk, execute):
    target = ["clang++-19", "--target=x86_64-pc-windows-msvc", "-O2", "-g", "-std=c++17"]
    sdk.run(ISACC, *target, "-isystem", SOURCES / "include", "-c", SOURCES / "library.cpp")
    sdk.compile(SOURCES / "program.cpp", "program.obj", "/std:c++17", *HEADERS)
    sdk.link("program.exe", "library.o", "program.obj", "/debug")
    for isa in glibc_levels():
        check_facts(execute("program.exe", cap=isa), isa)


@in_full_run
def test_more_sections_than_an_ordinary_object_holds(sdk, execute):
    functions = [f"int f{n}(void) {{ return {n} + g(sizeof ISAKIT_ISA); }}" for n in range(5000)]
    start = "int g(int x) { return x * 0; }\n"
    write({"a.c": start + "\n".join(functions) + "int main(void) { return f4999() - f4957(); }"})
    sdk.dispatch("a.c", "a.obj", "/Od", "/Z7")
    assert int(re.search(r"SectionCount: (\d+)", run(READOBJ, "-h", "a.obj").stdout)[1]) > 1 << 15
    sdk.link("a.exe", "a.obj", "/debug")
    execute("a.exe", status=42)


# Takes only what cl takes, answers in German, and notes what it compiled.
CL = f"""#!/bin/bash
for word; do
  [[ $word != /clang:* && $word != -[mQ]* && $word != --t* ]] || {{ echo "cl: $word"; exit 2; }}
done
echo "$*" >>"$0.log"
set -o pipefail
{CLANG_CL} -U__clang__ -Qunused-arguments "$@" |
  sed -E 's/^{SHOWN}( *)\\.?\\/?/Hinweis: Datei: \\1\\//'
"""


@pytest.mark.parametrize("compiler", ["cl", pytest.param(CLANG_CL, marks=in_full_run)])
def test_cmake(sdk, execute, tmp_path, prefix, compiler):
    need("ninja", "llvm-rc-19")
    tools = tmp_path / "VC" / "Tools"
    cl = tools / "MSVC/14.40/bin/Hostx64/x64/cl"
    write({cl: CL})
    cl.chmod(0o755)
    (tools / "Llvm/x64/bin").mkdir(parents=True)
    (tools / "Llvm/x64/bin/clang-cl").symlink_to(shutil.which(CLANG_CL))
    write(
        {
            "CMakeLists.txt": """
            cmake_minimum_required(VERSION 3.25)
            project(example CXX)
            find_package(isakit REQUIRED)
            add_library(library SHARED fast.cpp held.cpp)
            set_target_properties(library PROPERTIES WINDOWS_EXPORT_ALL_SYMBOLS ON)
            target_precompile_headers(library PRIVATE <stdio.h>)
            isakit_dispatch(library SOURCES fast.cpp)
            add_executable(program main.cpp)
            target_link_libraries(program PRIVATE library)""",
            "fast.cpp": '#include "wide.h"\nconst char* fast() { return ISAKIT_ISA SUFFIX; }',
            "wide.h": '#if __SSE4_2__\n#include "suffix.h"\n#else\n#define SUFFIX ""\n#endif\n',
            "suffix.h": '#define SUFFIX ""\n',
            "held.cpp": "const char* held() { return ISAKIT_ISA; }",
            "main.cpp": "#include <stdio.h>\nconst char *fast(), *held();\n"
            'int main() { printf("%s %s\\n", fast(), held()); }',
        }
    )
    settings = {
        "CMAKE_SYSTEM_NAME": "Windows",
        "CMAKE_CXX_COMPILER": cl if compiler == "cl" else compiler,
        "CMAKE_LINKER": shutil.which(LINK),
        "CMAKE_AR": shutil.which(LIB),
        "CMAKE_RC_COMPILER": "llvm-rc-19",
        "CMAKE_MT": "true",
        "CMAKE_CXX_STANDARD_LIBRARIES": "",
        "CMAKE_EXE_LINKER_FLAGS": "/MANIFEST:NO",
        "CMAKE_SHARED_LINKER_FLAGS": "/MANIFEST:NO",
        "CMAKE_BUILD_TYPE": "RelWithDebInfo",
        "CMAKE_TRY_COMPILE_TARGET_TYPE": "STATIC_LIBRARY",
        "CMAKE_PREFIX_PATH": prefix,
        "ISAKIT_DISPATCH": "ON",
    }
    sdk.run("cmake", "-GNinja", "-S.", "-B.", *(f"-D{k}={v}" for k, v in settings.items()))
    assert "warning" not in sdk.run("ninja").stdout
    check_prints(execute, "program.exe", lambda isa: f"{isa} x86-64")
    # On Windows CMake leaves out the names with a dot. Here it asks llvm-nm, and takes them all.
    public = {name for name in exports("library.dll") if "." not in name}
    assert public == {"?fast@@YAPEBDXZ", "?held@@YAPEBDXZ"}
    if compiler == "cl":
        compiled = set(re.findall(r"\b(fast|held|main)\.cpp$", Path(f"{cl}.log").read_text(), re.M))
        assert compiled == {"held", "main"}
    assert "no work to do" in sdk.run("ninja").stdout
    write({"suffix.h": '#define SUFFIX "!"\n'})
    sdk.run("ninja")
    assert execute("program.exe", cap="x86-64-v2").stdout == "x86-64-v2! x86-64\n"

    write({"lanes.h": "struct Lanes { float each[" + either("8", "4") + "]; };"})
    for name in ("fast", "held"):
        with Path(f"{name}.cpp").open("a") as source:
            source.write(f'\n#include "lanes.h"\nint {name}_size() {{ return sizeof(Lanes); }}')
    assert "'Lanes' in 'lanes.h' follows __AVX2__" in sdk.run("ninja").stdout


def test_cl_needs_a_clang_cl():
    write({"a.c": ""})
    complaint = run(ISACC, "cl.exe", "/c", "a.c", status=2).stderr
    assert "--clang-cl" in complaint and "C++ Clang Compiler for Windows" in complaint

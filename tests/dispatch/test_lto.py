"""Under -flto, the sources of a set are optimised together when isacc runs the link."""

import re
from pathlib import Path

import pytest
from harness import ISACC, ISACHECK, emulated, glibc_levels, need, run

SOURCES = {
    "tiny.c": "int tiny(int x) { return x * 3 + 1; }\nconst char* isa(void) { return ISAKIT_ISA; }",
    "loop.c": """int tiny(int);
        __attribute__((noinline)) void loop(int* x) { for (int i = 0; i < 512;
          ++i) x[i] = tiny(x[i]); }""",
    "main.c": """#include <stdio.h>
        const char* isa(void);
        void loop(int*);
        int x[512];
        int main(int count, char** words) { x[511] = count; loop(x);
          printf("%s %d", isa(), x[511]); }""",
}
WAYS = {
    "gcc": "gcc -flto",
    "gcc in parallel": "gcc -flto=2 -flto-partition=max",
    "clang with lld": "clang-19 -flto -fuse-ld=lld",
    "clang, thin": "clang-19 -flto=thin -fuse-ld=lld",
    "clang with ld": "clang-19 -flto",
    "gcc with mold": "gcc -flto -fuse-ld=mold",
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (tmp_path / "a földer").mkdir()
    monkeypatch.chdir(tmp_path / "a földer")
    write(SOURCES)


def write(files):
    for name, text in files.items():
        Path(name).write_text(text)


def isacc(line, way="gcc", options=(), **keywords):
    compiler, *flags = WAYS.get(way, way).split()
    need(compiler)
    quiet = ["-Qunused-arguments"] * ("clang" in compiler)
    return run(ISACC, *options, compiler, "-O2", *flags, *quiet, *line.split(), **keywords).stderr


def is_inlined(program="a.out"):
    listing = run("objdump", "-d", program).stdout
    body = re.search(r"<loop\.[^>]*x86_64_v3>:\n(.*?)\n\n", listing, re.S)
    return body is not None and "ymm" in body[1] and "call" not in body[1]


def check_runs(result="4"):
    for level in glibc_levels():
        assert run("./a.out", env={"ISAKIT_MAX_ISA": level}).stdout == f"{level} {result}"
    assert run(*emulated("x86-64"), "./a.out").stdout == f"x86-64 {result}"


@pytest.mark.parametrize("way", WAYS)
def test_a_function_is_inlined_into_another_source(way):
    assert isacc("-g -c tiny.c loop.c main.c", way) + isacc("-g main.o tiny.o loop.o", way) == ""
    check_runs()
    assert is_inlined()
    assert '"verdict": "verified"' in run(ISACHECK, "--json", "--cpu", "x86-64", "a.out").stdout
    [address] = re.findall(r"(\w+) t loop\.main\.x86_64_v3", run("nm", "a.out").stdout)
    assert re.search(
        r"loop.c:[23]:", run("llvm-symbolizer-19", "-e", "a.out", f"0x{address}").stdout
    )


def test_a_clang_that_needs_a_second_compile():
    Path("clang-17").write_text(
        '#!/bin/sh\ncase "$*" in *-ffat-lto*) exit 1;; esac\n'
        'exec clang-19 -Wno-builtin-macro-redefined -U__clang_major__ -D__clang_major__=17 "$@"'
    )
    Path("clang-17").chmod(0o755)
    assert isacc("tiny.c loop.c main.c", "./clang-17 -flto -fuse-ld=lld") == ""
    check_runs()
    assert is_inlined()


@pytest.mark.parametrize("way", ["gcc", "clang with lld"])
def test_without_isacc_the_objects_link_as_they_are(way):
    isacc("-c tiny.c loop.c main.c", way)
    for linker in ("bfd", "gold", "lld", "mold"):
        assert run("gcc", f"-fuse-ld={linker}", "main.o", "tiny.o", "loop.o").stderr == ""
        assert b".isakit.lto" not in Path("a.out").read_bytes()
        check_runs()
    assert not is_inlined()


@pytest.mark.parametrize(
    ("mode", "line"),
    [("rcs", "libset.a"), ("rcs", "-L. -lset"), ("rcsT", "libset.a -lm")],
)
def test_a_static_library_gives_only_the_members_that_are_needed(mode, line):
    write({"unused.c": "int nowhere(void);\nint unused(void) { return nowhere(); }"})
    isacc("-c tiny.c loop.c unused.c")
    run("ar", mode, "libset.a", "unused.o", "tiny.o", "loop.o")
    assert isacc(f"main.c {line}", options=["--hold", "main.c"]) == ""
    check_runs()
    assert is_inlined()


def test_no_code_moves_past_another_library():
    write(
        {
            "tiny.c": SOURCES["tiny.c"]
            .replace("x * 3 + 1", "hook()")
            .replace("int tiny", "int hook(void);\nint tiny")
        }
    )
    for name, value in ("early", 1), ("late", 2):
        run(
            "gcc",
            "-c",
            "-x",
            "c",
            "-",
            "-o",
            "hook.o",
            input=f"int hook(void) {{ return {value}; }}",
        )
        run("ar", "rcs", f"lib{name}.a", "hook.o")
    isacc("-c tiny.c loop.c main.c")
    run("ar", "rcs", "libset.a", "tiny.o", "loop.o")
    assert isacc("main.o libearly.a libset.a liblate.a") == ""
    check_runs("2")


def test_a_shared_library_from_a_whole_static_one():
    write({"other.c": "int other(void) { return 1; }"})
    isacc("-fPIC -fno-semantic-interposition -c tiny.c loop.c")
    run("gcc", "-fPIC", "-c", "other.c")
    run("ar", "rcs", "libset.a", "tiny.o", "other.o", "loop.o")
    assert isacc("-shared -Wl,--whole-archive libset.a -Wl,--no-whole-archive -o libset.so") == ""
    run("gcc", "main.c", "./libset.so")
    check_runs()
    assert is_inlined("libset.so")
    exported = run("nm", "-D", "--defined-only", "-j", "libset.so").stdout.split()
    assert exported == ["isa", "loop", "other", "tiny"]


@pytest.mark.parametrize("way", ["gcc", "gcc in parallel", "clang with lld", "clang, thin"])
def test_statics_of_one_name_stay_paired(way):
    counter = """static long state{size} = {{{start}}};
        __attribute__((noinline)) static long step(void) {{ return ++*state; }}
        long {name}(void) {{ return step(); }}
        """
    write(
        {
            # This one exists only from v3 on, which shifts the others' numbers there.
            "first.c": "#if __AVX2__\n"
            + counter.format(name="first", size="[9]", start=100)
            + "#else\nlong first(void) { return 101; }\n#endif",
            "second.c": counter.format(name="second", size="[1]", start=20) + "long* seen = state;",
            "third.c": counter.format(name="third", size="[2]", start=3),
            "main.c": """#include <stdio.h>
                long first(void), second(void), third(void);
                extern long* seen;
                int main(void) { long sum = first() + second() + third();
                  printf(ISAKIT_ISA " %ld", sum + *seen); }""",
        }
    )
    assert isacc("first.c second.c third.c main.c", way) == ""
    check_runs("147")
    assert "lto_priv" not in run("nm", "-g", "a.out").stdout


@pytest.mark.parametrize("way", ["gcc", "clang with lld"])
def test_what_the_linker_may_replace_is_not_inlined(way):
    write({"other.c": "int __wrap_tiny(int x) { return 9; }\nint tiny(int x) { return 7; }"})
    isacc("-c tiny.c loop.c main.c", way)
    run("gcc", "-c", "other.c", "-Dtiny=unused", "-o", "wrapper.o")
    isacc("main.o tiny.o loop.o wrapper.o -Wl,--wrap=tiny", way)
    check_runs("9")

    run("gcc", "-c", "other.c")
    run("objcopy", "--weaken-symbol=tiny", "tiny.o")
    assert "changed after it was compiled" in isacc("main.o tiny.o loop.o other.o", way)
    check_runs("7")

    write({"tiny.c": "__attribute__((weak)) " + SOURCES["tiny.c"]})
    assert "weak symbol 'tiny'" in isacc("main.o tiny.c loop.o other.o", way)
    check_runs("7")


@pytest.mark.parametrize("way", ["gcc", "clang with lld"])
def test_a_common_variable_and_a_weak_reference_are_left_to_the_real_link(way):
    write(
        {
            "tiny.c": """int extra;
                __attribute__((weak)) int hook(void);
                int tiny(int x) { return extra + (hook ? hook() : 0); }
                const char* isa(void) { return ISAKIT_ISA; }""",
            "other.c": "int extra = 30;\nint hook(void) { return 5; }",
        }
    )
    run("gcc", "-c", "other.c")
    assert isacc("-fcommon main.c tiny.c loop.c other.o", way) == ""
    check_runs("35")


@pytest.mark.parametrize("way", ["clang++-19 -flto", "clang++-19 -flto=thin -fuse-ld=lld"])
def test_a_vtable_stays_one_with_code_outside_the_set(way):
    header = "struct Base { virtual ~Base() {} };\nstruct Last final : Base {};\nBase* made();\n"
    write(
        {
            "a.cpp": header + "Base* made() { return new Last; }",
            "b.cpp": "int b;",
            "main.cpp": header + "int main() { return !dynamic_cast<Last*>(made()); }",
        }
    )
    assert isacc("a.cpp b.cpp main.cpp", way, ["--keep", "main.cpp"]) == ""
    run("./a.out")


def test_a_held_sources_weak_default_is_not_lost_to_one_variant():
    write(
        {
            "tiny.c": "#if __AVX2__\nint size = 32;\n#endif",
            "weak.h": "#define DEFAULT __attribute__((weak))",
            "main.c": '#include "weak.h"\nDEFAULT int size = 16;\nint main(void) { return size; }',
            "other.c": "int weak(void) { return 0; }",
        }
    )
    options = ["--only", "tiny.c"]
    assert "size.exists_for_only_some_isas" in isacc("tiny.c main.c", options=options, status=1)
    assert isacc("-c other.c", options=options) == ""


def test_sources_with_different_rungs_and_floors():
    write(
        {
            "tiny.c": """int upper(void);
                int tiny(int x) {
                #if __AVX2__
                  return upper();
                #elif __AES__
                  return 5;
                #else
                  return 4;
                #endif
                }
                const char* isa(void) { return "any"; }""",
            "upper.c": "int upper(void) { return 6; }",
        }
    )
    options = ["--isas", "auto", "--from", "avx2=upper.c"]
    assert isacc("tiny.c loop.c upper.c main.c", options=options) == ""
    found = [run(*emulated(cpu), "./a.out").stdout for cpu in ("Nehalem", "Westmere", "Haswell")]
    assert found == ["any 4", "any 5", "any 6"]
    assert is_inlined()


@pytest.mark.parametrize("way", ["g++ -flto", "clang++-19 -flto -fuse-ld=lld"])
def test_inline_functions_that_nothing_calls_are_dropped(way):
    common = """#include <algorithm>
        #include <map>
        #include <string>
        std::size_t {name}(std::string text) {{
          std::map<std::string, int> counts{{{{text, 1}}}};
          std::sort(text.begin(), text.end());
          return counts[text] + counts.size();
        }}
        """
    main = 'std::size_t a(std::string);\nint main() { return a("ba") + b("ab") != 4; }'
    write({"a.cpp": common.format(name="a"), "b.cpp": common.format(name="b") + main})
    options = ["--isas", "x86-64,avx2"]
    isacc("-g -c a.cpp b.cpp", way, options)
    assert isacc("-g a.o b.o", way) == ""
    run(*emulated("x86-64"), "./a.out")
    run("g++", "a.o", "b.o", "-o", "separate")
    sizes = [int(run("size", file).stdout.split()[6]) for file in ("a.out", "separate")]
    assert sizes[0] < 1.2 * sizes[1]


def test_through_ccache_and_twice_the_same():
    need("ccache")
    env = {"CCACHE_DIR": str(Path("cache").resolve())}
    programs = []
    for _ in range(2):
        isacc("-c tiny.c loop.c main.c", options=["--launcher", "ccache"], env=env)
        isacc("main.o tiny.o loop.o")
        programs.append(Path("a.out").read_bytes())
    assert programs[0] == programs[1] and is_inlined()
    assert "direct_cache_hit\t12" in run("ccache", "--print-stats", env=env).stdout


def test_the_linkers_dependency_file_names_files_that_exist():
    isacc("-c tiny.c loop.c main.c", "clang with lld")
    assert isacc("main.o tiny.o loop.o -Wl,--dependency-file=rules", "clang with lld") == ""
    target, *paths = Path("rules").read_text().replace("\\\n", " ").splitlines()[0].split()
    assert target == "a.out:" and "tiny.o" in paths and all(Path(each).exists() for each in paths)
    assert is_inlined()


def test_on_aarch64():
    need("qemu-aarch64")
    assert isacc("-static tiny.c loop.c main.c", "aarch64-linux-gnu-gcc -flto") == ""
    assert run("qemu-aarch64", "-cpu", "cortex-a53", "./a.out").stdout == "aarch64 4"
    assert run("qemu-aarch64", "-cpu", "max", "./a.out").stdout.endswith("sve2 4")
    assert (
        "<tiny"
        not in run("aarch64-linux-gnu-objdump", "--disassemble=loop.main.aarch64", "a.out").stdout
    )


def test_an_obstacle_gives_a_note_and_the_link_without_lto():
    isacc("-c tiny.c loop.c main.c")
    assert "another compiler" in isacc("main.o tiny.o loop.o", "clang with lld")
    assert "multiple definitions" in isacc("main.o tiny.o loop.o -Wl,-z,muldefs")
    assert "built with --coverage" in isacc("--coverage -c main.c -o counted.o")
    whole = Path("tiny.o").read_bytes()
    start = whole.index(b"\x06\0\0\0\0\0\0\0tiny.c")
    Path("tiny.o").write_bytes(whole[:start] + b"\xff" * 8 + whole[start + 8 :])
    assert "'tiny.o' is linked without" in isacc("main.o tiny.o loop.o")
    check_runs()


def test_a_fault_of_the_program_is_told_in_its_own_terms():
    isacc("-c loop.c main.c")
    said = isacc("main.o loop.o", status=1)
    assert "loop.o" in said and "tiny" in said and "LTO" not in said
    assert not Path("a.out").exists()

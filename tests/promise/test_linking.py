"""What works with an ordinary object works with a dispatched one, or is refused by name."""

import re

import pytest
from harness import ISACC, emulated, need
from promise.project import LANES, PRINT, Project

SUM = "int sum(const int* x, int n) { int s = 0; while (n--) s += *x++; return s; }\n"
ABOVE = "#if __AVX2__\n%s\n#endif\n"
MAIN = PRINT.replace("%", "%%") + "%s\nint main(void) { %s; }\n"


@pytest.mark.parametrize("linker", ["bfd", "lld", "mold"])
@pytest.mark.parametrize(
    ("inside", "outside"),
    [
        ("int limit = 2;", "__attribute__((weak)) int limit = 1; int get(void) { return limit; }"),
        (
            "int limit = 2;",
            "extern int limit __attribute__((weak)); int get(void) { return !&limit; }",
        ),
        ("int limit(void) { return 2; }", "__attribute__((weak)) int limit(void) { return 1; }"),
    ],
)
def test_what_only_some_isas_define_cannot_be_weak_elsewhere(tmp_path, linker, inside, outside):
    files = {"set.c": ABOVE % inside, "held.c": outside + "int main(void) {}"}
    project = Project(tmp_path, files, "gcc", link_flags=(f"-fuse-ld={linker}",))
    project.compile()
    assert "limit.exists_for_only_some_isas" in project.link(status=1)


def test_two_sources_cannot_give_a_shared_variable_two_values(tmp_path):
    files = {
        "slot.h": LANES + "inline int* slot() { static int it = LANES; return &it; }",
        "set1.cpp": '#include "slot.h"\n' + ABOVE % "int* wide() { return slot(); }",
        "set2.cpp": '#include "slot.h"\n#if !__AVX2__\nint* narrow() { return slot(); }\n#endif\n'
        "int main() {}",
    }
    project = Project(tmp_path, files)
    project.compile()
    assert re.search("slot.*must_not_follow_the_isa", project.link(status=1))


def test_an_entry_of_a_registry_must_be_there_for_every_isa(tmp_path):
    project = Project(
        tmp_path, {"set.cpp": ABOVE % '[[gnu::used, gnu::section("kinds")]] inline int entry = 1;'}
    )
    assert "'kinds'" in project.run(ISACC, "g++", "-std=c++17", "-c", "set.cpp", status=1).stderr


@pytest.mark.parametrize("compiler", ["g++", "clang++-19"])
def test_inline_code_that_other_files_rely_on_keeps_its_name(tmp_path, compiler):
    declarations = (
        "template <class T> T twice(T); template <class T> struct Box { T get(); }; "
        "int kept(); int both();"
    )
    files = {
        "set.cpp": LANES
        + declarations.replace("int kept();", "")
        + """
        template <class T> T twice(T x) { return x * LANES; }
        template <class T> T Box<T>::get() { return LANES; }
        [[gnu::used]] inline int kept() { return 3; }
        int both() { return twice(1) + Box<int>().get() + kept(); }""",
        "plain.cpp": MAIN
        % (declarations, "SHOW(both()); SHOW(twice(2)); SHOW(Box<int>().get()); SHOW(kept())"),
    }
    assert Project(tmp_path, files, compiler, ("-O0",)).check() == ""


@pytest.mark.parametrize(
    "flags",
    [("-fuse-ld=lld", "-Wl,--wrap=answer"), ("-fuse-ld=bfd", "-Wl,--defsym=answer=__wrap_answer")],
)
def test_the_linker_redirects_a_call_within_one_source(tmp_path, flags):
    files = {
        "set.c": "int answer(void) { return ISAKIT_ISA[0]; }\nint ask(void) { return answer(); }",
        "plain.c": MAIN % ("int ask(void); int __wrap_answer(void) { return 7; }", "SHOW(ask())"),
    }
    project = Project(tmp_path, files, "gcc", ("-O0",), flags)
    project.check()
    assert project.run("./fat").stdout == "7 "


@pytest.mark.parametrize(
    "flags", [(), ("-fsanitize=kcfi",), ("-fsanitize=function", "-fsanitize-trap=function")]
)
def test_a_stub_has_the_alignment_and_the_type_of_its_function(tmp_path, flags):
    body = """int (*volatile right)(const int*, int) = sum; int x[40] = {5};
    SHOW((long)right % 512); SHOW(right(x, 40)); fflush(0);
    if (count > 1) return ((int (*)(const int*, long))right)(x, 1) != 5;"""
    text = (
        f"{PRINT}__attribute__((aligned(512))) {SUM}int main(int count, char** words) {{ {body} }}"
    )
    if flags:  # Clang aligns the type, and not the entry
        text = text.replace("__attribute__((aligned(512)))", "").replace("512", "1")
    project = Project(tmp_path, {"set.c": text}, "clang-19", ("-O3", *flags))
    project.check()
    assert (project.run("./fat", "wrong", status=None).returncode != 0) == bool(flags)


@pytest.mark.parametrize("size", [1, 7, 100_000])
@pytest.mark.parametrize("optimisation", ["-O0", "-O3"])
def test_an_embedded_file_is_shared_and_stored_once(tmp_path, size, optimisation):
    files = {
        "blob.bin": "x" * (size - 1) + "y",
        "set.c": r"""__asm__(".section .rodata\n.global blob, blob_end\n"
        "blob: .incbin \"blob.bin\"\nblob_end:\n.text");
        int put(const char*);
        int scale(int n) {
          int x[32] = {1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20}; int s = 0;
          for (int i = 0; i < 32; ++i) s += (x[i] + i) * n; return s + put(ISAKIT_ISA); }""",
        "plain.c": MAIN
        % (
            "extern const char blob[], blob_end[]; int scale(int); "
            "int put(const char* s) { return puts(s); }",
            "SHOW(blob_end - blob); SHOW(blob_end[-1]); SHOW(scale(3))",
        ),
    }
    Project(tmp_path, files, "gcc", (optimisation,)).check()
    assert (tmp_path / "set.o").stat().st_size < size + 50_000


@pytest.mark.parametrize("prelinker", ["ld.bfd", "ld.gold", "ld.lld", "mold"])
def test_prelinked_objects_can_be_sealed(tmp_path, prelinker):
    need(prelinker)
    header = "[[gnu::noinline]] inline const char* level() { return ISAKIT_ISA; }\n"
    files = {
        f"set{n}.cpp": f"{header}const char* part{n}() {{ return level(); }}" for n in (1, 2, 3)
    }
    files["plain.cpp"] = MAIN % (
        "const char *part1(), *part2(), *part3();",
        'printf("%s %s %s", part1(), part2(), part3())',
    )
    project = Project(tmp_path, files)
    project.compile()
    project.run(prelinker, "-r", "set1.o", "set2.o", "-o", "sealed.o")
    project.run("objcopy", "--localize-hidden", "sealed.o")
    project.objects = ["sealed.o", "set3.o", "plain.o"]
    for reverse in (False, True):
        project.link(reverse=reverse)
        assert project.run(*emulated("Haswell"), "./fat").stdout.split() == ["x86-64-v3"] * 3


def test_a_program_without_a_c_library_selects_and_obeys_the_cap(tmp_path):
    text = """void _start(void) {
      __asm__ volatile("syscall" : : "a"(60), "D"(ISAKIT_ISA[sizeof ISAKIT_ISA - 2])); }"""
    project = Project(tmp_path, {"set.c": text}, "gcc", link_flags=("-nostdlib", "-static"))
    project.compile()
    project.link()
    project.run(*emulated("Haswell"), "./fat", status=ord("3"))
    project.run("./fat", env={"ISAKIT_MAX_ISA": "sse4"}, status=ord("2"))


@pytest.mark.parametrize("linking", ["-pie", "-static"])
def test_a_program_that_gains_rights_ignores_the_environment(tmp_path, linking):
    text = "#include <unistd.h>\n" + MAIN % (
        "",
        'printf("%d %s", getgid() != getegid(), ISAKIT_ISA)',
    )
    project = Project(tmp_path, {"set.c": text}, "gcc", link_flags=(linking,))
    project.compile()
    project.link()
    project.run("sh", "-c", "chgrp 65534 fat && chmod g+s fat", status=None)
    usual = project.run("./fat").stdout
    if not usual.startswith("1"):
        pytest.skip("set-group-ID has no effect for this user or file system")
    done = project.run("./fat", env={"ISAKIT_MAX_ISA": "x86-64", "ISAKIT_VERBOSE": "1"})
    assert (done.stdout, done.stderr) == (usual, "")


@pytest.mark.parametrize("entry", ["PyInitU_x", "PyModExport_x", "PyModExportU_x"])
def test_every_python_entry_raises_below_the_baseline(tmp_path, entry):
    host = (
        f"void* PyExc_ImportError; void* {entry}(void); "
        f"void PyErr_SetString(void* type, char* text) {{ puts(text); }}"
    )
    project = Project(
        tmp_path,
        {
            "set.c": f'void* {entry}(void) {{ return "module"; }}',
            "host.c": MAIN % (host, f"SHOW({entry}())"),
        },
    )
    project.run(ISACC, "--isas", "avx2", "gcc", "-shared", "-fPIC", "set.c", "-o", "module.so")
    project.run("gcc", "host.c", "./module.so", "-o", "host")
    assert re.fullmatch(
        "isakit: main needs x86-64-v3.*\n0 ", project.run(*emulated("Nehalem"), "./host").stdout
    )


def test_each_variant_has_its_own_probe_and_sframe_does_no_harm(tmp_path):
    text = "#include <sys/sdt.h>\n" + MAIN % (
        SUM,
        "int x[9] = {4}; DTRACE_PROBE(test, here); SHOW(sum(x, 9))",
    )
    project = Project(tmp_path, {"set.c": text}, "gcc", ("-O3", "-Wa,--gsframe"))
    project.check()
    places = re.findall(r"Location: (\w+)", project.run("readelf", "-n", "fat").stdout)
    assert len({int(place, 16) for place in places} - {0}) == len(places) == 4


def test_control_flow_guard_lists_every_stub_whose_address_is_taken(tmp_path):
    need("clang-19", "llvm-readobj-19", "ld.lld")
    text = f"{SUM}static {SUM.replace('sum', 'own')}void* table[] = {{sum, own}};\n"
    text += (
        "struct { int size; char unused[124]; void* functions; long long count; "
        "int flags; } _load_config_used;\n"
    )
    text = text.replace(
        "_load_config_used;",
        "_load_config_used = {152, {0}, __guard_fids_table, (long long)__guard_fids_count, 0x500};",
    )
    project = Project(
        tmp_path,
        {
            "set.c": "extern char __guard_fids_table[], __guard_fids_count[];\n"
            + text
            + "int main(void) { return !table[0]; }"
        },
    )
    clang = ["clang-19", "--target=x86_64-w64-mingw32"]
    project.run(ISACC, *clang, "-O3", "-Xclang", "-cfguard-no-checks", "-c", "set.c")
    folder = project.run(
        "x86_64-w64-mingw32-gcc-posix", "-print-libgcc-file-name"
    ).stdout.rpartition("/")[0]
    project.run(
        *clang,
        "-fuse-ld=lld",
        f"-L{folder}",
        "-mguard=cf",
        "-Wl,--guard-cf",
        "set.o",
        "-o",
        "guarded.exe",
    )
    listed = project.run("llvm-readobj-19", "--coff-load-config", "guarded.exe").stdout.partition(
        "GuardFidTable"
    )[2]
    valid = {int(address, 16) for address in re.findall("0x[0-9A-F]+", listed)}
    symbols = [
        line.split() for line in project.run("llvm-nm-19", "guarded.exe").stdout.splitlines()
    ]
    wanted = [
        int(row[0], 16)
        for row in symbols
        if re.fullmatch(r"sum|own.*stub|\.isakit_start_.*", row[-1])
    ]
    assert len(wanted) == 3 and set(wanted) <= valid

"""Verdicts on files that were not built with isakit. Where it can, qemu confirms them."""

import pytest
from harness import ISACHECK, run, shared
from isacheck.audit.auditing import (
    ADD,
    CALLER,
    DISPATCHER,
    KERNEL,
    SHARED,
    build,
    check,
    crashes,
    only_file,
    verdict,
)

COMPILERS = pytest.mark.parametrize("compiler", ["gcc", "clang-19"])
CPU_TEST = 'int has_avx(void) { return __builtin_cpu_supports("avx"); }\n'


@COMPILERS
@pytest.mark.parametrize("flags", ["-g", "-s", "-s -no-pie", "-s -static", "-O0"])
def test_a_program_built_for_a_newer_cpu(tmp_path, compiler, flags):
    source = ADD + "ADD(work)" + CALLER
    program = build(tmp_path / "app", source, "-mavx2", *flags.split(), compiler=[compiler])
    file = only_file("sandybridge", program)
    assert crashes("SandyBridge", program)
    assert (file["verdict"], file["missing"]) == ("will-crash", ["avx2"])
    assert file["lowest"] == "x86-64-v3"
    assert file["findings"][0]["instruction"].startswith("vpaddd ymm")
    assert not crashes("Haswell", program)
    assert verdict("haswell", program) == ("dispatched" if "-static" in flags else "clean")


def test_a_finding_names_the_place_and_the_path(tmp_path):
    source = ADD + "ADD(inner) __attribute__((noinline)) void work(int* x) { inner(x); ++*x; }"
    program = build(tmp_path / "app", source + CALLER, "-mavx2")
    (finding,) = only_file("sandybridge", program)["findings"]
    assert (finding["file"], finding["function"]) == (str(program), "inner")
    assert finding["calls"][-3:] == ["main", "work", "inner"]
    assert (finding["origin"], finding["feature"]) == ("the program's start", "avx2")
    listing = run("objdump", "-d", program).stdout.splitlines()
    assert any(f" {finding['address'][2:]}:" in line and "vpaddd" in line for line in listing)


def test_code_behind_an_ordinary_branch_is_unguarded(tmp_path):
    source = KERNEL + "int x[16]; KERNEL(work) int main(int count) { if (count > 1) work(x); }"
    program = build(tmp_path / "app", source)
    assert (crashes("Nehalem", program), crashes("Nehalem", program, "go")) == (False, True)
    assert verdict("nehalem", program) == "unguarded"


DISPATCH = {
    "builtin": DISPATCHER,
    "clones": ADD
    + '#define noinline target_clones("avx2", "default")\n'
    + "static ADD(f) void work(int* x) { f(x); }",
    "pointer": KERNEL
    + """static KERNEL(wide) static ADD(plain) static void (*chosen)(int*);
    __attribute__((constructor)) static void choose(void) {
      __builtin_cpu_init(); chosen = __builtin_cpu_supports("avx2") ? wide : plain; }
    void work(int* x) { chosen(x); }""",
    "cached cpuid": KERNEL
    + """#include <cpuid.h>
    static KERNEL(wide) static ADD(plain) static int level;
    __attribute__((constructor)) static void detect(void) {
      unsigned a, b, c, d;
      if (!__get_cpuid(1, &a, &b, &c, &d) || !(c & bit_OSXSAVE)) return;
      __asm__("xgetbv" : "=a"(a), "=d"(d) : "c"(0));
      if ((a & 6) == 6 && __get_cpuid_count(7, 0, &a, &b, &c, &d)) level = b & bit_AVX2; }
    void work(int* x) { if (level) wide(x); else plain(x); }""",
}


@COMPILERS
@pytest.mark.parametrize("style", DISPATCH)
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_sound_dispatch_raises_no_alarm(tmp_path, compiler, style, level):
    program = build(tmp_path / "app", DISPATCH[style] + CALLER, level, "-s", compiler=[compiler])
    assert not crashes("Nehalem", program)
    assert verdict("nehalem", program) == "dispatched"
    library = build(tmp_path / "lib.so", DISPATCH[style], level, *SHARED, "-s", compiler=[compiler])
    assert verdict("nehalem", library) == "dispatched"


def two_objects(tmp_path, compiler, wide, plain, *flags):
    """Hand-made dispatch: one file with -mavx2, linked first, and one that tests the CPU."""
    options = {"compiler": [compiler], "suffix": ".cpp"}
    first = build(tmp_path / "wide.o", wide, "-c", "-mavx2", *flags, **options)
    second = build(tmp_path / "plain.o", plain, "-c", *flags, **options)
    run(compiler, first, second, *flags, "-o", tmp_path / "app")
    return tmp_path / "app"


CHOOSER = """float wide(float); volatile float input = 2;
int main() { input = __builtin_cpu_supports("avx2") ? wide(input) : plain(input); }"""


@pytest.mark.parametrize("compiler", ["g++", "clang++-19"])
@pytest.mark.parametrize("flags", ["-O0", "-O2", "-O2 -s"])
def test_a_static_initialiser_with_avx_will_crash(tmp_path, compiler, flags):
    wide = "extern volatile float input; float scale = input * 3;"
    wide += "float wide(float x) { return x * scale; }"
    plain = "float plain(float x) { return x * 6; }" + CHOOSER
    program = two_objects(tmp_path, compiler, wide, plain, *flags.split())
    file = only_file("nehalem", program)
    assert crashes("Nehalem", program)
    assert (file["verdict"], file["findings"][0]["origin"]) == ("will-crash", "an initialiser")


def test_an_initialiser_behind_its_guard_variable(tmp_path):
    wide = "extern volatile float input; inline float scale = input * 3;"
    wide += "float wide(float x) { return x * scale; }"
    plain = "float plain(float x) { return x * 6; }" + CHOOSER
    program = two_objects(tmp_path, "g++", wide, plain, "-O2")
    assert crashes("Nehalem", program)
    assert verdict("nehalem", program) == "unguarded"


@pytest.mark.parametrize("compiler", ["g++", "clang++-19"])
@pytest.mark.parametrize("flags", ["-O0", "-O2", "-O2 -s"])
@pytest.mark.parametrize("linkage", ["inline", "static"])
def test_an_inline_function_that_leaks_into_the_fallback(tmp_path, compiler, flags, linkage):
    helper = f"__attribute__((noinline)) {linkage} float square(float x) {{ return x * x; }}\n"
    wide = helper + "float wide(float x) { return square(x) + 1; }"
    plain = helper + "__attribute__((noinline)) float plain(float x) { return square(x) + 1; }"
    program = two_objects(tmp_path, compiler, wide, plain + CHOOSER, *flags.split())
    file = only_file("nehalem", program)
    leaks = linkage == "inline"
    assert crashes("Nehalem", program) == leaks
    assert file["verdict"] == ("will-crash" if leaks else "dispatched")
    run(ISACHECK, "--strict", "--cpu", "nehalem", program, status=int(leaks))
    if leaks and "-s" not in flags:
        assert file["findings"][0]["calls"][-2:] == ["plain(float)", "square(float)"]


def test_a_program_that_checks_and_exits_first_is_not_blamed(tmp_path):
    source = KERNEL + "#include <stdlib.h>\nKERNEL(wide)"
    source += 'void work(int* x) { if (!__builtin_cpu_supports("avx2")) exit(0); wide(x); }'
    program = build(tmp_path / "app", source + CALLER)
    assert not crashes("Nehalem", program)
    assert verdict("nehalem", program) == "dispatched"


def test_counting_cores_is_no_cpu_test(tmp_path):
    source = KERNEL + "#include <stdio.h>\nKERNEL(wide)"
    source += 'void work(int* x) { if (fopen("/proc/cpuinfo", "r")) wide(x); }'
    program = build(tmp_path / "app", source + CALLER)
    assert crashes("Nehalem", program)
    assert verdict("nehalem", program) == "unguarded"


def ordinary_functions(count, statement):
    """Busy functions that a table leads to. Each fifth has `statement`."""
    calls = "puts(s); perror(s); remove(s); putenv(s); free(s);"
    bodies = [
        f"static void f{n}(char* s, long* x) {{ {calls} x[{n}] = 1; {'' if n % 5 else statement} }}"
        for n in range(count)
    ]
    table = f"void* table[] = {{{','.join(f'f{n}' for n in range(count))}}};"
    return "#include <stdio.h>\n#include <stdlib.h>\n" + "\n".join([CPU_TEST, *bodies, table])


@pytest.mark.parametrize(
    ("count", "flag", "statement", "lowest"),
    [
        (30, "-mavx", "*(double*)x *= 3;", "x86-64-v2+avx"),
        (250, "-mpopcnt", "*x = __builtin_popcountl(*x);", "x86-64+popcnt"),
    ],
)
def test_a_cpu_test_does_not_excuse_a_flag_on_the_whole_file(
    tmp_path, count, flag, statement, lowest
):
    source = ordinary_functions(count, statement)
    file = only_file(
        "x86-64",
        build(tmp_path / "lib.so", source, *SHARED, "-s", "-O1", "-fno-toplevel-reorder", flag),
    )
    assert (file["verdict"], file["lowest"]) == ("unguarded", lowest)


def test_exported_kernels_beside_their_baseline_twins_are_for_review(tmp_path):
    source = KERNEL + CPU_TEST + "".join(f"KERNEL(a{n}) ADD(b{n})" for n in range(30))
    assert verdict("nehalem", build(tmp_path / "lib.so", source, *SHARED)) == "review"


@pytest.mark.parametrize(
    ("name", "expected"), [("sum", "unguarded"), ("sum_avx2", "review"), ("_ZGVdN8v_f", "review")]
)
def test_an_export_may_warn_of_its_isa_by_name(tmp_path, name, expected):
    library = build(tmp_path / "lib.so", KERNEL + f"KERNEL({name})", *SHARED)
    assert verdict("nehalem", library) == expected


@pytest.mark.parametrize("namespace", ["madrid", "barcelona", "neon", "avx2"])
def test_a_namespace_warns_of_nothing(tmp_path, namespace):
    source = KERNEL + f"namespace {namespace} {{ KERNEL(sum) }}"
    library = build(tmp_path / "lib.so", source, *SHARED, compiler=["g++"], suffix=".cpp")
    assert verdict("nehalem", library) == "unguarded"


def test_a_file_that_cannot_tell_two_cpus_apart_runs_the_same_code_on_both(tmp_path):
    """Its only test is for AVX-512, and that answer is lost."""
    kernels = "".join(f"static ADD(f{n})" for n in range(6))
    source = ADD + kernels + f"void (*table[])(int*) = {{{','.join(f'f{n}' for n in range(6))}}};"
    source += "void work(int* x, int n) { table[n](x); }"
    source += "void ask(int* it) { *it = __builtin_cpu_supports(ASKED); }"
    for asked, expected in ("avx512f", "unguarded"), ("avx2", "dispatched"):
        library = build(
            tmp_path / "lib.so",
            source,
            *SHARED,
            "-s",
            "-mavx2",
            "-fno-ipa-icf",
            f'-DASKED="{asked}"',
        )
        assert verdict("sandybridge", library) == expected


def python_module(*tables):
    rows = ",".join(
        "".join(f'{{"{name}", {f}, 1}},' for name, f in each) + "{0}" for each in tables
    )
    start = '2 * !__builtin_cpu_supports("avx2")' if len(tables) == 2 else "0"
    return f"""struct {{ const char* name; void* f; long flags, doc; }} rows[] = {{{rows}}};
    {CPU_TEST} void* PyInit_m(void) {{ return rows + {start}; }}"""


@pytest.mark.parametrize(
    ("tables", "expected"),
    [
        ([[("add", "a"), ("other", "b")]], "unguarded"),
        ([[("add", "a")], [("add", "b")]], "dispatched"),
    ],
)
def test_python_methods_are_called_unless_each_isa_has_a_table(tmp_path, tables, expected):
    source = KERNEL + "static KERNEL(a) static ADD(b)" + python_module(*tables)
    assert verdict("nehalem", build(tmp_path / "m.so", source, *SHARED, "-s")) == expected


def test_a_thread_is_followed(tmp_path):
    source = KERNEL + "#include <pthread.h>\nstatic KERNEL(wide) void work(int* x) { pthread_t t;"
    source += "pthread_create(&t, 0, (void*)wide, x); pthread_join(t, 0); }"
    program = build(tmp_path / "app", source + CALLER, "-s")
    assert crashes("Nehalem", program)
    assert verdict("nehalem", program) == "will-crash"


@pytest.mark.parametrize("flags", ["-g", "-s -fno-asynchronous-unwind-tables"])
def test_a_case_of_a_switch_is_decoded(tmp_path, flags):
    cases = "".join(f"case {n}: x[{n}] = {n * n}; break;" for n in range(8))
    source = f"""volatile int x[9]; int main(int n) {{ switch (n) {{ {cases}
    case 8: __asm__("vzeroupper"); }} }}"""
    program = build(tmp_path / "app", source, *flags.split())
    assert crashes("Nehalem", program, *"1234567")
    assert verdict("nehalem", program) == "unguarded"


def test_data_between_functions_is_not_taken_for_code(tmp_path):
    source = r"""__asm__(".text\n.globl work\nwork: mov table(%rip), %eax\nret\n"
                         "table: .fill 64, 4, 0xc0fefdc5");"""  # vpaddd, if it were decoded
    assert verdict("x86-64", build(tmp_path / "app", source + CALLER)) == "clean"


def test_bytes_that_do_not_decode_are_not_clean(tmp_path):
    source = 'void work(int* x) { __asm__(".byte 0x06"); }'
    file = only_file("x86-64-v4", build(tmp_path / "app", source + CALLER))
    assert (file["verdict"], file["findings"][0]["feature"]) == ("review", "unknown")


def test_lzcnt_gives_wrong_values_rather_than_a_crash(tmp_path):
    source = "__attribute__((noinline)) void work(int* x) { *x = __builtin_clz(*x); }"
    file = only_file("nehalem", build(tmp_path / "app", source + CALLER, "-mlzcnt"))
    assert (file["verdict"], file["missing"]) == ("unguarded", ["lzcnt"])


def test_an_isa_note_refuses(tmp_path):
    program = build(tmp_path / "app", "int main(void) {}", "-Wl,-z,x86-64-v3")
    assert (verdict("nehalem", program), verdict("haswell", program)) == ("refuses", "clean")


def test_a_file_without_section_headers_gets_the_same_verdict(tmp_path):
    for source, expected in (KERNEL + "KERNEL(work)", "will-crash"), (DISPATCHER, "dispatched"):
        program = build(tmp_path / "app", source + CALLER)
        header = bytearray(program.read_bytes())
        header[0x28:0x30], header[0x3C:0x40] = bytes(8), bytes(4)
        program.write_bytes(header)
        assert verdict("nehalem", program) == expected


def test_objects_and_static_libraries(tmp_path):
    wide = build(tmp_path / "wide.o", ADD + "ADD(wide)", "-c", "-mavx2")
    source = 'void wide(int*); void work(int* x) { if (__builtin_cpu_supports("avx2")) wide(x); }'
    guard = build(tmp_path / "guard.o", source, "-c")
    run("ar", "rc", tmp_path / "bare.a", wide)
    run("ar", "rc", tmp_path / "guarded.a", wide, guard)
    assert verdict("nehalem", wide) == "unguarded"
    assert verdict("nehalem", tmp_path / "guarded.a") == "dispatched"
    (finding,) = only_file("nehalem", tmp_path / "bare.a")["findings"]
    assert finding["file"] == f"{tmp_path}/bare.a/wide.o"


def test_nothing_is_executed(tmp_path):
    source = '#include <stdio.h>\n__attribute__((constructor)) void f(void) { fopen("ran", "w"); }'
    library = build(tmp_path / "lib.so", source, *SHARED)
    program = build(tmp_path / "app", "int main(void) {}", "-Wl,--no-as-needed", library)
    check("x86-64", program, library, cwd=tmp_path)
    assert not (tmp_path / "ran").exists()
    run(program, cwd=tmp_path)
    assert (tmp_path / "ran").exists()


def test_the_systems_own_dispatch_passes():
    libraries = [
        f"/usr/lib/x86_64-linux-gnu/lib{name}" for name in ("c.so.6", "m.so.6", "zstd.so.1")
    ]
    libc, *others = check("x86-64", *libraries)["files"]
    assert {finding["feature"] for finding in libc["findings"]} <= {"pku"}  # pkey_get has no test
    assert [file["verdict"] for file in others] == ["dispatched"] * 2


def test_debians_packages_are_scored_well(tmp_path):
    script = shared("audit/score")
    if run("apt-get", "-qq", "download", "libzstd1", cwd=tmp_path, status=None).returncode != 0:
        pytest.skip("apt-get cannot download packages here")
    run("python3", script, "--isacheck", ISACHECK, "--cache", tmp_path, timeout=1100)


@pytest.mark.parametrize(("tested", "expected"), [("avx2", "dispatched"), ("sse3", "will-crash")])
def test_an_assertion_about_the_cpu_guards_what_follows(tmp_path, tested, expected):
    source = KERNEL + "static KERNEL(wide) int x[16];"
    source += f'int main(void) {{ if (!__builtin_cpu_supports("{tested}")) __builtin_trap();'
    source += "wide(x); }"
    assert verdict("nehalem", build(tmp_path / "app", source)) == expected

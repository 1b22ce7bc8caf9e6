"""A project that gives -m flags to some sources keeps every path of its ordinary build."""

import pytest
from harness import ISACC, emulated, glibc_levels, need, run

COMPILERS = ["gcc", "clang-19"]
AES = """#include <wmmintrin.h>
static int round_of(int x) {
  return _mm_cvtsi128_si32(_mm_aesenc_si128(_mm_set1_epi32(x), _mm_set1_epi32(3)));
}
"""
CALLER = """#include <stdio.h>
int kernel(int);
int main(int count, char** words) { puts("started"); fflush(stdout);
  printf("%d\\n", kernel(count)); }
"""


def build(compiler, sources, launcher=(ISACC,), output="fat"):
    """`sources` has each one's flags after its name. Returns what the build said."""
    need(compiler)
    said, objects = "", []
    for name, *flags in map(str.split, sources):
        objects.append(f"{len(objects)}.o")
        said += run(*launcher, compiler, "-O2", *flags, "-c", name, "-o", objects[-1]).stderr
    return said + run(compiler, *objects, "-o", output).stderr


def on(cpu, program="./fat", **options):
    return run(*emulated(cpu), program, **options)


def check_as_ordinary(compiler, sources, cpus):
    build(compiler, sources, (), "ordinary")
    said = build(compiler, sources)
    outputs = {cpu: on(cpu, "./ordinary").stdout for cpu in cpus}
    assert {cpu: on(cpu).stdout for cpu in cpus} == outputs
    assert len(set(outputs.values())) > 1, "the CPUs take the same path"
    for level in glibc_levels():
        assert run("./fat", env={"ISAKIT_MAX_ISA": level}).stdout == run("./ordinary").stdout
    return said


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize("mode", [["-c"], [], ["-S"], ["-E"], ["-fsyntax-only"]], ids=str)
def test_probes_answer_as_without_isacc(write, compiler, mode):
    need(compiler)
    write(
        empty_c="int main(void) { return 0; }",
        macro_c="#ifndef __AVX2__\n#error no\n#endif\nint main(void) { return 0; }",
        aes_c=AES + "int main(int count, char** words) { return round_of(count); }",
    )
    probes = [
        "empty.c -mavx2",
        "empty.c -march=bogus",
        "empty.c -mavx512nothing",
        "macro.c -mavx2",
        "macro.c -msse4.2",
        "macro.c",
        "aes.c -maes",
        "aes.c -mpclmul",
    ]

    def answers(*launcher):
        commands = [[*launcher, compiler, *mode, *probe.split(), "-o", "out"] for probe in probes]
        return [run(*command, status=None).returncode == 0 for command in commands]

    ordinary = answers()
    assert answers(ISACC) == ordinary and set(ordinary) == {True, False}


def test_a_probe_of_a_flag_hears_nothing(write):
    write(empty_c="int main(void) { return 0; }")
    assert run(ISACC, "gcc", "-mavx2", "-c", "empty.c").stderr == ""


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize("options", [[], ["--hold", "kernel.c"]], ids=["dispatched", "held"])
def test_a_source_that_needs_a_flag_refuses_only_when_called(write, compiler, options):
    write(kernel_c=AES + "int kernel(int x) { return round_of(x); }", main_c=CALLER)
    sources = ["kernel.c -maes", "main.c"]
    build(compiler, sources, (), "ordinary")
    build(compiler, sources, (ISACC, *options))
    assert on("Westmere").stdout == on("Westmere", "./ordinary").stdout
    refused = on("Nehalem", status=126)
    assert refused.stdout == "started\n" and "aes" in refused.stderr


def test_it_lends_no_inline_function_and_runs_no_initialiser(write):
    write(
        shared_h="[[gnu::noinline]] inline float scaled(float x) { return x * 2.5f; }",
        fast_cpp="""#include <immintrin.h>
            #include "shared.h"
            volatile float seed = 2;
            static float start = scaled(seed);
            float fast(float x) { return _mm256_cvtss_f32(_mm256_set1_ps(scaled(x) + start)); }""",
        main_cpp="""#include <cstdio>
            #include "shared.h"
            float fast(float);
            int main(int count, char**) {
              std::printf("%g", __builtin_cpu_supports("avx2") ? fast(count) : scaled(count));
            }""",
    )
    run(ISACC, "g++", "-O2", "-mavx2", "-c", "fast.cpp")
    run("g++", "-O2", "fast.o", "main.cpp", "-o", "fat")
    assert (on("Haswell").stdout, on("x86-64").stdout) == ("7.5", "2.5")


@pytest.mark.parametrize("compiler", COMPILERS)
def test_a_source_that_is_compiled_under_two_names(write, compiler):
    write(
        twice_c="""#if __SSE4_1__
            const char* with_sse41(void) { return "new"; }
            #else
            const char* with_sse2(void) { return "old"; }
            #endif""",
        main_c="""#include <stdio.h>
            const char *with_sse41(void), *with_sse2(void);
            int main(void) {
              puts(__builtin_cpu_supports("sse4.1") ? with_sse41() : with_sse2()); }""",
    )
    sources = ["twice.c -msse4.1", "twice.c -mno-sse4.1", "main.c -msse4.1"]
    check_as_ordinary(compiler, sources, ["x86-64", "Penryn", "Haswell"])


@pytest.mark.parametrize("compiler", COMPILERS)
def test_a_function_that_low_variants_lack_serves_the_projects_chooser(write, compiler):
    write(
        paths_c="""int calls;
            int plain(void) { return ++calls; }
            #if __AVX2__
            int wide(void) { return 100 + ++calls; }
            #endif""",
        main_c="""#include <stdio.h>
            int plain(void), wide(void);
            int main(void) {
              plain();
              printf("%d", __builtin_cpu_supports("avx2") ? wide() : plain());
            }""",
    )
    # Without FMA a CPU has AVX2, and is still x86-64-v2.
    check_as_ordinary(compiler, ["paths.c -mavx2", "main.c"], ["Nehalem", "Haswell,-fma"])


@pytest.mark.parametrize("compiler", COMPILERS)
def test_a_path_for_a_feature_in_no_level_is_kept(write, compiler):
    write(
        kernel_c=f"""#if __AES__
            {AES}
            int kernel(int x) {{ return round_of(x); }}
            #else
            int kernel(int x) {{ return -x; }}
            #endif""",
        main_c=CALLER,
    )
    sources = ["kernel.c -maes", "main.c"]
    build(compiler, sources, (), "ordinary")
    assert "left out" not in build(compiler, sources)
    for cpu in ("Westmere", "Haswell"):
        assert on(cpu).stdout == on(cpu, "./ordinary").stdout
    assert on("Haswell,-aes").stdout == on("x86-64").stdout == "started\n-1\n"


@pytest.mark.parametrize("compiler", COMPILERS)
def test_a_chooser_that_needs_a_flag_to_ask_runs_everywhere(write, compiler):
    write(
        kernel_c="""#include <cpuid.h>
            #include <immintrin.h>
            int kernel(int leaf) {
              unsigned a, b, c, d;
              __cpuid(leaf, a, b, c, d);
              return c & bit_OSXSAVE ? (int)_xgetbv(0) & 6 : -1;
            }""",
        main_c=CALLER,
    )
    said = check_as_ordinary(compiler, ["kernel.c -mxsave", "main.c"], ["x86-64", "Haswell"])
    assert said == ""


CHOOSER = """#include <stdio.h>
int fast(void);
void set_bias(int);
int main(void) { set_bias(100); printf("%d", __builtin_cpu_supports("FEATURE") ? fast() : -1); }
"""
UNDER_IF = {
    "a dummy in its place": "#if MACRO\nint fast(void) { return 42; }\n#else\n"
    "int fast(void) { return 0; }\n#endif\nvoid set_bias(int x) {}",
    "a static that others write": "static int bias;\nvoid set_bias(int x) { bias = x; }\n"
    "#if MACRO\nint fast(void) { return 42 + bias; }\n#endif",
    "an initialiser": "void set_bias(int x) {}\nint start;\n#if MACRO\n"
    "__attribute__((constructor)) static void prepare(void) "
    "{ start = *(volatile int*)&start + 42; }\n"
    "int fast(void) { return start; }\n#endif",
}


@pytest.mark.parametrize("shape", UNDER_IF)
@pytest.mark.parametrize(
    ("feature", "more", "cpu"),
    [
        ("sse4.1", "-march=native", "Penryn"),
        ("avx", "", "SandyBridge"),
        ("avx2", "", "Haswell,-fma"),
    ],
)
def test_a_cpu_with_the_feature_but_not_its_level_runs_that_code(write, shape, feature, more, cpu):
    macro = f"__{feature.upper().replace('.', '_')}__"
    write(
        fast_c=UNDER_IF[shape].replace("MACRO", macro), main_c=CHOOSER.replace("FEATURE", feature)
    )
    build("gcc", [f"fast.c -m{feature}", "main.c"], (), "ordinary")
    build("gcc", [f"fast.c {more} -m{feature}", "main.c"])
    assert on(cpu).stdout == on(cpu, "./ordinary").stdout != "-1"
    assert on("x86-64").stdout == "-1"
    if shape != "a dummy in its place":
        capped = on(cpu, env={"ISAKIT_MAX_ISA": "x86-64"}, status=None)
        assert capped.stdout == "" and "fast" in capped.stderr


def test_sources_with_equal_flags_agree_on_every_cpu(write):
    write(
        hash_h="#if __AES__\n#define SEED 1\n#else\n#define SEED 2\n#endif\n",
        kernel_c='#include "hash.h"\n#if __SHA__\nstatic int unused;\n#endif\n'
        "int kernel(void) { return SEED; }",
        main_c='#include <stdio.h>\n#include "hash.h"\nint kernel(void);\n'
        'int main(void) { printf("%d%d", SEED, kernel()); }',
    )
    build("gcc", ["kernel.c -maes -msha", "main.c -maes -msha"])
    assert [on(cpu).stdout for cpu in ("Nehalem", "Westmere", "Haswell")] == ["22", "11", "11"]


def test_a_held_source_is_told_of_the_code_that_it_loses(write):
    write(
        a_c="#if __AVX2__\nint wide(void) { return 1; }\n#endif",
        b_c="int plain(void) { return 1; }",
    )
    said = run(ISACC, "--hold", "*", "gcc", "-mavx2", "-c", "b.c", "a.c").stderr
    assert "a.c has code for -mavx2" in said and "b.c has" not in said


def test_a_set_of_its_own_is_told_how_it_differs(write):
    write(
        lanes_h="#if __AVX2__\n#define LANES 8\n#else\n#define LANES 4\n#endif\n",
        a_cpp=AES + '#include "lanes.h"\nint size = round_of(LANES);',
        b_cpp=AES + '#include <iostream>\n#include "lanes.h"\nint calls;\n'
        "int b() { return round_of(++calls); }",
    )
    said = run(ISACC, "g++", "-maes", "-c", "a.cpp").stderr
    assert "expands 'LANES'" in said and "'size' may stay zero" in said
    assert run(ISACC, "g++", "-maes", "-c", "b.cpp").stderr == ""


def test_a_cpus_name_as_a_flag_asks_for_nothing_that_machines_hide(write):
    write(kernel_c=AES + "int kernel(int x) { return round_of(x); }", main_c=CALLER)
    build("gcc", ["kernel.c -march=skylake", "main.c"])
    on("Broadwell,-rdseed")
    on("Westmere", status=126)


def test_a_chooser_that_cannot_run_everywhere_gets_a_note(write):
    write(
        kernel_c="""#include <immintrin.h>
            int kernel(int x) {
              return __builtin_cpu_supports("avx") ? _mm256_movemask_ps(_mm256_set1_ps(x)) : 0;
            }"""
    )
    assert "move it to a source without" in run(ISACC, "gcc", "-mavx", "-c", "kernel.c").stderr


def test_a_word_in_a_comment_opens_no_gate(write):
    kernel = "// Call cpuid first.\nint kernel(int x) { return round_of(x); }"
    write(kernel_c=AES + kernel, main_c=CALLER)
    build("gcc", ["kernel.c -maes", "main.c"])
    on("Nehalem", status=126)


@pytest.mark.parametrize("flags", ["-march=native -mavx2", "-mavx2 -mfma", "-march=haswell"])
def test_flags_for_a_whole_build_pin_nothing(write, flags):
    write(main_c="#include <stdio.h>\nint main(void) { puts(ISAKIT_ISA); }")
    build("gcc", [f"main.c {flags}"])
    for level in ("x86-64", "x86-64-v2", "x86-64-v3"):
        assert on(level).stdout == f"{level}\n"


@pytest.mark.parametrize("feature", ["sse4.1", "aes"])
def test_the_advice_for_a_source_that_the_baseline_cannot_compile_works(write, feature):
    least = """#include <smmintrin.h>
        static int round_of(int x) {
          return _mm_extract_epi32(_mm_cvtepi8_epi32(_mm_set1_epi32(x)), 0); }
        """
    kernel = (AES if feature == "aes" else least) + "int kernel(int x) { return round_of(x); }"
    write(kernel_c=kernel, main_c=CALLER)
    advice = run(ISACC, "gcc", "-O2", "-c", "kernel.c", status=1).stderr.splitlines()[-1]
    assert "--keep" not in advice
    isas = advice.split("--isas ")[1].split(";")[0]
    flags = advice.split("give this source ")[1].split(",")[0]
    for launcher, more in [((ISACC, "--isas", isas), ""), ((ISACC,), flags)]:
        build("gcc", [f"kernel.c {more}", "main.c"], launcher)
        on("Haswell")
        on("x86-64", status=126)

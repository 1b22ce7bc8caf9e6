"""Which way CPU tests go. ISAKIT_EXHAUSTIVE=1 tries every style with every build, not a sample."""

import os
import random
from dataclasses import dataclass

import pytest
from harness import ISACHECK, need, run
from isacheck.audit import dispatch_styles as styles
from isacheck.audit.auditing import SHARED, build, crashes, only_file, verdict

ARM_QEMU = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", "-cpu", "cortex-a53"]


@dataclass(frozen=True)
class Platform:
    compiler: tuple
    tests: list
    kernel: str = styles.X86_KERNEL
    cpu: str = "sandybridge"  # passes the weak test, and lacks what the kernel needs
    newer: str = "haswell"
    emulator: object = "SandyBridge"
    finding: tuple = (["avx"], "avx2")

    def build(self, path, flags, test, style, main=styles.MAIN):
        instruction = self.kernel.split("{")[1].split(";")[0]
        parts = [
            styles.COMMON,
            self.kernel,
            self.tests[test],
            style,
            f"#define KERNEL {instruction}",
            main,
        ]
        need(self.compiler[0])
        return build(path, "\n".join(parts), *flags.split(), compiler=self.compiler)


ARM = {"kernel": styles.ARM_KERNEL, "cpu": "cortex-a53", "newer": "neoverse-n1"}
ARM |= {"emulator": ARM_QEMU, "finding": (["crc"], "dotprod")}
PLATFORMS = {
    "gcc builtin": Platform(("gcc",), styles.BUILTIN),
    "gcc cpuid": Platform(("gcc",), styles.CPUID),
    "clang builtin": Platform(("clang-19",), styles.BUILTIN),
    "clang cpuid": Platform(("clang-19",), styles.CPUID),
    "mingw": Platform(("x86_64-w64-mingw32-gcc",), styles.WINDOWS, emulator=None),
    "mingw cpuid": Platform(("x86_64-w64-mingw32-gcc",), styles.CPUID, emulator=None),
    "gcc arm": Platform(("aarch64-linux-gnu-gcc",), styles.HWCAP, **ARM),
    "clang arm": Platform(("clang-19", "--target=aarch64-linux-gnu"), styles.HWCAP, **ARM),
}
FLAGS = ["-O0 -s", "-O1", "-O2 -s", "-O3 -s -fno-pie -no-pie", "-Os -s"]


def sample(names):
    builds = [(platform, flags) for platform in PLATFORMS for flags in FLAGS]
    count = len(builds) if os.environ.get("ISAKIT_EXHAUSTIVE") else 2
    return [(name, *each) for name in names for each in random.Random(name).sample(builds, count)]


@pytest.mark.parametrize(("style", "where", "flags"), sample(styles.FOLLOWED))
def test_a_test_is_followed(tmp_path, style, where, flags):
    platform, source = PLATFORMS[where], styles.FOLLOWED[style]
    sound = platform.build(tmp_path / "sound.exe", flags, 0, source)
    weak = platform.build(tmp_path / "weak.exe", flags, 1, source)
    stray = platform.build(tmp_path / "stray.exe", flags, 0, source, styles.MAIN_WITH_STRAY)
    if platform.emulator:
        outcomes = [crashes(platform.emulator, each) for each in (sound, weak, stray)]
        assert outcomes == [False, True, True]

    file = only_file(platform.cpu, sound)
    assert (file["verdict"], file["evaluated"]) == ("dispatched", True), file["notes"]
    file = only_file(platform.cpu, weak)
    assert file["verdict"] in ("unguarded", "will-crash"), file["notes"]
    assert (file["findings"][0]["tests"], file["findings"][0]["feature"]) == platform.finding
    assert verdict(platform.newer, weak) == "clean"
    file = only_file(platform.cpu, stray)
    assert (file["verdict"], file["functions"], file["findings"][0]["tests"]) == (
        "unguarded",
        1,
        [],
    )


@pytest.mark.parametrize(("style", "where", "flags"), sample(styles.LOST))
def test_a_test_that_is_lost_raises_no_alarm(tmp_path, style, where, flags):
    platform = PLATFORMS[where]
    program = platform.build(tmp_path / "app.exe", flags, 0, styles.LOST[style])
    assert not platform.emulator or not crashes(platform.emulator, program)
    assert verdict(platform.cpu, program) == "dispatched"


def x86(tmp_path, test, style, flags="-O2", **options):
    return PLATFORMS["gcc builtin"].build(tmp_path / "app", flags, test, style, **options)


def test_the_report_names_the_test_and_the_instruction(tmp_path):
    program = x86(tmp_path, 1, styles.FOLLOWED["direct"])
    text = run(ISACHECK, "--cpu", "sandybridge", program, status=1).stdout
    assert "tests avx, runs avx2" in text
    assert "It tests avx, but then runs avx2 in 1 function." in text
    assert "The lowest CPU that will do: x86-64-v3" in text
    assert verdict("nehalem", program) == "dispatched"


def test_the_report_says_where_an_answer_was_lost(tmp_path):
    program = x86(tmp_path, 0, styles.LOST["flag in a context"])
    assert only_file("nehalem", program)["evaluated"] is False
    text = " ".join(run(ISACHECK, "--cpu", "nehalem", program).stdout.split())
    assert "could be evaluated: 'set_up' stores an answer" in text


def test_a_detection_that_this_cpu_never_runs_sets_nothing(tmp_path):
    style = """static int level;
    APART void refine(void) { level = __builtin_cpu_supports("avx512f") ? 3 : 2; }
    START { if (HAS()) refine(); }
    void work(int* x) { if (level == 2) wide(x); else plain(x); }"""
    program = x86(tmp_path, 0, style)
    assert not crashes("SandyBridge", program)
    assert verdict("sandybridge", program) == "dispatched"


def test_a_test_of_the_model_stays_undecided(tmp_path):
    style = 'void work(int* x) { if (__builtin_cpu_is("haswell")) wide(x); else plain(x); }'
    assert verdict("sandybridge", x86(tmp_path, 0, style)) == "dispatched"


IFUNC = """static void* choose(void) { return HAS() ? wide : plain; }
void work(int*) __attribute__((ifunc("choose")));"""


@pytest.mark.parametrize("flags", ["-O0", "-O2 -s", "-O2 -s -static"])
def test_an_ifunc_counts_where_it_is_called(tmp_path, flags):
    assert verdict("sandybridge", x86(tmp_path, 0, IFUNC, flags)) == "dispatched"
    weak = x86(tmp_path, 1, IFUNC, flags)
    assert crashes("SandyBridge", weak)
    assert only_file("sandybridge", weak)["findings"][0]["tests"] == ["avx"]


@pytest.mark.parametrize(("bit", "expected"), [(20, "dispatched"), (7, "will-crash")])
def test_an_arm_resolver_is_handed_the_features(tmp_path, bit, expected):
    style = IFUNC.replace("(void)", "(unsigned long caps)").replace("HAS()", f"caps >> {bit} & 1")
    program = PLATFORMS["gcc arm"].build(tmp_path / "app", "-O2 -s", 0, style)
    assert crashes(ARM_QEMU, program) == (bit == 7)
    assert verdict("cortex-a53", program) == expected


@pytest.mark.parametrize("where", ["gcc builtin", "gcc arm"])
@pytest.mark.parametrize("strip", ["-g", "-s"])
def test_a_static_c_library_excuses_nothing(tmp_path, where, strip):
    platform, flags = PLATFORMS[where], f"-O2 -static {strip}"
    style = "void work(int* x) { plain(x); }"
    stray = platform.build(tmp_path / "stray", flags, 0, style, styles.MAIN_WITH_STRAY)
    sound = platform.build(tmp_path / "sound", flags, 0, styles.FOLLOWED["getter"])
    assert (crashes(platform.emulator, stray), crashes(platform.emulator, sound)) == (True, False)
    assert [verdict(platform.cpu, each) for each in (stray, sound)] == ["unguarded", "dispatched"]


@pytest.mark.parametrize("flags", ["-O2 -s", "-O2 -s -static"])
def test_glibcs_own_interface_is_a_test(tmp_path, flags):
    style = "#include <sys/platform/x86.h>\n#undef HAS\n#define HAS() CPU_FEATURE_ACTIVE(AVX2)\n"
    program = x86(tmp_path, 0, style + styles.FOLLOWED["getter"], flags)
    assert not crashes("SandyBridge", program)
    assert verdict("sandybridge", program) == "dispatched"


def test_glibcs_own_interface_is_evaluated(tmp_path):
    style = "#include <sys/platform/x86.h>\n#undef HAS\n#define HAS() CPU_FEATURE_ACTIVE(AVX)\n"
    program = x86(tmp_path, 0, style + styles.FOLLOWED["getter"], "-O2 -s")
    assert crashes("SandyBridge", program)
    assert [verdict(cpu, program) for cpu in ("nehalem", "sandybridge")] == [
        "dispatched",
        "will-crash",
    ]


def test_a_detection_that_nothing_calls_sets_nothing(tmp_path):
    style = """int fast = 1; void set_up(void) { fast = HAS(); }
    void work(int* x) { if (fast) wide(x); else plain(x); }"""
    program = x86(tmp_path, 0, style, "-O2 -s")
    assert crashes("SandyBridge", program)
    assert verdict("sandybridge", program) == "unguarded"


def test_an_answer_may_be_a_threads_argument(tmp_path):
    style = """#include <pthread.h>
    int own[16]; static void* body(void* fast) { if (fast) wide(own); else plain(own); return 0; }
    void work(int* x) {
      pthread_t t; pthread_create(&t, 0, body, (void*)(long)HAS()); pthread_join(t, 0); }"""
    program = x86(tmp_path, 0, style, "-O2 -s")
    assert not crashes("SandyBridge", program)
    assert verdict("sandybridge", program) == "dispatched"


def test_an_open_test_is_named_in_a_note(tmp_path):
    style = 'void work(int* x) { if (__builtin_cpu_is("haswell")) wide(x); else plain(x); }'
    file = only_file("sandybridge", x86(tmp_path, 0, style, "-O1"))
    assert (file["verdict"], file["evaluated"]) == ("dispatched", False)
    assert "'wide' lies behind one whose outcome is not known" in file["notes"][0]


def test_a_librarys_answer_leaves_its_caller_dispatched_and_not_clean(tmp_path):
    parts = "int has(void) { return HAS(); } void dot_avx2(int* x) { wide(x); }"
    library = x86(tmp_path, 0, parts, "-O2 " + " ".join(SHARED), main="")
    main = "int has(void), x[16]; void dot_avx2(int*); int main(void) { if (has()) dot_avx2(x); }"
    file = only_file("sandybridge", build(tmp_path / "caller", main, library))
    assert (file["verdict"], file["evaluated"]) == ("dispatched", False)


@pytest.mark.parametrize("style", ["direct", "pointer", "once"])
def test_a_library_is_judged_from_its_public_functions(tmp_path, style):
    flags, source = "-O2 -s " + " ".join(SHARED), styles.FOLLOWED[style]
    assert verdict("sandybridge", x86(tmp_path, 0, source, flags, main="")) == "dispatched"
    assert verdict("sandybridge", x86(tmp_path, 1, source, flags, main="")) == "unguarded"


VIRTUAL = """struct Filter { virtual void apply(int*) = 0; };
struct Wide : Filter { void apply(int* x) override { wide(x); x[1] = x[2]; } };
struct Plain : Filter { void apply(int* x) override { plain(x); x[1] = x[2]; } };
Filter* volatile filter;
APART Filter* make() { return %s; }
void work(int* x) { HAS() ? wide(x) : plain(x); filter = make(); filter->apply(x); }"""


@pytest.mark.parametrize("compiler", ["g++", "clang++-19"])
@pytest.mark.parametrize(
    ("choice", "is_sound"), [("new Wide", False), ("HAS() ? (Filter*)new Wide : new Plain", True)]
)
def test_a_class_counts_where_it_is_made(tmp_path, compiler, choice, is_sound):
    platform = Platform((compiler, "-xc++"), styles.BUILTIN)
    program = platform.build(tmp_path / "app", "-O2 -s", 0, VIRTUAL % choice)
    assert crashes("SandyBridge", program) != is_sound
    run(ISACHECK, "--strict", "--cpu", "sandybridge", program, status=0 if is_sound else 1)


@pytest.mark.parametrize(
    ("compiler", "flags"), [("g++", "-O2 -s"), ("clang++-19", "-O2"), ("g++", "-O0")]
)
def test_a_class_that_a_weak_test_chooses_runs(tmp_path, compiler, flags):
    source = (
        VIRTUAL.replace("HAS() ? wide(x) : plain(x); ", "")
        % "HAS() ? (Filter*)new Wide : new Plain"
    )
    program = Platform((compiler, "-xc++"), styles.CPUID).build(tmp_path / "app", flags, 1, source)
    assert crashes("SandyBridge", program)
    assert [verdict(cpu, program) for cpu in ("nehalem", "sandybridge")] == [
        "dispatched",
        "unguarded",
    ]

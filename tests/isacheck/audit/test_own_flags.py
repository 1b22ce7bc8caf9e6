"""Sets that are built with a project's own flags, and refuse only a call."""

from dataclasses import dataclass

import pytest
from harness import ISACC, ISACHECK, ISAPACK, emulated, need, run
from isacheck.audit.auditing import SHARED, build, by_name, check, only_file, verdict

HEAD = "int wide(int); int plain(int); int has_wide(void);\n"
NEEDY = """
#if !(__AVX2__ || __ARM_FEATURE_DOTPROD)
#error this source needs its flag
#endif
static int step;
__attribute__((constructor)) static void start(void) { step = 1; }
__attribute__((destructor)) static void stop(void) { step = 0; }
int wide(int x) { return x - step; }
"""
# Its variants below AVX2 lack `wide`, so calls there go to a copy that has the flag.
UNEVEN = """
#if __AVX2__ || __ARM_FEATURE_DOTPROD
int wide(int x) { return x - 1; }
#endif
int other(int x) { return x; }
"""
TEST = """
#if __aarch64__
#include <sys/auxv.h>
int has_wide(void) { return (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0; }
#else
int has_wide(void) { return __builtin_cpu_supports("avx2"); }
#endif
"""


def main(body):
    return f"int main(int count, char** words) {{ {body} }}\n"


@dataclass(frozen=True)
class Way:
    compiler: str = "gcc"
    link: str = "-pie"
    flag: str = "-mavx2"
    low: str = "x86-64"
    high: str = "x86-64-v3"

    def compile(self, output, source, *flags):
        need(self.compiler)
        words = [ISACC, "--isas", f"{self.low},{self.high}", self.compiler]
        return build(output, HEAD + source, *flags, compiler=words)

    def kernel(self, folder, source):
        return self.compile(folder / "kernel.o", source, self.flag, "-c", "-fPIC")


GCC = Way()
WAYS = {
    "gcc": GCC,
    "stripped": Way("clang-19", "-s"),
    "arm": Way(
        "aarch64-linux-gnu-gcc", "-s", "-march=armv8.2-a+dotprod", "aarch64", "aarch64+dotprod"
    ),
    "windows": Way("x86_64-w64-mingw32-gcc", "-O2"),
}
# The verdict on the oldest CPU, and the status of a run there.
CALLERS = {
    "no call": ("verified", 0, main("return 0;")),
    "higher variants call": (
        "verified",
        0,
        main("\n#if __AVX2__ || __ARM_FEATURE_DOTPROD\nreturn wide(count);\n#endif\n"),
    ),
    "tested": ("dispatched", 0, main("return has_wide() ? wide(count) : 0;")),
    "untested": ("refuses", 126, main("return wide(count);")),
    "beside a test": ("refuses", 126, main("int x = wide(count); return has_wide() ? x : 0;")),
    "initialiser": (
        "refuses",
        126,
        "__attribute__((constructor)) static void early(void) { wide(1); }" + main("return 0;"),
    ),
    "table": ("review", 126, "int (*all[])(int) = {0, wide};" + main("return all[count](1);")),
}


@pytest.mark.parametrize("kernel", [NEEDY, UNEVEN], ids=["own set", "stand-in"])
@pytest.mark.parametrize("name", WAYS)
def test_the_verdict_follows_the_calls(tmp_path, name, kernel):
    way = WAYS[name]
    parts = [way.kernel(tmp_path, kernel)]
    test = way.compile(tmp_path / "test.o", TEST, "-c")
    for case, (expected, status, source) in CALLERS.items():
        if name != "gcc" and case not in ("higher variants call", "tested", "untested"):
            continue
        more = [test] if "has_wide" in source else []
        program = way.compile(tmp_path / "main.exe", source, *parts, *more, way.link)
        file = only_file(way.low, program)
        assert file["verdict"] == expected, (case, file)
        assert [each["selected"] for each in file["sets"] if each.get("on_call")] == [None]
        assert verdict(way.high, program) == "verified", case
        if name in ("gcc", "stripped"):
            run(*emulated(way.low), program, status=status)


@pytest.mark.parametrize("kernel", [NEEDY, UNEVEN], ids=["own set", "stand-in"])
def test_the_report_names_the_call(tmp_path, kernel):
    program = GCC.compile(tmp_path / "main", CALLERS["untested"][2], GCC.kernel(tmp_path, kernel))
    file = only_file("x86-64-v2", program)
    (finding,) = file["findings"]
    assert (finding["function"], finding["calls"][-1]) == ("wide", "wide")
    assert finding["calls"][0].startswith("main") and "compiled only for" in finding["instruction"]
    assert "avx2" in file["missing"] and file["lowest"] == "x86-64-v3"
    assert file["sets"][0].keys() | file["sets"][1].keys() == {
        "name",
        "isas",
        "selected",
        "bytes",
        "on_call",
    }
    text = " ".join(run(ISACHECK, "--cpu", "x86-64", program, status=1).stdout.split())
    assert "when it calls code that was built with its own flags" in text
    assert "Set 'main -mavx2' has x86-64+avx2; only a call into it is refused" in text
    assert "Test the CPU before each such call" in text


def test_main_in_such_a_set(tmp_path):
    program = GCC.compile(tmp_path / "main", NEEDY + main("return wide(1);"), "-mavx2")
    run(*emulated("x86-64"), program, status=126)
    assert verdict("x86-64", program) == "refuses"


def test_a_python_module_in_such_a_set(tmp_path):
    source = NEEDY + "void* PyInit_fast(void) { return 0; }"
    assert (
        verdict("x86-64", GCC.compile(tmp_path / "fast.so", source, "-mavx2", *SHARED)) == "refuses"
    )


@pytest.mark.parametrize(
    ("kernel", "alone"), [(NEEDY, "review"), (UNEVEN, "verified")], ids=["own set", "stand-in"]
)
def test_a_library_and_its_users(tmp_path, kernel, alone):
    part = GCC.kernel(tmp_path, kernel)
    library = GCC.compile(tmp_path / "libk.so", "int plain(int x) { return x - 1; }", part, *SHARED)
    file = only_file("x86-64", library)
    assert file["verdict"] == alone
    assert file["absent_exports"] == ([] if kernel == NEEDY else ["wide"])
    for source, expected, status in [
        (main("return plain(count);"), "clean", 0),
        (TEST + CALLERS["tested"][2], "dispatched", 0),
        (CALLERS["untested"][2], "refuses", 126),
    ]:
        program = build(tmp_path / "main", HEAD + source, library)
        run(*emulated("x86-64"), program, status=status)
        file = only_file("x86-64", program)
        assert file["needs"][0]["verdict"] == expected
        assert (file["verdict"] == "refuses") == (status != 0)


@pytest.mark.parametrize("kernel", [NEEDY, UNEVEN], ids=["own set", "stand-in"])
def test_objects(tmp_path, kernel):
    part = GCC.kernel(tmp_path, kernel)
    caller = GCC.compile(tmp_path / "main.o", CALLERS["untested"][2], "-c")
    files = by_name(check("x86-64", part, caller))
    doubted = files["kernel.o" if kernel == NEEDY else "main.o"]
    assert (doubted["verdict"], doubted["findings"][0]["function"]) == ("review", "wide")
    assert verdict("x86-64-v3", part, caller) == "verified"


CHOOSER = """
#include <cpuid.h>
#include <immintrin.h>
__attribute__((noinline)) static int with_aes(int x) {
  return _mm_cvtsi128_si32(_mm_aesenc_si128(_mm_set1_epi32(x), _mm_set1_epi32(7))) == 0;
}
int plain(int x) {
  unsigned a, b, c = 0, d;
  __get_cpuid(1, &a, &b, &c, &d);
  return (c & bit_OSXSAVE) && (_xgetbv(0) & 2) && (c & bit_AES) ? with_aes(x) : 0;
}
int wide(int x) { return with_aes(x); }
"""


def test_a_source_that_tests_the_cpu_itself(tmp_path):
    flags = ["-mxsave", "-maes", "-c", "-ffunction-sections"]
    part = GCC.compile(tmp_path / "chooser.o", CHOOSER, *flags)
    program = GCC.compile(tmp_path / "main", main("return plain(count);"), part)
    run(*emulated("x86-64"), program)
    assert {verdict(cpu, program) for cpu in ("x86-64", "x86-64-v3", "haswell")} == {"dispatched"}
    # No stub refuses for a feature that the set's ISA leaves out.
    careless = GCC.compile(tmp_path / "careless", main("return wide(count);"), part)
    file = only_file("x86-64", careless)
    assert (file["verdict"], file["missing"]) == ("will-crash", ["aes"])
    assert verdict("haswell", careless) == "dispatched"


def test_isapack(tmp_path):
    part = GCC.kernel(tmp_path, NEEDY)
    tested = GCC.compile(tmp_path / "tested", TEST + CALLERS["tested"][2], part)
    untested = GCC.compile(tmp_path / "untested", CALLERS["untested"][2], part)
    packed = tmp_path / "packed"
    run(ISAPACK, "exe", "--strict", "-o", packed, f"x86-64={tested}", f"x86-64-v3={untested}")
    run(*emulated("x86-64"), packed)
    assert verdict("x86-64", packed) == "dispatched"
    refusal = run(ISAPACK, "exe", "-o", packed, f"x86-64={untested}", f"avx2={tested}", status=1)
    assert "needs more than x86-64" in refusal.stderr and "'wide'" in refusal.stderr

"""The sets of a file built with isakit, and `verified` as a proof that planted faults break."""

from unittest.mock import ANY

import pytest
from harness import HEADERS, ISACC, ISACHECK, LEVELS, emulated, need, run
from isacheck.audit.auditing import (
    ADD,
    CALLER,
    SHARED,
    build,
    check,
    crashes,
    only_file,
    verdict,
)

WORK = ADD + "ADD(work)"
SAYS_ISA = "#include <stdio.h>\nint main(void) { int x[16] = {0}; work(x); puts(ISAKIT_ISA); }"


def fat(output, source, *flags, options=(), compiler="gcc", suffix=".c"):
    need(compiler)
    return build(output, source, *flags, compiler=[ISACC, *options, compiler], suffix=suffix)


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    path = tmp_path_factory.mktemp("fat") / "app"
    return fat(path, WORK + "\n" + SAYS_ISA, "-s", options=["--set", "blur"])


@pytest.mark.parametrize("level", LEVELS)
def test_the_set_and_its_selection(program, level):
    file = only_file(level, program)
    assert (file["verdict"], file["findings"], file["lowest"]) == ("verified", [], "x86-64")
    assert file["sets"] == [{"name": "blur", "isas": LEVELS, "bytes": ANY, "selected": level}]
    if level != "x86-64-v4":
        assert run(*emulated(level), program).stdout == level + "\n"


def test_the_report_names_what_runs_on_this_machine(program):
    selected = run(program).stdout.strip()
    text = run(ISACHECK, program).stdout
    assert text.startswith(f"{program} will run on this machine")
    assert f"Set 'blur' has {', '.join(LEVELS)}; {selected} will run." in text


CXX = """#include <stdexcept>
#include <vector>
std::vector<float> scales(99, 1.5f);
struct Shape { virtual float area(float x) { return x * x; } };
int main(int count, char**) try {
  Shape* volatile shape = new Shape;
  for (float& each : scales) each *= shape->area(count);
  throw std::runtime_error("");
} catch (const std::exception&) { scales[0] *= 3; }"""


@pytest.mark.parametrize(
    ("compiler", "flags"),
    [
        ("g++", "-O0 -no-pie"),
        ("g++", "-O3 -s -Wl,--gc-sections -fcf-protection"),
        ("g++", "-O2 -c"),
        ("g++", "-O2 -shared -fPIC -fuse-ld=gold"),
        ("clang++-19", "-O2 -s -fuse-ld=lld"),
        ("clang++-19", "-O1 -shared -fPIC -fuse-ld=mold"),
    ],
)
def test_sound_builds_are_verified(tmp_path, compiler, flags):
    path = fat(tmp_path / "out", CXX, *flags.split(), compiler=compiler, suffix=".cpp")
    matrix = check("x86-64", "--matrix", path)["files"][0]["matrix"]
    assert matrix == dict.fromkeys(LEVELS, "verified")


def test_two_sets_in_a_static_library(tmp_path):
    one = fat(tmp_path / "one.o", WORK, "-c", options=["--set", "one"])
    isas = ["x86-64", "x86-64-v3+aes"]
    options = ["--set", "two", "--isas", ",".join(isas)]
    two = fat(tmp_path / "two.o", ADD + "ADD(more)", "-c", options=options)
    run("ar", "rc", tmp_path / "lib.a", one, two)
    file = only_file("x86-64-v3", tmp_path / "lib.a")
    assert file["verdict"] == "verified"
    assert file["sets"] == [
        {"name": "one", "isas": LEVELS, "bytes": ANY, "selected": "x86-64-v3"},
        {"name": "two", "isas": isas, "bytes": ANY, "selected": "x86-64"},
    ]


def test_a_baseline_above_the_cpu_refuses(tmp_path):
    path = fat(tmp_path / "app", WORK + CALLER, options=["--isas", "avx2,avx512"])
    run(*emulated("SandyBridge"), path, status=126)
    file = only_file("sandybridge", path)
    assert (file["verdict"], file["lowest"]) == ("refuses", "x86-64-v3")
    assert file["sets"][0]["selected"] is None
    assert "avx2" in file["missing"]
    assert "avx" not in file["missing"]
    assert verdict("haswell", path) == "verified"


def test_sources_that_are_only_held_are_no_set(tmp_path):
    options = ["--isas", "avx2,avx512", "--hold", "*"]
    path = fat(tmp_path / "app", WORK + CALLER, options=options)
    file = only_file("nehalem", path)
    assert (file["verdict"], file["sets"]) == ("refuses", [])


IN_V2 = '#if __SSE4_2__ && !__AVX__\n#define FAULT __asm__("%s")\n#else\n#define FAULT\n#endif\n'
PLACES = {
    "on the way": "void work(int* x) { FAULT; }",
    "behind a pointer": "static void f(void) { FAULT; } void (*volatile p)(void) = f;"
    "void work(int* x) { p(); }",
    "behind an aligned label": """void work(int* x) { void* volatile to = &&there; goto *to;
    there: FAULT; }""",
    "in a switch": "void work(int* x) { switch (*x) {"
    + "".join(f"case {n}: x[{n}] = {n * n}; break;" for n in range(1, 9))
    + "case 0: FAULT; } }",
}


@pytest.mark.parametrize("place", PLACES)
def test_an_instruction_too_new_for_its_variant(tmp_path, place):
    source = IN_V2 % "vzeroupper" + PLACES[place] + CALLER
    path = fat(tmp_path / "app", source, "-s", "-falign-labels=16")
    assert crashes("Nehalem", path)
    there = only_file("nehalem", path)
    assert there["verdict"] in ("unguarded", "will-crash")
    assert "beyond its own ISA: avx" in there["reason"]
    for cpu in "x86-64", "haswell":
        elsewhere = only_file(cpu, path)
        assert elsewhere["verdict"] == "review"
        assert elsewhere["findings"][0]["instruction"] == "vzeroupper"


@pytest.mark.parametrize("instruction", ["vpdpbusd %zmm0, %zmm0, %zmm0", ".byte 0x06"])
def test_the_top_variant_is_held_to_its_isa_too(tmp_path, instruction):
    source = f'void work(int* x) {{\n#if __AVX512F__\n__asm__("{instruction}");\n#endif\n}}'
    path = fat(tmp_path / "app", source + CALLER)
    assert verdict("haswell", path) == "review"


@pytest.mark.parametrize("flags", [(), SHARED])
def test_openmps_vector_copies_are_no_crash(tmp_path, flags):
    source = "#pragma omp declare simd\nfloat square(float x) { return x * x; }\n" + WORK + CALLER
    assert verdict("x86-64", fat(tmp_path / "out", source, "-fopenmp-simd", *flags)) == "review"


@pytest.mark.parametrize("kind", ["program", "library"])
def test_a_native_static_library_beside_the_set(tmp_path, kind):
    run("ar", "rc", tmp_path / "lib.a", build(tmp_path / "n.o", WORK, "-c", "-march=haswell"))
    flags = SHARED if kind == "library" else ()
    path = fat(tmp_path / "out", CALLER, tmp_path / "lib.a", *flags)
    file = only_file("nehalem", path)
    assert file["verdict"] == ("will-crash" if kind == "program" else "unguarded")
    assert (file["findings"][0]["function"], file["lowest"]) == ("work", "x86-64-v3")
    assert "needs x86-64-v3, which is above its baseline" in only_file("haswell", path)["reason"]


def test_uncalled_code_beside_the_set_withholds_the_proof(tmp_path):
    spare = build(tmp_path / "spare.o", ADD + "ADD(spare)", "-c", "-mavx2")
    assert verdict("nehalem", fat(tmp_path / "app", WORK + CALLER, spare)) == "review"


def test_another_dispatcher_beside_the_set_is_no_proof(tmp_path):
    assert verdict("nehalem", fat(tmp_path / "app", WORK + CALLER, "-static")) == "dispatched"


def test_the_public_header_keeps_the_proof(tmp_path):
    source = '#include <isakit/isakit.h>\nint main(void) { return !isakit_selected("main")'
    source += ' + isakit_cpu_has("avx2"); }'
    for level in "-O0", "-O2":
        assert verdict("x86-64", fat(tmp_path / "app", source, *HEADERS, level)) == "verified"


def test_a_manifest_of_a_newer_isakit_is_not_guessed_at(program, tmp_path):
    newer = tmp_path / "newer"
    newer.write_bytes(program.read_bytes().replace(b"\1\0\0\0isakit\0", b"\2\0\0\0isakit\0"))
    file = only_file("haswell", newer)
    assert file["verdict"] == "unreadable"
    assert "needs a newer isakit" in file["reason"]

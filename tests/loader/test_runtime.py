"""What a built program does at start-up: the choice, the cap, the messages and the header."""

import re
import signal
import sys
import sysconfig

import pytest
from dispatch.platforms import arm_emulator, build_program
from harness import HEADERS, ISACC, LEVELS, emulated, glibc_levels, need, run

PRINT_ISA = "#include <stdio.h>\nint main(void) { puts(ISAKIT_ISA); }\n"
LOUD_LIBRARY = """
#include <stdio.h>
__attribute__((constructor)) static void announce(void) { puts("initialised"); }
const char* which(void) { return ISAKIT_ISA; }
"""


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return build_program(tmp_path_factory.mktemp("program"), PRINT_ISA)


def build_library(folder, name, text, *options, flags=()):
    (folder / f"{name}.c").write_text(text)
    run(
        ISACC,
        *options,
        "gcc",
        "-O2",
        "-fPIC",
        "-shared",
        *flags,
        f"{name}.c",
        "-o",
        f"{name}.so",
        cwd=folder,
    )
    return folder / f"{name}.so"


def test_the_best_level_runs_and_says_nothing(program):
    done = run(program)
    assert (done.stdout, done.stderr) == (glibc_levels()[-1] + "\n", "")


@pytest.mark.parametrize(
    ("cpu", "level", "obstacle"),
    [
        ("x86-64", "x86-64", "lacks sse3, ssse3, sse4.1, sse4.2, popcnt, cx16, lahf"),
        ("Nehalem", "x86-64-v2", "lacks avx, avx2"),
        ("SandyBridge", "x86-64-v2", "lacks avx2"),
        ("Haswell,-xsave", "x86-64-v2", "the OS has not enabled avx"),
        ("Haswell,-avx", "x86-64-v2", "lacks avx"),
        ("Haswell,-fma", "x86-64-v2", "lacks fma"),
        ("Haswell,-abm", "x86-64-v2", "lacks lzcnt"),
        ("Haswell,-movbe", "x86-64-v2", "lacks movbe"),
        ("Haswell,-bmi1,-bmi2", "x86-64-v2", "lacks bmi1, bmi2"),
        ("Haswell", "x86-64-v3", "lacks avx512f"),
    ],
)
def test_each_cpu_gets_its_level_and_the_reason(program, cpu, level, obstacle):
    done = run(*emulated(cpu), program, env={"ISAKIT_VERBOSE": "1"})
    assert done.stdout.split() == [level] == glibc_levels(*emulated(cpu))[-1:]
    [line] = done.stderr.splitlines()
    assert line.startswith(f"isakit: main runs {level}; not ") and obstacle in line


@pytest.mark.parametrize(
    ("cap", "level"),
    [
        ("sse4", "x86-64-v2"),
        ("X86_64_V2", "x86-64-v2"),
        ("x86-64", "x86-64"),
        ("x86-64-v2+avx", "x86-64-v2"),
        ("avx512", "x86-64-v3"),
        ("", "x86-64-v3"),
    ],
)
def test_the_cap_only_lowers(program, cap, level):
    done = run(*emulated("Haswell"), program, env={"ISAKIT_MAX_ISA": cap})
    assert (done.stdout, done.stderr) == (level + "\n", "")


@pytest.mark.parametrize("cap", ["avx3", "aarch64", "x86-64-v3+", "\033[31m", "x" * 5000])
def test_a_cap_that_is_not_understood_gives_the_baseline_and_one_line(program, cap):
    done = run(program, env={"ISAKIT_MAX_ISA": cap})
    assert done.stdout == "x86-64\n"
    [line] = done.stderr.splitlines()
    assert "ISAKIT_MAX_ISA" in line and "\033" not in line


def test_extra_features_are_tested_too(tmp_path):
    program = build_program(tmp_path, PRINT_ISA, options=["--isas", "x86-64,avx2,avx2+pclmul+aes"])
    assert run(*emulated("Haswell"), program).stdout == "x86-64-v3+aes+pclmul\n"
    assert run(*emulated("Haswell,-aes"), program).stdout == "x86-64-v3\n"
    assert run(*emulated("Westmere"), program).stdout == "x86-64\n"


@pytest.mark.parametrize("linking", ["-pie", "-static"])
def test_below_the_baseline_a_program_stops_before_its_initialisers(tmp_path, linking):
    text = LOUD_LIBRARY + "int main(void) { puts(which()); }"
    program = build_program(tmp_path, text, linking, options=["--isas", "avx2,avx512"])
    done = run(*emulated("SandyBridge"), program, status=126)
    [line] = done.stderr.splitlines()
    assert done.stdout == "" and "avx2, bmi1, bmi2, f16c, fma, lzcnt, movbe" in line
    assert "CPU model" in line
    capped = run(*emulated("Haswell"), program, env={"ISAKIT_MAX_ISA": "sse4"})
    assert capped.stdout == "initialised\nx86-64-v3\n"


def test_below_the_baseline_an_arm_program_stops(tmp_path):
    options = ["--isas", "x86-64,aarch64+dotprod"]
    program = build_program(tmp_path, PRINT_ISA, options=options, compiler="aarch64-linux-gnu-gcc")
    assert "lacks dotprod" in run(*arm_emulator("a64fx"), program, status=126).stderr
    assert run(*arm_emulator("neoverse-n1"), program).stdout == "aarch64+dotprod\n"


@pytest.mark.parametrize("role", [[], ["--hold", "*"]])
def test_below_the_baseline_a_library_loads_and_its_first_call_stops(tmp_path, role):
    library = build_library(tmp_path, "loud", LOUD_LIBRARY, "--isas", "avx2,avx512", *role)
    script = (
        f"import ctypes; it = ctypes.CDLL({str(library)!r}); print('up', flush=True); it.which()"
    )
    done = run(*emulated("Nehalem"), sys.executable, "-S", "-c", script, status=126)
    assert done.stdout == "up\n" and "needs x86-64-v3" in done.stderr


def test_below_the_baseline_a_python_module_raises_import_error(tmp_path):
    text = """
    #include <Python.h>
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "fast"};
    PyMODINIT_FUNC PyInit_fast(void) { return PyModuleDef_Init(&definition); }
    """
    include = "-I" + sysconfig.get_path("include")
    build_library(tmp_path, "fast", text, "--isas", "avx2,avx512", flags=[include])
    script = "try:\n import fast; print('imported')\nexcept ImportError as error:\n print(error)"
    command = [sys.executable, "-S", "-c", script]
    assert "lacks avx, avx2" in run(*emulated("Nehalem"), *command, cwd=tmp_path).stdout
    assert run(*emulated("Haswell"), *command, cwd=tmp_path).stdout == "imported\n"


def test_a_function_that_the_variant_lacks_is_named(tmp_path):
    (tmp_path / "main.c").write_text("int only_wide(void); int main(void) { return only_wide(); }")
    run("gcc", "-c", "main.c", cwd=tmp_path)
    text = "#if __AVX2__\nint only_wide(void) { return 0; }\n#endif\n"
    program = build_program(tmp_path, text, "main.o")
    run(*emulated("Haswell"), program)
    done = run(program, env={"ISAKIT_MAX_ISA": "x86-64"}, status=-signal.SIGABRT)
    assert "only_wide was called, but was not compiled for x86-64" in done.stderr


def test_sets_choose_for_themselves_in_one_program_and_across_libraries(tmp_path):
    # The same inline function and the same set name, under different ISA lists.
    template = """
    __attribute__((noinline)) inline const char* shared() { return ISAKIT_ISA; }
    extern "C" const char* NAME() { return shared(); }
    """
    (tmp_path / "part.cpp").write_text(template)
    parts = {
        "a": ("--set=first", "--isas=x86-64,avx2", "-c"),
        "b": ("--set=second", "--isas=x86-64,sse4", "-c"),
        "c": ("--set=first", "--isas=x86-64", "-c"),
        "d": ("--set=library", "--isas=x86-64,x86-64-v2+aes", "-shared"),
        "e": ("--set=library", "--isas=sse4,avx512", "-shared"),
    }
    for name, (*options, mode) in parts.items():
        command = ["g++", "-fPIC", mode, f"-DNAME={name}", "part.cpp", "-o", tmp_path / name]
        run(ISACC, *options, *command, cwd=tmp_path)
    calls = "".join(f"const char* {name}(void); puts({name}());" for name in parts)
    (tmp_path / "main.c").write_text(f"#include <stdio.h>\nint main(void) {{ {calls} }}")
    run("gcc", "main.c", *(tmp_path / name for name in parts), cwd=tmp_path)
    done = run(*emulated("Haswell"), tmp_path / "a.out", env={"ISAKIT_VERBOSE": "1"})
    assert done.stdout.split() == ["x86-64-v3", "x86-64-v2", "x86-64", "x86-64-v2+aes", "x86-64-v2"]
    assert len(done.stderr.splitlines()) == len(parts)


@pytest.mark.parametrize(
    "compiler",
    [
        "gcc -std=c89",
        "g++ -x c++ -std=c++98",
        "clang-19 -std=c17",
        "clang++-19 -x c++ -std=c++20",
        "musl-gcc",
    ],
)
def test_the_header_tells_the_choice_and_the_features(tmp_path, compiler):
    need(compiler.split()[0])
    (tmp_path / "set.c").write_text("int anything;\n")
    run(ISACC, "--set", "my set", compiler.split()[0], "-x", "c", "-c", "set.c", cwd=tmp_path)
    (tmp_path / "main.c").write_text("""
    #include <isakit/isakit.h>
    #include <stdio.h>
    int main(void) {
      printf("%s %d %d%d%d%d\\n", isakit_selected("my set"), !isakit_selected("other"),
             isakit_cpu_has("AVX2"), isakit_cpu_has("sse2"), isakit_cpu_has("avx512f"),
             isakit_cpu_has("nonsense"));
      return 0;
    }\n""")
    strict = ["-Wall", "-Wextra", "-Wconversion", "-pedantic", "-Werror"]
    run(*compiler.split(), *HEADERS, *strict, "main.c", "-x", "none", "set.o", cwd=tmp_path)
    done = run(*emulated("Haswell"), tmp_path / "a.out", env={"ISAKIT_MAX_ISA": "sse4"})
    assert done.stdout == "x86-64-v2 1 1100\n"


@pytest.mark.parametrize("compiler", ["gcc", "clang-19"])
def test_the_loader_is_small_and_calls_nothing_that_the_compiler_invents(tmp_path, compiler):
    need(compiler)
    (tmp_path / "empty.c").write_text("")
    run(ISACC, compiler, "-O0", "-fstack-protector-all", "-c", "empty.c", cwd=tmp_path)
    imports = set(run("nm", "-uj", "empty.o", cwd=tmp_path).stdout.split())
    known = {"__environ", "__ehdr_start", "_GLOBAL_OFFSET_TABLE_", "abort", "fflush", "getauxval"}
    assert imports <= known
    code, data = run("size", "empty.o", cwd=tmp_path).stdout.splitlines()[1].split()[:2]
    assert int(code) + int(data) <= 5 * 1024
    assert not re.search(r"%[xyz]mm", run("objdump", "-d", "empty.o", cwd=tmp_path).stdout)


def test_an_image_runs_five_cpuids_at_most_however_many_sets_it_has(tmp_path):
    need("gdb")
    for name in LEVELS:
        (tmp_path / "set.c").write_text("")
        run(ISACC, "--set", name, "gcc", "-c", "set.c", "-o", f"{name}.o", cwd=tmp_path)
    program = build_program(tmp_path, PRINT_ISA, "-no-pie", *(f"{name}.o" for name in LEVELS))
    places = re.findall(r"(?m)^ *(\w+):.*\tcpuid", run("objdump", "-d", program).stdout)
    commands = [f'-ex=dprintf *0x{place},"asked the CPU\\n"' for place in places]
    output = run("gdb", "-nx", "-batch", *commands, "-ex=run", program).stdout
    assert 1 <= output.count("asked the CPU") <= 5 and "exited normally" in output

"""Projects that give -m flags to single sources, and probe the compiler for them."""

import os
import re

import pytest
from harness import ISACC, ISACHECK, emulated, need, run

from .project import BEST, printer, reporter

WIDE = """
#include <immintrin.h>
int wide(int x) { return _mm256_extract_epi32(_mm256_abs_epi32(_mm256_set1_epi32(x)), 5); }
"""
MAIN = """
#include <stdio.h>
int wide(int);
int main(int count, char** words) {
  if (count > 1 || __builtin_cpu_supports("avx2")) return printf("%d\\n", wide(-count)) < 0;
  puts("plain");
}
"""


@pytest.mark.parametrize("sources", ["", "SOURCES main.c"], ids=["dispatched", "held"])
def test_a_source_with_its_own_flag(project, sources):
    project.write({"wide.c": WIDE, "main.c": MAIN})
    project.describe(f"""
        add_executable(main main.c wide.c)
        set_source_files_properties(wide.c PROPERTIES COMPILE_OPTIONS -mavx2)
        isakit_dispatch(main {sources})
        isakit_audit(main STRICT)
    """)
    project.make()
    assert (project.output_on("x86-64"), project.output_on("x86-64-v3")) == (["plain"], ["1"])
    refused = run(*emulated("x86-64"), project.binary / "main", "anyway", status=126)
    assert "avx2" in refused.stderr
    assert "dispatched: " in run(ISACHECK, "--cpu", "x86-64", project.binary / "main").stdout


def test_a_source_with_its_own_flag_is_never_held(project):
    project.write({"wide.c": reporter("wide"), "hot.c": reporter("hot"), "main.c": printer("wide")})
    project.describe("""
        add_executable(main main.c hot.c wide.c)
        set_source_files_properties(wide.c PROPERTIES COMPILE_FLAGS -mavx2)
        isakit_dispatch(main SOURCES hot.c)
    """)
    project.configure()
    project.build()
    assert (project.output(), project.output_on("x86-64")) == ([BEST], ["x86-64"])


INTRINSIC = WIDE + "int main(void) { return wide(0); }\n"
MACRO = "#ifndef __AVX2__\n#error\n#endif\nint main(void) { return 0; }\n"
# The flag, the source if there is one, and the compiler's own answer.
PROBES = [
    ("-mavx2", None, True),
    ("-mavx9", None, False),
    ("-march=haswell", None, True),
    ("-march=nonesuch", None, False),
    ("-march=native", None, True),
    ("-mfpu=neon", None, False),
    ("-mavx2", INTRINSIC, True),
    ("-msse4.2", INTRINSIC, False),
    ("-O2", INTRINSIC, False),
    ("-mavx2", MACRO, True),
    ("-O2", MACRO, False),
]


def compilers(folder):
    (folder / "links").mkdir()
    (folder / "links/gcc").symlink_to(ISACC)
    path = f"{folder / 'links'}{os.pathsep}{os.environ['PATH']}"
    return {
        "plain": {"CC": "gcc"},
        "launcher": {"CC": f"{ISACC} gcc"},
        "link": {"CC": "gcc", "PATH": path},
    }


def cmake_probes():
    lines = ["include(CheckCCompilerFlag)", "include(CheckCSourceCompiles)"]
    for at, (flag, source, _) in enumerate(PROBES):
        lines += [
            f'set(CMAKE_REQUIRED_FLAGS "{flag if source else ""}")',
            f"check_c_source_compiles([[{source}]] p{at})"
            if source
            else f"check_c_compiler_flag({flag} p{at})",
            f'if(p{at})\nmessage(STATUS "answer true")',
            'else()\nmessage(STATUS "answer false")\nendif()',
        ]
    head = "cmake_minimum_required(VERSION 3.25)\nproject(p C)\nadd_executable(main main.c)\n"
    return "CMakeLists.txt", head + "\n".join(lines), ["cmake", "-G", "Ninja", "-S", ".", "-B"]


def meson_probes():
    lines = ["project('p', 'c')", "cc = meson.get_compiler('c')", "executable('main', 'main.c')"]
    for at, (flag, source, _) in enumerate(PROBES):
        call = f"{'links' if at % 2 else 'compiles'}('''{source}''', args: '{flag}')"
        lines.append(f"message('answer', cc.{call if source else f'has_argument({flag!r})'})")
    return "meson.build", "\n".join(lines), ["meson", "setup"]


@pytest.mark.parametrize("way", ["plain", "launcher", "link"])
@pytest.mark.parametrize("system", [cmake_probes, meson_probes])
def test_probes_answer_as_without_isacc(tmp_path, system, way):
    name, text, configure = system()
    need(configure[0])
    (tmp_path / name).write_text(text)
    main = "#include <stdio.h>\nint main(void) { puts(ISAKIT_ISA); }\n"
    (tmp_path / "main.c").write_text(main)
    env = compilers(tmp_path)[way]
    log = run(*configure, "build", cwd=tmp_path, env=env).stdout
    answers = [word == "true" for word in re.findall(r"answer (\w+)", log)]
    assert answers == [expected for _, _, expected in PROBES]
    if way != "plain":
        run("ninja", "-C", tmp_path / "build", env=env)
        assert run(*emulated("x86-64-v2"), tmp_path / "build/main").stdout == "x86-64-v2\n"

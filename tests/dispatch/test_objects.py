"""What the merged object and the linked image look like."""

import re

import pytest
from dispatch.platforms import arm_emulator, build_program
from harness import HEADERS, ISACC, emulated, need, run

LOOP = "void scale(float* x, int n) { for (int i = 0; i < n; ++i) x[i] *= 3; }\n"


def compile_text(folder, text, *flags, compiler="gcc", name="a.c"):
    need(compiler)
    (folder / name).write_text(text)
    run(ISACC, "--set", "lib", compiler, "-O3", *flags, "-c", name, "-o", "a.o", cwd=folder)
    return folder / "a.o"


def test_variants_are_named_after_the_set_and_isa_and_are_not_exported(tmp_path):
    compile_text(tmp_path, LOOP, "-fPIC", compiler="g++", name="a.cpp")
    run("g++", "-shared", "a.o", "-o", "a.so", cwd=tmp_path)
    symbols = run("nm", "-C", tmp_path / "a.so").stdout
    assert "scale(float*, int) [clone .lib] [clone .x86_64_v3]" in symbols and " i " not in symbols
    exports = run("nm", "-DCj", "--defined-only", tmp_path / "a.so").stdout
    assert exports == "scale(float*, int)\n"


@pytest.mark.parametrize(
    ("compiler", "flag", "mark"),
    [
        ("gcc", "-fcf-protection", "IBT, SHSTK"),
        ("clang-19", "-fcf-protection", "IBT, SHSTK"),
        ("aarch64-linux-gnu-gcc", "-mbranch-protection=standard", "BTI, PAC"),
    ],
)
def test_hardening_marks_survive_and_no_isa_note_appears(tmp_path, compiler, flag, mark):
    report = run("readelf", "-nSW", compile_text(tmp_path, LOOP, flag, compiler=compiler)).stdout
    assert mark in report and "ISA needed" not in report
    assert re.search(r"\.note\.GNU-stack +PROGBITS +(\w+ ){3}00 +0 ", report)


def test_indirect_calls_land_on_bti_pads(tmp_path):
    # Debian's start files lack the mark, and the emulator enforces it only in a marked image.
    library = "int answer(void) { return sizeof ISAKIT_ISA; }"
    compiler = "aarch64-linux-gnu-gcc"
    compile_text(tmp_path, library, "-fPIC", "-mbranch-protection=standard", compiler=compiler)
    run(compiler, "-shared", "-nostartfiles", "a.o", "-o", "liba.so", cwd=tmp_path)
    assert "BTI" in run("readelf", "-n", tmp_path / "liba.so").stdout
    (tmp_path / "main.c").write_text("int answer(void); int main(void) { return answer(); }")
    run(compiler, "main.c", tmp_path / "liba.so", cwd=tmp_path)
    run(*arm_emulator("max"), tmp_path / "a.out", status=len("aarch64+dotprod+sve2") + 1)


def test_tables_and_equal_code_are_stored_once(tmp_path):
    numbers = ",".join(str(n * 7919 % 65521) for n in range(25000))
    text = f"""
    static const int table[] = {{{numbers}}};
    int sum(int n) {{ int total = 0; while (n--) total += table[n]; return total; }}
    int same_everywhere(int x) {{ return x + 1; }}
    """
    merged = compile_text(tmp_path, text)
    assert 100_000 < merged.stat().st_size < 130_000
    symbols = run("nm", "-j", merged).stdout
    assert symbols.count("sum.lib.") >= 3 and symbols.count("same_everywhere.lib.") == 1


@pytest.mark.parametrize("compiler", ["g++", "clang++-19"])
@pytest.mark.parametrize("linkage", ["static", "inline"])
def test_equal_code_is_stored_once_though_its_callee_differs(tmp_path, compiler, linkage):
    text = f"""
    #include <stdio.h>
    [[gnu::noinline]] {linkage} int differs(int n) {{
      for (int i = 0; i < n; ++i) printf("%d %d %d %s\\n", i * 3, i * 5, i + n, ISAKIT_ISA);
      return fflush(stdout) + puts("end");
    }}
    [[gnu::noinline]] int same(int n) {{ return differs(n) < 0; }}
    int main(int count, char**) {{ return same(count); }}
    """
    program = build_program(tmp_path, text, compiler=compiler, name="program.cpp")
    symbols = run("nm", "-j", program).stdout
    assert symbols.count("samei.main.") == 1 and symbols.count("differsi.main.x86_64") == 4
    for level in ("x86-64", "x86-64-v2", "x86-64-v3"):
        assert run(*emulated(level), program).stdout == f"0 0 1 {level}\nend\n"


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld", "mold"])
@pytest.mark.parametrize("linking", ["-pie", "-no-pie"])
def test_the_manifest_keeps_no_dead_code_and_survives_patching(tmp_path, linker, linking):
    need(f"ld.{linker}", "patchelf")
    text = (
        LOOP
        + """
    #include <isakit/isakit.h>
    #include <stdio.h>
    int main(void) { printf("%s %s", ISAKIT_ISA, isakit_selected("main")); }
    """
    )
    flags = ["-O3", *HEADERS, linking, f"-fuse-ld={linker}", "-Wl,--gc-sections"]
    program = build_program(tmp_path, text, *flags)
    assert "scale" not in run("nm", program).stdout
    run("strip", program)
    run("patchelf", "--set-rpath", "/a/rather/long/path" * 20, program)
    assert "isakit" in run("readelf", "-n", program).stdout
    assert run(*emulated("Nehalem"), program, timeout=60).stdout == "x86-64-v2 x86-64-v2"


def test_an_object_with_more_sections_than_the_header_can_count(tmp_path):
    # Assembly, since compiling this many functions would take a minute.
    text = r"""
    __asm__(".macro one; .section .text.f\\@, \"ax\"; .globl f\\@; .type f\\@, @function\n"
            "f\\@: mov $\\@ % 251 + " NUMBER ", %eax; ret; .endm\n"
            ".rept 34000; one; .endr; .text");
    int f33999(void);
    int main(void) { return f33999(); }
    """
    options = [
        "--isas",
        "x86-64,sse4",
        "--for",
        'x86-64=-DNUMBER="0"',
        "--for",
        "sse4=-UNUMBER",
        "--for",
        'sse4=-DNUMBER="1"',
    ]
    program = build_program(tmp_path, text, options=options)
    run(*emulated("x86-64"), program, status=33999 % 251)
    run(*emulated("Nehalem"), program, status=33999 % 251 + 1)


def test_objects_can_be_joined_by_a_partial_link(tmp_path):
    compile_text(tmp_path, "const char* first(void) { return ISAKIT_ISA; }").rename(
        tmp_path / "1.o"
    )
    compile_text(
        tmp_path, "#include <stdio.h>\nconst char* first(void);\nint main(void) { puts(first()); }"
    )
    run("ld", "-r", "1.o", "a.o", "-o", "both.o", cwd=tmp_path)
    run("strip", "--strip-unneeded", "both.o", cwd=tmp_path)
    run("gcc", "both.o", cwd=tmp_path)
    assert run(*emulated("Haswell"), tmp_path / "a.out").stdout == "x86-64-v3\n"

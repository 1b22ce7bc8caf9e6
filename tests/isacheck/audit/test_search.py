"""Libraries are found as ld.so finds them, which qemu confirms."""

import pytest
from isacheck.audit.auditing import ADD, CALLER, SHARED, build, crashes, verdict

ADX = 'void work(int* x) { __asm__ volatile("adcx %%rax, %%rax" ::: "rax", "cc"); }'


def library(path, *flags, source=ADD + "ADD(work)"):
    return build(path, source, *SHARED, f"-Wl,-soname,{path.name}", *flags)


def agrees(cpu, program):
    """Whether it crashes there, on which the audit and qemu must agree."""
    crashed = crashes(cpu, program)
    assert (verdict(cpu, program) == "will-crash") == crashed
    return crashed


def test_the_best_level_of_glibc_hwcaps_is_taken(tmp_path):
    plain = library(tmp_path / "lib/libwork.so")
    library(tmp_path / "lib/glibc-hwcaps/x86-64-v2/libwork.so", "-mavx")
    library(tmp_path / "lib/glibc-hwcaps/x86-64-v3/libwork.so", source=ADX)
    program = build(tmp_path / "app", CALLER, plain, "-Wl,-rpath,$ORIGIN/lib")
    outcomes = [
        agrees(cpu, program)
        for cpu in ("core2duo", "Nehalem", "SandyBridge", "Haswell", "Broadwell")
    ]
    assert outcomes == [False, True, False, True, False]


@pytest.mark.parametrize(
    ("entry", "folder", "cpu"),
    [
        ("$ORIGIN/$LIB", "lib/x86_64-linux-gnu", "Nehalem"),
        ("${ORIGIN}/for-${PLATFORM}", "for-x86_64", "Nehalem"),
        ("$ORIGIN/$PLATFORM", "haswell", "Haswell"),
    ],
)
def test_tokens_in_a_search_path(tmp_path, entry, folder, cpu):
    wide = library(tmp_path / folder / "libwork.so", source=ADX)
    assert agrees(cpu, build(tmp_path / "app", CALLER, wide, f"-Wl,-rpath,{entry}"))


@pytest.mark.parametrize("wide_folder", ["links", "real"])
def test_the_origin_of_a_library_is_where_its_link_lies(tmp_path, wide_folder):
    for folder in "links", "real":
        flags = ["-mavx2"] * (folder == wide_folder)
        inner = library(tmp_path / folder / "libinner.so", *flags, source=ADD + "ADD(inner)")
    source = "void inner(int*); void work(int* x) { inner(x); }"
    outer = library(tmp_path / "real/libwork.so", inner, "-Wl,-rpath,$ORIGIN", source=source)
    (tmp_path / "links/libwork.so").symlink_to("../real/libwork.so")
    program = build(tmp_path / "app", CALLER, outer, "-Wl,-rpath,$ORIGIN/links")
    assert agrees("Nehalem", program) == (wide_folder == "links")

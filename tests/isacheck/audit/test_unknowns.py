"""What a CPU's description leaves open is a doubt: neither a pass nor a failure."""

import json

import pytest
from harness import ISACC, ISACHECK, ROOT, emulated, run
from isacheck.audit.auditing import build, crashes, only_file, verdict

OLD_HASWELL = ROOT / "tests/compatibility/released/haswell.json"
ARM = {"compiler": ["aarch64-linux-gnu-gcc"]}


def program(folder, instruction, **options):
    code = f"xor %%eax, %%eax; xor %%edx, %%edx; {instruction}"
    body = f'__asm__ volatile("{code}" ::: "rax", "rcx", "rdx")'
    source = f"_Alignas(64) char area[4096]; int main(void) {{ {body}; }}"
    return build(folder / "program", source, **options)


@pytest.mark.parametrize(
    ("feature", "instruction", "without"),
    [
        ("rdtscp", "rdtscp", "core2duo"),
        ("fsgsbase", "rdfsbase %%rax", "SandyBridge"),
        ("xsavec", "xsavec area(%%rip)", "Haswell"),
    ],
)
def test_features_that_no_level_names(tmp_path, feature, instruction, without):
    path = program(tmp_path, instruction)
    assert crashes(emulated(without), path)
    file = only_file(without, path)
    assert (file["verdict"], file["missing"]) == ("will-crash", [feature])
    assert feature in file["lowest"]
    assert verdict("skylake", path) == verdict(f"x86-64-v3+{feature}", path) == "clean"
    assert verdict(f"x86-64-v3,-{feature}", path) == "will-crash"
    for cpu in ("x86-64-v3", OLD_HASWELL):
        file = only_file(cpu, path)
        assert (file["verdict"], file["missing"]) == ("review", [feature])
        assert feature not in file["lowest"]
    (tmp_path / "accepted").write_text("main\n")
    run(ISACHECK, "--strict", "--cpu", "x86-64-v3", path, status=1)
    run(ISACHECK, "--strict", "--accept", tmp_path / "accepted", "--cpu", "x86-64-v3", path)


def test_an_unknown_feature_excuses_no_other(tmp_path):
    path = program(tmp_path, "rdtscp; vpaddd %%ymm0, %%ymm0, %%ymm0")
    file = only_file("x86-64-v2", path)
    assert (file["verdict"], file["missing"]) == ("will-crash", ["avx2"])
    assert file["lowest"] == "x86-64-v3"


def test_a_variant_may_read_the_clock(tmp_path):
    path = program(tmp_path, "rdtscp", compiler=(ISACC, "gcc"))
    assert verdict("haswell", path) == "verified"
    assert verdict("core2", path) == "will-crash"


def test_a_report_says_what_its_writer_knew(tmp_path):
    path = program(tmp_path, ".byte 0xc4, 0xe2, 0x7f, 0x50, 0xc1")  # vpdpbssd
    assert verdict(OLD_HASWELL, path) == "review"
    for cpu, expected in (("haswell", "will-crash"), ("sierraforest", "clean")):
        (tmp_path / "new.json").write_text(run(ISACHECK, "--json", "--cpu", cpu).stdout)
        assert verdict(tmp_path / "new.json", path) == expected
    again = json.loads(run(ISACHECK, "--json", "--cpu", OLD_HASWELL).stdout)["cpu"]
    assert "avx512f" in again["known"]
    assert "avxvnniint8" not in again["known"]


def test_what_linux_never_lists_is_unknown_on_a_cpu_that_may_have_it(tmp_path):
    path = program(tmp_path, ".byte 0xc4, 0xe2, 0x7f, 0x50, 0xc1")
    flags = "flags : fpu tsc sse sse2 lm pni ssse3 sse4_1 sse4_2 popcnt lahf_lm xsave avx avx2"
    for more, expected in ((" xsaveopt", "will-crash"), (" xsaveopt avx_vnni", "review")):
        (tmp_path / "cpuinfo").write_text(flags + more)
        assert verdict(tmp_path / "cpuinfo", path) == expected


def test_sme_runs_sve_in_its_own_mode(tmp_path):
    def library(name, *words):
        code = "; ".join(f".inst {word:#x}" for word in words)
        return build(tmp_path / name, f'int main(void) {{ __asm__("{code}"); }}', **ARM)

    smstart, ptrue = 0xD503477F, 0x2518E3E0
    assert verdict("cortex-a53", library("sme", smstart)) == "will-crash"
    assert verdict("apple-m4", tmp_path / "sme") == "clean"
    assert verdict("apple-m4", library("both", smstart, ptrue)) == "review"
    assert verdict("apple-m4", library("sve", ptrue)) == "will-crash"

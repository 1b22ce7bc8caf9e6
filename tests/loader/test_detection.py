"""The feature table and detection, against sources that share no code with them."""

import json
import re
from pathlib import Path

import pytest
from harness import ISACHECK, LEVELS, ROOT, emulated, glibc_levels, leave_out, need, run

TABLE = (ROOT / "isa/include/isakit/detail/table.h").read_text()
ROW = r'ROW\(\w+, "([^"]+)", \w+\(([^)]*)\), \w+\((\d+)[^)]*\), .* "(\S*)", "(\w*)", "[^"]*"\)'
ROWS = [(names.split(), *rest) for names, *rest in re.findall(ROW, TABLE)]
X86_ROWS = [row for row in ROWS if not row[1].startswith("HWCAP")]
ARM_ROWS = [row for row in ROWS if row[1].startswith("HWCAP")]

# How the cpuid tool's line starts, where that is not with the feature's name.
CPUID_LABELS = {
    "sse3": "pni/sse3",
    "cx16": "cmpxchg16b",
    "lahf": "lahf/sahf",
    "xsave": "xsave/xstor",
    "pclmul": "pclmuldq",
    "avx512vpopcntdq": "avx512: vpopcntdq",
    "pku": "ospke",
    "rtm": "rtm: restricted",
    "fma4": "4-operand fma",
}
# Debian 12's cpuid tool and kernel headers predate these.
TOO_NEW = {"sha512", "sm3", "sm4", "avxvnniint16", "avx10.1", "avx10.2", "apx"}
TOO_NEW_FOR_ARM = {"mops", "cssc", "sve2.1"}


def report(*prefix, cpu=None, **options):
    command = [*prefix, ISACHECK, "--json", *(["--cpu", cpu] if cpu else [])]
    return json.loads(run(*command, **options).stdout)["cpu"]


def dump_with(leaf, subleaf, register, bit):
    """A 64-bit CPU, as `cpuid -r` prints it, with one more bit set."""
    leaves = {
        (0, 0): [0xD, 0x68747541, 0x444D4163, 0x69746E65],
        (1, 0): [0x600F12, 0, 0, 0],
        (7, 0): [1, 0, 0, 0],
        (7, 1): [0, 0, 0, 0],
        (0xD, 0): [3, 0, 0, 0],
        (0xD, 1): [0, 0, 0, 0],
        (0x80000000, 0): [0x80000001, 0, 0, 0],
        (0x80000001, 0): [0x600F12, 0, 0, 1 << 29],
    }
    leaves[leaf, subleaf][register] |= 1 << bit
    line = "   0x{:08x} 0x{:02x}: eax=0x{:08x} ebx=0x{:08x} ecx=0x{:08x} edx=0x{:08x}\n"
    return "CPU 0:\n" + "".join(line.format(*key, *values) for key, values in leaves.items())


def features_by_cpuid_tool(dump):
    decoded = run("cpuid", "-f", "-", input=dump).stdout.lower()
    labels = [re.sub("[-_]", "", label) for label in re.findall(r"^ *(.*?) *= true", decoded, re.M)]
    found = set()
    for (name, *_), *_ in X86_ROWS:
        start = re.escape(CPUID_LABELS.get(name, name).replace("-", ""))
        if any(re.match(start + "[ :]", label + " ") for label in labels):
            found.add(name)
    return found


def test_every_x86_bit_means_what_the_cpuid_tool_says():
    need("cpuid")
    seen = set()
    words = [(1, 0, 2), (7, 0, 1), (7, 0, 2), (7, 0, 3), (7, 1, 0), (7, 1, 3), (0xD, 1, 0)]
    for word in [*words, (0x80000001, 0, 2), (0x80000001, 0, 3)]:
        for bit in range(32):
            dump = dump_with(*word, bit)
            cpu = report(cpu="-", input=dump)
            ours = set(cpu["features"] + cpu["disabled"])
            assert ours - TOO_NEW == features_by_cpuid_tool(dump) - TOO_NEW, (word, bit)
            seen |= ours
    assert len(seen | {"avx10.2"}) == len(X86_ROWS) > 60


def test_the_newest_x86_bits_are_where_clangs_header_has_them():
    need("clang-19")
    header = (
        Path(run("clang-19", "-print-resource-dir").stdout.strip()) / "include/cpuid.h"
    ).read_text()
    theirs = {}
    for register, leaf, subleaf, macros in re.findall(
        r"Features in %(e.x) for leaf (7) sub-leaf (1) \*/\n((?:#define .*\n)+)", header
    ):
        for name, mask in re.findall(r"bit_(\w+) +(0x\w+)", macros):
            theirs[name.lower()] = (f"{leaf}, {subleaf}, {register.upper()}", int(mask, 16))
    theirs["avx10.1"], theirs["apx"] = theirs["avx10"], theirs["apxf"]
    ours = {names[0]: (word, 1 << int(bit)) for names, word, bit, *_ in X86_ROWS}
    for name in TOO_NEW - {"avx10.2"}:
        assert ours[name] == theirs[name], name


def test_every_arm_bit_is_the_one_in_the_kernels_header():
    need("aarch64-linux-gnu-gcc")
    macros = run("aarch64-linux-gnu-gcc", "-dM", "-E", "-", input="#include <asm/hwcap.h>").stdout
    kernel = {
        name.lower(): (word, bit)
        for word, name, bit in re.findall(r"define (HWCAP2?)_(\w+) \(1\w* << (\d+)\)", macros)
    }
    assert len(ARM_ROWS) > 15
    for names, word, bit, *_ in ARM_ROWS:
        found = [kernel[name] for name in names if name in kernel]
        assert found == [(word, bit)] or (not found and names[0] in TOO_NEW_FOR_ARM), names


@pytest.mark.parametrize("compiler", ["gcc", "clang-19"])
def test_an_isa_holds_every_feature_that_its_flags_turn_on(compiler):
    need(compiler)
    cases = [(level, [f"-march={level}"]) for level in LEVELS]
    cases += [(f"x86-64+{row[0][0]}", ["-march=x86-64", row[3]]) for row in X86_ROWS if row[3]]
    checked = 0
    for isa, flags in cases:
        done = run(compiler, *flags, "-dM", "-E", "-", input="", status=None)
        if done.returncode != 0:
            leave_out(f"a feature's flag was not checked: {compiler} does not know it")
            continue
        macros = set(re.findall(r"define (\w+)", done.stdout))
        enabled = {names[0] for names, *_, macro in X86_ROWS if macro in macros}
        held = set(report(cpu=isa)["features"])
        assert enabled <= held, isa
        assert isa.partition("+")[2] in enabled if "+" in isa else enabled == held, isa
        checked += 1
    assert checked > 50


def test_this_machine_has_the_level_that_glibc_finds():
    assert report()["level"] == glibc_levels()[-1]


def test_this_machine_has_the_features_that_linux_lists():
    ours, linux = (set(report(cpu=cpu)["features"]) for cpu in (None, "/proc/cpuinfo"))
    assert linux <= ours
    assert report()["level"] == report(cpu="/proc/cpuinfo")["level"]


@pytest.mark.parametrize(
    ("model", "level", "lacks"),
    [
        ("x86-64", "x86-64", "sse3"),
        ("qemu64", "x86-64", "ssse3"),
        ("Penryn", "x86-64", "sse4.2"),
        ("Nehalem,-popcnt", "x86-64", "popcnt"),
        ("Nehalem,-cx16", "x86-64", "cx16"),
        ("Nehalem,-lahf-lm", "x86-64", "lahf"),
        ("Nehalem", "x86-64-v2", "avx"),
        ("SandyBridge", "x86-64-v2", "avx2"),
        ("Haswell,-xsave", "x86-64-v2", "xsave"),
        ("Haswell,-avx", "x86-64-v2", "avx"),
        ("Haswell,-avx2", "x86-64-v2", "avx2"),
        ("Haswell,-fma", "x86-64-v2", "fma"),
        ("Haswell,-f16c", "x86-64-v2", "f16c"),
        ("Haswell,-abm", "x86-64-v2", "lzcnt"),
        ("Haswell,-movbe", "x86-64-v2", "movbe"),
        ("Haswell,-bmi1,-bmi2", "x86-64-v2", "bmi2"),
        ("Haswell", "x86-64-v3", "avx512f"),
    ],
)
def test_emulated_cpus_have_the_level_that_glibc_finds(model, level, lacks):
    cpu = report(*emulated(model))
    assert cpu["level"] == level == glibc_levels(*emulated(model))[-1]
    assert lacks in cpu["next"]["missing"]


def test_the_os_is_blamed_for_registers_that_it_does_not_save():
    assert report(*emulated("Haswell,-xsave"))["next"]["disabled"] == ["avx", "avx2", "f16c", "fma"]

"""--cpu with files, as tools write them and as people save and paste them."""

import json
import random
import subprocess
import textwrap

import pytest
from harness import ISACHECK, need, run, shared

OLD_FLAGS = (
    "fpu vme de pse tsc msr pae mce cx8 apic sep mtrr pge mca cmov pat pse36 clflush mmx fxsr sse "
    "sse2 ht syscall nx rdtscp lm constant_tsc nopl pni cx16 hypervisor"
)
FLAGS = (
    f"{OLD_FLAGS} pclmulqdq ssse3 fma sse4_1 sse4_2 x2apic movbe popcnt aes xsave avx f16c rdrand "
    "lahf_lm abm invpcid_single fsgsbase bmi1 avx2 smep bmi2 erms xsaveopt arat"
)
NAME = "Intel(R) Core(TM) i7-4770 CPU"


def cpuinfo(*cores, name=NAME):
    return "".join(
        f"processor\t: {number}\nmodel name\t: {name}\nfpu\t\t: yes\nflags\t\t: {flags}\n"
        f"vmx flags\t: vnmi ept\nbugs\t\t: spectre_v1\nbogomips\t: 6784.00\n\n"
        for number, flags in enumerate(cores)
    )


def coreinfo(absent=()):
    rows = (
        "X64 SSE SSE2 SSE3 SSSE3 SSE4a SSE4.1 SSE4.2 AES AVX AVX2 AVX-512-F AVX-512-BW FMA XSAVE "
        "OSXSAVE RDRAND CX16 BMI1 BMI2 F16C MOVBE PCLMULDQ POPCNT LZCNT LAHF-SAHF RDTSCP FSGSBASE"
    )
    absent = {"SSE4a", "AVX-512-F", "AVX-512-BW", *absent}
    return (
        f"Coreinfo v3.6\n\n{NAME}\nIntel64 Family 6 Model 60 Stepping 3, GenuineIntel\n"
        + "".join(
            f"{row:<10}\t{'-' if row in absent else '*'}\tSupports {row} instructions\n"
            for row in rows.split()
        )
    )


def leaves(ecx1=0x7FFAFBFF, ebx7=0x27AB, state=7):
    brand = NAME.encode().ljust(48, b"\0")
    words = [int.from_bytes(brand[i : i + 4], "little") for i in range(0, 48, 4)]
    return {
        0: [0xD, 0x756E6547, 0x6C65746E, 0x49656E69],
        1: [0x306C3, 0x100800, ecx1, 0xBFEBFBFF],
        7: [0, ebx7, 0, 0],
        0xD: [state, 0x340, 0x340, 0],
        0x80000000: [0x80000008, 0, 0, 0],
        0x80000001: [0, 0, 0x21, 0x2C100800],
    } | {0x80000002 + i: words[4 * i : 4 * i + 4] for i in range(3)}


def aida(core):
    line = "CPUID {:08X}: {:08X}-{:08X}-{:08X}-{:08X} [SL 00]\n"
    return "------[ Logical CPU #0 ]------\n" + "".join(line.format(k, *v) for k, v in core.items())


def cpuid_r(core):
    line = "   0x{:08x} 0x00: eax=0x{:08x} ebx=0x{:08x} ecx=0x{:08x} edx=0x{:08x}\n"
    return "CPU 0:\n" + "".join(line.format(k, *v) for k, v in core.items())


def libcpuid(core):
    line = "{}_cpuid[{}]={:08x} {:08x} {:08x} {:08x}\n"
    lines = [line.format("ext" if k >> 31 else "basic", k & 0xFF, *v) for k, v in core.items()]
    return "".join(lines) + f"{'-' * 80}\nx86-64-v4\n{FLAGS} avx512f\n"


MAC_FLAGS = "FPU VME TSC SSE SSE2 SSE3 PCLMULQDQ SSSE3 CX16 SSE4.1 SSE4.2 POPCNT AES"
MAC_EXTENDED = "machdep.cpu.extfeatures: SYSCALL XD EM64T LAHF RDTSCP"
HASWELLS = {
    "cpuinfo": cpuinfo(FLAGS, FLAGS),
    "lscpu": f"Model name:   {NAME}\nFlags:        {FLAGS}\nVirtualization: VT-x\n"
    "Vulnerability Gather data sampling: Mitigation; AVX512F disabled, no microcode\n",
    "sysctl": f"machdep.cpu.brand_string: {NAME}\n"
    f"machdep.cpu.features: {MAC_FLAGS} FMA MOVBE XSAVE OSXSAVE AVX1.0 RDRAND F16C\n"
    f"machdep.cpu.leaf7_features: RDWRFSGS SMEP BMI1 AVX2 BMI2\n{MAC_EXTENDED} LZCNT\n"
    "hw.optional.avx512f: 0\n",
    "coreinfo": coreinfo(),
    "aida": aida(leaves()),
    "cpuid -r": cpuid_r(leaves()),
    "libcpuid": libcpuid(leaves()),
}


def each_line(change):
    return lambda text: "".join(change(line) + "\n" for line in text.splitlines())


def cut_at(width, joint="\n"):
    return each_line(
        lambda line: joint.join(line[i : i + width] for i in range(0, len(line), width))
    )


def wrapped(width, **options):
    return each_line(lambda line: textwrap.fill(line, width, break_on_hyphens=False, **options))


SAVED = {
    "as written": lambda text: text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "BOM": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 BE": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "UTF-16 unmarked": lambda text: text.encode("utf-16-le"),
    "UTF-32": lambda text: text.replace("\n", "\r\n").encode("utf-32"),
    "UTF-16 no-break spaces": lambda text: text.replace(" ", "\u00a0").encode("utf-16"),
    "UTF-16 colour": lambda text: text.replace("avx", "\33[31mavx\33[m").encode("utf-16"),
    "UTF-16 HTML": lambda text: text.replace("\n", "<br>").encode("utf-16"),
    "upper case": str.upper,
    "lower case": str.lower,
    "prompts": lambda text: f"me@box:~$ grep avx512f x\nme@box:~$ cat x\n{text}$ grep avx512f\n",
    "fences": lambda text: f"It needs SSE, SSE2 and AVX512F:\n```text\n{text}```\nNo avx512f here.",
    "mail quoting": each_line(lambda line: "> > " + line),
    "double spacing": each_line(lambda line: line + " \n"),
    "no-break spaces": lambda text: text.replace(" ", "\u00a0"),
    "colour": lambda text: text.replace("avx", "\33[01;31m\33[Kavx\33[m\33[K"),
    "HTML": lambda text: "<pre>" + text.replace("\n", "<br>") + "</pre>",
    "CI log": each_line(lambda line: "2025-01-02T03:04:05.678Z " + line),
    "wrapped": wrapped(60),
    "wrapped and quoted": wrapped(72, initial_indent="> ", subsequent_indent="> "),
    "wrapped and double-spaced": lambda text: wrapped(60)(text).replace("\n", "\n\n"),
    "cut by a terminal": cut_at(80),
}


def isacheck(text, *options):
    data = text if isinstance(text, bytes) else text.encode()
    command = [ISACHECK, "--cpu", "-", *options]
    return subprocess.run(command, input=data, capture_output=True, check=False, timeout=60)


def read(text):
    done = isacheck(text, "--json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["cpu"]


@pytest.fixture(scope="module")
def haswell():
    return json.loads(run(ISACHECK, "--cpu", "haswell", "--json").stdout)["cpu"]["features"]


@pytest.mark.parametrize("tool", HASWELLS)
def test_every_way_of_saving_gives_the_same_cpu(tool, haswell):
    assert read(HASWELLS[tool])["name"] == NAME
    for way, save in SAVED.items():
        assert read(save(HASWELLS[tool]))["features"] == haswell, way


def test_a_list_may_be_cut_into_lines_anywhere(haswell):
    for width in range(24, 140):
        assert read(cut_at(width, "\n    ")(HASWELLS["lscpu"]))["features"] == haswell, width


@pytest.mark.parametrize(
    "text",
    [
        FLAGS,
        f"Markierungen: {FLAGS}",
        f"Drapaux\u00a0: {FLAGS}",
        f"标记：  {FLAGS}".encode("utf-16"),
        f"Флаги: {FLAGS}".encode("cp1251"),
        " ".join(cpuinfo(FLAGS, FLAGS).split()),
        "\n".join(sorted(FLAGS.split())),
        "Flags: " + ", ".join(sorted(FLAGS.split())),
        json.dumps({"lscpu": [{"field": "Flags:", "data": FLAGS}]}, indent=2),
        f"NumPy baseline: SSE SSE2 SSE3\nFlags: {FLAGS}",
        f"flags : {FLAGS}\nno avx512f",
        f"flags : {FLAGS}\n\nSo there is avx512f in the wheel",
        f"flags : {FLAGS}\navx512f: no",
        cpuinfo(FLAGS) + f"processor : 1\nflags : {OLD_FLAGS}",
    ],
)
def test_other_shapes_of_a_list(text, haswell):
    assert read(text)["features"] == haswell


def test_what_only_some_cores_have_is_absent():
    without_avx2 = [FLAGS, FLAGS.replace(" avx2", ""), FLAGS]
    for text in (cpuinfo(*without_avx2), aida(leaves()) + aida(leaves(ebx7=0x278B))):
        cpu = read(text)
        assert cpu["next"]["missing"] == ["avx2"]
        assert "avx2" in cpu["notes"][0]


@pytest.mark.parametrize(
    ("text", "level", "disabled"),
    [
        (aida(leaves(ecx1=0x77FAFBFF)), "x86-64-v2", "avx2"),
        (coreinfo(absent=["OSXSAVE"]), "x86-64-v2", "avx2"),
        (aida(leaves(ebx7=0xD00327AB)), "x86-64-v3", "avx512f"),
        (aida(leaves(ebx7=0xD00327AB, state=0xE7)) + "XCR0 = 0x07", "x86-64-v3", "avx512f"),
    ],
)
def test_the_os_is_told_from_the_cpu(text, level, disabled):
    cpu = read(text)
    assert (cpu["level"], cpu["next"]["missing"]) == (level, [])
    assert disabled in cpu["next"]["disabled"]
    assert b"the OS has not enabled" in isacheck(text).stdout
    assert read(isacheck(text, "--json").stdout) == cpu


def test_json_may_be_pasted_too(haswell):
    written = isacheck(HASWELLS["cpuinfo"], "--json").stdout.decode()
    for way in SAVED.keys() - {"CI log"}:
        assert read(SAVED[way](written))["features"] == haswell, way


def test_virtual_cpus_get_their_own_advice():
    assert b"generic CPU model" in isacheck(cpuinfo(OLD_FLAGS, name="Common KVM processor")).stdout
    rosetta = (
        f"machdep.cpu.brand_string: VirtualApple @ 2.50GHz\nmachdep.cpu.features: {MAC_FLAGS}\n"
        f"{MAC_EXTENDED}\nhw.optional.arm.FEAT_LSE: 1\n"
    )
    assert read(rosetta)["level"] == "x86-64-v2"
    assert b"Rosetta" in isacheck(rosetta).stdout


def test_a_partial_description_says_so():
    assert "extfeatures" in read(f"machdep.cpu.features: {MAC_FLAGS}")["notes"][0]
    assert "avx2" in read(coreinfo().replace("AVX2", "MSR"))["notes"][0]


def test_arm_descriptions():
    linux = "Features\t: fp asimd aes crc32 atomics asimddp\n"
    linux += "CPU implementer\t: 0x41\nCPU part\t: 0xd0c\n"
    assert read(linux)["name"] == "Neoverse N1"
    mac = "hw.optional.armv8_crc32: 1\n" + "".join(
        f"hw.optional.arm.FEAT_{name}: {int(name != 'I8MM')}\n"
        for name in ("AES", "LSE", "DotProd", "I8MM")
    )
    for text in (linux, mac):
        for way, save in SAVED.items():
            cpu = read(save(text))
            assert (cpu["level"], cpu["features"]) == (
                "aarch64",
                ["crc", "lse", "aes", "dotprod"],
            ), way


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"model name : {NAME}\ncpu cores : 4\n", "no list of CPU flags"),
        ("My CPU has SSE, SSE2 and AVX2, I think.", "no list of CPU flags"),
        ("avx\navx2\n", "no list of CPU flags"),
        ("flags :\n", "no list of CPU flags"),
        (f"flags : {OLD_FLAGS} ...", "cut short"),
        (f"flags : {OLD_FLAGS} \u2026".encode("utf-16"), "cut short"),
        ("flags : fpu vme de pse tsc msr pae mce", "cut short"),
        ("Features : half thumb vfp neon", "32-bit Arm"),
        (cpuinfo(FLAGS) + "Features : fp asimd", "both an x86-64 and an Arm"),
        (aida(leaves())[:200], "without leaf 0x80000001"),
        (coreinfo(absent=["X64"]), "64-bit"),
        ('{"schema": 2, "cpu": {"level": "x86-64"}}', "later isacheck"),
        ('{"schema": 1, "cpu": {"level": "x86-64", "features": [', "damaged"),
        ('{"schema": 1, "cpu": {"level": 3}}', "damaged"),
    ],
)
def test_unfit_text_is_refused_with_the_reason(text, message):
    done = isacheck(text)
    assert (done.returncode, done.stdout) == (2, b"")
    assert message in done.stderr.decode()


def test_a_name_cannot_steer_the_terminal():
    text = cpuinfo(FLAGS, name="a\33]0;b\7\udcff").encode(errors="surrogateescape")
    assert read(text)["name"] == r"a\x1b]0;b\x07\xff"
    assert b"\33" not in isacheck(text).stdout


def test_damaged_text_never_crashes():
    chance = random.Random(1)
    samples = [*HASWELLS.values(), isacheck(FLAGS, "--json").stdout.decode()]
    for _ in range(300):
        data = bytearray(chance.choice(samples).encode())
        for _ in range(chance.randrange(1, 20)):
            at = chance.randrange(len(data) + 1)
            data[at : at + chance.randrange(30)] = chance.choice(
                [b"", b":", b"\n", b"\xff", b"\33["]
            )
        assert isacheck(bytes(data), "--json").returncode in (0, 2)


@pytest.mark.parametrize("tool", [["lscpu"], ["lscpu", "-J"], ["cpuid", "-r"]])
def test_real_tools_describe_this_machine(tool):
    need(tool[0])
    here = json.loads(run(ISACHECK, "--json").stdout)["cpu"]
    assert read(run(*tool).stdout)["level"] == here["level"]


def test_real_cpus_have_their_levels():
    table = shared("cpus/expected.tsv")
    rows = [line.split("\t") for line in table.read_text().splitlines()[1:]]
    assert rows
    for file, level in rows:
        done = run(ISACHECK, "--json", "--cpu", table.parent / file)
        assert json.loads(done.stdout)["cpu"]["level"] == level, file


SANDY_BRIDGE = f"flags : {OLD_FLAGS} ssse3 sse4_1 sse4_2 popcnt xsave avx lahf_lm"


@pytest.mark.parametrize("gap", ["\n", "\n\n"])
@pytest.mark.parametrize(
    "text",
    [
        *(f"{SANDY_BRIDGE}@{each}" for each in ("avx2 missing", "lacks avx2", "without avx2 fma")),
        f"{SANDY_BRIDGE} xsaveopt arat@AVX2 fehlt",
    ],
)
def test_a_short_remark_is_no_part_of_the_list(text, gap):
    assert "avx2" not in read(text.replace("@", gap))["features"]


def test_what_a_partial_list_leaves_out_is_unknown():
    cpu = read("flags: sse sse2 ssse3 sse4_1 sse4_2 avx avx2 fma")
    assert {"avx2", "xsave", "popcnt"} <= set(cpu["features"])
    assert "avx512f" in cpu["known"]
    assert "bmi2" not in cpu["known"]
    cut = read("flags : " + FLAGS[: FLAGS.index(" fsgsbase")])
    assert "avx2" not in cut["known"]
    assert "cut short" in cut["notes"][0]
    mac = read("hw.optional.arm.FEAT_DotProd: 1\nhw.optional.arm.FEAT_I8MM: 0")
    assert {"i8mm", "sve"} <= set(mac["known"])
    assert "lse" not in mac["known"]

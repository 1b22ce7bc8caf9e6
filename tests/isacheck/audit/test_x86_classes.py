"""What each x86-64 instruction needs, by tools that share nothing with Zydis."""

import random
import re
from collections import defaultdict

import pytest
from harness import need, run
from isacheck.audit.auditing import build, by_name, check

SLOT = 32
MARK = bytes(range(0xA0, 0xA0 + SLOT))
EVERYTHING = "diamondrapids+xop+tbm+rtm+avx512er"
OPERANDS = [b"\xca", b"\xd8", b"\x44\x24\x01"]
GNU_NAMES = {"bmi1": "bmi", "lahf": "sse2", "rdrand": "rdrnd", "pku": "ospke", "abm": "lzcnt"}
GNU_NAMES |= {"avxvnni": "avx_vnni", "avxifma": "avx_ifma", "avxneconvert": "avx_ne_convert"}
GNU_NAMES |= {"avxvnniint8": "avx_vnni_int8", "xsave": "xsaveopt", "avx512er": "avx512er+avx512pf"}
for extension in ("vnni", "vbmi2", "bitalg", "vpopcntdq", "bf16", "fp16"):
    GNU_NAMES[f"avx512{extension}"] = f"avx512_{extension}"
# Hints that older CPUs ignore, and what runs only after one of them has found a shadow stack.
HARMLESS = r"tzcnt|prefetch|bnd|cldemote|endbr|rdssp|incssp|rstorssp|saveprevssp|syscall|sysret"
HARMLESS += "|xgetbv|wbnoinvd"  # part of a CPU test; and what older CPUs take for wbinvd


def encodings():
    for opcode in range(256):
        for operands in OPERANDS:
            tail = bytes([opcode]) + operands
            for prefix in (b"", b"\x66", b"\xf2", b"\xf3"):
                yield from (
                    prefix + escape + tail for escape in (b"\x0f", b"\x0f\x38", b"\x0f\x3a")
                )
            yield b"\x48" + tail
            # LLVM also decodes the rows of opcodes that APX reserves.
            if opcode >> 4 not in (4, 7, 10, 14) and opcode != 0x0F:
                yield b"\xd5\x18" + tail
            if opcode >> 4 not in (3, 8):
                yield b"\xd5\x90" + tail
            for kind in range(8):
                third = (kind & 4) << 5 | 0x78 | kind & 3
                for table in (1, 2, 3, 5, 7):
                    yield from (bytes([0xC4, 0xE0 | table, third | wide]) + tail for wide in (0, 4))
                for table in (1, 2, 3, 4, 5, 6):
                    for last in (0x08, 0x48):
                        yield bytes([0x62, 0xF0 | table, third | 4, last]) + tail
        yield from (prefix + b"\x0f\x01" + bytes([opcode]) for prefix in (b"", b"\xf3"))


def disassembled(tool, folder, samples):
    """The bytes and the text of those that it knows."""
    (folder / "slots").write_bytes(b"".join(each.ljust(SLOT, b"\x90") for each in samples))
    run("as", "-o", "slots.o", input='.incbin "slots"\n', cwd=folder)
    listing = run(*tool, "-d", "slots.o", cwd=folder).stdout
    lines = re.findall(r"(?m)^ *(?:[0-9a-f]*[02468ace])?0:\s([0-9a-f ]+)\t(.*)", listing)
    useless = r"bad|unknown|^(rep|data16|rex|lock|bnd |[c-gs]s\b|addr32|x(acq|rel)|notrack)"
    return {bytes.fromhex(code): text for code, text in lines if not re.search(useless, text)}


def judged(folder, codes):
    source = (
        f".globl f\n.type f, @function\nf: .byte {str(list(MARK))[1:-1]}\nret\n.size f, . - f\n"
    )
    template = build(folder / "template.o", source, "-c", suffix=".s").read_bytes()
    (folder / "all").mkdir()
    for code in codes:
        # A wrong length leads into the middle of the next instruction, which is popcnt.
        body = (code + b"\x0f\x1f\x84\x00\xf3\x0f\xb8\xc0").ljust(SLOT, b"\x90")
        (folder / "all" / code.hex()).write_bytes(template.replace(MARK, body))
    oldest, newest = (by_name(check(cpu, folder / "all")) for cpu in ("x86-64", EVERYTHING))
    return {
        code: (oldest[code.hex()]["missing"], newest[code.hex()]["verdict"] == "clean")
        for code in codes
    }


def one_of_each(texts):
    """Of each name, kind of prefix and width."""
    codes = list(texts)
    random.Random(1).shuffle(codes)
    kinds = {(code[0], texts[code].split()[0], "zmm" in texts[code]): code for code in codes}
    return {code: texts[code] for code in kinds.values()}


def test_gnu_as_accepts_an_instruction_given_the_features_that_it_needs(tmp_path):
    texts = one_of_each(disassembled(["objdump", "-w"], tmp_path, list(encodings())))
    assert len(texts) > 2000
    by_needs = defaultdict(list)
    for code, (needs, is_known) in judged(tmp_path, texts).items():
        is_too_new = {"avx10.2", "apx"} & set(needs)
        if is_known and not is_too_new and not re.search(HARMLESS, texts[code]):
            by_needs[tuple(needs)].append(texts[code].split("#")[0])
    assert len(by_needs) > 50
    refused = []
    for needs, lines in by_needs.items():
        names = [GNU_NAMES.get(name, name).replace("-", "_") for name in needs]
        arch = "+".join(["-march=generic64", *names])
        done = run("as", arch, "-o", tmp_path / "out.o", input="\n".join(lines) + "\n", status=None)
        assert "invalid -march" not in done.stderr
        refused += re.findall(r"Error: (.* not supported on .*)", done.stderr)
    assert not refused, str(refused)


@pytest.fixture(scope="module")
def later(tmp_path_factory):
    """What LLVM decodes among the forms of VEX, EVEX and REX2, and GNU's objdump does not."""
    need("llvm-objdump-22")
    folder = tmp_path_factory.mktemp("later")
    samples = [code for code in encodings() if code[0] in (0xC4, 0x62, 0xD5)]
    texts = one_of_each(disassembled(["llvm-objdump-22"], folder, samples))
    texts = {code: " ".join(text.split()) for code, text in texts.items() if len(code) > 2}
    return texts, judged(folder, texts)


@pytest.mark.parametrize(
    ("feature", "first_byte", "names"),
    [
        ("avxvnniint8", 0xC4, r"vpdpb(ss|su|uu)d"),
        ("avxvnniint16", 0xC4, r"vpdpw(su|us|uu)d"),
        ("avxneconvert", 0xC4, r"vbcstne|vcvtne[eo]|.vex. vcvtneps2bf16"),
        ("avxifma", 0xC4, r".vex. vpmadd52"),
        ("sha512", 0xC4, r"vsha512"),
        ("sm3", 0xC4, r"vsm3"),
        ("sm4", 0xC4, r"vsm4"),
        ("amx-fp16", 0xC4, r"tdpfp16ps"),
        ("avx10.2", 0x62, r"vminmax|vu?comx|vdpphps|vmpsadbw|vpdpb(ss|su|uu)|vpdpw(su|us|uu)"),
        ("avx10.2", 0x62, r"v(?!cvtne|dpbf)\w*(bf16|[bh]f8)|vcvt\w+(iu?bs|qs|sis)x?\b|vcvt2ps2"),
        ("apx", 0xD5, r"(?!j|ret|u?d[012]|int|hlt|xcrypt)"),
        ("apx", 0x62, r"(add|sub|imul|sh[lr]|ccmp|ctest|push2|pop2|c?f?cmov|andn|rorx|setzu)"),
    ],
)
def test_encodings_that_zydis_lacks_have_their_feature_and_length(
    later, feature, first_byte, names
):
    texts, verdicts = later
    chosen = [code for code in texts if code[0] == first_byte and re.match(names, texts[code])]
    chosen = [code for code in chosen if not texts[code].startswith("t") or "amx" in feature]
    assert chosen
    wrong = {
        f"{code.hex()} {texts[code]}": verdicts[code]
        for code in chosen
        if feature not in verdicts[code][0]
        or ("popcnt" in verdicts[code][0]) != texts[code].startswith("popcnt")
        or not (verdicts[code][1] or first_byte == 0xD5)
    }
    assert not wrong, str(wrong)


def test_no_later_encoding_is_in_the_baseline(later):
    texts, verdicts = later
    assert [texts[code] for code in texts if verdicts[code] == ([], True)] == []


def test_apx_counts_in_code_that_only_a_pointer_leads_to(tmp_path):
    source = 'int main(void) { __asm__(".byte 0xd5, 0x18, 0x01, 0xc0"); }'  # add r16, rax
    program = build(tmp_path / "a", source, "-s", "-fno-asynchronous-unwind-tables")
    assert by_name(check("znver4", program))["a"]["missing"] == ["apx"]

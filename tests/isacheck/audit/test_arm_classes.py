"""What each AArch64 instruction needs, by LLVM's disassembler."""

import random
import re
from collections import defaultdict

import pytest
from harness import need, run
from isacheck.audit.auditing import build, by_name, check, crashes, verdict

MARK = 0xD29BBAA9  # mov x9, 0xddd5
EVERYTHING = "c1-pro+cssc+sve2.1"
LLVM_NAMES = {"fphp": "fullfp16", "fp16": "fullfp16", "fcma": "complxnum", "sve2.1": "sve2p1"}
LLVM_NAMES |= {"pmull": "aes", "sha1": "sha2", "sha512": "sha3"}


def decodable(words, features):
    text = "".join(" ".join(map(hex, word.to_bytes(4, "little"))) + "\n" for word in words)
    attributes = ",".join("+" + LLVM_NAMES.get(name, name) for name in features)
    command = "llvm-mc-22", "--disassemble", "-triple=aarch64", f"-mattr={attributes}"
    done = run(*command, input=text, status=None)
    refused = {int(line) for line in re.findall(r":(\d+):\d+: warning: invalid", done.stderr)}
    accepted = [word for line, word in enumerate(words, 1) if line not in refused]
    names = [line.split()[0] for line in done.stdout.splitlines() if line.strip() != ".text"]
    return dict(zip(accepted, names, strict=True))


def write_functions(folder, words):
    source = f".globl f\n.type f, %function\nf: .inst {MARK}\nret\n.size f, . - f\n"
    options = {"compiler": ["aarch64-linux-gnu-gcc"], "suffix": ".s"}
    template = build(folder.with_suffix(".o"), source, "-c", **options).read_bytes()
    folder.mkdir()
    for word in words:
        patched = template.replace(MARK.to_bytes(4, "little"), word.to_bytes(4, "little"))
        (folder / str(word)).write_bytes(patched)


def test_an_instruction_needs_what_llvm_needs_to_decode_it(tmp_path):
    need("llvm-mc-22")
    chance = random.Random(1)
    names = decodable([chance.getrandbits(32) for _ in range(200_000)], ["all"])
    # Those have a general form that any architecture decodes. The next test is for them.
    names = {word: name for word, name in names.items() if word >> 22 != 0x354}
    # One instruction of each name and top bits, in a function of its own.
    words = list({(name, word >> 21): word for word, name in names.items()}.values())
    assert len(words) > 3000
    write_functions(tmp_path / "all", words)
    oldest, newest = (check(cpu, tmp_path / "all") for cpu in ("aarch64", EVERYTHING))
    known = decodable(words, ["v8a", *newest["cpu"]["features"]])
    oldest, newest = by_name(oldest), by_name(newest)

    def wrong(is_wrong, among=words):
        return ", ".join(f"{names[word]} {word:08x}" for word in among if is_wrong(word))

    plain = decodable(words, ["v8a"])
    assert wrong(lambda word: (oldest[str(word)]["verdict"] == "clean") != (word in plain)) == ""
    assert wrong(lambda word: (newest[str(word)]["verdict"] == "clean") != (word in known)) == ""
    by_needs = defaultdict(list)
    for word in known:
        by_needs[tuple(oldest[str(word)]["missing"])].append(word)
    assert len(by_needs) > 15
    for needs, group in by_needs.items():
        served = decodable(group, ["v8a", *needs])
        assert (needs, wrong(lambda word, served=served: word not in served, group)) == (needs, "")


SYSTEM = """mrs x0, nzcv|mrs x0, fpcr|mrs x0, tpidr_el0|mrs x0, ctr_el0|mrs x0, dczid_el0|dsb ish
mrs x0, cntvct_el0|dc cvau, x1|dc civac, x1|ic ivau, x1|mrs x0, tpidr2_el0|mrs x0, svcr|msr dit, 1
msr ssbs, 1|msr tco, 1|mrs x0, fpmr|mrs x0, cntvctss_el0|mrs x0, por_el0|dc cvap, x1|dc gva, x1
isb|dsb ishnxs|gcspushm x0"""


@pytest.mark.parametrize("instruction", SYSTEM.replace("\n", "|").split("|"))
def test_a_system_instruction_is_clean_if_an_old_cpu_runs_it(tmp_path, instruction):
    need("llvm-mc-22", "qemu-aarch64")
    source = (
        f".globl _start\n_start: mov x1, sp\n{instruction}\nmov x0, 0\nmov x8, 93\nsvc 0\nudf 0"
    )
    assemble = "llvm-mc-22", "-triple=aarch64", "-mattr=+all", "-filetype=obj"
    run(*assemble, "-o", "a.o", input=source, cwd=tmp_path)
    run("aarch64-linux-gnu-ld", "a.o", cwd=tmp_path)
    dies = crashes(["qemu-aarch64", "-cpu", "cortex-a53"], tmp_path / "a.out")
    assert (verdict("cortex-a53", tmp_path / "a.out") != "clean") == dies

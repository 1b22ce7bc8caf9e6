"""Which AArch64 instructions need more than the baseline, by LLVM's disassembler."""

import random
import re

from harness import need, run
from isacheck.audit.auditing import build, by_name, check

MARK = 0xD29BBAA9  # mov x9, 0xddd5


def decodable(words, features):
    text = "".join(" ".join(map(hex, word.to_bytes(4, "little"))) + "\n" for word in words)
    command = "llvm-mc-19", "--disassemble", "-triple=aarch64", f"-mattr={features}"
    done = run(*command, input=text, status=None)
    refused = {int(line) for line in re.findall(r":(\d+):\d+: warning: invalid", done.stderr)}
    accepted = [word for line, word in enumerate(words, 1) if line not in refused]
    names = [line.split()[0] for line in done.stdout.splitlines() if line.strip() != ".text"]
    return dict(zip(accepted, names, strict=True))


def verdicts(folder, names):
    """For one instruction of each name and top byte, in a function of its own."""
    samples = {(name, word >> 24): word for word, name in names.items()}
    assert len(samples) > 500
    source = f".globl f\n.type f, %function\nf: .inst {MARK}\nret\n.size f, . - f\n"
    options = {"compiler": ["aarch64-linux-gnu-gcc"], "suffix": ".s"}
    template = build(folder.with_suffix(".o"), source, "-c", **options).read_bytes()
    folder.mkdir()
    for (name, _), word in samples.items():
        patched = template.replace(MARK.to_bytes(4, "little"), word.to_bytes(4, "little"))
        (folder / f"{name}-{word:08x}.o").write_bytes(patched)
    files = by_name(check("aarch64", folder))
    assert len(files) == len(samples)
    return {name: file["verdict"] for name, file in files.items()}


def test_only_the_baseline_is_clean(tmp_path):
    need("llvm-mc-19")
    chance = random.Random(1)
    words = [chance.getrandbits(32) for _ in range(150_000)]
    plain = decodable(words, "+v8a")
    later = {word: name for word, name in decodable(words, "+all").items() if word not in plain}
    judged = verdicts(tmp_path / "later", later)
    assert [name for name in judged if judged[name] == "clean"] == []
    judged = verdicts(tmp_path / "plain", plain)
    assert [name for name in judged if judged[name] != "clean"] == []

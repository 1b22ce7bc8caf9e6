#!/usr/bin/env python3
"""Times jobs of a few seconds natively, under `isacheck run` and under qemu-user, in one run."""

import argparse
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path

NODE = """const counts = new Map();
for (let at = 0, x = 1; at < 1e8; at++) {
  x = Math.imul(x, 1103515245) + 12345 | 0;
  counts.set(x >>> 20, (counts.get(x >>> 20) | 0) + 1);
}
console.log(counts.get(7))"""
NUMPY = """import numpy as np
values = np.random.default_rng(1).integers(0, 1000, 1_000_000)
print(sum(int(np.bincount(values).argmax() + values.cumsum()[-1]) for _ in range(1400)))"""
PYTHON = "print(sum(len(str(number * number)) for number in range(30_000_000)))"


def jobs(folder: Path) -> dict[str, list[str]]:
    """Jobs that gain little from newer instructions, so that the ratio is the tool's own cost."""
    text = folder / "text"
    sources = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    text.write_bytes(b"".join(source.read_bytes() for source in sources))
    kdf = "-keylen 32 -kdfopt digest:SHA3-256 -kdfopt pass:a -kdfopt salt:b -kdfopt iter:2500000"
    return {
        "zstd": ["zstd", "-19", "-c", str(text), str(text)],
        "openssl": ["openssl", "kdf", *kdf.split(), "PBKDF2"],
        "python": [sys.executable, "-c", PYTHON],
        "numpy": [sys.executable, "-c", NUMPY],
        "node": ["node", "-e", NODE],
        "true": ["true"],
    }


def timed(command: list[str], cache: str) -> tuple[float, bytes]:
    environment = {name: text for name, text in os.environ.items() if "CORETYPE" not in name}
    start = time.perf_counter()
    output = subprocess.check_output(command, env=environment | {"ISAKIT_CACHE_DIR": cache})
    return time.perf_counter() - start, output


def compare(name: str, job: list[str], isacheck: str, rounds: int) -> None:
    """Prints the best of interleaved runs. qemu, which takes long, runs once."""
    watched = [isacheck, "run", "-q"]
    emulated = [*watched, "--cpu", "nehalem", "--engine", "ptrace"]
    runs = []
    for _ in range(rounds):
        with tempfile.TemporaryDirectory() as cache:
            runs.append([timed([*way, *job], cache) for way in ([], watched, emulated, emulated)])
    qemu, output = timed(["qemu-x86_64", "-cpu", "Nehalem", *job], "")
    if any(other != output for row in runs for _, other in row):
        raise SystemExit(f"{name}: the outputs differ")
    native, *others = (min(column)[0] for column in zip(*runs, strict=True))
    ratios = "".join(f"{seconds / native:15.2f}x" for seconds in [*others, qemu])
    print(f"{name:8}{native:8.3f} s{ratios}{qemu / others[-1]:15.1f}x", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("isacheck", help="the isacheck to measure")
    parser.add_argument("jobs", nargs="*", help="the names of the jobs to run (default: all)")
    parser.add_argument("--rounds", type=int, default=3, help="how often each command runs")
    options = parser.parse_args()
    columns = ["run", "--cpu, at first", "--cpu, again", "qemu-user", "qemu to --cpu"]
    print(f"{'job':8}{'native':>10}" + "".join(f"{title:>16}" for title in columns))
    with tempfile.TemporaryDirectory() as folder:
        for name, (program, *arguments) in jobs(Path(folder)).items():
            if options.jobs and name not in options.jobs:
                continue
            if path := shutil.which(program):
                compare(name, [path, *arguments], options.isacheck, options.rounds)
            else:
                print(f"{name:8} skipped: {program} is not installed")


if __name__ == "__main__":
    main()

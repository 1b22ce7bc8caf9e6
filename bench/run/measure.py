#!/usr/bin/env python3
"""Times jobs of a few seconds natively, under `isacheck run` and under qemu-user, in one run."""

import argparse
import os
import random
import shutil
import subprocess
import sys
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
print(sum(int(np.bincount(values).argmax() + values.cumsum()[-1]) for _ in range(1000)))"""
PYTHON = "print(sum(len(str(number * number)) for number in range(30_000_000)))"


def jobs(folder: Path) -> dict[str, list[str]]:
    """Jobs that gain little from newer instructions, so that the ratio is the tool's own cost."""
    words, numbers = folder / "words", random.Random(1)
    words.write_text(" ".join(str(int(numbers.paretovariate(0.3))) for _ in range(2_000_000)))
    kdf = "-keylen 32 -kdfopt digest:SHA3-256 -kdfopt pass:a -kdfopt salt:b -kdfopt iter:2000000"
    return {
        "zstd": ["zstd", "-19", "-c", str(words)],
        "openssl": ["openssl", "kdf", *kdf.split(), "PBKDF2"],
        "python": [sys.executable, "-c", PYTHON],
        "numpy": [sys.executable, "-c", NUMPY],
        "node": ["node", "-e", NODE],
        "true": ["true"],
    }


def timed(command: list[str]) -> tuple[float, bytes]:
    environment = {name: text for name, text in os.environ.items() if "CORETYPE" not in name}
    start = time.perf_counter()
    output = subprocess.check_output(command, env=environment)
    return time.perf_counter() - start, output


def compare(name: str, job: list[str], isacheck: str, rounds: int) -> None:
    """Prints the best of interleaved runs. qemu, which takes long, runs once."""
    watch = [isacheck, "run", "-q"]
    ways = [[], [*watch, "--"], [*watch, "--cpu", "nehalem", "--engine", "ptrace", "--"]]
    runs = [[timed([*way, *job]) for way in ways] for _ in range(rounds)]
    qemu, output = timed(["qemu-x86_64", "-cpu", "Nehalem", *job])
    if any(other != output for row in runs for _, other in row):
        raise SystemExit(f"{name}: the outputs differ")
    native, watched, imitated = (min(column)[0] for column in zip(*runs, strict=True))
    print(
        f"{name:8} {native:8.3f} s {watched:7.3f} s {watched / native:5.2f}x"
        f" {imitated:7.3f} s {imitated / native:5.2f}x {qemu:8.3f} s {qemu / imitated:5.1f}x",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("isacheck", help="the isacheck to measure")
    parser.add_argument("jobs", nargs="*", help="the names of the jobs to run (default: all)")
    parser.add_argument("--rounds", type=int, default=3, help="how often each command runs")
    options = parser.parse_args()
    print("job          native    run, to native  --cpu, to native   qemu, to --cpu")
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

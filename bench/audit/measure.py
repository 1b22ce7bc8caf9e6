#!/usr/bin/env python3
"""isacheck's speed against objdump -d, its memory, and how both grow with size and cores."""

import argparse
import json
import os
import shutil
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
LIBRARIES = Path("/usr/lib/x86_64-linux-gnu")
MEGABYTE = 1e6


@dataclass(order=True)
class Cost:
    seconds: float  # of CPU time, which other work disturbs less than the clock
    elapsed: float
    megabytes: float


def measure(command: list[str | Path], cores: list[int]) -> Cost:
    pinned = ["taskset", "--cpu-list", ",".join(map(str, cores)), *command]
    start = time.perf_counter()
    process = subprocess.Popen(pinned, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in (0, 1):
        raise SystemExit(f"{command[0]} ended with status {process.returncode}")
    elapsed = time.perf_counter() - start
    return Cost(usage.ru_utime + usage.ru_stime, elapsed, usage.ru_maxrss * 1024 / MEGABYTE)


def best_of(rounds: int, *runs: tuple[list[str | Path], list[int]]) -> list[Cost]:
    """The runs take turns, so that a busy moment does not favour one of them."""
    costs = [[measure(*run) for run in runs] for _ in range(rounds)]
    return [min(column) for column in zip(*costs, strict=True)]


def replicate(folder: Path, copies: int) -> Path:
    """A stripped program of real code: that many copies of libarchive and zstd."""
    unit, program = folder / "unit.o", folder / f"copies{copies}"
    archives = [LIBRARIES / "libarchive.a", LIBRARIES / "libzstd.a"]
    subprocess.run(["ld", "-r", "--whole-archive", *archives, "-o", unit], check=True)
    subprocess.run(["objcopy", "--keep-global-symbol=none", unit], check=True)
    link = ["ld", "-pie", "-s", "--eh-frame-hdr", "--entry=0", "--unresolved-symbols=ignore-all"]
    subprocess.run([*link, "-z", "notext", *[unit] * copies, "-o", program], check=True)
    return program


def describe(path: Path, cost: Cost) -> str:
    size = path.stat().st_size / MEGABYTE
    return (
        f"{size:.0f} MB in {cost.seconds:.2f} s with {cost.megabytes:.0f} MB of memory, "
        f"{cost.megabytes / size:.1f} times the file"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--isacheck", type=Path, default=ROOT / "build/dev/bin/isacheck")
    parser.add_argument("--library", type=Path, default=LIBRARIES / "libLLVM.so.19.1")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    check = [options.isacheck, "--cpu", "x86-64"]
    cores = sorted(os.sched_getaffinity(0))
    one = cores[-1:]

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        report = subprocess.run(
            [*check, "--json", options.library], capture_output=True, check=False
        )
        needs = [
            each["path"] for each in json.loads(report.stdout)["files"][0]["needs"] if each["path"]
        ]
        ours, peer, rest = best_of(
            options.rounds,
            ([*check, options.library], one),
            (["objdump", "-d", options.library], one),
            (["objdump", "-d", *needs] if needs else ["true"], one),
        )
        print(f"{options.library.name}, with its dependencies: {describe(options.library, ours)}")
        both = peer.seconds + rest.seconds
        print(f"objdump -d on the same files: {both / ours.seconds:.1f} times as long")
        print(f"objdump -d on the library alone: {peer.seconds / ours.seconds:.1f} times as long")

        small, large = replicate(folder, 5), replicate(folder, 50)
        less, more = best_of(options.rounds, ([*check, small], one), ([*check, large], one))
        print(f"5 copies of libarchive and zstd: {describe(small, less)}")
        print(f"50 copies: {describe(large, more)}")
        print(
            f"ten times the size: {more.seconds / less.seconds:.1f} times the time, "
            f"{more.megabytes / less.megabytes:.1f} times the memory"
        )

        for number in range(20):
            shutil.copy(small, folder / f"file{number}")
        alone, shared = best_of(options.rounds, ([*check, folder], one), ([*check, folder], cores))
        print(
            f"a folder of the larger and 21 of the smaller: {alone.elapsed / shared.elapsed:.1f} "
            f"times as fast on {len(cores)} cores, with {shared.megabytes:.0f} MB of memory"
        )


if __name__ == "__main__":
    main()

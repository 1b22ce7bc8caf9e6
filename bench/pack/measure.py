#!/usr/bin/env python3
"""Measures what isapack's outputs cost, each beside its plain form in the same run."""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

SOURCES = Path(__file__).resolve().parents[2] / "tests" / "isapack" / "data"
LEVELS = ["x86-64", "x86-64-v2", "x86-64-v3", "x86-64-v4"]
KALIGN = {"x86-64": "plain", "x86-64+sse4.1": "sse4.1", "x86-64+avx": "avx", "x86-64-v3": "avx2"}
Timer = Callable[[], float]


def run(*command: object, **variables: str) -> str:
    return subprocess.check_output(
        [str(word) for word in command], env=os.environ | variables, text=True
    )


def time_to_run(*command: object) -> float:
    quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
    words = [str(word) for word in command]
    start = time.perf_counter()
    _, status = os.waitpid(os.posix_spawn(words[0], words, os.environ, file_actions=quiet), 0)
    elapsed = time.perf_counter() - start
    if status != 0:
        raise SystemExit(f"{words} failed")
    return elapsed


def time_to_import(site: Path) -> float:
    code = (
        "import time; start = time.perf_counter(); import fast; print(time.perf_counter() - start)"
    )
    return float(run(sys.executable, "-S", "-c", code, PYTHONPATH=str(site)))


def compare(title: str, timers: dict[str, Timer], rounds: int) -> None:
    """Prints the first decile of interleaved runs, against that of the first timer."""
    samples = [[timer() for timer in timers.values()] for _ in range(rounds)]
    times = [1000 * statistics.quantiles(column, n=10)[0] for column in zip(*samples, strict=True)]
    print(title)
    for name, value in zip(timers, times, strict=True):
        print(f"  {name:18} {value:7.2f} ms {value - times[0]:+7.2f} ms {value / times[0]:6.2f}x")


class Bench:
    def __init__(self, isapack: Path, folder: Path, rounds: int) -> None:
        self.isapack, self.folder, self.rounds = isapack, folder, rounds

    def pack(self, command: str, output: Path, builds: dict[str, Path], *flags: str) -> Path:
        pairs = [f"{isa}={path}" for isa, path in builds.items()]
        run(self.isapack, command, "-o", output, *flags, *pairs)
        return output

    def program(
        self, name: str, builds: dict[str, Path], peers: dict[str, Path], *words: str
    ) -> None:
        files = {"plain": builds["x86-64-v3"]} | peers
        for mode in ("exec", "in-place"):
            files[f"packed, {mode}"] = self.pack("exe", self.folder / mode, builds, "--mode", mode)
        packed = files["packed, exec"].read_bytes()
        launcher = launcher_size(packed)
        title = (
            f"{name}: {len(builds)} builds of {files['plain'].stat().st_size / 1000:.0f} KB become "
            f"{(len(packed) - launcher) / 1000:.0f} KB, and {launcher / 1000:.0f} KB of launcher"
        )
        timers: dict[str, Timer] = {
            key: partial(time_to_run, path, *words) for key, path in files.items()
        }
        compare(title, timers, self.rounds)

    def kalign(self) -> None:
        builds = {isa: Path(f"/usr/lib/kalign/kalign-{name}") for isa, name in KALIGN.items()}
        if not builds["x86-64"].exists():
            print("kalign: not measured, since Debian's package is not installed")
            return
        self.program("kalign", builds, {"Debian's wrapper": Path("/usr/bin/kalign")}, "--version")

    def c_program(self) -> None:
        builds = {level: self.folder / level for level in LEVELS}
        filling = ["-static", "-s", "-Wl,-u,ZSTD_decompress,-u,regcomp", "-lzstd"]
        for level, path in builds.items():
            run("gcc", "-O2", f"-march={level}", SOURCES / "probe.c", "-o", path, *filling)
        self.program("static C", builds, {})

    def go_program(self) -> None:
        if not shutil.which("go"):
            print("Go: not measured, since it is not installed")
            return
        builds = {level: self.folder / level for level in LEVELS}
        for number, path in enumerate(builds.values(), 1):
            path.unlink(missing_ok=True)
            run(
                "go", "build", "-ldflags=-s", "-o", path, SOURCES / "probe.go", GOAMD64=f"v{number}"
            )
        self.program("Go", builds, {})

    def make_wheel(self, level: str) -> Path:
        site = self.folder / f"site-{level}"
        (site / "fast-1.dist-info").mkdir(parents=True)
        for name in ("METADATA", "WHEEL"):
            (site / "fast-1.dist-info" / name).touch()
        compiler = ["gcc", "-O2", "-shared", "-fPIC", f"-march={level}"]
        run(*compiler, SOURCES / "core.c", "-Wl,-soname,libcore.so", "-o", site / "libcore.so")
        flags = [
            f"-I{sysconfig.get_paths()['include']}",
            "-DNAME=fast",
            "-DCALLS_CORE",
            "-Wl,-rpath,$ORIGIN",
        ]
        run(*compiler, *flags, SOURCES / "module.c", site / "libcore.so", "-o", site / "fast.so")
        archive = Path(shutil.make_archive(str(site), "zip", site))
        return archive.rename(site / "fast-1-py3-none-linux_x86_64.whl")

    def wheel(self) -> None:
        output = self.pack("wheel", self.folder / "dist", {x: self.make_wheel(x) for x in LEVELS})
        with zipfile.ZipFile(next(output.iterdir())) as archive:
            archive.extractall(output / "site")
        timers: dict[str, Timer] = {
            "plain": partial(time_to_import, self.folder / "site-x86-64-v3"),
            "merged": partial(time_to_import, output / "site"),
        }
        compare("import of an extension with a bundled library", timers, self.rounds)


def launcher_size(packed: bytes) -> int:
    """The offset of the first build, which follows the launcher."""

    def number_at(offset: int) -> int:
        return int.from_bytes(packed[offset : offset + 8], "little")

    header = packed.index(b"isapack\0") + 8
    return number_at(number_at(header + 8))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("isapack", type=Path, help="the isapack to measure")
    parser.add_argument("--rounds", type=int, default=200, help="how often each command runs")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(options.isapack.resolve(), Path(folder), options.rounds)
        for measure in (bench.kalign, bench.c_program, bench.go_program, bench.wheel):
            measure()


if __name__ == "__main__":
    main()

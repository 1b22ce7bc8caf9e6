#!/usr/bin/env python3
"""Measures what dispatch costs at run time and at build time, each beside its peers in one run."""

import argparse
import os
import resource
import subprocess
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
HEADERS = [f"-I{ROOT}/isa/include", f"-I{ROOT}/loader/include"]


def run(*command: object) -> str:
    return subprocess.check_output([str(word) for word in command], text=True)


def best_level() -> str:
    usage = run("/lib64/ld-linux-x86-64.so.2", "--help").splitlines()
    return next(
        (line.split()[0] for line in usage if "x86-64-v" in line and "(supp" in line), "x86-64"
    )


def loop_speed(isacc: Path) -> None:
    example = ROOT / "examples/plain-loops"
    common = ["g++", "-O3", "-ffp-contract=off", "-falign-loops=64", *HEADERS]
    sources = [example / "main.cpp", example / "blur.cpp"]
    run(isacc, "--set=blur", "--only=blur.cpp", *common, *sources, "-o", "fat")
    run(*common, f"-march={best_level()}", *sources, "-o", "single")
    rounds = [
        [float(run(name, "--speed").split()[3]) for name in ("./fat", "./single")]
        for _ in range(15)
    ]
    fat, single = (max(speeds) for speeds in zip(*rounds, strict=True))
    print(f"speed of a fat build / a build for {best_level()} alone: {fat / single:.3f}")


def call_cost(isacc: Path) -> None:
    common = ["g++", "-O2", "-falign-functions=64", f"-I{HERE}", "-c", HERE / "callee.cpp"]
    kinds = ["NOTHING", "IFUNC", "HIGHWAY", "ISAKIT"]
    for kind in kinds:
        run(*([isacc] if kind == "ISAKIT" else []), *common, f"-DUSE_{kind}", "-o", f"{kind}.o")
    run("g++", "-O2", HERE / "calls.cpp", *(f"{kind}.o" for kind in kinds), "-lhwy", "-o", "calls")
    direct, ifunc, highway, ours = map(float, run("./calls").split())
    print(f"ns per call: direct {direct}, ifunc {ifunc}, Highway {highway}, isakit {ours}")
    print(f"  isakit / ifunc: {ours / ifunc:.2f}; isakit / Highway: {ours / highway:.2f}")


def loader_size(isacc: Path) -> None:
    Path("empty.c").write_text("")
    run(isacc, "gcc", "-c", "empty.c")
    code, data = run("size", "empty.o").splitlines()[1].split()[:2]
    print(f"bytes of the loader with one set: {int(code) + int(data)}")


def own_seconds(isacc: Path, *arguments: object) -> tuple[float, float]:
    """The CPU time of isacc itself and of its compilers. Linux shows both until it is reaped."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    with subprocess.Popen([str(word) for word in (isacc, *arguments)]) as process:
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        own = int(Path(f"/proc/{process.pid}/schedstat").read_text().split()[0]) / 1e9
    if process.returncode != 0:
        raise SystemExit("isacc failed")
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return own, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime - own


def build_cost(isacc: Path) -> None:
    cases = {
        "a 10-line C file, -O2": ["gcc", "-O2", ROOT / "examples/make/gray.c"],
        "a C++ file, -O2": ["g++", "-O2", ROOT / "dispatch/cli/options.cpp"],
        "a C++ file, -O0 -g": ["g++", "-O0", "-g", ROOT / "dispatch/cli/options.cpp"],
    }
    for name, command in cases.items():
        own, compilers = own_seconds(isacc, *command, f"-I{ROOT}", *HEADERS, "-c")
        print(
            f"isacc's own work, {name}: {own * 1000:.1f} ms, {own / compilers:.1%} of the compiles"
        )
    for count in (10_000, 100_000):
        # Each function has a section and a relocation section, and differs in every variant.
        functions = (
            f"int f{n}(void) {{ return f{n - 1}() + ISAKIT_ISA[sizeof ISAKIT_ISA - 2]; }}"
            for n in range(1, count // 2 + 1)
        )
        Path("many.c").write_text("int f0(void);\n" + "\n".join(functions))
        own, compilers = own_seconds(isacc, "gcc", "-c", "many.c")
        print(
            f"isacc's own work, {count:,} sections: {own:.3f} s, "
            f"{own / count * 1e6:.1f} µs each, {own / compilers:.1%} of the compiles"
        )
    for count in (8_000, 80_000):
        Path("texts.c").write_text(
            "".join(f'const char* t{n} = "text {n}";\n' for n in range(count))
        )
        own, compilers = own_seconds(isacc, "gcc", "-O2", "-c", "texts.c")
        print(
            f"isacc's own work, {count:,} global strings: {own:.3f} s, "
            f"{own / compilers:.1%} of the compiles"
        )


def parallel_variants(isacc: Path) -> None:
    """isacc takes only idle cores, so this needs a machine that does nothing else."""
    source = ROOT / "dispatch/cli/options.cpp"

    def wall_seconds(*options: str) -> float:
        start = time.perf_counter()
        run(isacc, *options, "g++", "-O2", f"-I{ROOT}", *HEADERS, "-c", source)
        return time.perf_counter() - start

    rounds = [(wall_seconds(), wall_seconds("--jobs=1")) for _ in range(3)]
    parallel, serial = (min(times) for times in zip(*rounds, strict=True))
    print(
        f"wall time of one source on {len(os.sched_getaffinity(0))} cores: {parallel:.2f} s; "
        f"with --jobs 1: {serial:.2f} s; ratio {parallel / serial:.2f}"
    )


def main() -> None:
    measures = {
        each.__name__: each
        for each in (loop_speed, call_cost, loader_size, build_cost, parallel_variants)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--isacc", type=Path, default=ROOT / "build/dev/bin/isacc")
    parser.add_argument("--only", action="append", choices=measures, help="can be repeated")
    arguments = parser.parse_args()
    isacc = arguments.isacc.resolve()
    for name in ("ISAKIT_MAX_ISA", "ISAKIT_OPTIONS", "MAKEFLAGS"):
        os.environ.pop(name, None)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name in arguments.only or measures:
            measures[name](isacc)


if __name__ == "__main__":
    main()

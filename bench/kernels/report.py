"""Measures each configuration in a process of its own, and writes the results into the docs."""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import isakit_kernels as ik
from chart import draw, draw_shapes
from results import Results, markdown

HERE = Path(__file__).resolve().parent
PAGE = HERE.parent.parent / "docs" / "kernels.md"
TIMES = HERE.parent.parent / "build" / "bench-kernels" / "times.json"
GENERATED = re.compile(
    r"(?<=<!-- bench/kernels/run writes from here -->\n).*(?=<!-- to here -->)", re.S
)

FAIRNESS = {
    # PyTorch's conv2d and prelu take no `out`. A heap that never shrinks spares them page faults.
    "MALLOC_MMAP_MAX_": "0",
    "MALLOC_TRIM_THRESHOLD_": str(1 << 34),
    # Idle threads spin between one library's calls, but not into the next library's turn.
    "KMP_BLOCKTIME": "1",
    "OPENBLAS_THREAD_TIMEOUT": "22",
}
AVX2_CAPS = {
    "ISAKIT_MAX_ISA": "x86-64-v3",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "OPENBLAS_CORETYPE": "Haswell",
}
PEER_SETTINGS = ("ATEN_", "DNNL_", "MKL_", "ONEDNN_", "OPENBLAS_")
PEER_PACKAGES = {"onednn": "oneDNN", "pytorch": "PyTorch", "openblas": "OpenBLAS", "fftw": "FFTW"}


def build_helpers(isa: str, folder: str) -> str:
    library, lib = f"{folder}/{isa}.so", f"{sys.prefix}/lib"
    flags = ["-O3", f"-march={isa}", "-fopenmp", "-shared", "-fPIC", f"-I{sys.prefix}/include"]
    peers = [f"{lib}/libdnnl.so", f"{lib}/libfftw3f.so", f"-Wl,-rpath,{lib}"]
    subprocess.run(["gcc", *flags, *HERE.glob("*.c"), *peers, "-o", library], check=True)
    return library


def measure(helpers: str, caps: dict[str, str], threads: int, options: list[str]) -> Any:
    counts = dict.fromkeys(
        ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], str(threads)
    )
    command = [
        sys.executable,
        "-B",
        str(HERE / "measure.py"),
        helpers,
        f"--threads={threads}",
        *options,
    ]
    # A setting that is inherited could hold a peer back.
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(PEER_SETTINGS)}
    return json.loads(subprocess.check_output(command, env=inherited | FAIRNESS | caps | counts))


def describe_setup() -> str:
    cpu = dict(
        re.findall(
            r"^(model name|cpu family|model)\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.M
        )
    )
    records = (path.stem.rsplit("-", 2) for path in Path(sys.prefix, "conda-meta").glob("*.json"))
    versions = {name: version for name, version, _ in records}
    peers = ", ".join(f"{title} {versions[name]}" for name, title in PEER_PACKAGES.items())
    return (
        f"{cpu['model name']} (family {cpu['cpu family']}, model {cpu['model']}), "
        f"{os.cpu_count()} CPUs. From conda-forge: {peers}."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=12, help="each library's turns at a case")
    parser.add_argument("--only", default="", help="time the cases so named, and write nothing")
    parser.add_argument("--shape-rounds", type=int, default=4, help="the same, at a suite's shape")
    parser.add_argument("--suite", default="", help="time the suites so named, and write nothing")
    options = parser.parse_args()
    if ik.isa() not in ("x86-64-v3", "x86-64-v4"):
        sys.exit(f"The benchmark needs x86-64-v3 or later, but the selected ISA is {ik.isa()}.")

    passed_on = [f"--{name.replace('_', '-')}={value}" for name, value in vars(options).items()]
    configurations = []
    caps_by_isa = {ik.isa(): {}, "x86-64-v3": AVX2_CAPS}
    with tempfile.TemporaryDirectory() as folder:
        for isa, caps in caps_by_isa.items():
            helpers = build_helpers(isa, folder)
            for threads in (1, 2):
                print(f"{isa}, {threads} thread(s), in ms:", file=sys.stderr)
                configurations.append(measure(helpers, caps, threads, passed_on))
    if options.only or options.suite:
        return
    TIMES.write_text(json.dumps(configurations))
    results = Results(configurations)
    text = markdown(results, describe_setup())
    draw(results, PAGE.with_suffix(".svg"))
    draw_shapes(results, PAGE.with_name("kernel-shapes.svg"))
    PAGE.write_text(GENERATED.sub(lambda _: text, PAGE.read_text()))
    print(text)


if __name__ == "__main__":
    main()

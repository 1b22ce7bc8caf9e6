"""Builds the released commit, and has its tools make the files in released/ again.

Run it with build/venv's Python, after ci/test.
"""

import importlib
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

RELEASE = "8b6ac4f"
HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent


def build_release(tree):
    archive = subprocess.check_output(["git", "archive", RELEASE], cwd=ROOT)
    subprocess.run(["tar", "x"], input=archive, cwd=tree, check=True)
    subprocess.run(["cmake", "--preset", "dev"], cwd=tree, check=True)
    targets = ["--target", "isacc", "isacheck", "isapack"]
    subprocess.run(["cmake", "--build", "--preset", "dev", *targets], cwd=tree, check=True)


def make_fixtures(tree, output):
    # The release's own test helpers, which know where its tools are.
    os.environ["ISAKIT_BUILD_DIR"] = str(tree / "build/dev")
    sys.path.insert(0, str(tree / "tests"))
    harness, packing = map(importlib.import_module, ("harness", "isapack.packing"))
    run = harness.run

    flags = ["-std=c++17", "-O2", "-fPIC", "-DPART=old_part", f"-I{ROOT}"]
    run(harness.ISACC, "g++", *flags, "-c", HERE / "sources/part.cpp", "-o", output / "old.o")
    run("ar", "rcD", "libold.a", "old.o", cwd=output)
    run("g++", "-shared", "-s", "old.o", "-o", "libold.so", cwd=output)

    programs, wheels = {}, {}
    for level in harness.LEVELS:
        folder = tree / level
        programs[level] = packing.compile_c(folder / "probe", "probe.c", level, "-s")
        module = packing.module(folder, "_fast", level, "-s")
        files = {"demo/__init__.py": "from . import _fast\n", "demo/_fast.abi3.so": module}
        wheels[level] = packing.make_wheel(folder, files)
    for mode in ("exec", "in-place"):
        packing.pack("exe", output / f"packed-{mode}", programs, "--mode", mode)
    shutil.copy(packing.merge(tree / "merged", wheels), output)

    described = run(*harness.emulated("Haswell"), harness.ISACHECK, "--json")
    (output / "haswell.json").write_text(described.stdout)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as work, tempfile.TemporaryDirectory() as made:
        build_release(Path(work))
        make_fixtures(Path(work), Path(made))
        (HERE / "released").mkdir(exist_ok=True)
        for file in Path(made).iterdir():
            shutil.copy(file, HERE / "released")

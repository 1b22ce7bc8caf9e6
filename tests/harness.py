"""What the system tests share: the built tools, emulated CPUs, and running commands."""

import os
import shutil
import subprocess
from functools import cache
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("ISAKIT_BUILD_DIR", ROOT / "build" / "dev")).resolve()
SHARED = Path(os.environ.get("ISAKIT_SHARED_DIR", ROOT.parent / "shared"))
ISACC, ISACHECK, ISAPACK = (BUILD / "bin" / tool for tool in ("isacc", "isacheck", "isapack"))

HEADERS = [f"-I{ROOT}/{folder}/include" for folder in ("isa", "loader")]

LEVELS = ["x86-64", "x86-64-v2", "x86-64-v3", "x86-64-v4"]
# Plain qemu64 has SSE3, CX16 and LAHF. qemu has no AVX-512.
QEMU_CPUS = {
    "x86-64": "qemu64,-pni,-cx16,-lahf-lm,vendor=GenuineIntel",
    "x86-64-v2": "Nehalem",
    "x86-64-v3": "Haswell",
}

NEW_IN_LEVEL = {"x86-64-v2": "SSE4.2", "x86-64-v3": "AVX2", "x86-64-v4": "AVX-512"}

left_out = set()  # by the running test; conftest.py empties it


def leave_out(reason):
    """Counts a part of the running test as a skipped case, and lets the rest go on."""
    left_out.add(reason)


def not_installed(what):
    """Skips the test, or fails it under ci/test, which installs everything."""
    if os.environ.get("ISAKIT_REQUIRE_TOOLS"):
        pytest.fail(f"{what} is not installed, though ci/install-deps should have installed it")
    pytest.skip(f"{what} is not installed")


def need(*tools):
    """Ends the test unless every tool is on PATH."""
    for tool in tools:
        if not shutil.which(tool):
            not_installed(tool)


def shared(path):
    """A file of the optional test data, or a skip."""
    if not (SHARED / path).exists():
        pytest.skip(f"the optional test data {path} is absent")
    return SHARED / path


def run(*command, status=0, env=None, timeout=600, **options):
    """Runs a command with no cap inherited, and checks its exit status unless that is None."""
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("ISAKIT_")}
    done = subprocess.run(
        [str(word) for word in command],
        env=inherited | (env or {}),
        capture_output=True,
        text=True,
        errors="replace",
        timeout=timeout,
        check=False,
        **options,
    )
    lines = done.stderr.splitlines(keepends=True)
    done.stderr = "".join(line for line in lines if "TCG doesn't support" not in line)
    assert status in (None, done.returncode), (
        f"{done.args} gave {done.returncode}\n{done.stdout}\n{done.stderr}"
    )
    return done


def emulated(cpu):
    """The command prefix for an x86-64 level, or for any qemu CPU model."""
    need("qemu-x86_64")
    return ["qemu-x86_64", "-cpu", QEMU_CPUS.get(cpu, cpu)]


def lacks(level):
    """The reason for not running a level."""
    return f"{level.removeprefix('x86-64-')} was not run: this CPU lacks {NEW_IN_LEVEL[level]}"


@cache
def _glibc_usage(*prefix):
    return run(*prefix, "/lib64/ld-linux-x86-64.so.2", "--help").stdout


def glibc_levels(*prefix):
    """The levels that glibc finds on this CPU, or behind an emulator's command prefix.
    Each level that this CPU lacks counts as a skipped case of the test that asks."""
    missing = [level for level in LEVELS[1:] if f"{level} (supported" not in _glibc_usage(*prefix)]
    if not prefix:
        left_out.update(map(lacks, missing))
    return [level for level in LEVELS if level not in missing]


def need_level(level):
    """Skips the test unless this CPU has the level."""
    if level != LEVELS[0] and f"{level} (supported" not in _glibc_usage():
        pytest.skip(lacks(level))

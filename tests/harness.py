"""What the system tests share: the built tools, emulated CPUs, and running commands."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("ISAKIT_BUILD_DIR", ROOT / "build" / "dev")).resolve()
SHARED = Path(os.environ.get("ISAKIT_SHARED_DIR", ROOT.parent / "shared"))
ISACC, ISACHECK, ISAPACK = (BUILD / "bin" / tool for tool in ("isacc", "isacheck", "isapack"))

LEVELS = ["x86-64", "x86-64-v2", "x86-64-v3", "x86-64-v4"]
# Plain qemu64 has SSE3, CX16 and LAHF. qemu has no AVX-512.
QEMU_CPUS = {
    "x86-64": "qemu64,-pni,-cx16,-lahf-lm,vendor=GenuineIntel",
    "x86-64-v2": "Nehalem",
    "x86-64-v3": "Haswell",
}


def need(*tools):
    """Skips the test unless every tool is on PATH."""
    for tool in tools:
        if not shutil.which(tool):
            pytest.skip(f"{tool} is not installed")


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


def glibc_levels(*prefix):
    """The levels that glibc finds on this CPU, or behind an emulator's command prefix."""
    usage = run(*prefix, "/lib64/ld-linux-x86-64.so.2", "--help").stdout
    return [level for level in LEVELS if level == "x86-64" or f"{level} (supported" in usage]

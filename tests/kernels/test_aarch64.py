"""The harness, cross-compiled once and run on emulated CPUs. KERNELS_CASES makes it longer."""

import os
from pathlib import Path

import pytest
from harness import ISACC, need, run


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    need("aarch64-linux-gnu-g++", "qemu-aarch64")
    build = tmp_path_factory.mktemp("aarch64")
    settings = {
        "CMAKE_SYSTEM_NAME": "Linux",
        "CMAKE_SYSTEM_PROCESSOR": "aarch64",
        "CMAKE_C_COMPILER": "aarch64-linux-gnu-gcc",
        "CMAKE_CXX_COMPILER": "aarch64-linux-gnu-g++",
        "ISAKIT_DISPATCH": "ON",
        "ISAKIT_ISACC": ISACC,
        # No kernel uses dotprod, so that variant would only repeat the first.
        "ISAKIT_ISAS": "aarch64;aarch64+dotprod+sve2",
    }
    options = [f"-D{name}={value}" for name, value in settings.items()]
    run("cmake", "-S", Path(__file__).parent / "aarch64", "-B", build, *options)
    run("cmake", "--build", build, "--parallel", 2, timeout=1100)
    return build / "harness"


@pytest.mark.parametrize(
    ("cpu", "isa"),
    [
        ("cortex-a53", "aarch64"),
        ("max,sve-default-vector-length=16", "aarch64+dotprod+sve2"),
        ("max,sve-default-vector-length=64", "aarch64+dotprod+sve2"),
    ],
)
def test_the_harness_passes(program, cpu, isa):
    env = {"ISAKIT_MAX_ISA": isa, "KERNELS_CASES": os.environ.get("KERNELS_CASES", "6")}
    assert "All tests passed" in run("qemu-aarch64", "-cpu", cpu, program, env=env).stdout

"""The rewriting rules, on every platform: each case checks itself on each CPU."""

import itertools
from pathlib import Path

import pytest
from dispatch.platforms import IS_FULL_RUN, PLATFORMS, build_halves
from harness import run

CASES = sorted((Path(__file__).parent / "cases").glob("*.c*"))
SAMPLE = [
    ("gcc", "-O0", "objects"),
    ("gcc", "-O2", "shared"),
    ("gcc", "-O2", "static"),
    ("clang", "-O0", "shared"),
    ("clang", "-O2 -g", "objects"),
    ("musl", "-O0", "static"),
    ("musl", "-O2", "shared"),
    ("arm-gcc", "-O2 -mbranch-protection=standard", "objects"),
    ("arm-gcc", "-O0 -g", "shared"),
    ("arm-clang", "-O2 -mbranch-protection=standard", "shared"),
    ("arm-clang", "-O0 -g", "static"),
]
EVERYTHING = list(itertools.product(PLATFORMS, ["-O0", "-O2"], ["objects", "shared", "static"]))


def applies(case, platform):
    if case.stem.startswith("arm_"):
        return platform.startswith("arm-")
    return platform != "musl" or (case.suffix == ".c" and case.stem != "resolver")


@pytest.mark.parametrize(
    ("case", "platform", "flags", "linking"),
    [
        pytest.param(case, *row, id=" ".join([case.stem, *row]))
        for row in dict.fromkeys(SAMPLE + (EVERYTHING if IS_FULL_RUN else []))
        for case in CASES
        if applies(case, row[0])
    ],
)
def test_case(case, platform, flags, linking, tmp_path):
    compiler = PLATFORMS[platform].compiler(case)
    programs = build_halves(
        compiler, case, tmp_path, flags.split(), linking=linking, inside=["-DINSIDE"]
    )
    for program, cpu in itertools.product(programs, PLATFORMS[platform].cpus()):
        is_high = cpu.isa.endswith(("v3", "v4")) or "dotprod" in cpu.isa
        expected = {"SELECTED": cpu.isa} | ({"SELECTED_IS_HIGH": "1"} if is_high else {})
        run(*cpu.prefix, program, env=cpu.env | expected)

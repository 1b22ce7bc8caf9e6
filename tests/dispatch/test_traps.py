"""The traps, as they are and carried over to AArch64."""

import itertools
import re

import pytest
from dispatch.platforms import IS_FULL_RUN, PLATFORMS, arm_emulator
from harness import run
from traps.runner import CASES, Trap, build, check, parameters

X86_ROWS = [("gcc", "-O2", "objects"), ("clang-19", "-O0", "shared")]
ARM_ROWS = [("arm-gcc", "-O2", "objects")]
if IS_FULL_RUN:
    X86_ROWS, ARM_ROWS = (
        list(itertools.product(compilers, ["-O0", "-O2"], ["objects", "shared"]))
        for compilers in (["gcc", "clang-19"], ["arm-gcc", "arm-clang"])
    )
    X86_ROWS += itertools.product(["gcc", "clang-19"], ["-O2 -flto"], ["objects", "shared"])


@pytest.mark.parametrize(
    ("trap", "compiler", "level", "linking"),
    parameters(X86_ROWS[:1]) + parameters(X86_ROWS[1:])[:: 1 if IS_FULL_RUN else 3],
)
def test_on_x86(trap, compiler, level, linking, tmp_path):
    check(trap, tmp_path, compiler, flags=level.split(), linking=linking)


# The traps number the x86-64 levels from 1 to 4. These Arm ISAs stand in for them.
ARM_ISAS = "aarch64,aarch64+lse,aarch64+dotprod,aarch64+dotprod+sve2"
ARM_LEVELS = {"cortex-a53": 1, "a64fx": 2, "neoverse-n1": 3, "max": 4}
TO_ARM = {
    "__SSE4_2__": "__ARM_FEATURE_ATOMICS",
    "__AVX2__": "__ARM_FEATURE_DOTPROD",
    "__AVX512F__": "__ARM_FEATURE_SVE2",
    '"pxor .*"xmm15"': '"nop"',
    '"pcmpgtq .*"xmm15"': '"ldadd wzr, wzr, [%0]" ::"r"(__builtin_frame_address(0))',
    '"vpbroadcastb .*"xmm15"': '"udot v31.4s, v31.16b, v31.16b" ::: "v31"',
    '"vpternlogd .*"xmm15"': '"eor3 z31.d, z31.d, z31.d, z31.d" ::: "v31"',
    "-fcf-protection": "-mbranch-protection=standard",
}
X86_ONLY = (
    "immintrin|__m256|vector_size|target(_clones)?\\(|Eigen/|hwy/|libomp|fused|%eax|GLIBC_2.2"
)


@pytest.mark.parametrize(
    ("trap", "platform", "level", "linking"), parameters(ARM_ROWS)[:: 1 if IS_FULL_RUN else 4]
)
def test_on_arm(trap, platform, level, linking, tmp_path):
    if re.search(X86_ONLY, trap.source.read_text()):
        pytest.skip("a trap was not run on AArch64: it is written for x86-64")
    for file in (CASES / "trap.h", trap.source):
        text = file.read_text()
        for pattern, replacement in TO_ARM.items():
            text = re.sub(pattern, replacement, text)
        (tmp_path / file.name).write_text(text)
    programs = build(
        Trap(tmp_path / trap.source.name),
        tmp_path,
        PLATFORMS[platform].compiler(trap.source),
        flags=[level],
        linking=linking,
        isacc_options=["--isas", ARM_ISAS],
    )
    for program, (cpu, number) in itertools.product(programs, ARM_LEVELS.items()):
        run(*arm_emulator(cpu), program, env={"TRAP_LEVEL": str(number)})

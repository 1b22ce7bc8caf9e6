"""The optional collection of trap cases, as it is and carried over to AArch64."""

import itertools
import re
import sys

import pytest
from dispatch.platforms import IS_FULL_RUN, PLATFORMS, arm_emulator, build_halves
from harness import ISACC, SHARED, need, run, shared

SAMPLE = [("gcc", "-O2", ""), ("clang-19", "-O0", "--shared")]
EVERYTHING = list(itertools.product(["gcc", "clang-19"], ["-O0", "-O2"], ["", "--shared"]))


@pytest.mark.parametrize(("compiler", "level", "linking"), EVERYTHING if IS_FULL_RUN else SAMPLE)
def test_on_x86(compiler, level, linking):
    need(compiler, "qemu-x86_64")
    options = ["--isacc", ISACC, "--cc", compiler, f"--opt={level}", *linking.split()]
    run(sys.executable, shared("traps/run"), *options, timeout=1200)


# The cases number the x86-64 levels from 1 to 4. These Arm ISAs stand in for them.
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


def arm_runs():
    rows = [("arm-gcc", "-O2", "objects")]
    if IS_FULL_RUN:
        rows = itertools.product(["arm-gcc", "arm-clang"], ["-O0", "-O2"], ["objects", "shared"])
    for (platform, level, linking), case in itertools.product(
        rows, sorted(SHARED.glob("traps/*.c*"))
    ):
        text = case.read_text()
        header = dict(re.findall(r"(?m)^// ([a-z-]+): (.+)$", text))
        is_unfit = header.get("shared") == ("no" if linking == "shared" else "only")
        if not is_unfit and header.get("only", "") in platform and not re.search(X86_ONLY, text):
            name = f"{case.stem} {platform} {level} {linking}"
            yield pytest.param(case, platform, level, linking, id=name)


@pytest.mark.parametrize(("case", "platform", "level", "linking"), list(arm_runs()))
def test_on_arm(case, platform, level, linking, tmp_path):
    for file in (case.parent / "trap.h", case):
        text = file.read_text()
        for pattern, replacement in TO_ARM.items():
            text = re.sub(pattern, replacement, text)
        (tmp_path / file.name).write_text(text)
    header = dict(re.findall(r"(?m)^// ([a-z-]+): (.+)$", text))
    refusal = header.get("must-refuse", header.get("may-refuse"))
    try:
        programs = build_halves(
            PLATFORMS[platform].compiler(case),
            case.name,
            tmp_path,
            [level, *header.get("flags", "").split()],
            linking=linking,
            inside=[f"-DKERNEL={n + 1}" for n in range(int(header.get("kernels", 1)))],
            link=header.get("link", "").split(),
            options=["--isas", ARM_ISAS],
        )
    except AssertionError as failure:
        if refusal is None or refusal not in str(failure).partition("\n")[2]:
            raise
        return
    assert "must-refuse" not in header
    for program, (cpu, number) in itertools.product(programs, ARM_LEVELS.items()):
        run(*arm_emulator(cpu), program, env={"TRAP_LEVEL": str(number)})

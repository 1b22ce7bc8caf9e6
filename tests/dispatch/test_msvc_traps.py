"""The traps, built by clang-cl and run under Wine at each cap and on an emulated Nehalem."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from dispatch.mingw import private_wine
from dispatch.msvc import make_sdk
from dispatch.platforms import IS_FULL_RUN
from harness import glibc_levels
from traps.runner import TRAPS, expecting

# By the name of a way to build: the compiler's flags, and the linker's.
WAYS = {
    "debug": (["/Od", "/Z7"], ["/debug", "/opt:noref"]),
    "guarded": (["/O2", "/guard:cf", "/guard:ehcont"], ["/guard:cf,ehcont", "/opt:ref"]),
}
SAMPLE = {
    "explicit_instantiation",
    "function_only_above_baseline",
    "function_pointer",
    "inline_address",
    "inline_variable",
    "leak_inline",
    "table_static_functions",
    "vector_from_caller",
    "virtual_inline_class",
}
# Headers of the C++ library, or of POSIX.
MISSING_HEADERS = re.compile(r"#include <(?!(errno|immintrin|stdarg|string)\.h>|typeinfo>)")
# An ordinary clang-cl build fails these too: they need ELF, or GCC's or OpenMP's library.
NOT_FOR_MSVC = {
    "c99_inline",  # an inline function is as in C++, so the caller has a copy of its own
    "exit_order",  # destructor functions do not run before the destructors of file-scope objects
    "gc_sections",  # lld-link reports a missing name even in code that it drops
    "local_static_numbering",
    "openmp_clang",
    "section_registry",
    "symver_definition",
    "symver_reference",
    "target_attribute",
    "target_clones",
    "top_level_asm",
    "user_ifunc",
}


def check_trap(sdk, wine, levels, trap, way, folder):
    compiler_flags, linker_flags = WAYS[way]
    flags = [*compiler_flags, *(f"/clang:{flag}" for flag in trap.words("flags"))]
    if trap.source.suffix == ".cpp":
        flags.append("/std:c++17")
    kernels = {f"kernel{n}.obj": each for n, each in enumerate(trap.kernel_definitions, 1)}
    for kernel, definition in kernels.items():
        done = sdk.dispatch(trap.source, kernel, *flags, definition, cwd=folder, status=None)
        if done.returncode != 0 and trap.accepts_refusal(done.stderr):
            return
        assert done.returncode == 0, done.stderr
    sdk.compile(trap.source, "caller.obj", *flags, cwd=folder)
    variables = sdk.on_microsofts_run_time(wine, folder)
    orders = {"first.exe": [*kernels, "caller.obj"], "last.exe": ["caller.obj", *kernels]}
    for program, inputs in orders.items():
        done = sdk.link(program, *inputs, *linker_flags, cwd=folder, status=None)
        # This linker cannot be made to say why a function that passes a wide vector is missing.
        if trap.accepts_refusal(done.stderr.replace("undefined symbol", "must_be_in_the_set")):
            return
        assert done.returncode == 0 and not done.stderr, done.stderr
        assert "must-refuse" not in trap.header
        for isa in levels:
            wine.run(program, cwd=folder, env=variables | {"ISAKIT_MAX_ISA": isa} | expecting(isa))
    # With the kernel first, the linker prefers its copy of whatever it should not have offered.
    if IS_FULL_RUN and way == "guarded":
        wine.run("first.exe", cwd=folder, cpu="Nehalem", env=variables | expecting("x86-64-v2"))


def reason_against(trap):
    if MISSING_HEADERS.search(trap.source.read_text()):
        return "a trap was not run with clang-cl: it needs the C++ library, or POSIX"
    if trap.name in NOT_FOR_MSVC:
        return "a trap was not run with clang-cl: an ordinary build fails it too"
    return None


@pytest.fixture(scope="module")
def outcomes(request, tmp_path_factory):
    """Every selected trap, started in the background, since pytest runs one test at a time."""
    sdk = make_sdk(tmp_path_factory.mktemp("sdk"))
    tests = [item for item in request.session.items if item.module is request.module]
    levels = glibc_levels()
    with private_wine() as wine, ThreadPoolExecutor(2) as pool:
        yield {
            test.name: pool.submit(
                check_trap,
                *(sdk, wine, levels),
                folder=tmp_path_factory.mktemp("trap"),
                **test.callspec.params,
            )
            for test in tests
            if not reason_against(test.callspec.params["trap"])
        }
        pool.shutdown(cancel_futures=True)


@pytest.mark.parametrize("way", WAYS if IS_FULL_RUN else ["guarded"])
@pytest.mark.parametrize(
    "trap",
    [
        trap
        for trap in TRAPS
        if trap.fits("clang", "objects") and (IS_FULL_RUN or trap.name in SAMPLE)
    ],
    ids=lambda trap: trap.name,
)
def test_trap(request, outcomes, trap, way):
    if reason := reason_against(trap):
        pytest.skip(reason)
    glibc_levels()  # so that a missing level counts against each trap
    outcomes[request.node.name].result()

"""The traps, built by MinGW and run under Wine at each cap."""

import shlex
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from dispatch.mingw import GCC, GXX, lld, private_wine
from dispatch.platforms import IS_FULL_RUN
from harness import ISACC, glibc_levels, leave_out, run
from traps.runner import TRAPS, expecting

LAYOUTS = {"-O2": ["caller-first", "dll"]}
if IS_FULL_RUN:
    LAYOUTS = dict.fromkeys(("-O0", "-O2"), ("kernel-first", "caller-first", "dll"))

# These fail in an ordinary MinGW build too.
NOT_FOR_WINDOWS = {
    "exit_order",  # MinGW runs destructor functions before the destructors of file-scope objects
    "gc_sections",  # the linker keeps every function that has an unwind record
    "interposition",
    "stack_not_executable",
    "symver_definition",
    "symver_reference",
    "target_clones",
    "top_level_asm",
    "user_ifunc",
    "visibility",
}
# No DLL can call the program by name, export a weak symbol, or share with the program an inline
# function, its data, or the address of a function that is imported without dllimport.
NOT_AS_A_DLL = {
    "alias",
    "cold_split",
    "common_symbol",
    "function_pointer",
    "hardened_flags",
    "inline_address",
    "inline_local_static",
    "inline_variable",
    "main_in_kernel",
    "replace_operator_new",
    "section_code",
    "static_initialiser",
    "two_kernels",
    "type_identity",
    "undefined_above_baseline",
    "vector_to_caller",
    "weak_override",
    "weak_undefined",
}
# GNU ld finds no weak definition in another object.
NEEDS_LLD = {"alias", "weak_override"}
LINK_FLAGS = {"hardened_flags": "-fstack-protector", "replace_operator_new": "-static"}


GCC_TRAPS = [trap for trap in TRAPS if trap.header.get("only") != "clang"]


def layouts_for(trap, optimisation):
    can_be_dll = trap.fits(GCC, "shared") and trap.name not in NOT_AS_A_DLL
    return [layout for layout in LAYOUTS[optimisation] if layout != "dll" or can_be_dll]


def check_trap(wine, levels, trap, optimisation, folder):
    compiler = GCC if trap.source.suffix == ".c" else GXX
    flags = [optimisation, *trap.words("flags"), f"-I{folder.parent}", "-c", trap.source]
    kernels = {f"kernel{n}.o": each for n, each in enumerate(trap.kernel_definitions, 1)}
    folder.mkdir()
    for kernel, definition in kernels.items():
        done = run(ISACC, compiler, *flags, definition, "-o", kernel, cwd=folder, status=None)
        if done.returncode != 0 and trap.accepts_refusal(done.stderr):
            return
        assert done.returncode == 0, done.stderr
    assert "must-refuse" not in trap.header
    run(compiler, *flags, "-o", "caller.o", cwd=folder)

    linker = lld() if trap.name in NEEDS_LLD else [compiler]
    link_flags = shlex.split(LINK_FLAGS.get(trap.name, trap.header.get("link", "")))
    inputs = {
        "kernel-first": [*kernels, "caller.o"],
        "caller-first": ["caller.o", *kernels],
        "dll": ["caller.o", "kernel.dll"],
    }
    for layout in layouts_for(trap, optimisation):
        if layout == "dll":
            run(*linker, "-shared", *kernels, *link_flags, "-o", "kernel.dll", cwd=folder)
        run(*linker, *inputs[layout], *link_flags, "-o", f"{layout}.exe", cwd=folder)
        for isa in levels:
            wine.run(f"{layout}.exe", cwd=folder, env={"ISAKIT_MAX_ISA": isa} | expecting(isa))


@pytest.fixture(scope="module")
def outcomes(request, tmp_path_factory):
    """Every selected trap, started in the background, since pytest runs one test at a time."""
    folder = tmp_path_factory.mktemp("traps")
    for library in ("eigen3", "hwy"):
        (folder / library).symlink_to(Path("/usr/include") / library)
    tests = [item for item in request.session.items if item.module is request.module]
    levels = glibc_levels()
    with private_wine() as wine, ThreadPoolExecutor(2) as pool:
        yield {
            test.name: pool.submit(
                check_trap, wine, levels, folder=folder / str(n), **test.callspec.params
            )
            for n, test in enumerate(tests)
            if test.callspec.params["trap"].name not in NOT_FOR_WINDOWS
        }
        pool.shutdown(cancel_futures=True)


@pytest.mark.parametrize("optimisation", LAYOUTS)
@pytest.mark.parametrize("trap", GCC_TRAPS, ids=lambda trap: trap.name)
def test_trap(request, outcomes, trap, optimisation):
    if trap.name in NOT_FOR_WINDOWS:
        pytest.skip("a trap was not run on Windows: an ordinary MinGW build fails it too")
    if "dll" in LAYOUTS[optimisation] and trap.name in NOT_AS_A_DLL:
        leave_out("a trap was not run as a DLL: it needs what no DLL can do")
    glibc_levels()  # so that a missing level counts against each trap
    outcomes[request.node.name].result()

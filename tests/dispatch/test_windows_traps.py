"""The optional trap cases, built by MinGW and run under Wine at each cap."""

import re
import shlex
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from dispatch.mingw import GCC, GXX, lld, private_wine
from dispatch.platforms import IS_FULL_RUN
from harness import ISACC, LEVELS, SHARED, glibc_levels, run, shared

HEADER = re.compile(r"^// (flags|link|only|kernels|shared|may-refuse|must-refuse): (.+)$", re.M)
LAYOUTS = {"-O0": ["kernel-first"], "-O2": ["caller-first", "dll"]}
if IS_FULL_RUN:
    LAYOUTS = dict.fromkeys(LAYOUTS, ("kernel-first", "caller-first", "dll"))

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


def is_for_mingw(case):
    return case.stem not in NOT_FOR_WINDOWS and "// only: clang" not in case.read_text()


CASES = [case for case in sorted(SHARED.glob("traps/*.c*")) if is_for_mingw(case)]


def check_case(wine, case, optimisation, folder):
    header = dict(HEADER.findall(case.read_text()))
    compiler = GCC if case.suffix == ".c" else GXX
    flags = [optimisation, *shlex.split(header.get("flags", "")), f"-I{folder.parent}", "-c", case]
    kernels = [f"kernel{n + 1}.o" for n in range(int(header.get("kernels", 1)))]
    folder.mkdir()
    for number, kernel in enumerate(kernels, 1):
        done = run(
            ISACC, compiler, *flags, f"-DKERNEL={number}", "-o", kernel, cwd=folder, status=None
        )
        refusal = header.get("must-refuse") or header.get("may-refuse")
        if done.returncode != 0 and refusal and refusal in done.stderr:
            return
        assert done.returncode == 0, done.stderr
    assert "must-refuse" not in header
    run(compiler, *flags, "-o", "caller.o", cwd=folder)

    linker = lld() if case.stem in NEEDS_LLD else [compiler]
    link_flags = shlex.split(LINK_FLAGS.get(case.stem, header.get("link", "")))
    inputs = {
        "kernel-first": [*kernels, "caller.o"],
        "caller-first": ["caller.o", *kernels],
        "dll": ["caller.o", "kernel.dll"],
    }
    for layout in LAYOUTS[optimisation]:
        if layout == "dll":
            if header.get("shared") == "no" or case.stem in NOT_AS_A_DLL:
                continue
            run(*linker, "-shared", *kernels, *link_flags, "-o", "kernel.dll", cwd=folder)
        run(*linker, *inputs[layout], *link_flags, "-o", f"{layout}.exe", cwd=folder)
        for isa in glibc_levels():
            variables = {"ISAKIT_MAX_ISA": isa, "TRAP_LEVEL": str(LEVELS.index(isa) + 1)}
            wine.run(f"{layout}.exe", cwd=folder, env=variables)


@pytest.fixture(scope="module")
def outcomes(request, tmp_path_factory):
    """Every selected case, started in the background, since pytest runs one test at a time."""
    shared("traps")
    folder = tmp_path_factory.mktemp("traps")
    for library in ("eigen3", "hwy"):
        (folder / library).symlink_to(Path("/usr/include") / library)
    tests = [item for item in request.session.items if item.module is request.module]
    with private_wine() as wine, ThreadPoolExecutor(2) as pool:
        yield {
            test.name: pool.submit(check_case, wine, folder=folder / str(n), **test.callspec.params)
            for n, test in enumerate(tests)
        }
        pool.shutdown(cancel_futures=True)


@pytest.mark.parametrize("optimisation", LAYOUTS)
@pytest.mark.parametrize("case", CASES, ids=lambda case: case.stem)
def test_trap(request, outcomes, case, optimisation):
    outcomes[request.node.name].result()

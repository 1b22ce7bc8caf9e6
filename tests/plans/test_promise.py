"""The promise under random plans. ISAKIT_EXHAUSTIVE=1 runs many more, and so does ci/promise."""

import itertools
import os
from dataclasses import replace

import pytest
from plans.comparing import compile_planned, ordinary_outputs, planned_outputs, variants_of
from plans.random_plans import random_plan
from plans.shared_state import make_sources
from promise.comparison import compare
from promise.generator import make_program
from traps.runner import check, parameters

IS_EXHAUSTIVE = bool(os.environ.get("ISAKIT_EXHAUSTIVE"))
ROWS = [("gcc", "-O2", "objects"), ("clang-19", "-O0", "shared")]
if IS_EXHAUSTIVE:
    ROWS += [("gcc", "-O0 -g", "shared"), ("clang-19", "-O2 -g", "objects")]
    ROWS += [("gcc", "-O2 -flto", "objects")]


@pytest.mark.parametrize(
    ("trap", "compiler", "level", "linking"), parameters(ROWS)[:: 1 if IS_EXHAUSTIVE else 13]
)
def test_a_trap(trap, compiler, level, linking, tmp_path):
    plan = tmp_path / "plan"
    plan.write_text(
        random_plan(trap.name + compiler + level, {trap.source.name: trap.source.read_text()})
    )
    check(
        trap,
        tmp_path,
        compiler,
        flags=level.split(),
        linking=linking,
        isacc_options=["--plan", plan],
    )


def test_a_generated_program(tmp_path):
    counts, faults = compare(replace(make_program(3, 50), has_plan=True), tmp_path)
    assert faults == []
    assert counts["same"] > counts["refused"] + counts["warned"]


@pytest.mark.parametrize(
    ("seed", "compiler", "level"),
    list(itertools.product(range(20), ["gcc", "clang-19"], ["-O0", "-O2", "-O3"]))
    if IS_EXHAUSTIVE
    else [(0, "gcc", "-O3"), (1, "clang-19", "-O2")],
)
def test_functions_that_share_something_move_together(tmp_path, seed, compiler, level):
    source, caller = make_sources(seed)
    (tmp_path / "state.c").write_text(source)
    (tmp_path / "caller.c").write_text(caller)
    command = [compiler, level, "-g"]
    expected = ordinary_outputs(tmp_path, command, "state.c", "caller.c")
    plan = "isakit-plan 1\n[state.c]\nf1: x86-64-v2\nf2: x86-64-v3\nf3: x86-64-v2 x86-64-v3\n"
    compile_planned(tmp_path, command, "state.c", plan)
    assert planned_outputs(tmp_path, command) == expected
    copies = [
        levels for name, levels in variants_of(tmp_path / "planned").items() if name[0] == "f"
    ]
    assert copies.count({1}) > 5

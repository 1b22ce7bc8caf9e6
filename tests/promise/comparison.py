"""Builds a generated program through isacc, and compares each level with its ordinary build."""

import re
from collections import Counter
from dataclasses import replace

from harness import ISACC, emulated, glibc_levels, need, run
from plans.random_plans import random_plan

SOURCES = ["a.cpp", "b.cpp", "held.cpp", "main.cpp"]
REFUSAL = r"(?:\nisacc: \S+ .|multiple definition of (?:.|._ZZ?N\d))c(\d+?)(?:::|(?:2it|4slot))"


def write(program, folder):
    for name, text in program.files().items():
        (folder / name).write_text(text)


def flags_of(program):
    return [program.compiler, "-std=c++17", "-w", program.optimisation]


def link(program, folder, library_flags=(), launcher=()):
    """Returns the linker's warnings."""
    run(
        *flags_of(program),
        *library_flags,
        "-shared",
        "-fPIC",
        "library.cpp",
        "-o",
        "library.so",
        cwd=folder,
    )
    line = [*program.order, "./library.so", f"-fuse-ld={program.linker}", "-rdynamic"]
    return run(*launcher, *flags_of(program), *line, "-o", "program", cwd=folder).stderr


def lines_of(folder, *prefix, env=None):
    lines = run(*prefix, "./program", cwd=folder, env=env).stdout.splitlines()
    return {int(line.split()[0]): line for line in lines}


def build_fat(program, folder):
    """Returns the linker's warnings."""
    write(program, folder)
    lto = ["-flto"] * program.lto
    options = ["--only", "[ab].cpp"]
    if program.has_plan:
        sources = {name: program.files()[name] for name in SOURCES[:2]}
        (folder / "plan").write_text(random_plan(program.seed, sources))
        options += ["--plan", "plan"]
    run(ISACC, *options, *flags_of(program), *lto, "-c", *SOURCES[:3], cwd=folder)
    run(*flags_of(program), "-c", "main.cpp", cwd=folder)
    if not program.lto:
        return link(program, folder)
    said = link(replace(program, order=(*lto, *program.order)), folder, launcher=[ISACC])
    assert "without link-time optimisation" not in said, said
    return said


def without_refused(program, folder):
    """Leaves out each case that a refusal names. Only what follows the ISA may be refused."""
    while True:
        try:
            return program, build_fat(program, folder)
        except AssertionError as failure:
            named = {int(number) for number in re.findall(REFUSAL, str(failure))}
            refused = [case for case in program.cases if case.number in named]
            if not refused or not all(case.differs for case in refused):
                raise
            program = replace(
                program, cases=tuple(case for case in program.cases if case not in refused)
            )


def compare(whole, folder):
    """Returns the counts of outcomes, and a line for each case that is wrong."""
    need(whole.compiler)
    program, warnings = without_refused(whole, folder)
    found = {level: lines_of(folder, env={"ISAKIT_MAX_ISA": level}) for level in glibc_levels()}
    assert lines_of(folder, *emulated("x86-64")) == found["x86-64"]
    unlike = {}
    for level, lines in found.items():
        run(*flags_of(program), f"-march={level}", "-c", *SOURCES, cwd=folder)
        link(program, folder, [f"-march={level}"])
        for number, line in lines_of(folder).items():
            if lines[number] != line:
                unlike[number] = f"at {level} it prints '{lines[number]}', not '{line}'"

    counts, faults = Counter(refused=len(whole.cases) - len(program.cases)), []
    for case in program.cases:
        is_warned = f"'{case.header}'" in warnings
        fault = unlike.get(case.number) if not (is_warned and case.may_only_warn) else None
        if is_warned and not (case.differs and case.second == "held"):
            fault = "it has a warning that is not true"
        counts["wrong" if fault else "warned" if is_warned else "same"] += 1
        if fault:
            faults.append(
                f"seed {program.seed}, {program.compiler} {program.optimisation}: {case}: {fault}"
            )
    return counts, faults

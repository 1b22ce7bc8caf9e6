"""Builds one source under a plan, and holds each level to the ordinary build for it."""

import re

from harness import ISACC, glibc_levels, need, run


def variants_of(path):
    """The levels, from 1, at which each function has a copy."""
    copies = {}
    for name, level in re.findall(
        r" (\w+)\.main\.x86_64(?:_v(\d))?$", run("nm", path).stdout, re.M
    ):
        copies.setdefault(name, set()).add(int(level or 1))
    return copies


def compile_planned(folder, command, source, plan, *options):
    """Returns how often the source was compiled. The object is planned.o."""
    need(command[0])
    (folder / "plan").write_text(plan)
    (folder / "log").write_text("")
    (folder / "count").write_text('echo >>log; exec "$@"')
    counted = ["--launcher=sh", "--launcher=count", "--plan", "plan", *options]
    run(ISACC, *counted, *command, "-c", source, "-o", "planned.o", cwd=folder)
    return len((folder / "log").read_text())


def ordinary_outputs(folder, command, source, caller):
    """What the caller prints at each level."""
    run(*command, "-c", caller, "-o", "caller.o", cwd=folder)
    outputs = {}
    for level in glibc_levels():
        run(*command, f"-march={level}", source, "caller.o", "-o", "ordinary", cwd=folder)
        outputs[level] = run(folder / "ordinary").stdout
    return outputs


def planned_outputs(folder, command):
    run(*command, "planned.o", "caller.o", "-o", "planned", cwd=folder)
    return {
        level: run(folder / "planned", env={"ISAKIT_MAX_ISA": level}).stdout
        for level in glibc_levels()
    }

"""What the tests of `isacheck run` share."""

import json
from functools import cache
from pathlib import Path

import pytest
from harness import ISACHECK, need, run

PROGRAMS = Path(__file__).parent / "programs"
# No CPU since AMD's of 2015 has XOP.
XOP = '-DINSTRUCTION="vprotd $1, %xmm0, %xmm0"'


@cache
def ptrace_is_refused():
    return "ptrace was refused" in run(ISACHECK, "run", "true", status=None).stderr


def need_engine(engine):
    if ptrace_is_refused():
        pytest.skip("this machine refuses ptrace")
    if engine == "qemu":
        need("qemu-x86_64")
    elif engine == "ptrace" and " cpuid_fault" not in Path("/proc/cpuinfo").read_text():
        pytest.skip("this machine has no CPUID faulting")


def command_for(engine, cpu="nehalem"):
    """`isacheck run` and its options; the engine "native" leaves the CPU as it is."""
    need_engine(engine)
    return [ISACHECK, "run", *([] if engine == "native" else ["--cpu", cpu, "--engine", engine])]


def compiled(output, source, *flags, compiler="gcc"):
    need(compiler)
    run(compiler, "-O2", *flags, PROGRAMS / source, "-o", output)
    return output


def outcome(folder, prefix, *program, status=132, **options):
    """Runs a program, and gives the finished process with the JSON report as `report`."""
    file = folder / "outcome.json"
    done = run(*prefix, "--json", file, "--", *program, status=status, **options)
    done.report = json.loads(file.read_text())
    return done


def finding_of(*arguments, **options):
    (finding,) = outcome(*arguments, **options).report["findings"]
    return finding


def functions(finding):
    return [frame["function"] for frame in finding["backtrace"]]

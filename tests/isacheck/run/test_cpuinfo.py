"""A program that reads /proc/cpuinfo finds the CPU that it is run as."""

import json
import os
import sys
from pathlib import Path

import pytest
from harness import ISACHECK, run
from isacheck.run.running import command_for, compiled, outcome

each_engine = pytest.mark.parametrize("engine", ["ptrace", "qemu"])
REAL = Path("/proc/cpuinfo").read_text()


def features(cpu, **options):
    return json.loads(run(ISACHECK, "--json", "--cpu", cpu, **options).stdout)["cpu"]["features"]


@each_engine
@pytest.mark.parametrize("cpu", ["core2", "nehalem", "sandybridge"])
def test_it_has_the_cpus_features_and_this_machines_cores(engine, cpu):
    text = run(*command_for(engine, cpu), "cat", "/proc/cpuinfo").stdout
    assert features("-", input=text) == features(cpu)
    assert text.count(f"model name\t: {cpu}\n") == REAL.count("processor\t") > 0
    assert text.count("core id") == REAL.count("core id")


@each_engine
@pytest.mark.parametrize(
    "script",
    ["cd /proc && cat cpuinfo", "cat < /proc/self/../cpuinfo", "ln -s /proc p && cat p/cpuinfo"],
)
def test_any_path_leads_to_it(tmp_path, engine, script):
    assert ": nehalem\n" in run(*command_for(engine), "sh", "-c", script, cwd=tmp_path).stdout


@each_engine
def test_another_file_of_that_name_is_left_alone(tmp_path, engine):
    (tmp_path / "cpuinfo").write_text("mine")
    assert run(*command_for(engine), "cat", "cpuinfo", cwd=tmp_path).stdout == "mine"


def test_without_a_cpu_it_is_this_machines():
    text = run(*command_for("native"), "cat", "/proc/cpuinfo").stdout
    assert features("-", input=text) == features("/proc/cpuinfo")


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can become another user")
def test_a_program_that_cannot_be_shown_it_reads_the_real_one_with_a_note(tmp_path):
    become = ["setpriv", "--reuid=65534", "cat", "/proc/cpuinfo"]
    done = outcome(tmp_path, command_for("ptrace"), *become, status=0)
    assert features("-", input=done.stdout) == features("/proc/cpuinfo")
    assert "read this machine's /proc/cpuinfo" in done.report["notes"][0]


@pytest.mark.parametrize("cpu", ["nehalem", "haswell"])
def test_archspec_and_py_cpuinfo_find_it(cpu):
    script = """import archspec.cpu, cpuinfo
print(archspec.cpu.host(), "avx2" in cpuinfo.get_cpu_info()["flags"])"""
    command = [*command_for("native"), "--cpu", cpu, "--", sys.executable, "-c", script]
    assert run(*command).stdout == f"{cpu} {cpu == 'haswell'}\n"


@pytest.mark.parametrize("cpu", ["cortex-a53", "neoverse-n1"])
def test_an_arm_program_gets_arms_format(tmp_path, cpu):
    program = compiled(tmp_path / "cat", "cpuinfo.c", "-static", compiler="aarch64-linux-gnu-gcc")
    text = run(*command_for("qemu", cpu), program).stdout
    described = json.loads(run(ISACHECK, "--json", "--cpu", "-", input=text).stdout)["cpu"]
    assert described["features"] == features(cpu)
    assert described["name"].lower().replace(" ", "-") == cpu

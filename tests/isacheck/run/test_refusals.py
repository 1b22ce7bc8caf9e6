"""Wrong calls, and machines that lack what an engine needs."""

import errno
import json

import pytest
from harness import ISACHECK, need, run
from isacheck.run.running import command_for, compiled, need_engine, outcome

SYS_PTRACE, PTRACE_SEIZE = 101, 0x4206
SYS_ARCH_PRCTL, ARCH_SET_CPUID = 158, 0x1012
SYS_SECCOMP, SET_MODE_FILTER = 317, 1


@pytest.fixture(scope="module")
def refuse(tmp_path_factory):
    return compiled(tmp_path_factory.mktemp("refuse") / "refuse", "refuse.c")


@pytest.mark.parametrize("engine", ["native", "ptrace", "qemu"])
@pytest.mark.parametrize(
    ("program", "status", "message"),
    [
        ("no-such-program", 127, "no such program on PATH"),
        ("./absent", 127, "no such file"),
        ("", 127, "no such program"),
        ("./orphan", 127, "interpreter"),
        ("./text", 126, "Permission denied"),
        ("/", 126, "Permission denied"),
    ],
)
def test_a_program_that_cannot_run(tmp_path, engine, program, status, message):
    (tmp_path / "text").write_text("")
    (tmp_path / "orphan").write_text("#!/no/such/shell\n")
    (tmp_path / "orphan").chmod(0o755)
    done = outcome(tmp_path, command_for(engine), program, status=status, cwd=tmp_path)
    assert message in done.stderr
    assert done.report["exit_status"] == status


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--cpu", "haswel"], "Did you mean 'haswell'?"),
        (["--engine", "qemu"], "--cpu"),
        (["--cpu", "nehalem", "--engine", "bochs"], "bochs"),
        (["--cpu", "bdver1+xop"], "no engine can provide 'bdver1+xop'"),
        (["--cpu", "x86-64-v4", "--engine", "qemu"], "qemu-x86_64"),
        (["--cpu", "cortex-a53"], "x86-64 program"),
        (["--json", "no/such/folder.json"], "cannot be written"),
        (["--json", "."], "Is a directory"),
    ],
)
def test_a_wrong_call_runs_nothing(tmp_path, options, message):
    done = run(ISACHECK, "run", *options, "--", "touch", "ran", status=2, cwd=tmp_path)
    assert message in done.stderr
    assert not list(tmp_path.iterdir())


def test_no_program_is_a_wrong_call():
    assert "PROGRAM" in run(ISACHECK, "run", "--", status=2).stderr


def test_json_can_go_to_standard_output():
    assert json.loads(run(ISACHECK, "run", "--json", "-", "true").stdout)["findings"] == []


def test_a_missing_qemu_says_what_to_install():
    done = run(*command_for("qemu"), "/bin/true", env={"PATH": "/nowhere"}, status=2)
    assert "install qemu-user" in done.stderr


@pytest.mark.parametrize("engine", ["native", "ptrace"])
def test_refused_ptrace_says_what_to_enable(tmp_path, refuse, engine):
    without = [refuse, SYS_PTRACE, errno.EPERM, PTRACE_SEIZE]
    done = run(*without, *command_for(engine), "touch", "ran", status=2, cwd=tmp_path)
    assert "ptrace was refused" in done.stderr
    assert "SYS_PTRACE" in done.stderr
    assert not list(tmp_path.iterdir())


def test_a_second_tracer_is_named_as_the_obstacle():
    assert "itself being traced" in run(ISACHECK, "run", ISACHECK, "run", "true", status=2).stderr


def test_without_cpuid_faulting_qemu_runs_it(refuse):
    need("qemu-x86_64")
    without = [refuse, SYS_ARCH_PRCTL, errno.ENODEV, ARCH_SET_CPUID]
    command = [*without, ISACHECK, "run", "--cpu", "nehalem"]
    assert "with the qemu engine" in run(*command, "true").stderr
    assert "cpuid_fault" in run(*command, "--engine", "ptrace", "true", status=2).stderr


def test_with_cpuid_faulting_ptrace_runs_it():
    need_engine("ptrace")
    assert "with the ptrace engine" in run(ISACHECK, "run", "--cpu", "nehalem", "true").stderr


def test_refused_seccomp_is_named(refuse):
    without = [refuse, SYS_SECCOMP, errno.EINVAL, SET_MODE_FILTER]
    assert "seccomp" in run(*without, *command_for("ptrace"), "true", status=2).stderr


def test_a_name_runs_without_the_extras_that_no_engine_has():
    need("qemu-x86_64")
    done = run(ISACHECK, "run", "--cpu", "bulldozer", "--engine", "qemu", "--", "echo", "ran")
    assert done.stdout == "ran\n"
    assert "xop" in done.stderr

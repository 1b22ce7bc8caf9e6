"""Illegal instructions are found and explained, natively and by both engines."""

import json
import shutil
import sys
import sysconfig
from pathlib import Path

import pytest
from harness import ISACHECK, need, run
from isacheck.run.running import XOP, command_for, compiled, finding_of, functions, outcome

ENGINES = ["ptrace", "qemu"]
each_engine = pytest.mark.parametrize("engine", ENGINES)
each_way_to_run = pytest.mark.parametrize("engine", ["native", *ENGINES])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("faults é with spaces")


@pytest.fixture(scope="module")
def faults(folder):
    """By engine: a program that needs a feature which that engine's CPU lacks, and the feature."""
    avx2 = compiled(folder / "avx2", "faults.c", "-g"), "avx2"
    return {
        "ptrace": avx2,
        "qemu": avx2,
        "native": (compiled(folder / "xop", "faults.c", "-g", XOP), "xop"),
    }


@each_way_to_run
@pytest.mark.parametrize(
    "way", ["direct", "thread", "exec", "exec-in-thread", "blocked", "handler-raises"]
)
def test_the_instruction_is_named_with_its_callers(tmp_path, faults, engine, way):
    program, feature = faults[engine]
    done = outcome(tmp_path, command_for(engine), program, way)
    (finding,) = done.report["findings"]
    assert (finding["file"], finding["program"]) == (str(program), str(program))
    assert (finding["feature"], finding["cause"]) == (feature, "cpu")
    assert functions(finding)[:2] == ["kernel", "caller"]
    assert "faults.c:" in finding["source"]
    assert f"{int(finding['address'], 16):016x} T kernel" in run("nm", program).stdout
    assert (done.report["engine"], done.report["exit_status"]) == (engine, 132)
    assert f"{program.name} needs {feature}" in done.stderr
    assert finding["instruction"] in done.stderr
    assert "survived" not in done.stdout


@each_way_to_run
def test_a_library_from_dlopen_is_named(tmp_path, faults, engine):
    program, feature = faults[engine]
    flags = ["-shared", "-fPIC", "-Wl,-Bsymbolic", *([XOP] if engine == "native" else [])]
    library = compiled(tmp_path / "plug-in.so", "faults.c", *flags)
    finding = finding_of(tmp_path, command_for(engine), program, "dlopen", library)
    assert (finding["file"], finding["feature"]) == (str(library), feature)
    assert functions(finding)[:3] == ["kernel", "caller", "main"]


@each_engine
@pytest.mark.parametrize("way", ["fork", "spawn"])
def test_a_fault_in_a_child_stops_everything_unless_told_otherwise(tmp_path, faults, engine, way):
    program, _ = faults[engine]
    stopped = outcome(tmp_path, command_for(engine), program, way)
    assert stopped.stdout == ""
    going = outcome(tmp_path, [*command_for(engine), "--keep-going"], program, way, status=0)
    assert going.stdout == "child ended by signal 4\n"
    for done in (stopped, going):
        assert [finding["function"] for finding in done.report["findings"]] == ["kernel"]


def test_without_a_cpu_a_childs_fault_is_explained_and_the_parent_goes_on(tmp_path, faults):
    done = outcome(tmp_path, command_for("native"), faults["native"][0], "fork", status=0)
    assert done.stdout == "child ended by signal 4\n"
    assert "needs xop" in done.stderr


@each_engine
def test_scripts_are_followed(tmp_path, faults, engine):
    script = tmp_path / "script"
    script.write_text('#!/bin/sh -e\necho "$0" | cat\nenv -i "$1"\necho after\n')
    script.chmod(0o755)
    done = outcome(tmp_path, command_for(engine), script, faults[engine][0])
    assert done.stdout == f"{script}\n"
    assert done.report["findings"][0]["function"] == "kernel"


@each_way_to_run
def test_a_program_without_a_path_is_followed(tmp_path, faults, engine):
    finding = finding_of(tmp_path, command_for(engine), faults[engine][0], "memfd")
    assert "memfd:copy" in finding["file"]
    assert finding["function"] == "kernel"


@each_way_to_run
def test_a_probes_old_frame_is_not_blamed_for_a_later_failure(tmp_path, faults, engine):
    done = outcome(tmp_path, command_for(engine), faults[engine][0], "probe-then-fail", status=5)
    assert done.report["findings"] == []


@each_way_to_run
def test_a_probe_carries_on(tmp_path, faults, engine):
    done = outcome(tmp_path, [*command_for(engine), "-q"], faults[engine][0], "probe", status=5)
    assert (done.stdout, done.stderr, done.report["findings"]) == ("recovered\n", "", [])


@each_way_to_run
@pytest.mark.parametrize(
    ("way", "own_status"), [("handler-exits", 9), ("handler-unblocks", 9), ("handler-aborts", -6)]
)
def test_a_crash_handler_does_not_hide_the_instruction(tmp_path, faults, engine, way, own_status):
    status = own_status if engine == "native" else 132
    finding = finding_of(tmp_path, command_for(engine), faults[engine][0], way, status=status)
    assert (functions(finding)[:2], finding["handled"]) == (["kernel", "caller"], True)


@each_way_to_run
@pytest.mark.parametrize(
    ("way", "cause", "words"),
    [("trap", "trap", "deliberate trap"), ("raise", "signal", "no illegal instruction")],
)
def test_other_reasons_are_told_from_a_missing_feature(tmp_path, faults, engine, way, cause, words):
    done = outcome(tmp_path, command_for(engine), faults[engine][0], way)
    assert [(each["cause"], each["feature"]) for each in done.report["findings"]] == [(cause, None)]
    assert words in done.stderr
    assert "lacks" not in done.stderr


@pytest.mark.parametrize("engine", ["native", "ptrace"])  # qemu misreads XOP as a POP
def test_generated_code_is_explained_when_it_really_faults(tmp_path, faults, engine):
    finding = finding_of(tmp_path, command_for(engine), faults[engine][0], "generated")
    assert (finding["file"], finding["feature"]) == (None, "xop")


def test_bytes_that_are_no_instruction(tmp_path):
    program = compiled(tmp_path / "junk", "faults.c", '-DINSTRUCTION=".byte 0x06"')
    assert finding_of(tmp_path, command_for("native"), program)["cause"] == "unknown"


@each_engine
def test_the_os_is_blamed_for_what_it_has_not_enabled(tmp_path, faults, engine):
    cpu = {"level": "x86-64-v2", "disabled": ["xsave", "avx", "avx2"]}
    (tmp_path / "cpu.json").write_text(json.dumps({"cpu": cpu}))
    done = outcome(tmp_path, command_for(engine, tmp_path / "cpu.json"), faults[engine][0])
    assert done.report["findings"][0]["cause"] == "os"
    assert "the OS has not enabled" in done.stderr


def test_lzcnt_stops_the_run_although_no_cpu_traps_on_it(tmp_path):
    program = compiled(tmp_path / "lzcnt", "faults.c", '-DINSTRUCTION="lzcnt %eax, %eax"')
    done = outcome(tmp_path, command_for("ptrace"), program, "probe")
    assert done.report["findings"][0]["feature"] == "lzcnt"
    assert "wrong value" in done.stderr


@each_engine
@pytest.mark.parametrize(
    ("compiler", "flags"),
    [
        ("gcc", "-static"),
        ("gcc", "-no-pie -s"),
        ("gcc", "-s -fno-asynchronous-unwind-tables"),
        ("clang-19", "-fuse-ld=lld"),
        ("musl-gcc", ""),
    ],
)
def test_other_ways_of_linking(tmp_path, engine, compiler, flags):
    program = compiled(tmp_path / "linked", "faults.c", *flags.split(), compiler=compiler)
    finding = finding_of(tmp_path, command_for(engine), program)
    assert (finding["file"], finding["feature"]) == (str(program), "avx2")
    assert "-s" in flags.split() or functions(finding)[:2] == ["kernel", "caller"]


@pytest.mark.parametrize("flags", ["-O0", "-O2", "-O2 -fno-pie -no-pie"])
def test_cases_and_exception_handlers_have_breakpoints(tmp_path, flags):
    program = compiled(tmp_path / "paths", "paths.cpp", *flags.split(), compiler="g++")
    prefix = command_for("ptrace")
    assert finding_of(tmp_path, prefix, program, 3)["function"] == "shapes::choose(int)"
    assert finding_of(tmp_path, prefix, program, 9)["function"].startswith("main")


def agreed_finding(folder, cpu, *program, **options):
    """The finding of both engines, which must be the same but for the process."""
    qemu = finding_of(folder, command_for("qemu", cpu), *program, **options)
    ptrace = finding_of(folder, command_for("ptrace", cpu), *program, **options)
    assert ptrace | {"process": 0} == qemu | {"process": 0}
    return ptrace


def test_a_guard_that_tests_the_wrong_bit(tmp_path):
    program = compiled(tmp_path / "wrong-bit", "wrong_bit.c")
    finding = agreed_finding(tmp_path, "sandybridge", program)
    assert (finding["function"], finding["feature"]) == ("double_fast", "avx2")
    for engine in ENGINES:
        for cpu in ("nehalem", "haswell"):
            assert run(*command_for(engine, cpu), program).stdout == "2\n"


def test_a_python_extension_for_avx512_is_traced_to_its_distribution(tmp_path):
    flags = ["-O3", "-march=x86-64-v4", "-mprefer-vector-width=512", "-shared", "-fPIC"]
    module = compiled(tmp_path / "m.so", "extension.c", *flags, "-I", sysconfig.get_path("include"))
    info = tmp_path / "fast_maths-1.2.dist-info"
    info.mkdir()
    (info / "RECORD").write_text("other.py,,\nm.so,sha256=x,1\n")
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: fast-maths\nVersion: 1.2\n")
    python = [sys.executable, "-X", "faulthandler", "-c", "import m"]
    finding = agreed_finding(tmp_path, "haswell", *python, cwd=tmp_path)
    assert (finding["file"], finding["function"]) == (str(module), "PyInit_m")
    assert finding["feature"] == "avx512f"
    assert finding["owner"] == {"kind": "python", "name": "fast-maths", "version": "1.2"}
    assert "--no-binary fast-maths" in finding["advice"]


def test_a_variable_that_overrides_a_librarys_cpu_test_is_named(tmp_path):
    pytest.importorskip("numpy")
    python = [sys.executable, "-c", "import numpy; numpy.ones((99, 99)) @ numpy.ones((99, 99))"]
    forced = {"OPENBLAS_CORETYPE": "Haswell"}
    finding = finding_of(tmp_path, command_for("ptrace"), *python, env=forced)
    assert "openblas" in finding["file"]
    assert finding["owner"]["name"] == "numpy"
    assert "OPENBLAS_CORETYPE=Haswell" in finding["advice"]


def test_debians_kalign_for_avx2(tmp_path):
    need("/usr/lib/kalign/kalign-avx2")
    (tmp_path / "in.fa").write_text(">a\nACGTACGTAAGG\n>b\nACGTTCGTAAGG\n>c\nACGTTCGTAAG\n")
    kalign = ["/usr/lib/kalign/kalign-avx2", "-i", "in.fa", "-o", "out.fa"]
    finding = agreed_finding(tmp_path, "nehalem", *kalign, cwd=tmp_path, input="")
    assert (finding["file"], finding["feature"]) == (kalign[0], "avx")
    assert (finding["owner"]["kind"], finding["owner"]["name"]) == ("debian", "kalign")


def test_a_conda_package_owns_its_files(tmp_path, faults):
    (tmp_path / "conda-meta").mkdir()
    record = {"name": "aligner", "version": "2.0", "files": ["tool"]}
    (tmp_path / "conda-meta" / "aligner-2.0-0.json").write_text(json.dumps(record))
    program = shutil.copy(faults["native"][0], tmp_path / "tool")
    owner = finding_of(tmp_path, command_for("native"), program)["owner"]
    assert owner == {"kind": "conda", "name": "aligner", "version": "2.0"}


def test_a_files_name_cannot_steer_the_terminal(tmp_path, faults):
    program = shutil.copy(faults["native"][0], tmp_path / "a\33[2J\udcff")
    done = outcome(tmp_path, command_for("native"), program)
    assert "\33" not in done.stderr
    assert Path(done.report["findings"][0]["file"]).name.startswith("a\33[2J")


@pytest.mark.parametrize("way", ["direct", "fork", "handler-raises"])
def test_an_arm_program_runs_as_an_arm_cpu(tmp_path, way):
    need("qemu-aarch64")
    flags = ["-march=armv8.2-a+dotprod", '-DINSTRUCTION="sdot v0.4s, v1.16b, v2.16b"']
    program = compiled(tmp_path / "arm", "faults.c", *flags, compiler="aarch64-linux-gnu-gcc")
    for cpu in ("cortex-a53", "a64fx"):
        finding = finding_of(tmp_path, [ISACHECK, "run", "--cpu", cpu], program, way)
        assert (finding["feature"], functions(finding)[:2]) == ("dotprod", ["kernel", "caller"])
    assert "survived" in run(ISACHECK, "run", "--cpu", "neoverse-n1", program, way).stdout

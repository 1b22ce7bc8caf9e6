import os
import random
import resource
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from harness import ISAPACK, LEVELS, QEMU_CPUS, emulated, glibc_levels, need, not_installed, run
from isapack.packing import DATA, compile_c, library, pack

DAMAGED = "truncated or damaged, so nothing was run"


def best():
    return glibc_levels()[-1] + "\n"


def write_program(path, contents):
    path.write_bytes(contents)
    path.chmod(0o755)
    return path


def test_the_best_build_runs_and_the_cap_lowers_it(packed):
    done = run(packed)
    assert (done.stdout, done.stderr) == (best(), "")
    for level in glibc_levels():
        assert run(packed, env={"ISAKIT_MAX_ISA": level}).stdout == level + "\n"


@pytest.mark.parametrize(
    ("cpu", "level"),
    [(level, level) for level in QEMU_CPUS]
    + [(f"Haswell,-{lacking}", "x86-64-v2") for lacking in ("xsave", "fma", "abm", "movbe")],
)
def test_emulated_cpus(builds, tmp_path, cpu, level):
    # In place, since a program that the guest executes would run natively. Debian's glibc itself
    # misreads some of these CPUs.
    pack("exe", tmp_path / "probe", builds, "--mode", "in-place")
    assert run(*emulated(cpu), tmp_path / "probe").stdout == level + "\n"


def test_messages_are_the_loaders(packed):
    verbose = run(*emulated("x86-64-v2"), packed, env={"ISAKIT_VERBOSE": "1"})
    assert verbose.stdout == "x86-64-v2\n"
    assert verbose.stderr.startswith("isakit: probe runs x86-64-v2; not x86-64-v3: this CPU lacks")
    assert verbose.stderr.count("\n") == 1
    odd = run(packed, env={"ISAKIT_MAX_ISA": "fastest"})
    assert odd.stdout == "x86-64\n"
    assert "ISAKIT_MAX_ISA=fastest" in odd.stderr


def test_a_cpu_below_the_baseline_is_told_what_it_lacks(builds, tmp_path):
    pack("exe", tmp_path / "new", {"avx512": builds["x86-64-v4"], "avx2": builds["x86-64-v3"]})
    done = run(*emulated("SandyBridge"), tmp_path / "new", status=126)
    assert done.stdout == ""
    assert "new needs x86-64-v3: this CPU lacks avx2, bmi1" in done.stderr


def test_the_process_is_what_the_plain_build_gets(packed, builds):
    def prepare():
        signal.signal(signal.SIGSEGV, signal.SIG_IGN)
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGUSR1, signal.SIGBUS})
        os.close(2)

    def state(program):
        words = ["another name", "state", "", "a b", "文"]
        options = {"input": "from stdin\n", "pass_fds": [extra.fileno()], "preexec_fn": prepare}
        return run(*words, executable=program, env={"ODD": "=\n"}, **options).stdout

    with open(os.devnull) as extra:
        plain = state(builds[best().strip()])
        assert f"descriptor {extra.fileno()}\n" in plain
        assert state(packed) == plain


def test_exit_status_and_death_by_signal(packed):
    run(packed, "exit", 42, status=42)
    run(packed, "raise", signal.SIGTERM.value, status=-signal.SIGTERM)


def test_it_needs_neither_environment_nor_its_own_path(packed, tmp_path):
    copy = shutil.copy(packed, tmp_path)
    with open(copy, "rb") as file:
        os.unlink(copy)
        path = f"/proc/self/fd/{file.fileno()}"
        output = subprocess.check_output([""], executable=path, env={}, pass_fds=[file.fileno()])
    assert output.decode() == best()


@pytest.mark.parametrize("mode", ["exec", "in-place"])
@pytest.mark.parametrize(
    "flags",
    ["-no-pie", "-static", "-static-pie", "-zexecstack", "-fuse-ld=lld", "musl", "musl -static"],
)
def test_kinds_of_executable(tmp_path, flags, mode):
    compiler = "musl-gcc" if "musl" in flags else "gcc"
    need(compiler, *(["ld.lld"] if "lld" in flags else []))
    words = flags.replace("musl", "").split()
    inputs = {
        level: compile_c(tmp_path / level, "probe.c", level, *words, compiler=compiler)
        for level in LEVELS[:2]
    }
    pack("exe", tmp_path / "probe", inputs, "--mode", mode, "--level", "1")
    assert run(tmp_path / "probe").stdout == "x86-64-v2\n"


@pytest.fixture(scope="module")
def forbid(tmp_path_factory):
    program = compile_c(tmp_path_factory.mktemp("forbid") / "forbid", "forbid.c", "x86-64")
    if run(program, "m", "/bin/true", status=None).returncode != 0:
        pytest.skip("seccomp filters are not available")
    return program


@pytest.mark.parametrize("refused", ["m", "mt", "tx", "mx"])
def test_fallbacks_leave_nothing_behind(packed, forbid, tmp_path, refused):
    assert run(forbid, refused, packed, env={"TMPDIR": str(tmp_path)}).stdout == best()
    assert list(tmp_path.iterdir()) == []


def test_a_system_that_allows_no_way_gets_a_message(packed, forbid):
    assert "Set TMPDIR" in run(forbid, "mtx", packed, status=127).stderr


def test_a_file_size_limit_does_not_kill_it(packed):
    done = run(packed, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0)))
    assert done.stdout == best()


def test_the_launcher_does_not_stay_mapped(packed):
    maps = run(packed, "maps").stdout
    assert "[stack]" in maps
    assert str(packed) not in maps


def test_a_program_that_looks_for_itself_finds_the_packed_file(tmp_path):
    inputs = {x: compile_c(tmp_path / x, "probe.c", x, "-DFINDS_ITSELF") for x in LEVELS[:2]}
    output = tmp_path / "probe"
    assert "mode in-place" in pack("exe", output, inputs).stdout
    assert run(output, "self").stdout == f"{output}\n"
    assert run(output, "again").stdout == "x86-64-v2\n"

    for path in inputs.values():
        path.write_bytes(path.read_bytes() + b"an archive that the program reads")
    assert "mode exec" in pack("exe", output, inputs).stdout
    assert run(output, "again").stdout == "x86-64-v2\n"


def test_origin_is_the_packed_files_folder(tmp_path):
    core = library(tmp_path / "app/lib/libcore.so", "x86-64")
    flags = ["-Wl,--no-as-needed,-rpath,$ORIGIN/lib", f"-L{core.parent}", "-lcore"]
    inputs = {x: compile_c(tmp_path / x, "probe.c", x, *flags) for x in LEVELS[:2]}
    pack("exe", tmp_path / "app/probe", inputs)
    assert run(tmp_path / "app/probe").stdout == "x86-64-v2\n"
    assert "$ORIGIN" in pack("exe", tmp_path / "x", inputs, "--mode", "exec", status=1).stderr


def test_output_is_reproducible_and_can_be_taken_apart(builds, tmp_path):
    pack("exe", tmp_path / "first", builds)
    pack("exe", tmp_path / "second", dict(reversed(builds.items())))
    assert (tmp_path / "first").read_bytes() == (tmp_path / "second").read_bytes()
    run(ISAPACK, "extract", tmp_path / "first", "-o", tmp_path / "parts")
    for level, path in builds.items():
        assert (tmp_path / f"parts/first.{level}").read_bytes() == path.read_bytes()


def test_extraction_with_bmi2_but_no_lzcnt(packed, builds, tmp_path):
    run(*emulated("Haswell,-abm"), ISAPACK, "extract", packed, "-o", tmp_path)
    assert (tmp_path / "probe.x86-64-v2").read_bytes() == builds["x86-64-v2"].read_bytes()


def test_strip_does_it_no_harm(packed, tmp_path):
    copy = shutil.copy(packed, tmp_path)
    run("strip", copy, status=None)
    assert run(copy).stdout == best()


def test_a_truncated_file_says_so(packed, tmp_path):
    whole = packed.read_bytes()
    for size in (1024, 3000, 4096, len(whole) // 2, len(whole) - 4096, len(whole) - 9):
        done = run(write_program(tmp_path / "cut", whole[:size]), status=127)
        assert (done.stdout, DAMAGED in done.stderr) == ("", True), size


def test_an_altered_file_says_so(packed, tmp_path):
    whole = packed.read_bytes()
    after_guard = 4096
    places = random.Random(1).sample(range(after_guard, len(whole)), 30)
    header = whole.index(b"isapack\0") + 8
    for place in [
        *places,
        *range(header, header + 24),
        *range(len(whole) - 3000, len(whole), 111),
        -1,
    ]:
        altered = bytearray(whole)
        altered[place] ^= 0x10
        done = run(write_program(tmp_path / "altered", altered), status=127)
        assert (done.stdout, DAMAGED in done.stderr) == ("", True), place


def test_an_input_that_needs_more_than_declared_is_refused(builds, tmp_path):
    inputs = {"x86-64": builds["x86-64"], "x86-64-v2": builds["x86-64-v3"]}
    message = pack("exe", tmp_path / "out", inputs, status=1).stderr
    assert all(part in message for part in (str(builds["x86-64-v3"]), "x86-64-v2", "avx2"))
    assert list(tmp_path.iterdir()) == []
    pack("exe", tmp_path / "out", inputs, "--no-audit")


def test_identical_builds_get_a_warning(builds, tmp_path):
    twins = dict.fromkeys(["x86-64", "avx2"], builds["x86-64"])
    assert "are identical" in pack("exe", tmp_path / "out", twins).stderr


def test_unfit_inputs_are_refused_and_the_old_output_stays(builds, packed, tmp_path):
    sound = builds["x86-64"].read_bytes()
    set_uid = write_program(tmp_path / "set-uid", sound)
    set_uid.chmod(0o4755)
    cases = {
        "set-uid": set_uid,
        "a script": write_program(tmp_path / "script", b"#!/bin/sh\n"),
        "not an ELF": write_program(tmp_path / "empty", b""),
        "truncated": write_program(tmp_path / "cut", sound[:5000]),
        "another architecture": write_program(tmp_path / "arm", sound[:18] + b"\xb7" + sound[19:]),
        "shared library": library(tmp_path / "libcore.so", "x86-64"),
        "object file": compile_c(tmp_path / "probe.o", "probe.c", "x86-64", "-c"),
        "packed already": packed,
    }
    output = write_program(tmp_path / "out", b"old")
    for reason, path in cases.items():
        message = pack("exe", output, {"x86-64": path}, status=1).stderr
        assert reason in message and str(path) in message
    assert output.read_bytes() == b"old"


def test_wrong_calls(builds, tmp_path):
    plain = builds["x86-64"]
    cases = {
        "is not ISA=FILE": ["-o", "out", plain],
        "Did you mean 'x86-64-v3'": ["-o", "out", f"x86-65-v3={plain}"],
        "No such file": ["-o", "out", "x86-64=absent"],
        "not a regular file": ["-o", "out", "x86-64=."],
        "would replace the input": ["-o", plain, f"x86-64={plain}"],
        "cannot write": ["-o", "absent/out", f"x86-64={plain}"],
        "isapack exe --help": [f"x86-64={plain}"],
    }
    for text, words in cases.items():
        assert text in run(ISAPACK, "exe", *words, status=2, cwd=tmp_path).stderr
    assert list(tmp_path.iterdir()) == []
    assert "exe or wheel" in run(ISAPACK, status=2).stderr


def test_debians_kalign(tmp_path):
    names = {"x86-64": "plain", "x86-64+sse4.1": "sse4.1", "x86-64+avx": "avx", "avx2": "avx2"}
    inputs = {isa: Path(f"/usr/lib/kalign/kalign-{name}") for isa, name in names.items()}
    if not inputs["avx2"].exists():
        not_installed("Debian's kalign")
    pack("exe", tmp_path / "kalign", inputs, "--mode", "in-place")
    fasta = ">a\nMKVLAAGIVGLLLAQ\n>b\nMKVLAGIVGLLAQ\n>c\nMRVLAAGIVALLLSQ\n"

    def align(*command):
        run(*command, "-o", tmp_path / "aligned.fa", input=fasta)
        return (tmp_path / "aligned.fa").read_text()

    expected = align(inputs["x86-64"])
    assert "-" in expected
    assert align(tmp_path / "kalign") == expected
    for cpu in (*QEMU_CPUS, "Haswell,-abm"):
        assert align(*emulated(cpu), tmp_path / "kalign") == expected


def build_rust(output, level):
    run("rustc", "-O", "-Cstrip=symbols", f"-Ctarget-cpu={level}", DATA / "probe.rs", "-o", output)
    return output


def build_go(output, level):
    env = {"GOAMD64": f"v{LEVELS.index(level) + 1}", "CGO_ENABLED": "0"}
    run("go", "build", "-ldflags=-s", "-o", output, DATA / "probe.go", env=env)
    return output


@pytest.mark.parametrize(("tool", "build"), [("rustc", build_rust), ("go", build_go)])
def test_other_languages(tmp_path, tool, build):
    need(tool)
    inputs = {level: build(tmp_path / level, level) for level in ("x86-64", "x86-64-v3")}
    output = tmp_path / "probe"
    pack("exe", output, inputs, "--level", "3")
    assert run(*emulated("x86-64"), output).stdout == f"plain 332833500 {output}\n"
    assert run(*emulated("Haswell"), output).stdout == f"avx2 332833500 {output}\n"
    assert run(output, env={"ISAKIT_MAX_ISA": "sse4"}).stdout.startswith("plain")
    pack("exe", output, {"x86-64": inputs["x86-64-v3"]}, status=1)

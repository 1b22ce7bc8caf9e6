"""A correct program notices nothing but the CPU, and its caller notices nothing at all."""

import json
import os
import pty
import random
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from harness import ISACC, ISACHECK, need, run
from isacheck.run.running import PROGRAMS, command_for, compiled, outcome

each_engine = pytest.mark.parametrize("engine", ["ptrace", "qemu"])
each_way_to_run = pytest.mark.parametrize("engine", ["native", "ptrace", "qemu"])


@pytest.fixture(autouse=True)
def plain_signals_and_a_time_limit():
    """A background job inherits some signals as ignored, and a lost signal would hang a test."""
    handlers = {
        signal.SIGINT: signal.default_int_handler,
        signal.SIGTSTP: signal.SIG_DFL,
        signal.SIGALRM: lambda *_: pytest.fail("timed out"),
    }
    before = {number: signal.signal(number, handler) for number, handler in handlers.items()}
    signal.alarm(180)
    yield
    signal.alarm(0)
    for number, handler in before.items():
        signal.signal(number, handler)


def quietly(engine, cpu="nehalem"):
    return [*command_for(engine, cpu), "-q", "--"]


def started(*command, **options):
    """In a process group of its own, once it has printed its first line."""
    process = subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        process_group=0,
        **options,
    )
    process.first_line = process.stdout.readline()
    return process


def ends_soon(pid):
    for _ in range(2000):
        try:
            if ") Z " in Path(f"/proc/{pid}/stat").read_text():
                return True
        except OSError:
            return True
        time.sleep(0.01)
    return False


@each_engine
@pytest.mark.parametrize(
    "cpu", ["x86-64", "kvm64", "k8", "core2", "nehalem", "sandybridge", "haswell", "haswell,-fma"]
)
def test_the_program_sees_that_cpu(engine, cpu):
    wanted = json.loads(run(ISACHECK, "--json", "--cpu", cpu).stdout)["cpu"]
    seen = json.loads(run(*quietly(engine, cpu), "env", ISACHECK, "--json").stdout)["cpu"]
    # qemu cannot hide a feature and still run it, and a level leaves some open.
    told = [name for name in seen["features"] if engine == "ptrace" or name in wanted["known"]]
    assert told == wanted["features"]
    usage = run(*quietly(engine, cpu), "/lib64/ld-linux-x86-64.so.2", "--help").stdout
    assert ("x86-64-v3 (supported" in usage) == (wanted["level"] == "x86-64-v3")


@pytest.mark.parametrize(("cpu", "model"), [("nehalem", "Nehalem"), ("znver1", "Zen")])
def test_the_model_is_that_cpus_and_the_caches_are_known(cpu, model):
    need("cpuid")
    assert model in run(*quietly("ptrace", cpu), "cpuid", "-1").stdout
    assert int(run(*quietly("ptrace", cpu), "getconf", "LEVEL1_DCACHE_SIZE").stdout) >= 16384


@each_engine
def test_a_description_gives_its_own_vendor_and_model(tmp_path, engine):
    need("cpuid")
    (tmp_path / "cpuinfo").write_text(
        "vendor_id\t: AuthenticAMD\ncpu family\t: 23\nmodel\t\t: 113\nmodel name\t: Mine\n"
        "stepping\t: 2\nflags\t\t: fpu tsc sse sse2 lm pni\n"
    )
    leaves = run(*quietly(engine, tmp_path / "cpuinfo"), "cpuid", "-1r").stdout
    assert "ebx=0x68747541" in leaves  # "Auth"
    assert "0x00000001 0x00: eax=0x00870f12" in leaves


def test_each_core_keeps_its_number():
    need("cpuid")

    def numbers(*prefix):
        lines = run(*prefix, "cpuid", "-r", "-l", "1").stdout.split()
        return [word[:8] for word in lines if word.startswith("ebx=")]

    assert numbers(*quietly("ptrace")) == numbers()


@each_way_to_run
def test_streams_arguments_environment_and_status_pass_through(engine):
    script = 'cat; printf "[%s]" "$0" "$@" "$A" "$LD_X"; echo error >&2; exit 42'
    done = run(
        *quietly(engine),
        *["sh", "-c", script, "-cpu", "", "--json", "a b"],
        input="in\n",
        env={"A": "x,y=\n", "LD_X": "z"},
        status=42,
    )
    assert (done.stdout, done.stderr) == ("in\n[-cpu][][--json][a b][x,y=\n][z]", "error\n")


@pytest.mark.parametrize("engine", ["native", "ptrace"])
def test_descriptors_and_ignored_signals_are_inherited_and_no_others(engine):
    def show(*prefix):
        inner = ["sh", "-c", "ls /proc/self/fd; exec grep -E 'SigBlk|SigIgn' /proc/self/status"]
        outer = ["env", "--ignore-signal=HUP,CHLD", "--block-signal=USR1", *prefix, *inner]
        return run("sh", "-c", 'exec "$@" 7</dev/null <&-', "sh", *outer).stdout

    assert show(*quietly(engine)) == show()


@each_way_to_run
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL, signal.SIGSEGV, signal.SIGTRAP])
def test_death_by_a_signal_passes_through(tmp_path, engine, number):
    done = outcome(
        tmp_path, command_for(engine), "sh", "-c", f"kill -{number:d} $$", status=-number
    )
    assert (done.report["exit_status"], done.report["findings"]) == (128 + number, [])


@pytest.fixture(scope="module")
def listener(tmp_path_factory):
    return compiled(tmp_path_factory.mktemp("listener") / "listener", "listener.c")


@each_way_to_run
@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_a_signal_reaches_the_program_once(listener, engine, send):
    process = started(*quietly(engine), listener)
    for _ in range(3):
        send(process.pid, signal.SIGTERM)
        assert process.stdout.readline() == "got\n"
        time.sleep(0.1)
    print(file=process.stdin, flush=True)
    assert (process.stdout.read(), process.wait()) == ("", 7)


@each_way_to_run
def test_job_control_stops_and_continues_the_job(engine):
    process = started(*quietly(engine), "sh", "-c", "echo ready; exec cat")
    for send in (os.killpg, os.kill):
        send(process.pid, signal.SIGTSTP)
        assert os.WSTOPSIG(os.waitpid(process.pid, os.WUNTRACED)[1]) == signal.SIGTSTP
        send(process.pid, signal.SIGCONT)
        print("line", file=process.stdin, flush=True)
        assert process.stdout.readline() == "line\n"
    process.communicate(timeout=60)
    assert process.returncode == 0


@each_way_to_run
def test_the_terminal_and_its_interrupt_key(listener, engine):
    command = [*quietly(engine), listener]
    pid, terminal = pty.fork()
    if pid == 0:
        os.execv(command[0], command)
    with open(terminal, "r+b", buffering=0) as screen:
        assert screen.readline() == b"foreground\r\n"
        screen.write(b"\3")
        assert b"got" in screen.readline()
        screen.write(b"\n")
        assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == 7


def test_a_reader_sees_the_end_when_the_program_closes_its_output():
    process = started(*quietly("native"), "sh", "-c", "echo ready; exec >&-; read line")
    assert process.stdout.read() == ""
    process.stdin.close()
    assert process.wait(timeout=60) == 1


@each_way_to_run
def test_no_process_is_left_behind(tmp_path, engine):
    script = "setsid sleep 1000 >/dev/null 2>&1 & echo $!"
    done = outcome(tmp_path, command_for(engine), "sh", "-c", script, status=0)
    assert not Path(f"/proc/{int(done.stdout)}").exists()
    assert "Killed what the program left running" in done.stderr

    process = started(*quietly(engine), "sh", "-c", script + "; read line")
    process.kill()
    process.communicate(timeout=60)
    assert ends_soon(int(process.first_line))


def test_helpers_may_finish_after_the_program(tmp_path):
    run(*quietly("native"), "bash", "-c", "echo last > >(sleep 0.1; cat > log)", cwd=tmp_path)
    assert (tmp_path / "log").read_text() == "last\n"


def test_a_child_that_isacheck_inherits_is_not_waited_for():
    done = run("bash", "-c", 'exec "$@" 2> >(cat)', "bash", *quietly("native"), "ls", "-d", "/")
    assert done.stdout == "/\n"


@pytest.mark.parametrize("flags", ["", "-s", "-no-pie"])
def test_tables_among_the_code_keep_their_bytes(tmp_path, flags):
    program = compiled(tmp_path / "tables", "tables_in_code.c", *flags.split())
    before = program.read_bytes()
    assert run(*quietly("ptrace"), program).stdout == "c5 fd fe c0 c5 fd fe c0 c3\n" * 7
    assert program.read_bytes() == before


@pytest.mark.parametrize(("end", "status"), [("return", 0), ("raise", -11), ("fault", -11)])
def test_cpuid_leaves_the_handler_and_mask_of_sigsegv_alone(tmp_path, end, status):
    program = compiled(tmp_path / "segv", "segv_state.c")
    native = run(program, end, status=status).stdout
    assert run(*quietly("ptrace"), program, end, status=status).stdout == native


@pytest.mark.parametrize("engine", ["native", "ptrace"])
def test_a_sanitized_program_keeps_its_status(tmp_path, engine):
    program = compiled(tmp_path / "checked", "wrong_bit.c", "-fsanitize=address")
    done = run(*command_for(engine), program)
    assert done.stdout == "2\n"
    assert "LeakSanitizer was turned off" in done.stderr


def test_remembered_breakpoints_follow_the_file_and_the_cpu(tmp_path):
    program = compiled(tmp_path / "large", "faults.c", "-static", "-Wl,-z,max-page-size=0x200000")
    cache = tmp_path / "cache"

    def status(cpu, folder=cache):
        options = {"env": {"ISAKIT_CACHE_DIR": str(folder)}, "status": None}
        return run(*quietly("ptrace", cpu), program, **options).returncode

    time.sleep(3.1)  # a file that has just changed is not remembered
    assert [status(cpu) for cpu in ("nehalem", "haswell") * 2] == [132, 0, 132, 0]
    assert len(list(cache.iterdir())) == 2
    for entry in cache.iterdir():
        entry.write_bytes(entry.read_bytes()[:-100])
    assert [status("nehalem"), status("nehalem", "/dev/null/unwritable")] == [132, 132]
    program.write_bytes(
        program.read_bytes().replace(b"\xc5\xfd\xfe\xc0\xc3", b"\x90" * 4 + b"\xc3")
    )
    assert status("nehalem") == 0


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    file = tmp_path_factory.mktemp("sample") / "words"
    numbers = random.Random(1)
    file.write_text(" ".join(str(numbers.randrange(5000)) for _ in range(100_000)))
    return file


NODE = """const crypto = require('crypto'), data = require('fs').readFileSync(0);
const key = crypto.createECDH('prime256v1'); key.setPrivateKey(data.subarray(0, 32));
let sum = 0; for (let i = 0; i < 1e6; i++) sum += Math.sqrt(i);
console.log(key.getPublicKey('hex'), crypto.createHash('sha512').update(data).digest('hex'), sum,
            require('zlib').gunzipSync(require('zlib').gzipSync(data)).equals(data))"""
NUMPY = """import sys, numpy as np
a = np.array(sys.stdin.read().split(), dtype=float)[:40000].reshape(200, 200)
print((a @ a).sum(), np.sort(a, axis=None)[::4000], np.sqrt(a).max(), a.astype('i4').argmax())"""
JOBS = {
    "zstd": ["sh", "-c", "zstd -T2 -9 | tee /dev/null | sha256sum"],
    "openssl": ["sh", "-c", "openssl enc -aes-128-ctr -K 00 -iv 00 2>/dev/null | openssl sha256"],
    "node": ["node", "-e", NODE],
    "python3": ["env", "-u", "OPENBLAS_CORETYPE", sys.executable, "-c", NUMPY],
}


@each_engine
@pytest.mark.parametrize("tool", JOBS)
def test_real_programs_compute_the_same(sample, engine, tool):
    need(tool)
    native = run(*JOBS[tool], input=sample.read_text()).stdout
    done = run(*command_for(engine), "--", *JOBS[tool], input=sample.read_text())
    assert done.stdout == native
    assert done.stderr.startswith(f"isacheck: running as nehalem with the {engine} engine.")
    assert ("XGETBV" if engine == "ptrace" else "LZCNT") in done.stderr
    assert len(done.stderr.splitlines()) == 1


@each_engine
def test_an_isakit_program_selects_the_variant_of_that_cpu(tmp_path, engine):
    program = tmp_path / "fat"
    run(ISACC, "gcc", "-O3", PROGRAMS / "dispatched.c", "-o", program)
    total = run(program).stdout.split()[1]
    for cpu, isa in [("kvm64", "x86-64"), ("nehalem", "x86-64-v2"), ("haswell", "x86-64-v3")]:
        assert run(*quietly(engine, cpu), program).stdout.split() == [isa, total]

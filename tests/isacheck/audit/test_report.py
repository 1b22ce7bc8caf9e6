"""The report as people read it."""

import os
import pty
import re
import subprocess

import pytest
from harness import ISACHECK, LEVELS, run
from isacheck.audit.auditing import ADD, CALLER, SHARED, advice, build, check, make_zip, only_file

BLUR = ADD + "namespace image { ADD(blur) } int x[16]; int main() { image::blur(x); }"


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "my app"
    return build(path, BLUR, "-mavx2", compiler=["g++"], suffix=".cpp")


def test_the_answer_comes_first_and_the_advice_last(program):
    lines = run(ISACHECK, "--cpu", "x86-64-v2+avx", program, status=1).stdout.splitlines()
    assert lines[0] == f"{program} will crash on x86-64-v2+avx, which lacks avx2."
    assert lines[1].startswith("The lowest CPU that will do: x86-64-v3 (Intel Haswell")
    text = "\n".join(lines)
    assert "reached from the program's start: main -> image::blur(int*)" in text
    assert re.search(
        r"If you use it:\n.*build for x86-64-v2.*\nIf you maintain it:\n.*-march", text
    )


def test_a_virtual_machines_user_hears_of_its_cpu_model(program):
    text = run(ISACHECK, "--cpu", "kvm64", program, status=1).stdout
    assert "CPU model" in " ".join(text.split("If you use it:")[1].split())


def test_thousands_of_findings_are_summed_up(tmp_path):
    source = "".join(
        f".globl f{n}\n.type f{n},@function\nf{n}: vzeroupper; ret\n" for n in range(3000)
    )
    library = build(tmp_path / "lib.so", source, *SHARED, "-Wa,--noexecstack", suffix=".s")
    wheel = make_zip(tmp_path / "a.whl", {f"{n}.so": library.read_bytes() for n in range(40)})
    text = run(ISACHECK, "--cpu", "nehalem", wheel, status=1).stdout
    assert "and 2997 more" in text
    assert "40 files: 40 unguarded." in text
    assert len(text.splitlines()) < 200
    file = only_file("nehalem", library)
    assert (file["functions"], len(file["findings"])) == (3000, 20)


def test_the_matrix(program, tmp_path):
    plain = build(tmp_path / "plain", ADD + "ADD(work)" + CALLER)
    wheel = make_zip(tmp_path / "a.whl", {"new": program.read_bytes(), "old": plain.read_bytes()})
    done = run(ISACHECK, "--matrix", "--cpu", "haswell", wheel)
    new = ["will-crash", "will-crash", "clean", "clean"]
    assert [line.split() for line in done.stdout.splitlines()] == [
        [*LEVELS, "file"],
        [*new, str(wheel)],
        [*new, "new"],
        [*["clean"] * 4, "old"],
    ]
    assert list(check("nehalem", "--matrix", program)["files"][0]["matrix"].values()) == new


def on_terminal(stream, *command, **environment):
    controller, terminal = pty.openpty()
    streams = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, stream: terminal}
    with subprocess.Popen(command, env={"TERM": "xterm"} | environment, **streams) as process:
        os.close(terminal)
        with open(controller, "rb", buffering=0) as screen:
            shown = screen.read(4096)
            process.kill()
    return shown


def test_colour_is_only_for_terminals_that_want_it(program):
    command = ISACHECK, "--cpu", "nehalem", program
    assert b"\33[31m" in on_terminal("stdout", *command)
    assert b"\33" not in on_terminal("stdout", *command, NO_COLOR="1")
    assert b"\33" not in on_terminal("stdout", *command, TERM="dumb")
    assert "\33" not in run(*command, status=1).stdout


def test_a_long_job_shows_progress():
    many = ["/lib/x86_64-linux-gnu/libc.so.6"] * 5000
    assert re.search(rb"isacheck: \d+ s, file \d+: libc", on_terminal("stderr", ISACHECK, *many))


def test_names_cannot_steer_the_terminal_or_break_the_json(tmp_path):
    library = build(tmp_path / "lib.so", ADD + "ADD(a_long_name)", *SHARED, "-mavx2")
    odd = tmp_path / 'a\33[2J\n"b'
    odd.write_bytes(library.read_bytes().replace(b"a_long_name", b'\33[2J{}"\xff\n%s'))
    assert "\33" not in run(ISACHECK, "--cpu", "nehalem", odd, status=1).stdout
    assert "\33" not in run(ISACHECK, "--matrix", "--cpu", "haswell", odd).stdout
    file = only_file("nehalem", odd)
    assert (file["path"], file["findings"][0]["function"]) == (str(odd), '\33[2J{}"\ufffd\n%s')


@pytest.mark.parametrize(
    ("compiler", "mark", "instruction", "cpu", "cure"),
    [
        ("gcc", "", "vzeroupper", "nehalem", "-march=native"),
        ("gcc", "reached unreachable code", "vzeroupper", "nehalem", "-Dcpu=baseline"),
        ("gcc", "mimalloc: warning", "vzeroupper", "nehalem", "-march=native"),
        (
            "aarch64-linux-gnu-gcc",
            "mimalloc: warning",
            ".inst 0xb8208020",
            "cortex-a72",
            "MI_OPT_ARCH",
        ),
    ],
)
def test_advice_fits_what_made_the_file(tmp_path, compiler, mark, instruction, cpu, cure):
    source = f'const char mark[] = "{mark}"; int main(void) {{ __asm__("{instruction}"); }}'
    assert cure in advice(build(tmp_path / "app", source, "-s", compiler=[compiler]), cpu)


@pytest.mark.parametrize(
    ("instruction", "lowest"),
    [
        ("pshufb %xmm0, %xmm0", "x86-64+ssse3"),
        ("andn %eax, %eax, %eax", "x86-64+bmi1"),
        ("vfmadd132ps %xmm0, %xmm0, %xmm0", "x86-64-v2+fma"),
        ("vpaddd %ymm0, %ymm0, %ymm0", "x86-64-v3"),
    ],
)
def test_the_lowest_cpu_is_a_level_only_if_every_cpu_that_would_do_has_it(
    tmp_path, instruction, lowest
):
    program = build(tmp_path / "app", f'int main(void) {{ __asm__("{instruction}"); }}')
    assert check("x86-64", program)["files"][0]["lowest"] == lowest

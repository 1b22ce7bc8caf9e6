"""The installed man pages and completions, in the real shells."""

import os
import pty
import re
import select
import subprocess

import pytest
from harness import need, run

COMMANDS = [
    "isacc",
    "isacheck",
    "isacheck run",
    "isacheck tune",
    "isapack",
    "isapack exe",
    "isapack wheel",
    "isapack extract",
]
START_UP = {
    "bash": "bind 'set completion-query-items 0'; bind 'set page-completions off';"
    "bind 'set show-all-if-ambiguous on'; for each in share/bash*/*/*; do . $each; done",
    "zsh": 'fpath+=("$PWD/share/zsh/site-functions"); autoload compinit; compinit -uD; LISTMAX=999',
}


def options_of(prefix, command):
    tool, *words = command.split()
    usage = run(prefix / "bin" / tool, *words, "--help").stdout
    options = re.findall(r"^  (?:-\w,)?(--[a-z-]+)", usage, re.MULTILINE)
    assert options
    return set(options)


def typed(shell, prefix, environment, line):
    """What an interactive shell shows after the line and a tab."""
    terminal, far_end = pty.openpty()
    flag = "--norc" if shell == "bash" else "-f"
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], far_end)
    options = {"cwd": prefix, "env": os.environ | environment, "start_new_session": True}
    with subprocess.Popen([shell, flag, "-i"], **streams, **options) as process:

        def show(keys):
            os.write(terminal, f"{keys}echo $((6 * 7))end\n".encode())
            shown = b""
            while b"42end" not in shown:
                assert select.select([terminal], [], [], 120)[0], shown
                shown += os.read(terminal, 65536)
            return shown.decode()

        try:
            show(START_UP[shell] + "; ")
            # Control-A and ':' turn the line into one that does nothing.
            return show(f"{line}\t\1: \5; ")
        finally:
            process.kill()
            os.close(far_end)
            os.close(terminal)


def completions(shell, prefix, line):
    need(shell)
    environment = {"PATH": f"{prefix / 'bin'}:{os.environ['PATH']}", "TERM": "dumb", "HISTFILE": ""}
    if shell != "fish":
        return typed(shell, prefix, environment, line)
    script = "set -p fish_complete_path share/fish/vendor_completions.d; complete -C $LINE"
    return run("fish", "-Nc", script, env=environment | {"LINE": line}, cwd=prefix).stdout


@pytest.mark.parametrize("command", COMMANDS)
def test_the_man_page_is_sound_and_has_every_option(prefix, command):
    need("mandoc")
    page = prefix / "share/man/man1" / f"{command.split()[0]}.1"
    run("mandoc", "-Tlint", "-Wwarning", page)
    text = re.sub(".\b", "", run("mandoc", "-Tascii", page).stdout)
    assert options_of(prefix, command) <= set(re.findall(r"--[a-z-]+", text))


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
@pytest.mark.parametrize("command", COMMANDS)
def test_every_option_is_completed(prefix, shell, command):
    shown = completions(shell, prefix, f"{command} --")
    assert options_of(prefix, command) <= set(re.findall(r"--[a-z-]+", shown))


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
@pytest.mark.parametrize(
    ("line", "word"),
    [
        ("isacheck ru", "run"),
        ("isacheck --cpu hasw", "haswell"),
        ("isacheck --cpu=kabyl", "kabylake"),
        ("isacheck --cpu incl", "include"),
        ("isacheck --json incl", "include"),
        ("isacheck run --engine pt", "ptrace"),
        ("isacheck run --cpu nehalem -- isapa", "isapack"),
        ("isacc --isas x86-64,x86-64-v4+avx512vn", "x86-64,x86-64-v4+avx512vnni"),
        ("isacc --isas aut", "auto"),
        ("isacc --isas x86-64,hasw", "x86-64,haswell"),
        ("isapack wh", "wheel"),
        ("isapack exe --mode in", "in-place"),
        ("isapack exe aa", "aarch64"),
        ("isapack exe x86-64=incl", "include"),
    ],
)
def test_values_are_completed(prefix, shell, line, word):
    assert word in completions(shell, prefix, line)

"""isacc.exe, built by the cross compiler and run under Wine.

No Windows build of GCC is at hand, so windows/relay.c stands in for one, and passes each command
line that it gets to the cross compiler.
"""

import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest
from dispatch.mingw import GCC, GXX, SOURCES, private_wine, toolchain_file
from dispatch.relay import serving, windows_path
from harness import BUILD, ISACC, ROOT, glibc_levels, need, run

MAIN = '#include <stdio.h>\n#include "größe 日本.h"\nint main(void) { puts(ISAKIT_ISA TEXT); }\n'


@pytest.fixture(scope="module")
def wine():
    with private_wine() as started:
        yield started


@pytest.fixture(scope="module")
def isacc_exe():
    need(GXX)
    folder = BUILD / "tests" / "windows-host"
    folder.mkdir(parents=True, exist_ok=True)
    parts = ["-DBUILD_TESTING=OFF", "-DISAKIT_BUILD_TOOLS=OFF", "-DISAKIT_BUILD_KERNELS=OFF"]
    settings = [*parts, "-DCMAKE_BUILD_TYPE=None", "-DISAKIT_WERROR=ON"]
    run("cmake", "-S", ROOT, "-B", folder, "--toolchain", toolchain_file(folder), *settings)
    run("cmake", "--build", folder, "--target", "isacc", "--parallel", os.cpu_count(), timeout=1000)
    return folder / "bin" / "isacc.exe"


def linux_word(word):
    head, drive, path = word.partition("Z:\\")
    return head + "/" + path.replace("\\", "/") if drive else "/dev/null" if word == "nul" else word


class Host:
    """Runs isacc.exe in a folder with an awkward name, and serves its compiler's requests."""

    def __init__(self, wine, isacc_exe, root):
        self.wine, self.isacc_exe = wine, isacc_exe
        self.folder, self.mail, self.tools = (
            root / "my wörk 文",
            root / "mail",
            root / "Program Files",
        )
        self.temporary, self.cache = root / "tëmp dir", root / "Ünï 文"
        for folder in (self.folder, self.mail, self.tools, self.temporary):
            folder.mkdir()
        run(GCC, "-municode", SOURCES / "relay.c", "-o", self.tools / "my gcc.exe")
        (self.folder / "größe 日本.h").write_text("")
        (self.folder / "mäin 文.c").write_text(MAIN)
        # Wine takes this from its registry, whatever the environment says.
        wine.run(
            "reg", "add", r"HKCU\Environment", "/f", "/v", "TMP", "/d", windows_path(self.temporary)
        )
        self.requests = []

    def compile(self, words):
        self.requests.append(words)
        words = [linux_word(word) for word in words]
        if words[0].startswith("@"):
            words = [linux_word(word) for word in shlex.split(Path(words[0][1:]).read_text())]
        return run(GCC, *words, cwd=self.folder, status=None, stdin=subprocess.DEVNULL)

    def isacc(self, *words, status=0):
        variables = {
            "WINEPATH": windows_path(self.tools),
            "ISAKIT_CACHE_DIR": windows_path(self.cache),
        }
        with serving(self.mail, self.compile) as relay:
            return self.wine.run(
                self.isacc_exe, *words, cwd=self.folder, env=variables | relay, status=status
            )


@pytest.fixture
def host(wine, isacc_exe, tmp_path):
    return Host(wine, isacc_exe, tmp_path)


def test_builds_a_program_in_awkward_paths(wine, host):
    text = r'-DTEXT=" \"a b\" c\\"'
    host.isacc("my gcc", "-O2", text, "-MMD", "-c", "mäin 文.c", "-o", "öbj 1.o")
    host.isacc(windows_path(host.tools / "my gcc.exe"), "öbj 1.o", "-o", "program.exe")
    for isa in glibc_levels():
        done = wine.run("program.exe", cwd=host.folder, env={"ISAKIT_MAX_ISA": isa})
        assert done.stdout == isa + ' "a b" c\\\n'
    rule = (host.folder / "öbj 1.d").read_text()
    assert rule.startswith(r"öbj\ 1.o: mäin\ 文.c ")
    assert r" größe\ 日本.h" in rule
    assert not list(host.folder.glob("*isakit*"))
    assert not list(host.temporary.iterdir())
    assert list(host.cache.iterdir())

    run(ISACC, GCC, "-O2", text, "-c", "mäin 文.c", "-o", "linux.o", cwd=host.folder)
    assert (host.folder / "linux.o").read_bytes() == (host.folder / "öbj 1.o").read_bytes()


def test_arguments_arrive_unchanged(host):
    words = ["--version", "", "a b", 'a"b', "a\\", "a b\\\\", '\\"', "*", "'", "%PATH%", "\t", "文"]
    host.isacc("my gcc", *words, status=None)
    assert host.requests == [words]


def test_command_beyond_the_limit_of_windows(wine, host):
    flags = [f"-DNAME_{number}={number}" for number in range(4000)]
    (host.folder / "flags").write_text(" ".join([*flags, r"""'-DTEXT=" long"'"""]))
    host.isacc("my gcc", "@flags", "-c", "mäin 文.c", "-o", "main.o")
    run(GCC, "main.o", "-o", "program.exe", cwd=host.folder)
    assert wine.run("program.exe", cwd=host.folder).stdout == glibc_levels()[-1] + " long\n"


def test_failures(host):
    done = host.isacc("my gcc", "-c", "mäin 文.c", "-o", "main.o", status=1)
    assert len(re.findall("mäin 文.c:3:.* error", done.stderr)) == 1
    assert not list(host.folder.glob("main*"))
    assert "cannot run 'absent'" in host.isacc("absent", "--version", status=1).stderr
    (host.tools / "gcc.bat").write_text("")
    assert "batch file" in host.isacc("gcc.bat", "--version", status=1).stderr

"""Wheels for Windows, built and imported by conda-forge's CPython for Windows under Wine.

isakit's own wheel is cross-built. A relay stands in for each of Visual Studio's tools, and passes
its command line to clang-cl or lld-link. MinGW's C headers stand in for Microsoft's.
"""

import json
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from dispatch.mingw import GCC, SOURCES, private_wine
from dispatch.msvc import CLANG_CL, LINK, RUN_TIME, WINDOWS_PYTHON, make_sdk
from dispatch.relay import serving, windows_path
from harness import ISACHECK, LEVELS, ROOT, glibc_levels, run

pytestmark = pytest.mark.skipif(
    not WINDOWS_PYTHON, reason="no Windows wheel was built: see ci/msvc"
)

AS_MINGW = """
#undef _MSC_VER
#define __GNUC__ 12
#define __GNUC_MINOR__ 0
#define __GNUC_PATCHLEVEL__ 0
#define __GNUC_STDC_INLINE__ 1
#define __declspec __declspec
#define _UCRT
#pragma comment(lib, "python312")
"""
# Wine 8 aborts in a WMI query and in CopyFile2. Python can do without both.
FOR_WINE = "import sys, _winapi; sys.modules['_wmi'] = None; del _winapi.CopyFile2"
USAGE = "import brightness; print(brightness.isa(), brightness.total(bytes(range(200))))"


def linux_word(word):
    """A macro's value is left alone."""
    if word[1:2] == "D":
        return word
    return "/dev/null" if word == "nul" else re.sub(r"(?i)z:[\\/]", "/", word).replace("\\", "/")


class Windows:
    """Python, with isakit's wheel installed and Visual Studio's tools on PATH."""

    def __init__(self, wine, root):
        self.wine, self.root = wine, root
        self.mail, self.packages, self.temporary = (root / name for name in ("mail", "site", "tmp"))
        self.tools = root / "VC/Tools/MSVC/14.40/bin/Hostx64/x64"
        self.clang_cl = root / "VC/Tools/Llvm/x64/bin/clang-cl.exe"
        for folder in (self.mail, self.temporary, self.tools, self.clang_cl.parent, root / "sdk"):
            folder.mkdir(parents=True)
        self.sdk = make_sdk(root / "sdk")
        for tool in (self.tools / "cl.exe", self.tools / "link.exe", self.clang_cl):
            run(GCC, "-municode", f'-DFIRST_WORD=L"{tool.stem}"', SOURCES / "relay.c", "-o", tool)
        self.packages.mkdir()
        (self.packages / "sitecustomize.py").write_text(FOR_WINE)
        (root / "as_mingw.h").write_text(AS_MINGW)
        # Wine takes these from its registry, whatever the environment says.
        for name in ("TMP", "TEMP"):
            temporary = windows_path(self.temporary)
            wine.run("reg", "add", r"HKCU\Environment", "/f", "/v", name, "/d", temporary)
        self.requests = []

    def python(self, *words, path=(), env=None, **options):
        # Python has Microsoft's run time beside it. The tools that it starts take Wine's.
        overrides = f"{self.wine.environment['WINEDLLOVERRIDES']};{','.join(RUN_TIME)}=n,b"
        # micromamba puts pure packages where Python for Linux would look.
        folders = [*path, self.packages, *WINDOWS_PYTHON.glob("lib/python3*/site-packages")]
        variables = {
            "WINEDLLOVERRIDES": overrides,
            "PYTHONPATH": ";".join(map(windows_path, folders)),
        }
        program = WINDOWS_PYTHON / "python.exe"
        return self.wine.run(program, *words, env=variables | (env or {}), input="", **options)

    def install(self, wheel, folder):
        pip = ["-m", "pip", "--disable-pip-version-check", "install", "--no-index"]
        self.python(*pip, "--target", windows_path(folder), windows_path(wheel))

    def build(self, folder, setup=None):
        """The example's wheel, and all that the build said."""
        project = shutil.copytree(ROOT / "examples/python-setuptools", folder / "project")
        if setup:
            (project / "setup.py").write_text(setup((project / "setup.py").read_text()))

        def answer_for(words):
            self.requests.append(words)
            tool, *rest = map(linux_word, words)
            if tool == "link":
                rest = [word for word in rest if not word.startswith("/MANIFEST")]
            elif tool == "cl":
                rest += ["/FI", self.root / "as_mingw.h", "/imsvc", "/usr/share/mingw-w64/include"]
            command = [LINK if tool == "link" else CLANG_CL, *rest]
            variables = {"LIB": str(self.sdk.folder)}
            return run(*command, cwd=project, env=variables, status=None, stdin=subprocess.DEVNULL)

        variables = {
            "DISTUTILS_USE_SDK": "1",
            "WINEPATH": windows_path(self.tools),
            "CL": f"/FI{self.root}/as_mingw.h /imsvc /usr/share/mingw-w64/include",
            "ISAKIT_CACHE_DIR": windows_path(self.root / "cache"),
        }
        self.requests.clear()
        backend = "import setuptools.build_meta as backend; backend.build_wheel('dist')"
        with serving(self.mail, answer_for) as relay:
            done = self.python("-c", backend, cwd=project, env=variables | relay)
        (wheel,) = (project / "dist").glob("*-win_amd64.whl")
        self.install(wheel, folder / "installed")
        return wheel, done.stdout + done.stderr


@pytest.fixture(scope="module")
def isakits_wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    script = [ROOT / "ci/windows-wheel", folder, "--no-build-isolation"]
    run(*script, env={"PYTHON": sys.executable}, timeout=3600)
    (wheel,) = folder.glob("*.whl")
    return wheel


@pytest.fixture(scope="module")
def windows(isakits_wheel, tmp_path_factory):
    with private_wine() as wine:
        started = Windows(wine, tmp_path_factory.mktemp("windows"))
        started.install(isakits_wheel, started.packages)
        yield started


def test_isakits_wheel(isakits_wheel, windows):
    assert re.fullmatch(r"isakit-[0-9.]+-py3-none-win_amd64\.whl", isakits_wheel.name)
    with zipfile.ZipFile(isakits_wheel) as archive:
        assert "isakit/licences/mingw-w64" in archive.namelist()
    run(ISACHECK, "--strict", "--cpu", "x86-64", isakits_wheel)
    printed = windows.python("-m", "isakit", "--cmake-dir").stdout.strip()
    assert (Path(linux_word(printed)) / "isakit-config.cmake").is_file()
    script = "from isakit._tools import {0}; {0}()"
    assert windows.python("-c", script.format("isacc"), "--version").stdout.startswith("isacc ")
    windows.python("-c", script.format("isacc"), "--unknown", status=2)
    assert "only isacc" in windows.python("-c", script.format("isacheck"), status=1).stderr


def test_users_wheel(windows, tmp_path):
    wheel, said = windows.build(tmp_path)
    assert {words[0] for words in windows.requests} == {"clang-cl", "link"}
    assert "ordinary build" not in said
    where = {"path": [tmp_path / "installed"]}
    for isa in glibc_levels():
        code = f"{USAGE}; import isakit; print(*isakit.selected(brightness).values())"
        done = windows.python("-c", code, env={"ISAKIT_MAX_ISA": isa}, **where)
        assert done.stdout.split() == [isa, "19900", isa]
    assert windows.python("-c", USAGE, cpu="Nehalem", **where).stdout == "x86-64-v2 19900\n"
    for level in LEVELS:
        report = run(ISACHECK, "--json", "--strict", "--cpu", level, wheel).stdout
        assert json.loads(report)["verdict"] == "verified"


def test_import_below_the_baseline(windows, tmp_path):
    windows.build(tmp_path, lambda text: text.replace("extra_", 'isas=["avx2"], extra_'))
    where = {"path": [tmp_path / "installed"]}
    complaint = windows.python("-c", USAGE, cpu="Nehalem", status=1, **where).stderr
    assert re.search("ImportError: .*brightness needs x86-64-v3", complaint)
    assert windows.python("-c", USAGE, cpu="Haswell", **where).stdout == "x86-64-v3 19900\n"


def test_without_clang_cl(windows, tmp_path):
    hidden = windows.clang_cl.rename(tmp_path / "hidden")
    try:
        _, said = windows.build(tmp_path)
    finally:
        hidden.rename(windows.clang_cl)
    assert "ordinary build" in said and "C++ Clang Compiler for Windows" in said
    assert windows.python("-c", USAGE, path=[tmp_path / "installed"]).stdout == "x86-64 19900\n"

"""The isakit wheel, made from the tools as built already, and wheels that are built with it."""

import os
import re
import shutil
import sys
from pathlib import Path

import pytest
from harness import BUILD, ISACHECK, ROOT, emulated, run
from packages.shipping import (
    EXAMPLES,
    HERE,
    PIP,
    check_isakits_wheel,
    check_users_wheel,
    install,
    manylinux_wheel,
    only_wheel,
)

PATH = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}


@pytest.fixture(scope="module")
def offline(tmp_path_factory):
    """pip's options for taking build requirements from one download."""
    folder = tmp_path_factory.mktemp("requirements")
    names = ["auditwheel", "patchelf", "scikit-build-core", "setuptools"]
    if run(*PIP, "download", "--retries=2", "-d", folder, *names, status=None).returncode != 0:
        pytest.skip("pip cannot download the build requirements")
    return ["--no-index", "--find-links", folder]


@pytest.fixture(scope="module")
def isakit(offline, tmp_path_factory):
    folder = tmp_path_factory.mktemp("isakit")
    settings = [f"cmake.source-dir={HERE}/prebuilt", f"cmake.define.BUILT={BUILD}"]
    run(*PIP, "wheel", *offline, *(f"--config-settings={x}" for x in settings), "-w", folder, ROOT)
    return only_wheel(folder)


def copy_of(example, folder):
    return shutil.copytree(ROOT / "examples" / example, folder / "source folder")


def build(project, isakit, offline, **options):
    output = project.parent / "built"
    run(*PIP, "wheel", *offline, "--find-links", isakit.parent, "-w", output, project, **options)
    return only_wheel(output)


def test_isakits_wheel(isakit, tmp_path):
    check_isakits_wheel(isakit, tmp_path)


def test_an_example_survives_native_flags_strip_and_repair(isakit, offline, tmp_path):
    # The library gives auditwheel a reason to rewrite the module.
    flags = {"CFLAGS": "-march=native", "LDFLAGS": "-Wl,--no-as-needed -lmd"}
    example = "python-setuptools"
    wheel = build(copy_of(example, tmp_path), isakit, offline, env=flags)
    repair = [sys.executable, "-m", "auditwheel", "repair", "--strip"]
    run(*repair, "-w", tmp_path, wheel, env=PATH)
    check_users_wheel(ISACHECK, only_wheel(tmp_path), tmp_path, EXAMPLES[example])
    (module,) = tmp_path.glob("new environment/lib/*/site-packages/*.so")
    assert "brightness.libs/libmd" in run("ldd", module).stdout
    run("strip", "--strip-all", module)
    code = EXAMPLES[example][0]
    done = run(*emulated("x86-64-v2"), tmp_path / "new environment/bin/python", "-c", code)
    assert done.stdout == "x86-64-v2 19900\n"


def test_the_script_makes_a_manylinux_wheel(isakit, tmp_path):
    example = "python-scikit-build"
    wheel = manylinux_wheel(copy_of(example, tmp_path), tmp_path / "dist", "--isakit", isakit)
    check_users_wheel(ISACHECK, wheel, tmp_path, EXAMPLES[example])


def test_a_baseline_above_the_cpu_is_an_import_error(isakit, offline, tmp_path):
    project = copy_of("python-setuptools", tmp_path)
    script = (project / "setup.py").read_text()
    (project / "setup.py").write_text(script.replace("extra_c", "isas=['avx2', 'avx512'], extra_c"))
    wheel = build(project, isakit, offline)
    python = install(tmp_path / "environment", "--no-index", wheel) / "python"
    done = run(*emulated("SandyBridge"), python, "-c", "import brightness", status=1)
    assert re.search("ImportError: .*brightness needs x86-64-v3: .* avx2", done.stderr)
    assert "refuses" in run(ISACHECK, "--cpu", "x86-64", wheel, status=1).stdout


def test_a_source_install_names_the_missing_packages(offline, tmp_path):
    hidden = [
        f"--config-settings=cmake.define.CMAKE_DISABLE_FIND_PACKAGE_{x}=ON"
        for x in ("zydis", "fmt")
    ]
    done = run(*PIP, "wheel", *offline, *hidden, "-w", tmp_path, ROOT, status=1)
    words = " ".join((done.stdout + done.stderr).split())
    assert "apt-get install libfmt-dev libzydis-dev" in words
    # The closing advice serves also where there is no compiler to look for libraries with.
    advice = words[words.index("Building isakit needs") :]
    packages = set(re.findall(r"[\w-]+-dev", (ROOT / "analysis/libraries.cmake").read_text()))
    assert packages and packages <= set(advice.split())

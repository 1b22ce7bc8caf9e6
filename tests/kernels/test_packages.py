"""The two ways to get the kernels: the CMake component, and pip."""

import re
import sys

import pytest
from harness import ISACC, ISACHECK, ROOT, glibc_levels, leave_out, run


def example(language):
    """The first block of that language in the manual."""
    return re.search(f"```{language}\n(.*?)```", (ROOT / "docs/kernels.md").read_text(), re.S)[1]


def test_the_manuals_program_links_the_installed_component(prefix, tmp_path):
    header = "cmake_minimum_required(VERSION 3.25)\nproject(app CXX)\n"
    (tmp_path / "CMakeLists.txt").write_text(header + example("cmake"))
    (tmp_path / "app.cpp").write_text(example("cpp"))
    run("cmake", "-S", tmp_path, "-B", tmp_path / "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", tmp_path / "build")
    assert run(tmp_path / "build/app").stdout == f"11 on {glibc_levels()[-1]}\n"
    if ISACHECK.exists():
        assert "verified" in run(ISACHECK, "--cpu", "x86-64", tmp_path / "build/app").stdout
    else:
        leave_out("isacheck is not built")


def test_pip_installs_the_module_from_the_checkout(tmp_path):
    for tool in ("nanobind", "scikit_build_core"):
        pytest.importorskip(tool)
    # The build is kept short, since test_python.py covers every variant.
    settings = {"ISAKIT_ISACC": ISACC, "ISAKIT_ISAS": "x86-64", "CMAKE_CXX_FLAGS_DEBUG": "-O0"}
    options = [f"--config-settings=cmake.define.{name}={value}" for name, value in settings.items()]
    options.append("--config-settings=cmake.build-type=Debug")
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--target", tmp_path]
    run(sys.executable, "-m", "pip", "install", *offline, *options, ROOT / "kernels", timeout=1100)
    assert {"py.typed", "_native.pyi"} <= {file.name for file in tmp_path.glob("isakit_kernels/*")}
    done = run(sys.executable, "-c", example("python"), env={"PYTHONPATH": str(tmp_path)})
    assert done.stdout.startswith("(1, 64, 512, 512) x86-64\ndepthwise3x3")

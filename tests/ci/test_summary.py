"""The counts that ci/test ends with, from small test suites whose outcomes are known."""

import shutil
import sys

import pytest
from harness import ISACC, ROOT, emulated, run

# glibc then finds no x86-64-v4, whatever the CPU has.
WITHOUT_AVX512 = {"GLIBC_TUNABLES": "glibc.cpu.hwcaps=-AVX512F"}
PASSING = ["echo", "cases: 5 passed"]


def summary(folder, entries, properties="", **options):
    """The lines printed for CTest entries, which map names to commands."""
    commands = {name: " ".join(f"[[{word}]]" for word in words) for name, words in entries.items()}
    tests = "".join(f"add_test({name} {command})\n" for name, command in commands.items())
    (folder / "CTestTestfile.cmake").write_text(tests + properties)
    return run(ROOT / "ci/run-ctest", folder, **options).stdout.splitlines()


def pytest_entry(folder, text):
    for name in ("conftest.py", "harness.py", "pytest.ini"):
        shutil.copy(ROOT / "tests" / name, folder)
    (folder / "test_sample.py").write_text("from harness import *\n" + text)
    return {"sample": [sys.executable, "-m", "pytest", "-q", folder / "test_sample.py"]}


def test_a_level_that_a_loop_leaves_out_is_a_skip(tmp_path):
    text = "def test_a(): assert glibc_levels()\ndef test_b(): need_level('x86-64-v4')\n"
    lines = summary(tmp_path, pytest_entry(tmp_path, text), env=WITHOUT_AVX512)
    assert "     2 skipped: v4 was not run: this CPU lacks AVX-512" in lines
    assert lines[-1].startswith("1 passed, 0 failed, ")


def test_a_level_that_isacc_skips_counts_all_its_cases(tmp_path):
    entries = {
        f"unit.{level}": [*emulated("Nehalem"), ISACC, "--run-as", level, "--", *PASSING]
        for level in ("x86-64", "x86-64-v4")
    }
    skip = 'set_tests_properties(unit.x86-64-v4 PROPERTIES SKIP_REGULAR_EXPRESSION "^isacc: skip")'
    assert summary(tmp_path, entries, skip)[-2:] == [
        "     5 skipped: v4 was not run: this CPU lacks AVX-512",
        "5 passed, 0 failed, 5 skipped",
    ]


def test_a_missing_tool_is_a_skip_but_fails_under_ci(tmp_path):
    entry = pytest_entry(tmp_path, "def test_a(): pass\ndef test_b(): need('no-such-tool')\n")
    assert summary(tmp_path, entry)[-2:] == [
        "     1 skipped: no-such-tool is not installed",
        "1 passed, 0 failed, 1 skipped",
    ]
    required = {"ISAKIT_REQUIRE_TOOLS": "1"}
    assert summary(tmp_path, entry, env=required, status=1)[-1] == "1 passed, 1 failed, 0 skipped"


@pytest.mark.parametrize(
    "command", [["true"], ["no-such-program"], ["sh", "-c", "echo cases: 0 passed; exit 3"]]
)
def test_a_program_that_runs_no_case_or_dies_is_a_failure(tmp_path, command):
    lines = summary(tmp_path, {"good": PASSING, "bad": command}, status=1)
    assert lines[-1] == "5 passed, 1 failed, 0 skipped"


def test_a_run_in_which_nothing_passed_fails(tmp_path):
    lines = summary(tmp_path, {"absent": ["echo", "cases: 2 skipped: why"]}, status=1)
    assert lines[-1] == "0 passed, 0 failed, 2 skipped"

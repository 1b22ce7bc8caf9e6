"""Variants compile side by side, within the build's job limit."""

import itertools
from pathlib import Path

import pytest
from harness import ISACC, need, run

# Each compile waits a while for another to start, so that an overlap does not depend on speed.
LOGGER = """#!/bin/sh
echo 1 >>log
for wait in 1 2 3 4 5 6; do [ "$(grep -cx 1 log)" -gt 1 ] || sleep 0.1; done
sleep 0.05
"$@"
status=$?
echo -1 >>log
exit $status
"""
COMPILE = f"'{ISACC}' --launcher ./logger $(OPTIONS) gcc -O3 -c"


@pytest.fixture(autouse=True)
def project(write):
    need("make")
    loop = "(int* x) { for (int i = 0; i < 999; ++i) x[i] *= x[i]; }"
    write(a_c="void a" + loop, b_c="void b" + loop, c_c="void c" + loop, bad_c="#error no")
    Path("Makefile").write_text(f"%.o: %.c ; {COMPILE} $<\n")
    Path("logger").write_text(LOGGER)
    Path("logger").chmod(0o755)


def most_at_once(*command, status=0):
    Path("log").write_text("")
    done = run(*command, env={"MAKEFLAGS": "", "MAKELEVEL": ""}, status=status)
    assert "jobserver" not in done.stderr, "make has lost a token"
    return max(itertools.accumulate(map(int, Path("log").read_text().split())))


def test_one_source_takes_the_jobs_that_make_has_spare():
    assert most_at_once("make", "-j3", "a.o") in (2, 3)


def test_the_limit_holds_over_all_sources():
    assert most_at_once("make", "-j2", "a.o", "b.o", "c.o") == 2


@pytest.mark.parametrize("words", [[], ["-j1"], ["-j4", "OPTIONS=--jobs=1"]], ids=str)
def test_one_job_means_one(words):
    assert most_at_once("make", *words, "a.o") == 1


def test_ninjas_limit_holds():
    need("ninja")
    command = COMPILE.replace("$(OPTIONS)", "")
    Path("build.ninja").write_text(f"rule cc\n  command = {command} $in\nbuild a.o: cc a.c\n")
    assert most_at_once("ninja", "-j1") == 1


def test_a_failure_gives_the_tokens_back():
    assert most_at_once("make", "-k", "-j3", "bad.o", "a.o", status=2) <= 3
    assert sorted(path.name for path in Path().glob("*.o")) == ["a.o"]


def test_the_object_is_the_same_either_way():
    most_at_once("make", "a.o")
    serial = Path("a.o").read_bytes()
    most_at_once("make", "-B", "-j4", "a.o")
    assert Path("a.o").read_bytes() == serial

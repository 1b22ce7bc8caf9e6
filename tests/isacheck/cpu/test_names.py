"""--cpu with ISAs and names, and the report."""

import json
import re

import pytest
from harness import ISACHECK, emulated, need, run


def report(cpu):
    return json.loads(run(ISACHECK, "--json", "--cpu", cpu).stdout)["cpu"]


def text_report(cpu):
    return " ".join(run(ISACHECK, "--cpu", cpu).stdout.split())


def listed_cpus():
    return [line.split() for line in run(ISACHECK, "--list-cpus").stdout.splitlines()]


def test_every_listed_name_is_accepted_and_means_one_cpu():
    for name, level, *aliases in listed_cpus():
        for spelling in (name, *aliases):
            cpu = report(spelling)
            assert (cpu["name"], cpu["level"]) == (name, level)


def test_names_have_the_features_that_clang_gives_them():
    need("clang-19")
    # clang leaves out what some parts of a generation lack, and has only some of the names.
    ours_alone = {"aes", "waitpkg"}
    spelling = {"bmi": "bmi1", "rdrnd": "rdrand", "sahf": "lahf"}
    known = {feature for name, *_ in listed_cpus() for feature in report(name)["features"]}
    compared = 0
    for name, level, *_ in listed_cpus():
        command = ["clang-19", f"-march={name}", "-xc", "-S", "-emit-llvm", "-o-", "-"]
        done = run(*command, input="void f(void) {}", status=None)
        if level == "aarch64" or done.returncode != 0:
            continue
        theirs = {spelling.get(word, word) for word in re.findall(r"\+([\w.-]+)", done.stdout)}
        ours = set(report(name)["features"])
        assert theirs & known <= ours, name
        assert ours - theirs <= ours_alone | ({"avx512er"} if name.startswith("kn") else set()), (
            name
        )
        compared += 1
    assert compared > 40


@pytest.mark.parametrize(
    "model",
    ["qemu64", "kvm64", "Penryn", "Nehalem", "Westmere", "SandyBridge", "IvyBridge", "Haswell"],
)
def test_hypervisor_models_are_what_qemu_emulates(model):
    inside = json.loads(run(*emulated(model), ISACHECK, "--json").stdout)["cpu"]
    assert report(model)["features"] == inside["features"]


@pytest.mark.parametrize(
    ("spelling", "name"),
    [
        ("Sandy Bridge", "sandybridge"),
        ("Skylake-Server-noTSX-IBRS", "skylake-avx512"),
        ("Haswell-v4", "haswell"),
        ("EPYC-Rome", "znver2"),
        ("x86-64-v2-aes", "x86-64-v2-AES"),
        ("x86_64_v3", "x86-64-v3"),
        ("avx512+avx512_vnni", "x86-64-v4+avx512vnni"),
        ("arm64+dotprod", "aarch64+dotprod"),
    ],
)
def test_other_spellings(spelling, name):
    assert report(spelling)["name"] == name


def test_features_can_be_added_and_removed():
    assert report("haswell,-fma")["next"] == {
        "level": "x86-64-v3",
        "missing": ["fma"],
        "disabled": [],
    }
    assert "avx2" not in report("haswell,-avx")["features"]
    assert set(report("nehalem+sha,+aes")["features"]) >= {"sha", "aes", "sse4.2"}


def test_the_report_names_what_the_next_level_lacks():
    text = text_report("ivybridge")
    assert "Level: x86-64-v2" in text
    assert "x86-64-v3: the CPU lacks avx2, bmi1, bmi2, fma, lzcnt, movbe" in text
    assert "VM" not in text
    assert "VM's CPU model" in text_report("kvm64")
    assert report("znver4")["next"] is None


def test_native_is_this_machine():
    assert text_report("native") == " ".join(run(ISACHECK).stdout.split())


@pytest.mark.parametrize(
    ("cpu", "message"),
    [
        ("haswel", "Did you mean 'haswell'?"),
        ("haswell+avx3", "unknown feature 'avx3'"),
        ("x86-64-v4+avx512vni", "Did you mean 'avx512vnni'?"),
        ("x86-64-v5", "unknown CPU"),
        ("fma", "is a feature"),
        ("", "unknown CPU"),
        ("cpuinfo.txt", "no file"),
        ("no/such/file", "No such file"),
        ("/", "Is a directory"),
        ("/dev/null", "empty"),
        ("/dev/zero", "larger than 64 MB"),
        (ISACHECK, "is a binary"),
    ],
)
def test_what_is_no_cpu_is_a_wrong_call(cpu, message):
    done = run(ISACHECK, "--cpu", cpu, status=2)
    assert message in done.stderr
    assert done.stdout == ""

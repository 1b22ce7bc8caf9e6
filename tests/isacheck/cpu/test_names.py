"""--cpu with ISAs and names, and the report."""

import json
import re
import subprocess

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
    ours_alone = {"aes", "waitpkg", "rdtscp", "avx10.1"}
    spelling = {"bmi": "bmi1", "rdrnd": "rdrand", "sahf": "lahf", "egpr": "apx"}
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
        ("Skylake-Server-noTSX-IBRS", "skylake-server"),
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


@pytest.mark.parametrize(
    "model",
    [
        *("Conroe", "Dhyana", "EPYC-Milan-v1", "Icelake-Server", "Icelake-Server-v4"),
        *("Opteron_G5", "Skylake-Client", "Skylake-Server-v4", "Snowridge"),
    ],
)
def test_qemus_models_have_no_more_than_qemu_gives_them(model):
    need("qemu-x86_64")
    command = ["qemu-x86_64", "-cpu", model, ISACHECK, "--json"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    # qemu warns of what the model has and it cannot emulate.
    warned = {re.sub(r"-ni$|[-_]", "", name) for name in re.findall(r"\.([\w-]+) \[", done.stderr)}
    inside = json.loads(done.stdout)["cpu"]["features"]
    assert set(report(model)["features"]) <= {*inside, *warned, "pku"}


@pytest.mark.parametrize("name", ["Intel Xeon E5-2670", "Pentium G4560", "cortex-a79", "Celeron"])
def test_a_name_from_the_box_is_told_what_to_paste(name):
    message = run(ISACHECK, "--cpu", name, status=2).stderr
    assert "/proc/cpuinfo" in message
    assert "Did you mean" not in message


def described(text, **options):
    return run(ISACHECK, "--json", "--cpu", "-", input=text, **options)


def test_gccs_options_describe_a_cpu():
    text = run("gcc", "-march=ivybridge", "-Q", "--help=target").stdout
    features = json.loads(described(text).stdout)["cpu"]["features"]
    assert {*features, "aes", "rdtscp"} == set(report("ivybridge")["features"])
    assert "only some" in described(text[: text.index("-mfma")], status=2).stderr
    defaults = run("gcc", "-march=x86-64", "-Q", "--help=target").stdout
    assert "no CPU" in described(defaults, status=2).stderr


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Flags: fpu tsc sse sse2 nx pdpe1gb rdtscp lm constant_tsc >", "cut short"),
        ("flags : fpu tsc sse sse2 lm pni ssse3 fma cx16 sse4_1 sse4_2 popcnt", "cut short"),
        ("base: SSE SSE2 SSE3\nfound: SSSE3 SSE41 AVX\nnot found: AVX2 FMA3", "several lists"),
    ],
)
def test_a_part_of_the_features_is_not_taken_for_all(text, message):
    assert message in described(text, status=2).stderr

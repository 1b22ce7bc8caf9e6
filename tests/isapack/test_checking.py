"""What isacheck says of isapack's outputs."""

import json
from unittest.mock import ANY

import pytest
from harness import ISACHECK, LEVELS, run
from isacheck.run.running import command_for, need_engine
from isapack.packing import compile_c, library, make_wheel, merge, module, pack, unpack

OLD, NEW = "x86-64", "x86-64-v3"


def check(path, cpu, *flags, status=0):
    return json.loads(run(ISACHECK, "--json", "--cpu", cpu, *flags, path, status=status).stdout)


def selections(report):
    sets = [found for file in report["files"] for found in file["sets"]]
    return {(found["name"], found["selected"]) for found in sets}


@pytest.mark.parametrize("level", LEVELS)
def test_a_packed_executable(packed, level):
    report = check(packed, level, "--strict")
    (file,) = report["files"]
    assert report["verdict"] == "verified"
    assert file["sets"] == [{"name": "probe", "isas": LEVELS, "bytes": ANY, "selected": level}]
    assert "libc.so.6" in json.dumps(file["needs"])


@pytest.mark.parametrize("level", LEVELS)
def test_a_merged_wheel_its_installed_form_and_one_module(merged, tmp_path, level):
    site = unpack(merged, tmp_path)
    for path in (merged, site, site / "demo/_fast.abi3.so"):
        report = check(path, level, "--strict")
        assert report["verdict"] == "verified"
        assert ("demo", level) in selections(report)
        assert {selected for _, selected in selections(report)} == {level}


def test_below_the_baseline(builds, wheels, tmp_path):
    pack("exe", tmp_path / "probe", {NEW: builds[NEW]})
    for path in (tmp_path / "probe", merge(tmp_path / "out", {NEW: wheels[NEW]})):
        assert check(path, "nehalem", status=1)["verdict"] == "refuses"
        assert "avx2" in run(ISACHECK, "--cpu", "nehalem", path, status=1).stdout


def test_a_build_under_the_wrong_name_is_found(builds, wheels, tmp_path):
    pack("exe", tmp_path / "probe", {OLD: builds[OLD], "sse4": builds[NEW]}, "--no-audit")
    wheel = merge(tmp_path / "out", {OLD: wheels[OLD], "sse4": wheels[NEW]}, "--no-audit")
    for path in (tmp_path / "probe", wheel):
        assert check(path, "nehalem", status=1)["verdict"] == "will-crash"
        assert check(path, OLD)["verdict"] == "review"


@pytest.mark.parametrize("user", ["module", "program"])
def test_libraries_that_only_one_isas_build_names(tmp_path, user):
    inputs = {}
    for level in (OLD, NEW):
        folder = tmp_path / level
        core = library(folder / f"lib{len(level)}.so", level)
        links = [f"-L{folder}", "-Wl,--no-as-needed,-rpath,$ORIGIN", f"-l:{core.name}"]
        if user == "module":
            built = module(folder, "fast", level, *links)
        else:
            built = compile_c(folder / "probe", "probe.c", level, *links)
        inputs[level] = make_wheel(folder, {built.name: built, core.name: core})
    assert check(merge(tmp_path / "out", inputs), OLD, "--strict")["verdict"] == "verified"


def test_damage_is_never_passed(packed, merged, tmp_path):
    (tmp_path / "cut").write_bytes(packed.read_bytes()[:-100])
    altered = bytearray(packed.read_bytes())
    altered[-100] ^= 1
    (tmp_path / "altered").write_bytes(altered)
    site = unpack(merged, tmp_path / "site")
    next(site.glob("demo/_fast.abi3.so.x86-64-v2.*")).unlink()
    for path in (tmp_path / "cut", tmp_path / "altered", site):
        assert "damaged" in run(ISACHECK, "--cpu", OLD, path, status=2).stderr


def test_a_packed_executable_runs_as_an_older_cpu(packed):
    need_engine("ptrace")
    done = run(*command_for("ptrace"), packed, env={"ISAKIT_VERBOSE": "1"})
    assert "runs x86-64-v2" in done.stderr

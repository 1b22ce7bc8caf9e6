"""Files that the last release made are read, linked with today's objects, and run."""

import json
from pathlib import Path
from unittest.mock import ANY

import pytest
from dispatch.platforms import x86_cpus
from harness import ISACC, ISACHECK, ISAPACK, LEVELS, ROOT, need, run
from isapack.packing import members_of, python, unpack
from traps.runner import expecting

SOURCES = Path(__file__).parent / "sources"
RELEASED = Path(__file__).parent / "released"
WHEEL = "demo-1.0-cp38-abi3-linux_x86_64.whl"
PACKED = ["packed-exec", "packed-in-place"]
FLAGS = ["-std=c++17", "-O2", "-fPIC", f"-I{ROOT}", "-c"]
# The released object's set is `main`, with the four levels.
NEW_SETS = {
    "the same set": ("main", LEVELS),
    "another name": ("other", LEVELS),
    "other ISAs": ("main", ["x86-64", "x86-64-v3"]),
}


def report(cpu, *paths):
    return json.loads(run(ISACHECK, "--json", "--cpu", cpu, *paths).stdout)


def best_of(isas, level):
    return [isa for isa in isas if LEVELS.index(isa) <= LEVELS.index(level)][-1]


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("name", ["old.o", "libold.a", "libold.so"])
def test_isacheck_reads_the_manifest(name, level):
    found = report(level, RELEASED / name)
    assert found["verdict"] == "verified"
    assert found["files"][-1]["sets"] == [
        {"name": "main", "isas": LEVELS, "bytes": ANY, "selected": level}
    ]


@pytest.fixture(scope="module")
def caller(tmp_path_factory):
    output = tmp_path_factory.mktemp("caller") / "main.o"
    run("g++", *FLAGS, SOURCES / "main.cpp", "-o", output)
    return output


@pytest.fixture(scope="module", params=NEW_SETS)
def new_part(request, tmp_path_factory):
    name, isas = NEW_SETS[request.param]
    output = tmp_path_factory.mktemp("new") / "new.o"
    options = ["--set", name, "--isas", ",".join(isas)]
    run(ISACC, *options, "g++", *FLAGS, SOURCES / "part.cpp", "-o", output)
    return output, isas


@pytest.mark.parametrize("order", ["old first", "new first"])
@pytest.mark.parametrize(
    ("old", "linker"),
    [("old.o", linker) for linker in ("bfd", "gold", "lld", "mold")]
    + [("libold.a", "bfd"), ("libold.so", "bfd")],
)
def test_old_and_new_code_run_as_one_program(caller, new_part, old, linker, order, tmp_path):
    need(f"ld.{linker}")
    new, isas = new_part
    parts = [RELEASED / old, new] if order == "old first" else [new, RELEASED / old]
    # The caller comes last, so that a part's inline functions are the ones kept.
    wanted = "-Wl,--no-as-needed,--undefined=_ZN8old_part6reportEv"
    program = tmp_path / "program"
    run("g++", f"-fuse-ld={linker}", wanted, *parts, caller, "-o", program)
    for cpu in x86_cpus():
        new_level = LEVELS.index(best_of(isas, cpu.isa)) + 1
        run(*cpu.prefix, program, new_level, env=cpu.env | expecting(cpu.isa))
    assert report("x86-64", program)["verdict"] == "verified"


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("name", [*PACKED, WHEEL])
def test_isacheck_tells_which_packed_build_runs(name, level):
    sets = [each for file in report(level, RELEASED / name)["files"] for each in file["sets"]]
    assert {(tuple(each["isas"]), each["selected"]) for each in sets} == {(tuple(LEVELS), level)}


@pytest.mark.parametrize("name", PACKED)
def test_a_packed_executable_runs_and_so_do_its_extracted_builds(name, tmp_path):
    run(ISAPACK, "extract", "-o", tmp_path, RELEASED / name)
    assert sorted(file.suffix[1:] for file in tmp_path.iterdir()) == LEVELS
    for cpu in x86_cpus():
        for program in (RELEASED / name, tmp_path / f"{name}.{cpu.isa}"):
            assert run(*cpu.prefix, program, env=cpu.env).stdout == cpu.isa + "\n"


def test_a_merged_wheel_imports(tmp_path):
    assert "demo/_fast.abi3.so" in members_of(RELEASED / WHEEL)
    site = unpack(RELEASED / WHEEL, tmp_path)
    for cpu in x86_cpus():
        done = python(site, "import demo; print(demo._fast.level())", *cpu.prefix, env=cpu.env)
        assert done.stdout == cpu.isa + "\n"


def test_a_cpu_file_describes_the_same_cpu():
    file = RELEASED / "haswell.json"
    written, read = json.loads(file.read_text())["cpu"], report(file)["cpu"]
    assert (read["name"], read["level"]) == (written["name"], "x86-64-v3")
    assert set(read["features"]) == set(written["features"])
    assert report(file, RELEASED / "libold.so")["files"][0]["sets"][0]["selected"] == "x86-64-v3"

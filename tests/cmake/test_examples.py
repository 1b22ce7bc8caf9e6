"""The examples for intrinsics, Highway, Make and Meson, built as their comments say."""

import os
import shutil

import pytest
from harness import LEVELS, ROOT, emulated, glibc_levels, need, run


@pytest.fixture
def example(tmp_path, prefix):
    """Copies an example, and gives its folder and a way to run commands there."""

    def start(name):
        folder = shutil.copytree(ROOT / "examples" / name, tmp_path / f"my {name}")
        path = {"PATH": f"{prefix / 'bin'}{os.pathsep}{os.environ['PATH']}"}
        return folder, lambda command: run(*command.split(), cwd=folder, env=path)

    return start


def check_each_level(program, outputs):
    expected = dict(zip(LEVELS, outputs, strict=True))
    for level in glibc_levels():
        assert run(program, env={"ISAKIT_MAX_ISA": level}).stdout.endswith(expected[level] + "\n")
    for level in LEVELS[:3]:
        assert run(*emulated(level), program).stdout.endswith(expected[level] + "\n")


def build_with_cmake(shell):
    assert shell("cmake -S . -B build").stderr == ""
    assert shell("cmake --build build").stderr == ""
    assert ".emulated" in shell("ctest --test-dir build").stdout


def test_intrinsics(example):
    folder, shell = example("intrinsics")
    build_with_cmake(shell)
    methods = ["plain", "plain", "avx2", "avx512"]
    check_each_level(folder / "build/count", [f"count_{each} found 101 lines" for each in methods])


def test_highway(example):
    folder, shell = example("highway")
    build_with_cmake(shell)
    # Which target serves plain x86-64 depends on Highway's version.
    targets = ["", "SSE4", "AVX2", "AVX3"]
    check_each_level(folder / "build/peak", [f"{each} found a peak of 0.75" for each in targets])


def test_make(example):
    need("make")
    folder, shell = example("make")
    assert shell("make").stderr == ""
    rgb = [at % 256 for at in range(3000)]
    pixels = zip(rgb[0::3], rgb[1::3], rgb[2::3], strict=True)
    total = sum((77 * red + 150 * green + 29 * blue) >> 8 for red, green, blue in pixels)
    check_each_level(
        folder / "gray", [f"{isa}: the gray values add up to {total}" for isa in LEVELS]
    )
    shell("make --question")
    (folder / "gray.h").touch()
    assert shell("make").stdout.count(" -c ") == 2
    shell("make clean")
    assert sorted(os.listdir(folder)) == sorted(os.listdir(ROOT / "examples/make"))


def test_make_rule_that_also_hands_an_object_to_the_compile(example):
    _, shell = example("make")
    shell("make main.o")
    assert "unused" in shell("isacc cc -O3 -c gray.c main.o -o gray.o").stderr
    assert "to_gray.main.x86_64_v3" in shell("nm gray.o").stdout


def test_meson(example):
    need("meson")
    folder, shell = example("meson")
    shell("meson setup --native-file isakit.ini build")
    shell("meson test -C build")
    check_each_level(folder / "build/count", [f"{level} counted 5120 bits" for level in LEVELS])
    assert "no work to do" in shell("ninja -C build").stdout
    (folder / "bits.h").touch()
    assert shell("ninja -C build").stdout.count("Compiling") == 2

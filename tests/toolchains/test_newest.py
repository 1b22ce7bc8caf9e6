"""isakit itself, and the newest features, with conda-forge's current compilers and libraries.

ci/toolchains runs these, and names the environment in ISAKIT_NEWEST_PREFIX.
"""

import json
import os
from pathlib import Path

import pytest
from harness import ISACC, ISACHECK, ROOT, emulated, need, run

PREFIX = Path(os.environ.get("ISAKIT_NEWEST_PREFIX", "conda-forge's environment"))
GXX, CLANGXX = PREFIX / "bin/x86_64-conda-linux-gnu-g++", PREFIX / "bin/clang++"
LIBRARIES = {
    "fmt_DIR": PREFIX / "lib/cmake/fmt",
    "CLI11_DIR": PREFIX / "share/cmake/CLI11",
    "nlohmann_json_DIR": PREFIX / "share/cmake/nlohmann_json",
}
KERNELS = {"ISAKIT_HIGHWAY_INCLUDE_DIR": PREFIX / "include"}
# Enough values at once for a compiler to want APX's registers.
PROGRAM = """
#include <stdio.h>
int mix(int);
int (*address(void))(int);
extern long outside;
static _Thread_local long calls;
__attribute__((noinline)) int mix(int x) {
  long v[20];
  for (int i = 0; i < 20; ++i) v[i] = x + i + outside;
  for (int round = 0; round < x; ++round) {
#pragma GCC unroll 20
    for (int i = 0; i < 20; ++i) v[i] = v[i] / (v[(i + 1) % 20] | 1) + outside + ++calls;
  }
  return (int)v[3];
}
int main(void) { printf("%d\\n", mix(5)); }
"""


def configure_and_build(source, folder, settings, *targets):
    options = [f"-D{name}={value}" for name, value in settings.items()]
    run("cmake", "-GNinja", "-S", source, "-B", folder, *options)
    run("ninja", "-k0", "-C", folder, *targets, timeout=2400)


def test_the_tools_build_without_a_warning_and_work(tmp_path):
    need(str(CLANGXX))
    # Debian's system, for Zydis, which conda-forge lacks. Its C++ library uses what it deprecates.
    system = "--no-default-config;--target=x86_64-linux-gnu;--sysroot=/"
    settings = LIBRARIES | {
        "CMAKE_C_COMPILER": f"{PREFIX}/bin/clang;{system}",
        "CMAKE_CXX_COMPILER": f"{CLANGXX};{system}",
        "CMAKE_CXX_FLAGS": "-Wno-deprecated-declarations",
        "CMAKE_CXX_FLAGS_RELEASE": "-O0",
        "BUILD_TESTING": "OFF",
        "ISAKIT_BUILD_KERNELS": "OFF",
        "ISAKIT_WERROR": "ON",
    }
    configure_and_build(ROOT, tmp_path, settings)
    (tmp_path / "a.c").write_text(PROGRAM + "long outside;")
    run(tmp_path / "bin/isacc", "gcc", "-O3", "a.c", cwd=tmp_path)
    env = {"LD_LIBRARY_PATH": str(PREFIX / "lib")}
    for words in (["--cpu", "nehalem", "a.out"], ["--cpu", "haswell"], ["--matrix", "a.out"]):
        assert (
            run(tmp_path / "bin/isacheck", *words, cwd=tmp_path, env=env).stdout
            == run(ISACHECK, *words, cwd=tmp_path).stdout
        )
    run(tmp_path / "bin/isapack", "exe", "-o", "packed", "x86-64=a.out", cwd=tmp_path, env=env)
    assert run(tmp_path / "packed").stdout == run(tmp_path / "a.out").stdout


def test_isacc_builds_with_the_newest_gcc(tmp_path):
    # Each release of libstdc++ includes fewer headers in passing.
    need(str(GXX))
    settings = {
        "CMAKE_C_COMPILER": PREFIX / "bin/x86_64-conda-linux-gnu-gcc",
        "CMAKE_CXX_COMPILER": GXX,
        "CMAKE_CXX_FLAGS_RELEASE": "-O0",
        "BUILD_TESTING": "OFF",
        "ISAKIT_BUILD_KERNELS": "OFF",
        "ISAKIT_BUILD_TOOLS": "OFF",
        "ISAKIT_WERROR": "ON",
    }
    configure_and_build(ROOT, tmp_path, settings, "isacc")
    (tmp_path / "a.c").write_text(PROGRAM + "long outside;")
    run(tmp_path / "bin/isacc", "gcc", "-O3", "a.c", cwd=tmp_path)
    assert verdict_and_choice("haswell", tmp_path / "a.out") == ("verified", "x86-64-v3")


def harness_for(folder, settings):
    settings = KERNELS | settings | {"ISAKIT_DISPATCH": "ON", "ISAKIT_ISACC": ISACC}
    configure_and_build(ROOT / "tests/kernels/aarch64", folder, settings)
    return folder / "harness"


def test_the_kernels_pass_with_the_newest_highway(tmp_path):
    need(str(CLANGXX))
    harness = harness_for(tmp_path, {})
    for level in ("x86-64", "x86-64-v2", "x86-64-v3", "x86-64-v4"):
        env = {"ISAKIT_MAX_ISA": level, "KERNELS_CASES": "20"}
        assert "All tests passed" in run(harness, env=env).stdout


def test_the_kernels_pass_with_clang_for_sve2(tmp_path):
    need(str(CLANGXX), "aarch64-linux-gnu-g++", "qemu-aarch64")
    flags = "--no-default-config --target=aarch64-linux-gnu --sysroot=/"
    settings = {"CMAKE_SYSTEM_NAME": "Linux", "CMAKE_SYSTEM_PROCESSOR": "aarch64"}
    settings |= {"CMAKE_C_COMPILER": PREFIX / "bin/clang", "CMAKE_CXX_COMPILER": CLANGXX}
    harness = harness_for(tmp_path, settings | {"CMAKE_C_FLAGS": flags, "CMAKE_CXX_FLAGS": flags})
    for cpu in ("cortex-a53", *(f"max,sve-default-vector-length={size}" for size in (16, 64))):
        done = run("qemu-aarch64", "-cpu", cpu, harness, env={"KERNELS_CASES": "6"})
        assert "All tests passed" in done.stdout


def verdict_and_choice(cpu, path):
    (file,) = json.loads(run(ISACHECK, "--json", "--cpu", cpu, path).stdout)["files"]
    return file["verdict"], file["sets"][0]["selected"]


@pytest.mark.parametrize("compiler", [GXX, CLANGXX], ids=["g++", "clang++"])
def test_the_newest_cpus_get_variants(tmp_path, compiler):
    need(str(compiler))
    (tmp_path / "a.c").write_text(PROGRAM)
    (tmp_path / "b.c").write_text("long outside = 3;")
    isas = "x86-64,arrowlake-s,x86-64-v4+avx10.1,diamondrapids"
    flags = ["-xc", "-O2", "-fPIC", "-Werror", "a.c", "b.c"]
    run(ISACC, "--isas", isas, compiler, *flags, "-o", "fat", cwd=tmp_path)
    run(compiler, *flags, "-o", "plain", cwd=tmp_path)
    assert run(*emulated("Nehalem"), tmp_path / "fat").stdout == run(tmp_path / "plain").stdout
    assert "%r16" in run("llvm-objdump-22", "-d", tmp_path / "fat").stdout
    assert verdict_and_choice("haswell", tmp_path / "fat") == ("verified", "x86-64")
    verdict, choice = verdict_and_choice("diamondrapids", tmp_path / "fat")
    assert (verdict, "+apx" in choice) == ("verified", True)
    run(compiler, *flags, "-march=x86-64-v3", "-mapxf", "-o", "apx", cwd=tmp_path)
    assert "apx" in run(ISACHECK, "--cpu", "znver5", "apx", cwd=tmp_path, status=1).stdout

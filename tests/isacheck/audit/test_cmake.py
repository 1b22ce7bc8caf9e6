"""isakit_audit, from an installed and moved prefix."""

import pytest
from harness import need, run
from isacheck.audit.auditing import ADD, KERNEL


def project(folder, prefix, lines, *options, status=0):
    (folder / "work.c").write_text(ADD + "ADD(work)")
    (folder / "spare.c").write_text(KERNEL + "KERNEL(spare_avx2)")
    (folder / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.25)\nproject(p C)\nfind_package(isakit REQUIRED)\n"
        + lines
    )
    settings = f"-DCMAKE_PREFIX_PATH={prefix}", "-DCMAKE_BUILD_TYPE=Release"
    return run("cmake", "-S", folder, "-B", folder / "b", *settings, *options, status=status)


def built(folder, target):
    return run("cmake", "--build", folder / "b", "--target", target, status=None)


TARGETS = """
add_library(fat SHARED work.c)
isakit_audit(fat STRICT)
isakit_dispatch(fat ISAS sse4 avx2)

foreach(name native for_haswell for_file)
  add_library(${name} STATIC work.c)
  target_compile_options(${name} PRIVATE -mavx2)
endforeach()
isakit_audit(native)
isakit_audit(for_haswell CPU haswell)
isakit_audit(for_file CPU "their cpu.txt")

add_library(doubtful MODULE spare.c)
isakit_audit(doubtful)
add_library(strict MODULE spare.c)
isakit_audit(strict STRICT)
add_library(accepted MODULE spare.c)
isakit_audit(accepted STRICT ACCEPT "our list.txt")

add_library(objects OBJECT work.c spare.c)
isakit_audit(objects STRICT)
"""


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_a_failed_audit_fails_the_build(tmp_path, prefix, generator):
    (tmp_path / "their cpu.txt").write_text(
        run(prefix / "bin/isacheck", "--json", "--cpu", "znver2").stdout
    )
    (tmp_path / "our list.txt").write_text("*_avx2")
    project(tmp_path, prefix, TARGETS, "-G", generator)
    for target, passes, words in [
        ("fat", True, "will run on x86-64-v2"),
        ("native", False, "can crash on x86-64,"),
        ("native", False, "can crash on x86-64,"),  # a second build must not pass it
        ("for_haswell", True, "clean"),
        ("for_file", True, "clean"),
        ("doubtful", True, "review"),
        ("strict", False, "review"),
        ("accepted", True, "has been accepted"),
        ("objects_audit", False, "1 of 2 files"),
    ]:
        done = built(tmp_path, target)
        assert (done.returncode == 0, words in done.stdout) == (passes, True), done.stdout


def test_a_cross_build_is_audited_for_its_own_architecture(tmp_path, prefix):
    need("aarch64-linux-gnu-gcc")
    cross = "-DCMAKE_SYSTEM_NAME=Linux", "-DCMAKE_C_COMPILER=aarch64-linux-gnu-gcc"
    project(tmp_path, prefix, "add_library(a SHARED work.c)\nisakit_audit(a)", *cross)
    assert "will run on aarch64" in built(tmp_path, "a").stdout


@pytest.mark.parametrize(
    ("call", "message"),
    [("b", "no target 'b'"), ("a CPU", "CPU names nothing"), ("a LAX", "'LAX' is not expected")],
)
def test_a_wrong_call(tmp_path, prefix, call, message):
    done = project(tmp_path, prefix, f"add_library(a work.c)\nisakit_audit({call})", status=1)
    assert message in done.stderr

"""Files for macOS, and for Windows on Arm."""

import pytest
from harness import ISACHECK, need, run
from isacheck.audit.auditing import ADD, CALLER, SHARED, build, by_name, check, make_zip, verdict

DOT = 'void work(int* x) { __asm__(".inst 0x4e829420"); }'  # sdot


def macho(path, source, *flags, arch="x86_64", link=()):
    need("clang-19", "ld64.lld-19")
    compiler = ["clang-19", f"--target={arch}-apple-macos11"]
    code = build(path.with_suffix(".o"), source, "-c", *flags, compiler=compiler)
    platform = "-platform_version", "macos", "11", "11", "-undefined", "dynamic_lookup"
    run("ld64.lld-19", "-arch", arch, *platform, code, *link, "-o", path)
    return path


@pytest.mark.parametrize("fixups", ["-fixup_chains", "-no_fixup_chains"])
def test_a_program_and_its_library(tmp_path, fixups):
    named = "-dylib", "-install_name", "@rpath/libw.dylib", fixups
    library = macho(tmp_path / "libw.dylib", ADD + "ADD(work)", "-mavx2", link=named)
    program = macho(tmp_path / "app", CALLER, link=(library, "-rpath", "@loader_path", fixups))
    (file,) = check("nehalem", program)["files"]
    assert (file["verdict"], file["findings"][0]["calls"]) == ("will-crash", ["main", "work"])
    assert verdict("haswell", program) == "clean"


@pytest.mark.parametrize("fixups", ["-fixup_chains", "-no_fixup_chains"])
def test_an_initialiser_of_a_library(tmp_path, fixups):
    source = ADD + "static ADD(f) int x[16]; __attribute__((constructor)) void g(void) { f(x); }"
    library = macho(tmp_path / "a.dylib", source, "-mavx2", link=("-dylib", fixups))
    assert verdict("nehalem", library) == "will-crash"


def test_each_slice_of_a_universal_file_is_judged(tmp_path):
    need("llvm-lipo-19")
    intel = macho(tmp_path / "intel", ADD + "ADD(work)" + CALLER, "-mavx2")
    arm = macho(tmp_path / "arm", "__attribute__((noinline))" + DOT + CALLER, arch="arm64")
    run("llvm-lipo-19", "-create", intel, arm, "-output", tmp_path / "both")
    cpus = "nehalem", "haswell", "cortex-a53", "apple-m1"
    assert [verdict(cpu, tmp_path / "both") for cpu in cpus] == ["will-crash", "clean"] * 2


def test_every_truncation_is_unreadable(tmp_path):
    whole = macho(tmp_path / "app", ADD + "ADD(work)" + CALLER, "-mavx2").read_bytes()
    (tmp_path / "cut").mkdir()
    for size in range(8, len(whole) - 200, 97):
        (tmp_path / "cut" / str(size)).write_bytes(whole[:size])
    assert {file["verdict"] for file in check("nehalem", tmp_path / "cut")["files"]} == {
        "unreadable"
    }


def test_a_java_class_is_no_universal_file(tmp_path):
    members = {
        "A.class": b"\xca\xfe\xba\xbe\0\0\0\x3d" + bytes(99),
        "a.so": build(tmp_path / "a.so", "", *SHARED).read_bytes(),
    }
    assert set(by_name(check("x86-64", make_zip(tmp_path / "a.jar", members)))) == {"a.jar", "a.so"}


def test_os_picks_one_systems_files(tmp_path):
    source = ADD + "ADD(work)" + CALLER
    members = {
        "mac": macho(tmp_path / "mac", source, "-mavx2").read_bytes(),
        "linux": build(tmp_path / "linux", source).read_bytes(),
    }
    package = make_zip(tmp_path / "a.jar", members)
    assert verdict("nehalem", package) == "will-crash"
    assert verdict("nehalem", "--os", "macos", package) == "will-crash"
    assert verdict("nehalem", "--os", "linux", package) == "clean"
    assert "--os asks for" in run(ISACHECK, "--os", "windows", package, status=2).stdout


def arm_dll(folder, source, suffix=".c"):
    need("clang-19", "lld-link-19")
    clang = ["clang-19", "--target=aarch64-pc-windows-msvc"]
    build(folder / "a.obj", source, "-c", compiler=clang, suffix=suffix)
    run("lld-link-19", "/dll", "/entry:work", "/out:a.dll", "a.obj", cwd=folder)
    return folder / "a.dll"


def test_windows_on_arm(tmp_path):
    library = arm_dll(tmp_path, DOT)
    assert verdict("cortex-a53", library) == "will-crash"
    assert verdict("cortex-a76", library) == "clean"


FRAGMENTS = """
.globl work
.seh_proc work
work: sub sp, sp, 16; .seh_stackalloc 16; .seh_endprologue
  {}; b rest
.seh_endproc
.seh_proc rest
rest: sub sp, sp, 16; .seh_stackalloc 16; .seh_endprologue
  br x1
pool: .inst 0x4e829420; ret
.seh_endproc
"""


@pytest.mark.parametrize(
    ("first", "is_code"), [("ldr x0, pool", False), ("adr x0, pool", False), ("nop", True)]
)
def test_a_constant_that_another_fragment_loads_is_no_instruction(tmp_path, first, is_code):
    library = arm_dll(tmp_path, FRAGMENTS.format(first).replace(";", "\n"), ".s")
    assert (verdict("cortex-a53", library) != "clean") == is_code

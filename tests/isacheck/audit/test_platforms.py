"""AArch64 and Windows files."""

import pytest
from harness import ISACC, ISACHECK, need, run
from isacheck.audit.auditing import (
    ADD,
    CALLER,
    DISPATCHER,
    KERNEL,
    SHARED,
    build,
    by_name,
    check,
    crashes,
    make_zip,
    only_file,
    verdict,
)

ARM = ["aarch64-linux-gnu-gcc"]
ATOMIC = "void work(int* x) { __atomic_fetch_add(x, 1, __ATOMIC_SEQ_CST); }"
DOT = """__attribute__((noinline, target("arch=armv8.2-a+dotprod")))
static void dot(void) { __asm__("sdot v0.4s, v1.16b, v2.16b"); }"""


def arm(cpu):
    need("qemu-aarch64")
    return ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", "-cpu", cpu]


@pytest.mark.parametrize("flags", [["-g"], ["-s"], ["-s", "-no-pie"]])
def test_guarded_atomics_are_no_fault_and_no_cpu_test(tmp_path, flags):
    program = build(tmp_path / "app", ATOMIC + CALLER, *flags, compiler=ARM)
    assert "ldadd" in run("aarch64-linux-gnu-objdump", "-d", program).stdout
    assert not crashes(arm("cortex-a53"), program)
    assert verdict("aarch64", program) == "clean"
    source = DOT + ATOMIC + "int x; int main(int n) { work(&x); if (n == 1) dot(); }"
    program = build(tmp_path / "app", source, *flags, compiler=ARM)
    assert crashes(arm("cortex-a53"), program)
    assert verdict("aarch64", program) == "unguarded"


def test_a_static_program_passes(tmp_path):
    program = build(tmp_path / "app", ATOMIC + CALLER, "-static", "-s", compiler=ARM)
    assert verdict("aarch64", program) == "dispatched"


@pytest.mark.parametrize("libgcc", ["-shared-libgcc", "-static-libgcc"])
def test_the_unwinders_sve_instruction_is_no_fault(tmp_path, libgcc):
    source = "int main() { try { throw 1; } catch (int) {} }"
    options = {"compiler": ["aarch64-linux-gnu-g++"], "suffix": ".cpp"}
    program = build(tmp_path / "app", source, libgcc, **options)
    assert not crashes(arm("cortex-a53"), program)
    assert verdict("aarch64", program) == "clean"


def test_a_wheels_bundled_library_with_lse(tmp_path):
    flags = *SHARED, "-march=armv8.1-a", "-Wl,-soname,libw.so"
    bundled = build(tmp_path / "libw.so", ATOMIC, *flags, compiler=ARM)
    program = build(tmp_path / "app", CALLER, bundled, "-Wl,-rpath,$ORIGIN", compiler=ARM)
    assert crashes(arm("cortex-a72"), program)
    wheel = make_zip(
        tmp_path / "a.whl", {path.name: path.read_bytes() for path in (program, bundled)}
    )
    file = by_name(check("aarch64+crc", wheel))["app"]
    assert (file["verdict"], file["missing"], file["lowest"]) == (
        "will-crash",
        ["lse"],
        "aarch64+lse",
    )
    assert verdict("aarch64+dotprod", wheel) == "clean"


def test_dispatch_on_hwcap_passes(tmp_path):
    source = "#include <sys/auxv.h>\n" + DOT
    source += "int main(void) { if (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) dot(); }"
    program = build(tmp_path / "app", source, "-s", compiler=ARM)
    assert not crashes(arm("cortex-a53"), program)
    assert verdict("aarch64", program) == "dispatched"


def test_an_arm_build_with_isakit(tmp_path):
    need(*ARM)
    loop = "void work(int* x) { for (int n = 1; n < *x; ++n) x[n] *= 3; FAULT; }" + CALLER
    options = {"compiler": [ISACC, *ARM]}
    program = build(tmp_path / "app", loop, "-O3", "-DFAULT=", **options)
    for cpu, selected in ("aarch64+sve", "aarch64"), ("aarch64+dotprod+i8mm", "aarch64+dotprod"):
        file = only_file(cpu, program)
        assert (file["verdict"], file["sets"][0]["selected"]) == ("verified", selected)
    faulty = build(
        tmp_path / "app", loop, '-DFAULT=__asm__(".inst 0x4e82a420")', **options
    )  # smmla
    assert only_file("aarch64+dotprod", faulty)["missing"] == ["i8mm"]


def test_a_cpu_of_the_other_architecture_gives_no_verdict(tmp_path):
    program = build(tmp_path / "app", "int main(void) {}", compiler=ARM)
    assert verdict("haswell", program) == "not-checked"
    assert "--cpu aarch64" in run(ISACHECK, "--cpu", "haswell", program, status=2).stderr
    assert run(ISACHECK, "--matrix", program).stdout.split()[0] == "aarch64"


MINGW = ["x86_64-w64-mingw32-gcc"]


@pytest.mark.parametrize("strip", ["-g", "-s"])
def test_mingw_programs(tmp_path, strip):
    def judged(source, *flags):
        return verdict("nehalem", build(tmp_path / "a.exe", source, strip, *flags, compiler=MINGW))

    assert judged(ADD + "ADD(work)" + CALLER) == "clean"
    assert judged(ADD + "ADD(work)" + CALLER, "-mavx2") in ("will-crash", "unguarded")
    assert judged(DISPATCHER + CALLER) == "dispatched"
    early = "static KERNEL(f) int x[16]; __attribute__((constructor)) void g(void) { f(x); }"
    assert judged(DISPATCHER + CALLER + early) == "will-crash"


def test_a_windows_wheel(tmp_path):
    dll = build(tmp_path / "Work.dll", KERNEL + "KERNEL(work)", "-shared", "-s", compiler=MINGW)
    source = "int x[16]; void work(int*); void* PyInit_m(void) { work(x); return x; }"
    module = build(tmp_path / "m.pyd", source, "-shared", "-s", dll, compiler=MINGW)
    members = {"p/m.pyd": module.read_bytes(), "p.libs/work.DLL": dll.read_bytes()}
    file = by_name(check("nehalem", make_zip(tmp_path / "a-win_amd64.whl", members)))["m.pyd"]
    assert (file["verdict"], file["findings"][0]["calls"]) == ("will-crash", ["PyInit_m", "work"])


def test_an_import_library_does_not_spoil_a_wheel(tmp_path):
    def member(name, contents):
        return f"{name:16}{0:<32}{len(contents):<10}`\n".encode() + contents

    index = member("/", bytes(4))
    library = b"!<arch>\n" + index + index + member("//", b"a_long_name.pyd\0")
    module = build(tmp_path / "m.pyd", ADD + "ADD(work)", "-shared", compiler=MINGW).read_bytes()
    report = check("nehalem", make_zip(tmp_path / "a.whl", {"m.pyd": module, "m.lib": library}))
    assert (report["verdict"], by_name(report)["m.lib"]["verdict"]) == ("clean", "not-checked")


MSVC_START_UP = """
.section .CRT$XCA, "dr"; first: .quad 0
.section .CRT$XCU, "dr"; .quad initialiser
.section .CRT$XCZ, "dr"; last: .quad 0
.text
.globl start
start: lea last(%rip), %rdx; lea first(%rip), %rcx; call initterm; ret
initterm: call *8(%rcx); ret
.def initialiser; .scl 3; .type 32; .endef
initialiser: {}; ret
"""


@pytest.mark.parametrize(("body", "expected"), [("vzeroupper", "will-crash"), ("nop", "clean")])
def test_initialisers_as_msvc_lays_them_out(tmp_path, body, expected):
    need("clang-19", "lld-link-19")
    clang = ["clang-19", "--target=x86_64-pc-windows-msvc"]
    code = build(tmp_path / "a.obj", MSVC_START_UP.format(body), "-c", compiler=clang, suffix=".s")
    run("lld-link-19", "/dll", "/entry:start", "/out:a.dll", code.name, cwd=tmp_path)
    assert verdict("nehalem", tmp_path / "a.dll") == expected

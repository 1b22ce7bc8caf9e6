"""Rust and Go programs."""

import pytest
from harness import need, run
from isacheck.audit.auditing import advice, crashes, only_file, verdict

RUST = """
struct Row<T>(Vec<T>);
impl std::ops::Neg for &Row<f32> {
    type Output = f32;
    #[inline(never)]
    fn neg(self) -> f32 { -self.0.iter().map(|x| x * x).sum::<f32>() }
}
#[target_feature(enable = "avx2")]
unsafe fn wide(x: &[u32]) -> u32 { x.iter().fold(0, |a, b| a ^ b * 3) }
fn main() {
    let count = std::env::args().count() * 999;
    println!("{}", -&Row((0..count).map(|x| x as f32).collect()));
    if is_x86_feature_detected!("avx2") { println!("{}", unsafe { wide(&vec![7; count]) }); }
}
"""


def rust(tmp_path, *flags):
    need("rustc")
    run("rustc", "-O", "-", "--crate-name", "app", *flags, "-o", tmp_path / "app", input=RUST)
    return tmp_path / "app"


def test_rusts_own_dispatch_passes(tmp_path):
    program = rust(tmp_path, "-Cstrip=symbols")
    assert not crashes("x86-64", program)
    assert verdict("x86-64", program) == "dispatched"


@pytest.mark.parametrize("strip", ["none", "symbols"])
def test_rust_built_for_a_newer_cpu(tmp_path, strip):
    program = rust(tmp_path, "-Ctarget-cpu=x86-64-v3", f"-Cstrip={strip}")
    file = only_file("nehalem", program)
    assert crashes("Nehalem", program)
    assert (file["verdict"], file["lowest"]) == ("will-crash", "x86-64-v3")
    assert "RUSTFLAGS" in advice(program)
    names = [finding["function"] for finding in file["findings"]]
    assert strip == "symbols" or "<&app::Row<f32> as core::ops::arith::Neg>::neg" in names


def go(tmp_path, level, source, assembly=None):
    need("go")
    (tmp_path / "go.mod").write_text("module app\ngo 1.18\n")
    (tmp_path / "main.go").write_text("package main\n" + source)
    if assembly:
        (tmp_path / "wide_amd64.s").write_text(assembly)
    settings = {"GOAMD64": level, "CGO_ENABLED": "0", "GOCACHE": str(tmp_path.parent / "go")}
    run("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", "app", cwd=tmp_path, env=settings)
    return tmp_path / "app"


def test_gos_own_dispatch_passes(tmp_path):
    source = 'import "os"\nfunc main() { println(map[string]int{os.Args[0] + "a": 1}[os.Args[0]]) }'
    program = go(tmp_path, "v1", source)
    assert not crashes("x86-64", program)
    assert verdict("x86-64", program) == "dispatched"


def test_go_refuses_a_cpu_below_goamd64(tmp_path):
    program = go(tmp_path, "v3", "func main() {}")
    assert "v3" in run("qemu-x86_64", "-cpu", "Nehalem", program, status=1).stderr
    assert (verdict("nehalem", program), verdict("haswell", program)) == ("refuses", "dispatched")


def test_go_assembly_without_a_test(tmp_path):
    assembly = "TEXT ·wide(SB),$0\n\tVPADDD Y0, Y0, Y0\n\tRET\n"
    program = go(tmp_path, "v1", "func wide()\nfunc main() { wide() }", assembly)
    assert "SIGILL" in run("qemu-x86_64", "-cpu", "Nehalem", program, status=2).stderr
    file = only_file("nehalem", program)
    assert (file["verdict"], file["findings"][0]["function"]) == ("will-crash", "main.wide")
    assert "golang.org/x/sys/cpu" in advice(program)

"""Build systems that take only a compiler's name, and links to isacc. Run by ci/other-builds."""

import json
import os
from unittest.mock import ANY

import pytest
from cmake.project import LEVEL_HEADER
from harness import ISACC, ISACHECK, emulated, glibc_levels, need, run

# The loops give the compiler something to vectorise, also in an initialiser.
KERNEL = (
    LEVEL_HEADER.removeprefix("#pragma once\n")
    + """
static int values[999];
__attribute__((constructor)) static void fill(void) {
  for (int at = 0; at < 999; ++at) values[at] = at;
}
#ifdef __cplusplus
extern "C"
#endif
const char* NAME(void) {
  int sum = 0;
  for (int at = 0; at < 999; ++at) sum += values[at];
  return sum == 498501 ? LEVEL : "wrong";
}
"""
)
SOURCES = {"c.c": KERNEL.replace("NAME", "in_c"), "cxx.cpp": KERNEL.replace("NAME", "in_cxx")}
ISAS = ["x86-64", "x86-64-v3"]
NATIVE = "-O3 -march=native"


@pytest.fixture
def env(tmp_path):
    links = tmp_path / "links"
    links.mkdir()
    for name in "cc", "c++", "gcc", "g++", "gfortran":
        (links / name).symlink_to(ISACC)
    path = f"{links}{os.pathsep}{os.environ['PATH']}"
    return {"PATH": path, "ISAKIT_OPTIONS": f"--set demo --isas {','.join(ISAS)}"}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def check(binary, command, count, env=None, oldest="x86-64"):
    """The command prints the level of each of `count` sources."""

    def expected(level):
        return [ISAS[level >= ISAS[1]]] * count

    for level in glibc_levels():
        done = run(*command, env={"ISAKIT_MAX_ISA": level} | (env or {}))
        assert done.stdout.split() == expected(level)
    for cpu, level in (oldest, "x86-64"), ("Haswell", "x86-64-v3"):
        assert run(*emulated(cpu), *command, env=env).stdout.split() == expected(level)
    (file,) = json.loads(run(ISACHECK, "--json", "--cpu", "x86-64", binary).stdout)["files"]
    assert file["sets"] == [{"name": "demo", "isas": ISAS, "bytes": ANY, "selected": "x86-64"}]
    assert file["verdict"] in ("verified", "dispatched")


CRATE = {
    "Cargo.toml": '[package]\nname = "demo"\nversion = "0.1.0"\nedition = "2021"\n'
    '[build-dependencies]\ncc = "1"\n',
    "build.rs": """fn main() {
    let mut c = cc::Build::new();
    assert!(c.is_flag_supported("-mavx2").unwrap() && !c.is_flag_supported("-mavx9").unwrap());
    c.file("c.c").compile("in_c");
    cc::Build::new().cpp(true).file("cxx.cpp").compile("in_cxx");
}
""",
    "src/main.rs": """use std::ffi::{c_char, CStr};
extern "C" { fn in_c() -> *const c_char; fn in_cxx() -> *const c_char; }
fn main() {
    for text in unsafe { [CStr::from_ptr(in_c()), CStr::from_ptr(in_cxx())] } {
        println!("{}", text.to_str().unwrap());
    }
}
""",
}


def test_cargo(tmp_path, env):
    need("cargo")
    crate = write(tmp_path / "crate", CRATE | SOURCES)
    env |= {"CFLAGS": NATIVE, "CXXFLAGS": NATIVE}
    run("cargo", "build", "--release", "--target-dir", "target", cwd=crate, env=env)
    program = crate / "target/release/demo"
    check(program, [program], 2)


GO = {
    "go.mod": "module demo\n\ngo 1.19\n",
    "main.go": """package main

// const char* in_c(void);
// const char* in_cxx(void);
// static const char* in_preamble(void) { return ISAKIT_ISA; }
import "C"
import "fmt"

func main() {
  fmt.Println(C.GoString(C.in_c()), C.GoString(C.in_cxx()), C.GoString(C.in_preamble()))
}
""",
}


def test_cgo(tmp_path, env):
    need("go")
    package = write(tmp_path / "package", GO | SOURCES)
    env |= {"CGO_ENABLED": "1", "CGO_CFLAGS": NATIVE, "CGO_CXXFLAGS": NATIVE}
    # Go's cache knows nothing of the links or of ISAKIT_OPTIONS.
    env["GOCACHE"] = str(tmp_path / "cache")
    run("go", "build", "-a", "-o", "demo", cwd=package, env=env)
    check(package / "demo", [package / "demo"], 3)


R_PACKAGE = {
    "DESCRIPTION": "Package: demo\nVersion: 1.0\nTitle: Demo\nDescription: Says its level.\n"
    "License: MIT\nAuthor: nobody\nMaintainer: nobody <nobody@example.org>\n",
    "NAMESPACE": "useDynLib(demo)\nexport(isas)\n",
    "R/isas.R": 'isas <- function() .Call("isas", PACKAGE = "demo")\n',
    "src/Makevars": "PKG_CFLAGS = -march=native\nPKG_CXXFLAGS = -march=native\n"
    "PKG_FFLAGS = -march=native -cpp\n",
    "src/f.f90": "subroutine in_fortran(text) bind(c)\n  character :: text(20)\n"
    "  text(1:len(ISAKIT_ISA)) = transfer(ISAKIT_ISA, text)\nend subroutine\n",
    "src/entry.c": """#include <Rinternals.h>
const char *in_c(void), *in_cxx(void);
void in_fortran(char*);
SEXP isas(void) {
  char fortran[20] = "", all[99];
  in_fortran(fortran);
  snprintf(all, sizeof all, "%s %s %s", in_c(), in_cxx(), fortran);
  return mkString(all);
}
""",
}


def test_r(tmp_path, env):
    need("R", "gfortran")
    sources = {f"src/{name}": text for name, text in SOURCES.items()}
    package, library = write(tmp_path / "demo", R_PACKAGE | sources), tmp_path / "library"
    library.mkdir()
    run("R", "CMD", "INSTALL", "--preclean", f"--library={library}", package, env=env)
    # `R` is a script, which qemu does not take.
    home = run("R", "RHOME").stdout.strip()
    script = write(tmp_path, {"run.R": "cat(demo::isas())\n"}) / "run.R"
    command = [f"{home}/bin/exec/R", "--vanilla", "--no-echo", f"--file={script}"]
    settings = {"R_HOME": home, "R_LIBS": str(library), "R_DEFAULT_PACKAGES": "NULL"}
    check(library / "demo/libs/demo.so", command, 3, settings | {"OPENBLAS_CORETYPE": "Katmai"})

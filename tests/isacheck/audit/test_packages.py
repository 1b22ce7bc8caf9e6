"""Dependencies, folders and archives."""

import os

import pytest
from harness import need, run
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
    make_tar,
    make_zip,
    only_file,
    verdict,
)

MODULE = "int x[16]; void work(int*); void* PyInit_m(void) { work(x); return x; }"


def library(path, source, *flags):
    return build(path, source, *SHARED, f"-Wl,-soname,{path.name}", *flags)


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    """A clean module whose bundled library needs AVX2, as auditwheel lays them out."""
    root = tmp_path_factory.mktemp("tree")
    bundled = library(root / "pkg.libs/libwork.so.1", ADD + "ADD(work)", "-mavx2")
    build(root / "pkg/m.so", MODULE, *SHARED, bundled, "-Wl,-rpath,$ORIGIN/../pkg.libs")
    (root / "pkg/__init__.py").write_text("from .m import *\n")
    return root


def members_of(root):
    files = sorted(path for path in root.rglob("*") if path.is_file())
    return {str(path.relative_to(root)): path.read_bytes() for path in files}


def as_conda(root, folder):
    need("zstd")
    run("zstd", "-q", make_tar(folder / "pkg-a.tar", members_of(root), "w"))
    return make_zip(folder / "a.conda", {"pkg-a.tar.zst": (folder / "pkg-a.tar.zst").read_bytes()})


def as_deb(root, folder):
    need("dpkg-deb")
    run("cp", "-r", root, folder / "root")
    (folder / "root/DEBIAN").mkdir(mode=0o755)
    control = "Package: a\nVersion: 1\nArchitecture: amd64\nMaintainer: -\nDescription: -\n"
    (folder / "root/DEBIAN/control").write_text(control)
    run("dpkg-deb", "--build", folder / "root", folder / "a.deb")
    return folder / "a.deb"


CONTAINERS = {
    "folder": lambda root, folder: root,
    "wheel": lambda root, folder: make_zip(folder / "naïve 名.whl", members_of(root)),
    "tar.gz": lambda root, folder: make_tar(folder / "a.tar.gz", members_of(root)),
    "tar.bz2": lambda root, folder: make_tar(folder / "a.tar.bz2", members_of(root), "w:bz2"),
    "no ending": lambda root, folder: make_tar(folder / "download", members_of(root), "w:xz"),
    "conda": as_conda,
    "deb": as_deb,
}


@pytest.mark.parametrize("kind", CONTAINERS)
def test_a_module_crashes_through_its_bundled_library(tree, tmp_path, kind):
    path = CONTAINERS[kind](tree, tmp_path)
    (tmp_path / "scratch").mkdir()
    report = check("nehalem", path, cwd=tmp_path / "scratch", env={"TMPDIR": "."})
    module = by_name(report)["m.so"]
    assert (report["verdict"], module["verdict"]) == ("will-crash", "will-crash")
    assert module["path"].startswith(f"{path}/")
    assert module["needs"][0]["path"].endswith("pkg.libs/libwork.so.1")
    assert module["findings"][0]["calls"] == ["PyInit_m", "work"]
    assert verdict("haswell", path) == "clean"
    assert os.listdir(tmp_path / "scratch") == []


def test_files_keep_the_given_order(tree):
    paths = [str(tree / "pkg/m.so"), str(tree / "pkg.libs/libwork.so.1")]
    for order in paths, paths[::-1]:
        assert [file["path"] for file in check("haswell", *order)["files"]] == order


def test_only_what_is_imported_counts(tmp_path):
    needed = library(tmp_path / "libboth.so", KERNEL + "ADD(work) KERNEL(other)")
    for name, expected in ("work", "clean"), ("other", "will-crash"):
        source = CALLER.replace("work", name)
        program = build(tmp_path / "app", source, needed, "-Wl,-rpath,$ORIGIN")
        assert crashes("Nehalem", program) == (expected == "will-crash")
        assert verdict("nehalem", program) == expected


def test_a_dependencys_initialiser_always_counts(tmp_path):
    source = KERNEL + "int x[16]; static KERNEL(f) __attribute__((constructor)) void g() { f(x); }"
    inner = library(tmp_path / "libinner.so", source)
    outer = library(tmp_path / "libouter.so", "", "-Wl,--no-as-needed", inner)
    flags = "-Wl,--no-as-needed,--disable-new-dtags,-rpath,${ORIGIN}", f"-Wl,-rpath-link,{tmp_path}"
    program = build(tmp_path / "app", "int main(void) {}", *flags, outer)
    assert crashes("Nehalem", program)
    assert verdict("nehalem", program) == "will-crash"


@pytest.mark.parametrize("name", ["cpu_has_wide", "quick"])
def test_the_cpu_test_may_live_in_a_sibling(tmp_path, name):
    source = f'int {name}(void) {{ return __builtin_cpu_supports("avx2"); }}'
    sibling = library(tmp_path / "libask.so", source)
    source = (
        KERNEL + f"static KERNEL(f) int {name}(void); void work(int* x) {{ if ({name}()) f(x); }}"
    )
    program = build(tmp_path / "app", source + CALLER, sibling, "-Wl,-rpath,$ORIGIN")
    assert not crashes("Nehalem", program)
    assert verdict("nehalem", program) == "dispatched"


def test_a_dependency_that_dispatches_for_itself_excuses_nothing(tmp_path):
    source = DISPATCHER + "void* malloc(unsigned long); int* make(void) { int* x = malloc(64);"
    sibling = library(tmp_path / "libown.so", source + " work(x); return x; }")
    source = KERNEL + "static KERNEL(f) int* make(void); int main(int n) { if (n == 1) f(make()); }"
    program = build(tmp_path / "app", source, sibling, "-Wl,-rpath,$ORIGIN")
    assert crashes("Nehalem", program)
    assert verdict("nehalem", program) == "unguarded"


def test_a_missing_dependency_is_a_note(tree, tmp_path):
    (tmp_path / "m.so").write_bytes((tree / "pkg/m.so").read_bytes())
    file = only_file("nehalem", tmp_path / "m.so")
    assert file["verdict"] == "clean"
    assert file["notes"] == ["'libwork.so.1' was not checked: it was not found"]


def test_links_inside_an_archive_are_followed(tree, tmp_path):
    nameless = build(tmp_path / "real", ADD + "ADD(work)", *SHARED, "-mavx2")
    members = members_of(tree) | {"pkg.libs/libwork.so.1": "../real", "real": nameless.read_bytes()}
    assert verdict("nehalem", make_tar(tmp_path / "a.tgz", members)) == "will-crash"


def test_a_package_may_choose_among_builds_of_a_module(tmp_path):
    source = ADD + "ADD(work)" + MODULE
    members = {
        "p/_core.so": build(tmp_path / "a.so", source, *SHARED).read_bytes(),
        "p/_core_avx2.so": build(tmp_path / "b.so", source, *SHARED, "-mavx2").read_bytes(),
    }
    assert verdict("nehalem", make_zip(tmp_path / "a.whl", members)) == "will-crash"
    members["p/__init__.py"] = "if has('avx2'): from ._core_avx2 import *"
    report = check("nehalem", make_zip(tmp_path / "a.whl", members))
    assert (report["verdict"], report["files"][0]["lowest"]) == ("review", "x86-64")


def test_the_builds_of_a_module_need_not_be_named_alike(tmp_path):
    source = ADD + "ADD(work)" + MODULE
    wide = build(tmp_path / "b.so", source, *SHARED, "-mavx2").read_bytes()
    members = {
        "p/__init__.py": "if has('avx2'): load('_hash_avx2')",
        "p/_hash_portable.so": build(tmp_path / "a.so", source, *SHARED).read_bytes(),
    }
    for name, expected in (("p/_hash_avx2.so", "review"), ("p/_hash_quick.so", "will-crash")):
        assert verdict("nehalem", make_zip(tmp_path / "a.whl", members | {name: wide})) == expected


def test_builds_for_glibc_hwcaps_pass(tmp_path):
    library(tmp_path / "lib/libwork.so", ADD + "ADD(work)")
    library(tmp_path / "lib/glibc-hwcaps/x86-64-v3/libwork.so", ADD + "ADD(work)", "-mavx2")
    program = build(tmp_path / "app", CALLER, tmp_path / "lib/libwork.so", "-Wl,-rpath,$ORIGIN/lib")
    assert not crashes("Nehalem", program)
    assert verdict("nehalem", tmp_path) == "dispatched"


def test_a_wheel_without_machine_code_is_clean(tmp_path):
    assert verdict("x86-64", make_zip(tmp_path / "a.whl", {"a.py": "pass"})) == "clean"

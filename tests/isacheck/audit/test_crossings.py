"""An ISA-dependent declaration that is used on both sides of a set's edge."""

import pytest
from harness import ISACC, ISACHECK, LEVELS, need, run
from isacheck.audit.auditing import SHARED, build, by_name, check, only_file, verdict

HEADER = """struct batch {
#ifdef __AVX2__
  float lane[8];
#else
  float lane[4];
#endif
  int used;
};
int used_lanes(const struct batch*);
"""
INSIDE = '#include "batch.h"\nint used_lanes(const struct batch* b) { return b->used; }'
OUTSIDE = '#include "batch.h"\nstruct batch one; int main(void) { return used_lanes(&one); }'
WAIVER = ("--allow-shared", "batch.h")


def halves(folder, inside=(), outside=(), compiler="gcc"):
    need(compiler)
    (folder / "batch.h").write_text(HEADER)
    held = [ISACC, "--hold", "*", *outside, compiler]
    return (
        build(folder / "in.o", INSIDE, "-c", "-fPIC", compiler=[ISACC, *inside, compiler]),
        build(folder / "out.o", OUTSIDE, "-c", compiler=held),
    )


@pytest.mark.parametrize("compiler", ["gcc", "x86_64-w64-mingw32-gcc"])
def test_in_one_program_on_every_cpu(tmp_path, compiler):
    program = tmp_path / "app.exe"
    run(compiler, "-s", *halves(tmp_path, compiler=compiler), "-o", program)
    file = check("x86-64", "--matrix", program)["files"][0]
    assert file["matrix"] == dict.fromkeys(LEVELS, "review")
    (crossing,) = file["crossings"]
    message = crossing.pop("message")
    assert crossing == {
        "declaration": "batch",
        "header": "batch.h",
        "macro": "__AVX2__",
        "inside": "in.o.c",
        "outside": "out.o.c",
    }
    assert message in " ".join(run(ISACHECK, "--strict", program, status=1).stdout.split())


@pytest.mark.parametrize("side", ["inside", "outside"])
def test_a_waiver_on_either_side(tmp_path, side):
    run("gcc", *halves(tmp_path, **{side: WAIVER}), "-o", tmp_path / "app")
    file = only_file("haswell", tmp_path / "app")
    assert (file["verdict"], file["crossings"]) == ("verified", [])


def test_between_a_program_and_its_library(tmp_path):
    inside, outside = halves(tmp_path)
    run("gcc", *SHARED, inside, "-o", tmp_path / "libin.so")
    run("gcc", outside, f"-L{tmp_path}", "-lin", "-o", tmp_path / "app")
    files = by_name(check("haswell", tmp_path / "app", tmp_path / "libin.so"))
    assert (files["app"]["verdict"], files["libin.so"]["verdict"]) == ("review", "verified")


def test_between_objects(tmp_path):
    inside, outside = halves(tmp_path)
    assert (verdict("haswell", inside), verdict("haswell", outside)) == ("verified", "clean")
    assert [file["verdict"] for file in check("haswell", inside, outside)["files"]] == [
        "review"
    ] * 2
    run("ar", "rc", tmp_path / "lib.a", inside, outside)
    assert len(only_file("haswell", tmp_path / "lib.a")["crossings"]) == 1


def test_an_exported_header(tmp_path):
    inside, _ = halves(tmp_path, inside=["--exports", tmp_path / "batch.h"])
    file = only_file("haswell", inside)
    assert (file["verdict"], file["crossings"][0]["outside"]) == ("review", None)


def test_a_record_of_a_newer_isakit_is_not_guessed_at(tmp_path):
    inside, _ = halves(tmp_path)
    inside.write_bytes(inside.read_bytes().replace(b"\1\0\0\0isakit-uses", b"\2\0\0\0isakit-uses"))
    assert verdict("haswell", inside) == "unreadable"

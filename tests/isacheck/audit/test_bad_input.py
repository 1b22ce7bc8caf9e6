"""Damaged, foreign and oversized files get a quick and clear answer."""

import gzip
import json
import os
import random
import struct
import zipfile

import pytest
from harness import ISACC, ISACHECK, run
from isacheck.audit.auditing import (
    ADD,
    CALLER,
    DISPATCHER,
    SHARED,
    build,
    by_name,
    check,
    make_tar,
    make_zip,
    only_file,
    verdict,
)


@pytest.fixture(scope="module")
def faulty(tmp_path_factory):
    path = tmp_path_factory.mktemp("faulty") / "app"
    return build(path, ADD + "ADD(work)" + CALLER, "-mavx2").read_bytes()


def refusal(path):
    """What standard error says of a file that gets no answer."""
    done = run(ISACHECK, "--cpu", "nehalem", path, status=2, timeout=120)
    assert f"'{path}' was not checked" in done.stderr
    return done.stderr


FOREIGN = {
    "Mach-O": b"\xce\xfa\xed\xfe" + bytes(99),
    "32-bit": b"\x7fELF\1\1\1" + bytes(99),
    "big-endian": b"\x7fELF\2\2\1" + bytes(99),
    "LLVM bitcode": b"BC\xc0\xde" + bytes(99),
    "a script": b"#!/bin/sh\n",
    "empty": b"",
    "not an ELF, PE or Mach-O file": b"text",
}


@pytest.mark.parametrize("kind", FOREIGN)
def test_a_foreign_file_is_not_checked(tmp_path, kind):
    (tmp_path / "file").write_bytes(FOREIGN[kind])
    assert verdict("haswell", tmp_path / "file") == "not-checked"
    assert kind in refusal(tmp_path / "file")


def test_another_machine_is_not_checked(tmp_path, faulty):
    (tmp_path / "riscv").write_bytes(faulty[:18] + struct.pack("<H", 243) + faulty[20:])
    assert "ELF machine 243" in refusal(tmp_path / "riscv")


def test_a_wheel_of_foreign_files_is_not_clean(tmp_path):
    assert verdict("haswell", make_zip(tmp_path / "a.whl", {"m.so": FOREIGN["Mach-O"]})) == (
        "not-checked"
    )


def test_an_lto_object_is_not_clean(tmp_path):
    assert "LTO" in refusal(build(tmp_path / "a.o", ADD + "ADD(f)", "-c", "-flto", "-mavx2"))


def test_what_is_no_file(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    assert "not a regular file" in refusal(tmp_path / "pipe")
    assert "No such file" in refusal(tmp_path / "absent")


def test_every_truncation_is_unreadable(tmp_path, faulty):
    for size in [*range(4, 200, 7), *range(200, len(faulty), 331)]:
        (tmp_path / str(size)).write_bytes(faulty[:size])
    files = check("nehalem", tmp_path)["files"]
    assert len(files) == len(os.listdir(tmp_path))
    assert {file["verdict"] for file in files} == {"unreadable"}


SAMPLES = {
    "library": (["gcc"], *SHARED),
    "object": (["gcc"], "-c"),
    "fat": ([ISACC, "gcc"], *SHARED),
    "windows": (["x86_64-w64-mingw32-gcc"], "-shared", "-s"),
}


@pytest.mark.parametrize("kind", SAMPLES)
def test_random_damage_never_stops_the_report(tmp_path, kind):
    compiler, *flags = SAMPLES[kind]
    sound = build(tmp_path / "sound.bin", DISPATCHER, *flags, compiler=compiler).read_bytes()
    chance = random.Random(4)
    used = [at for at, byte in enumerate(sound) if byte != 0 and at > 0x90]
    for number in range(300):
        damaged = bytearray(sound)
        for at in chance.sample(used, 12):
            damaged[at + chance.randrange(-3, 1)] = chance.choice([0, 255, chance.randrange(256)])
        (tmp_path / str(number)).write_bytes(damaged)
    done = run(ISACHECK, "--json", "--cpu", "x86-64", tmp_path, status=None, timeout=120)
    assert done.returncode in (0, 1, 2)
    assert len(json.loads(done.stdout)["files"]) == 301


def test_one_bad_file_does_not_stop_a_folder(tmp_path, faulty):
    (tmp_path / "a").write_bytes(faulty[:999])
    (tmp_path / "b.whl").write_bytes(make_zip(tmp_path / "b.whl", {"x": faulty}).read_bytes()[:999])
    (tmp_path / "c").write_bytes(faulty)
    done = run(ISACHECK, "--json", "--cpu", "nehalem", tmp_path, status=2)
    verdicts = {name: file["verdict"] for name, file in by_name(json.loads(done.stdout)).items()}
    assert verdicts == {"a": "unreadable", "b.whl": "unreadable", "c": "will-crash"}


def test_loops_of_links(tmp_path, faulty):
    (tmp_path / "app").write_bytes(faulty)
    for name, target in {"up": ".", "a": "b", "b": "a", "again": "app"}.items():
        (tmp_path / name).symlink_to(target)
    assert list(by_name(check("nehalem", tmp_path))) == ["app"]
    assert "symbolic links" in refusal(tmp_path / "a")


def test_loops_of_dependencies(tmp_path):
    def link(name, *others):
        flags = f"-Wl,--no-as-needed,-soname,{name},-rpath,$ORIGIN"
        return build(tmp_path / name, "", *SHARED, flags, *others)

    first = link("liba.so", link("libb.so", link("liba.so")))
    assert [need["name"] for need in only_file("x86-64", first)["needs"]].count("libb.so") == 1
    members = {"liba.so": first.read_bytes(), "libb.so": "libc.so", "libc.so": "libb.so"}
    assert (
        "not found"
        in check("x86-64", make_tar(tmp_path / "a.tgz", members))["files"][1]["notes"][0]
    )


@pytest.mark.parametrize("make", [make_zip, make_tar])
def test_names_that_leave_the_archive_are_only_names(tmp_path, faulty, make):
    (tmp_path / "inner").mkdir()
    path = make(tmp_path / "inner/a.zip", {"../x": faulty, f"{tmp_path}/y": faulty})
    assert set(by_name(check("nehalem", path, cwd=path.parent))) == {"a.zip", "x", "y"}
    assert [found.name for found in tmp_path.rglob("*")] == ["inner", "a.zip"]


def test_a_bomb_is_refused_before_it_is_expanded(tmp_path, faulty):
    with (
        zipfile.ZipFile(tmp_path / "a.whl", "w", zipfile.ZIP_DEFLATED) as archive,
        archive.open("m.so", "w") as member,
    ):
        member.write(faulty)
        for _ in range(400):
            member.write(bytes(1 << 20))
    limited = ["prlimit", f"--data={200 << 20}", ISACHECK, tmp_path / "a.whl"]
    assert "archive bomb" in run(*limited, status=2).stderr


def test_a_bomb_of_unknown_size(tmp_path, faulty):
    (tmp_path / "a.gz").write_bytes(gzip.compress(faulty) + gzip.compress(bytes(1 << 20)) * 999)
    done = run(ISACHECK, tmp_path / "a.gz", status=2, timeout=300)
    assert "archive bomb" in done.stderr


def test_nesting_has_a_limit(tmp_path, faulty):
    contents = {"app": faulty}
    for _ in range(4):
        contents = {"a.zip": make_zip(tmp_path / "a.zip", contents).read_bytes()}
    assert verdict("nehalem", tmp_path / "a.zip") == "will-crash"
    assert "nested" in run(ISACHECK, make_zip(tmp_path / "a.zip", contents), status=2).stderr


def test_a_library_of_over_two_gigabytes(tmp_path, faulty):
    """Its section headers lie beyond a hole, where debug information would be."""
    (offset,) = struct.unpack_from("<Q", faulty, 0x28)
    with open(tmp_path / "large", "wb") as file:
        file.write(faulty[:0x28] + struct.pack("<Q", 5 << 30) + faulty[0x30:offset])
        file.seek(5 << 30)
        file.write(faulty[offset:])
    assert verdict("nehalem", tmp_path / "large") == "will-crash"

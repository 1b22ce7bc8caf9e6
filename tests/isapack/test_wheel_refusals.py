import random
import struct
import warnings
import zipfile

import pytest
from isapack.packing import INFO, library, make_wheel, members_of, merge, module, pack

OLD, NEW = "x86-64", "x86-64-v3"


@pytest.fixture(scope="module")
def modules(tmp_path_factory):
    folder = tmp_path_factory.mktemp("modules")
    return {level: module(folder / level, "fast", level) for level in (OLD, NEW)}


@pytest.fixture
def pair(modules, tmp_path):
    """Makes two wheels, the second with the given changes."""

    def make(changes=None, **options):
        old = {"fast.abi3.so": modules[OLD], "demo.py": "A = 1\n"}
        new = old | {"fast.abi3.so": modules[NEW]} | (changes or {})
        return {
            OLD: make_wheel(tmp_path / OLD, old),
            NEW: make_wheel(tmp_path / NEW, new, **options),
        }

    return make


def refusal(folder, inputs, *flags):
    message = pack("wheel", folder / "out", inputs, *flags, status=1).stderr
    assert not (folder / "out").exists()
    assert message.count("\n") == 1
    return message


@pytest.mark.parametrize(
    ("options", "text"),
    [
        ({"version": "1.1"}, "differ in version: '1.0' and '1.1'"),
        ({"name": "other"}, "differ in project: 'demo' and 'other'"),
        ({"tag": "cp311-cp311-linux_x86_64"}, "differ in tags"),
        ({"changes": {f"{INFO}/WHEEL": "Tag: py3-none-any\n"}}, "differ in tags"),
        ({"changes": {"demo.py": "A = 2\n"}}, "'demo.py'"),
        ({"changes": {"extra.py": ""}}, "'extra.py' (only in x86-64-v3)"),
        ({"changes": {"fast.abi3.so": "text"}}, "no Linux program or library"),
        ({"changes": {"cut.so": b"\x7fELF\2\1\1"}}, "'cut.so'"),
    ],
)
def test_wheels_that_are_not_one_release(pair, tmp_path, options, text):
    inputs = pair(**options)
    message = refusal(tmp_path, inputs)
    assert text in message and str(inputs[NEW]) in message


def test_files_that_may_differ(pair, tmp_path):
    inputs = pair({"demo.py": "A = 2\n", "notes.txt": ""})
    flags = ["--from-baseline", "demo.py", "--from-baseline", "*.txt"]
    for level, wheel in inputs.items():
        with zipfile.ZipFile(wheel, "a") as archive:
            archive.writestr(f"{INFO}/sboms/build.json", level)
            archive.writestr(f"{INFO}/RECORD.jws", level)
    members = members_of(merge(tmp_path / "out", inputs, *flags))
    assert members["demo.py"] == b"A = 1\n"
    assert members[f"{INFO}/sboms/{NEW}/build.json"] == NEW.encode()
    assert not {"notes.txt", f"{INFO}/RECORD.jws"} & members.keys()
    assert (
        "matches no file" in pack("wheel", tmp_path, inputs, "--from-baseline=x", status=2).stderr
    )


def test_a_wheel_that_needs_more_than_declared(pair, tmp_path):
    inputs = pair()
    message = refusal(tmp_path, {OLD: inputs[OLD], "x86-64-v2": inputs[NEW]})
    assert all(part in message for part in ("fast.abi3.so", "x86-64-v2", "avx2"))


def test_a_library_that_tests_the_cpu_itself_gets_only_a_warning(tmp_path):
    core = library(tmp_path / "libcore.so", OLD, source="self_testing.c")
    inputs = {OLD: make_wheel(tmp_path, {core.name: core})}
    assert "--strict" in refusal(tmp_path, inputs, "--strict")
    assert "may need more than x86-64" in pack("wheel", tmp_path / "out", inputs).stderr


@pytest.mark.parametrize(
    ("member", "text"),
    [
        ("../escape.py", "leads outside"),
        ("demo/../../escape.py", "leads outside"),
        ("/absolute.py", "leads outside"),
        ("demo.py", "duplicate"),
        ("demo-1.0.data/purelib/demo.py", "duplicate"),
        ("demo.py/inner.py", "both a file and the folder"),
        ("other-1.0.dist-info/METADATA", "exactly one .dist-info"),
        ("red\x1b[31m.py", "control characters"),
    ],
)
def test_unsafe_members(pair, tmp_path, member, text):
    wheel = pair()[OLD]
    with warnings.catch_warnings(), zipfile.ZipFile(wheel, "a") as archive:
        warnings.simplefilter("ignore")
        archive.writestr(member, "")
    message = refusal(tmp_path, {OLD: wheel})
    assert text in message and "\x1b" not in message


def test_a_symbolic_link(pair, tmp_path):
    wheel = pair()[OLD]
    link = zipfile.ZipInfo("link.py")
    link.external_attr = 0o120777 << 16
    with zipfile.ZipFile(wheel, "a") as archive:
        archive.writestr(link, "demo.py")
    assert "'link.py' is not a regular file" in refusal(tmp_path, {OLD: wheel})


@pytest.mark.parametrize("honest", [True, False])
def test_a_bomb(pair, tmp_path, honest):
    wheel, size = pair()[OLD], 300 << 20
    with zipfile.ZipFile(wheel, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("zeros", bytes(size))
    if not honest:
        wheel.write_bytes(wheel.read_bytes().replace(struct.pack("<I", size), struct.pack("<I", 9)))
    assert ("bomb" if honest else "zeros") in refusal(tmp_path, {OLD: wheel})


def test_files_that_are_no_wheels(pair, merged, tmp_path):
    wheel = pair()[OLD]
    assert "merged already" in refusal(tmp_path, {OLD: merged})
    assert "would replace" in pack("wheel", wheel.parent, {OLD: wheel}, status=2).stderr
    sound = wheel.read_bytes()
    for contents in (b"", b"not a zip file", sound[: len(sound) // 2]):
        wheel.write_bytes(contents)
        assert str(wheel) in refusal(tmp_path, {OLD: wheel})
    assert "its name is not" in refusal(tmp_path, {OLD: wheel.rename(tmp_path / "v1.whl")})


def test_damage_is_refused_or_harmless(pair, tmp_path):
    wheel = pair()[OLD]
    sound = wheel.read_bytes()
    contents = sorted(members_of(merge(tmp_path / "sound", {OLD: wheel})).values())
    for place in random.Random(2).sample(range(len(sound)), 40):
        wheel.write_bytes(sound[:place] + bytes([sound[place] ^ 0x21]) + sound[place + 1 :])
        status = pack("wheel", tmp_path / "out", {OLD: wheel}, status=None).returncode
        assert status in (0, 1), place
        if status == 0:
            assert sorted(members_of(tmp_path / "out" / wheel.name).values()) == contents, place

"""Container images, and packages that are known by their contents."""

import hashlib
import json

import pytest
from harness import ISACHECK, need, run
from isacheck.audit.auditing import (
    ADD,
    CALLER,
    SHARED,
    build,
    by_name,
    check,
    make_tar,
    make_zip,
    verdict,
)


@pytest.fixture(scope="module")
def parts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("parts")
    library = ADD + "ADD(work)", *SHARED, "-Wl,-soname,libw.so"
    sound = build(folder / "sound.so", *library)
    built = {
        "sound": sound,
        "wide": build(folder / "wide.so", *library, "-mavx2"),
        "user": build(folder / "user", CALLER, sound),
        "faulty": build(folder / "faulty", ADD + "ADD(work)" + CALLER, "-mavx2"),
    }
    return {name: path.read_bytes() for name, path in built.items()}


def image_members(folder, kind, layers, environment=()):
    members = {}

    def blob(contents):
        digest = hashlib.sha256(contents).hexdigest()
        members[f"blobs/sha256/{digest}"] = contents
        return {"digest": f"sha256:{digest}", "size": len(contents)}

    def path(descriptor):
        return "blobs/" + descriptor["digest"].replace(":", "/")

    packed = [blob(make_tar(folder / "layer", layer).read_bytes()) for layer in layers]
    settings = blob(json.dumps({"config": {"Env": list(environment)}}).encode())
    if kind == "docker":
        entry = {"Config": path(settings), "Layers": [path(each) for each in packed]}
        return members | {"manifest.json": json.dumps([entry]).encode()}
    manifest = blob(json.dumps({"config": settings, "layers": packed}).encode())
    return members | {
        "oci-layout": b'{"imageLayoutVersion": "1.0.0"}',
        "index.json": json.dumps({"manifests": [manifest]}).encode(),
    }


def make_image(folder, kind, layers, environment=()):
    members = image_members(folder, kind, layers, environment)
    if kind != "folder":
        return make_tar(folder / "image.tar", members, "w")
    for name, contents in members.items():
        (folder / "image" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "image" / name).write_bytes(contents)
    return folder / "image"


@pytest.mark.parametrize("kind", ["docker", "oci", "folder"])
@pytest.mark.parametrize(
    ("upper", "expected"),
    [
        ({"opt/other": "sound"}, "will-crash"),
        ({"opt/app": "sound"}, "clean"),
        ({"opt/.wh.app": None}, "clean"),
        ({".wh.opt": None}, "clean"),
        ({"opt/.wh..wh..opq": None}, "clean"),
        ({"opt/.wh..wh..opq": None, "opt/new": "faulty"}, "will-crash"),
    ],
)
def test_an_image_is_its_final_file_system(tmp_path, parts, kind, upper, expected):
    layers = [
        {"opt/app": parts["faulty"], "usr/lib/libw.so": parts["sound"]},
        {name: parts.get(part, b"") for name, part in upper.items()},
    ]
    assert verdict("nehalem", make_image(tmp_path, kind, layers)) == expected


@pytest.mark.parametrize(
    ("extra", "environment", "expected"),
    [
        ({}, [], "clean"),
        ({}, ["LD_LIBRARY_PATH=/opt/wide"], "will-crash"),
        ({"etc/ld.so.conf.d/wide.conf": b"/opt/wide\n"}, [], "will-crash"),
    ],
)
def test_libraries_are_found_inside_the_image(tmp_path, parts, extra, environment, expected):
    libraries = {"usr/lib/libw.so": parts["sound"], "opt/wide/libw.so": parts["wide"]}
    layers = [libraries | extra, {"bin/app": parts["user"]}]
    report = check("nehalem", make_image(tmp_path, "oci", layers, environment))
    assert by_name(report)["app"]["verdict"] == expected


def test_an_image_that_lacks_a_layer_is_unreadable(tmp_path, parts):
    members = image_members(tmp_path, "docker", [{"a": parts["faulty"]}, {"b": parts["sound"]}])
    del members[next(iter(members))]
    done = run(ISACHECK, make_tar(tmp_path / "image.tar", members, "w"), status=2)
    assert "is missing" in done.stderr


@pytest.mark.parametrize("name", ["a.aar", "a.nupkg", "no-suffix"])
def test_a_zip_is_known_by_its_contents(tmp_path, parts, name):
    inner = make_zip(tmp_path / name, {"bin/app": parts["faulty"]})
    assert verdict("nehalem", tmp_path) == "will-crash"
    outer = make_zip(tmp_path / "outer", {name: inner.read_bytes()})
    assert verdict("nehalem", outer) == "will-crash"


def test_an_rpm(tmp_path, parts):
    need("rpmbuild")
    (tmp_path / "app").write_bytes(parts["faulty"])
    (tmp_path / "a.spec").write_text(
        "Name: a\nVersion: 1\nRelease: 1\nSummary: -\nLicense: MIT\nAutoReqProv: no\n"
        f"%description\n-\n%install\ninstall -D {tmp_path}/app %{{buildroot}}/usr/bin/app\n"
        "%files\n/usr/bin/app\n"
    )
    settings = [f"--define={name} {tmp_path}" for name in ("_topdir", "_dbpath", "_tmppath")]
    run("rpmbuild", *settings, "-bb", tmp_path / "a.spec")
    (package,) = tmp_path.rglob("*.rpm")
    assert by_name(check("nehalem", package))["app"]["verdict"] == "will-crash"
    assert verdict("haswell", package) == "clean"


def test_a_report_that_cannot_be_written(tmp_path, parts):
    (tmp_path / "a.so").write_bytes(parts["sound"])
    done = run("sh", "-c", '"$@" >/dev/full', "-", ISACHECK, tmp_path / "a.so", status=2)
    assert "cannot write the report" in done.stderr


def test_a_folder_replaces_a_link_and_leaves_its_target(tmp_path, parts):
    lower = make_tar(tmp_path / "lower", {"opt/v1/a": parts["faulty"], "app": "opt/v1"})
    (tmp_path / "app").mkdir()
    (tmp_path / "app/a").write_bytes(parts["sound"])
    run("tar", "-cf", "upper", "app", cwd=tmp_path)
    members = {name: (tmp_path / name).read_bytes() for name in (lower.name, "upper")}
    members["0" * 64] = b"{}"
    members["manifest.json"] = json.dumps(
        [{"Config": "0" * 64, "Layers": ["lower", "upper"]}]
    ).encode()
    report = check("nehalem", make_tar(tmp_path / "image.tar", members))
    assert [file["path"].split(".tar")[1] for file in report["files"][1:]] == [
        "/app/a",
        "/opt/v1/a",
    ]


def test_a_binary_beside_an_image_is_read(tmp_path, parts):
    members = image_members(tmp_path, "oci", [{"a": parts["sound"]}]) | {"tool": parts["faulty"]}
    assert check("nehalem", make_tar(tmp_path / "image.tar", members))["verdict"] == "will-crash"


@pytest.mark.parametrize("start", ["script", "module", "program"])
def test_a_zip_after_something_else_is_read_wherever_it_lies(tmp_path, parts, start):
    prefix = {"script": b"#!/bin/sh\n", "module": b"JM\1\0", "program": parts["sound"]}[start]
    (tmp_path / "folder").mkdir()
    contents = prefix + make_zip(tmp_path / "inner", {"tool": parts["faulty"]}).read_bytes()
    (tmp_path / "folder/packed").write_bytes(contents)
    for path in (tmp_path / "folder", make_zip(tmp_path / "outer.zip", {"packed": contents})):
        assert check("nehalem", path)["verdict"] == "will-crash"

"""Builds inputs for isapack, and looks at its outputs."""

import base64
import csv
import hashlib
import sys
import sysconfig
import zipfile
from pathlib import Path

from harness import ISAPACK, run

DATA = Path(__file__).parent / "data"
TAG = "cp38-abi3-linux_x86_64"
INFO = "demo-1.0.dist-info"


def compile_c(output, source, level, *flags, compiler="gcc"):
    output.parent.mkdir(parents=True, exist_ok=True)
    run(compiler, "-O1", f"-march={level}", f"-I{DATA}", DATA / source, "-o", output, *flags)
    return output


def library(output, level, *flags, source="core.c", **options):
    return compile_c(output, source, level, "-shared", "-fPIC", *flags, **options)


def module(folder, name, level, *flags):
    headers = sysconfig.get_paths()["include"]
    output = folder / f"{name}.abi3.so"
    return library(output, level, f"-I{headers}", f"-DNAME={name}", *flags, source="module.c")


def pack(command, output, inputs, *flags, **options):
    pairs = [f"{isa}={path}" for isa, path in inputs.items()]
    return run(ISAPACK, command, "-o", output, *flags, *pairs, **options)


def digest(data):
    return "sha256=" + base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")


def make_wheel(folder, files, *, name="demo", version="1.0", tag=TAG):
    """`files` maps members to paths, bytes or text."""
    info = f"{name}-{version}.dist-info"
    files = {
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n",
        f"{info}/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: {tag}\n",
        f"{info}/RECORD": "",
    } | files
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{name}-{version}-{tag}.whl"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for member, contents in files.items():
            if isinstance(contents, Path):
                archive.write(contents, member)
            else:
                archive.writestr(member, contents)
    return path


def merge(folder, wheels, *flags, **options):
    pack("wheel", folder, wheels, *flags, **options)
    (merged,) = folder.iterdir()
    return merged


def members_of(wheel):
    """Every member's contents, after checking them against RECORD."""
    with zipfile.ZipFile(wheel) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
        assert len(members) == len(archive.namelist())
    (record,) = (name for name in members if name.endswith(".dist-info/RECORD"))
    expected = [[name, digest(data), str(len(data))] for name, data in members.items()]
    expected[list(members).index(record)] = [record, "", ""]
    assert list(csv.reader(members[record].decode().splitlines())) == expected
    return members


def unpack(wheel, folder):
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder)
    return folder


def python(site, code, *prefix, env=None, **options):
    env = {"PYTHONPATH": str(site)} | (env or {})
    return run(*prefix, sys.executable, "-BS", "-c", code, env=env, **options)

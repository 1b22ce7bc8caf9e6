"""Everything that pip builds, built in full. ci/test-wheels runs this."""

import shutil
import zipfile

import pytest
from harness import ROOT, need, run
from packages.shipping import (
    EXAMPLES,
    check_isakits_wheel,
    check_main_job,
    check_users_wheel,
    install,
    manylinux_wheel,
)

KERNELS = (
    """import isakit_kernels as kernels, numpy
ones = numpy.ones((40, 40), "float32")
print(kernels.isa(), kernels.matmul(ones, ones).sum())
""",
    """library = load('isakit_kernels/_native'); library.isakit_kernels_isa.restype = c_char_p
ones, out = (c_float * 1600)(*[1] * 1600), (c_float * 1600)()
library.isakit_kernels_matmul_f32(ones, ones, out, *[c_int64(40)] * 3)
print(library.isakit_kernels_isa().decode(), sum(out))
""",
    "64000.0",
)


@pytest.fixture(scope="module")
def isakit(tmp_path_factory):
    return manylinux_wheel(ROOT, tmp_path_factory.mktemp("isakit"))


@pytest.fixture(scope="module")
def isacheck(isakit, tmp_path_factory):
    return install(tmp_path_factory.mktemp("tools"), "--no-index", isakit) / "isacheck"


def test_isakits_wheel(isakit, tmp_path):
    check_isakits_wheel(isakit, tmp_path)


def test_install_from_a_git_url(tmp_path):
    tools = install(tmp_path / "environment", f"git+{ROOT.as_uri()}")
    cmake_dir = run(tools / "python", "-m", "isakit", "--cmake-dir").stdout.strip()
    check_main_job(tools, tmp_path / "job", f"-Disakit_DIR={cmake_dir}")


@pytest.fixture(params=["own-glibc", "old-glibc"])
def build(request, isakit, tmp_path):
    """Makes a project's wheel with this system's compiler, or with the one for glibc 2.17."""
    options = ["--old-glibc"] if request.param == "old-glibc" else []
    need(*(["micromamba"] if options else []))

    def make(project):
        wheel = manylinux_wheel(project, tmp_path / "dist", "--isakit", isakit, *options)
        assert not options or "manylinux_2_17" in wheel.name
        with zipfile.ZipFile(wheel) as archive:
            modules = [x for x in archive.namelist() if x.endswith(".so")]
            for name in modules:
                assert "PATH" not in run("objdump", "-p", archive.extract(name, tmp_path)).stdout
        return wheel

    return make


@pytest.mark.parametrize("example", EXAMPLES)
def test_examples(build, isacheck, tmp_path, example):
    wheel = build(shutil.copytree(ROOT / "examples" / example, tmp_path / "source"))
    check_users_wheel(isacheck, wheel, tmp_path, EXAMPLES[example])


def test_kernels(build, isacheck, tmp_path):
    # NumPy itself needs SSE3, which qemu64 has, and its later versions need x86-64-v2.
    wheel = build(ROOT / "kernels")
    check_users_wheel(isacheck, wheel, tmp_path, KERNELS, "numpy<2.4", oldest="qemu64")


def test_a_wheel_of_isacc_alone_for_old_systems(isakit, tmp_path):
    need("micromamba")
    wheel = manylinux_wheel(ROOT, tmp_path / "dist", "--isakit", isakit, "--old-glibc")
    assert "py3-none" in wheel.name and "manylinux_2_17" in wheel.name
    example = "python-scikit-build"
    python = install(tmp_path / "environment", "--find-links", wheel, ROOT / "examples" / example)
    assert run(python / "python", "-c", EXAMPLES[example][0]).stdout.endswith(" 198\n")

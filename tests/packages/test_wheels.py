"""The isakit wheel, made from the tools as built already, and wheels that are built with it."""

import os
import re
import shutil
import sys
from pathlib import Path

import pytest
from harness import BUILD, HEADERS, ISACHECK, ROOT, emulated, run
from packages.shipping import (
    EXAMPLES,
    HERE,
    PIP,
    check_isakits_wheel,
    check_users_wheel,
    install,
    manylinux_wheel,
    only_wheel,
)

PATH = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}


@pytest.fixture(scope="module")
def offline(tmp_path_factory):
    """pip's options for taking build requirements from one download."""
    folder = tmp_path_factory.mktemp("requirements")
    names = ["auditwheel", "patchelf", "scikit-build-core", "setuptools"]
    if run(*PIP, "download", "--retries=2", "-d", folder, *names, status=None).returncode != 0:
        pytest.skip("pip cannot download the build requirements")
    return ["--no-index", "--find-links", folder]


@pytest.fixture(scope="module")
def isakit(offline, tmp_path_factory):
    folder = tmp_path_factory.mktemp("isakit")
    settings = [f"cmake.source-dir={HERE}/prebuilt", f"cmake.define.BUILT={BUILD}"]
    run(*PIP, "wheel", *offline, *(f"--config-settings={x}" for x in settings), "-w", folder, ROOT)
    return only_wheel(folder)


def copy_of(example, folder):
    return shutil.copytree(ROOT / "examples" / example, folder / "source folder")


def build(project, isakit, offline, **options):
    output = project.parent / "built"
    run(*PIP, "wheel", *offline, "--find-links", isakit.parent, "-w", output, project, **options)
    return only_wheel(output)


def test_isakits_wheel(isakit, tmp_path):
    check_isakits_wheel(isakit, tmp_path)


def test_an_example_survives_native_flags_strip_and_repair(isakit, offline, tmp_path):
    # The library gives auditwheel a reason to rewrite the module.
    flags = {"CFLAGS": "-march=native", "LDFLAGS": "-Wl,--no-as-needed -lmd"}
    example = "python-setuptools"
    wheel = build(copy_of(example, tmp_path), isakit, offline, env=flags)
    repair = [sys.executable, "-m", "auditwheel", "repair", "--strip"]
    run(*repair, "-w", tmp_path, wheel, env=PATH)
    check_users_wheel(ISACHECK, only_wheel(tmp_path), tmp_path, EXAMPLES[example])
    (module,) = tmp_path.glob("new environment/lib/*/site-packages/*.so")
    assert "brightness.libs/libmd" in run("ldd", module).stdout
    run("strip", "--strip-all", module)
    code = EXAMPLES[example][0]
    done = run(*emulated("x86-64-v2"), tmp_path / "new environment/bin/python", "-c", code)
    assert done.stdout == "x86-64-v2 19900\n"


def test_the_script_makes_a_manylinux_wheel(isakit, tmp_path):
    example = "python-scikit-build"
    wheel = manylinux_wheel(copy_of(example, tmp_path), tmp_path / "dist", "--isakit", isakit)
    check_users_wheel(ISACHECK, wheel, tmp_path, EXAMPLES[example])


def test_a_baseline_above_the_cpu_is_an_import_error(isakit, offline, tmp_path):
    project = copy_of("python-setuptools", tmp_path)
    script = (project / "setup.py").read_text()
    (project / "setup.py").write_text(script.replace("extra_c", "isas=['avx2', 'avx512'], extra_c"))
    wheel = build(project, isakit, offline)
    python = install(tmp_path / "environment", "--no-index", wheel) / "python"
    done = run(*emulated("SandyBridge"), python, "-c", "import brightness", status=1)
    assert re.search("ImportError: .*brightness needs x86-64-v3: .* avx2", done.stderr)
    assert "refuses" in run(ISACHECK, "--cpu", "x86-64", wheel, status=1).stdout


SHARING = {
    "batch.h": "#if __AVX2__\nstruct batch { int lanes[8]; };\n#else\n"
    "struct batch { int lanes[4]; };\n#endif\n",
    "inside.c": '#include "batch.h"\nint first(struct batch* b) { return b->lanes[0]; }\n',
    "outside.c": '#include "batch.h"\nint size(void) { return sizeof(struct batch); }\n',
}
SETUP = """
from isakit.setuptools import BuildExt, DispatchedExtension
from setuptools import setup
setup(name="x", py_modules=[], ext_modules=[{}], cmdclass={{"build_ext": BuildExt}})
"""


@pytest.fixture(scope="module")
def tools(isakit, offline, tmp_path_factory):
    return install(tmp_path_factory.mktemp("tools") / "environment", *offline, isakit, "setuptools")


def build_in_place(tools, project, extension):
    (project / "setup.py").write_text(SETUP.format(extension))
    done = run(tools / "python", "setup.py", "build_ext", "--inplace", "--force", cwd=project)
    return done.stdout + done.stderr


@pytest.mark.parametrize(
    ("isas", "on_haswell"),
    [("'auto'", "x86-64-v3+aes+pclmul"), ("['x86-64', 'haswell']", "x86-64-v3+aes+pclmul+rdrand")],
)
def test_setuptools_takes_auto_and_cpu_names(tools, tmp_path, isas, on_haswell):
    project = copy_of("python-setuptools", tmp_path)
    build_in_place(
        tools, project, f"DispatchedExtension('brightness', ['brightness.c'], isas={isas})"
    )
    code = "import brightness, isakit; print(isakit.selected(brightness))"
    for cpu, isa in ("x86-64", "x86-64"), ("Haswell", on_haswell):
        done = run(*emulated(cpu), tools / "python", "-c", code, cwd=project)
        assert done.stdout == f"{{'brightness': '{isa}'}}\n"


@pytest.mark.parametrize("suffix", ["c", "cpp"])
def test_setuptools_links_with_lto(tools, tmp_path, suffix):
    tiny = '__attribute__((visibility("hidden"))) int tiny(int x)'
    (tmp_path / f"a.{suffix}").write_text(tiny + " { return x + 1; }")
    (tmp_path / f"b.{suffix}").write_text(tiny + ";\nint twice(int x) { return 2 * tiny(x); }")
    sources = [f"a.{suffix}", f"b.{suffix}"]
    for flags, has_call in ([], True), (["-flto"], False):
        build_in_place(
            tools, tmp_path, f"DispatchedExtension('x', {sources}, extra_compile_args={flags})"
        )
        lines = run("objdump", "-d", *tmp_path.glob("x.*.so")).stdout.splitlines()
        assert any("call" in line and "tiny" in line for line in lines) == has_call


def test_setuptools_takes_a_plan(tools, tmp_path):
    loop = "{ for (int i = 0; i < 999; i++) x[i] *= x[i]; }"
    (tmp_path / "a.c").write_text(
        f"void hot(int* x) {loop} void cold(int* x) {loop[:-1]} *x = 1; }}"
    )
    (tmp_path / "plan").write_text("isakit-plan 1\n[a.c]\nhot: avx2\n")
    options = "plan='plan', extra_compile_args=['-O3']"
    build_in_place(tools, tmp_path, f"DispatchedExtension('x', ['a.c'], {options})")
    symbols = run("nm", *tmp_path.glob("x.*.so")).stdout
    assert re.findall(r"(\w+)\.x\.x86_64_(v\d)", symbols) == [("hot", "v3")]


def test_setuptools_passes_allow_shared_on(tools, tmp_path):
    for name, text in SHARING.items():
        (tmp_path / name).write_text(text)
    run(tools / "isacc", "--observe", "*", "gcc", "-fPIC", "-c", "outside.c", cwd=tmp_path)
    for allowed, expected in ([], "review"), (["other"], "review"), (["batch"], "verified"):
        options = f"extra_objects=['outside.o'], allow_shared={allowed}"
        log = build_in_place(tools, tmp_path, f"DispatchedExtension('x', ['inside.c'], {options})")
        assert ("'batch' in 'batch.h'" in log) == (expected == "review")
        (module,) = tmp_path.glob("x.*.so")
        assert f"{expected}: " in run(ISACHECK, "--cpu", "x86-64", module).stdout


def test_a_link_to_pips_isacc_stands_for_the_compiler(tools, tmp_path):
    links, program = tmp_path / "links", tmp_path / "program"
    links.mkdir()
    for name in "gcc", "absent-gcc":
        (links / name).symlink_to(tools / "isacc")
    env = {
        "PATH": f"{links}{os.pathsep}{os.environ['PATH']}",
        "ISAKIT_OPTIONS": "--isas x86-64,avx2",
    }
    words = [*HEADERS, HERE / "consumer/main.c", "-o", program]
    for start in (
        ["gcc"],
        [links / "gcc"],
        [tools / "isacc", "gcc"],
        [tools / "isacc", links / "gcc"],
    ):
        program.unlink(missing_ok=True)
        assert run(*start, *words, env=env, timeout=120).stderr == ""
        assert run(*emulated("x86-64-v2"), program).stdout == "x86-64 0\n"
        assert run(*emulated("x86-64-v3"), program).stdout == "x86-64-v3 1\n"
    assert run("gcc", "--version", env=env).stdout == run("gcc", "--version").stdout
    assert "PATH has no other absent-gcc" in run("absent-gcc", *words, env=env, status=1).stderr


def test_a_source_install_names_the_missing_packages(offline, tmp_path):
    hidden = [
        f"--config-settings=cmake.define.CMAKE_DISABLE_FIND_PACKAGE_{x}=ON"
        for x in ("zydis", "fmt")
    ]
    done = run(*PIP, "wheel", *offline, *hidden, "-w", tmp_path, ROOT, status=1)
    words = " ".join((done.stdout + done.stderr).split())
    assert "apt-get install libfmt-dev libzydis-dev" in words
    # The closing advice serves also where there is no compiler to look for libraries with.
    advice = words[words.index("Building isakit needs") :]
    packages = set(re.findall(r"[\w-]+-dev", (ROOT / "analysis/libraries.cmake").read_text()))
    assert packages and packages <= set(advice.split())

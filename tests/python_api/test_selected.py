"""isakit.selected, against what the modules themselves say that they run."""

import ast
import os
import sysconfig

import pytest
from harness import ISACC, ROOT, emulated, glibc_levels, need, run
from isapack.packing import python, unpack

RELEASED = ROOT / "tests/compatibility/released"
MODULE = """
#include <Python.h>
static PyObject* isa(PyObject* self, PyObject* none) { return PyUnicode_FromString(ISAKIT_ISA); }
static PyMethodDef methods[] = {{"isa", isa, METH_NOARGS}, {0}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "NAME", 0, 0, methods};
PyMODINIT_FUNC PyInit_NAME(void) { return PyModuleDef_Init(&definition); }
"""
NEEDY = "#if !__AVX2__\n#error\n#endif\nint wide(void) { return 1; }\n"


def compile_c(output, text, *options, flags=()):
    source = output.with_name(output.name + ".c")
    source.write_text(text)
    headers = f"-I{sysconfig.get_paths()['include']}"
    run(ISACC, *options, "gcc", "-fPIC", headers, source, *flags, "-o", output)
    return output


def module(folder, name, *options, flags=()):
    text = MODULE.replace("NAME", name)
    return compile_c(folder / f"{name}.so", text, *options, flags=["-shared", *flags])


def answer(site, imports, expression, *prefix, **options):
    code = f"import isakit; from isakit import selected; {imports}; print(repr(({expression})))"
    done = python(f"{site}{os.pathsep}{ROOT / 'python'}", code, *prefix, **options)
    return ast.literal_eval(done.stdout) if done.returncode == 0 else done.stderr


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    module(folder, "one")
    module(folder, "two", "--isas", "x86-64,avx2", flags=["-s", "-fvisibility=hidden"])
    return folder


BOTH = "import one, two", "selected(one), one.isa(), selected(two), two.isa()"


def expected_of_both(level):
    second = "x86-64-v3" if level >= "x86-64-v3" else "x86-64"
    return {"main": level}, level, {"main": second}, second


def test_each_module_has_its_own_answer(site):
    for level in glibc_levels():
        assert answer(site, *BOTH, env={"ISAKIT_MAX_ISA": level}) == expected_of_both(level)
    assert answer(site, *BOTH, *emulated("x86-64")) == expected_of_both("x86-64")


def test_the_answer_is_the_choice_that_was_made(site):
    imports = "import os, one; os.environ['ISAKIT_MAX_ISA'] = 'x86-64'; import two"
    best = glibc_levels()[-1]
    assert answer(site, imports, BOTH[1]) == ({"main": best}, best, {"main": "x86-64"}, "x86-64")


def test_every_set_that_runs_is_named(tmp_path):
    parts = [
        compile_c(tmp_path / "a.o", "int a(void) { return 1; }", "--set=more", flags=["-c"]),
        compile_c(tmp_path / "b.o", NEEDY, flags=["-c", "-mavx2"]),
        compile_c(tmp_path / "c.o", "int c;", "--isas=sse4", "--set=h", "--hold=*", flags=["-c"]),
    ]
    module(tmp_path, "one", flags=parts)
    low, high = (
        answer(tmp_path, "import one", "selected(one)", *emulated(cpu))
        for cpu in ("Nehalem", "Haswell")
    )
    assert low == {"main": "x86-64-v2", "more": "x86-64-v2"}
    assert high == {"main": "x86-64-v3", "more": "x86-64-v3", "main -mavx2": "x86-64+avx2"}


def test_two_sets_of_one_name(tmp_path):
    part = compile_c(
        tmp_path / "a.o", "int a(void) { return 1; }", "--isas=x86-64,avx2", flags=["-c"]
    )
    module(tmp_path, "one", flags=[part])
    found = answer(tmp_path, "import one", "selected(one)", *emulated("Nehalem"))
    assert sorted(found.values()) == ["x86-64", "x86-64-v2"]
    assert all(name.startswith("main#") for name in found)


def test_after_patchelf(tmp_path):
    need("patchelf")
    path = module(tmp_path, "one", flags=["-s"])
    run("patchelf", "--set-rpath", "/long" * 999, "--add-needed", "libm.so.6", path)
    found = answer(tmp_path, "import one", "selected(one)", *emulated("Nehalem"))
    assert found == {"main": "x86-64-v2"}


def test_after_the_file_is_removed(tmp_path):
    module(tmp_path, "one")
    found = answer(tmp_path, "import os, one; os.remove(one.__file__)", "selected(one)")
    assert found == {"main": glibc_levels()[-1]}


def test_released_files(tmp_path):
    module(tmp_path, "one", "--set=new", flags=[RELEASED / "old.o", "-lstdc++"])
    (wheel,) = RELEASED.glob("*.whl")
    unpack(wheel, tmp_path)
    imports = f"import ctypes, demo, one; old = ctypes.CDLL({str(RELEASED / 'libold.so')!r})"
    for level in glibc_levels():
        expression = "selected(old), selected(one), selected(demo._fast)"
        found = answer(tmp_path, imports, expression, env={"ISAKIT_MAX_ISA": level})
        assert found == ({"main": level}, {"main": level, "new": level}, {"demo": level})


def test_other_things(site):
    assert answer(site, "import _ctypes, sys, one", "selected(_ctypes), selected(sys)") == ({}, {})
    said = answer(site, "import json", "selected(json)", status=1)
    assert "TypeError: 'json' is not an extension module" in said
    assert "needs a module, not a str" in answer(site, "pass", "selected('one')", status=1)

import shutil
import sys
import zipfile

import pytest
from harness import LEVELS, QEMU_CPUS, emulated, glibc_levels, need, run
from isapack.packing import (
    INFO,
    compile_c,
    library,
    make_wheel,
    members_of,
    merge,
    module,
    pack,
    python,
    unpack,
)

WIDTHS = {"x86-64": 16, "x86-64-v2": 16, "x86-64-v3": 32, "x86-64-v4": 64}
ALL_MODULES = """
import demo, demo.inner._fast, demo_top
print(demo._fast.level(), demo.inner._fast.level(), demo_top.level(), *demo._fast.core())
"""
OLD, NEW = "x86-64", "x86-64-v3"


def expected(level):
    return f"{level} " * 4 + f"{WIDTHS[level]} 2 by the module\n"


@pytest.fixture(scope="module")
def site(merged, tmp_path_factory):
    folder = tmp_path_factory.mktemp("site ü")
    run(sys.executable, "-m", "pip", "install", "--no-index", "--target", folder, merged)
    return folder


def merged_site(folder, files_for, levels=(OLD, NEW), **options):
    inputs = {x: make_wheel(folder / x, files_for(folder / x, x), **options) for x in levels}
    return unpack(merge(folder / "out", inputs), folder / "site")


def test_it_is_an_ordinary_wheel_that_stores_shared_files_once(merged, wheels):
    assert merged.name == wheels[OLD].name
    members = members_of(merged)
    contents = [data for data in members.values() if data]
    assert len(set(contents)) == len(contents)
    for level, wheel in wheels.items():
        with zipfile.ZipFile(wheel) as original:
            assert original.read("demo/_fast.abi3.so") in contents, level
            for name in ("demo/_constant.abi3.so", "demo/__init__.py", f"{INFO}/WHEEL"):
                assert members[name] == original.read(name)
    with zipfile.ZipFile(merged) as archive:
        has_data_descriptor = 8  # which PyPI rejects
        assert not any(entry.flag_bits & has_data_descriptor for entry in archive.infolist())


def test_import_loads_the_best_build_of_everything(site):
    done = python(site, ALL_MODULES)
    assert (done.stdout, done.stderr) == (expected(glibc_levels()[-1]), "")
    for level in glibc_levels():
        cap = {"ISAKIT_MAX_ISA": level}
        assert python(site, ALL_MODULES, env=cap).stdout == expected(level)
        assert run(site / "bin/demo-probe", env=cap).stdout == level + "\n"


@pytest.mark.parametrize("level", QEMU_CPUS)
def test_emulated_cpus(site, level):
    assert python(site, ALL_MODULES, *emulated(level)).stdout == expected(level)


def test_names_files_and_pickling_are_unchanged(site):
    code = """
import demo, os, pickle, pkgutil
print(demo._fast.__name__, demo._fast.__spec__.name, os.path.basename(demo._fast.__file__))
print(pickle.loads(pickle.dumps(demo._fast.level)) is demo._fast.level, demo._fast.level.__module__)
print(*[found.name for found in pkgutil.iter_modules(demo.__path__)])
"""
    assert python(site, code).stdout.splitlines() == [
        "demo._fast demo._fast _fast.abi3.so",
        "True demo._fast",
        "_constant _fast inner",
    ]


@pytest.mark.parametrize("flags", ["os.RTLD_NOW", "os.RTLD_LAZY | os.RTLD_GLOBAL"])
def test_a_process_runs_one_isa_and_says_so_once(site, flags):
    code = f"import os, sys; sys.setdlopenflags({flags}); import demo_top\n"
    code += "del os.environ['ISAKIT_MAX_ISA']" + ALL_MODULES
    done = python(site, code, env={"ISAKIT_MAX_ISA": "sse4", "ISAKIT_VERBOSE": "1"})
    assert done.stdout == expected("x86-64-v2")
    (line,) = done.stderr.splitlines()
    assert line.startswith("isakit: demo runs x86-64-v2; not x86-64-v3")


def test_ctypes_reaches_the_builds_functions_and_data(site):
    code = f"""
import ctypes
core = ctypes.CDLL({str(site / "demo.libs/libcore.so")!r})
core.core_level.restype = ctypes.c_char_p
print(core.core_level().decode(), ctypes.c_int.in_dll(core, "core_width").value)
print(hasattr(core, "only_with_avx2"))
"""
    assert python(site, code, *emulated(NEW)).stdout == f"{NEW} 32\nTrue\n"
    assert python(site, code, *emulated(OLD)).stdout == f"{OLD} 16\nFalse\n"


@pytest.mark.parametrize("tool", [["strip"], ["patchelf", "--add-rpath", "/" + "long" * 99]])
def test_installed_files_survive_packagers_tools(site, tmp_path, tool):
    need(tool[0])
    copy = shutil.copytree(site, tmp_path / "copy")
    for path in copy.rglob("*"):
        if path.is_file() and path.parent.name != "bin" and path.read_bytes()[:4] == b"\x7fELF":
            assert run(*tool, path).stderr == ""
    assert python(copy, ALL_MODULES).stdout == expected(glibc_levels()[-1])


CATCH = "try:\n    {}\nexcept ImportError as error:\n    print(error)"


def test_with_no_build_that_fits_import_names_the_missing_features(wheels, tmp_path):
    site = unpack(merge(tmp_path / "out", {"avx512": wheels["x86-64-v4"]}), tmp_path / "site")
    core = site / "demo.libs/libcore.so"
    for statement in ("import demo", f"import ctypes; ctypes.CDLL({str(core)!r}).core_level()"):
        message = python(site, CATCH.format(statement), *emulated(NEW)).stdout
        assert "demo needs x86-64-v4: this CPU lacks avx512f, avx512bw" in message


def test_a_build_that_cannot_be_loaded_is_an_import_error(site, tmp_path):
    copy = shutil.copytree(site, tmp_path / "copy")
    (build,) = copy.glob("demo.libs/libcore.so.x86-64.*")
    build.unlink()
    message = python(copy, CATCH.format("import demo"), env={"ISAKIT_MAX_ISA": OLD}).stdout
    assert "its build for x86-64 cannot be loaded" in message and build.name in message


@pytest.mark.parametrize("naming", ["no soname", "versions", "hashed"])
def test_a_constant_module_gets_the_best_build_of_its_library(tmp_path, naming):
    (tmp_path / "versions").write_text("CORE_1 { global: *; };")
    flags = [f"-Wl,--version-script={tmp_path}/versions"] if naming == "versions" else []

    def files_for(folder, level):
        name = f"libcore-{level}.so" if naming == "hashed" else "libcore.so"
        core = library(folder / name, level, *flags)
        links = ["-DCALLS_CORE", f"-L{folder}", f"-l:{name}", "-Wl,-rpath,$ORIGIN/libs"]
        return {"fast.abi3.so": module(folder, "fast", OLD, *links), f"libs/{name}": core}

    site = merged_site(tmp_path, files_for)
    for level in (OLD, NEW):
        done = python(site, "import fast; print(*fast.core())", *emulated(level))
        assert (done.stdout, done.stderr) == (f"{level} {WIDTHS[level]} 2 by the module\n", "")


@pytest.mark.parametrize("found_by", ["rpath", "preloading"])
def test_cpp_exceptions_cross_selected_libraries(tmp_path, found_by):
    def files_for(folder, level):
        cpp = {"source": "thrower.cpp", "compiler": "g++"}
        core = library(folder / "libcore.so", level, "-DLIBRARY", "-Wl,-soname,libcore.so", **cpp)
        links = ["-Wl,-rpath,$ORIGIN"] if found_by == "rpath" else []
        user = library(folder / "libuser.so", level, core, *links, **cpp)
        return {core.name: core, user.name: user}

    site = merged_site(tmp_path, files_for)
    code = "from ctypes import *\n" + ("" if found_by == "rpath" else "CDLL('./libcore.so')\n")
    code += "call = CDLL('./libuser.so').caught_level; call.restype = c_char_p\n"
    for level in (OLD, NEW):
        done = python(site, code + "print(call().decode())", *emulated(level), cwd=site)
        assert done.stdout == level + "\n"


def test_a_module_that_only_one_wheel_has(tmp_path):
    def files_for(folder, level):
        names = ["fast", "extra"] if level == NEW else ["fast"]
        return {f"{name}.abi3.so": module(folder, name, level) for name in names}

    site = merged_site(tmp_path, files_for)
    code = CATCH.format("import extra; print(extra.level())")
    assert python(site, code, *emulated(NEW)).stdout == NEW + "\n"
    assert "its build for x86-64 does not exist" in python(site, code, *emulated(OLD)).stdout


def test_two_merged_wheels_in_one_process(tmp_path):
    for name, levels in (("one", LEVELS[:2]), ("two", LEVELS[:1] + LEVELS[2:3])):
        inputs = {
            x: make_wheel(tmp_path / x, {f"{name}.abi3.so": module(tmp_path, name, x)}, name=name)
            for x in levels
        }
        unpack(merge(tmp_path / name, inputs), tmp_path / "site")
    code = "import os, sys; sys.setdlopenflags(os.RTLD_NOW | os.RTLD_GLOBAL); import one, two\n"
    done = python(tmp_path / "site", code + "print(one.level(), two.level())", *emulated(NEW))
    assert done.stdout == f"x86-64-v2 {NEW}\n"


def program_files(folder, level, body, compiler="gcc"):
    core = library(folder / "libcore.so", level, "-Wl,-soname,libcore.so", compiler=compiler)
    (folder / "main.c").write_text(
        "int puts(const char*); const char* core_level(void); extern int core_width;"
        f"int main(void) {{ {body}; return 0; }}"
    )
    links = [core, "-Wl,-z,now,-rpath,$ORIGIN"]
    program = compile_c(folder / "tool", folder / "main.c", OLD, *links, compiler=compiler)
    return {"demo/tool": program, "demo/libcore.so": core}


@pytest.mark.parametrize("compiler", ["gcc", "musl-gcc"])
def test_a_program_calls_a_selected_library(tmp_path, compiler):
    need(compiler)
    site = merged_site(tmp_path, lambda *at: program_files(*at, "puts(core_level())", compiler))
    (site / "demo/tool").chmod(0o755)
    for level in (OLD, NEW):
        assert run(*emulated(level), site / "demo/tool").stdout == level + "\n"


def test_a_call_below_the_baseline_exits_126(tmp_path):
    files = program_files(tmp_path, NEW, "puts(core_level())")
    inputs = {NEW: make_wheel(tmp_path, {"libcore.so": files["demo/libcore.so"]})}
    tool = shutil.copy(
        files["demo/tool"], unpack(merge(tmp_path / "out", inputs), tmp_path / "site")
    )
    assert "this CPU lacks avx" in run(*emulated("x86-64-v2"), tool, status=126).stderr


def test_a_program_that_shares_a_selected_variable_is_refused(tmp_path):
    inputs = {
        x: make_wheel(tmp_path / x, program_files(tmp_path / x, x, "return core_width"))
        for x in (OLD, NEW)
    }
    assert "'core_width'" in pack("wheel", tmp_path / "out", inputs, status=1).stderr


def test_output_is_reproducible(wheels, merged, tmp_path):
    again = merge(
        tmp_path / "a", dict(reversed(wheels.items())), env={"TZ": "XXX-9", "LC_ALL": "C"}
    )
    assert again.read_bytes() == merged.read_bytes()
    dated = merge(tmp_path / "b", wheels, env={"SOURCE_DATE_EPOCH": "1700000000"})
    with zipfile.ZipFile(dated) as archive:
        assert {entry.date_time for entry in archive.infolist()} == {(2023, 11, 14, 22, 13, 20)}


def test_more_members_than_a_plain_zip_holds(tmp_path):
    files = {f"demo/{number}.txt": "" for number in range(66000)}
    wheel = make_wheel(tmp_path, files | {"libcore.so": library(tmp_path / "core.so", OLD)})
    assert files.keys() < members_of(merge(tmp_path / "out", {OLD: wheel})).keys()

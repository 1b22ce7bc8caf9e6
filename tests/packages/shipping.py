"""What is asked of isakit's packages, and of the wheels that users build with them."""

import json
import re
import sys
import zipfile
from pathlib import Path

from harness import QEMU_CPUS, ROOT, emulated, glibc_levels, run

HERE = Path(__file__).parent
TOOLS = ("isacc", "isacheck", "isapack")
PIP = [sys.executable, "-m", "pip", "--disable-pip-version-check"]
OPENBLAS = {"OPENBLAS_CORETYPE": "Katmai"}  # NumPy's, in case the environment asks for a newer one

# Each prints a variant and an answer, twice: through import, then through ctypes alone.
EXAMPLES = {
    "python-scikit-build": (
        "import hamming; print(hamming.isa(), hamming.distance(b'a' * 99, b'b' * 99))",
        """library = load('hamming'); library.hamming_isa.restype = c_char_p
print(library.hamming_isa().decode(), library.hamming_distance(b'a' * 99, b'b' * 99, c_size_t(99)))
""",
        "198",
    ),
    "python-setuptools": (
        "import brightness; print(brightness.isa(), brightness.total(bytes(range(200))))",
        """library = load('brightness'); library.brightness_isa.restype = c_char_p
print(library.brightness_isa().decode(), library.brightness_total(bytes(range(200)), c_size_t(200)))
""",
        "19900",
    ),
}
CTYPES = """
from ctypes import *
import glob, sysconfig
def load(stem): return CDLL(*glob.glob(f"{glob.escape(sysconfig.get_path('platlib'))}/{stem}.*so"))
"""


def only_wheel(folder):
    (wheel,) = folder.glob("*.whl")
    return wheel


def install(folder, *requirements):
    """Makes a new environment with plain pip, and returns its bin folder."""
    run(sys.executable, "-m", "venv", "--without-pip", folder)
    run(*PIP, "--python", folder / "bin/python", "install", *requirements, timeout=7200)
    return folder / "bin"


def verdict(isacheck, path, cpu):
    return json.loads(run(isacheck, "--json", "--strict", "--cpu", cpu, path).stdout)["verdict"]


def check_main_job(tools, folder, *cmake_options):
    """Builds, audits and packs a program with the tools in the folder `tools`."""
    run("cmake", "-S", HERE / "consumer", "-B", folder, *cmake_options)
    run("cmake", "--build", folder)
    for level in QEMU_CPUS:
        has_avx2 = int(level == "x86-64-v3")
        assert run(*emulated(level), folder / "consumer").stdout == f"{level} {has_avx2}\n"
    assert verdict(tools / "isacheck", folder / "consumer", "x86-64") == "verified"
    run(tools / "isapack", "exe", "-o", folder / "packed", f"x86-64={folder}/consumer")
    assert run(folder / "packed").stdout.split()[0] == glibc_levels()[-1]


def check_on_the_oldest_cpu(prefix, folder):
    oldest, tools = emulated("x86-64"), prefix / "bin"
    program, source = folder / "program", HERE / "consumer/main.c"
    run(*oldest, tools / "isacc", "gcc", f"-I{prefix}/include", source, "-o", program)
    run(*oldest, tools / "isapack", "exe", "-o", folder / "small", f"x86-64={program}")
    report = json.loads(run(*oldest, tools / "isacheck", "--json", folder / "small").stdout)
    assert (report["cpu"]["level"], report["verdict"]) == ("x86-64", "verified")
    run(tools / "isacheck", "--strict", "--cpu", "x86-64", tools)


def check_holds_its_libraries(prefix):
    for tool in TOOLS:
        for name, path in re.findall(r"(\S+) => (.*) \(", run("ldd", prefix / "bin" / tool).stdout):
            is_systems = re.match(r"lib(c|gcc_s|m|stdc\+\+|z)\.so", name)
            assert is_systems or path.startswith(str(prefix)), f"{tool} needs {path}"


def check_isakits_wheel(wheel, folder):
    assert re.fullmatch(r"isakit-[0-9.]+-py3-none-manylinux\w+_x86_64\.whl", wheel.name)
    found = run(sys.executable, "-m", "auditwheel", "show", wheel).stdout
    assert f'"{wheel.stem.split("-")[-1]}"' in found
    with zipfile.ZipFile(wheel) as archive:
        assert any("/licences/libzydis" in name for name in archive.namelist())
    tools = install(folder / "new environment", "--no-index", wheel)
    run(tools / "isacheck", "--strict", "--cpu", "x86-64", wheel)
    cmake_dir = run(tools / "python", "-m", "isakit", "--cmake-dir").stdout.strip()
    check_main_job(tools, folder / "job", f"-Disakit_DIR={cmake_dir}")
    prefix = Path(cmake_dir).parents[2]
    check_holds_its_libraries(prefix)
    check_on_the_oldest_cpu(prefix, folder)


def check_users_wheel(isacheck, wheel, folder, usage, *requirements, oldest="x86-64"):
    """`usage` is as in EXAMPLES, and `oldest` the emulated CPU that stands for x86-64."""
    by_import, by_ctypes, answer = usage
    assert "manylinux" in wheel.name
    python = install(folder / "new environment", wheel, *requirements) / "python"
    cases = [([], glibc_levels()[-1]), (emulated("Haswell,-xsave"), "x86-64-v2")]
    cases += [(emulated(oldest if level == "x86-64" else level), level) for level in QEMU_CPUS]
    for prefix, level in cases:
        assert verdict(isacheck, wheel, level) == "verified"
        for code in (by_import, CTYPES + by_ctypes):
            assert run(*prefix, python, "-c", code, env=OPENBLAS).stdout == f"{level} {answer}\n"


def manylinux_wheel(project, output, *options):
    script = ROOT / "ci/manylinux-wheel"
    run(script, "-o", output, *options, project, env={"PYTHON": sys.executable}, timeout=7200)
    return only_wheel(output)

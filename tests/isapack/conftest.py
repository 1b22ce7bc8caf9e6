import pytest
from harness import LEVELS
from isapack.packing import compile_c, library, make_wheel, merge, module, pack


@pytest.fixture(scope="session")
def builds(tmp_path_factory):
    folder = tmp_path_factory.mktemp("builds")
    return {level: compile_c(folder / level / "probe", "probe.c", level) for level in LEVELS}


@pytest.fixture(scope="session", params=["exec", "in-place"])
def packed(request, builds, tmp_path_factory):
    output = tmp_path_factory.mktemp("packed é") / "probe"
    pack("exe", output, builds, "--mode", request.param)
    return output


@pytest.fixture(scope="session")
def wheels(tmp_path_factory):
    """One wheel per level, with each kind of file that merging tells apart."""
    root = tmp_path_factory.mktemp("wheels")
    constant = module(root, "_constant", "x86-64")
    made = {}
    for level in LEVELS:
        folder = root / level
        core = library(folder / "libcore.so", level, "-Wl,-soname,libcore.so")
        uses_core = ["-DCALLS_CORE", f"-L{folder}", "-lcore", "-Wl,-rpath,$ORIGIN/../demo.libs"]
        files = {
            "demo/__init__.py": "from . import _fast\n",
            'demo/data, "ünï" 文.txt': "shared " * 100,
            "demo/_fast.abi3.so": module(folder, "_fast", level, *uses_core),
            "demo/_constant.abi3.so": constant,
            "demo/inner/__init__.py": "",
            "demo/inner/_fast.abi3.so": module(folder / "inner", "_fast", level),
            "demo.libs/libcore.so": core,
            "demo-1.0.data/platlib/demo_top.abi3.so": module(folder, "demo_top", level),
            "demo-1.0.data/scripts/demo-probe": compile_c(folder / "probe", "probe.c", level),
        }
        made[level] = make_wheel(folder, files)
    return made


@pytest.fixture(scope="session")
def merged(wheels, tmp_path_factory):
    return merge(tmp_path_factory.mktemp("merged"), wheels)

import importlib
import sys

import pytest
from harness import BUILD, not_installed


@pytest.fixture(scope="session")
def module_path():
    folder = BUILD / "kernels" / "python"
    if not any(folder.glob("isakit_kernels/_native*")):
        not_installed("the kernels' Python module, which needs nanobind,")
    return str(folder)


@pytest.fixture(scope="session")
def ik(module_path):
    sys.path.insert(0, module_path)
    return importlib.import_module("isakit_kernels")

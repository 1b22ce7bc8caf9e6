import importlib
import sys

import pytest
from harness import BUILD


@pytest.fixture(scope="session")
def module_path():
    folder = BUILD / "kernels" / "python"
    if not any(folder.glob("isakit_kernels/_native*")):
        pytest.skip("the Python module was not built")
    return str(folder)


@pytest.fixture(scope="session")
def ik(module_path):
    sys.path.insert(0, module_path)
    return importlib.import_module("isakit_kernels")

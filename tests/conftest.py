import pytest
from harness import BUILD, run

ALL_SKIPPED = 77  # CTest's SKIP_RETURN_CODE


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    """isakit, installed and then moved to a path with a space in it."""
    folder = tmp_path_factory.mktemp("prefix")
    run("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved prefix")


def pytest_sessionfinish(session, exitstatus):
    outcomes = session.config.pluginmanager.get_plugin("terminalreporter").stats
    if exitstatus == 0 and "skipped" in outcomes and "passed" not in outcomes:
        session.exitstatus = ALL_SKIPPED

from collections import Counter

import pytest
from harness import BUILD, left_out, run

ALL_SKIPPED = 77  # CTest's SKIP_RETURN_CODE


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    """isakit, installed and then moved to a path with a space in it."""
    folder = tmp_path_factory.mktemp("prefix")
    run("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved prefix")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(call):
    report = yield
    if call.when == "call" or not report.passed:
        report.left_out = sorted(left_out)
        left_out.clear()
    return report


def pytest_terminal_summary(terminalreporter):
    """The lines that ci/summary adds up."""
    reports = terminalreporter.stats
    tally = Counter(passed=len(reports.get("passed", [])))
    tally["failed"] = len(reports.get("failed", []) + reports.get("error", []))
    reasons = [each.longrepr[2].removeprefix("Skipped: ") for each in reports.get("skipped", [])]
    reasons += [f"expected to fail: {each.wasxfail}" for each in reports.get("xfailed", [])]
    reasons += [reason for each in reports.get("passed", []) for reason in each.left_out]
    tally.update(f"skipped: {' '.join(reason.split())}" for reason in reasons)
    for outcome, count in (+tally).items():
        terminalreporter.write_line(f"cases: {count} {outcome}")


def pytest_sessionfinish(session, exitstatus):
    outcomes = session.config.pluginmanager.get_plugin("terminalreporter").stats
    if exitstatus == 0 and "skipped" in outcomes and "passed" not in outcomes:
        session.exitstatus = ALL_SKIPPED

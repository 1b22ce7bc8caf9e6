"""A quick batch of generated programs. ci/promise runs thousands."""

import pytest
from promise.comparison import compare
from promise.generator import make_program


@pytest.mark.parametrize(
    ("seed", "lto"), [(0, False), (1, False), (2, False), (3, False), (4, True), (5, True)]
)
def test_generated_cases_run_as_the_ordinary_build_or_say_why_not(tmp_path, seed, lto):
    counts, faults = compare(make_program(seed, 50, lto), tmp_path)
    assert faults == []
    assert counts["same"] > counts["refused"] + counts["warned"]

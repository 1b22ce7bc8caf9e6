"""A quick batch of generated programs. ci/promise runs thousands."""

import pytest
from promise.comparison import compare
from promise.generator import make_program


@pytest.mark.parametrize("seed", range(4))
def test_generated_cases_run_as_the_ordinary_build_or_say_why_not(tmp_path, seed):
    counts, faults = compare(make_program(seed, 50), tmp_path)
    assert faults == []
    assert counts["same"] > counts["refused"] + counts["warned"]

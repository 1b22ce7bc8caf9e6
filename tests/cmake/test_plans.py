"""isakit_dispatch(... PLAN)."""

import time

import pytest
from harness import need
from plans.comparing import variants_of

LOOP = "{ for (int i = 0; i < 999; i++) x[i] *= x[i]; }"
FORTRAN = "subroutine hot(x) bind(c)\n  integer :: x(999)\n  x = x * x\nend subroutine\n"


@pytest.mark.parametrize(
    ("generator", "source"), [("Unix Makefiles", "a.c"), ("Ninja", "a.c"), ("Ninja", "a.f90")]
)
def test_a_changed_plan_rebuilds_the_target(project, generator, source):
    need("gfortran")
    project.write({"a.c": f"void hot(int* x) {LOOP}", "a.f90": FORTRAN, "my plan": ""})
    project.describe(
        f'add_library(a {source})\nisakit_dispatch(a SET main PLAN "my plan")',
        languages="C" if source == "a.c" else "Fortran",
    )
    assert project.configure("-DCMAKE_BUILD_TYPE=Release", generator=generator) == ""
    project.build()
    assert variants_of(project.binary / "liba.a") == {"hot": {1}}
    assert source not in project.build()
    time.sleep(0.02)
    project.write({"my plan": f"isakit-plan 1\n[{source}]\nhot: avx2\n"})
    project.build()
    assert variants_of(project.binary / "liba.a") == {"hot": {1, 3}}


def test_a_missing_plan_stops_the_configure(project):
    project.write({"a.c": ""})
    project.describe("add_library(a a.c)\nisakit_dispatch(a PLAN absent)")
    assert "there is no plan" in project.configure(status=1)

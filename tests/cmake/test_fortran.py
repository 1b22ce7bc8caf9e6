"""Fortran targets, whose sources each generator hands to the compiler in its own way."""

import pytest
from harness import ISACHECK, glibc_levels, need, run


def function(name, text="ISAKIT_ISA"):
    return f"function {name}()\n  character(20) :: {name}\n  {name} = {text}\nend function\n"


FILES = {
    "base.f90": "module base\n  integer, parameter :: width = 8\nend module\n",
    "hot.F90": '#include "step.h"\nmodule kernels\n  use base\ncontains\n'
    + function("hot")
    + function("given", "GIVEN // STEP")
    + "subroutine twice(x)\n  real :: x(width * 8)\n  x = x * 2\nend subroutine\nend module\n",
    "step.h": '#define STEP "1"\n',
    "cold.F90": function("cold"),
    "main.f90": "use kernels\ncharacter(20), external :: cold\n"
    "print *, hot(), ' ', cold(), ' ', given()\nend\n",
}
BODY = """
    add_library(lib base.f90 hot.F90 cold.F90)
    set_target_properties(lib PROPERTIES Fortran_MODULE_DIRECTORY modules)
    target_include_directories(lib PUBLIC ${CMAKE_BINARY_DIR}/modules)
    target_compile_definitions(lib PRIVATE GIVEN="step")
    isakit_dispatch(lib EXCLUDE cold.F90)
    add_executable(main main.f90)
    target_link_libraries(main lib)
"""


@pytest.mark.parametrize(
    ("generator", "languages"), [("Ninja", "Fortran"), ("Unix Makefiles", "C Fortran")]
)
def test_a_fortran_library(project, generator, languages):
    need("gfortran")
    project.write(FILES)
    project.describe(BODY, languages=languages)
    assert project.configure("-DCMAKE_BUILD_TYPE=Release", generator=generator) == ""
    log = project.build()
    assert "isacc:" not in log and "Warning" not in log
    for level in glibc_levels():
        assert project.output(cap=level) == [level, "x86-64", "step1"]
    assert project.output_on("x86-64") == ["x86-64", "x86-64", "step1"]
    assert "ymm" in run("objdump", "-d", project.binary / "main").stdout
    assert "verified: " in run(ISACHECK, "--cpu", "x86-64", project.binary / "liblib.a").stdout
    modules = sorted(path.name for path in project.binary.rglob("*.mod"))
    assert modules == ["base.mod", "kernels.mod"]

    assert "Building" not in project.build()
    project.write({"step.h": '#define STEP "2"\n'})
    project.build()
    assert project.output_on("x86-64-v3") == ["x86-64-v3", "x86-64", "step2"]
    project.configure("-DISAKIT_ISAS=x86-64;sse4", generator=generator)
    project.build()
    assert project.output_on("x86-64-v3") == ["x86-64-v2", "x86-64", "step2"]


def test_fixed_form_and_variants_beside_c(project):
    need("gfortran")
    fixed = "      function lanes() bind(c)\n      lanes = 4\n"
    fixed += "#ifdef WIDE\n      lanes = 8\n#endif\n      end\n"
    main = '#include <stdio.h>\nint lanes(void);\nint main(void) { printf("%d", lanes()); }\n'
    (project.source / "lanes.F").write_text(fixed)
    project.write({"main.c": main})
    body = """
        add_executable(main main.c lanes.F)
        isakit_dispatch(main SOURCES lanes.F)
        isakit_variant(main FROM avx2 DEFINITIONS WIDE)
    """
    project.describe(body, languages="C Fortran")
    project.make()
    assert (project.output_on("x86-64"), project.output_on("x86-64-v3")) == (["4"], ["8"])

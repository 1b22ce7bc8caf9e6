"""How a project gets isakit, and what its own users then need."""

import shutil

import pytest
from harness import ISACC, ROOT, need, run

from .project import BEST, Project, printer, reporter

PROGRAM = "add_executable(main main.c a.c)\nisakit_dispatch(main SOURCES a.c)"
SOURCES = {"a.c": "#include <isakit/isakit.h>\n" + reporter("a"), "main.c": printer("a")}


def test_fetch_content_builds_isacc_alone(project, tmp_path):
    need("git")
    origin = tmp_path / "isakit.git"
    for name in ("cmake", "dispatch", "formats", "isa", "loader", "support"):
        shutil.copytree(ROOT / name, origin / name)
    shutil.copy(ROOT / "CMakeLists.txt", origin)
    git = ["git", "-C", origin, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for command in (["init", "-b", "main"], ["add", "."], ["commit", "-m", "isakit"]):
        run(*git, *command)

    project.write(SOURCES)
    way_in = f"""
        include(FetchContent)
        FetchContent_Declare(isakit GIT_REPOSITORY "{origin.as_uri()}" GIT_TAG main)
        FetchContent_MakeAvailable(isakit)
    """
    project.describe(PROGRAM + "\ninstall(TARGETS main)", way_in=way_in)
    project.make()
    assert project.output() == [BEST]
    assert project.output_on("x86-64") == ["x86-64"]
    assert "no work to do" in project.build()
    run("cmake", "--install", project.binary, "--prefix", tmp_path / "installed")
    assert [path.name for path in tmp_path.glob("installed/*/*")] == ["main"]


def test_add_subdirectory_builds_no_isacc_that_it_does_not_need(project):
    project.write(SOURCES)
    project.describe(PROGRAM, way_in=f'add_subdirectory("{ROOT}" isakit)')
    project.make("-DISAKIT_DISPATCH=OFF")
    assert project.output() == ["x86-64"]
    project.make("-DISAKIT_DISPATCH=ON", f"-DISAKIT_ISACC={ISACC}")
    assert project.output() == [BEST]
    assert not list((project.binary / "isakit").rglob("*.o"))

    project.configure("-DISAKIT_ISACC=")
    plan = project.build("--", "-t", "commands", "main")
    assert plan.index("bin/isacc") < plan.index("a.c.o")


@pytest.mark.parametrize("kind", ["STATIC", "SHARED"])
def test_consumers_of_an_exported_library_need_no_isakit(project, kind, tmp_path):
    project.write(SOURCES)
    project.describe(f"""
        add_library(fast {kind} a.c)
        isakit_dispatch(fast)
        install(TARGETS fast EXPORT fast)
        install(EXPORT fast FILE fast-config.cmake DESTINATION lib/cmake/fast)
    """)
    project.make()
    installed = tmp_path / "installed"
    run("cmake", "--install", project.binary, "--prefix", installed)
    shutil.rmtree(project.binary)
    assert not any("isakit" in path.read_text().lower() for path in installed.rglob("*.cmake"))

    consumer = Project(tmp_path / "consumer", installed)
    consumer.write({"main.c": printer("a")})
    body = "add_executable(main main.c)\ntarget_link_libraries(main fast)"
    consumer.describe(body, way_in="find_package(fast REQUIRED)")
    consumer.make()
    assert consumer.output() == [BEST]
    assert consumer.output_on("x86-64") == ["x86-64"]


def test_autotools_with_libtool(tmp_path):
    need("autoreconf", "automake", "libtoolize", "make")
    project = Project(tmp_path, None)
    wide = '#if __AVX2__\n#include "wide.h"\n#else\n#define TEXT LEVEL\n#endif\n'
    project.write(
        {
            "a.c": wide + reporter("a", "TEXT"),
            "wide.h": '#define TEXT "first"\n',
            "main.c": printer("a"),
            "configure.ac": """
                AC_INIT([user], [1])
                AM_INIT_AUTOMAKE([foreign])
                AC_PROG_CC
                LT_INIT
                AC_CHECK_FUNC([memcpy], [], [AC_MSG_ERROR([no memcpy])])
                AC_CHECK_FUNC([no_such_function], [AC_MSG_ERROR([a false find])])
                AC_CONFIG_FILES([Makefile])
                AC_OUTPUT
            """,
            "Makefile.am": """
                lib_LTLIBRARIES = libfast.la
                libfast_la_SOURCES = a.c
                bin_PROGRAMS = main
                main_LDADD = libfast.la
            """,
        }
    )
    run("autoreconf", "-i", cwd=project.source)
    project.binary.mkdir()
    settings = [f"CC={ISACC} --isas x86-64,avx2 gcc", f"--prefix={project.binary}"]
    run(project.source / "configure", *settings, cwd=project.binary)
    run("make", "install", cwd=project.binary)
    assert project.output_on("x86-64", "bin/main") == ["x86-64"]
    assert project.output_on("Haswell", "bin/main") == ["first"]
    run("make", "--question", "main", cwd=project.binary)

    project.write({"wide.h": '#define TEXT "second"\n'})
    run("make", "install", cwd=project.binary)
    assert project.output_on("Haswell", "bin/main") == ["second"]
    run("gcc", project.source / "main.c", "lib/libfast.a", "-o", "static", cwd=project.binary)
    assert project.output_on("Haswell", "static") == ["second"]

"""--accept FILE."""

import pytest
from harness import ISACHECK, run
from isacheck.audit.auditing import DISPATCHER, KERNEL, SHARED, build, check

SOURCE = DISPATCHER + "namespace n { KERNEL(dot_avx2) KERNEL(sum_avx2) }"


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    path = tmp_path_factory.mktemp("accept") / "lib [1] é.so"
    return build(path, SOURCE, *SHARED, compiler=["g++"], suffix=".cpp")


def strict(path, contents, status):
    listed = path.with_name("accept.txt")
    listed.write_bytes(contents if isinstance(contents, bytes) else contents.encode())
    return run(ISACHECK, "--strict", "--cpu", "nehalem", "--accept", listed, path, status=status)


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ("n::dot_avx2(int\\*)\nn::sum_avx2(int\\*)", 0),
        ("# callers ask first\n\n  n::dot_avx2  # no types\nn::s?m_*\n", 0),
        ("lib*.so:*", 0),
        ("other.so:*", 1),
        ("*dot*\n# n::sum_avx2\n", 1),
        ("*lib*", 1),
        ("", 1),
    ],
)
def test_every_function_must_match(library, text, status):
    strict(library, text, status)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_list_from_a_windows_editor(library, encoding):
    strict(library, "*dot_avx2\r\n*sum_avx2 \r\n".encode(encoding), 0)


def printed_lines(text):
    return text.split("with these lines:\n")[1]


def test_the_printed_lines_are_all_that_it_takes(library):
    lines = printed_lines(strict(library, "", 1).stdout)
    assert len(lines.splitlines()) == 2
    assert "has been accepted" in strict(library, lines, 0).stdout
    rest = strict(library, lines.splitlines()[0] + "\nmisspelt", 1)
    assert printed_lines(rest.stdout) == lines.splitlines(keepends=True)[1]
    assert "matched nothing, such as 'misspelt'" in rest.stderr


def test_a_public_function_stands_for_its_helpers(tmp_path):
    source = DISPATCHER + "void dot_avx2(int* x) { wide(x); }"
    library = build(tmp_path / "lib.so", source, *SHARED)
    for text, status in (("dot_avx2", 0), ("wide", 0), ("work", 1)):
        strict(library, text, status)


def test_more_functions_than_the_report_shows(tmp_path):
    source = KERNEL + "".join(f"KERNEL(f{n}_avx2)" for n in range(30))
    path = build(tmp_path / "lib.so", source, *SHARED)
    lines = check("nehalem", path)["files"][0]["to_accept"]
    assert len(lines) == 30
    strict(path, "\n".join(lines), 0)
    strict(path, "\n".join(lines[:-1]), 1)


def test_one_cause_does_not_hide_another(tmp_path):
    source = KERNEL + 'KERNEL(f_avx2) void odd(void) { __asm__(".byte 0x06"); }'
    path = build(tmp_path / "lib.so", source, *SHARED)
    assert printed_lines(strict(path, "f_avx2", 1).stdout).split() == ["odd"]
    strict(path, "f_avx2\nodd", 0)


def test_a_worse_verdict_is_never_excused(tmp_path):
    path = build(tmp_path / "lib.so", KERNEL + "KERNEL(sum)", *SHARED)
    assert "unguarded" in strict(path, "*", 1).stdout


def test_a_list_that_cannot_be_read(library, tmp_path):
    for listed in tmp_path / "none.txt", tmp_path:
        assert str(listed) in run(ISACHECK, "--accept", listed, library, status=2).stderr

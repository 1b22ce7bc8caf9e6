"""A new feature is one new row: a copy of the table takes 180 more, and a version number."""

import shutil

import pytest
from harness import ROOT, run

ROW = 'ROW({0}, "{0}", CPUID(0x24, 0, EBX), {1}, PLAIN, 0, {2}, "-m{0}", "", "") '
PROGRAM = """
#include <isakit/detail/detect.h>
#include <stdio.h>
#include <stdlib.h>
static void ask(const void* version, struct isakit_answer* answer) {
  answer->parts[0] = 0x24;
  answer->parts[1] = answer->leaf == 0x24 ? (unsigned)atoi(version) : 0;
  answer->parts[2] = answer->parts[3] = 0;
}
int main(int count, char** words) {
  struct isakit_table table;
  struct isakit_features has, cap;
  struct isakit_cpu cpu;
  isakit_x86_64_table(&table);
  isakit_meet_cpu(&cpu, ask, words[1]);
  isakit_fill(&cap, 1);
  for (int row = 0; row < table.count; ++row)
    has.has[row] = isakit_x86_64_status(&cpu, table.rows + row) == ISAKIT_USABLE;
  printf("%d", isakit_choose(&table, "x86-64\\0x86-64+ten1\\0x86-64+ten2\\0", &has, &cap));
}
"""


@pytest.fixture
def headers(tmp_path):
    folder = shutil.copytree(ROOT / "isa/include", tmp_path / "include")
    rows = [ROW.format(f"extra{number}", "BIT(30)", "ALONE") for number in range(180)]
    rows.append(ROW.format("ten1", "VERSION(0, 8, 1)", "ALONE"))
    rows.append(ROW.format("ten2", "VERSION(0, 8, 2)", "WITH(ten1)"))
    table = folder / "isakit/detail/table.h"
    table.write_text(table.read_text().replace("ROW(waitpkg", "".join(rows) + "ROW(waitpkg"))
    return folder


def test_selection_reads_a_version_in_a_long_table(headers, tmp_path):
    (tmp_path / "a.c").write_text(PROGRAM)
    run("gcc", "-Werror", f"-I{headers}", "a.c", cwd=tmp_path)
    chosen = [run(tmp_path / "a.out", version).stdout for version in (0, 1, 2, 4, 256)]
    assert chosen == ["0", "1", "2", "2", "0"]


def test_cmake_reads_the_same_rows(headers, tmp_path):
    (tmp_path / "names.cmake").write_text(f"""
        cmake_minimum_required(VERSION 3.25)
        set_property(GLOBAL PROPERTY ISAKIT_INCLUDE_DIRS "{headers}")
        include("{ROOT}/cmake/isakit-isas.cmake")
        _isakit_parse_isa(x86-64 x86-64+ten2 isa)
        message("${{isa_FEATURES}}")
    """)
    assert sorted(run("cmake", "-P", tmp_path / "names.cmake").stderr.strip().split(";")) == [
        "ten1",
        "ten2",
    ]

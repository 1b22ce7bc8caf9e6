"""ci/layout passes the project, and fails a copy of it with one wrong include."""

import shutil

import pytest
from harness import ROOT, run

LAYOUT = ROOT / "ci/layout"
FOLDERS = "analysis dispatch formats isa isacheck isapack kernels loader support"


@pytest.fixture
def copy(tmp_path):
    for folder in (*FOLDERS.split(), "docs"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    run(LAYOUT, tmp_path)
    return tmp_path


@pytest.mark.parametrize(
    ("source", "header", "reason"),
    [
        ("support/new.cpp", '"isa/isa.hpp"', "support/ may include only itself"),
        ("support/new.cpp", '"../isa/isa.hpp"', "support/ may include only itself"),
        ("formats/new.hpp", "<analysis/decoding.hpp>", "formats/ may include only"),
        ("isapack/new.cpp", '"isacheck/cpu/cpu.hpp"', "isapack/ may include only"),
        ("isapack/new.cpp", '"analysis/code/image.hpp"', "isapack/ may include only"),
        ("analysis/input/new.cpp", '"analysis/audit/audit.hpp"', "a cycle"),
        ("analysis/code/new.cpp", '"analysis/verdicts.hpp"', "a cycle"),
        ("dispatch/new.cpp", '"formats/archive/reader.hpp"', "dispatch/ may not"),
        ("dispatch/rewrite/new.cpp", '"formats/elf/file.hpp"', "dispatch/rewrite/ may not"),
        ("dispatch/rewrite/new.cpp", '"formats/coff/records.hpp"', "dispatch/rewrite/ may not"),
    ],
)
def test_a_wrong_include_is_named(copy, source, header, reason):
    (copy / source).write_text(f"#include <vector>\n#include {header}\n")
    lines = run(LAYOUT, copy, status=1).stderr.splitlines()
    assert any(line.startswith(f"{source}:2: includes ") and reason in line for line in lines)


def test_a_rule_cannot_lapse_in_silence(copy):
    (copy / "dispatch/rewrite").rename(copy / "dispatch/merge")
    assert "there is no folder dispatch/rewrite/" in run(LAYOUT, copy, status=1).stderr
    (copy / "docs/architecture.md").write_text("# Architecture\n")
    assert "has no table" in run(LAYOUT, copy, status=1).stderr

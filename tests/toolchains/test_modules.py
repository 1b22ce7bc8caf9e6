"""C++20 modules: an interface is held to the baseline, and the other units are dispatched."""

import pytest
from harness import ISACC, emulated, need, run
from toolchains.matrix import COMPILERS

SOURCES = {
    "bits.cpp": """
        export module bits;
        export inline int in_interface() { return AVX2; }
        export int in_implementation();
    """,
    "implementation.cpp": "module bits;\nint in_implementation() { return AVX2; }",
    "main.cpp": """
        import bits;
        int main() { return 100 * in_interface() + 10 * in_implementation() + AVX2; }
    """,
}


@pytest.mark.parametrize(
    "compiler", [c for c in COMPILERS if c.name != "clang-14"], ids=lambda each: each.name
)
def test_importers_never_get_a_higher_isa_from_an_interface(compiler, tmp_path):
    need(compiler.cxx)
    flags = ["-std=c++20", "-march=haswell", "-DAVX2=0"]
    flags += ["-fprebuilt-module-path=."] if compiler.is_clang else ["-fmodules-ts"]
    interface = ["-fmodule-output=bits.pcm", "-x", "c++-module"] if compiler.is_clang else []
    for name, text in SOURCES.items():
        (tmp_path / name).write_text(text)
        command = [ISACC, "--for", "avx2=-UAVX2", "--for", "avx2=-DAVX2=1", compiler.cxx, *flags]
        done = run(*command, *(interface if name == "bits.cpp" else []), "-c", name, cwd=tmp_path)
        assert ("held to the baseline" in done.stderr) == (name == "bits.cpp")
    compiler.link("bfd", *tmp_path.glob("*.o"), "-o", tmp_path / "main")
    run(*emulated("x86-64"), tmp_path / "main", status=0)
    run(*emulated("x86-64-v3"), tmp_path / "main", status=11)

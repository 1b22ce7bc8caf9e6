"""What cannot be made right is refused at build time, by name, with the cure."""

import pytest
from dispatch.platforms import build_program
from harness import ISACC, emulated, need, run

BY_ISA = "#if __AVX2__\n#define LANES 8\n#else\n#define LANES 4\n#endif\n"
COMPILERS = ["g++", "clang++-19"]
EIGEN = "-I/usr/include/eigen3"


def compile_text(folder, compiler, text, *flags, status=0, options=()):
    need(compiler)
    (folder / "blur.cpp").write_text(text)
    command = [ISACC, *options, compiler, "-std=c++17", "-O1", *flags, "-c", "blur.cpp"]
    done = run(*command, cwd=folder, status=status)
    assert {file.name for file in folder.glob("blur.*")} == {"blur.cpp"} | (
        set() if status else {"blur.o"}
    )
    return done.stderr


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("float lanes[LANES];", "'lanes' is 16 bytes for x86-64 and 32 for x86-64-v3"),
        ("thread_local float lanes[LANES];", "'lanes' is 16 bytes"),
        ("int width = LANES;", "'width' has one value for x86-64 and another for x86-64-v3"),
        ("const char* name = ISAKIT_ISA;", "'name' has one value"),
        (
            "inline float* scratch() { static float buf[LANES]; return buf; } auto f = scratch;",
            "'scratch()::buf' is 16 bytes",
        ),
        ("static float inner[LANES]; float* outer = inner;", "'outer' points at 'inner'"),
        ('[[gnu::used, gnu::section("plugins")]] static int entry = LANES;', "'plugins'"),
        ('asm(".pushsection .init, \\"ax\\"; nop; .popsection");', "section '.init'"),
    ],
)
def test_shared_data_that_follows_the_isa(tmp_path, compiler, text, message):
    [line] = compile_text(tmp_path, compiler, BY_ISA + text, status=1).splitlines()
    assert line.startswith("isacc: blur.cpp: ") and message in line
    assert line.endswith(".") and ". " in line, "the cure is a sentence of its own"


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize("type_", ["Wide", "Wrapped"])
def test_a_wide_vector_links_inside_the_set_and_not_across_its_edge(tmp_path, compiler, type_):
    declarations = f"""
    typedef float Wide __attribute__((vector_size(32)));
    struct Wrapped {{ Wide lanes; }};
    float third({type_} value);
    """
    callee = f"float third({type_} value) {{ return ((Wide&)value)[2]; }}"
    compile_text(tmp_path, compiler, declarations + callee, "-Wno-psabi")
    caller = f"int main() {{ return third({type_}{{Wide{{1, 2, 3}}}}) != 3; }}"
    (tmp_path / "main.cpp").write_text(declarations + caller)
    link = [compiler, "-Wno-psabi", "main.cpp", "blur.o"]
    assert (
        f"third({'float' if type_ == 'Wide' else type_}"
        in run(*link, cwd=tmp_path, status=1).stderr
    )
    assert "Pass the vector by reference" in run(*link, cwd=tmp_path, status=1).stderr
    assert run(ISACC, *link, cwd=tmp_path).stderr == ""
    for cpu in ("x86-64", "Haswell"):
        run(*emulated(cpu), tmp_path / "a.out")


def test_calling_out_with_a_wide_vector_fails_by_name_unless_it_is_allowed(tmp_path):
    header = "typedef float Wide __attribute__((vector_size(32))); float outside(Wide);\n"
    (tmp_path / "outside.c").write_text(header + "float outside(Wide it) { return it[0]; }")
    run("gcc", "-mavx2", "-c", "outside.c", cwd=tmp_path)
    text = header + "int main(void) {\n#if __AVX2__\nreturn outside((Wide){7}) != 7;\n#endif\n}"
    with pytest.raises(AssertionError, match="outside.*passes_a_wide_vector"):
        build_program(tmp_path, text, "outside.o")
    program = build_program(tmp_path, text, "outside.o", options=["--allow-wide", "out*"])
    run(*emulated("Haswell"), program)


def test_eigen_needs_one_alignment_or_the_whole_program(tmp_path):
    text = "#include <Eigen/src/Core/util/Macros.h>\n"
    text += "#include <Eigen/src/Core/util/ConfigureVectorization.h>\n"
    message = compile_text(tmp_path, "g++", text, EIGEN, status=1)
    cure = ["-DEIGEN_MAX_ALIGN_BYTES=64", "-DEIGEN_MAX_STATIC_ALIGN_BYTES=64"]
    assert " ".join(cure) in message
    compile_text(tmp_path, "g++", text, EIGEN, *cure)
    compile_text(tmp_path, "g++", text, EIGEN, options=["--whole-program"])


def test_a_platform_without_a_back_end(tmp_path):
    assert "cannot rewrite" in compile_text(tmp_path, "g++", "", "-m32", status=1)
    apple = "--target=x86_64-apple-darwin"
    assert "cannot rewrite" in compile_text(tmp_path, "clang++-19", "", apple, status=1)

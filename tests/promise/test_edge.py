"""Declarations that follow the ISA, and are used on both sides of a set's edge."""

import pytest
from harness import ISACC, need, run
from promise.project import LANES, PRINT, Project

COMPILERS = ["g++", "clang++-19"]
WIDE = "typedef float Wide __attribute__((vector_size(32)));\n"


def both_sides(folder, header, inside, outside, other="held", **options):
    files = {
        "simd.h": "#pragma once\n" + LANES + header,
        "set.cpp": f'#include "simd.h"\nlong inside() {{ {inside} }}\n',
        f"{other}.cpp": f'{PRINT}#include "simd.h"\nlong inside();\n'
        f"long outside() {{ {outside} }}\nint main() {{ SHOW(inside()); SHOW(outside()); }}\n",
    }
    return Project(folder, files, **options)


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize("optimisation", ["-O0", "-O2"])
def test_each_side_keeps_its_own_meaning_inside_the_library_templates(
    tmp_path, compiler, optimisation
):
    header = """#include <functional>
    #include <memory>
    inline int alive;
    struct Buffer { int lane[LANES] = {}; int weight = 1;
      Buffer() { alive += weight; } ~Buffer() { alive -= weight; } };
    inline int lanes() { return LANES; }
    """
    use = (
        "{ auto it = std::make_shared<Buffer>(); "
        "} return alive + (std::function<int()>(lanes)() == LANES);"
    )
    project = both_sides(
        tmp_path, header, use, use, "plain", compiler=compiler, flags=("-std=c++17", optimisation)
    )
    assert project.check() == ""


CROSSINGS = {
    "a packing": (
        "#if __AVX2__\n#pragma pack(push, 1)\n#else\n#pragma pack(push)\n#endif\n"
        "struct Row { char c; long z; };\n#pragma pack(pop)\nstruct Next { long z; };",
        "Row",
        "sizeof(Row) + sizeof(Next)",
    ),
    "an overload that wins above the baseline": (
        "inline int f(long) { return 1; }\n#if __AVX2__\ninline int f(int) { return 2; }\n#endif\n",
        "f",
        "f(1)",
    ),
    "a size": ("struct Row { int at[LANES]; };", "Row", "sizeof(Row)"),
    "an enumerator": (
        "enum { width = LANES }; struct Row { int at[width]; };",
        "width",
        "sizeof(Row)",
    ),
    "an alias": ("namespace v { using Unit = char[LANES]; }", "v::Unit", "sizeof(v::Unit)"),
    "a function pointer's type": ("typedef char (*Rows)[LANES];", "Rows", "sizeof *Rows()"),
    "a specialisation": (
        "template <class> struct Wide { enum { n = 1 }; };\n#if __AVX2__\n"
        "template <> struct Wide<int> { enum { n = 8 }; };\n#endif\n",
        "Wide",
        "Wide<int>::n",
    ),
    "an operator": (
        "struct Key { int k; }; inline int operator~(Key it) { return it.k * LANES; }",
        "Key",
        "~Key{1}",
    ),
    "a member outside its class": (
        "template <class T> struct Set { int slot(); };\n"
        "template <class T> int Set<T>::slot() { return LANES; }",
        "Set",
        "Set<int>().slot()",
    ),
    "std::hash": (
        "#include <functional>\nstruct Key {}; "
        "namespace std { template <> struct hash<Key> { "
        "int operator()(Key) const { return LANES; } }; }",
        "Key",
        "std::hash<Key>()(Key())",
    ),
    "an opened namespace": (
        "namespace a { struct T { int x; }; } namespace b { struct T { long x; }; }\n"
        "#if __AVX2__\nusing namespace a;\n#else\nusing namespace b;\n#endif\nstruct Row { T t; };",
        "Row",
        "sizeof(Row)",
    ),
    "a constructor's initialisers": (
        "struct Row { int a, b; Row(); }; inline Row::Row() : a{1}, b{LANES} {}",
        "Row",
        "Row().b",
    ),
    "an argument's namespace": (
        "namespace v { struct T {}; inline int lanes(T) { return LANES; } }",
        "v::lanes",
        "lanes(v::T())",
    ),
    "inline on the member's prototype": (
        "struct Row { inline int f(); }; int Row::f() { return LANES; }",
        "Row",
        "Row().f()",
    ),
    "static on the prototype": ("static int f(); int f() { return LANES; }", "f", "f()"),
    "an unnamed namespace": ("namespace { int f() { return LANES; } }", "f", "f()"),
    "a function after its template": (
        "template <class T> int g(T t) { return f(t); }\n"
        "struct A {}; inline int f(A) { return LANES; }",
        "f",
        "g(A())",
    ),
    "a range": (
        "struct A { char c[8]; }; inline char* begin(A& a) { return a.c; }\n"
        "inline char* end(A& a) { return a.c + LANES; }\n"
        "inline int f() { A a{}; int n = 0; for (char c : a) n += c + 1; return n; }",
        "end",
        "f()",
    ),
    "a friend": (
        "struct A {}; struct B { friend int f(A) { return LANES; } }; int f(A);",
        "B",
        "f(A())",
    ),
    "an operator for any type": (
        "struct A {}; template <class T> int operator+(T, T) { return LANES; }",
        "operator+",
        "A() + A()",
    ),
    "a literal": (
        'constexpr long operator""_v(unsigned long long n) { return n * LANES; }',
        "_v",
        "1_v",
    ),
    "a namespace that the source sees opened": (
        "namespace a { struct T { int x; }; } namespace b { struct T { long x; }; }\n"
        "#if __AVX2__\nusing namespace a;\n#else\nusing namespace b;\n#endif\n",
        "b::T",
        "sizeof(T)",
    ),
}


@pytest.mark.parametrize(("header", "name", "use"), CROSSINGS.values(), ids=CROSSINGS)
def test_the_link_names_what_both_sides_use(tmp_path, header, name, use):
    project = both_sides(tmp_path, header, f"return {use};", f"return {use};")
    assert project.compile() == ""
    lines = project.link().splitlines()
    [warning] = [line for line in lines if f"isacc: '{name}' in 'simd.h' follows __AVX2__" in line]
    assert len(lines) == 1 or "using namespace" in header
    assert "Dispatch held.cpp in the same set" in warning
    for waiver in (["--allow-shared", name], ["--allow-shared", "simd.*"], ["--whole-program"]):
        assert project.compile(*waiver) + project.link() == ""


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize("linker", ["bfd", "gold", "lld", "mold"])
@pytest.mark.parametrize("flags", [("-O2",), ("-O2", "-fPIC", "-MMD")])
def test_every_linker_warns_in_either_order(tmp_path, compiler, linker, flags):
    need(f"ld.{linker}")
    use = "return sizeof(Row);"
    project = both_sides(
        tmp_path,
        CROSSINGS["a size"][0],
        use,
        use,
        compiler=compiler,
        flags=flags,
        link_flags=(f"-fuse-ld={linker}", "-Wl,--gc-sections"),
    )
    project.compile()
    for reverse in (False, True):
        assert "'Row' in 'simd.h'" in project.link(
            reverse=reverse, launcher=[ISACC] * (linker in ("lld", "mold"))
        )


def test_a_link_for_windows_warns(tmp_path):
    use = "return sizeof(Row);"
    project = both_sides(
        tmp_path, CROSSINGS["a size"][0], use, use, compiler="x86_64-w64-mingw32-g++-posix"
    )
    project.compile()
    assert (
        "'Row' in 'simd.h'"
        in project.run(ISACC, project.compiler, *project.objects, "-o", "fat.exe").stderr
    )


def test_a_held_source_under_lto_and_a_shared_library_still_warn(tmp_path):
    use = "return sizeof(Row);"
    project = both_sides(tmp_path, CROSSINGS["a size"][0], use, use, flags=("-flto", "-fPIC"))
    project.compile()
    project.run("g++", "-shared", "set.o", "-o", "libset.so")
    assert "'Row' in 'simd.h'" in project.run("g++", "-flto", "held.o", "libset.so").stderr


def test_a_pair_that_shares_a_macro_counts_as_one(tmp_path):
    header = (
        "inline int pack(int x) { return x * LANES; }\n"
        "inline int unpack(int x) { return x / LANES; }"
    )
    project = both_sides(tmp_path, header, "return unpack(8);", "return pack(1);")
    assert "'pack' in 'simd.h'" in project.compile() + project.link()


def test_a_library_of_many_such_declarations_gives_one_warning(tmp_path):
    header = (
        "namespace v {" + "".join(f"struct T{n} {{ int at[LANES]; }};" for n in range(40)) + "}"
    )
    use = "return " + " + ".join(f"sizeof(v::T{n})" for n in range(40)) + ";"
    for inside, outside in (
        (use, use),
        (use, "return sizeof(v::T30);"),
        ("return sizeof(v::T30);", use),
    ):
        project = both_sides(tmp_path, header, inside, outside)
        assert len((project.compile() + project.link()).splitlines()) == 1


QUIET = {
    "another declaration": (
        "struct A { int at[LANES]; }; struct B { long at[LANES]; };",
        "sizeof(A)",
        "sizeof(B) > 0",
    ),
    "the macro alone": ("", "LANES", "LANES > 0"),
    "an overload for a type above the baseline": (
        "inline int f(int) { return 1; }\n"
        "#if __AVX2__\nstruct Wide {};\ninline int f(Wide) { return 2; }\n#endif\n",
        "f(1)",
        "f(1)",
    ),
    "a local namesake": (
        "const int width = LANES; inline int twice(int width) { return 2 * width; }",
        "twice(width)",
        "twice(1)",
    ),
    "a member namesake": (
        "inline int size() { return LANES; } struct S { int size() { return 1; } };",
        "size() + S().size()",
        "S().size()",
    ),
    "a narrow vector": (
        "typedef float Four __attribute__((vector_size(4 * sizeof(float))));",
        "sizeof(Four)",
        "sizeof(Four)",
    ),
    "a pointer to a wide vector": (
        "#include <immintrin.h>\nstruct S { __m256* at; };",
        "sizeof(S)",
        "sizeof(S)",
    ),
}


@pytest.mark.parametrize(("header", "inside", "outside"), QUIET.values(), ids=QUIET)
def test_what_cannot_cross_is_not_mentioned(tmp_path, header, inside, outside):
    assert both_sides(tmp_path, header, f"return {inside};", f"return {outside};").check() == ""


def test_an_observed_source_keeps_its_flags_and_an_exported_header_warns(tmp_path):
    use = "return sizeof(Row);"
    project = both_sides(tmp_path, CROSSINGS["a size"][0], use, use)
    assert "'Row' in 'simd.h' follows __AVX2__" in project.compile("--exports", ".")
    assert project.compile("--exports", "elsewhere") == ""
    assert project.run(ISACC, "--observe", "*", "g++", "-mavx2", "-c", "held.cpp").stderr == ""
    assert "'Row' in 'simd.h'" in project.link()
    assert project.run("./fat", env={"ISAKIT_MAX_ISA": "x86-64"}).stdout == "16 32 "


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize(
    ("declaration", "definition", "name", "flags"),
    [
        (
            WIDE + "typedef float (*Op)(Wide); float apply(Op);",
            "float apply(Op op) { return op(Wide{}); }",
            "apply",
            [],
        ),
        (
            WIDE + "struct Ops { float (*sum)(Wide); }; float apply(Ops*);",
            "float apply(Ops* it) { return it->sum(Wide{}); }",
            "sum",
            [],
        ),
        (
            WIDE + "struct Op { virtual Wide make() = 0; }; float apply(Op*);",
            "float apply(Op* it) { return it->make()[0]; }",
            "make",
            [],
        ),
        (
            "typedef float Wide WIDE; float apply(Wide);",
            "float apply(Wide it) { return it[7]; }",
            "apply",
            ["-DWIDE=__attribute__((vector_size(32)))"],
        ),
        (
            "#include <immintrin.h>\n#define V(n) __m##n\nfloat apply(V(256));",
            "float apply(V(256) it) { return it[7]; }",
            "apply",
            [],
        ),
    ],
)
def test_a_wide_vector_cannot_leave_the_set(
    tmp_path, compiler, declaration, definition, name, flags
):
    caller = """#include "api.h"
    template <class T> float call(float (*function)(T)) { return function(T{}); }
    int main(int count, char**) { return count > 9 && call(apply); }"""
    files = {
        "api.h": declaration,
        "set.cpp": f'#include "api.h"\n{definition}',
        "plain.cpp": caller,
    }
    project = Project(tmp_path, files, compiler, ("-Wno-psabi", *flags))
    project.compile()
    [refusal] = [line for line in project.link(status=1).splitlines() if "isacc: " in line]
    assert name in refusal
    project.compile("--allow-wide", name)
    project.link()
    project.compile()
    project.run(ISACC, compiler, *project.flags, "plain.cpp", "set.o")


def test_an_opaque_handle_may_hold_a_wide_callback(tmp_path):
    files = {
        "api.h": "struct Engine; Engine* start(); float work(Engine*);",
        "set.cpp": f'#include "api.h"\n{WIDE}struct Engine {{ float (*op)(Wide); }};\n'
        "static float last(Wide it) { return it[7]; }\n"
        "Engine* start() { return new Engine{last}; }\n"
        "float work(Engine* it) { return it->op(Wide{1, 2, 3, 4, 5, 6, 7, 8}); }",
        "plain.cpp": PRINT + '#include "api.h"\nint main() { SHOW(work(start())); }',
    }
    assert Project(tmp_path, files, flags=("-O2", "-Wno-psabi")).check() == ""


def test_a_virtual_function_may_be_inline_by_its_prototype(tmp_path):
    header = "struct A { inline virtual int lanes(); }; int A::lanes() { return LANES; }"
    use = "A a; A* volatile it = &a; return it->lanes() == LANES;"
    assert both_sides(tmp_path, header, use, use, "plain").check() == ""


def test_a_held_source_that_lost_its_flags_meets_one_that_needs_them(tmp_path):
    needs = "__builtin_ia32_pmovmskb256((char __attribute__((vector_size(32)))){})"
    use = "return sizeof(Row);"
    header = CROSSINGS["a size"][0]
    project = both_sides(tmp_path, header, f"{needs}; {use}", use, flags=("-O2", "-mavx2"))
    project.compile()
    assert "'Row' in 'simd.h'" in project.link()
    project.run(ISACC, "--only", "set*", "g++", "-O2", "-c", "held.cpp")
    assert project.link() == ""


def test_ccache_in_front_never_gives_a_stale_variant(tmp_path):
    need("ccache")
    env = {"CCACHE_DIR": str(tmp_path / "cache")}
    (tmp_path / "gcc").symlink_to(ISACC)
    objects = set()
    for number in (1, 2):
        (tmp_path / "a.c").write_text(f"int f() {{\n#if __AVX2__\nreturn {number};\n#endif\n}}\n")
        run("ccache", tmp_path / "gcc", "-c", "a.c", env=env, cwd=tmp_path)
        objects.add((tmp_path / "a.o").read_bytes())
    assert len(objects) == 2


def test_cfi_is_refused_by_name(tmp_path):
    (tmp_path / "a.c").write_text("int f(void) { return 1; }")
    flags = "-flto", "-fvisibility=hidden", "-fsanitize=cfi", "-c", "a.c"
    assert "kcfi" in run(ISACC, "clang-19", *flags, cwd=tmp_path, status=1).stderr

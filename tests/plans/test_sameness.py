"""Which sources and functions a plan may leave at the baseline."""

import pytest
from plans.comparing import compile_planned, ordinary_outputs, planned_outputs, variants_of

WIDTH = "#if __AVX2__\n#define WIDTH 8\n#else\n#define WIDTH 4\n#endif\n"
HOT = "void hot(int* x) { for (int i = 0; i < 999; i++) x[i] *= x[i]; }\n"
CALLER = """#include <stdio.h>
#ifdef __cplusplus
extern "C"
#endif
int value(void);
int main(void) { printf("%d", value()); }
"""

# A header, and the rest of a source whose value() follows the ISA without saying so.
IN_C = {
    "line": (
        "#if __AVX2__\n#define AT\nenum { n = __builtin_LINE() };\n#else\n"
        "enum { n = __builtin_LINE() };\n#endif",
        "int value(void) { return n; }",
    ),
    "macro": ("", "int value(void) { return WIDTH; }"),
    "enum": ("enum { lanes = WIDTH };", "int value(void) { return lanes; }"),
    "type": (
        "typedef struct { int a[WIDTH]; } row; typedef row rows[2];",
        "int value(void) { return sizeof(rows); }",
    ),
    "callee": ("", "int get(void) { return WIDTH; } int value(void) { return get(); }"),
    "initialiser": (
        "",
        "static int n; __attribute__((constructor)) static void set(void) { n = WIDTH; } int "
        "value(void) { return n; }",
    ),
    "alias": (
        "",
        'static int get(void) { return WIDTH; } int value(void) __attribute__((alias("get")));',
    ),
    "label": ("", 'int get(void) __asm__("value"); int get(void) { return WIDTH; }'),
    "packing": (
        "#if __AVX2__\n#pragma pack(1)\n#endif\nstruct s { char c; int n; };",
        "int value(void) { return sizeof(struct s); }",
    ),
    "pragma": (
        "int old(void); int young(void);\n#if __AVX2__\n#pragma redefine_extname get young\n"
        "#else\n#pragma redefine_extname get old\n#endif\nint get(void);",
        "int old(void) { return 1; } int young(void) { return 2; } int value(void) { return "
        "get(); }",
    ),
    "vector": (
        "typedef int wide __attribute__((vector_size(32)));",
        "int value(void) { return _Alignof(wide); }",
    ),
}
IN_CPP = {
    "literal": (
        'typedef unsigned long long big; inline int operator""_w(big) { return WIDTH; }',
        "int value() { return 1_w; }",
    ),
    "operator of an alias": (
        "struct N {}; typedef N M; inline int operator+(M, M) { return WIDTH; }",
        "int value() { return N() + N(); }",
    ),
    "operator by conversion": (
        "struct N {}; struct M { M(N) {} }; inline int operator+(M, M) { return WIDTH; }",
        "int value() { return N() + N(); }",
    ),
    "parameter named as a type": (
        "struct T {}; struct N {}; template <class T> int operator-(T, T) { return WIDTH; }",
        "int value() { return N() - N(); }",
    ),
    "member of a specialisation": (
        "int n; template <class> struct N; template <> struct N<int> { static inline int it = n = "
        "WIDTH; };",
        "int value() { return n; }",
    ),
    "order": (
        "inline int get(long) { return 1; }\n#if __AVX2__\ninline int get(int) { return 2; }\n"
        "#endif\ninline int call() { return get(0); }\n#if !__AVX2__\n"
        "inline int get(int) { return 2; }\n#endif",
        "int value() { return call(); }",
    ),
    "friend": (
        "int get(); struct N { friend int get() { return WIDTH; } };",
        "int value() { return get(); }",
    ),
    "overload": (
        "inline int get(long) { return 1; }\n#if __AVX2__\ninline int get(int) { return 2; }\n"
        "#endif",
        "int value() { return get(0); }",
    ),
    "operator": (
        "struct N {}; inline int operator+(N, N) { return WIDTH; }",
        "int value() { return N() + N(); }",
    ),
    "operator of any type": (
        "template <class T> int operator-(T, T) { return WIDTH; } struct N {};",
        "int value() { return N() - N(); }",
    ),
    "call from the library": (
        "#include <algorithm>\nstruct N { int n; }; inline void swap(N& a, N&) { a.n = WIDTH; }",
        "int value() { N n[2] = {}; std::iter_swap(n, n + 1); return n[0].n; }",
    ),
    "specialisation": (
        "#include <utility>\nstruct N {}; template <> struct std::tuple_size<N> { static "
        "constexpr int value = WIDTH; };",
        "int value() { return std::tuple_size_v<N>; }",
    ),
    "default argument": (
        "inline int get(int n = WIDTH) { return n; }",
        "int value() { return get(); }",
    ),
    "opened namespace": (
        "namespace a { enum { n = 1 }; } namespace b { enum { n = 2 }; }\n#if __AVX2__\n"
        "using namespace a;\n#else\nusing namespace b;\n#endif",
        "int value() { return n; }",
    ),
    "inline namespace": (
        "#include <typeinfo>\n#if __AVX2__\ninline namespace v8 {\n#else\ninline namespace v4 {\n"
        "#endif\nstruct N {}; }",
        "int value() { return typeid(N).name()[3]; }",
    ),
    "variable like a function": (
        "int n; struct Set { Set(int x) { n = x; } }; static Set set(WIDTH);",
        "int value() { return n; }",
    ),
    "member": (
        "struct N { int get(); };",
        '} int N::get() { return WIDTH; } extern "C" { int value() { return N().get(); }',
    ),
}


def write(folder, name, header, body):
    (folder / "api.h").write_text(header + "\n")
    body = f'extern "C" {{ {HOT}{body} }}' if name.endswith("pp") else HOT + body
    (folder / name).write_text(f'#include "api.h"\n{body}\n')
    (folder / "caller.c").write_text(CALLER)


def check(folder, name, command):
    expected = ordinary_outputs(folder, command, name, "caller.c")
    if "x86-64-v3" in expected:
        assert expected["x86-64-v3"] != expected["x86-64"]
    for plan in ("", f"isakit-plan 1\n[{name}]\nhot: x86-64-v3\n"):
        compile_planned(folder, command, name, plan, "--isas=x86-64,x86-64-v2,x86-64-v3")
        assert planned_outputs(folder, command) == expected


@pytest.mark.parametrize("kind", [*IN_C, *IN_CPP])
def test_what_follows_the_isa_is_still_dispatched(tmp_path, kind):
    header, body = (IN_C | IN_CPP)[kind]
    name, compiler = ("a.c", "gcc") if kind in IN_C else ("a.cpp", "g++")
    write(tmp_path, name, WIDTH + header, body)
    check(tmp_path, name, [compiler, "-O2"])


@pytest.mark.parametrize("compiler", ["g++", "clang++-19"])
def test_a_lambda_in_a_shared_table_follows_the_isa(tmp_path, compiler):
    header = WIDTH + "static constexpr auto get = [] { return WIDTH; }; int (*table[])() = {get};"
    write(tmp_path, "a.cpp", header, "int value() { return table[0](); }")
    check(tmp_path, "a.cpp", [compiler, "-O2", "-std=c++17"])


def test_a_pragma_counts_only_where_it_holds(tmp_path):
    (tmp_path / "a.c").write_text(
        '#if __AVX2__\n#pragma GCC push_options\n#pragma GCC optimize("wrapv")\n#endif\n'
        "int grows(int x) { return x + 1 > x; }\n#if __AVX2__\n#pragma GCC pop_options\n#endif\n"
        + HOT
    )
    compile_planned(tmp_path, ["gcc", "-O3"], "a.c", "")
    assert variants_of(tmp_path / "planned.o") == {"grows": {1, 3}, "hot": {1}}


def test_the_name_of_the_isa_follows_it(tmp_path):
    write(tmp_path, "a.c", "", "const char* name(void) { return ISAKIT_ISA; }")
    assert compile_planned(tmp_path, ["gcc", "-O3"], "a.c", "") == 4
    assert variants_of(tmp_path / "planned.o") == {"hot": {1}, "name": {1, 2, 3, 4}}


@pytest.mark.parametrize(
    ("header", "test"),
    [
        ("#define HAS(x) __##x##__", "HAS(AVX2)"),
        ("#define JOIN(a, b, c) a##b##c", "JOIN(__, AVX2, __)"),
        ("#define HAS(x) __has_builtin(x)", "HAS(__builtin_ia32_pmulld256)"),
    ],
)
def test_a_macro_may_put_the_test_together(tmp_path, header, test):
    write(
        tmp_path, "a.c", header, f"int value(void) {{\n#if {test}\nreturn 2;\n#endif\nreturn 1; }}"
    )
    check(tmp_path, "a.c", ["gcc", "-O2"])


def test_the_compiler_may_be_asked_with_no_macro(tmp_path):
    write(tmp_path, "a.c", "", "int value(void) { return __atomic_always_lock_free(16, 0); }")
    check(tmp_path, "a.c", ["clang-19", "-O2"])


def test_a_header_that_only_a_higher_isa_reads_may_test_more(tmp_path):
    (tmp_path / "more.h").write_text("#if __AVX2__\n#define N 3\n#else\n#define N 1\n#endif\n")
    write(
        tmp_path,
        "a.c",
        '#if __SSE4_2__\n#include "more.h"\n#else\n#define N 1\n#endif',
        "int value(void) { return N; }",
    )
    check(tmp_path, "a.c", ["gcc", "-O2"])
    (tmp_path / "more.h").write_text("#define N 1\n")
    assert compile_planned(tmp_path, ["gcc", "-O2", "-MD"], "a.c", "") == 1
    assert "more.h" in (tmp_path / "planned.d").read_text()


@pytest.mark.parametrize(
    ("name", "compiler"), [("a.c", "gcc"), ("a.cpp", "g++"), ("a.cpp", "clang++-19")]
)
def test_what_a_source_does_not_use_does_not_count(tmp_path, name, compiler):
    header = """#include <stddef.h>
    struct batch { float lanes[WIDTH]; };
    typedef struct batch batch_t;
    float total(size_t count, const batch_t* batches);
    #if __AVX2__
    #include <immintrin.h>
    static inline __m256 twice(__m256 x) { return x + x; }
    #endif"""
    write(tmp_path, name, WIDTH + header, "int value(void) { return 1; }")
    assert compile_planned(tmp_path, [compiler, "-O3"], name, "") == 1


def test_a_constant_that_other_sources_see_is_still_refused(tmp_path):
    write(tmp_path, "a.cpp", WIDTH + "extern const int n; constexpr int n = WIDTH;", "")
    with pytest.raises(AssertionError, match="isacc: a.cpp: 'n'"):
        compile_planned(tmp_path, ["g++", "-O2"], "a.cpp", "")


def test_only_the_isas_that_differ_are_compiled(tmp_path):
    write(tmp_path, "a.c", WIDTH, "int value(void) { return WIDTH; }")
    assert compile_planned(tmp_path, ["gcc", "-O3"], "a.c", "") == 2
    assert variants_of(tmp_path / "planned.o") == {"hot": {1}, "value": {1, 3}}


@pytest.mark.parametrize(("option", "compiles"), [("--for=avx2=-DMORE", 2), ("--from=sse4", 3)])
def test_flags_for_an_isa_and_a_floor_stay(tmp_path, option, compiles):
    write(tmp_path, "a.c", "", "")
    assert compile_planned(tmp_path, ["gcc", "-O3"], "a.c", "", option) == compiles

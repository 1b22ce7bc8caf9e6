"""Paths to a function that the selected ISA lacks, and paths around a stub."""

import re
from dataclasses import dataclass

import pytest
from harness import ISACC, ISACHECK, ROOT, emulated, need, run
from isacheck.audit.auditing import SHARED, build, by_name, check, only_file, verdict

HIGH = "#if __AVX2__ || __ARM_FEATURE_DOTPROD\n"
LOW = "#if !(__AVX2__ || __ARM_FEATURE_DOTPROD)\n"
HEAD = "typedef int (*Kernel)(int); int wide(int); int plain(int); int narrow(int);\n"
KERNELS = f"""int plain(int x) {{ return x; }}
{HIGH}int wide(int x) {{ return x + 1; }}
#else
int narrow(int x) {{ return x - 1; }}
#endif
"""


@dataclass(frozen=True)
class Way:
    compiler: str
    flags: str
    low: str = "x86-64"
    high: str = "x86-64-v3"

    def compile(self, output, source, *flags, fat=True):
        need(self.compiler)
        words = [ISACC, "--isas", f"{self.low},{self.high}"] if fat else []
        flags = (*self.flags.split(), *flags)
        return build(output, HEAD + source, *flags, compiler=[*words, self.compiler])


ARM = {"low": "aarch64", "high": "aarch64+dotprod"}
WAYS = {
    "pie": Way("gcc", "-O2"),
    "stripped": Way("gcc", "-O2 -s -fcf-protection"),
    "fixed": Way("gcc", "-O0 -s -fno-pie -no-pie"),
    "clang": Way("clang-19", "-O2 -s -fuse-ld=lld -Wno-unused-command-line-argument"),
    "arm": Way("aarch64-linux-gnu-gcc", "-O2 -s", **ARM),
    "windows": Way("x86_64-w64-mingw32-gcc", "-O2 -s"),
}


def main(body):
    return f"int main(int count, char** words) {{\n{body}\nreturn 0; }}\n"


# Whether the source is dispatched, and its text.
BROKEN = {
    "call": (False, main("return wide(count);")),
    "dispatched call": (True, main("return wide(count);")),
    "address": (True, main("Kernel volatile kernel = wide; return kernel(count);")),
    "table": (False, "Kernel all[] = {plain, wide};" + main("return all[count](1);")),
    "field": (
        False,
        "struct { int uses; Kernel run[2]; long more[9]; } all[] = {{0, {plain}}, {0, {wide}}};"
        + main("all[0].more[0]++; return all[count].run[count - 1](1);"),
    ),
    "table of tables": (
        True,
        "Kernel inner[] = {plain, wide}; Kernel* volatile outer = inner;"
        + main("return outer[count](1);"),
    ),
    "initialiser": (True, "__attribute__((constructor)) static void f() { wide(1); }" + main("")),
}
LOOP = (
    "for (Kernel const* at = all; at != all + sizeof all / sizeof *all; ++at) count = (*at)(count);"
)
SOUND = {
    "call": main(HIGH + "return wide(count);\n#else\nreturn narrow(count);\n#endif"),
    "shared table": "Kernel all[] = {plain, wide}; Kernel some[] = {plain, plain};"
    + main(HIGH + "count += all[count](1);\n#endif\nreturn some[count](1);"),
    "own tables": "static int local(int x) { return __builtin_popcount(x) * 1.5; }\n"
    f"static Kernel const volatile all[] = {{local, plain, local,\n{HIGH}wide,\n#endif\nplain}};\n"
    + main(LOOP.replace("const*", "const volatile*") + "return count;"),
    "own pointer": f"Kernel some[] = {{plain, plain}};\n{HIGH}static Kernel volatile one = wide;\n"
    "#endif\n" + main(HIGH + "count += one(1);\n#endif\nreturn some[count](1);"),
}


@pytest.fixture(scope="module", params=WAYS)
def linker(request, tmp_path_factory):
    way, folder = WAYS[request.param], tmp_path_factory.mktemp("kernels")
    kernels = way.compile(folder / "kernels.o", KERNELS, "-c")

    def link(source, fat=True, more=()):
        return way.compile(folder / "app.exe", source, kernels, *more, fat=fat)

    return way, link


def names(file):
    return [finding["function"] for finding in file["findings"]]


@pytest.mark.parametrize("case", BROKEN)
def test_a_path_to_a_missing_function(linker, case):
    way, link = linker
    is_fat, source = BROKEN[case]
    program = link(source, is_fat)
    file = only_file(way.low, program)
    assert (file["verdict"], names(file)) == ("review", ["wide"])
    assert verdict(way.high, program) == "verified"


@pytest.mark.parametrize("case", SOUND)
def test_uses_by_the_variants_that_have_it(linker, case):
    way, link = linker
    program = link(SOUND[case])
    assert [verdict(cpu, program) for cpu in (way.low, way.high)] == ["verified"] * 2


def test_a_function_that_only_the_baseline_has(linker):
    way, link = linker
    program = link(main("return narrow(count);"))
    assert verdict(way.low, program) == "verified"
    assert names(only_file(way.high, program)) == ["narrow"]


def test_ordinary_code_that_only_higher_variants_call(linker, tmp_path):
    way, link = linker
    helper = way.compile(tmp_path / "h.o", "int helper(int x) { return wide(x); }", "-c", fat=False)
    source = "int helper(int);" + main(HIGH + "return helper(count);\n#endif")
    assert verdict(way.low, link(source, more=[helper])) == "verified"
    assert verdict(way.low, link(main(""), more=[helper])) == "review"


@pytest.mark.parametrize("use", ["call", "table"])
@pytest.mark.parametrize("name", ["stripped", "fixed", "arm", "windows"])
def test_a_path_around_the_stub(tmp_path, name, use):
    way = WAYS[name]
    tools = way.compiler.removesuffix("gcc")
    kernels = way.compile(tmp_path / "kernels.o", KERNELS, "-c")
    symbol = re.search(r" [tT] (\.?wide\.main\.\w+)$", run(tools + "nm", kernels).stdout, re.M)[1]
    run(tools + "objcopy", f"--globalize-symbol={symbol}", kernels)
    source = f'int fast(int) __asm__("{symbol}");'
    if use == "call":
        source += main("return fast(count);")
    else:
        source += "Kernel all[] = {plain, fast}; Kernel* volatile table = all;"
        source += main("return table[count](1);")
    program = way.compile(tmp_path / "app.exe", source, kernels, fat=False)
    file = only_file(way.low, program)
    assert file["verdict"] == "review"
    assert "around the stubs" in file["reason"]
    assert verdict(way.high, program) == "verified"


PIE = WAYS["pie"]


def test_the_report_gives_the_path(tmp_path):
    kernels = PIE.compile(tmp_path / "kernels.o", KERNELS, "-c")
    program = PIE.compile(tmp_path / "app", BROKEN["table"][1], kernels, fat=False)
    assert "wide" in run(*emulated("x86-64"), program, status=None).stderr
    text = run(ISACHECK, "--strict", "--cpu", "x86-64", program, status=1).stdout
    assert "(not compiled for x86-64)" in text
    assert "reached from the program's start: main -> all -> wide" in text


@pytest.mark.parametrize("name", ["stripped", "arm", "windows"])
def test_an_export_is_a_note_until_another_file_uses_it(tmp_path, name):
    way = WAYS[name]
    path = tmp_path / ("k.dll" if name == "windows" else "libk.so")
    library = way.compile(path, KERNELS + "Kernel all[] = {plain, wide};", *SHARED)
    file = only_file(way.low, library)
    assert (file["verdict"], file["absent_exports"]) == ("verified", ["wide"])
    assert any("'wide' is exported" in note for note in file["notes"])
    assert "Note: 'wide' is exported" in run(ISACHECK, "--cpu", way.low, library).stdout
    for source, fat, expected in [
        (main("return wide(count);"), False, "review"),
        (main("return wide(count);"), True, "review"),
        (main("return plain(count);"), False, "clean"),
        (SOUND["call"], True, "verified"),
    ]:
        program = way.compile(tmp_path / "app.exe", source, library, fat=fat)
        file = by_name(check(way.low, program, library))["app.exe"]
        assert file["verdict"] == expected
        assert names(file) == ["wide"] * (expected == "review")


def test_an_export_that_calls_a_missing_function(tmp_path):
    source = KERNELS + "int api(int x) { return wide(x) * 2; }"
    file = only_file("x86-64", PIE.compile(tmp_path / "libk.so", source, *SHARED))
    assert (file["verdict"], names(file)) == ("review", ["wide"])


@pytest.mark.parametrize("name", ["pie", "arm"])
def test_objects_and_archives(tmp_path, name):
    way = WAYS[name]
    kernels = way.compile(tmp_path / "kernels.o", KERNELS, "-c")
    bad = way.compile(tmp_path / "bad.o", BROKEN["call"][1], "-c", fat=False)
    good = way.compile(
        tmp_path / "good.o",
        SOUND["shared table"].replace("Kernel all", "static Kernel volatile all"),
        "-c",
    )
    assert only_file(way.low, kernels)["absent_exports"] == ["wide"]
    for user, expected in (bad, "review"), (good, "verified"):
        assert verdict(way.low, kernels, user) == expected
        run("ar", "rc", user.with_suffix(".a"), kernels, user)
        assert verdict(way.low, user.with_suffix(".a")) == expected


def test_a_function_whose_parts_are_in_two_objects(tmp_path):
    user = "int api(int x) { return wide(x) * 2; }"
    upper = PIE.compile(tmp_path / "upper.o", KERNELS + user, "-c")
    lower = PIE.compile(tmp_path / "lower.o", LOW + "int wide(int x) { return x; }\n#endif", "-c")
    caller = PIE.compile(tmp_path / "caller.o", BROKEN["call"][1], "-c", fat=False)
    assert verdict("x86-64", upper, lower, caller) == "verified"
    for parts in (upper, lower), (lower, upper):
        run("gcc", "-s", caller, *parts, "-o", tmp_path / "app")
        assert verdict("x86-64", tmp_path / "app") == "verified"


@pytest.mark.parametrize("flags", [(), ("-s",)])
def test_an_inline_function_that_one_object_lends_another(tmp_path, flags):
    common = "inline int twice(int x) { return x * 1.5; }\nusing Kernel = int (*)(int);\n"
    sources = {
        "upper": common + "Kernel upper() {\n" + HIGH + "return twice;\n#endif\nreturn nullptr; }",
        "every": common + "int main(int n, char**) { Kernel volatile k = twice; return k(n) - 1; }",
    }
    objects = [
        build(tmp_path / f"{name}.o", text, "-c", compiler=[ISACC, "g++"], suffix=".cpp")
        for name, text in sources.items()
    ]
    assert verdict("x86-64", *objects) == "verified"
    for order in objects, objects[::-1]:
        run("g++", *flags, *order, "-o", tmp_path / "app")
        run(*emulated("x86-64"), tmp_path / "app")
        matrix = check("x86-64", "--matrix", tmp_path / "app")["files"][0]["matrix"]
        assert set(matrix.values()) == {"verified"}


@pytest.mark.parametrize("name", ["pie", "stripped", "arm"])
def test_the_end_of_a_table_is_not_the_start_of_the_next(tmp_path, name):
    way = WAYS[name]
    source = """__asm__(".data; .balign 8; low: .quad plain, plain; low_end:"
                         ".globl high; high: .quad wide, wide; .text");
    extern Kernel low[] __attribute__((visibility("hidden"))),
        low_end[] __attribute__((visibility("hidden")));
    int sum(int x) { for (Kernel* at = low; at != low_end; ++at) x = (*at)(x); return x; }"""
    tables = way.compile(tmp_path / "tables.o", source, "-c", "-Os", fat=False)
    user = "extern Kernel high[]; int sum(int);" + main("sum(1);\n%shigh[count](1);\n#endif")
    for test, expected in (HIGH, "verified"), (LOW, "review"):
        program = way.compile(tmp_path / "app.exe", KERNELS + user % test, tables)
        assert verdict(way.low, program) == expected


@pytest.mark.parametrize(("rows_before", "expected"), [(1, "verified"), (12, "review")])
def test_a_base_just_before_a_table_is_not_in_the_last(tmp_path, rows_before, expected):
    way = WAYS["pie"]
    source = """static int own(int x) { return x + sizeof ISAKIT_ISA; }
    static int same(int x) { return x; }
    static const Kernel table[16] = {own, same};
    int %s(int x) { const Kernel* volatile base = table - %d; return base[x](x); }"""
    first = way.compile(tmp_path / "first.o", source % ("first", 0), "-c")
    second = way.compile(tmp_path / "second.o", source % ("second", rows_before), "-c", "-w")
    user = "int first(int), second(int);" + main("first(count); second(count);")
    assert verdict(way.low, way.compile(tmp_path / "app.exe", user, first, second)) == expected


CLASSES = f"""#include <functional>
#include <memory>
struct Named {{ virtual int id() {{ return 1; }} }};
struct Shape {{ virtual ~Shape() = default; virtual int area(int x) {{ return x * 1.5; }} }};
{HIGH}int wide(int x) {{ return x + 1; }}
namespace {{ struct Wide : Named, Shape {{ int area(int x) override {{ return wide(x); }} }}; }}
#endif
int wide(int);
struct Wrong : Named, Shape {{ int area(int x) override {{ return wide(x); }} }};
int main(int count, char**) {{
  Shape* volatile shape = new CLASS;
  std::function<int(int)> next = [&](int x) {{ return shape->area(x); }};
  {HIGH}shape = new Wide;
  if (count > 1) next = wide;
  #endif
  return next(count);
}}"""


@pytest.mark.parametrize("compiler", ["g++ -O2", "clang++-19 -O0", "x86_64-w64-mingw32-g++ -O2"])
def test_vtables_without_symbols(tmp_path, compiler):
    compiler, level = compiler.split()
    need(compiler)
    words = [ISACC, "--isas", "x86-64,avx2", compiler]
    for name, expected in ("Shape", "verified"), ("Wrong", "review"):
        flags = level, "-s", f"-DCLASS={name}"
        program = build(tmp_path / "app.exe", CLASSES, *flags, compiler=words, suffix=".cpp")
        assert verdict("x86-64", program) == expected


def test_one_copy_that_serves_several_variants(tmp_path):
    work = "".join(f"sink = x + {n};" for n in range(12))
    source = f"""volatile int sink;
    __attribute__((noinline)) static int inner(int x) {{ {work}
    #if __AVX512F__
    return narrow(x);
    #endif
    return plain(x); }}
    """ + main("return inner(count) + 1;")
    program = build(
        tmp_path / "app",
        HEAD + source,
        "-s",
        build(tmp_path / "k.o", KERNELS, "-c", compiler=[ISACC, "gcc"]),
        compiler=[ISACC, "gcc"],
    )
    matrix = check("x86-64", "--matrix", program)["files"][0]["matrix"]
    assert list(matrix.values()) == ["verified", "verified", "verified", "review"]


def test_a_missing_ifunc_counts_only_where_it_is_called(tmp_path):
    source = f"""{HIGH}static int body(int x) {{ return x; }}
    static Kernel choose(void) {{ return body; }}
    int wide(int) __attribute__((ifunc("choose")));\n#endif\n"""
    for user, expected in (HIGH + "return wide(1);\n#endif", "verified"), ("wide(1);", "review"):
        assert verdict("x86-64", PIE.compile(tmp_path / "app", source + main(user))) == expected


@pytest.mark.parametrize("entry", ["PyInit_m", "PyInitU_m", "PyModExport_m", "PyModExportU_m"])
def test_each_variant_has_its_own_python_methods(tmp_path, entry):
    source = f"""static int scale(int x) {{ return __builtin_popcount(x) * 1.5f; }}
    static struct {{ const char* name; Kernel run; long flags; void* text; }} methods[] = {{
        {{"scale", scale, 8}}, {{0}}}};
    void* {entry}(void) {{ return methods; }}"""
    assert verdict("x86-64", PIE.compile(tmp_path / "m.so", source, "-s", *SHARED)) == "verified"
    source = source.replace("return methods", '__asm__("vzeroupper"); return methods')
    module = PIE.compile(tmp_path / "m.so", source, *SHARED, fat=False)
    assert verdict("x86-64", module) == "will-crash"


def test_an_object_of_the_last_release(tmp_path):
    old = ROOT / "tests/compatibility/released/old.o"
    symbol = re.search(r" [tT] (\S*report\S*x86_64_v3\S*)$", run("nm", old).stdout, re.M)[1]
    run("objcopy", f"--globalize-symbol={symbol}", old, tmp_path / "old.o")
    source = f'int fast(int) __asm__("{symbol}"); Kernel all[] = {{fast}};'
    user = PIE.compile(tmp_path / "user.o", source, "-c", fat=False)
    run("ar", "rc", tmp_path / "lib.a", tmp_path / "old.o", user)
    assert verdict("x86-64", tmp_path / "lib.a") == "review"
    assert verdict("x86-64-v3", tmp_path / "lib.a") == "verified"

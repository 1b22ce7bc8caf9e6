"""Debuggers, profilers, sanitizers and coverage tools name the right variant and line."""

import functools
import re
import shutil

import pytest
from harness import ISACC, glibc_levels, need, run
from toolchains.matrix import COMPILERS, DATA, IS_FULL, cap, combinations

LEVELS = sorted({glibc_levels()[0], glibc_levels()[-1]})
BEST = glibc_levels()[-1]
each_compiler = pytest.mark.parametrize("compiler", COMPILERS, ids=lambda each: each.name)


def line_of(comment):
    lines = (DATA / "probe.c").read_text().splitlines()
    return next(at for at, line in enumerate(lines, 1) if f"/* {comment} */" in line)


def variant(function, level):
    return f"{function}.main.{level.replace('-', '_')}"


@pytest.fixture(scope="module")
def probe_object(tmp_path_factory):
    @functools.cache
    def compile_once(compiler, flags):
        folder = tmp_path_factory.mktemp("probe")
        return compiler.compile("probe.c", folder / "probe.o", *flags.split(), cwd=folder)

    return compile_once


@pytest.fixture
def probe(probe_object, tmp_path):
    def build(compiler, flags, linker="bfd"):
        program = tmp_path / "probe"
        compiler.link(linker, *flags.split(), probe_object(compiler, flags), "-o", program)
        return program

    return build


def gdb(program, level, *commands):
    need("gdb")
    script = [word for command in commands for word in ("-ex", command)]
    quick = ["-iex", "set auto-solib-add off", "-iex", "set debug-file-directory"]
    done = run("gdb", "-batch", "-nx", *quick, *script, program, env=cap(level))
    assert not re.search("DWARF|Dwarf|DWO", done.stderr)
    return done.stdout


DEBUG_FLAGS = ["-g -O0", "-g -O2", "-g -O2 -gsplit-dwarf", "-g -O2 -gz", "-gdwarf-4 -O2"]
DEBUG_FLAGS += ["-g3 -O0", "-g -O0 -gsplit-dwarf", "-g -O0 -gz"]


@pytest.mark.parametrize(("compiler", "linker", "flags"), combinations(DEBUG_FLAGS))
def test_gdb_stops_at_the_line_in_the_selected_variant(probe, compiler, linker, flags):
    program = probe(compiler, flags, linker)
    for level in LEVELS:
        own_line, folded_line = line_of(f"at {level}"), line_of("folded")
        said = gdb(
            program,
            level,
            *(f"break probe.c:{own_line}", "run", "continue", "backtrace", "info symbol $pc"),
            *("delete", f"break probe.c:{folded_line}", "continue", "frame"),
        )
        # gdb 13 finds no values in Clang's optimised split DWARF, in an ordinary build either.
        is_readable = not (compiler.is_clang and "-O2 -gsplit-dwarf" in flags)
        value = "(value@entry=)?1" if is_readable else ".*"
        assert re.search(rf"#0 .*leaf \(value={value}\) at .*probe.c:{own_line}\n", said)
        assert re.search(rf"#1 .*branch \(.*probe.c:{line_of('the call')}\n", said)
        assert re.search(rf"#2 .*main \(.*probe.c:{line_of('seven times')}\n", said)
        assert re.search(rf"^{variant('leaf', level)} .*in section", said, re.M)
        assert re.search(rf"#0 .*same_everywhere \(.*probe.c:{folded_line}\n", said)


@each_compiler
def test_gdb_breaks_by_name_and_steps_through_a_stub(probe, compiler):
    program = probe(compiler, "-g -O0 -fPIC")
    by_name = ["break leaf", "run", "continue"]
    by_steps = ["break branch", "run", "set step-mode on", "step", "set step-mode off", "step 2"]
    for commands in (by_name, by_steps):
        assert f"/* at {BEST} */" in gdb(program, BEST, *commands)


@pytest.mark.skipif(not IS_FULL, reason="ci/toolchains runs this: perf depends on the kernel")
@each_compiler
def test_perf_names_the_variant_and_the_line(probe, compiler, tmp_path):
    need("perf")
    record = [
        "perf",
        "record",
        "-q",
        "-N",
        "-e",
        "cpu-clock:u",
        "-F",
        "500",
        "-o",
        tmp_path / "log",
    ]
    if run(*record, "true", status=None).returncode != 0:
        pytest.skip("this system does not allow perf to record")
    level = glibc_levels()[:3][-1]  # v4 has nothing more for this loop, so it would run v3's copy
    run(*record, probe(compiler, "-gdwarf-4 -O2"), "spin", env=cap(level))
    report = run("perf", "report", "-q", "-i", tmp_path / "log", "--sort", "symbol,srcline").stdout
    assert report.split()[2:4] == [variant("spin", level), f"probe.c:{line_of('hot')}"]


SANITIZERS = {
    "address": ("overrun", "heap-buffer-overflow", "bad read"),
    "undefined": ("overflow", "signed integer overflow", "bad sum"),
    "thread": ("race", "data race", "bad write"),
}


@each_compiler
@pytest.mark.parametrize("sanitizer", SANITIZERS)
def test_sanitizer_finds_a_planted_fault(probe, compiler, sanitizer):
    job, fault, comment = SANITIZERS[sanitizer]
    program = probe(compiler, f"-g -O1 -fsanitize={sanitizer}")
    for level in LEVELS:
        report = run("setarch", "-R", program, job, env=cap(level), status=None).stderr
        assert fault in report
        assert re.search(rf"probe.c:{line_of(comment)}\b", report)


def common_counts(runs):
    counts = {"once": runs, "seven times": 7 * runs, "the call": 7 * runs, "bad read": 0}
    return {line_of(comment): count for comment, count in counts.items()}


def gcov_counts(compiler, folder):
    """Each line's count, summed over the data files as gcovr and lcov do."""
    tool = [compiler.tool("gcov", "llvm-cov"), *(["gcov"] if compiler.is_clang else [])]
    counts = {}
    for data in folder.glob("*.gcda"):
        done = run(*tool, "-t", data.name, cwd=folder)
        assert not done.stderr
        for count, line in re.findall(r"^ *(\d+|#####)\*?: *(\d+):", done.stdout, re.M):
            counts[int(line)] = counts.get(int(line), 0) + int(count.replace("#", "0"))
    return counts


@each_compiler
@pytest.mark.parametrize("flags", ["-O0", "-O0 -g -gsplit-dwarf"])
def test_gcov_counts_the_lines_of_the_variants_that_ran(compiler, flags, tmp_path):
    compiler.compile("probe.c", "probe.o", "--coverage", *flags.split(), cwd=tmp_path)
    compiler.link("bfd", "--coverage", "probe.o", "-o", "probe", cwd=tmp_path)
    for done, level in enumerate(reversed(glibc_levels()), 1):
        assert run(tmp_path / "probe", env=cap(level)).stderr == ""
        counts = gcov_counts(compiler, tmp_path)
        assert counts.items() >= common_counts(done).items()
        assert counts[line_of("in every variant")] == 7 * done
        for each in glibc_levels():
            assert counts.get(line_of(f"at {each}"), 0) == (
                7 if each in glibc_levels()[-done:] else 0
            )


@each_compiler
def test_variants_without_their_own_lines_share_the_usual_coverage_files(compiler, tmp_path):
    source = tmp_path / "loop.c"
    driver = compiler.driver("loop.c")
    for first_lines in ("#if __AVX2__\nint extra(void) { return 1; }\n#endif\n", "\n\n\n"):
        loop = "int main(void) {\n int sum = 0;\n for (int at = 0; at < 5; ++at)\n  sum += at;\n}\n"
        source.write_text(first_lines + loop)
        run(ISACC, driver, "--coverage", "-c", source.name, cwd=tmp_path)
    run(driver, "--coverage", "loop.o", "-o", "loop", cwd=tmp_path)
    for level in glibc_levels():
        assert run(tmp_path / "loop", env=cap(level)).stderr == ""
    assert sorted(path.name for path in tmp_path.glob("*.gc*")) == ["loop.gcda", "loop.gcno"]
    assert gcov_counts(compiler, tmp_path)[7] == 5 * len(glibc_levels())


@pytest.mark.parametrize("compiler", [c for c in COMPILERS if c.is_clang], ids=lambda c: c.name)
def test_llvm_cov_counts_lines_and_isacc_names_its_limit(compiler, tmp_path):
    command = [ISACC, compiler.driver("probe.c"), "-fprofile-instr-generate", "-fcoverage-mapping"]
    assert run(*command, "-c", DATA / "sum.c", cwd=tmp_path).stderr == ""
    program = tmp_path / "probe"
    assert "only the baseline's" in run(*command, DATA / "probe.c", "-o", program).stderr
    for done, level in enumerate(reversed(glibc_levels()), 1):
        run(program, env=cap(level) | {"LLVM_PROFILE_FILE": f"{level}.raw"}, cwd=tmp_path)
        merge = [compiler.tool("", "llvm-profdata"), "merge", *tmp_path.glob("*.raw")]
        run(*merge, "-o", tmp_path / "all")
        export = [compiler.tool("", "llvm-cov"), "export", "-format=lcov", program]
        report = run(*export, "-instr-profile", tmp_path / "all")
        assert report.stderr == ""
        counts = {int(a): int(b) for a, b in re.findall(r"^DA:(\d+),(\d+)", report.stdout, re.M)}
        assert counts.items() >= common_counts(done).items()


@each_compiler
def test_profile_guided_build(compiler, tmp_path):
    compiler.compile("probe.c", "probe.o", "-O2", "-fprofile-generate", cwd=tmp_path)
    compiler.link("bfd", "-fprofile-generate", "probe.o", "-o", "probe", cwd=tmp_path)
    run(tmp_path / "probe", cwd=tmp_path)
    if compiler.is_clang:
        merge = [compiler.tool("", "llvm-profdata"), "merge", *tmp_path.glob("*.profraw")]
        run(*merge, "-o", tmp_path / "default.profdata")
    compiler.compile("probe.c", "probe.o", "-O2", "-fprofile-use", cwd=tmp_path)
    compiler.link("bfd", "probe.o", "-o", "probe", cwd=tmp_path)
    for level in glibc_levels():
        said = run(tmp_path / "probe", env=cap(level) | {"ISAKIT_VERBOSE": "1"}).stderr
        assert level in said


@each_compiler
@pytest.mark.parametrize(  # g++ 12's own split DWARF for C++ differs from run to run
    ("source", "flags"), [("engine.cpp", "-O2 -g -gz"), ("sum.c", "-O2 -g -gsplit-dwarf")]
)
def test_two_builds_are_byte_identical(compiler, source, flags, tmp_path):
    products = []
    for name in ("first", "a second folder"):
        folder = shutil.copytree(DATA, tmp_path / name)
        (folder / "temporary").mkdir()
        own = {"ISAKIT_CACHE_DIR": str(folder / "cache"), "TMPDIR": str(folder / "temporary")}
        command = [ISACC, compiler.driver(source), *flags.split(), f"-ffile-prefix-map={folder}=."]
        run(*command, "-fPIC", "-c", source, "-o", "made.o", cwd=folder, env=own)
        compiler.link("bfd", "-shared", "made.o", "-o", "made.so", cwd=folder)
        assert not list((folder / "temporary").iterdir())
        products.append({path.name: path.read_bytes() for path in folder.glob("made*")})
    assert [name for name in products[0] if products[0][name] != products[1][name]] == []

"""`isacheck tune` on real processes. Gains come from doing less work, so no speed is tested."""

import json
import signal
import subprocess
import sys
import sysconfig

import pytest
from harness import ISACC, ISACHECK, need, need_level, run

ISAS = "--isas=x86-64,x86-64-v3,x86-64-v4+amx-tile"
SPIN = """
#if __AVX2__
#define PART 1
#else
#define PART 6
#endif
#define SPIN(turns) \\
  unsigned long x = 1; \\
  for (long i = (turns); i; i--) { x = x * 77 + (x >> 9); __asm__ volatile("" : "+r"(x)); }
#define APART __attribute__((noinline))
"""
SOURCES = {
    "gains é.c": "static APART void quick(long n) { SPIN(n * PART) }"
    "void work(long n) { quick(n); }",
    "stays.c": "void steady(long n) { SPIN(n) }",
    "main.c": """#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
void work(long), steady(long);
void* thread(void* n) { work((long)n); return 0; }
int main(int count, char** words) {
  long n = 0;
  if (count > 1) n = atol(words[1]); else if (scanf("%ld", &n) != 1) return 3;
  pthread_t other;
  pthread_create(&other, 0, thread, (void*)n);
  pthread_join(other, 0);
  steady(2 * n);
}""",
}
TURNS = 40_000_000
PLAN = "[gains é.c]\nquick: x86-64-v3 x86-64-v4+amx-tile?\n"


def build(folder, sources, *flags, compiler="gcc", output="app"):
    need_level("x86-64-v3")
    need(compiler)
    for name, text in sources.items():
        (folder / name).write_text(SPIN + text)
    run(ISACC, ISAS, compiler, "-O2", *sources, *flags, "-o", output, cwd=folder)
    return folder / output


def tune(folder, *command, status=0, options=("--json",), **more):
    words = [ISACHECK, "tune", "--rounds=3", "-o", "plan", *options, "--", *command]
    more.setdefault("stdin", subprocess.DEVNULL)
    return run(*words, cwd=folder, status=status, env={"ISAKIT_MAX_ISA": "avx2"}, **more)


def plan_in(folder):
    text = (folder / "plan").read_text()
    assert text.startswith("isakit-plan 1\n")
    return text.partition("\n\n")[2]


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    return build(tmp_path_factory.mktemp("tune"), SOURCES, "-g", "-pthread")


def test_threads_and_children_are_sampled_and_the_input_is_read_again(app, tmp_path):
    (tmp_path / "input").write_text(str(TURNS))
    with (tmp_path / "input").open() as given:
        report = json.loads(
            tune(tmp_path, "sh", "-c", f"{app}; echo $ISAKIT_MAX_ISA", stdin=given).stdout
        )
    assert plan_in(tmp_path) == PLAN
    assert [isa["outcome"] for isa in report["isas"]] == ["baseline", "gains", "unmeasured"]
    assert [isa["runs"] for isa in report["isas"]] == [3, 3, 0]
    assert all(isa["bytes"] > 0 for isa in report["isas"][:2])
    assert [(each["names"], each["sources"]) for each in report["gaining"]] == [
        (["quick"], ["gains é.c"])
    ]
    (hot,) = report["not_gaining"]
    assert hot["names"] == ["steady"]
    assert "same code" in hot["cause"]
    assert "built at -O2" in hot["cause"]
    assert report["output_differs"] == {
        "line": 1,
        "text": {"x86-64": "x86-64", "x86-64-v3": "x86-64-v3"},
    }


def test_a_template_in_a_python_module_is_traced_to_its_source(tmp_path):
    source = """#include <Python.h>
    namespace n { template <class T> APART void quick(T turns) { SPIN(turns * PART) } }
    static PyModuleDef module = {PyModuleDef_HEAD_INIT, "m"};
    PyMODINIT_FUNC PyInit_m() { n::quick(100000000L); return PyModule_Create(&module); }"""
    flags = ["-shared", "-fPIC", "-I" + sysconfig.get_path("include")]
    build(tmp_path, {"m.cpp": source}, *flags, compiler="g++", output="m.so")
    text = tune(tmp_path, sys.executable, "-S", "-c", "import m", options=()).stdout
    assert plan_in(tmp_path).endswith("[m.cpp]\nn::quick: x86-64-v3 x86-64-v4+amx-tile?\n")
    for words in ("times as fast at x86-64-v3", "█", "n::quick (m.cpp)", "unmeasured"):
        assert words in text
    assert "Warning" not in text


def test_time_in_a_library_is_its_callers_and_a_slower_isa_is_dropped(tmp_path):
    (tmp_path / "plain.c").write_text(SPIN + "void spin(long n) { SPIN(n) }")
    run("gcc", "-O2", "-shared", "-fPIC", "plain.c", "-o", "plain.so", cwd=tmp_path)
    source = "void spin(long); int main(void) { spin(30000000L * (7 - PART)); return 0; }"
    program = build(tmp_path, {"a.c": source}, "./plain.so")
    report = json.loads(tune(tmp_path, program).stdout)
    assert (report["isas"][1]["outcome"], report["drop"]) == ("slower", ["x86-64-v3"])
    assert plan_in(tmp_path) == ""
    assert report["not_gaining"][0]["names"] == ["main"]
    assert "plain.so" in report["not_gaining"][0]["cause"]


@pytest.mark.parametrize(
    ("script", "words"),
    [
        (
            "echo oops >&2; exit 3",
            "failed with status 3. Give one that succeeds each time. It said:\n  oops",
        ),
        ("kill -SEGV $$", "died of signal 11"),
        ("{app} 5", "too short"),
        ("{app} {turns}; test $ISAKIT_MAX_ISA != x86-64", "failed with status 1 at x86-64"),
        ("gcc -O2 '{folder}'/*.c -o plain && ./plain {turns}", "runs no dispatched code"),
        ("strip -o stripped {app} && ./stripped {turns}", "is stripped"),
        ("ISAKIT_MAX_ISA=avx2 {app} {turns}", "pass that variable on"),
    ],
)
def test_a_workload_that_tells_nothing_leaves_the_plan(app, tmp_path, script, words):
    (tmp_path / "plan").write_text("as it was")
    script = script.format(app=app, folder=app.parent, turns=TURNS)
    done = tune(tmp_path, "sh", "-c", script, status=2)
    assert words in done.stderr
    assert (done.stdout, (tmp_path / "plan").read_text()) == ("", "as it was")


def test_sampling_cuts_no_system_call_short(tmp_path):
    source = """#include <sys/epoll.h>
    #include <time.h>
    #include <unistd.h>
    char block[1 << 20];
    int main(void) {
      struct epoll_event event;
      int nothing = epoll_create1(0);
      for (int round = 0; round < 200; round++) {
        do { SPIN(200000) } while (clock() < round * (CLOCKS_PER_SEC / 1000));
        if (write(1, block, sizeof block) != sizeof block) return 3;
        for (int i = 0; i < 300; i++) if (epoll_wait(nothing, &event, 1, i == 299)) return 4;
      }
    }"""
    build(tmp_path, {"a.c": source})
    done = tune(tmp_path, "bash", "-o", "pipefail", "-c", "./app | wc -c | grep -x 209715200")
    assert json.loads(done.stdout)["output_differs"] is None


def test_a_build_with_a_plan_gets_a_note_and_no_advice_to_drop(tmp_path):
    (tmp_path / "old").write_text("")
    (tmp_path / "a.c").write_text(SPIN + "int main(void) { SPIN(150000000) }")
    run(ISACC, ISAS, "--plan=old", "gcc", "-O2", "a.c", "-o", "app", cwd=tmp_path)
    report = json.loads(tune(tmp_path, "./app").stdout)
    assert "had a plan" in report["notes"][0]
    assert report["isas"][1]["outcome"] != "no-gain"


def test_a_workload_that_missed_a_pipe_is_told_so(app, tmp_path):
    assert "redirect it from a file" in tune(tmp_path, app, status=2, stdin=subprocess.PIPE).stderr


@pytest.mark.parametrize("plan", ["no/such/folder", ".", "app", "main.c"])
def test_a_plan_goes_only_where_it_can_and_harms_nothing(app, plan):
    before = app.read_bytes()
    said = run(ISACHECK, "tune", "-o", plan, "--", app, TURNS, cwd=app.parent, status=2).stderr
    assert "Give -o" in said
    assert app.read_bytes() == before


def test_an_interrupt_ends_it_though_the_workload_survives(tmp_path):
    script = "trap 'exit 0' TERM; echo >ready; while :; do :; done"
    subprocess.run(["mkfifo", tmp_path / "ready"], check=True)
    words = [ISACHECK, "tune", "-o", "plan", "--", "sh", "-c", script]
    with subprocess.Popen(words, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        (tmp_path / "ready").read_text()
        process.send_signal(signal.SIGTERM)
        assert "interrupted" in process.communicate(timeout=60)[1]
    assert not (tmp_path / "plan").exists()

"""What Python, Node.js, a JVM and Go call in native code, beside an honest dispatcher."""

import sysconfig

import pytest
from harness import ISACC, need, run
from isacheck.audit.auditing import (
    ADD,
    DISPATCHER,
    KERNEL,
    SHARED,
    advice,
    build,
    by_name,
    check,
    make_zip,
    only_file,
    verdict,
)

# An answer that evaluation loses, so that only a sure path can fail the module.
LOSES_ANSWER = DISPATCHER + 'void note(int* it) { *it = __builtin_cpu_supports("avx2"); }\n'
STRAY = "int x[16]; static KERNEL(stray)\n"
STRAY += "#define CALLBACK(name) static void* name(void* a, void* b) { BODY; return a; }\n"

PYTHON = """#define START(...) \\
  static PyModuleDef def = {PyModuleDef_HEAD_INIT, "m", __VA_ARGS__}; \\
  PyObject* PyInit_m(void) { return PyModuleDef_Init(&def); }
CALLBACK(f)
"""
NODE = """typedef struct { const char* text; void *name, *method, *get, *set, *value;
  long flags; void* data; } property;
int napi_define_properties(void*, void*, long, const property*);
int napi_create_function(void*, const char*, long, void*, void*, void**);
CALLBACK(f)
#define START void* napi_register_module_v1(void* env, void* exports)
"""
MODULES = {
    "Python's exec slot": PYTHON
    + "static PyModuleDef_Slot slots[] = {{Py_mod_exec, f}, {0}}; START(.m_slots = slots)",
    "Python's static type": PYTHON
    + """PyTypeObject type = {PyVarObject_HEAD_INIT(0, 0) "m.T", sizeof(PyObject),
      .tp_call = (void*)f};
    START()""",
    "Python's number protocol": PYTHON
    + """static PyNumberMethods number = {.nb_add = (void*)f};
    PyTypeObject type = {PyVarObject_HEAD_INIT(0, 0) "m.T", sizeof(PyObject),
      .tp_as_number = &number};
    START()""",
    "Python's type spec": PYTHON
    + """static PyType_Slot slots[] = {{Py_tp_call, f}, {0}};
    PyType_Spec spec = {"m.T", sizeof(PyObject), 0, 0, slots}; START()""",
    "Python's exported slots": PYTHON
    + "static PyModuleDef_Slot slots[] = {{Py_mod_exec, f}, {0}};"
    + "void* PyModExport_m(void) { return slots; }",
    "Node's function": NODE
    + 'START { void* made; napi_create_function(env, "f", 1, f, 0, &made); return made; }',
    "Node's table": NODE
    + """static const property all[] = {{"f", 0, f}};
    START { napi_define_properties(env, exports, 1, all); return exports; }""",
    "Node's table on the stack": NODE
    + 'START { property one = {"f", 0, 0, f};'
    + "napi_define_properties(env, exports, 1, &one); return exports; }",
    "Node's module record": NODE
    + """static struct { int version, flags; const char* file; void* start; const char* name;
      void* rest[5]; }
      module = {1, 0, "m.c", f, "m"}; void napi_module_register(void*);
    __attribute__((constructor)) static void add(void) { napi_module_register(&module); }""",
    "JNI's name": "void* Java_p_C_f(void* a) { BODY; return a; }",
    "JNI's table": """CALLBACK(f) static struct { const char *name, *type; void* f; }
      all[] = {{"f", "([I)V", f}};
    int JNI_OnLoad(void (**add)(void*)) { (*add)(all); return 0; }""",
}


@pytest.mark.parametrize("kind", MODULES)
def test_what_a_host_is_given_counts_as_called(tmp_path, kind):
    header = "#include <Python.h>\n" if "Python" in kind else ""
    source = header + LOSES_ANSWER.replace("void note", "static void note") + STRAY + MODULES[kind]
    source += "\nvoid* malloc(size_t); int* kept;"
    source += "__attribute__((constructor)) static void keep(void) { note(kept = malloc(4)); }"
    flags = *SHARED, "-s", "-w", "-include", "stddef.h", "-I" + sysconfig.get_path("include")
    unsound = only_file("nehalem", build(tmp_path / "m.so", source, *flags, "-DBODY=stray(x)"))
    assert unsound["verdict"] in ("unguarded", "will-crash")
    assert unsound["evaluated"] is False
    assert (
        verdict("nehalem", build(tmp_path / "m.so", source, *flags, "-DBODY=work(x)"))
        == "dispatched"
    )


def test_a_variants_own_module_slots_run_only_with_that_variant(tmp_path):
    source = """#include <Python.h>
    int x[64];
    static int start(PyObject* module) { for (int i = 0; i < 64; ++i) x[i] *= 77; return 0; }
    static PyModuleDef_Slot slots[] = {{Py_mod_exec, start}, {0}};
    static PyModuleDef def = {PyModuleDef_HEAD_INIT, "m", .m_slots = slots};
    PyObject* PyInit_m(void) { return PyModuleDef_Init(&def); }"""
    flags = *SHARED, "-O3", "-I" + sysconfig.get_path("include")
    module = build(tmp_path / "m.so", source, *flags, compiler=(ISACC, "gcc"))
    assert verdict("nehalem", module) == verdict("x86-64", module) == "verified"


def test_java_may_ask_before_it_calls(tmp_path):
    source = (
        KERNEL
        + "KERNEL(Java_C_fast)"
        + 'int Java_C_canGoFast(void) { return __builtin_cpu_supports("avx2"); }'
    )
    assert verdict("nehalem", build(tmp_path / "m.so", source, *SHARED)) == "review"


def test_java_may_choose_among_builds(tmp_path):
    source = ADD + "ADD(Java_C_f)"
    members = {
        "native/linux/libc_jni.so": build(tmp_path / "a.so", source, *SHARED).read_bytes(),
        "native/linux-avx2/libc_jni.so": build(
            tmp_path / "b.so", source, *SHARED, "-mavx2"
        ).read_bytes(),
    }
    assert verdict("nehalem", make_zip(tmp_path / "a.jar", members)) == "unguarded"
    members["org/p/Loader.class"] = b"\xca\xfe\xba\xbe\0\0\0\x34\0\x09\x01\0\x04avx2"
    assert verdict("nehalem", make_zip(tmp_path / "a.jar", members)) == "review"


def test_a_compiled_module_may_choose_among_others(tmp_path):
    module = ADD + "ADD(work) int x[16]; void* PyInit_m(void) { work(x); return x; }"
    chooser = 'const char* PyInit_lib(void) { return "p.platform.avx2"; }'
    members = {
        "p/lib.so": build(tmp_path / "lib.so", chooser, *SHARED).read_bytes(),
        "p/platform/sse2.so": build(tmp_path / "a.so", module, *SHARED).read_bytes(),
        "p/platform/avx2.so": build(tmp_path / "b.so", module, *SHARED, "-mavx2").read_bytes(),
    }
    files = by_name(check("nehalem", make_zip(tmp_path / "a.whl", members)))
    assert (files["avx2.so"]["verdict"], files["avx2.so"]["to_accept"]) == ("review", ["avx2.so:*"])


def test_cgo_is_followed(tmp_path):
    need("go", "gcc")
    (tmp_path / "go.mod").write_text("module app\ngo 1.18\n")
    (tmp_path / "main.go").write_text(
        'package main\n// void wide(void) { __asm__("vpaddd %ymm0, %ymm0, %ymm0"); }\nimport "C"\n'
        "func main() { C.wide() }"
    )
    settings = {"GOAMD64": "v1", "CGO_ENABLED": "1", "GOCACHE": str(tmp_path.parent / "go")}
    run("go", "build", "-buildvcs=false", "-o", "app", cwd=tmp_path, env=settings)
    file = only_file("sandybridge", tmp_path / "app")
    assert (file["verdict"], file["findings"][0]["function"]) == ("will-crash", "wide")
    assert "CGO_CFLAGS" in advice(tmp_path / "app")

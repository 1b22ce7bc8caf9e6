/* An extension module named NAME. With CALLS_CORE it also uses core.c's library. */
#define Py_LIMITED_API 0x03080000
#include <Python.h>

#include "level.h"

#define TEXT(name) #name
#define QUOTE(name) TEXT(name)
#define JOIN(a, b) a##b
#define ENTRY(name) JOIN(PyInit_, name)

static PyObject* own_level(PyObject* module, PyObject* unused) {
  return PyUnicode_FromString(level());
}

#ifdef CALLS_CORE
const char* core_level(void);
extern int core_width;
extern __thread int core_calls;

/* The library must use this one in place of its own. */
const char* overridden(void) { return "by the module"; }
const char* call_overridden(void);

static PyObject* core(PyObject* module, PyObject* unused) {
  const char* const name = core_level();
  return Py_BuildValue("siis", name, core_width, core_calls, call_overridden());
}
#endif

static PyMethodDef methods[] = {{"level", own_level, METH_NOARGS, NULL},
#ifdef CALLS_CORE
                                {"core", core, METH_NOARGS, NULL},
#endif
                                {NULL, NULL, 0, NULL}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, QUOTE(NAME), NULL, -1, methods};

PyMODINIT_FUNC ENTRY(NAME)(void) { return level() ? PyModule_Create(&definition) : NULL; }

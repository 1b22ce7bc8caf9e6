#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "hamming.h"

namespace {

PyObject* distance(PyObject* /*module*/, PyObject* arguments) {
  const char *first = nullptr, *second = nullptr;
  Py_ssize_t size = 0, other_size = 0;
  if (!PyArg_ParseTuple(arguments, "y#y#", &first, &size, &second, &other_size)) return nullptr;
  if (size != other_size) {
    return PyErr_Format(PyExc_ValueError, "the lengths differ: %zd and %zd", size, other_size);
  }
  return PyLong_FromSize_t(hamming_distance(first, second, size));
}

PyObject* isa(PyObject* /*module*/, PyObject* /*unused*/) {
  return PyUnicode_FromString(hamming_isa());
}

PyMethodDef methods[] = {
    {"distance", distance, METH_VARARGS, "The number of bits in which two bytes objects differ."},
    {"isa", isa, METH_NOARGS, "The ISA of the variant that runs."},
    {}};

PyModuleDef definition = {PyModuleDef_HEAD_INIT, "hamming", nullptr, 0, methods, {}, {}, {}, {}};

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
PyMODINIT_FUNC PyInit_hamming() { return PyModuleDef_Init(&definition); }

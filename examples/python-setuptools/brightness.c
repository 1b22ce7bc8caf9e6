/* An ordinary extension, dispatched whole. ctypes can call the first two functions too. */
#include <Python.h>

unsigned long long brightness_total(const unsigned char* pixels, size_t count) {
  unsigned long long total = 0;
  for (size_t at = 0; at < count; ++at) total += pixels[at];
  return total;
}

const char* brightness_isa(void) { return ISAKIT_ISA; }

static PyObject* total(PyObject* module, PyObject* pixels) {
  Py_buffer view;
  if (PyObject_GetBuffer(pixels, &view, PyBUF_SIMPLE) != 0) return NULL;
  const unsigned long long sum = brightness_total(view.buf, view.len);
  PyBuffer_Release(&view);
  return PyLong_FromUnsignedLongLong(sum);
}

static PyObject* isa(PyObject* module, PyObject* unused) {
  return PyUnicode_FromString(brightness_isa());
}

static PyMethodDef methods[] = {{"total", total, METH_O, "The sum of a buffer's bytes."},
                                {"isa", isa, METH_NOARGS, "The ISA of the variant that runs."},
                                {NULL, NULL, 0, NULL}};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "brightness", NULL, 0, methods};

PyMODINIT_FUNC PyInit_brightness(void) { return PyModuleDef_Init(&definition); }

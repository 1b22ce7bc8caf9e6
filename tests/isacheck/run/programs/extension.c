#include <Python.h>

static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT, "m", NULL, -1, NULL};
volatile float scale = 3;
float table[64];

PyMODINIT_FUNC PyInit_m(void) {
  const float factor = scale;
  for (int at = 0; at < 64; ++at) table[at] += factor;
  return PyModule_Create(&definition);
}

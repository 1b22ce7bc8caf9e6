/* Goes only into objects that define a Python module's entry point. */
#include "loader.h"

#ifdef _WIN64
#define ISAKIT_PYTHON_API __declspec(dllimport)
#else
#define ISAKIT_PYTHON_API __attribute__((weak))
#endif

ISAKIT_PYTHON_API extern void* PyExc_ImportError;
ISAKIT_PYTHON_API extern void PyErr_SetString(void* type, const char* message);

void* ISAKIT_IMPORT_ERROR(const struct isakit_set* set) {
  struct isakit_text text;
  text.size = 0;
  ISAKIT_REFUSAL(set, &text);
  text.bytes[text.size] = '\0';
  PyErr_SetString(PyExc_ImportError, text.bytes);
  return 0;
}

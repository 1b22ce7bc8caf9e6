/* What the parts of the loader share. isacc compiles them with the user's compiler, and puts each
 * into a COMDAT group. The names carry a version, so that objects from different releases link
 * together: raise it with any change to the table or to what these functions do. */
#ifndef ISAKIT_RUNTIME_LOADER_H
#define ISAKIT_RUNTIME_LOADER_H

#define ISAKIT_SELECT isakit_select_v1
#define ISAKIT_MISSING isakit_missing_v1
#define ISAKIT_REFUSAL isakit_refusal_v1
#define ISAKIT_IMPORT_ERROR isakit_import_error_v1

#ifndef __ASSEMBLER__

#include <isakit/detail/explain.h>
#include <isakit/detail/manifest.h>

#ifdef __ELF__
#define ISAKIT_HIDDEN __attribute__((visibility("hidden")))
#else
#define ISAKIT_HIDDEN
#endif

/* Sets the choice. Below the baseline it ends the process if the set's code is `required` or is
 * part of the main program. It touches no vector register and not errno. */
ISAKIT_HIDDEN void ISAKIT_SELECT(const struct isakit_set* set, int required);

/* Says that the selected variant lacks the function, and aborts. */
ISAKIT_HIDDEN void ISAKIT_MISSING(const struct isakit_set* set, const char* function);

ISAKIT_HIDDEN void ISAKIT_REFUSAL(const struct isakit_set* set, struct isakit_text* text);

/* Stands in for a Python module's PyInit function below the baseline. */
ISAKIT_HIDDEN void* ISAKIT_IMPORT_ERROR(const struct isakit_set* set);

#endif

#endif

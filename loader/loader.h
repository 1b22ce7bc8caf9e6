/* What the parts of the loader share. isacc compiles them with the user's compiler, with the
 * target's folders of os/ and arch/ on the include path, and puts each into a COMDAT group. The
 * names end in ISAKIT_DIGEST, a digest of the loader's source, so that objects from different
 * releases link together and each finds the code that it was made for. */
#ifndef ISAKIT_LOADER_LOADER_H
#define ISAKIT_LOADER_LOADER_H

#define ISAKIT_PASTE(name, id) isakit_##name##_##id
#define ISAKIT_NAME(name, id) ISAKIT_PASTE(name, id)

#define ISAKIT_SELECT ISAKIT_NAME(select, ISAKIT_DIGEST)
#define ISAKIT_MISSING ISAKIT_NAME(report_missing, ISAKIT_DIGEST)
#define ISAKIT_REFUSAL ISAKIT_NAME(refusal, ISAKIT_DIGEST)
#define ISAKIT_IMPORT_ERROR ISAKIT_NAME(import_error, ISAKIT_DIGEST)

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

/* Stands in for a Python module's entry point below the baseline. */
ISAKIT_HIDDEN void* ISAKIT_IMPORT_ERROR(const struct isakit_set* set);

#endif

#endif

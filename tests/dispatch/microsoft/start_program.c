/* The run time's entry point for a program. */
#include <stdlib.h>

int run_initialisers(void), main(int, char**), _crt_atexit(void (*)(void));
int _configure_narrow_argv(int), *__p___argc(void);
char*** __p___argv(void);
void run_finalisers(void);

void mainCRTStartup(void) {
  _configure_narrow_argv(1);
  _crt_atexit(run_finalisers);
  exit(run_initialisers() ? main(*__p___argc(), *__p___argv()) : 255);
}

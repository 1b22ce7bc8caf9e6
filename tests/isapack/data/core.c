/* A library whose data depends on the ISA. */
#include "level.h"

int core_width;
__thread int core_calls;

const char* core_level(void) { return ++core_calls, level(); }
const char* overridden(void) { return "by nothing"; }
const char* call_overridden(void) { return overridden(); }

#ifdef __AVX2__
int only_with_avx2(void) { return 2; }
#endif

__attribute__((constructor)) static void start(void) {
  core_width += core_level() ? __BIGGEST_ALIGNMENT__ : 0;
}

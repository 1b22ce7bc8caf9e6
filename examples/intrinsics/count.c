#include "count.h"

/* This file is compiled once for each ISA, so the preprocessor can choose: no CPU test is needed.
 */
#if defined(HAS_AVX512)
#define COUNT count_avx512
#define METHOD "count_avx512"
#elif defined(HAS_AVX2)
#define COUNT count_avx2
#define METHOD "count_avx2"
#else
#define COUNT count_plain
#define METHOD "count_plain"
#endif

size_t count_byte(const char* bytes, size_t size, char wanted) {
  return COUNT(bytes, size, wanted);
}

const char* count_method(void) { return METHOD; }

size_t count_plain(const char* bytes, size_t size, char wanted) {
  size_t count = 0;
  for (size_t at = 0; at < size; ++at) count += bytes[at] == wanted;
  return count;
}

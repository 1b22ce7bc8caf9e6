#include <immintrin.h>

#include "count.h"

size_t count_avx2(const char* bytes, size_t size, char wanted) {
  const __m256i pattern = _mm256_set1_epi8(wanted);
  size_t count = 0, at = 0;
  for (; at + 32 <= size; at += 32) {
    const __m256i block = _mm256_loadu_si256((const __m256i*)(bytes + at));
    count += _mm_popcnt_u32(_mm256_movemask_epi8(_mm256_cmpeq_epi8(block, pattern)));
  }
  return count + count_plain(bytes + at, size - at, wanted);
}

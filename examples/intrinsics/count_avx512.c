#include <immintrin.h>

#include "count.h"

size_t count_avx512(const char* bytes, size_t size, char wanted) {
  const __m512i pattern = _mm512_set1_epi8(wanted);
  size_t count = 0, at = 0;
  for (; at + 64 <= size; at += 64) {
    count += _mm_popcnt_u64(_mm512_cmpeq_epi8_mask(_mm512_loadu_si512(bytes + at), pattern));
  }
  return count + count_plain(bytes + at, size - at, wanted);
}

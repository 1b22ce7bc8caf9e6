/* A dispatcher that tests AVX, and then uses AVX2. */
#include <immintrin.h>
#include <stdio.h>

__attribute__((noinline, target("avx2"))) static void double_fast(int* values) {
  const __m256i all = _mm256_loadu_si256((const __m256i*)values);
  _mm256_storeu_si256((__m256i*)values, _mm256_add_epi32(all, all));
}

int main(int count, char** words) {
  int values[8] = {count, words[0][0]};
  if (__builtin_cpu_supports("avx")) {
    double_fast(values);
  } else {
    values[0] *= 2;
  }
  printf("%d\n", values[0]);
  return 0;
}

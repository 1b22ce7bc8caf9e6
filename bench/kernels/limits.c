/* What the machine can do at best: move a kernel's bytes, or do its multiply-adds, and no more. */
#include <immintrin.h>
#include <omp.h>
#include <stdint.h>

#ifdef __AVX512F__
typedef __m512 vector;
#define STREAM _mm512_stream_ps
#else
typedef __m256 vector;
#define STREAM _mm256_stream_ps
#endif

enum { pages = 4, chains = 12, ahead = 1024 / sizeof(vector) };

static vector* aligned(const void* p) { return (vector*)(((uintptr_t)p + 63) & -(uintptr_t)64); }

/* Reads `from` once and writes `to`, which is `fan` times as long, in several runs at once. */
void move_bytes(const void* from, long bytes, void* to, int fan, int stream) {
#pragma omp parallel
  {
    const long run = ((bytes - 64) / 64 / omp_get_num_threads() / pages - 1) | 1;
    const long length = run * 64 / (long)sizeof(vector);
    const long first = omp_get_thread_num() * pages * length;
    const vector* in = aligned(from) + first;
    vector* out = aligned(to) + first * fan;
    for (long line = 0; line < length; line += 64 / sizeof(vector)) {
      for (long page = 0; page < pages; ++page) {
        const vector* source = in + page * length + line;
        __builtin_prefetch(source + ahead);
        for (long copy = 0; copy < fan; ++copy) {
          vector* target = out + (page * fan + copy) * length + line;
          if (!stream) __builtin_prefetch(target + ahead);
          for (unsigned i = 0; i < 64 / sizeof(vector); ++i) {
            stream ? STREAM((float*)(target + i), source[i]) : (void)(target[i] = source[i]);
          }
        }
      }
    }
    _mm_sfence();
  }
}

/* Reads `from` once, in several runs at once. */
void read_bytes(const void* from, long bytes, int runs) {
#pragma omp parallel
  {
    const long run = ((bytes - 64) / 64 / omp_get_num_threads() / runs - 1) | 1;
    const long length = run * 64 / (long)sizeof(vector);
    const vector* in = aligned(from) + omp_get_thread_num() * runs * length;
    for (long line = 0; line < length; line += 64 / sizeof(vector)) {
      for (long each = 0; each < runs; ++each) {
        const vector* source = in + each * length + line;
        __builtin_prefetch(source + ahead);
        __asm__ volatile("" : : "v"(*source));
      }
    }
  }
}

void multiply_adds(long count) {
#pragma omp parallel
  {
    vector sums[chains] = {0}, factor = {0};
    __asm__("" : "+v"(factor));
    for (long i = count / omp_get_num_threads() / chains / (long)(sizeof(vector) / 4); i > 0; --i) {
#pragma GCC unroll chains
      for (int j = 0; j < chains; ++j)
        __asm__ volatile("vfmadd231ps %1, %1, %0" : "+v"(sums[j]) : "v"(factor));
    }
  }
}

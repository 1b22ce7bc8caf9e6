#include "kernels/common/machine.hpp"

#ifdef ISAKIT_HAVE_CPU_FEATURES
#include <cpuinfo_x86.h>
#endif

namespace isakit::kernels {
namespace {

Caches reported_caches() {
  Caches found{0, 0, 0};
#ifdef ISAKIT_HAVE_CPU_FEATURES
  const cpu_features::CacheInfo info = cpu_features::GetX86CacheInfo();
  for (int i = 0; i < info.size; ++i) {
    const cpu_features::CacheLevelInfo& cache = info.levels[i];
    if (cache.cache_type != cpu_features::CPU_FEATURE_CACHE_DATA &&
        cache.cache_type != cpu_features::CPU_FEATURE_CACHE_UNIFIED) {
      continue;
    }
    if (cache.level == 1) found.l1 = cache.cache_size;
    if (cache.level == 2) found.l2 = cache.cache_size;
    if (cache.level == 3) found.l3 = cache.cache_size;
  }
  // Measured on Skylake-SP, whose model number Cascade Lake shares.
  const cpu_features::X86Info cpu = cpu_features::GetX86Info();
  found.slow_streaming = cpu.family == 6 && cpu.model == 0x55;
#endif
  return found;
}

}  // namespace

Caches plausible(const Caches& reported) {
  const auto within = [](Index size, Index least_kb, Index most_kb, Index fallback) {
    return size >= least_kb * 1024 && size <= most_kb * 1024 ? size : fallback;
  };
  const Caches defaults;
  return {within(reported.l1, 8, 256, defaults.l1), within(reported.l2, 128, 16384, defaults.l2),
          within(reported.l3, 1024, 2097152, defaults.l3), reported.slow_streaming};
}

Caches& caches() {
  static Caches sizes = plausible(reported_caches());
  return sizes;
}

// The last level is shared with other cores and, in a cloud, other tenants: count on a small part.
bool exceeds_caches(Index bytes) {
  return bytes > std::max(2 * caches().l2, std::min(caches().l3 / 8, 8 * caches().l2));
}

bool should_stream(Index output_bytes) {
  return !caches().slow_streaming && exceeds_caches(output_bytes);
}

}  // namespace isakit::kernels

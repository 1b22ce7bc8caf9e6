// What the kernels size their blocks by.
#pragma once

#include "kernels/common/arithmetic.hpp"

namespace isakit::kernels {

/// Data caches, in bytes. The defaults serve where the CPU reports none, or nonsense.
struct Caches {
  Index l1 = Index{32} << 10;
  Index l2 = Index{512} << 10;
  Index l3 = Index{8} << 20;
  bool slow_streaming =
      false;  ///< a long run of stores is faster through the caches than past them
};

/// `reported` with each size that no real CPU has replaced by its default.
Caches plausible(const Caches& reported);

/// This CPU's. Tests assign to it, between calls, to try other blockings.
Caches& caches();

/// Whether an array of this size is unlikely to stay in the caches from one call to the next.
bool exceeds_caches(Index bytes);

/// Whether an output of this size, written in long runs, should bypass the caches. That saves
/// reading each line before it is overwritten, but costs whoever would have found the result there.
bool should_stream(Index output_bytes);

/// The Highway target of the variant that runs.
const char* highway_target();

/// Whether the variant that runs may use AVX2 and FMA.
bool has_avx2();

Index vector_bytes();

/// Of the vectors in which matrices are transposed: on Arm 16, whatever SVE has.
Index column_bytes();

template <class T>
Index vector_lanes() {
  return std::max(vector_bytes() / size_of<T>, Index{1});
}

}  // namespace isakit::kernels

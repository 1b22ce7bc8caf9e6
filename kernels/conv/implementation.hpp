// The ways to compute a convolution. Each estimates what a call would cost it, or says why it does
// not take the call. The cheapest is then asked for an offer, which it may still refuse.
#pragma once

#include <functional>

#include "kernels/conv/geometry.hpp"

namespace isakit::kernels {

/// Implementations round differently, so an estimate depends on the shape and the ISA, and never on
/// the threads, the caches or the JIT.
struct Estimate {
  const char* refusal = nullptr;
  double cycles = 0;  ///< of a core that does two multiply-adds and two loads in each
};

template <class T>
struct Offer {
  const char* refusal = nullptr;
  /// False if these values, as opposed to their shapes, need the next implementation.
  std::function<bool(const Operands<T>&)> run = {};
  Index shared_bytes = 0;
  Index bytes_per_thread = 0;
};

template <class T>
struct Implementation {
  const char* name;
  Estimate (*estimate)(const Conv&, bool is_prepared);
  Offer<T> (*offer)(const Conv&, int threads);
};

// Each is in the file of its name.
template <class T>
Implementation<T> depthwise3x3_implementation();
template <class T>
Implementation<T> winograd_implementation();
template <class T>
Implementation<T> jit_implementation();
template <class T>
Implementation<T> direct_implementation();
template <class T>
Implementation<T> pointwise_implementation();
template <class T>
Implementation<T> across_filters_implementation();
template <class T>
Implementation<T> tap_by_tap_implementation();
template <class T>
Implementation<T> across_channels_implementation();
template <class T>
Implementation<T> plain_implementation();

/// Why this is not a 3x3 filter without stride or dilation. Null if it is.
inline const char* unless_dense_3x3(const Conv& conv) {
  if (conv.y.taps != 3 || conv.x.taps != 3) return "the filter is not 3x3";
  if (conv.y.stride != 1 || conv.x.stride != 1) return "the stride is not 1";
  if (conv.y.dilation != 1 || conv.x.dilation != 1) return "the dilation is not 1";
  return nullptr;
}

/// Whether there are so few channels that there is more to gain from sharing loads between rows
/// than between channels.
bool is_thin(const Conv& conv);

/// The cycles of generated code, if it suits the shape, whether or not it may be generated now. The
/// direct implementation stands in with the same bits, so it claims them too.
template <class T>
Estimate estimate_stencils(const Conv& conv);

/// The weights of a thin convolution, each filter transposed. Generated code goes down the columns
/// of a filter, and the direct implementation follows it so as to round alike.
template <class T>
const T* weights_by_column(const Conv& conv, const Operands<T>& data, Kept<T>& for_one_call);

}  // namespace isakit::kernels

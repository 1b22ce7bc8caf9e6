// The ways to compute a convolution. Each offers to take a call, or says why it does not.
#pragma once

#include <functional>

#include "kernels/conv/geometry.hpp"

namespace isakit::kernels {

template <class T>
struct Offer {
  const char* refusal = nullptr;
  /// False if these values, as opposed to their shapes, need the next implementation.
  std::function<bool(const Operands<T>&)> run = {};
  Index shared_bytes = 0;
  Index bytes_per_thread = 0;
};

/// Why this is not a 3x3 filter without stride or dilation. Null if it is.
inline const char* unless_dense_3x3(const Conv& conv) {
  if (conv.y.taps != 3 || conv.x.taps != 3) return "the filter is not 3x3";
  if (conv.y.stride != 1 || conv.x.stride != 1) return "the stride is not 1";
  if (conv.y.dilation != 1 || conv.x.dilation != 1) return "the dilation is not 1";
  return nullptr;
}

/// One input channel for each group, a 3x3 filter, and no stride or dilation.
template <class T>
Offer<T> offer_depthwise3x3(const Conv& conv, int threads);

/// Many channels, a 3x3 filter, and no stride or dilation.
template <class T>
Offer<T> offer_winograd(const Conv& conv, int threads);

/// Few channels. Gives the same bits as the direct one.
template <class T>
Offer<T> offer_jit(const Conv& conv, int threads);

/// Any filter whose taps fit in the scratch.
template <class T>
Offer<T> offer_direct(const Conv& conv, int threads);

template <class T>
Offer<T> offer_plain(const Conv& conv, int threads);

/// Whether there are so few channels that there is more to gain from sharing loads between rows
/// than between channels.
bool is_thin(const Conv& conv);

/// The weights of a thin convolution, each filter transposed. Generated code goes down the columns
/// of a filter, and the direct implementation follows it so as to round alike.
template <class T>
std::vector<T> weights_by_column(const Conv& conv, const T* w);

}  // namespace isakit::kernels

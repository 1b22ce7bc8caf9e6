// The definition, with no scratch at all.
#include <cmath>

#include "kernels/common/threads.hpp"
#include "kernels/conv/implementation.hpp"

namespace isakit::kernels {
namespace {

template <class T>
double weighted_sum(const Conv& conv, const T* x, const T* w, Index row, Index column) {
  double sum = 0;
  for (Index c = 0; c < conv.inputs; ++c) {
    for (Index ky = 0; ky < conv.y.taps; ++ky) {
      const Index i = row * conv.y.stride + ky * conv.y.dilation - conv.y.padding;
      for (Index kx = 0; kx < conv.x.taps; ++kx) {
        const Index j = column * conv.x.stride + kx * conv.x.dilation - conv.x.padding;
        const bool present = i >= 0 && i < conv.y.in && j >= 0 && j < conv.x.in;
        sum += *w++ * (present ? double{x[(c * conv.y.in + i) * conv.x.in + j]} : 0.0);
      }
    }
  }
  return sum;
}

template <class T>
void compute(const Conv& conv, const Operands<T>& data, Index begin, Index end) {
  for (Index at = begin; at < end; ++at) {
    Index plane = at;
    const Index column = next_digit(plane, conv.x.out);
    const Index row = next_digit(plane, conv.y.out);
    const Index filter = plane % (conv.groups * conv.outputs);
    const double sum =
        weighted_sum(conv, data.x + plane / conv.outputs * conv.inputs * conv.in_plane(),
                     data.w + filter * conv.inputs * conv.taps(), row, column);
    data.out[at] = static_cast<T>(sum + (data.bias != nullptr ? data.bias[filter] : 0));
  }
}

template <class T>
Estimate estimate(const Conv&, bool) {
  return {nullptr, HUGE_VAL};
}

template <class T>
Offer<T> offer(const Conv& conv, int threads) {
  return {nullptr, [=](const Operands<T>& data) {
            parallel_for(conv.out_count(), threads,
                         [&](Index begin, Index end) { compute(conv, data, begin, end); });
            return true;
          }};
}

}  // namespace

template <class T>
Implementation<T> plain_implementation() {
  return {"plain", estimate<T>, offer<T>};
}

template Implementation<float> plain_implementation();
template Implementation<double> plain_implementation();

}  // namespace isakit::kernels

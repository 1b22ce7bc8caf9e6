#include "kernels/conv/window.hpp"

#include <numeric>

#include "kernels/common/copy.hpp"

namespace isakit::kernels {
namespace {

/// The part of a phase that lies inside the image.
struct Inside {
  Index skipped;
  Index count;
  Index first_input;
};

Inside inside(const Axis& axis, const Phases& phases, Index phase, Index first_output) {
  const Index start = first_output * axis.stride + phase * axis.dilation - axis.padding;
  const auto elements_before = [&](Index input) {
    const Index distance = std::max(input - start, Index{0});
    return std::min(axis.stride == 1 ? distance : divide_up(distance, axis.stride), phases.length);
  };
  const Index skipped = elements_before(0);
  return {skipped, elements_before(axis.in) - skipped, start + skipped * axis.stride};
}

}  // namespace

Phases separate_phases(const Axis& axis, Index outputs) { return {axis.taps, 0, outputs}; }

Phases shared_phases(const Axis& axis, Index outputs) {
  const Index common = std::gcd(axis.stride, axis.dilation);
  const Index count = std::min(axis.taps, axis.stride / common);
  const Index shift = axis.dilation / common;
  const Index length = outputs + (axis.taps - 1) / count * shift;
  if (rough_product(count, length) >= rough_product(axis.taps, outputs)) {
    return separate_phases(axis, outputs);
  }
  return {count, shift, length};
}

template <class T>
void pack_window(const Conv& conv, const Window& window, const T* channels, Index count, Index row,
                 Index column, T* to) {
  for (Index py = 0; py < window.y.count; ++py) {
    const Inside rows = inside(conv.y, window.y, py, row);
    const Index from_pitch = rows.count > 1 ? conv.y.stride * conv.x.in : 0;
    for (Index px = 0; px < window.x.count; ++px, to += window.plane()) {
      const Inside columns = inside(conv.x, window.x, px, column);
      const Index present = rows.count * columns.count;
      for (Index c = 0; c < count; ++c) {
        T* plane = to + c * window.channel();
        if (present != window.plane()) std::fill_n(plane, window.plane(), T{0});
        if (present == 0) continue;
        gather_rows<T>(
            {channels + (c * conv.y.in + rows.first_input) * conv.x.in + columns.first_input,
             from_pitch, plane + rows.skipped * window.pitch() + columns.skipped, window.pitch(),
             rows.count, columns.count},
            conv.x.stride);
      }
    }
  }
}

template void pack_window(const Conv&, const Window&, const float*, Index, Index, Index, float*);
template void pack_window(const Conv&, const Window&, const double*, Index, Index, Index, double*);

}  // namespace isakit::kernels

#include "kernels/conv/window.hpp"

#include <numeric>

namespace isakit::kernels {

Inside inside(const Axis& axis, const Phases& phases, Index phase, Index first_output) {
  const Index start = first_output * axis.stride + phase * axis.dilation - axis.padding;
  const auto elements_before = [&](Index input) {
    const Index distance = std::max(input - start, Index{0});
    return std::min(axis.stride == 1 ? distance : divide_up(distance, axis.stride), phases.length);
  };
  const Index skipped = elements_before(0);
  return {skipped, elements_before(axis.in) - skipped, start + skipped * axis.stride};
}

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

}  // namespace isakit::kernels

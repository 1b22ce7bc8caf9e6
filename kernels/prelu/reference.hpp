// What prelu computes, for the tests.
#pragma once

#include <isakit/kernels.hpp>

namespace isakit::kernels::reference {

/// The element that comes at `position` in row-major order.
template <class T>
T prelu(const Input<T>& x, const Input<T>& slope, Index position) {
  Index rest = position, offset = 0, step = 1;
  auto axis = x.shape.rbegin();
  for (auto extent = slope.shape.rbegin(); extent != slope.shape.rend(); ++extent, ++axis) {
    offset += rest % *axis % *extent * step;
    rest /= *axis;
    step *= *extent;
  }
  const T value = x.data[position];
  return value < 0 ? value * slope.data[offset] : value;
}

}  // namespace isakit::kernels::reference

// What transpose computes, for the tests.
#pragma once

#include <isakit/kernels.hpp>

namespace isakit::kernels::reference {

/// The element of the result that comes at `position` in row-major order.
template <class T>
T transpose(const Input<T>& x, Index position) {
  const Index rows = x.shape.end()[-2], columns = x.shape.back();
  const Index within = position % (rows * columns);
  return x.data[position - within + within % rows * columns + within / rows];
}

}  // namespace isakit::kernels::reference

// What matmul computes, for the tests.
#pragma once

#include <isakit/kernels.hpp>

namespace isakit::kernels::reference {

/// The element at [i, j] of the product of two row-major matrices.
template <class T>
double matmul(const T* a, const T* b, Index depth, Index columns, Index i, Index j) {
  double sum = 0;
  for (Index k = 0; k < depth; ++k) sum += double{a[i * depth + k]} * b[k * columns + j];
  return sum;
}

}  // namespace isakit::kernels::reference

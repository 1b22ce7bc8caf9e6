#pragma once

#include "kernels/common/arithmetic.hpp"

namespace isakit::kernels {

/// Consecutive elements, cut into rows. Along a row the slope is one value, or is consecutive too.
template <class T>
struct PreluRows {
  const T* x;
  T* out;
  Index rows;
  Index width;
  const T* slope;
  Index slope_row_step;
  bool slope_per_element;
  bool stream;
};

template <class T>
void prelu_rows(const PreluRows<T>& job);

}  // namespace isakit::kernels

// What conv2d computes, for the tests. It shares no code with the kernels.
#pragma once

#include <isakit/kernels.hpp>

namespace isakit::kernels::reference {

/// The element at [image, filter, row, column]. The arrays are row-major, and `bias` may be null.
template <class T>
double conv2d(const Input<T>& x, const Input<T>& w, const T* bias, const Conv2dOptions& options,
              Index image, Index filter, Index row, Index column) {
  const Index height = x.shape[2], width = x.shape[3];
  const Index inputs = w.shape[1], rows = w.shape[2], columns = w.shape[3];
  const Size2d padding = options.same_padding ? Size2d((rows - 1) * options.dilation.height / 2,
                                                       (columns - 1) * options.dilation.width / 2)
                                              : options.padding;
  const Index first_input = filter / (w.shape[0] / options.groups) * inputs;
  double sum = bias != nullptr ? bias[filter] : 0;
  for (Index c = 0; c < inputs; ++c) {
    const T* plane = x.data + (image * x.shape[1] + first_input + c) * height * width;
    for (Index ky = 0; ky < rows; ++ky) {
      for (Index kx = 0; kx < columns; ++kx) {
        const Index i = row * options.stride.height + ky * options.dilation.height - padding.height;
        const Index j = column * options.stride.width + kx * options.dilation.width - padding.width;
        const double value = i >= 0 && i < height && j >= 0 && j < width ? plane[i * width + j] : 0;
        sum += value * w.data[((filter * inputs + c) * rows + ky) * columns + kx];
      }
    }
  }
  return sum;
}

}  // namespace isakit::kernels::reference

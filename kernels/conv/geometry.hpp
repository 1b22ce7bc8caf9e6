#pragma once

#include "kernels/common/arithmetic.hpp"

namespace isakit::kernels {

/// Output i, at tap k, reads input i * stride + k * dilation - padding, or zero if there is none.
struct Axis {
  Index in;
  Index out;
  Index taps;
  Index stride;
  Index dilation;
  Index padding;
};

struct Conv {
  Index batch;
  Index groups;
  Index inputs;   ///< channels of each group
  Index outputs;  ///< channels of each group
  Axis y;
  Axis x;

  Index taps() const { return y.taps * x.taps; }
  Index in_plane() const { return y.in * x.in; }
  Index out_plane() const { return y.out * x.out; }
  /// Each group of each image is a convolution of its own, and they follow each other in memory.
  Index parts() const { return batch * groups; }
  Index out_count() const { return parts() * outputs * out_plane(); }
  Shape out_shape() const { return {batch, groups * outputs, y.out, x.out}; }
};

/// Throws unless the shapes and options make a convolution whose every offset fits in an Index.
Conv checked_conv(const Shape& x, const Shape& w, const Conv2dOptions& options);

/// A call's row-major arguments.
template <class T>
struct Operands {
  const T* x;
  const T* w;
  const T* bias;  ///< null for none
  T* out;
};

}  // namespace isakit::kernels

#pragma once

#include "kernels/common/kept.hpp"

namespace isakit::kernels {

/// Output i, at tap k, reads input i * stride + k * dilation - padding, or zero if there is none.
struct Axis {
  Index in;
  Index out;
  Index taps;
  Index stride;
  Index dilation;
  Index padding;

  /// How much of the padded input this many neighbouring outputs read.
  Index reach(Index outputs) const { return (outputs - 1) * stride + (taps - 1) * dilation + 1; }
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
  /// Each output reads the input at its own position, and no other.
  bool is_pointwise() const {
    return taps() == 1 && y.stride == 1 && x.stride == 1 && y.padding == 0 && x.padding == 0 &&
           y.in == y.out && x.in == x.out;
  }
  Index out_count() const { return parts() * outputs * out_plane(); }
  Shape out_shape() const { return {batch, groups * outputs, y.out, x.out}; }
};

/// Throws if no image would make a convolution with these.
void check_filters(const Shape& w, const Conv2dOptions& options);

/// Throws unless the shapes and options make a convolution whose every offset fits in an Index.
Conv checked_conv(const Shape& x, const Shape& w, const Conv2dOptions& options);

/// The forms of a prepared convolution's weights. None depends on the image.
template <class T>
struct KeptWeights {
  Kept<T> by_column, winograd_terms, filter_panels;
  Kept<T> finite_panels;  ///< one element, which is 0 if they hold an infinity or a NaN
};

/// A call's row-major arguments.
template <class T>
struct Operands {
  const T* x;
  const T* w;
  const T* bias;  ///< null for none
  T* out;
  KeptWeights<T>* kept = nullptr;  ///< null unless they are prepared
};

}  // namespace isakit::kernels

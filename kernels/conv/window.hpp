// The input that a block of outputs reads, rearranged so that padding, stride and dilation vanish:
// each tap becomes one offset, from which neighbouring outputs read neighbouring elements.
#pragma once

#include "kernels/common/machine.hpp"
#include "kernels/conv/geometry.hpp"

namespace isakit::kernels {

/// Along an axis, taps whose distance is a multiple of the stride read the same inputs, shifted.
/// They share a phase: a run of every stride-th input.
struct Phases {
  Index count;   ///< tap k reads phase k % count
  Index shift;   ///< from its element k / count * shift
  Index length;  ///< of each
};

/// As few phases as there can be, unless one for each tap is smaller, as under a large dilation.
Phases shared_phases(const Axis& axis, Index outputs);

Phases separate_phases(const Axis& axis, Index outputs);

/// A channel is laid out as [y phase][x phase][row][column].
struct Window {
  Phases y;
  Phases x;

  Index pitch() const { return x.length; }
  Index plane() const { return y.length * x.length; }
  Index channel() const { return y.count * x.count * plane(); }
  double rough_channel() const { return rough_product(y.count, x.count, y.length, x.length); }
  Index row_offset(Index tap) const {
    return tap % y.count * x.count * plane() + tap / y.count * y.shift * pitch();
  }
  Index column_offset(Index tap) const { return tap % x.count * plane() + tap / x.count * x.shift; }
};

/// The part of a phase that lies inside the image.
struct Inside {
  Index skipped;
  Index count;
  Index first_input;
};

Inside inside(const Axis& axis, const Phases& phases, Index phase, Index first_output);

/// The estimate for one channel.
template <class T>
double packing_cycles(const Conv& conv, const Window& window) {
  const Index vectors = divide_up(window.x.length, vector_lanes<T>());
  const Index row = 4 + (conv.x.stride > 2 ? window.x.length : vectors * (2 * conv.x.stride));
  return rough_product(window.y.count, window.x.count, rough_product(window.y.length, row) + 10);
}

/// Fills `to` from consecutive channels, for the block whose first output is at (row, column).
template <class T>
void pack_window(const Conv& conv, const Window& window, const T* channels, Index count, Index row,
                 Index column, T* to);

}  // namespace isakit::kernels

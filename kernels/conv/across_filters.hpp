#pragma once

#include "kernels/common/copy.hpp"

namespace isakit::kernels {

/// Some positions, times a panel's width of filters. Each sum is one chain, in order of depth.
template <class T>
struct FilterPanel {
  const T* inputs;
  const Index* positions;  ///< where each starts in `inputs`
  Index count;
  const Index* taps;  ///< from there, for each step of the depth
  Index depth;
  const T* weights;  ///< [depth][pitch]
  Index pitch;       ///< whole vectors
  const T* start;    ///< what each filter's chain starts from
  bool add_to_sums;
  T* sums;               ///< [count][pitch], and room for a tile more
  Transfer<T> upcoming;  ///< the weights that are read next, to prefetch; it has no `to`
};

template <class T>
void multiply_filters(const FilterPanel<T>& panel);

/// Transposes row-major filters into a panel, whose unused lanes become zero.
template <class T>
void pack_filters(const Transfer<T>& filters);

}  // namespace isakit::kernels

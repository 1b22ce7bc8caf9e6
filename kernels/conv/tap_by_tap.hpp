#pragma once

#include "kernels/common/prefetch.hpp"

namespace isakit::kernels {

/// What one tap adds to the sums of a panel of filters: a chain over some channels, for each of
/// some positions.
template <class T>
struct TapSums {
  const T* inputs;
  const Index* sources;  ///< where each position's channels start in `inputs`
  T* sums;
  const Index* places;  ///< where each position's are in `sums`
  Index count;
  Index channels;
  const T* weights;
  Index weights_pitch;  ///< from one channel to the next
  Index filters;        ///< in whole vectors
  Lookahead<T>& lookahead;
};

/// The channels between a tile's calls of its lookahead.
constexpr Index tap_lookahead_depth = 16;

template <class T>
void add_tap(const TapSums<T>& job);

// In these, `count` is a multiple of the lanes.

template <class T>
void add_sums(const T* from, Index count, T* to);

template <class T>
bool are_finite(const T* values, Index count);

}  // namespace isakit::kernels

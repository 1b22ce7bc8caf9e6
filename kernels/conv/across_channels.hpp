#pragma once

#include "kernels/conv/geometry.hpp"

namespace isakit::kernels {

/// How many positions are summed at once.
constexpr Index channel_tile = 8;

/// A band of rows in as many channels as column_bytes() holds. Offsets count elements of `inputs`.
template <class T>
struct ChannelBand {
  const T* x;  ///< the first element to read, in the first channel
  Index in_plane;
  Index in_count;
  const Index* places;  ///< where each of those goes, from `corner`
  T* corner;
  const T* inputs;  ///< [row][column][channel], with zeros for the padding
  const T* w;
  const T* bias;  ///< or null
  const Index* taps;
  Index tap_count;
  T* weights;              ///< room for [tap][channel]
  const Index* positions;  ///< where each output's taps start, in whole tiles
  Index out_count;
  T* sums;  ///< [position][channel], in whole tiles
};

template <class T>
void sum_channels(const ChannelBand<T>& band);

}  // namespace isakit::kernels

#pragma once

#include "kernels/conv/geometry.hpp"

namespace isakit::kernels {

/// How many rows share their loads.
constexpr Index depthwise_strip = 4;

/// Results that wait to be streamed. Memory is busiest when that goes on beside the next sums.
template <class T>
struct Backlog {
  const T* from = nullptr;
  T* to = nullptr;
  Index count = 0;
};

/// Some consecutive rows of one output channel, each at least a vector wide.
template <class T>
struct DepthwiseRows {
  const T* plane;
  const T* zeros;  ///< a row of them
  const T* filter;
  T bias;
  T* out;
  Index first;
  Index count;
  Backlog<T> backlog;
};

template <class T>
void depthwise_rows(const Conv& conv, const DepthwiseRows<T>& job);

}  // namespace isakit::kernels

// Copies between a kernel's scratch and its arguments.
#pragma once

#include "kernels/common/arithmetic.hpp"

namespace isakit::kernels {

/// Two matrices, of which `from` has this many rows and columns.
template <class T>
struct Transfer {
  const T* from;
  Index from_pitch;
  T* to;
  Index to_pitch;
  Index rows;
  Index columns;
};

template <class T>
void copy_rows(const Transfer<T>& job);

/// The same past the caches. Call finish_streaming() before another thread may read the result.
template <class T>
void stream_rows(const Transfer<T>& job);

void finish_streaming();

}  // namespace isakit::kernels

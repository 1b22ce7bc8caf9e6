#pragma once

#include "kernels/common/copy.hpp"

namespace isakit::kernels {

/// to[j * to_pitch + i] = from[i * from_pitch + j], for i < rows and j < columns.
template <class T>
void transpose_block(const Transfer<T>& block);

/// The same for a `from` that is in the caches: a few rows of `to` are finished at a time.
template <class T>
void transpose_outwards(const Transfer<T>& block);

/// Some rows of a matrix, to be transposed into a buffer and streamed from there in whole lines.
template <class T>
struct Band {
  Transfer<T> matrix;
  Index begin;  ///< in each row of the result, both limits move up to the start of a cache line
  Index end;
  Index step;     ///< how many columns are in the buffer at once
  const T* next;  ///< the first element of the band that follows, to prefetch
};

/// The buffer has `step` rows, each two lines longer than the band is high. Call
/// finish_streaming() afterwards.
template <class T>
void stream_band(const Band<T>& band, T* buffer);

/// Transposes `count` consecutive row-major matrices, none of them empty.
template <class T>
void transpose_matrices(const T* from, Index count, Index rows, Index columns, T* to);

}  // namespace isakit::kernels

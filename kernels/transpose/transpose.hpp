#pragma once

#include "kernels/common/copy.hpp"

namespace isakit::kernels {

/// to[j * to_pitch + i] = from[i * from_pitch + j], for i < rows and j < columns.
template <class T>
void transpose_block(const Transfer<T>& block);

/// The same for a block that comes from further away, through a buffer that takes a cache line's
/// width of columns. Reads then use whole lines and writes are long runs.
template <class T>
void transpose_buffered(const Transfer<T>& block, T* buffer);

/// The rows from `begin` to `end` of a whole matrix, past the caches. In each row of the result
/// both limits move up to the start of a cache line, so the buffer takes a line's more rows.
template <class T>
void transpose_streamed(const Transfer<T>& matrix, Index begin, Index end, T* buffer);

/// Transposes `count` consecutive row-major matrices, none of them empty.
template <class T>
void transpose_matrices(const T* from, Index count, Index rows, Index columns, T* to);

}  // namespace isakit::kernels

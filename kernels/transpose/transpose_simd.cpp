#include "kernels/common/columns.hpp"
#include "kernels/transpose/transpose.hpp"

namespace isakit::kernels {
namespace {

/// `columns` is the block's, or 0 where that is not known. The last vector of rows, and the last
/// group of columns, overlap the one before.
template <Index known_columns, class D, class T>
void transpose_vectors(D d, Transfer<T> block) {
  const Index columns = known_columns != 0 ? known_columns : block.columns;
  for (Index row = 0; row < block.rows; row += lanes_of<D>) {
    const Index i = std::min(row, block.rows - lanes_of<D>);
#pragma GCC unroll 4
    for (Index group = 0; group < columns; group += column_group<D>) {
      const Index j = std::min(group, columns - column_group<D>);
      T* to = block.to + j * block.to_pitch + i;
      load_columns(d, block.from + i * block.from_pitch + j, block.from_pitch,
                   [&](Index column, auto v)
                       ISAKIT_INLINE_LAMBDA { hn::StoreU(v, d, to + column * block.to_pitch); });
    }
  }
}

template <class D, class T>
bool fills(D, const Transfer<T>& block) {
  return block.rows >= lanes_of<D> && block.columns >= column_group<D>;
}

}  // namespace

template <class T>
void transpose_block(const Transfer<T>& block) {
  if (const ColumnTag<T> wide; fills(wide, block)) {
    return block.columns == per_line<T> ? transpose_vectors<per_line<T>>(wide, block)
                                        : transpose_vectors<0>(wide, block);
  }
  if (const BlockTag<T> narrow; fills(narrow, block)) return transpose_vectors<0>(narrow, block);
  for (Index i = 0; i < block.rows; ++i) {
    for (Index j = 0; j < block.columns; ++j) {
      block.to[j * block.to_pitch + i] = block.from[i * block.from_pitch + j];
    }
  }
}

template <class T>
void transpose_buffered(const Transfer<T>& job, T* buffer) {
  const Transfer<T> block = job;
  const Index pitch = (divide_up(block.rows, per_line<T>) | 1) * per_line<T>;
  const Index pf = 1;
  for (Index j = 0; j < block.columns; j += per_line<T>) {
    const Index columns = std::min(per_line<T>, block.columns - j);
    transpose_block<T>({block.from + j, block.from_pitch, buffer, pitch, block.rows, columns});
    for (Index k = 0; k < columns; ++k) {
      const T* from = buffer + k * pitch;
      T* to = block.to + (j + k) * block.to_pitch;
      if (block.rows < lanes<T>()) {
        copy(from, block.rows, to);
        continue;
      }
      const T* next = block.from + k * block.from_pitch + j + 31;
      if (pf == 1)
        cover<T>(block.rows, [&](Index i) {
          prefetch(to, i + block.to_pitch);
          store(load(from + i), to + i);
        });
      if (pf == 2)
        cover<T>(block.rows, [&](Index i) {
          prefetch(to, i + block.to_pitch);
          prefetch<Cache::second>(next, i * block.from_pitch);
          store(load(from + i), to + i);
        });
      if (pf == 3) {
        store(load(from), to);
        const Index h = to_line_start(to);
        cover<T>(block.rows - h, [&](Index i) {
          prefetch(to, i + block.to_pitch);
          store(load(from + h + i), to + h + i);
        });
      }
      if (pf == 4) {
        store(load(from), to);
        const Index h = to_line_start(to);
        cover<T>(block.rows - h, [&](Index i) {
          prefetch<Cache::second>(to, i + 16 * block.to_pitch);
          store(load(from + h + i), to + h + i);
        });
      }
      if (pf == 5) std::memcpy(to, from, block.rows * sizeof(T));
    }
  }
}

template <class T>
void transpose_streamed(const Transfer<T>& job, Index begin, Index end, T* buffer) {
  const Transfer<T> matrix = job;
  const auto limit = [&](const T* row, Index i) {
    return i == 0 ? 0 : std::min(i + to_line_start(row + i), matrix.rows);
  };
  const bool alike = matrix.to_pitch % per_line<T> == 0;
  const Index first = alike ? limit(matrix.to, begin) : begin;
  const Index rows =
      (alike ? limit(matrix.to, end) : std::min(end + per_line<T>, matrix.rows)) - first;
  const Index pitch = round_up(rows, per_line<T>);
  const Index pf = 0;
  for (Index j = 0; j < matrix.columns; j += per_line<T>) {
    const Index columns = std::min(per_line<T>, matrix.columns - j);
    const T* from = matrix.from + first * matrix.from_pitch + j;
    if (pf)
      for (Index i = 0; i < rows; ++i)
        prefetch<Cache::second>(from, i * matrix.from_pitch + pf * per_line<T>);
    transpose_block<T>({from, matrix.from_pitch, buffer, pitch, rows, columns});
    for (Index k = 0; k < columns; ++k) {
      T* to = matrix.to + (j + k) * matrix.to_pitch;
      const Index i = limit(to, begin);
      stream_copy(buffer + k * pitch + i - first, limit(to, end) - i, to + i);
    }
  }
  hwy::FlushStream();
}

template void transpose_buffered(const Transfer<float>&, float*);
template void transpose_buffered(const Transfer<double>&, double*);
template void transpose_streamed(const Transfer<float>&, Index, Index, float*);
template void transpose_streamed(const Transfer<double>&, Index, Index, double*);
template void transpose_block(const Transfer<float>&);
template void transpose_block(const Transfer<double>&);

}  // namespace isakit::kernels

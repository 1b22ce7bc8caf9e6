#include "kernels/common/columns.hpp"
#include "kernels/transpose/transpose.hpp"

namespace isakit::kernels {
namespace {

/// Eight rows fit in one set of the first-level cache, whatever their pitch. Sixteen do not.
template <class T>
using StripTag = hn::CappedTag<T, std::min<Index>(8, lanes_of<ColumnTag<T>>)>;

/// The last vector of rows, and the last group of columns, overlap the one before.
template <class D, class T>
void transpose_vectors(D d, Transfer<T> block) {
  for (Index row = 0; row < block.rows; row += lanes_of<D>) {
    const Index i = std::min(row, block.rows - lanes_of<D>);
    const T* from = block.from + i * block.from_pitch;
    T* to = block.to + i;
    const auto take_group = [&]() ISAKIT_INLINE_LAMBDA {
      load_columns(d, from, block.from_pitch, [&](Index, auto v) ISAKIT_INLINE_LAMBDA {
        hn::StoreU(v, d, to);
        to += block.to_pitch;
      });
      from += column_group<D>;
    };
    for (Index left = block.columns / column_group<D>; left > 0; --left) take_group();
    if (const Index overlap = -block.columns & (column_group<D> - 1); overlap != 0) {
      from -= overlap;
      to -= overlap * block.to_pitch;
      take_group();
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
  if (const StripTag<T> wide; fills(wide, block)) return transpose_vectors(wide, block);
  if (const BlockTag<T> narrow; fills(narrow, block)) return transpose_vectors(narrow, block);
  for (Index i = 0; i < block.rows; ++i) {
    for (Index j = 0; j < block.columns; ++j) {
      block.to[j * block.to_pitch + i] = block.from[i * block.from_pitch + j];
    }
  }
}

template <class T>
void transpose_outwards(const Transfer<T>& block) {
  using D = ColumnTag<T>;
  const D d;
  if (!fills(d, block)) return transpose_block(block);
  const Index from_pitch = block.from_pitch, to_pitch = block.to_pitch, rows = block.rows;
  for (Index column = 0; column < block.columns; column += column_group<D>) {
    const Index j = std::min(column, block.columns - column_group<D>);
    const T* const from = block.from + j;
    T* const to = block.to + j * to_pitch;
    for (Index row = 0; row < rows; row += lanes_of<D>) {
      const Index i = std::min(row, rows - lanes_of<D>);
      load_columns(d, from + i * from_pitch, from_pitch, [&](Index k, auto v) ISAKIT_INLINE_LAMBDA {
        prefetch<Cache::second>(to, (k + column_group<D>)*to_pitch + i);
        hn::StoreU(v, d, to + k * to_pitch + i);
      });
    }
  }
}

template <class T>
void stream_band(const Band<T>& band, T* buffer) {
  const Transfer<T> matrix = band.matrix;
  const Index begin = band.begin, end = band.end;
  const auto limit = [&](const T* row, Index i) {
    return i == 0 ? 0 : std::min(i + to_line_start(row + i), matrix.rows);
  };
  const bool alike = matrix.to_pitch % per_line<T> == 0;
  const Index first = alike ? limit(matrix.to, begin) : begin;
  const Index last = alike ? limit(matrix.to, end) : std::min(end + per_line<T>, matrix.rows);
  const Index pitch = round_up(last - first, per_line<T>);
  const bool whole_lines =
      begin != 0 && end + per_line<T> <= matrix.rows && stream_step<T>() == per_line<T>;
  RowPrefetcher<T> ahead{band.next, matrix.from_pitch, matrix.columns,
                         (last - end) * matrix.from_pitch};

  for (Index j = 0; j < matrix.columns; j += band.step) {
    const Index columns = std::min(band.step, matrix.columns - j);
    transpose_block<T>({matrix.from + first * matrix.from_pitch + j, matrix.from_pitch, buffer,
                        pitch, last - first, columns});
    const T* from = buffer;
    T* row = matrix.to + j * matrix.to_pitch;
    for (Index k = 0; k < columns; ++k, from += pitch, row += matrix.to_pitch) {
      if (whole_lines) {
        const Index shift = to_line_start(row + begin);
        for (Index i = begin + shift; i < end + shift; i += per_line<T>) {
          ahead.next_line();
          stream_line(from + (i - first), row + i);
        }
      } else {
        const Index i = limit(row, begin);
        stream_copy(from + (i - first), limit(row, end) - i, row + i);
      }
    }
  }
}

template void stream_band(const Band<float>&, float*);
template void stream_band(const Band<double>&, double*);
template void transpose_outwards(const Transfer<float>&);
template void transpose_outwards(const Transfer<double>&);
template void transpose_block(const Transfer<float>&);
template void transpose_block(const Transfer<double>&);

}  // namespace isakit::kernels

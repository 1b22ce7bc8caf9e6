#include "kernels/transpose/transpose.hpp"

#include <array>

#include "kernels/common/arguments.hpp"
#include "kernels/common/machine.hpp"
#include "kernels/common/scratch.hpp"
#include "kernels/common/threads.hpp"

namespace isakit::kernels {
namespace {

template <class T>
void checked_transpose(const Input<T>& x, const View<T>& out) {
  Arguments<T> arguments("transpose", out, transpose_shape(x.shape));
  const T* from = arguments.input("x", x);
  arguments.write([&](T* to) {
    const Index rows = x.shape.end()[-2];
    const Index columns = x.shape.back();
    transpose_matrices(from, arguments.output_count() / (rows * columns), rows, columns, to);
  });
}

/// How many rows of the result can be open at once, before they evict each other from a set of the
/// first-level cache.
Index open_rows(Index pitch_bytes) {
  constexpr Index sets = 64, ways = 8, most = 80;
  std::array<std::uint8_t, sets> in_set{};
  Index rows = 0;
  while (rows < most &&
         ++in_set[rows * (pitch_bytes % (sets * cache_line)) / cache_line % sets] <= ways)
    ++rows;
  return rows / ways * ways;
}

template <class T>
void transpose_directly(const Transfer<T>& matrix, Index count, Index width, int threads) {
  const Index height = even_block(matrix.rows, caches().l2 / 4 / size_of<T> / width, per_line<T>);
  const Index down = divide_up(matrix.rows, height), across = divide_up(matrix.columns, width);
  parallel_for(count * down * across, threads, [&](Index begin, Index end) {
    for (Index task = begin; task < end; ++task) {
      Index rest = task;
      const Index i = down == 1 ? 0 : next_digit(rest, down) * height;
      const Index j = across == 1 ? 0 : next_digit(rest, across) * width;
      const Index start = rest * matrix.rows * matrix.columns;
      transpose_block<T>({matrix.from + start + i * matrix.columns + j, matrix.columns,
                          matrix.to + start + j * matrix.rows + i, matrix.rows,
                          std::min(height, matrix.rows - i), std::min(width, matrix.columns - j)});
    }
  });
}

template <class T>
void stream_bands(const Transfer<T>& matrix, Index count, int threads) {
  // Rows of the result that start at different places in a line cost a band one more line.
  const Index height = (matrix.rows % per_line<T> == 0 ? 2 : 4) * per_line<T>;
  const Index step = even_block(matrix.columns, caches().l1 / 3 / size_of<T> / height, per_line<T>);
  const Index width = even_block(matrix.columns, caches().l2 / 8 / size_of<T> / height, step);
  const Index down = divide_up(matrix.rows, height), across = divide_up(matrix.columns, width);
  const auto band_of = [&](Index task) {
    const Index j = next_digit(task, across) * width;
    const Index i = next_digit(task, down) * height;
    Band<T> band{matrix, i, std::min(i + height, matrix.rows), step, nullptr};
    band.matrix.from += task * matrix.rows * matrix.columns + j;
    band.matrix.to += (task * matrix.columns + j) * matrix.rows;
    band.matrix.columns = std::min(width, matrix.columns - j);
    return band;
  };
  const Index tasks = count * down * across;
  parallel_for(tasks, threads, [&](Index begin, Index end) {
    const Scratch buffer(step * (height + 2 * per_line<T>)*size_of<T>);
    for (Index task = begin; task < end; ++task) {
      Band<T> band = band_of(task);
      const Band<T> next = band_of(std::min(task + 1, tasks - 1));
      band.next = next.matrix.from + next.begin * matrix.columns;
      stream_band(band, buffer.as<T>());
    }
    finish_streaming();
  });
}

}  // namespace

template <class T>
void transpose_matrices(const T* from, Index count, Index rows, Index columns, T* to) {
  const Index size = rows * columns, bytes = count * size * size_of<T>;
  const int threads = threads_for(rough_product(2, bytes));
  if (std::min(rows, columns) == 1) {
    return parallel_for(count * size, threads, [&](Index begin, Index end) {
      std::copy(from + begin, from + end, to + begin);
    });
  }
  const Transfer<T> matrix{from, columns, to, rows, rows, columns};
  const Index width = size * size_of<T> <= caches().l1 ? columns : open_rows(rows * size_of<T>);
  // Scattered writes gain from streaming even on CPUs where long runs do not. A pitch that crowds
  // the sets leaves only a part of each cache to use.
  if (rows >= 16 * per_line<T> && columns >= per_line<T> &&
      exceeds_caches(width <= 16 ? 3 * bytes : bytes)) {
    stream_bands(matrix, count, threads);
  } else {
    transpose_directly(matrix, count, width, threads);
  }
}

template void transpose_matrices(const float*, Index, Index, Index, float*);
template void transpose_matrices(const double*, Index, Index, Index, double*);

Shape transpose_shape(const Shape& x) {
  checked_count("transpose", "x", x);
  if (x.size() < 2)
    refuse("transpose", "x has shape " + to_text(x) + ", but needs at least two axes.");
  Shape swapped = x;
  std::swap(swapped.end()[-2], swapped.back());
  return swapped;
}

void transpose(const Input<float>& x, const View<float>& out) { checked_transpose(x, out); }

void transpose(const Input<double>& x, const View<double>& out) { checked_transpose(x, out); }

}  // namespace isakit::kernels

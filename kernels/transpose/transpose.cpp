#include "kernels/transpose/transpose.hpp"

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

}  // namespace

template <class T>
void transpose_matrices(const T* from, Index count, Index rows, Index columns, T* to) {
  const Index size = rows * columns;
  const int threads = threads_for(rough_product(2, count, size, size_of<T>));
  if (size * size_of<T> <= caches().l1 || std::min(rows, columns) == 1) {
    return parallel_for(count, threads, [&](Index begin, Index end) {
      if (std::min(rows, columns) == 1) {
        std::copy(from + begin * size, from + end * size, to + begin * size);
        return;
      }
      for (Index at = begin * size; at < end * size; at += size) {
        transpose_block<T>({from + at, columns, to + at, rows, rows, columns});
      }
    });
  }
  // Scattered writes gain from streaming even on CPUs where long runs do not.
  const bool stream = rows >= 16 * per_line<T> && exceeds_caches(count * size * size_of<T>);
  const Index height =
      stream ? 32 : even_block(rows, caches().l1 * 5 / 8 / cache_line, per_line<T>);
  const Index width =
      even_block(columns, stream ? 4096 : caches().l2 / 8 / size_of<T> / height, per_line<T>);
  const Index down = divide_up(rows, height), across = divide_up(columns, width);
  parallel_for(count * down * across, threads, [&](Index begin, Index end) {
    const Scratch buffer((height + 2 * per_line<T>)*cache_line);
    for (Index task = begin; task < end; ++task) {
      Index matrix = task;
      const Index j = next_digit(matrix, across) * width;
      const Index i = next_digit(matrix, down) * height;
      Transfer<T> part{
          from + matrix * size + j,    columns, to + matrix * size + j * rows, rows, rows,
          std::min(width, columns - j)};
      if (stream) {
        transpose_streamed(part, i, std::min(i + height, rows), buffer.as<T>());
      } else {
        part.from += i * columns;
        part.to += i;
        part.rows = std::min(height, rows - i);
        transpose_buffered(part, buffer.as<T>());
      }
    }
  });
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

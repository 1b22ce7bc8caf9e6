#include "kernels/common/simd.hpp"
#include "kernels/matmul/thin.hpp"

namespace isakit::kernels {
namespace {

constexpr Index most_dot_columns = has_32_registers ? 4 : 2;

/// Adds a part of the depth to totals[row * columns + column]. Before `begin` lies a vector, if the
/// part is shorter than one.
template <Index dot_rows, Index columns, class T, Index... i, class... V>
HWY_INLINE void sum_dots(const T* const* rows, const T* b, Index pitch, Index begin, Index end,
                         double* totals, std::integer_sequence<Index, i...>, V... sum) {
  constexpr Index ahead = 512 / size_of<T>;
  const Tag<T> d;
  const Index n = lanes<T>();
  Index k = begin;
  for (; k + n <= end; k += n) {
    ISAKIT_UNROLL
    for (Index r = 0; r < dot_rows; ++r) prefetch(rows[r], k + ahead);
    ((sum = hn::MulAdd(load(rows[i / columns] + k), load(b + i % columns * pitch + k), sum)), ...);
  }
  if (k != end) {
    const auto done = hn::FirstN(d, n - (end - k));
    const auto rest = [&](const T* row) ISAKIT_INLINE_LAMBDA {
      return hn::IfThenZeroElse(done, load(row + end - n));
    };
    ((sum = hn::MulAdd(rest(rows[i / columns]), rest(b + i % columns * pitch), sum)), ...);
  }
  ((totals[i] += hn::GetLane(hn::SumOfLanes(d, sum))), ...);
}

template <Index dot_rows, Index columns, class T, Index... i>
HWY_INLINE void dot_tile(const Dots<T>& job, const Index* row_numbers, Index column,
                         std::integer_sequence<Index, i...> indices) {
  // Summing in two levels keeps a long row's rounding error small.
  const Index block = 256 * lanes<T>();
  const T* rows[dot_rows];
  for (Index r = 0; r < dot_rows; ++r) rows[r] = job.a + row_numbers[r] * job.a_pitch;
  double totals[] = {(job.bias != nullptr ? double{job.bias[row_numbers[i / columns]]} : 0.0)...};
  for (Index k = 0; k < job.depth; k += block) {
    sum_dots<dot_rows, columns>(rows, job.b_transposed + column * job.depth, job.depth, k,
                                std::min(k + block, job.depth), totals, indices,
                                zero_for<T, i>()...);
  }
  T* const places[] = {(job.c + row_numbers[i / columns] * job.c_pitch + column + i % columns)...};
  if (job.add_to_c) ((totals[i] += *places[i]), ...);
  ((*places[i] = static_cast<T>(totals[i])), ...);
}

template <Index dot_rows, Index columns, class T>
HWY_INLINE void take_dot_tiles(const Dots<T>& job, const Index* row_numbers, Index column) {
  for (; column + columns <= job.columns; column += columns)
    dot_tile<dot_rows, columns>(job, row_numbers, column, Indices<dot_rows * columns>());
  if constexpr (columns > 1) take_dot_tiles<dot_rows, columns / 2>(job, row_numbers, column);
}

template <Index dot_rows, Index columns, class T>
void take_rows(const Dots<T>& job) {
  // A tile's rows lie far apart, so that each goes on where the last tile's ended.
  const Index run = divide_up(job.rows, dot_rows);
  for (Index i = 0; i < run; ++i) {
    Index row_numbers[dot_rows];
    for (Index r = 0; r < dot_rows; ++r) row_numbers[r] = i + r * run < job.rows ? i + r * run : i;
    take_dot_tiles<dot_rows, columns>(job, row_numbers, 0);
  }
}

/// Adds a few rows of b, one vector of each, to the sums of every row of a.
template <class T, Index... k, class... V>
HWY_INLINE void add_to_sums(const T* a, Index a_pitch, Index rows, T* sums,
                            std::integer_sequence<Index, k...>, V... b) {
  for (; rows > 0; --rows, a += a_pitch, sums += lanes<T>()) {
    Vec<T> sum = load(sums);
    ((sum = hn::MulAdd(splat(a[k]), b, sum)), ...);
    store(sum, sums);
  }
}

template <class T, Index... k>
HWY_INLINE void sweep(const Panel<T>& block, Index first, T* sums,
                      std::integer_sequence<Index, k...> indices) {
  constexpr Index count = sizeof...(k), ahead = 1024 / size_of<T>;
  const Index n = lanes<T>(), pitch = block.b_pitch, rows = block.rows, columns = block.columns;
  const Index a_pitch = block.a_pitch;
  const T* const a = block.a + first;
  const T* const b = block.b + first * pitch;
  for (Index next = 0; next < columns; next += n, sums += rows * n) {
    const T* const from = b + std::min(next, columns - n);
    if (next % per_line<T> == 0) {
      const Index distance = next + ahead < columns ? ahead
                             : ahead < columns      ? ahead - columns + count * pitch
                                                    : count * pitch;
      (prefetch(from, k * pitch + distance), ...);
    }
    add_to_sums(a, a_pitch, rows, sums, indices, load(from + k * pitch)...);
  }
}

}  // namespace

template <class T>
void multiply_by_dots(const Dots<T>& job) {
  if (job.depth < lanes<T>()) {
    for (Index i = 0; i < job.rows; ++i) {
      for (Index j = 0; j < job.columns; ++j) {
        T& c = job.c[i * job.c_pitch + j];
        T sum = job.bias != nullptr ? job.bias[i] : 0;
        for (Index k = 0; k < job.depth; ++k)
          sum += job.a[i * job.a_pitch + k] * job.b_transposed[j * job.depth + k];
        c = job.add_to_c ? c + sum : sum;
      }
    }
    return;
  }
  // With few columns, more rows keep more loads under way.
  if (job.columns <= most_dot_columns / 2 && job.rows >= 8)
    return take_rows<8, most_dot_columns / 2>(job);
  take_rows<4, most_dot_columns>(job);
}

template <class T>
void multiply_by_sweeps(const Panel<T>& block, T* sums) {
  constexpr Index step = 8;
  const Index n = lanes<T>(), rows = block.rows, vectors = divide_up(block.columns, n);
  for (Index v = 0; v < vectors; ++v) {
    for (Index i = 0; i < rows; ++i)
      store(splat(block.bias != nullptr ? block.bias[i] : T{0}), sums + (v * rows + i) * n);
  }
  Index k = 0;
  for (; k + step <= block.depth; k += step) sweep(block, k, sums, Indices<step>());
  for (; k < block.depth; ++k) sweep(block, k, sums, Indices<1>());
  for (Index i = 0; i < rows; ++i) {
    for (Index v = 0; v < vectors; ++v) {
      const Index count = std::min(n, block.columns - v * n);
      T* const c = block.c + i * block.c_pitch + v * n;
      T* const sum = sums + (v * rows + i) * n + n - count;
      if (block.add_to_c) {
        for (Index j = 0; j < count; ++j) sum[j] += c[j];
      }
      copy(sum, count, c);
    }
  }
}

template void multiply_by_dots(const Dots<float>&);
template void multiply_by_dots(const Dots<double>&);
template void multiply_by_sweeps(const Panel<float>&, float*);
template void multiply_by_sweeps(const Panel<double>&, double*);

}  // namespace isakit::kernels

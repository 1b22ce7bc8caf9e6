#include "kernels/common/simd.hpp"
#include "kernels/matmul/thin.hpp"

namespace isakit::kernels {
namespace {

constexpr Index dot_rows = 4, most_dot_columns = has_32_registers ? 6 : 3;

#if !HWY_HAVE_SCALABLE
/// A vector whose lanes are shared among `size` of the vectors from `first` on, and add up to the
/// same totals. Halving two at once takes a third of the shuffles that one at a time would.
template <Index first, Index size, class T, std::size_t count>
HWY_INLINE Vec<T> fold(const Vec<T> (&all)[count]) {
  if constexpr (size == 1) {
    return all[first];
  } else {
    constexpr Index second = first + size / 2 < Index{count} ? first + size / 2 : first;
    const Vec<T> low = fold<first, size / 2, T>(all), high = fold<second, size / 2, T>(all);
    return hn::Add(ConcatEven(Tag<T>(), high, low), ConcatOdd(Tag<T>(), high, low));
  }
}

template <Index first = 0, class T, std::size_t count>
HWY_INLINE void store_folded(const Vec<T> (&all)[count], T* to) {
  store(fold<first, max_lanes<T>, T>(all), to + first);
  if constexpr (first + max_lanes<T> < Index{count}) store_folded<first + max_lanes<T>>(all, to);
}
#endif

/// The sum of each vector's lanes. `to` has room for a vector more.
template <class T, class... V>
HWY_INLINE void sum_lanes(T* to, V... sum) {
#if HWY_HAVE_SCALABLE
  ((*to++ = hn::GetLane(hn::SumOfLanes(Tag<T>(), sum))), ...);
#else
  const Vec<T> all[] = {sum...};
  store_folded(all, to);
#endif
}

/// Gives parts[row * columns + column] for a part of the depth. Before `begin` lies a vector, if
/// the part is shorter than one.
template <Index columns, class T, Index... i, class... V>
HWY_INLINE void sum_dots(const T* const* rows, const T* b, Index pitch, Index begin, Index end,
                         T* parts, std::integer_sequence<Index, i...>, V... sum) {
  constexpr Index ahead = 512 / size_of<T>;
  const Index n = lanes<T>();
  Index k = begin;
  for (; k + n <= end; k += n) {
    if constexpr (columns <= 2) {
      const Index later = opaque(k + ahead);
      ISAKIT_UNROLL
      for (Index r = 0; r < Index{sizeof...(i)} / columns; ++r) prefetch(rows[r], later);
    }
    ((sum = hn::MulAdd(load(rows[i / columns] + k), load(b + i % columns * pitch + k), sum)), ...);
  }
  if (k != end) {
    const auto done = hn::FirstN(Tag<T>(), n - (end - k));
    const auto rest = [&](const T* row) ISAKIT_INLINE_LAMBDA {
      return hn::IfThenZeroElse(done, load(row + end - n));
    };
    ((sum = hn::MulAdd(rest(rows[i / columns]), rest(b + i % columns * pitch), sum)), ...);
  }
  sum_lanes(parts, sum...);
}

/// Some columns from `column` on, of the rows in a band.
template <Index columns, class T, Index... i>
HWY_NOINLINE void dot_tiles(const Dots<T>& given, Index begin, Index end, Index column,
                            std::integer_sequence<Index, i...> indices) {
  constexpr Index count = sizeof...(i), height = count / columns;
  const Dots<T> job = given;  // which no store can change
  const Index block = 256 * lanes<T>(), run = divide_up(job.rows, height);
  const T* const b = job.b_transposed + column * job.b_pitch;
  for (Index first = begin; first < end; ++first) {
    // A tile's rows lie far apart, so that each goes on where the last tile's ended.
    const T* rows[height];
    ISAKIT_UNROLL
    for (Index r = 0; r < height; ++r)
      rows[r] =
          opaque(job.a + (first + r * run < job.rows ? first + r * run : first) * job.a_pitch);
    T parts[count + max_lanes<T>];
    // Summing in two levels keeps a long row's rounding error small.
    double totals[count];
    for (Index k = 0; k < job.depth; k += block) {
      sum_dots<columns>(rows, b, job.b_pitch, k, std::min(k + block, job.depth), parts, indices,
                        zero_for<T, i>()...);
      if (job.depth <= block) break;
      for (Index j = 0; j < count; ++j) {
        totals[j] = (k != 0 ? totals[j] : 0) + parts[j];
        parts[j] = static_cast<T>(totals[j]);
      }
    }
    ISAKIT_UNROLL
    for (Index r = 0; r < height; ++r) {
      const Index row = first + r * run;
      if (row >= job.rows) break;
      T* const c = job.c + row * job.c_pitch + column;
      T* const part = parts + r * columns;
      if (job.bias != nullptr || job.add_to_c) {
        const T bias = job.bias != nullptr ? job.bias[row] : 0;
        ISAKIT_UNROLL
        for (Index j = 0; j < columns; ++j) c[j] = part[j] + (job.add_to_c ? c[j] : bias);
      } else {
        std::memcpy(c, part, columns * sizeof(T));
      }
    }
  }
}

template <Index columns, class T>
HWY_INLINE void take_dot_tiles(const Dots<T>& job, Index begin, Index end, Index column,
                               Index count) {
  if constexpr (columns > 1) {
    if (count < columns) return take_dot_tiles<columns - 1>(job, begin, end, column, count);
  }
  dot_tiles<columns>(job, begin, end, column, Indices<dot_rows * columns>());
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
          sum += job.a[i * job.a_pitch + k] * job.b_transposed[j * job.b_pitch + k];
        c = job.add_to_c ? c + sum : sum;
      }
    }
    return;
  }
  // With few columns, more rows keep more loads under way.
  if (job.rows >= 2 * dot_rows && job.columns <= (has_32_registers ? 2 : 1)) {
    const Index run = divide_up(job.rows, 2 * dot_rows);
    if constexpr (has_32_registers) {
      if (job.columns == 2) return dot_tiles<2>(job, 0, run, 0, Indices<4 * dot_rows>());
    }
    return dot_tiles<1>(job, 0, run, 0, Indices<2 * dot_rows>());
  }
  // A band of a stays in the first-level cache for all the columns.
  const Index run = divide_up(job.rows, dot_rows), each = even_block(job.columns, most_dot_columns);
  const Index band = each == job.columns ? run : divide_up(4096 / size_of<T>, job.depth);
  for (Index first = 0; first < run; first += band) {
    for (Index column = 0; column < job.columns; column += each) {
      take_dot_tiles<most_dot_columns>(job, first, std::min(first + band, run), column,
                                       std::min(each, job.columns - column));
    }
  }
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

#include "kernels/common/simd.hpp"
#include "kernels/matmul/panel.hpp"

namespace isakit::kernels {
namespace {

constexpr Index tile_vectors = has_32_registers ? 4 : 2;

enum class Source { pitched, listed, copied };

template <Source source, Index vectors, class T, Index... i, class... V>
HWY_INLINE void sum_tile(const Panel<T>& tile, std::integer_sequence<Index, i...>, V... sum) {
  const Index n = lanes<T>();
  const Index a_pitch = tile.a_pitch, b_pitch = tile.b_pitch, c_pitch = tile.c_pitch;
  const Index depth = tile.depth;
  const Index* offsets = tile.b_offsets;
  const T* a = tile.a;
  const T* b = tile.b;
  T* b_copy = tile.b_copy;
  T* c = tile.c;

  if (tile.bias != nullptr) ((sum = splat(tile.bias[i / vectors])), ...);
  (prefetch(c, i / vectors * c_pitch + i % vectors * n + n - 1), ...);
#pragma GCC unroll 2
  for (Index k = 0; k < depth; ++k) {
    const T* row = source == Source::listed ? b + offsets[k] : b + k * b_pitch;
    if constexpr (source != Source::listed) {
      ISAKIT_UNROLL
      for (Index j = 0; j < vectors * n; j += per_line<T>) prefetch(row, 8 * b_pitch + j);
    }
    ((sum = hn::MulAdd(splat(a[i / vectors * a_pitch + k]), load(row + i % vectors * n), sum)),
     ...);
    if constexpr (source == Source::copied) {
      ISAKIT_UNROLL
      for (Index j = 0; j < vectors; ++j) store(load(row + j * n), b_copy + (k * vectors + j) * n);
    }
  }
  if (tile.add_to_c) ((sum = hn::Add(sum, load(c + i / vectors * c_pitch + i % vectors * n))), ...);
  (store(sum, c + i / vectors * c_pitch + i % vectors * n), ...);
}

template <Source source, Index vectors, class T, Index... i>
HWY_INLINE void start_tile(const Panel<T>& tile, std::integer_sequence<Index, i...> indices) {
  sum_tile<source, vectors>(tile, indices, zero_for<T, i>()...);
}

template <class T, Source source, Index rows, Index vectors>
void multiply_tile(const Panel<T>& tile) {
  start_tile<source, vectors>(tile, Indices<rows * vectors>());
}

template <class T>
using TileFunction = void (*)(const Panel<T>&);

template <class T, Source source, Index rows, Index... v>
TileFunction<T> tile_of_width(Index vectors, std::integer_sequence<Index, v...>) {
  static constexpr TileFunction<T> functions[] = {multiply_tile<T, source, rows, v + 1>...};
  return functions[vectors - 1];
}

template <class T, Index rows>
TileFunction<T> tile_function(const Panel<T>& panel, Index vectors) {
  constexpr Indices<tile_vectors> widths;
  if constexpr (rows == tile_rows) {
    if (panel.b_copy != nullptr) return tile_of_width<T, Source::copied, rows>(vectors, widths);
  }
  return panel.b_offsets != nullptr ? tile_of_width<T, Source::listed, rows>(vectors, widths)
                                    : tile_of_width<T, Source::pitched, rows>(vectors, widths);
}

/// For a tile that ends inside a vector.
template <class T>
void multiply_ragged(TileFunction<T> multiply, const Panel<T>& tile, Index rows) {
  constexpr Index pitch = tile_vectors * max_lanes<T>;
  HWY_ALIGN T sums[tile_rows * pitch];
  Panel<T> whole = tile;
  whole.c = sums;
  whole.c_pitch = pitch;
  whole.add_to_c = false;
  multiply(whole);
  for (Index row = 0; row < rows; ++row) {
    T* c = tile.c + row * tile.c_pitch;
    T* sum = sums + row * pitch;
    if (tile.add_to_c) {
      for (Index j = 0; j < tile.columns; ++j) sum[j] += c[j];
    }
    copy(sum, tile.columns, c);
  }
}

/// Takes as many tiles of this height off `rest` as it has.
template <Index rows, class T>
HWY_INLINE void take_tiles(Panel<T>& rest) {
  if (rest.rows < rows) return;
  const TileFunction<T> multiply =
      tile_function<T, rows>(rest, divide_up(rest.columns, lanes<T>()));
  // Eight rows run faster as two fours than as a six and a two.
  for (; rest.rows >= rows && (rows != 6 || rest.rows != 8); rest.rows -= rows) {
    rest.columns % lanes<T>() == 0 ? multiply(rest) : multiply_ragged(multiply, rest, rows);
    rest.a += rows * rest.a_pitch;
    rest.c += rows * rest.c_pitch;
    if (rest.bias != nullptr) rest.bias += rows;
  }
}

template <class T>
T dot(const T* a, const T* b, Index depth) {
  const Tag<T> d;
  const Index n = lanes<T>();
  auto s0 = hn::Zero(d), s1 = s0, s2 = s0, s3 = s0;
  Index k = 0;
  for (; k + 4 * n <= depth; k += 4 * n) {
    s0 = hn::MulAdd(load(a + k), load(b + k), s0);
    s1 = hn::MulAdd(load(a + k + n), load(b + k + n), s1);
    s2 = hn::MulAdd(load(a + k + 2 * n), load(b + k + 2 * n), s2);
    s3 = hn::MulAdd(load(a + k + 3 * n), load(b + k + 3 * n), s3);
  }
  for (; k + n <= depth; k += n) s0 = hn::MulAdd(load(a + k), load(b + k), s0);
  T sum = hn::GetLane(hn::SumOfLanes(d, hn::Add(hn::Add(s0, s1), hn::Add(s2, s3))));
  for (; k < depth; ++k) sum += a[k] * b[k];
  return sum;
}

}  // namespace

template <class T>
Index panel_width() {
  return tile_vectors * lanes<T>();
}

template <class T>
void multiply_panel(const Panel<T>& panel) {
  Panel<T> rest = panel;
  take_tiles<tile_rows>(rest);
  take_tiles<4>(rest);
  take_tiles<2>(rest);
  take_tiles<1>(rest);
}

template <class T>
void multiply_vector(const T* a, const T* b, Index rows, Index depth, T* c) {
  constexpr Index block = 8192;  // summing in two levels keeps a long row's rounding error small
  for (Index i = 0; i < rows; ++i) {
    double sum = 0;
    for (Index k = 0; k < depth; k += block) {
      sum += dot(a + i * depth + k, b + k, std::min(block, depth - k));
    }
    c[i] = static_cast<T>(sum);
  }
}

template Index panel_width<float>();
template Index panel_width<double>();
template void multiply_panel(const Panel<float>&);
template void multiply_panel(const Panel<double>&);
template void multiply_vector(const float*, const float*, Index, Index, float*);
template void multiply_vector(const double*, const double*, Index, Index, double*);

}  // namespace isakit::kernels

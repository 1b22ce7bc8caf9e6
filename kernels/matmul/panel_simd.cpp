#include "kernels/common/simd.hpp"
#include "kernels/matmul/panel.hpp"

namespace isakit::kernels {
namespace {

constexpr Index tile_vectors = has_32_registers ? 4 : 2;

constexpr Index narrow_rows = 8;  // of a tile that is one vector wide
constexpr bool has_masks = !HWY_MEM_OPS_MIGHT_FAULT;

enum class Source { pitched, fetching, listed, copied, listed_and_copied };

template <Source source, Index vectors, class T, Index... i, class... V>
HWY_INLINE void sum_tile(const Panel<T>& tile, std::integer_sequence<Index, i...>, V... sum) {
  const Index n = lanes<T>();
  const Index a_pitch = tile.a_pitch, b_pitch = tile.b_pitch, c_pitch = tile.c_pitch;
  const Index depth = tile.depth, b_ahead = tile.b_ahead != 0 ? tile.b_ahead : 8 * b_pitch;
  const Index* offsets = tile.b_offsets;
  const T* a = tile.a;
  const T* b = tile.b;
  T* b_copy = tile.b_copy;
  T* c = tile.c;
  constexpr bool is_listed = source == Source::listed || source == Source::listed_and_copied;
  constexpr bool fetches = source == Source::fetching || source == Source::copied;
  const T* upcoming = a;
  Index upcoming_step = 0;
  if (Lookahead<T>* ahead = tile.lookahead; fetches && ahead != nullptr && ahead->tiles > 0) {
    upcoming = std::exchange(ahead->next, beyond(ahead->next, ahead->shift));
    upcoming_step = ahead->step;
    --ahead->tiles;
  }

  if (tile.bias != nullptr) ((sum = splat(tile.bias[i / vectors])), ...);
  // A shallow tile ends before its own lines could arrive, so it asks for a later tile's.
  const Index c_ahead = (depth * vectors < 192 ? 4 * per_line<T> : 0) + per_line<T> - 1;
  ISAKIT_UNROLL
  for (Index row = 0; row < static_cast<Index>(sizeof...(i)) / vectors; ++row) {
    ISAKIT_UNROLL
    for (Index j = 0; j < vectors * n; j += per_line<T>) prefetch(c, row * c_pitch + c_ahead + j);
  }
#pragma GCC unroll 2
  for (Index k = 0; k < depth; ++k) {
    const T* row = is_listed ? b + offsets[k] : b + k * b_pitch;
    if constexpr (fetches) prefetch<Cache::second>(upcoming, k * upcoming_step);
    if constexpr (!is_listed) {
      ISAKIT_UNROLL
      for (Index j = 0; j < vectors * n; j += per_line<T>) prefetch(row, b_ahead + j);
    }
    ((sum = hn::MulAdd(splat(a[i / vectors * a_pitch + k]), load(row + i % vectors * n), sum)),
     ...);
    if constexpr (source == Source::copied || source == Source::listed_and_copied) {
      ISAKIT_UNROLL
      for (Index j = 0; j < vectors; ++j) store(load(row + j * n), b_copy + (k * vectors + j) * n);
    }
  }
  const bool adds = tile.add_to_c;
  const auto present = hn::FirstN(Tag<T>(), tile.columns - (vectors - 1) * n);
  const auto finish = [&](Vec<T> total, Index row, Index vector) ISAKIT_INLINE_LAMBDA {
    T* const to = c + row * c_pitch + vector * n;
    if (!has_masks || vector + 1 != vectors)
      return store(adds ? hn::Add(total, load(to)) : total, to);
    if (adds) total = hn::Add(total, hn::MaskedLoad(present, Tag<T>(), to));
    hn::BlendedStore(total, present, Tag<T>(), to);
  };
  (finish(sum, i / vectors, i % vectors), ...);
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
  constexpr Indices<rows == narrow_rows ? 1 : tile_vectors> widths;
  if constexpr (rows == tile_rows) {
    if (panel.b_copy != nullptr) {
      return panel.b_offsets != nullptr
                 ? tile_of_width<T, Source::listed_and_copied, rows>(vectors, widths)
                 : tile_of_width<T, Source::copied, rows>(vectors, widths);
    }
  }
  if constexpr (rows >= tile_rows) {
    if (panel.b_offsets == nullptr && panel.lookahead != nullptr && panel.lookahead->tiles > 0)
      return tile_of_width<T, Source::fetching, rows>(vectors, widths);
  }
  return panel.b_offsets != nullptr ? tile_of_width<T, Source::listed, rows>(vectors, widths)
                                    : tile_of_width<T, Source::pitched, rows>(vectors, widths);
}

/// For a tile that ends inside a vector, where there are no masks.
template <class T>
void multiply_ragged(TileFunction<T> multiply, const Panel<T>& tile, Index rows) {
  constexpr Index pitch = tile_vectors * max_lanes<T>;
  HWY_ALIGN T sums[narrow_rows * pitch];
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
  const Index vectors = divide_up(rest.columns, lanes<T>());
  TileFunction<T> multiply = tile_function<T, rows>(rest, vectors);
  // Few rows are too few chains to hide the latency, so seven or eight are split evenly.
  for (;
       rest.rows >= rows && (rows <= 4 || (rest.rows != 7 && rest.rows != 8) || rest.rows == rows);
       rest.rows -= rows) {
    has_masks || rest.columns % lanes<T>() == 0 ? multiply(rest)
                                                : multiply_ragged(multiply, rest, rows);
    if (rest.lookahead != nullptr && rest.lookahead->tiles == 0) {
      rest.lookahead = nullptr;
      multiply = tile_function<T, rows>(rest, vectors);
    }
    rest.a += rows * rest.a_pitch;
    rest.c += rows * rest.c_pitch;
    if (rest.bias != nullptr) rest.bias += rows;
  }
}

}  // namespace

template <class T>
Index panel_width() {
  return tile_vectors * lanes<T>();
}

template <class T>
void multiply_panel(const Panel<T>& panel) {
  Panel<T> rest = panel;
  if (panel.columns <= lanes<T>() && panel.b_copy == nullptr) take_tiles<narrow_rows>(rest);
  take_tiles<tile_rows>(rest);
  take_tiles<5>(rest);
  take_tiles<4>(rest);
  take_tiles<3>(rest);
  take_tiles<2>(rest);
  take_tiles<1>(rest);
}

template <class T>
void multiply_panels(const Panel<T>& first, Index count) {
  constexpr Index ahead = 2048 / size_of<T>;
  const Index a_size = first.rows * first.a_pitch, b_size = first.depth * first.b_pitch;
  Panel<T> panel = first;
  for (; count > 0;
       --count, panel.a += a_size, panel.b += b_size, panel.c += first.rows * first.c_pitch) {
    for (Index i = 0; i < a_size; i += per_line<T>) prefetch(panel.a, ahead + i);
    multiply_panel(panel);
  }
}

template Index panel_width<float>();
template Index panel_width<double>();
template void multiply_panel(const Panel<float>&);
template void multiply_panel(const Panel<double>&);
template void multiply_panels(const Panel<float>&, Index);
template void multiply_panels(const Panel<double>&, Index);

}  // namespace isakit::kernels

#include "kernels/common/simd.hpp"
#include "kernels/matmul/panel.hpp"

namespace isakit::kernels {
namespace {

/// How a tile reads b. `fetching` and `following` are `far`, and serve a lookahead too: in bursts,
/// or a little at each step if it has no gaps.
enum class Source { near, far, fetching, following, listed, copied, listed_and_copied };

template <class T>
struct Tile {
  const T* a;
  const T* b;
  T* c;
  const T* bias;
  T* b_copy;
  Index b_ahead;
  Index last_lanes;  ///< that are used of its last vector
};

template <Index vectors, class T, Index... i, class... V>
HWY_INLINE void store_tile(const Panel<T>& product, const Tile<T>& tile,
                           std::integer_sequence<Index, i...>, V... sum) {
  T* row = nullptr;
  const auto place = [&](Index number) ISAKIT_INLINE_LAMBDA {
    if (number % vectors == 0) row = opaque(number == 0 ? tile.c : row + product.c_pitch);
    return row + number % vectors * lanes<T>();
  };
  if (tile.last_lanes == lanes<T>()) {
    if (product.add_to_c) ((sum = hn::Add(sum, load(place(i)))), ...);
    return (store(sum, place(i)), ...);
  }
  if (product.add_to_c) {
    ((sum = hn::Add(
          sum, (i + 1) % vectors != 0 ? load(place(i)) : load_first(place(i), tile.last_lanes))),
     ...);
  }
  (((i + 1) % vectors != 0 ? store(sum, place(i)) : store_first(sum, tile.last_lanes, place(i))),
   ...);
}

template <Source source, Index vectors, class T, Index... i, class... V>
HWY_INLINE void sum_tile(const Panel<T>& product, const Tile<T>& tile,
                         std::integer_sequence<Index, i...> indices, V... sum) {
  constexpr bool is_listed = source == Source::listed || source == Source::listed_and_copied;
  constexpr bool fetches = source == Source::fetching;
  const Index n = lanes<T>();
  if (tile.bias != nullptr) ((sum = splat(tile.bias[i / vectors])), ...);
  typename Lookahead<T>::Run upcoming;
  if constexpr (source == Source::following)
    upcoming = product.lookahead->take(divide_up(product.depth, lookahead_depth), product.depth);
  Index done = 0;
  do {
    if constexpr (fetches) product.lookahead->advance();
    const Index end = fetches ? std::min(done + lookahead_depth, product.depth) : product.depth;
#pragma GCC unroll 2
    for (Index k = done; k < end; ++k) {
      const T* row = tile.b + (is_listed ? product.b_offsets[k] : k * product.b_pitch);
      if constexpr (source == Source::following)
        prefetch<Cache::second>(upcoming.start, k * upcoming.step);
      if constexpr (!is_listed && source != Source::near) {
        ISAKIT_UNROLL
        for (Index j = 0; j < vectors * n; j += per_line<T>) prefetch(row, tile.b_ahead + j);
      }
      ((sum = hn::MulAdd(splat(tile.a[i / vectors * product.a_pitch + k]),
                         load(row + i % vectors * n), sum)),
       ...);
      if constexpr (source == Source::copied || source == Source::listed_and_copied) {
        ISAKIT_UNROLL
        for (Index j = 0; j < vectors; ++j)
          store(load(row + j * n), tile.b_copy + (k * vectors + j) * n);
      }
    }
    done = end;
  } while (fetches && done < product.depth);
  store_tile<vectors>(product, tile, indices, sum...);
}

template <Source source, Index vectors, class T, Index... i>
HWY_INLINE void start_tile(const Panel<T>& product, const Tile<T>& tile,
                           std::integer_sequence<Index, i...> indices) {
  const Index width = vectors * lanes<T>();
  const T* line = beyond(tile.c, per_line<T> - 1);
  ISAKIT_UNROLL
  for (Index row = 0; row < Index{sizeof...(i)} / vectors; ++row) {
    ISAKIT_UNROLL
    for (Index j = 0; j < width; j += per_line<T>) prefetch(line, j);
    line = opaque(beyond(line, product.c_pitch));
  }
  sum_tile<source, vectors>(product, tile, indices, zero_for<T, i>()...);
}

/// The tiles of the rows from `begin` to `end`, across the panels and then down. The loops are in
/// here because a shallow tile takes less time than a call.
template <class T, Source source, Index rows, Index vectors>
void multiply_tiles(const Panel<T>& given, const Reading<T>& reading, Index begin, Index end) {
  const Panel<T> product = given;  // which no store can change
  const Index n = lanes<T>(), width = vectors * n, panels = divide_up(product.columns, width);
  const Index last_lanes = product.columns - panels * width + n, b_step = reading.step;
  for (Index row = begin; row < end; row += rows) {
    Tile<T> tile{product.a + row * product.a_pitch,
                 product.b,
                 product.c + row * product.c_pitch,
                 product.bias != nullptr ? product.bias + row : nullptr,
                 reading.copy,
                 reading.ahead,
                 n};
    for (Index left = panels; left > 0; --left) {
      if (left == 1) tile.last_lanes = last_lanes;
      start_tile<source, vectors>(product, tile, Indices<rows * vectors>());
      tile.b = beyond(tile.b, b_step);
      tile.c = beyond(tile.c, width);
      tile.b_copy = beyond(tile.b_copy, product.depth * width);
    }
  }
}

template <class T>
using TileFunction = void (*)(const Panel<T>&, const Reading<T>&, Index, Index);

template <class T, Source source, Index rows, Index... v>
TileFunction<T> tile_of_width(Index vectors, std::integer_sequence<Index, v...>) {
  static constexpr TileFunction<T> functions[] = {multiply_tiles<T, source, rows, v + 1>...};
  return functions[vectors - 1];
}

template <class T, Index rows>
TileFunction<T> tile_function(const Panel<T>& product, const Reading<T>& reading) {
  constexpr Indices<(rows > tile_rows ? tall_tile_vectors : tile_vectors)> widths;
  const Index vectors = reading.width / lanes<T>();
  if constexpr (rows == tile_rows) {
    if (reading.copy != nullptr) {
      return product.b_offsets != nullptr
                 ? tile_of_width<T, Source::listed_and_copied, rows>(vectors, widths)
                 : tile_of_width<T, Source::copied, rows>(vectors, widths);
    }
  }
  if (product.b_offsets != nullptr) return tile_of_width<T, Source::listed, rows>(vectors, widths);
  if constexpr (rows == tile_rows || rows == tall_tile_rows) {
    if (product.lookahead != nullptr && !product.lookahead->is_done()) {
      return product.lookahead->is_one_run()
                 ? tile_of_width<T, Source::following, rows>(vectors, widths)
                 : tile_of_width<T, Source::fetching, rows>(vectors, widths);
    }
    if (reading.ahead == 0) return tile_of_width<T, Source::near, rows>(vectors, widths);
  }
  return tile_of_width<T, Source::far, rows>(vectors, widths);
}

/// Cuts the rows from `begin` on into tiles of this height and less.
template <Index rows, class T>
HWY_INLINE void take_tiles(const Panel<T>& product, const Reading<T>& reading, Index begin) {
  const Index end = begin + rows_in_tiles(product.rows - begin, rows);
  if (end != begin) tile_function<T, rows>(product, reading)(product, reading, begin, end);
  if constexpr (rows > 1) {
    if (end != product.rows) take_tiles<rows - 1>(product, reading, end);
  }
}

}  // namespace

template <class T>
Index panel_width() {
  return tile_vectors * lanes<T>();
}

template <class T>
Index tall_panel_width() {
  return tall_tile_vectors * lanes<T>();
}

template <class T>
void multiply_panels(const Panel<T>& product, const Reading<T>& reading) {
  if (reading.width <= tall_panel_width<T>() && reading.copy == nullptr)
    return take_tiles<tall_tile_rows>(product, reading, 0);
  take_tiles<tile_rows>(product, reading, 0);
}

template <class T>
void multiply_batch(const Panel<T>& first, Index count) {
  constexpr Index ahead = 2048 / size_of<T>;
  const Index a_size = first.rows * first.a_pitch, b_size = first.depth * first.b_pitch;
  const Reading<T> reading{first.columns, 0, 8 * first.b_pitch};
  Panel<T> panel = first;
  for (; count > 0;
       --count, panel.a += a_size, panel.b += b_size, panel.c += first.rows * first.c_pitch) {
    for (Index i = 0; i < a_size; i += per_line<T>) prefetch(panel.a, ahead + i);
    multiply_panels(panel, reading);
  }
}

template Index panel_width<float>();
template Index panel_width<double>();
template Index tall_panel_width<float>();
template Index tall_panel_width<double>();
template void multiply_panels(const Panel<float>&, const Reading<float>&);
template void multiply_panels(const Panel<double>&, const Reading<double>&);
template void multiply_batch(const Panel<float>&, Index);
template void multiply_batch(const Panel<double>&, Index);

}  // namespace isakit::kernels

#include "kernels/common/columns.hpp"
#include "kernels/conv/filter_panels.hpp"
#include "kernels/conv/filter_tiles.hpp"
#include "kernels/transpose/transpose.hpp"

namespace isakit::kernels {
namespace {

template <Index vectors, class T, Index... i, class... V>
HWY_INLINE void sum_tile(const FilterSums<T>& panel, Index first,
                         std::integer_sequence<Index, i...>, V... sum) {
  constexpr Index rows = sizeof...(i) / vectors, chunk = filter_lookahead_depth;
  const Index n = lanes<T>();
  const T* inputs[rows];
  ISAKIT_UNROLL
  for (Index r = 0; r < rows; ++r) inputs[r] = opaque(panel.inputs + panel.positions[first + r]);
  T* const sums = panel.sums + first * vectors * n;
  ((sum = load(panel.start + i % vectors * n)), ...);
  for (Index j = 0; j < rows * vectors * n; j += per_line<T>) prefetch(sums, j);

  const T* weights = panel.weights;
  const Index* tap = panel.taps;
  const Index* const end = tap + panel.depth;
  const auto step = [&](Index k) ISAKIT_INLINE_LAMBDA {
    const T* const row = weights + k * vectors * n;
    if constexpr (rows <= tile_rows) {  // a taller tile has no loads to spare
      ISAKIT_UNROLL
      for (Index j = 0; j < vectors * n; j += per_line<T>) prefetch(row, chunk * vectors * n + j);
    }
    const Index at = tap[k];
    ((sum = hn::MulAdd(splat(inputs[i / vectors][at]), load(row + i % vectors * n), sum)), ...);
  };
  for (; end - tap >= chunk; tap += chunk, weights += chunk * vectors * n) {
    panel.lookahead.advance();
#pragma GCC unroll 1  // unrolled, the prefetches would all be issued at once
    for (Index k = 0; k < chunk; ++k) step(k);
  }
  for (; tap != end; ++tap, weights += vectors * n) step(0);
  if (panel.add_to_sums) ((sum = hn::Add(sum, load(sums + i * n))), ...);
  (store(sum, sums + i * n), ...);
}

struct Tile {
  template <Index vectors, class T, Index... i>
  static HWY_NOINLINE void run(const FilterSums<T>& panel, Index first,
                               std::integer_sequence<Index, i...> indices) {
    sum_tile<vectors>(panel, first, indices, zero_for<T, i>()...);
  }
};

}  // namespace

template <class T>
void multiply_filters(const FilterSums<T>& panel) {
  run_tiles<Tile>(panel, panel.count, panel.pitch / lanes<T>());
}

template <class T>
void pack_filters(const Transfer<T>& filters) {
  using D = ColumnTag<T>;
  const D d;
  const Index pitch = filters.to_pitch;
  if (filters.rows != pitch) fill_zero(filters.to, filters.columns * pitch);
  if (filters.rows < lanes_of<D> || filters.columns < column_group<D>)
    return transpose_block(filters);
  for (Index next = 0; next < filters.rows; next += lanes_of<D>) {
    const Index i = std::min(next, filters.rows - lanes_of<D>);
    T* const to = filters.to + i;
    load_all_columns(d, filters.from + i * filters.from_pitch, filters.from_pitch, filters.columns,
                     [&](Index k, auto v)
                         ISAKIT_INLINE_LAMBDA { hn::StoreU(v, d, to + k * pitch); });
  }
}

template void multiply_filters(const FilterSums<float>&);
template void multiply_filters(const FilterSums<double>&);
template void pack_filters(const Transfer<float>&);
template void pack_filters(const Transfer<double>&);

}  // namespace isakit::kernels

// Cuts some positions of a panel of filters into tiles that fill the registers.
#pragma once

#include "kernels/common/simd.hpp"
#include "kernels/matmul/panel.hpp"

namespace isakit::kernels {

template <class Tile, Index vectors, Index rows, class Job>
void run_tiles_of_height(const Job& job, Index first, Index count) {
  for (const Index end = first + rows_in_tiles(count - first, rows); first < end; first += rows)
    Tile::template run<vectors>(job, first, Indices<rows * vectors>());
  if constexpr (rows > 1) {
    if (first != count) run_tiles_of_height<Tile, vectors, rows - 1>(job, first, count);
  }
}

/// Calls Tile::run<vectors>(job, first position, indices of its sums) for `count` positions of a
/// panel that is `used` vectors wide.
template <class Tile, Index vectors = tile_vectors, class Job>
void run_tiles(const Job& job, Index count, Index used) {
  if constexpr (vectors > 1) {
    if (used < vectors) return run_tiles<Tile, vectors - 1>(job, count, used);
  }
  constexpr Index rows = vectors <= tall_tile_vectors ? tall_tile_rows : tile_rows;
  run_tiles_of_height<Tile, vectors, rows>(job, 0, count);
}

}  // namespace isakit::kernels

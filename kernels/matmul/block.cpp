#include "kernels/matmul/block.hpp"

#include <numeric>

#include "kernels/common/copy.hpp"
#include "kernels/common/machine.hpp"
#include "kernels/matmul/thin.hpp"

namespace isakit::kernels {
namespace {

constexpr Index step = 4 * tile_rows;

/// A few tiles do not repay the copy of a panel that stays in the cache between them.
template <class T>
bool repays_packing(const Panel<T>& block, Index width) {
  if (block.b_offsets != nullptr) return block.rows > 2 * tile_rows;
  // Rows at a multiple of a large power of two compete for a few of the cache's sets.
  constexpr Index way_bytes = 4096;
  const Index row_bytes =
      std::max(std::gcd(block.b_pitch * size_of<T>, way_bytes), width * size_of<T> + cache_line);
  const Index most_rows = block.b_ahead != 0 ? 3 * tile_rows : step + tile_rows - 1;
  return block.rows > most_rows || block.depth * row_bytes > caches().l1;
}

/// Points `panel`, which starts at column j, to its part of b. The first tile packs that on its
/// way, if it can.
template <class T>
void find_b(Panel<T>& panel, Index j, const Packing<T>& packing, bool is_first, bool is_last) {
  const Index pitch =
      panel.columns == packing.width ? packing.width : round_up(panel.columns, vector_lanes<T>());
  T* const copy = packing.scratch + (packing.ready != nullptr ? 0 : j * panel.depth);
  if (packing.ready == nullptr && is_first) {
    panel.b += j;
    if (pitch == panel.columns || panel.b_offsets != nullptr) {
      if (!is_last) panel.b_copy = copy;
      return;
    }
    std::fill_n(copy, panel.depth * pitch, T{0});
    copy_rows<T>({panel.b, panel.b_pitch, copy, pitch, panel.depth, panel.columns});
  }
  panel.b = packing.ready != nullptr ? packing.ready + j * panel.depth : copy;
  panel.b_pitch = pitch;
  panel.b_offsets = nullptr;
  panel.b_ahead = 0;
}

template <class T>
void transpose_tail(const Panel<T>& block, Index first, T* to) {
  for (Index k = 0; k < block.depth; ++k) {
    const T* row = block.b + (block.b_offsets != nullptr ? block.b_offsets[k] : k * block.b_pitch);
    for (Index j = first; j < block.columns; ++j) to[(j - first) * block.depth + k] = row[j];
  }
}

}  // namespace

template <class T>
void multiply_block(const Panel<T>& block, const Packing<T>& packing) {
  const Index columns = block.columns - packing.tail;
  T* const tail = packing.scratch + (packing.ready != nullptr ? 0 : columns * block.depth);
  const bool packs = packing.ready == nullptr && repays_packing(block, packing.width);
  for (Index i = 0, rows = 0; i < block.rows; i += rows) {
    const Index left = block.rows - i;
    rows = i == 0 && packs ? std::min(tile_rows, left) : left < step + tile_rows ? left : step;
    Panel<T> band = block;
    band.a += i * block.a_pitch;
    band.c += i * block.c_pitch;
    if (band.bias != nullptr) band.bias += i;
    band.rows = rows;
    Lookahead<T> next_rows =
        following_rows(band.a, block.a_pitch, rows, std::min(step, left - rows));
    for (Index j = 0; j < columns; j += packing.width) {
      Panel<T> panel = band;
      panel.c += j;
      panel.columns = std::min(packing.width, columns - j);
      find_b(panel, j, packing, i == 0, rows == left);
      if (block.a_pitch == block.depth &&
          (block.lookahead == nullptr || block.lookahead->tiles == 0))
        panel.lookahead = &next_rows;
      multiply_panel(panel);
    }
    if (packing.tail == 0) continue;
    if (i == 0) transpose_tail(block, columns, tail);
    multiply_by_dots<T>({band.a, band.a_pitch, tail, band.c + columns, band.c_pitch, band.bias,
                         rows, block.depth, packing.tail, block.add_to_c});
  }
}

template <class T>
double dot_cycles(Index depth) {
  return rough_product(divide_up(depth, vector_lanes<T>()), 0.8) + 7;
}

template <class T>
double row_cycles(Index depth, Index columns, Index tail) {
  const Index lanes = vector_lanes<T>();
  const double vectors = rough_product(divide_up(columns - tail, lanes));
  const double ragged = (columns - tail) % lanes != 0 ? 8 : 0;
  return rough_product(depth, std::max(vectors, 1.4)) / 2 + 2 * vectors + ragged +
         rough_product(tail, dot_cycles<T>(depth));
}

template <class T>
Index tail_columns(Index depth, Index columns) {
  const Index tail = columns % vector_lanes<T>();
  const bool pays = depth >= 4 * vector_lanes<T>() && tail != columns &&
                    row_cycles<T>(depth, columns, tail) < 0.98 * row_cycles<T>(depth, columns, 0);
  return pays ? tail : 0;
}

template void multiply_block(const Panel<float>&, const Packing<float>&);
template void multiply_block(const Panel<double>&, const Packing<double>&);
template Index tail_columns<float>(Index, Index);
template Index tail_columns<double>(Index, Index);
template double row_cycles<float>(Index, Index, Index);
template double row_cycles<double>(Index, Index, Index);
template double dot_cycles<float>(Index);
template double dot_cycles<double>(Index);

}  // namespace isakit::kernels

#include "kernels/matmul/block.hpp"

#include <numeric>

#include "kernels/common/copy.hpp"
#include "kernels/common/machine.hpp"
#include "kernels/matmul/thin.hpp"

namespace isakit::kernels {
namespace {

/// A few tiles do not repay the copy of a panel that stays in the cache between them.
template <class T>
bool repays_packing(const Panel<T>& block, Index width) {
  if (block.b_offsets != nullptr) return block.rows > 2 * tile_rows;
  if (block.rows <= tile_rows) return false;
  // Rows at a multiple of a large power of two compete for a few of the cache's sets.
  constexpr Index way_bytes = 4096;
  const Index row_bytes =
      std::max(std::gcd(block.b_pitch * size_of<T>, way_bytes), width * size_of<T> + cache_line);
  return block.rows > most_unpacked_rows || block.depth * row_bytes > caches().l1;
}

/// The CPU prefetches long rows well enough by itself, and a narrow product leaves no time for it.
template <class T>
bool repays_fetching_a(const Panel<T>& block) {
  return block.a_pitch == block.depth && block.columns > panel_width<T>() &&
         exceeds_caches(block.rows * block.depth * size_of<T>);
}

template <class T>
struct Rows {
  Index first, count;
  Lookahead<T>* lookahead;  ///< what is prefetched in their time
};

/// The columns of a block from `first` on, which are panels of one width.
template <class T>
class Columns {
 public:
  Columns(const Panel<T>& block, const Packing<T>& packing, Index first, Index count, Index width)
      : block_(block), packing_(packing), first_(first), count_(count), width_(width) {}

  /// Reads b where it lies, and packs it on the way if `copies`.
  void multiply_in_place(const Rows<T>& rows, bool copies) const {
    const Index ahead = packing_.is_streamed ? width_ + per_line<T> - 1 : 8 * block_.b_pitch;
    multiply_panels<T>(part(rows, block_.b + first_, block_.b_pitch, block_.b_offsets),
                       {width_, width_, ahead, copies ? scratch() : nullptr});
  }

  void multiply_packed(const Rows<T>& rows) const {
    const T* const panels =
        packing_.ready != nullptr ? packing_.ready + first_ * block_.depth : scratch();
    const bool is_near = block_.depth * block_.columns * size_of<T> <= caches().l1 * 2 / 3;
    multiply_panels<T>(part(rows, panels, width_, nullptr),
                       {width_, block_.depth * width_, is_near ? 0 : 8 * width_});
  }

  /// For one panel whose last vector would reach past the end of b.
  void pack_ragged() const {
    const Index careful = std::min(divide_up(width_ - count_, block_.b_pitch), block_.depth);
    const Index whole = block_.depth - careful;
    const T* const b = block_.b + first_;
    copy_rows<T>({b, block_.b_pitch, scratch(), width_, whole, width_});
    std::fill_n(scratch() + whole * width_, careful * width_, T{0});
    copy_rows<T>({b + whole * block_.b_pitch, block_.b_pitch, scratch() + whole * width_, width_,
                  careful, count_});
  }

 private:
  T* scratch() const { return packing_.scratch + first_ * block_.depth; }

  Panel<T> part(const Rows<T>& rows, const T* b, Index b_pitch, const Index* b_offsets) const {
    return {block_.a + rows.first * block_.a_pitch,
            block_.a_pitch,
            b,
            b_pitch,
            block_.c + rows.first * block_.c_pitch + first_,
            block_.c_pitch,
            rows.count,
            block_.depth,
            count_,
            block_.add_to_c,
            block_.bias != nullptr ? block_.bias + rows.first : nullptr,
            b_offsets,
            rows.lookahead};
  }

  const Panel<T>& block_;
  const Packing<T>& packing_;
  Index first_, count_, width_;
};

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
  const Index padded = round_up(columns, vector_lanes<T>());
  const bool is_ready = packing.ready != nullptr;
  const bool packs = !is_ready && repays_packing(block, packing.width);
  const bool overreaches = !is_ready && padded - block.columns > packing.spare;
  // The last panel goes by itself if it is narrower, or if it cannot be read where it lies.
  const Index alike =
      std::min((overreaches ? columns : padded) / packing.width * packing.width, columns);
  const Columns<T> most(block, packing, 0, alike, packing.width);
  const Columns<T> last(block, packing, alike, columns - alike, padded - alike);
  if (overreaches) last.pack_ragged();
  const T* const tail = (is_ready ? packing.ready : packing.scratch) + columns * block.depth;
  if (packing.tail != 0 && !is_ready)
    transpose_tail(block, columns, packing.scratch + columns * block.depth);

  // A band's rows of a and c stay in the cache for its last panel and its tail.
  const Index band = block.depth < 64 ? 96 : 24;
  const bool fetches_a = repays_fetching_a(block);
  for (Index i = 0, rows = 0; i < block.rows; i += rows) {
    const Index left = block.rows - i;
    rows = i == 0 && packs ? tile_rows : left < band + tile_rows ? left : band;
    Lookahead<T> next_band;
    if (fetches_a) {
      next_band = {block.a + (i + rows) * block.depth, 0, 1,
                   std::min(band, left - rows) * block.depth,
                   lookahead_steps(rows, block.depth, columns / packing.width)};
    }
    const bool fetches_b = block.lookahead != nullptr && !block.lookahead->is_done();
    const Rows<T> some_rows{i, rows, fetches_b ? block.lookahead : &next_band};
    const auto take = [&](const Columns<T>& some, bool is_packed) {
      is_packed || (packs && i != 0) ? some.multiply_packed(some_rows)
                                     : some.multiply_in_place(some_rows, packs);
    };
    if (alike != 0) take(most, is_ready);
    if (alike != columns) take(last, is_ready || overreaches);
    if (packing.tail == 0) continue;
    multiply_by_dots<T>({block.a + i * block.a_pitch, block.a_pitch, tail, block.depth,
                         block.c + i * block.c_pitch + columns, block.c_pitch,
                         block.bias != nullptr ? block.bias + i : nullptr, rows, block.depth,
                         packing.tail, block.add_to_c});
  }
}

template <class T>
double dot_cycles(Index depth) {
  return rough_product(divide_up(depth, vector_lanes<T>()),
                       vector_bytes() == cache_line ? 0.7 : 0.6) +
         5;
}

template <class T>
double row_cycles(Index depth, Index columns, Index tail) {
  const Index lanes = vector_lanes<T>();
  const double vectors = rough_product(divide_up(columns - tail, lanes));
  const double ragged = (columns - tail) % lanes != 0 ? 4 : 0;
  // A narrow tile waits for its broadcasts, the longer the wider they are.
  const double fewest = vector_bytes() == cache_line ? 2.4 : 1.5;
  return rough_product(depth, std::max(vectors, fewest)) / 2 + 2 * vectors + ragged +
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

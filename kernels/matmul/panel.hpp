// The inner product that matmul and the convolutions share: all rows of `a`, times panels of `b`
// that are a few vectors wide. Each element of the result is one chain of multiply-adds, in order
// of depth.
#pragma once

#include "kernels/common/prefetch.hpp"

namespace isakit::kernels {

/// How many rows of the result are held in registers at once: of a full panel, and of one that is
/// no wider than tall_panel_width().
constexpr Index tile_rows = 6, tall_tile_rows = 8;

/// How many of `rows` go into tiles of this height, if lower ones take the rest. Few rows are too
/// few chains to hide the latency, so the last two tiles share theirs.
constexpr Index rows_in_tiles(Index rows, Index height) {
  const Index rest = rows % height;
  const bool shares =
      height > 4 && rows > height && rest != 0 && rest < std::min(height - 1, Index{4});
  return rows - rest - (shares ? height : 0);
}

/// The most columns that a panel may have.
template <class T>
Index panel_width();

template <class T>
Index tall_panel_width();

/// The steps of the depth between a tile's calls of its lookahead.
constexpr Index lookahead_depth = 32;

/// About how often a product of this size calls its lookahead.
inline Index lookahead_steps(Index rows, Index depth, Index panels) {
  return divide_up(rows, tile_rows) * panels * divide_up(depth, lookahead_depth);
}

template <class T>
struct Panel {
  const T* a;
  Index a_pitch;
  const T* b;  ///< its rows are read in whole vectors
  Index b_pitch;
  T* c;
  Index c_pitch;
  Index rows;
  Index depth;
  Index columns;
  bool add_to_c = false;
  const T* bias = nullptr;           ///< what each row's chain starts from, in place of zero
  const Index* b_offsets = nullptr;  ///< where each row of b starts, in place of b_pitch
  Lookahead<T>* lookahead = nullptr;
};

/// How a product's b is cut into panels, and how those are read.
template <class T>
struct Reading {
  Index width;  ///< in whole vectors. The last panel must end in its last vector
  Index step;   ///< from one panel to the next
  /// From a part of b to the one that is prefetched while it is read. 0 if b is near already.
  Index ahead;
  T* copy = nullptr;  ///< receives the panels, packed. Needs exactly tile_rows rows
};

template <class T>
void multiply_panels(const Panel<T>& product, const Reading<T>& reading);

/// `count` products of one panel of whole vectors each, whose matrices follow each other in memory.
template <class T>
void multiply_batch(const Panel<T>& first, Index count);

}  // namespace isakit::kernels

// The inner product that matmul and the convolutions share: all rows of `a`, times a few vectors'
// width of `b`. Each element of the result is one chain of multiply-adds, in order of depth.
#pragma once

#include "kernels/common/arithmetic.hpp"

namespace isakit::kernels {

/// How many rows of the result are held in registers at once.
constexpr Index tile_rows = 6;

/// The most columns that a panel may have.
template <class T>
Index panel_width();

/// Memory that is wanted soon. Each tile loads a line of it into the second-level cache at each
/// step of its depth, while its own operands come from nearer.
template <class T>
struct Lookahead {
  const T* next = nullptr;
  Index step = 0;   ///< from one line to the next
  Index shift = 0;  ///< from one tile's first line to the next tile's
  Index tiles = 0;  ///< that are left
};

/// For the rows that follow `rows` rows of a matrix without gaps.
template <class T>
Lookahead<T> following_rows(const T* a, Index pitch, Index rows, Index wanted) {
  return {beyond(a, rows * pitch), tile_rows, tile_rows * pitch, wanted / tile_rows};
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
  T* b_copy = nullptr;               ///< receives b, in whole vectors. Needs exactly tile_rows rows
  Lookahead<T>* lookahead = nullptr;
  Index b_ahead = 0;  ///< from a row of b to the one that is loaded early, if not a later row
};

template <class T>
void multiply_panel(const Panel<T>& panel);

/// `count` products whose matrices follow each other in memory, first to last.
template <class T>
void multiply_panels(const Panel<T>& first, Index count);

}  // namespace isakit::kernels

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
  T* b_copy = nullptr;  ///< receives b, with a pitch of `columns`. Needs exactly tile_rows rows
};

template <class T>
void multiply_panel(const Panel<T>& panel);

/// c[i] = the dot product of row i of `a` with `b`.
template <class T>
void multiply_vector(const T* a, const T* b, Index rows, Index depth, T* c);

}  // namespace isakit::kernels

// Products with few columns or few rows, whose speed is that of reading the other factor.
#pragma once

#include "kernels/matmul/panel.hpp"

namespace isakit::kernels {

template <class T>
struct Dots {
  const T* a;
  Index a_pitch;
  const T* b_transposed;
  Index b_pitch;
  T* c;
  Index c_pitch;
  const T* bias;  ///< for each row, or null, as it must be with add_to_c
  Index rows;
  Index depth;
  Index columns;
  bool add_to_c = false;
};

/// Vectors run along the depth.
template <class T>
void multiply_by_dots(const Dots<T>& job);

/// Rounds as multiply_panels() does, for any number of columns. A vector that ends at the last
/// column must lie within b's row. `sums` has room for c, in whole vectors.
template <class T>
void multiply_by_sweeps(const Panel<T>& block, T* sums);

}  // namespace isakit::kernels

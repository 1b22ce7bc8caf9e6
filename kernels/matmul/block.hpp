// A product whose b fits in the second-level cache. b is packed into panels if a has enough rows to
// repay that. a is read where it lies, a few rows at a time.
#pragma once

#include "kernels/matmul/panel.hpp"

namespace isakit::kernels {

/// More rows of a than this always repay packing b.
constexpr Index most_unpacked_rows = 5 * tile_rows - 1;

template <class T>
struct Packing {
  Index width;  ///< of a panel, in whole vectors
  Index tail;   ///< the last columns, which dot products take
  T* scratch;   ///< for the depth times the columns in whole vectors
  Index spare;  ///< how many elements may be read after the end of b's last row
  const T* ready =
      nullptr;  ///< the panels and then the transposed tail, if they are packed already
  bool is_streamed = false;  ///< the next block's columns follow this one's, and come from afar
};

/// `block` has any number of columns.
template <class T>
void multiply_block(const Panel<T>& block, const Packing<T>& packing);

/// How many of a product's last columns are too few to be worth a vector. That changes their
/// rounding, so it must be asked of the whole product.
template <class T>
Index tail_columns(Index depth, Index columns);

/// The estimate for each row of a, in cycles of a core that does two multiply-adds and two loads in
/// each.
template <class T>
double row_cycles(Index depth, Index columns, Index tail);

template <class T>
double dot_cycles(Index depth);

}  // namespace isakit::kernels

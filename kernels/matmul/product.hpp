// A batch of matrix products, for matmul and for convolutions that are no more than that.
#pragma once

#include "kernels/common/kept.hpp"

namespace isakit::kernels {

/// No extent is zero. The batches of a and b broadcast to `batch`.
struct Sizes {
  Shape a_batch;
  Shape b_batch;
  Shape batch;
  Index rows;
  Index depth;
  Index columns;
};

/// Row-major.
template <class T>
struct Factors {
  const T* a;
  const T* b;
  T* c;
  const T* bias = nullptr;    ///< for each row of each a
  Kept<T>* panels = nullptr;  ///< for a single b that later calls will have too
};

template <class T>
void multiply(const Factors<T>& factors, Sizes sizes, int threads);

/// What each thread of an unprepared call takes.
template <class T>
Index product_scratch_bytes(Sizes sizes, int threads);

/// The estimated cycles for one product.
template <class T>
double product_cycles(Index rows, Index depth, Index columns);

}  // namespace isakit::kernels

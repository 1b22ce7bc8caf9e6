// The general way to multiply: cuts products into tasks for the threads, and blocks for the caches.
#pragma once

#include "kernels/matmul/batch.hpp"

namespace isakit::kernels {

template <class T>
void multiply_by_panels(const Batch<T>& batch, int threads);

/// What each thread takes.
template <class T>
Index panel_scratch_bytes(const Batch<T>& batch, int threads);

}  // namespace isakit::kernels

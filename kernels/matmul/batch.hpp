// The products of one call, as each way to multiply sees them.
#pragma once

#include "kernels/common/arguments.hpp"
#include "kernels/matmul/product.hpp"

namespace isakit::kernels {

constexpr Index max_chain_bytes = 4096;  // of a, in one chain of multiply-adds
constexpr double large_bytes = 2e6;      // beyond any second-level cache

template <class T>
class Batch {
 public:
  Batch(const Factors<T>& all, const Sizes& sizes)
      : factors(all),
        count(checked_count("matmul", "out", sizes.batch)),
        m(sizes.rows),
        k(sizes.depth),
        n(sizes.columns),
        is_paired(sizes.a_batch == sizes.batch && sizes.b_batch == sizes.batch),
        shape_(sizes.batch),
        a_strides_(broadcast_strides(sizes.a_batch, shape_.size())),
        b_strides_(broadcast_strides(sizes.b_batch, shape_.size())) {}

  Factors<T> matrix(Index number, Index row = 0, Index column = 0) const {
    const Index left = (is_paired ? number : offset_at(number, shape_, a_strides_)) * m + row;
    const Index right = is_paired ? number : offset_at(number, shape_, b_strides_);
    return {factors.a + left * k, factors.b + right * k * n + column,
            factors.c + (number * m + row) * n + column,
            factors.bias != nullptr ? factors.bias + left : nullptr};
  }

  const T* b_end() const { return matrix(count - 1).b + k * n; }
  bool is_prepared() const { return factors.panels != nullptr; }
  /// Of one matrix.
  double b_bytes() const { return rough_product(k, n, size_of<T>); }

  const Factors<T> factors;
  const Index count, m, k, n;
  const bool is_paired;  ///< neither factor is broadcast

 private:
  Shape shape_, a_strides_, b_strides_;
};

}  // namespace isakit::kernels

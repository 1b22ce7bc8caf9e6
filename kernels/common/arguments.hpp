// Checks a kernel's arguments, and presents strided arrays to it as row-major ones.
#pragma once

#include <memory>
#include <string>

#include "kernels/common/arithmetic.hpp"

namespace isakit::kernels {

std::string to_text(const Shape& shape);

/// Throws std::invalid_argument.
[[noreturn]] void refuse(const char* kernel, const std::string& reason);

/// The number of elements. Refuses negative extents, and arrays whose size in bytes could overflow.
Index checked_count(const char* kernel, const char* name, const Shape& shape);

void require_at_least(const char* kernel, const char* name, Index value, Index least);

/// The strides of a row-major array of `shape` when it is broadcast to `rank` axes.
Shape broadcast_strides(const Shape& shape, std::size_t rank);

/// The offset of the element that comes at `position` in row-major order.
Index offset_at(Index position, const Shape& shape, const Shape& strides);

/// The addresses from an array's lowest byte to the one after its highest.
struct Extent {
  std::uintptr_t begin = 0;
  std::uintptr_t end = 0;
};

/// A row-major copy. Refuses a view as Arguments::input() does.
template <class T>
std::vector<T> copy_of(const char* kernel, const char* name, const Input<T>& view);

template <class T>
class Arguments {
 public:
  /// `out` must have `shape`, and outlive this object.
  Arguments(const char* kernel, const View<T>& out, const Shape& shape);

  /// The view's own memory if it is row-major, or else a copy that lives as long as this object.
  const T* input(const char* name, const Input<T>& view);

  /// Calls compute(T* out) with row-major memory, unless the result is empty.
  template <class Compute>
  void write(const Compute& compute) {
    if (count_ == 0) return;
    T* result = row_major_output();
    compute(result);
    if (result != out_.data) scatter(result);
  }

  Index output_count() const { return count_; }

 private:
  T* allocate(Index count);
  T* row_major_output();
  void scatter(const T* result) const;

  const char* kernel_;
  const View<T>& out_;
  Index count_;
  Extent out_extent_;
  std::vector<std::unique_ptr<T[]>> copies_;
};

}  // namespace isakit::kernels

// Arrays that fault when a kernel reaches outside them, and arrays larger than the memory.
#pragma once

#include <cstddef>

namespace isakit::kernels::testing {

/// Pages between two that cannot be touched.
class Pages {
 public:
  explicit Pages(std::size_t bytes);
  Pages(const Pages&) = delete;
  Pages& operator=(const Pages&) = delete;
  ~Pages();

  std::byte* begin() const { return begin_; }
  std::byte* end() const { return end_; }

  /// Makes them all views of the same few megabytes, and returns how many bytes those are. The
  /// period is no power of two, so an offset that lost its top bits reads other values.
  std::size_t repeat();

  /// Gives a range memory of its own again.
  void separate(std::size_t offset, std::size_t bytes);

 private:
  std::byte* begin_;
  std::byte* end_;
};

}  // namespace isakit::kernels::testing

// Weights in a form that a kernel wants, made by the first call that needs them.
#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "kernels/common/arithmetic.hpp"

namespace isakit::kernels {

template <class T>
class Kept {
 public:
  Kept() = default;
  Kept(const Kept&) = delete;
  Kept& operator=(const Kept&) = delete;
  ~Kept() { delete memory_.load(); }

  /// `count` elements that start at a cache line, and that fill(T*) has written. Two threads may
  /// both make them: a lock could be held at a fork, and never be released in the child.
  template <class Fill>
  const T* get(Index count, const Fill& fill) {
    std::vector<T>* found = memory_.load(std::memory_order_acquire);
    if (found == nullptr) {
      auto made = std::make_unique<std::vector<T>>(count + per_line<T>);
      fill(start_of(*made));
      if (memory_.compare_exchange_strong(found, made.get())) found = made.release();
    }
    return start_of(*found);
  }

 private:
  static T* start_of(std::vector<T>& memory) {
    return memory.data() + to_line_start(memory.data());
  }

  std::atomic<std::vector<T>*> memory_{nullptr};
};

}  // namespace isakit::kernels

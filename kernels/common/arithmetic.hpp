#pragma once

#include <algorithm>
#include <isakit/kernels.hpp>

namespace isakit::kernels {

template <class T>
constexpr Index size_of = sizeof(T);

constexpr Index cache_line = 64;

template <class T>
constexpr Index per_line = cache_line / size_of<T>;

constexpr Index divide_up(Index n, Index divisor) { return n / divisor + (n % divisor > 0); }

constexpr Index round_up(Index n, Index multiple) { return divide_up(n, multiple) * multiple; }

/// The size of the blocks when `total` is cut evenly into as few as `limit` allows.
constexpr Index even_block(Index total, Index limit, Index multiple = 1) {
  const Index blocks = divide_up(total, std::max(limit / multiple, Index{1}) * multiple);
  return round_up(divide_up(total, blocks), multiple);
}

/// Takes the fastest-moving digit off a task's number: next_digit(task, 10) is task % 10.
constexpr Index next_digit(Index& number, Index base) {
  const Index digit = number % base;
  number /= base;
  return digit;
}

/// A product that may be too large for an Index, for estimates.
template <class... Factors>
constexpr double rough_product(Factors... factors) {
  return (static_cast<double>(factors) * ...);
}

/// p + offset, for an address that need not exist: one to prefetch from, or where a loop ends.
template <class T>
T* beyond(T* p, Index offset) {
  return reinterpret_cast<T*>(reinterpret_cast<std::uintptr_t>(p) + offset * sizeof(T));
}

/// How many elements lie between `p` and the next start of a cache line.
template <class T>
Index to_line_start(const T* p) {
  return static_cast<Index>(-reinterpret_cast<std::uintptr_t>(p) % cache_line) / size_of<T>;
}

}  // namespace isakit::kernels

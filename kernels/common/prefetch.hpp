// Loads memory into the caches ahead of its use. None of that memory need exist.
#pragma once

#include "kernels/common/arithmetic.hpp"

namespace isakit::kernels {

enum class Cache { second = 2, first = 3 };  // the values are __builtin_prefetch's

/// Starts to load the line at `p + offset`.
template <Cache cache = Cache::first, class T>
[[gnu::always_inline]] inline void prefetch(const T* p, Index offset = 0) {
  __builtin_prefetch(beyond(p, offset), 0, static_cast<int>(cache));
}

/// Prefetches a block row after row, which is the order that memory serves fastest.
template <class T>
struct RowPrefetcher {
  const T* start = nullptr;
  Index pitch = 0;
  Index columns = 0;
  Index row = 0;
  Index column = 0;

  [[gnu::always_inline]] void next_line() {
    prefetch<Cache::second>(start, row + column + per_line<T> - 1);
    column += per_line<T>;
    if (column >= columns) row += pitch, column = 0;
  }
};

/// A block that is wanted soon. A kernel prefetches it a few lines at a time, while its own
/// operands come from nearer: a long burst would hold up those too.
template <class T>
class Lookahead {
 public:
  Lookahead() = default;
  /// The block is spread over `steps` calls of advance(). One run has a pitch of 0.
  Lookahead(const T* start, Index pitch, Index rows, Index columns, Index steps)
      : lines_{start, pitch, columns},
        left_(rows * divide_up(columns, per_line<T>)),
        rate_(std::min(divide_up(left_, std::max(steps, Index{1})), longest_burst)) {}

  bool is_done() const { return left_ <= 0; }

  [[gnu::always_inline]] void advance() {
    if (is_done()) return;
    left_ -= rate_;
    for (Index i = 0; i < rate_; ++i) lines_.next_line();
  }

  bool is_one_run() const { return lines_.pitch == 0; }

  struct Run {
    const T* start = nullptr;
    Index step = 0;
  };
  /// What this many calls of advance() would load of one run, for the caller to load in evenly
  /// spaced prefetches. Those cost a busy loop less than bursts do.
  Run take(Index calls, Index prefetches) {
    const Index lines = std::clamp(left_, Index{0}, calls * rate_);
    const T* const start = beyond(lines_.start, lines_.column);
    left_ -= lines;
    lines_.column += lines * per_line<T>;
    return {start, (lines * per_line<T> + prefetches - 1) / prefetches};
  }

 private:
  static constexpr Index longest_burst = 16;

  RowPrefetcher<T> lines_;
  Index left_ = 0;  ///< lines
  Index rate_ = 0;
};

}  // namespace isakit::kernels

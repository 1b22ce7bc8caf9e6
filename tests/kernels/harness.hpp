// The one harness: it draws cases from a seed, and holds each kernel to its reference.
//
// KERNELS_SEED changes the seed, and KERNELS_CASES how many cases each test draws.
#pragma once

#include <cmath>
#include <functional>
#include <limits>
#include <random>

#include "kernels/common/arguments.hpp"
#include "kernels/common/machine.hpp"
#include "tests/common/catch.hpp"
#include "tests/kernels/memory.hpp"

namespace isakit::kernels::testing {

class Random {
 public:
  explicit Random(std::uint64_t seed) : engine_(seed) {}

  Index between(Index least, Index most) {
    return least + static_cast<Index>(engine_() % (most - least + 1));
  }
  bool one_in(Index chances) { return between(1, chances) == 1; }
  Index pick(const Shape& values) { return values[engine_() % values.size()]; }
  /// From 1 up, with small sizes as likely as large ones.
  Index size(Index most) { return between(1, divide_up(most, pick({1, 1, 4, 16}))); }
  double signed_fraction() { return std::ldexp(static_cast<double>(engine_() >> 11), -52) - 1; }

 private:
  std::mt19937_64 engine_;
};

/// Runs `one_case` for each seed in turn, and names the seed if it fails.
void for_each_seed(const std::function<void(Random&)>& one_case);

/// Other threads, caches and JIT than the defaults, for as long as it lives.
class OtherSettings {
 public:
  explicit OtherSettings(Random& random);
  OtherSettings(const OtherSettings&) = delete;
  OtherSettings& operator=(const OtherSettings&) = delete;
  ~OtherSettings();

 private:
  Caches real_ = caches();
};

inline Index count_of(const Shape& shape) { return checked_count("test", "shape", shape); }

/// Starts at a guard page, ends at one, or lies unaligned between them. The rest is filled with a
/// marker, which would spoil a result if it were used.
template <class T>
class Guarded {
 public:
  static constexpr T marker = -12345;

  Guarded(Random& random, Shape extents)
      : shape_(std::move(extents)), count_(count_of(shape_)), pages_((count_ + 16) * sizeof(T)) {
    std::fill(first(), last(), marker);
    const Index spare = last() - first() - count_;
    data_ = first() + random.pick({0, spare, spare, random.between(1, 15)});
  }

  /// Values from -1 to 1, and with `special` a few NaNs and infinities.
  Guarded(Random& random, Shape extents, bool special) : Guarded(random, std::move(extents)) {
    std::generate_n(data_, count_, [&] { return static_cast<T>(random.signed_fraction()); });
    constexpr T infinity = std::numeric_limits<T>::infinity();
    for (const T value : {std::numeric_limits<T>::quiet_NaN(), infinity, -infinity}) {
      if (special && count_ != 0 && random.one_in(2)) data_[random.between(0, count_ - 1)] = value;
    }
  }

  T* data() const { return data_; }
  Index count() const { return count_; }
  View<T> view() const { return {data_, shape_}; }
  Input<T> input() const { return view(); }

  bool surroundings_are_intact() const {
    const auto is_marker = [](T value) { return value == marker; };
    return std::all_of(first(), data_, is_marker) && std::all_of(data_ + count_, last(), is_marker);
  }

 private:
  T* first() const { return reinterpret_cast<T*>(pages_.begin()); }
  T* last() const { return reinterpret_cast<T*>(pages_.end()); }

  Shape shape_;
  Index count_;
  Pages pages_;
  T* data_;
};

/// The rounding allowed in a sum of this many products of numbers from -1 to 1.
template <class T>
double rounding(Index terms) {
  return 2 * static_cast<double>(terms + 4) * std::numeric_limits<T>::epsilon();
}

/// Fails unless found[i] is within `tolerance` of expected(i), or is the same infinity or a NaN
/// too.
template <class T>
void require_close(const T* found, Index begin, Index end,
                   const std::function<double(Index)>& expected, double tolerance) {
  for (Index i = begin; i < end; ++i) {
    const double wanted = expected(i);
    if (found[i] == wanted || std::abs(found[i] - wanted) <= tolerance) continue;
    if (std::isnan(found[i]) && std::isnan(wanted)) continue;
    FAIL("element " << i << " is " << found[i] << ", but should be " << wanted);
  }
}

/// Holds `kernel` to the reference, and then to its own result, exactly, under other settings.
template <class T>
void check(Random& random, const Shape& shape, const std::function<void(const View<T>&)>& kernel,
           const std::function<double(Index)>& expected, double tolerance) {
  const Guarded<T> first(random, shape), second(random, shape);
  kernel(first.view());
  require_close(first.data(), 0, first.count(), expected, tolerance);
  REQUIRE(first.surroundings_are_intact());

  INFO("under other settings");
  const OtherSettings settings(random);
  kernel(second.view());
  require_close(second.data(), 0, second.count(), [&](Index i) { return first.data()[i]; }, 0);
  REQUIRE(second.surroundings_are_intact());
}

}  // namespace isakit::kernels::testing

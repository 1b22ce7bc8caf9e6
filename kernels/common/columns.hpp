// Reads the columns of a row-major matrix as vectors: the core of transpose and spectrogram.
//
// Operations that Highway's scalar target lacks are named without hn::, so that they are looked up
// only where they are used.
#pragma once

#include "kernels/common/simd.hpp"

namespace isakit::kernels {

template <class T>
using BlockTag = hn::CappedTag<T, 16 / sizeof(T)>;

/// The widest vector that load_columns() fills. It must have a size that the compiler knows.
#if HWY_ARCH_X86
template <class T>
using ColumnTag = Tag<T>;
#else
template <class T>
using ColumnTag = BlockTag<T>;
#endif

template <class D>
constexpr Index lanes_of = hn::MaxLanes(D());

template <class D>
constexpr bool is_512_bits = lanes_of<D> * sizeof(hn::TFromD<D>) == 64;

/// How many columns load_columns() reads at once.
template <class D>
constexpr Index column_group = is_512_bits<D> ? lanes_of<D> / 2 : 4;

/// Each vector takes two rows. Separating even from odd elements, once for each bit of a column's
/// number, then leaves one column in each. AVX-512 does that in one instruction.
template <class D, class T, class Use>
HWY_INLINE void unshuffle_columns(D d, const T* from, Index pitch, const Use& use) {
  constexpr Index count = column_group<D>;
  const hn::Half<D> half;
  hn::Vec<D> now[count], next[count];
  ISAKIT_UNROLL
  for (Index i = 0; i < count; ++i, from += 2 * pitch) {
    now[i] = Combine(d, hn::LoadU(half, from + pitch), hn::LoadU(half, from));
  }
  ISAKIT_UNROLL
  for (Index round = 0; round < (count == 8 ? 3 : 2); ++round) {
    ISAKIT_UNROLL
    for (Index i = 0; i < count / 2; ++i) {
      next[i] = ConcatEven(d, now[2 * i + 1], now[2 * i]);
      next[count / 2 + i] = ConcatOdd(d, now[2 * i + 1], now[2 * i]);
    }
    ISAKIT_UNROLL
    for (Index i = 0; i < count; ++i) now[i] = next[i];
  }
  ISAKIT_UNROLL
  for (Index j = 0; j < count; ++j) use(j, now[j]);
}

/// A vector whose 128-bit blocks lie `step` apart. Loads that insert a block spare the shuffle
/// port.
template <class D, class T>
HWY_INLINE hn::Vec<D> load_blocks(D d, const T* from, [[maybe_unused]] Index step) {
  constexpr Index blocks = lanes_of<D> * size_of<T> / 16;
  if constexpr (blocks == 1) {
    return hn::LoadU(d, from);
  } else {
    const hn::Half<D> half;
    return Combine(d, load_blocks(half, from + blocks / 2 * step, step),
                   load_blocks(half, from, step));
  }
}

/// Calls use(j, column j) for each of the group's columns, over as many rows as `d` has lanes.
template <class D, class T, class Use>
HWY_INLINE void load_columns(D d, const T* from, [[maybe_unused]] Index pitch, const Use& use) {
  if constexpr (lanes_of<D> == 1) {
    ISAKIT_UNROLL
    for (Index j = 0; j < column_group<D>; ++j) use(j, hn::LoadU(d, from + j));
  } else if constexpr (is_512_bits<D>) {
    unshuffle_columns(d, from, pitch, use);
  } else if constexpr (sizeof(T) == 8) {
    ISAKIT_UNROLL
    for (Index j = 0; j < column_group<D>; j += 2) {
      const auto r0 = load_blocks(d, from + j, 2 * pitch);
      const auto r1 = load_blocks(d, from + pitch + j, 2 * pitch);
      use(j, InterleaveLower(d, r0, r1));
      use(j + 1, InterleaveUpper(d, r0, r1));
    }
  } else {
    const auto r0 = load_blocks(d, from, 4 * pitch);
    const auto r1 = load_blocks(d, from + pitch, 4 * pitch);
    const auto r2 = load_blocks(d, from + 2 * pitch, 4 * pitch);
    const auto r3 = load_blocks(d, from + 3 * pitch, 4 * pitch);
    const auto low02 = InterleaveLower(d, r0, r2), low13 = InterleaveLower(d, r1, r3);
    const auto high02 = InterleaveUpper(d, r0, r2), high13 = InterleaveUpper(d, r1, r3);
    use(0, InterleaveLower(d, low02, low13));
    use(1, InterleaveUpper(d, low02, low13));
    use(2, InterleaveLower(d, high02, high13));
    use(3, InterleaveUpper(d, high02, high13));
  }
}

/// Calls use(j, column j) for `count` columns, at least a group. Some may be used twice.
template <class D, class T, class Use>
HWY_INLINE void load_all_columns(D d, const T* from, Index pitch, Index count, const Use& use) {
  for (Index next = 0; next < count; next += column_group<D>) {
    const Index first = std::min(next, count - column_group<D>);
    load_columns(d, from + first, pitch,
                 [&](Index j, auto column) ISAKIT_INLINE_LAMBDA { use(first + j, column); });
  }
}

}  // namespace isakit::kernels

// Highway, and the few operations on top of it that the kernels share. Only the *_simd.cpp sources
// include this: isakit_dispatch compiles them once per ISA.
//
// SVE vectors have no size, so they cannot be members or array elements. Where a kernel needs many
// at once, it holds them in a parameter pack.
#pragma once

#define HWY_IS_DEBUG_BUILD 0  // its assertions call into Highway's library, which is not linked

#include <hwy/cache_control.h>
#include <hwy/highway.h>

#include <cstring>
#include <utility>

#include "kernels/common/prefetch.hpp"

// Highway falls back to a lower target without a word when one macro that it wants is missing.
#if defined(__AVX512F__) && defined(__AVX512BW__) && defined(__AVX512DQ__) && defined(__AVX512VL__)
static_assert(HWY_TARGET <= HWY_AVX3, "this variant should have Highway's AVX3 target");
#elif defined(__AVX2__) && defined(__FMA__) && defined(__BMI2__) && defined(__F16C__)
static_assert(HWY_TARGET == HWY_AVX2, "this variant should have Highway's AVX2 target");
#elif defined(__SSE4_2__)
static_assert(HWY_TARGET == HWY_SSE4, "this variant should have Highway's SSE4 target");
#elif defined(__ARM_FEATURE_SVE2)
static_assert(HWY_TARGET & (HWY_SVE2 | HWY_SVE2_128), "this variant should have an SVE2 target");
#elif defined(__aarch64__)
static_assert(HWY_TARGET < HWY_EMU128, "this variant should have a NEON or SVE target");
#endif

#define ISAKIT_UNROLL _Pragma("GCC unroll 32")
#define ISAKIT_INLINE_LAMBDA __attribute__((always_inline))

namespace isakit::kernels {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
using Tag = hn::ScalableTag<T>;

template <class T>
using Vec = hn::Vec<Tag<T>>;

constexpr bool has_32_registers = HWY_ARCH_ARM_A64 || HWY_TARGET <= HWY_AVX3;

/// How many vectors wide the sums of six rows, and of eight, can be and still fit in the registers.
constexpr Index tile_vectors = has_32_registers ? 4 : 2,
                tall_tile_vectors = has_32_registers ? 3 : 1;

template <class T>
constexpr Index max_lanes = HWY_LANES(T);

template <class T>
HWY_INLINE Index lanes() {
  return static_cast<Index>(hn::Lanes(Tag<T>()));
}

template <class T>
HWY_INLINE Vec<T> load(const T* from) {
  return hn::LoadU(Tag<T>(), from);
}

template <class T>
HWY_INLINE void store(Vec<T> v, T* to) {
  hn::StoreU(v, Tag<T>(), to);
}

/// For making a parameter pack of vectors: zero_for<T, i>()...
template <class T, Index>
HWY_INLINE Vec<T> zero_for() {
  return hn::Zero(Tag<T>());
}

template <Index count>
using Indices = std::make_integer_sequence<Index, count>;

template <class T>
HWY_INLINE Vec<T> splat(T value) {
  return hn::Set(Tag<T>(), value);
}

/// Keeps the compiler from working out a run of addresses ahead of a loop, and spilling them.
template <class T>
HWY_INLINE T opaque(T place) {
  asm("" : "+r"(place));
  return place;
}

/// Copies less than a vector, in pieces of constant sizes.
template <class T>
HWY_INLINE void copy_short(const T* from, Index count, T* to) {
  ISAKIT_UNROLL
  for (Index piece = max_lanes<T> / 2; piece > 0; piece /= 2) {
    if ((count & piece) == 0) continue;
    std::memcpy(to, from, piece * sizeof(T));
    from += piece, to += piece;
  }
}

/// Fewer elements than lanes, and zeros after them.
template <class T>
HWY_INLINE Vec<T> load_first(const T* from, Index count) {
#if HWY_MEM_OPS_MIGHT_FAULT
  T whole[max_lanes<T>] = {};
  copy_short(from, count, whole);
  return load(whole);
#else
  return hn::MaskedLoad(hn::FirstN(Tag<T>(), count), Tag<T>(), from);
#endif
}

template <class T>
HWY_INLINE void store_first(Vec<T> v, Index count, T* to) {
#if HWY_MEM_OPS_MIGHT_FAULT
  T whole[max_lanes<T>];
  store(v, whole);
  copy_short(whole, count, to);
#else
  hn::BlendedStore(v, hn::FirstN(Tag<T>(), count), Tag<T>(), to);
#endif
}

/// Calls visit(i) for vectors that cover [0, count), which must hold at least one. The last
/// overlaps the one before it, so that there is no scalar tail.
template <class T, class Visit>
HWY_INLINE void cover(Index count, const Visit& visit) {
  const Index last = count - lanes<T>();
  for (Index i = 0; i < last; i += lanes<T>()) visit(i);
  visit(last);
}

/// to[i] = map(from[i]...) for i in [0, count), touching nothing beyond. `map` takes any vector.
template <class T, class Map, class... From>
HWY_INLINE void transform(Index count, T* to, const Map& map, const From*... from) {
  if (count >= lanes<T>()) {
    cover<T>(count, [&](Index i) { store(map(Tag<T>(), load(from + i)...), to + i); });
    return;
  }
#if HWY_MEM_OPS_MIGHT_FAULT
  const hn::CappedTag<T, 1> one;
  for (Index i = 0; i < count; ++i) hn::StoreU(map(one, hn::LoadU(one, from + i)...), one, to + i);
#else
  const Tag<T> d;
  const auto mask = hn::FirstN(d, count);
  hn::BlendedStore(map(d, hn::MaskedLoad(mask, d, from)...), mask, d, to);
#endif
}

template <class T>
HWY_INLINE void copy(const T* from, Index count, T* to) {
  transform(count, to, [](auto, auto v) { return v; }, from);
}

template <class T>
HWY_INLINE void fill_zero(T* to, Index count) {
  transform(count, to, [](auto d) { return hn::Zero(d); });
}

/// Stores past the caches, where the CPU can. `to` is aligned, and the task ends in FlushStream().
template <class T>
HWY_INLINE void stream(Vec<T> v, T* to) {
#if HWY_ARCH_X86
  hn::Stream(v, Tag<T>(), to);
#else
  store(v, to);
#endif
}

/// What one step of streaming writes. A cache line that is streamed in part is very slow.
template <class T>
HWY_INLINE Index stream_step() {
  return std::max(per_line<T>, lanes<T>());
}

template <class T>
HWY_INLINE void stream_line(const T* from, T* to) {
  const Index step = stream_step<T>(), n = lanes<T>();
  ISAKIT_UNROLL
  for (Index i = 0; i < step; i += n) stream(load(from + i), to + i);
}

/// As copy(), but streams the whole cache lines.
template <class T>
HWY_INLINE void stream_copy(const T* from, Index count, T* to) {
  Index i = std::min(count, to_line_start(to));
  if (i != 0) copy(from, i, to);
  for (; i + stream_step<T>() <= count; i += stream_step<T>()) stream_line(from + i, to + i);
  if (i != count) copy(from + i, count - i, to + i);
}

}  // namespace isakit::kernels

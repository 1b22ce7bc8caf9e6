#include "kernels/common/simd.hpp"
#include "kernels/conv/window.hpp"

namespace isakit::kernels {
namespace {

template <class T>
HWY_INLINE void copy_even_elements(const T* from, Index count, T* to) {
  Index i = 0;
#if HWY_TARGET != HWY_SCALAR
  const Tag<T> d;
  const Index n = lanes<T>();
  // The element after the last even one need not exist, so the last vector is left out.
  for (; i + n < count; i += n) {
    store(hn::ConcatEven(d, load(from + 2 * i + n), load(from + 2 * i)), to + i);
  }
  if (count > n) {
    const T* before = from + 2 * (count - n) - 1;
    return store(hn::ConcatOdd(d, load(before + n), load(before)), to + count - n);
  }
#if !HWY_MEM_OPS_MIGHT_FAULT
  const Index span = 2 * count - 1;
  const auto low = hn::MaskedLoad(hn::FirstN(d, span), d, from);
  const auto high = hn::MaskedLoad(hn::FirstN(d, std::max(span - n, Index{0})), d, from + n);
  hn::BlendedStore(hn::ConcatEven(d, high, low), hn::FirstN(d, count), d, to);
  i = count;
#endif
#endif
  for (; i < count; ++i) to[i] = from[2 * i];
}

/// Rows are often shorter than a vector, and only some CPUs have a quick store of a part of one.
template <class T>
HWY_INLINE void copy_row(const T* from, Index count, T* to) {
#if HWY_MEM_OPS_MIGHT_FAULT
  const hn::CappedTag<T, 16 / sizeof(T)> block;
  const auto n = static_cast<Index>(hn::Lanes(block));
  if (count >= n && count < lanes<T>()) {
    hn::StoreU(hn::LoadU(block, from), block, to);
    for (Index i = n; i + n < std::min(count, max_lanes<T>); i += n)
      hn::StoreU(hn::LoadU(block, from + i), block, to + i);
    return hn::StoreU(hn::LoadU(block, from + count - n), block, to + count - n);
  }
#endif
  copy(from, count, to);
}

template <class T, class CopyRow>
HWY_INLINE void pack_phases(const Conv& conv, const Window& window, const T* channels, Index count,
                            Index row, Index column, T* to, const CopyRow& copy_one) {
  const Index pitch = window.pitch(), plane = window.plane(), channel = window.channel();
  const Index in_plane = conv.in_plane(), fetch_step = std::max(per_line<T>, conv.x.stride);
  for (Index py = 0; py < window.y.count; ++py) {
    const Inside rows = inside(conv.y, window.y, py, row);
    const Index from_pitch = rows.count > 1 ? conv.y.stride * conv.x.in : 0;
    for (Index px = 0; px < window.x.count; ++px, to += plane) {
      const Inside columns = inside(conv.x, window.x, px, column);
      const Index present = rows.count * columns.count;
      const Index span = px == 0 ? (columns.count - 1) * conv.x.stride + 1 : 0;
      for (Index c = 0; c < count; ++c) {
        T* into = to + c * channel;
        if (present != plane) fill_zero(into, plane);
        if (present == 0) continue;
        const T* from =
            channels + c * in_plane + rows.first_input * conv.x.in + columns.first_input;
        into += rows.skipped * pitch + columns.skipped;
        for (Index r = 0; r < rows.count; ++r) {
          const T* const source = from + r * from_pitch;
          for (Index i = 0; i < span; i += fetch_step)
            prefetch<Cache::second>(source, 2 * in_plane + i);
          copy_one(source, columns.count, into + r * pitch);
        }
      }
    }
  }
}

}  // namespace

template <class T>
void pack_window(const Conv& conv, const Window& window, const T* channels, Index count, Index row,
                 Index column, T* to) {
  const auto pack = [&](const auto& copy_one) {
    pack_phases(conv, window, channels, count, row, column, to, copy_one);
  };
  const Index step = conv.x.stride;
  if (step == 1)
    return pack([](const T* from, Index size, T* into) { copy_row(from, size, into); });
  if (step == 2)
    return pack([](const T* from, Index size, T* into) { copy_even_elements(from, size, into); });
  pack([step](const T* from, Index size, T* into) {
    for (Index i = 0; i < size; ++i) into[i] = from[i * step];
  });
}

template void pack_window(const Conv&, const Window&, const float*, Index, Index, Index, float*);
template void pack_window(const Conv&, const Window&, const double*, Index, Index, Index, double*);

}  // namespace isakit::kernels

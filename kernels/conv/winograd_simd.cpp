#include "kernels/common/simd.hpp"
#include "kernels/conv/winograd.hpp"
#include "kernels/transpose/transpose.hpp"

namespace isakit::kernels {
namespace {

template <class T>
HWY_INLINE void spread_filter_row(Vec<T> a, Vec<T> b, Vec<T> c, T* to, Index pitch) {
  const Vec<T> ends = hn::Add(a, c), half = splat(T{0.5});
  store(a, to);
  store(hn::Mul(hn::Add(ends, b), half), to + pitch);
  store(hn::Mul(hn::Sub(ends, b), half), to + 2 * pitch);
  store(c, to + 3 * pitch);
}

template <class T>
HWY_INLINE void split(Vec<T> low, Vec<T> high, Vec<T>& even, Vec<T>& odd) {
#if HWY_TARGET == HWY_SCALAR
  even = low;
  odd = high;
#else
  even = hn::ConcatEven(Tag<T>(), high, low);
  odd = hn::ConcatOdd(Tag<T>(), high, low);
#endif
}

/// The lanes from `begin` to `end`, which may lie anywhere.
template <class T>
HWY_INLINE auto lanes_between(Index begin, Index end) {
  const auto before = [](Index lane) {
    return hn::FirstN(Tag<T>(), std::clamp(lane, Index{0}, lanes<T>()));
  };
  return hn::AndNot(before(begin), before(end));
}

/// The input of one vector of tiles: four rows of two vectors and two more elements.
template <class T>
void transform_patch(const Conv& conv, const T* x, Index first, Index top, Index left, Index tiles,
                     Terms<T> terms) {
  const Index n = lanes<T>();
  const Index span = 2 * n + 2;
  const Index begin = std::clamp(-left, Index{0}, span);
  const Index end =
      std::clamp(conv.x.in - left, begin, 2 * tiles + 2 > begin ? 2 * tiles + 2 : begin);
  const auto m0 = lanes_between<T>(begin, end), m1 = lanes_between<T>(begin - n, end - n);
  const auto m2 = lanes_between<T>(begin - 2, end - 2);
  const auto m3 = lanes_between<T>(begin - 2 - n, end - 2 - n);
  const Index plane = conv.in_plane(), width = conv.x.in, height = conv.y.in;
  const Index last = conv.parts() * conv.inputs * plane - span;
  const T zeros[2 * max_lanes<T> + 2] = {};
  T spare[2 * max_lanes<T> + 2] = {};

  for (Index c = 0; c < terms.channels; ++c) {
    const auto transform_row = [&](Index r, Vec<T>& t0, Vec<T>& t1, Vec<T>& t2,
                                   Vec<T>& t3) ISAKIT_INLINE_LAMBDA {
      const T* from = zeros;
      if (top + r >= 0 && top + r < height && begin != end) {
        const Index at = first + c * plane + (top + r) * width + left;
        if (HWY_LIKELY(at >= 0 && at <= last)) {
          from = x + at;
        } else {  // at either end of x, where the lanes that are masked off do not exist
          for (Index i = begin; i < end; ++i) spare[i] = x[at + i];
          from = spare;
        }
      }
      if (r >= 2)
        prefetch<Cache::second>(from, 4 * width), prefetch<Cache::second>(from, 4 * width + n);
      Vec<T> d0, d1, d2, d3;
      split<T>(hn::IfThenElseZero(m0, load(from)), hn::IfThenElseZero(m1, load(from + n)), d0, d1);
      split<T>(hn::IfThenElseZero(m2, load(from + 2)), hn::IfThenElseZero(m3, load(from + 2 + n)),
               d2, d3);
      t0 = hn::Sub(d0, d2);
      t1 = hn::Add(d1, d2);
      t2 = hn::Sub(d2, d1);
      t3 = hn::Sub(d1, d3);
    };
    T* to = terms.data + c * terms.channel_pitch;
    const auto emit = [&](Vec<T> t0, Vec<T> t1, Vec<T> t2, Vec<T> t3) ISAKIT_INLINE_LAMBDA {
      store(t0, to);
      store(t1, to + terms.term_pitch);
      store(t2, to + 2 * terms.term_pitch);
      store(t3, to + 3 * terms.term_pitch);
      to += 4 * terms.term_pitch;
    };
    Vec<T> a0, a1, a2, a3, b0, b1, b2, b3, c0, c1, c2, c3;
    transform_row(0, a0, a1, a2, a3);
    transform_row(2, c0, c1, c2, c3);
    emit(hn::Sub(a0, c0), hn::Sub(a1, c1), hn::Sub(a2, c2), hn::Sub(a3, c3));
    transform_row(1, b0, b1, b2, b3);
    emit(hn::Add(b0, c0), hn::Add(b1, c1), hn::Add(b2, c2), hn::Add(b3, c3));
    emit(hn::Sub(c0, b0), hn::Sub(c1, b1), hn::Sub(c2, b2), hn::Sub(c3, b3));
    transform_row(3, a0, a1, a2, a3);
    emit(hn::Sub(b0, a0), hn::Sub(b1, a1), hn::Sub(b2, a2), hn::Sub(b3, a3));
  }
}

/// Stores `count` elements, taken from `even` and `odd` in turn.
template <class T>
HWY_INLINE void store_alternately(Vec<T> even, Vec<T> odd, Index count, T* to) {
  if (count == 2 * lanes<T>()) return hn::StoreInterleaved2(even, odd, Tag<T>(), to);
  HWY_ALIGN T both[2 * max_lanes<T>];
  hn::StoreInterleaved2(even, odd, Tag<T>(), both);
  const Index whole = count >= lanes<T>() ? lanes<T>() : 0;
  if (whole != 0) store(load(both), to);
  copy(both + whole, count - whole, to + whole);
}

}  // namespace

template <class T>
void transform_filters(const T* w, Index count, T* terms, Index term_pitch) {
  constexpr Index pitch = 64;
  HWY_ALIGN T taps[9 * pitch] = {};
  HWY_ALIGN T columns[12 * max_lanes<T>];
  const Index n = lanes<T>();
  for (Index first = 0; first < count; first += pitch) {
    const Index filters = std::min(pitch, count - first);
    transpose_block<T>({w + 9 * first, 9, taps, pitch, filters, 9});
    for (Index f = 0; f < filters; f += n) {
      for (Index kx = 0; kx < 3; ++kx) {
        const T* top = taps + kx * pitch + f;
        spread_filter_row(load(top), load(top + 3 * pitch), load(top + 6 * pitch), columns + kx * n,
                          3 * n);
      }
      for (Index r = 0; r < 4; ++r) {
        const T* row = columns + 3 * r * n;
        spread_filter_row(load(row), load(row + n), load(row + 2 * n),
                          terms + 4 * r * term_pitch + first + f, term_pitch);
      }
    }
  }
}

template <class T>
void transform_inputs(const Conv& conv, const T* x, const T* image, const TileRun& run,
                      const Terms<T>& terms) {
  Terms<T> rest = terms;
  for (Index tile = 0; tile < run.tiles; tile += lanes<T>(), rest.data += lanes<T>()) {
    transform_patch(conv, x, image - x, run.row - conv.y.padding,
                    run.column + 2 * tile - conv.x.padding, std::min(lanes<T>(), run.tiles - tile),
                    rest);
  }
}

template <class T>
bool transform_outputs(const Conv& conv, const Terms<T>& terms, const T* bias, const TileRun& run,
                       T* image) {
  const Tag<T> d;
  const Index pitch = terms.term_pitch, width = conv.x.out, plane = conv.out_plane();
  const Index columns = std::min(2 * run.tiles, width - run.column);
  const bool two_rows = run.row + 1 < conv.y.out;
  Vec<T> poison = hn::Zero(d);  // stays zero while it is given finite numbers
  for (Index m = 0; m < terms.channels; ++m) {
    const Vec<T> offset = splat(bias != nullptr ? bias[m] : T{0});
    for (Index tile = 0; tile < run.tiles; tile += lanes<T>()) {
      const T* from = terms.data + m * terms.channel_pitch + tile;
      const auto gather_row = [&](Index r, Vec<T>& even, Vec<T>& odd) ISAKIT_INLINE_LAMBDA {
        const T* row = from + 4 * r * pitch;
        const Vec<T> t1 = load(row + pitch), t2 = load(row + 2 * pitch);
        even = hn::Add(load(row), hn::Add(t1, t2));
        odd = hn::Sub(hn::Sub(t1, t2), load(row + 3 * pitch));
      };
      const auto used = hn::FirstN(d, std::min(lanes<T>(), run.tiles - tile));
      T* to = image + m * plane + run.row * width + run.column + 2 * tile;
      const auto emit = [&](Vec<T> even, Vec<T> odd, T* row) ISAKIT_INLINE_LAMBDA {
        poison = hn::MulAdd(hn::IfThenElseZero(used, hn::Add(even, odd)), hn::Zero(d), poison);
        prefetch<Cache::second>(row, 4 * width),
            prefetch<Cache::second>(row, 4 * width + lanes<T>());
        store_alternately(hn::Add(even, offset), hn::Add(odd, offset),
                          std::min(2 * lanes<T>(), columns - 2 * tile), row);
      };
      Vec<T> a0, a1, b0, b1, c0, c1;
      gather_row(0, a0, a1);
      gather_row(1, b0, b1);
      gather_row(2, c0, c1);
      emit(hn::Add(a0, hn::Add(b0, c0)), hn::Add(a1, hn::Add(b1, c1)), to);
      if (!two_rows) continue;
      gather_row(3, a0, a1);
      emit(hn::Sub(hn::Sub(b0, c0), a0), hn::Sub(hn::Sub(b1, c1), a1), to + width);
    }
  }
  return hn::AllTrue(d, hn::Eq(poison, hn::Zero(d)));
}

template void transform_filters(const float*, Index, float*, Index);
template void transform_filters(const double*, Index, double*, Index);
template void transform_inputs(const Conv&, const float*, const float*, const TileRun&,
                               const Terms<float>&);
template void transform_inputs(const Conv&, const double*, const double*, const TileRun&,
                               const Terms<double>&);
template bool transform_outputs(const Conv&, const Terms<float>&, const float*, const TileRun&,
                                float*);
template bool transform_outputs(const Conv&, const Terms<double>&, const double*, const TileRun&,
                                double*);

}  // namespace isakit::kernels

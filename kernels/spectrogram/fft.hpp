// A mixed-radix FFT of as many signals as the tag D has lanes. A point is a vector of real parts,
// then one of imaginary parts.
#pragma once

#include "kernels/common/columns.hpp"
#include "kernels/spectrogram/plan.hpp"

namespace isakit::kernels {

/// A column of cache lines that will be needed after a transform. The hardware cannot follow so
/// many rows, and a burst of prefetches would stall, so the butterflies fetch them a few at a time.
template <class T>
struct ColumnPrefetcher {
  const T* top;
  Index pitch;
  Index rows;

  template <Index count>
  HWY_INLINE void fetch() {
    if (rows <= 0) return;
    ISAKIT_UNROLL
    for (Index i = 0; i < count; ++i) prefetch<Cache::second>(top, --rows * pitch);
  }
};

template <class D>
class VectorFft {
 public:
  using T = hn::TFromD<D>;
  using V = hn::Vec<D>;

  static constexpr Index point = 2 * lanes_of<D>;

  static HWY_INLINE V re(const T* z) { return hn::LoadU(D(), z); }
  static HWY_INLINE V im(const T* z) { return hn::LoadU(D(), z + lanes_of<D>); }

  static HWY_INLINE void put(V real, V imaginary, T* z) {
    hn::StoreU(real, D(), z);
    hn::StoreU(imaginary, D(), z + lanes_of<D>);
  }

  static HWY_INLINE void multiply(V& real, V& imaginary, const T* factor) {
    const V c = hn::Set(D(), factor[0]), s = hn::Set(D(), factor[1]);
    const V product = hn::NegMulAdd(imaginary, s, hn::Mul(real, c));
    imaginary = hn::MulAdd(imaginary, c, hn::Mul(real, s));
    real = product;
  }

  static HWY_INLINE void put_times(V real, V imaginary, const T* factor, T* z) {
    multiply(real, imaginary, factor);
    put(real, imaginary, z);
  }

  /// Goes depth first until a transform fits in the nearest cache.
  static void run(const Fft<T>& fft, T* z, ColumnPrefetcher<T>& ahead, std::size_t first = 0) {
    constexpr Index cached_bytes = 16384;
    if (first == fft.stages.size()) return;
    const Stage<T>& stage = fft.stages[first];
    const Index length = stage.radix * stage.span;
    if (length * point * size_of<T> <= cached_bytes) {
      for (std::size_t i = first; i < fft.stages.size(); ++i) pass(fft.stages[i], z, length, ahead);
      return;
    }
    pass(stage, z, length, ahead);
    for (Index r = 0; r < stage.radix; ++r) run(fft, z + r * stage.span * point, ahead, first + 1);
  }

 private:
  static void pass(const Stage<T>& stage, T* z, Index length, ColumnPrefetcher<T>& ahead) {
    switch (stage.radix) {
      case 2:
        return sweep<2>(stage, z, length, ahead);
      case 3:
        return sweep<3>(stage, z, length, ahead);
      case 4:
        return sweep<4>(stage, z, length, ahead);
      case 5:
        return sweep<5>(stage, z, length, ahead);
      case 8:
        return sweep<8>(stage, z, length, ahead);
      default:
        return sweep<0>(stage, z, length, ahead);
    }
  }

  /// `fixed` is the radix, or 0 for any odd one.
  template <Index fixed>
  static void sweep(const Stage<T>& stage, T* z, Index length, ColumnPrefetcher<T>& lookahead) {
    ColumnPrefetcher<T> ahead = lookahead;  // a local stays in registers
    const Index radix = fixed != 0 ? fixed : stage.radix;
    const Index step = stage.span * point;
    const T* twiddles = stage.twiddles.data();
    const T* roots = stage.roots.data();
    const auto butterfly = [&](T* at, const auto& emit) ISAKIT_INLINE_LAMBDA {
      ahead.template fetch<fixed == 8 ? 3 : 1>();
      if constexpr (fixed == 8) {
        eight(at, step, emit);
      } else if constexpr (fixed == 2) {
        two(at, step, emit);
      } else if constexpr (fixed == 4) {
        four(at, step, emit);
      } else {
        odd<fixed>(at, step, radix, roots, emit);
      }
    };
    for (T* const end = z + length * point; z != end; z += radix * step) {
      butterfly(z, [&](Index r, V x, V y) ISAKIT_INLINE_LAMBDA { put(x, y, z + r * step); });
      const T* factors = twiddles;
      for (T* at = z + point; at != z + step; at += point) {
        factors += 2 * (radix - 1);
        butterfly(at, [&](Index r, V x, V y) ISAKIT_INLINE_LAMBDA {
          put_times(x, y, factors + 2 * (r - 1), at + r * step);
        });
      }
    }
    lookahead = ahead;
  }

  // A butterfly stores its first result, and hands the others to emit(r, real, imaginary).

  template <class Emit>
  static HWY_INLINE void two(T* z, Index step, const Emit& emit) {
    const V ax = re(z), ay = im(z), bx = re(z + step), by = im(z + step);
    put(hn::Add(ax, bx), hn::Add(ay, by), z);
    emit(1, hn::Sub(ax, bx), hn::Sub(ay, by));
  }

  /// Hands over all four results.
  template <class Emit>
  static HWY_INLINE void four_of(V ax, V ay, V bx, V by, V cx, V cy, V dx, V dy, const Emit& emit) {
    const V px = hn::Add(ax, cx), py = hn::Add(ay, cy), qx = hn::Sub(ax, cx), qy = hn::Sub(ay, cy);
    const V rx = hn::Add(bx, dx), ry = hn::Add(by, dy), sx = hn::Sub(bx, dx), sy = hn::Sub(by, dy);
    emit(0, hn::Add(px, rx), hn::Add(py, ry));
    emit(1, hn::Add(qx, sy), hn::Sub(qy, sx));
    emit(2, hn::Sub(px, rx), hn::Sub(py, ry));
    emit(3, hn::Sub(qx, sy), hn::Add(qy, sx));
  }

  template <class Emit>
  static HWY_INLINE void four(T* z, Index step, const Emit& emit) {
    const T *b = z + step, *c = b + step, *d = c + step;
    four_of(re(z), im(z), re(b), im(b), re(c), im(c), re(d), im(d),
            [&](Index r, V x, V y) ISAKIT_INLINE_LAMBDA { r == 0 ? put(x, y, z) : emit(r, x, y); });
  }

  /// The sums of opposite points give the even results, and their turned differences the odd ones.
  template <class Emit>
  static HWY_INLINE void eight(T* z, Index step, const Emit& emit) {
    const auto fold = [&](Index r, V& sum_x, V& sum_y, V& difference_x, V& difference_y)
                          ISAKIT_INLINE_LAMBDA {
                            const T *a = z + r * step, *b = a + 4 * step;
                            sum_x = hn::Add(re(a), re(b)), difference_x = hn::Sub(re(a), re(b));
                            sum_y = hn::Add(im(a), im(b)), difference_y = hn::Sub(im(a), im(b));
                          };
    V ax, ay, bx, by, cx, cy, dx, dy, ex, ey, fx, fy, gx, gy, hx, hy;
    fold(0, ax, ay, ex, ey);
    fold(1, bx, by, fx, fy);
    fold(2, cx, cy, gx, gy);
    fold(3, dx, dy, hx, hy);
    four_of(ax, ay, bx, by, cx, cy, dx, dy, [&](Index r, V x, V y) ISAKIT_INLINE_LAMBDA {
      r == 0 ? put(x, y, z) : emit(2 * r, x, y);
    });
    const V c = hn::Set(D(), static_cast<T>(0.70710678118654752440));
    four_of(ex, ey, hn::Mul(hn::Add(fx, fy), c), hn::Mul(hn::Sub(fy, fx), c), gy, hn::Neg(gx),
            hn::Mul(hn::Sub(hy, hx), c), hn::Mul(hn::Add(hx, hy), hn::Neg(c)),
            [&](Index r, V x, V y) ISAKIT_INLINE_LAMBDA { emit(2 * r + 1, x, y); });
  }

  /// Points r and radix - r have conjugate factors, so their sum and difference halve the work.
  template <Index fixed, class Emit>
  static HWY_INLINE void odd(T* z, Index step, Index radix, const T* roots, const Emit& emit) {
    constexpr Index most = (fixed != 0 ? fixed : max_radix) / 2;
    HWY_ALIGN T sums[most * point], differences[most * point];
    const V x0 = re(z), y0 = im(z);
    V x = x0, y = y0;
#pragma GCC unroll 2
    for (Index r = 0; r < radix / 2; ++r) {
      const T *a = z + (r + 1) * step, *b = z + (radix - r - 1) * step;
      const V sx = hn::Add(re(a), re(b)), sy = hn::Add(im(a), im(b));
      put(sx, sy, sums + r * point);
      put(hn::Sub(re(a), re(b)), hn::Sub(im(a), im(b)), differences + r * point);
      x = hn::Add(x, sx);
      y = hn::Add(y, sy);
    }
    put(x, y, z);
#pragma GCC unroll 2
    for (Index k = 1; k <= radix / 2; ++k) {
      V px = x0, py = y0, qx = hn::Zero(D()), qy = qx;
      Index turn = 0;
#pragma GCC unroll 2
      for (Index r = 0; r < radix / 2; ++r) {
        turn += turn + k < radix ? k : k - radix;
        const V c = hn::Set(D(), roots[2 * turn]), s = hn::Set(D(), roots[2 * turn + 1]);
        px = hn::MulAdd(re(sums + r * point), c, px);
        py = hn::MulAdd(im(sums + r * point), c, py);
        qx = hn::MulAdd(re(differences + r * point), s, qx);
        qy = hn::MulAdd(im(differences + r * point), s, qy);
      }
      emit(k, hn::Sub(px, qy), hn::Add(py, qx));
      emit(radix - k, hn::Add(px, qy), hn::Sub(py, qx));
    }
  }
};

}  // namespace isakit::kernels
